"""Personalised PageRank, with a ranking of its own for each of many sources.

All sources begin in large batches of sparse tables. Those whose walkers spread over much of the
graph begin again in small batches of dense ones. Where the graph fits a task, every block gets all
of it and a share of the sources. Otherwise the blocks work on each batch together.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from pyspark.sql import DataFrame

from sparkgraph.algorithms import neighbors
from sparkgraph.algorithms.computed_weights import Weight, computed
from sparkgraph.algorithms.features import top_k as lists
from sparkgraph.algorithms.features import visit_tables
from sparkgraph.algorithms.features.top_k import Pairs
from sparkgraph.algorithms.features.visit_search import Outcome, Search
from sparkgraph.algorithms.features.visit_tables import DENSE_BYTES
from sparkgraph.algorithms.weights import NOT_NEGATIVE, Weights
from sparkgraph.arguments import require_count, require_number
from sparkgraph.errors import ArgumentError
from sparkgraph.graph import Graph, operation
from sparkgraph.programs.operators import (
    Alone,
    Columns,
    OperatorProgram,
    Operators,
    Subgraph,
    local,
    whole_graph,
)
from sparkgraph.programs.sources import Sources
from sparkgraph.programs.vertex_sets import vertex_set
from sparkgraph.values import threads
from sparkgraph.values.arrays import Array

__all__ = ["personalized_pagerank"]

#: The most sources in a batch of sparse tables.
SPARSE_WIDTH = 1 << 14
#: A task that has the whole graph is quickest with dense tables of so many columns, or of more if
#: they then have no more than ``TABLE_ENTRIES``. Tables may take ``SPARE_BYTES`` in any case.
DENSE_WIDTH, TABLE_ENTRIES, SPARE_BYTES = 16, 1 << 18, 16 << 20
#: What such a task holds for each edge and each weight, while it gets them; and for each vertex.
EDGE_BYTES, WEIGHT_BYTES, VERTEX_BYTES = 26, 16, 96
#: Between two reports of progress, dense tables have about so many columns times edges.
ROUND_VISITS = 1 << 31
#: Results of fewer rows need no memory planned for them.
FEW_ROWS = 1 << 20


@operation
@computed("weight")
def personalized_pagerank(
    graph: Graph,
    sources: Any,
    *,
    top_k: int,
    damping: float = 0.85,
    tolerance: float = 0.01,
    weight: Weight = None,
) -> DataFrame:
    """For each source, the vertices that a walker from it visits most: ``source``, ``id``, ``rank``.

    ``rank`` is that of ``pagerank(graph, sources=[source])``, and is not rescaled: it sums to 1
    over all vertices, listed or not. A walker at a vertex without out-edges, or with weights of
    zero only, restarts at its source. Parallel edges count each; a loop in an undirected graph
    counts once. The source may be in its own list. A vertex that it cannot reach is not, so a list
    can be shorter than ``top_k``. Of equal ranks, the smallest id comes first.

    Each source runs until a bound on its error proves two things, apart from rounding:

    - Every rank given is within the share ``tolerance`` of its exact value.
    - No vertex left out has an exact rank above ``1 + tolerance`` times that of one listed.

    Args:
        graph: The graph.
        sources: An id, a list of ids, a DataFrame with ``id``, or a Column that picks vertices.
        top_k: The most vertices to list for each source.
        damping: The chance of following an edge and not restarting; at least 0 and below 1.
        tolerance: The error allowed, as a share of each rank; above 0 and below 1.
        weight: An edge column of finite numbers, none negative. Without it every edge counts 1.

    Example:
        >>> chain = sg.testing.graph(spark, [("a", "b"), ("b", "c")])
        >>> ranks = sg.personalized_pagerank(chain, ["a", "c"], top_k=2)
        >>> sorted((source, id, round(rank, 2)) for source, id, rank in ranks.collect())
        [('a', 'a', 0.39), ('a', 'b', 0.33), ('c', 'c', 1.0)]

    Jeh and Widom, "Scaling Personalized Web Search", 2003.
    """
    require_count("top_k", top_k, least=1, optional=False)
    require_number("damping", damping, "at least 0 and below 1", lambda x: 0 <= x < 1)
    require_number("tolerance", tolerance, "above 0 and below 1", lambda x: 0 < x < 1)
    weights = Weights.of(graph.edge_schema, weight, NOT_NEGATIVE)
    starts = vertex_set(graph, sources)
    if len(np.unique(starts.weights)) > 1:
        raise ArgumentError(
            "sources has weights, but each source gets a ranking of its own. Pass a list of ids, "
            "or get one ranking for the weighted sources from pagerank."
        )
    rows = len(starts) * min(int(top_k), lists.LARGEST_PLANNED)
    program = OperatorProgram(
        partial(_rankings, starts, int(top_k), float(damping), float(tolerance), bool(weights)),
        neighbors.view("out" if graph.directed else "undirected", weights),
        schema=lists.schema(graph.id_type, "source", "id", "rank"),
        edge_bytes=8,
        vertex_bytes=0 if rows < FEW_ROWS else rows * lists.ROW_BYTES // graph.vertex_count,
        mirror_bytes=DENSE_BYTES,
        passes=len(starts),
        sets=[starts],
    )
    return graph.run(program).vertices


def _rankings(
    sources: Sources, k: int, damping: float, tolerance: float, weighted: bool, g: Operators
) -> Columns:
    n, own = g.vertex_count, _positions(g.block, sources)
    search = Search(min(k, max(n, 1)), damping, tolerance, n, g.edge_count)
    whole = (EDGE_BYTES + WEIGHT_BYTES * weighted) * g.edge_count + VERTEX_BYTES * n
    results = len(sources) * min(search.k, lists.LARGEST_PLANNED) * lists.ROW_BYTES // g.blocks
    if g.fits(whole + results + DENSE_BYTES * n):
        found = _dealt_out(g, search, own, max(g.room - whole - results, SPARE_BYTES))
    else:
        search = replace(search, hubs=visit_tables.hub_weights(g))
        found = _together(g, search, own, len(sources), max(g.room // 2, SPARE_BYTES))
    owners, others, ranks = _joined(found)
    del found
    return {"source": lists.ids_at(g, owners), "id": lists.ids_at(g, others), "rank": ranks}


@dataclass
class _Queue:
    """The sources that wait for sparse tables, how many to try at once, and the ``wide`` ones."""

    waiting: Array
    width: int
    wide: Array = field(default_factory=lambda: np.empty(0, np.int64))

    def count(self) -> int:
        return len(self.waiting) + len(self.wide)

    def take(self, count: int) -> Array:
        taken, self.waiting = np.split(self.waiting, [count])
        return taken

    def take_wide(self, count: int) -> Array:
        taken, self.wide = np.split(self.wide, [count])
        return taken

    def put_back(self, outcomes: list[Outcome], most: int) -> None:
        """Take back the sources that sparse batches gave up, and fit the width to their memory."""
        postponed = [each.postponed for each in outcomes]
        self.waiting = np.concatenate([*postponed, self.waiting])
        self.wide = np.concatenate([self.wide, *(each.wide for each in outcomes)])
        excess = max(map(len, postponed))
        self.width = max(self.width - excess, 1) if excess else min(self.width * 3 // 2 + 1, most)


def _dealt_out(g: Operators, search: Search, own: Array, room: int) -> list[Pairs]:
    """Each block ranks the whole graph for its share of the sources."""
    [sources], whole = g.all_gather(own), whole_graph(g)
    queue, found = _share(g.block, sources), []
    while True:
        found.append(_alone(search, whole, queue, room))
        if not g.iterate(queue.count()):
            return found


@local
def _share(block: Subgraph, sources: Array) -> _Queue:
    return _Queue(sources[block.number :: len(block.starts) - 1], SPARSE_WIDTH)


@local
def _alone(search: Search, whole: Subgraph, queue: _Queue, room: int) -> Pairs:
    """Do one round of a queue's sources, in batches that together keep within ``room`` bytes."""
    column = DENSE_BYTES * max(whole.size, 1)
    workers = min(threads.count(), max(room // column, 1))
    visit_tables.step_matrix(whole, search.damping, None)  # Once, and not in each thread.

    def run(sources: Array, width: int, room: int | None) -> list[Outcome]:
        batches = np.array_split(sources, workers * -(-len(sources) // (width * workers)) or 1)
        with threads.allowed(workers):
            return list(threads.each(partial(search.run, Alone(whole), room=room), batches))

    outcomes = run(queue.take(workers * queue.width), queue.width, room // workers)
    queue.put_back(outcomes, SPARSE_WIDTH)
    width = max(DENSE_WIDTH, TABLE_ENTRIES // max(whole.size, 1))
    width = min(width, max(room // workers // column, 1))
    count = max(ROUND_VISITS // (search.edge_count + whole.size + 1), width * workers)
    outcomes += run(queue.take_wide(count), width, None)
    return Pairs.joined(pairs for each in outcomes for pairs in each.found)


def _together(g: Operators, search: Search, own: Array, count: int, room: int) -> list[Pairs]:
    """All blocks take part in each batch. Only a batch's sources pass through the driver."""
    most = min(SPARSE_WIDTH, max((2**31 - 1) // max(g.widest, 1), 1))  # Keys travel in 32 bits.
    width = max(room // DENSE_BYTES // max(g.widest, 1), 1)
    queue, found, last = _Queue(np.empty(0, np.int64), most), [], -1
    for _ in range(0, count, SPARSE_WIDTH):
        queue.waiting = g.aggregate(_lowest, own[own > last][:SPARSE_WIDTH])
        last = queue.waiting[-1]
        while len(queue.waiting):
            outcome = search.run(g, queue.take(queue.width), room)
            queue.put_back([outcome], most)
            found = _extended(found, outcome.found)
        while len(queue.wide):
            found = _extended(found, search.run(g, queue.take_wide(min(width, most)), None).found)
    return found


def _lowest(ours: Array, theirs: Array) -> Array:
    return np.append(ours, theirs)[:SPARSE_WIDTH]


@local
def _positions(block: Subgraph, sources: Sources) -> Array:
    """The positions of the block's own sources, in order."""
    return np.asarray(sources.find(block)[1] + np.int64(block.start))


@local
def _extended(found: list[Pairs], more: list[Pairs]) -> list[Pairs]:
    return [*found, Pairs.joined(more)]


@local
def _joined(found: list[Pairs]) -> tuple[Array, Array, Array]:
    return Pairs.joined(found)
