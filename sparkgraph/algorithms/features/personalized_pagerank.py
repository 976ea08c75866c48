"""Personalised PageRank, with a ranking of its own for each of many sources.

All sources begin with pushes, in large batches of sparse tables. Those whose walkers spread over
much of the graph begin again, in small batches of dense ones. Where the graph fits a task, every
block gets all of it and a share of the sources. Otherwise the blocks work on each batch together.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np
from pyspark.sql import DataFrame

from sparkgraph.algorithms import neighbors
from sparkgraph.algorithms.computed_weights import Weight, computed
from sparkgraph.algorithms.features import pagerank_pushes as pushes
from sparkgraph.algorithms.features import pagerank_series as series
from sparkgraph.algorithms.features import pagerank_steps
from sparkgraph.algorithms.features import top_k as lists
from sparkgraph.algorithms.features.pagerank_batch import Search
from sparkgraph.algorithms.features.pagerank_steps import Steps, Survey
from sparkgraph.algorithms.features.top_k import Pairs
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

T = TypeVar("T")

#: The most sources in a batch of pushes; and its most bytes, in a task that has the whole graph.
SPARSE_WIDTH, SPARSE_BYTES = 1 << 14, 128 << 20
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
    """The vertices that a walker from each source visits most: ``source``, ``id``, ``rank``.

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
        mirror_bytes=series.ENTRY_BYTES,
        passes=len(starts),
        sets=[starts],
    )
    return graph.run(program).vertices


def _rankings(
    sources: Sources, k: int, damping: float, tolerance: float, weighted: bool, g: Operators
) -> Columns:
    n, own = g.vertex_count, _positions(g.block, sources)
    search = Search(min(k, max(n, 1)), tolerance, Steps(damping), n, g.edge_count)
    held = (EDGE_BYTES + WEIGHT_BYTES * weighted) * g.edge_count + VERTEX_BYTES * n
    held += len(sources) * min(search.k, lists.LARGEST_PLANNED) * lists.ROW_BYTES // g.blocks
    if g.fits(held + series.ENTRY_BYTES * n):
        found = _dealt_out(g, search, own, max(g.room - held, SPARE_BYTES))
    else:
        search = replace(search, steps=Steps.of(g, damping))
        found = _together(g, search, own, len(sources), max(g.room // 2, SPARE_BYTES))
    owners, others, ranks = _joined(found)
    del found
    return {"source": lists.ids_at(g, owners), "id": lists.ids_at(g, others), "rank": ranks}


@dataclass
class _Queue:
    """The sources that wait for pushes, how many to take at once, and those found too ``wide``."""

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

    def put_back(self, outcomes: list[pushes.Outcome], most: int) -> None:
        """Take back the sources that batches gave up, and fit the width to their memory."""
        postponed = [each.postponed for each in outcomes]
        self.waiting = np.concatenate([*postponed, self.waiting])
        self.wide = np.concatenate([self.wide, *(each.wide for each in outcomes)])
        excess = max(map(len, postponed))
        self.width = max(self.width - excess, 1) if excess else min(self.width * 3 // 2 + 1, most)


def _dealt_out(g: Operators, search: Search, own: Array, room: int) -> list[Pairs]:
    """Each block ranks the whole graph for its share of the sources."""
    [sources], whole = g.all_gather(own), whole_graph(g)
    queue, survey, found = _share(g.block, sources), _survey(whole, search.steps), []
    while True:
        found.append(_round(whole, search, survey, queue, room))
        if not g.iterate(queue.count()):
            return found


@local
def _share(block: Subgraph, sources: Array) -> _Queue:
    return _Queue(sources[block.number :: len(block.starts) - 1], SPARSE_WIDTH)


@local
def _survey(whole: Subgraph, steps: Steps) -> Survey:
    return pagerank_steps.survey(Alone(whole), steps)


@local
def _round(whole: Subgraph, search: Search, survey: Survey, queue: _Queue, room: int) -> Pairs:
    """Rank for some of a queue's sources, in batches that together keep within ``room`` bytes."""
    g, size = Alone(whole), max(whole.size, 1)
    fitting = max(room // (series.ENTRY_BYTES * size), 1)
    workers = min(threads.count(), fitting)

    def each(rank: Callable[[Array], T], sources: Array, width: int) -> list[T]:
        count = workers * math.ceil(len(sources) / width / workers)
        with threads.allowed(workers):
            return list(threads.each(rank, np.array_split(sources, count or 1)))

    push = partial(pushes.rank, g, search, survey, min(room // workers, SPARSE_BYTES))
    outcomes = each(push, queue.take(workers * queue.width), queue.width)
    queue.put_back(outcomes, SPARSE_WIDTH)
    width = min(max(DENSE_WIDTH, TABLE_ENTRIES // size), fitting // workers)
    wide = queue.take_wide(max(ROUND_VISITS // (search.edge_count + size), width * workers))
    found = [*(o.found for o in outcomes), *each(partial(series.rank, g, search), wide, width)]
    return Pairs.joined(itertools.chain(*found))


def _together(g: Operators, search: Search, own: Array, count: int, room: int) -> list[Pairs]:
    """All blocks take part in each batch. The driver has the positions of a few at a time."""
    widest, survey = max(g.widest, 1), pagerank_steps.survey(g, search.steps)
    most = min(SPARSE_WIDTH, (2**31 - 1) // widest)  # Keys into tables travel in 32 bits.
    width = max(room // series.ENTRY_BYTES // widest, 1)
    queue, last = _Queue(np.empty(0, np.int64), most), -1
    found: list[Pairs] = []
    for _ in range(0, count, SPARSE_WIDTH):
        queue.waiting = g.aggregate(_lowest, own[own > last][:SPARSE_WIDTH])
        last = queue.waiting[-1]
        while len(queue.waiting):
            outcome = pushes.rank(g, search, survey, room, queue.take(queue.width))
            queue.put_back([outcome], most)
            found = _extended(found, outcome.found)
        while len(queue.wide):
            found = _extended(found, series.rank(g, search, queue.take_wide(width)))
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
