"""Personalised PageRank, with a ranking of its own for each of many sources.

Where the graph fits a task, every block gets all of it and a share of the sources. Otherwise the
blocks work on each batch of sources together.
"""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from pyspark.sql import DataFrame

from sparkgraph.algorithms import neighbors, replication
from sparkgraph.algorithms.computed_weights import Weight, computed
from sparkgraph.algorithms.features import pagerank_schedule as schedule
from sparkgraph.algorithms.features import pagerank_series as series
from sparkgraph.algorithms.features import top_k as lists
from sparkgraph.algorithms.features.pagerank_batch import Search
from sparkgraph.algorithms.features.pagerank_steps import Steps
from sparkgraph.algorithms.features.top_k import Pairs
from sparkgraph.algorithms.weights import NOT_NEGATIVE, Weights
from sparkgraph.arguments import require_count, require_number
from sparkgraph.errors import ArgumentError
from sparkgraph.graph import Graph, operation
from sparkgraph.programs.operators import (
    Columns,
    OperatorProgram,
    Operators,
    Subgraph,
    local,
)
from sparkgraph.programs.sources import Sources
from sparkgraph.programs.vertex_sets import vertex_set
from sparkgraph.values.arrays import Array

__all__ = ["personalized_pagerank"]

#: What a task that has the whole graph holds for each edge, with its matrix, and for each vertex.
EDGE_BYTES, VERTEX_BYTES = 26, 96
#: A smaller result is not worth counting the vertices for, in order to plan its memory.
SMALL_RESULT_BYTES = 64 << 20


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
    size = len(starts) * lists.list_bytes(graph.id_type, int(top_k))
    options = int(top_k), float(damping), float(tolerance), weights is not None
    program = OperatorProgram(
        partial(_rankings, starts, size, *options),
        neighbors.view("out" if graph.directed else "undirected", weights),
        schema=lists.schema(graph.id_type, "source", "id", "rank"),
        edge_bytes=16,
        vertex_bytes=0 if size < SMALL_RESULT_BYTES else size // max(graph.vertex_count, 1),
        mirror_bytes=series.ENTRY_BYTES,
        passes=len(starts),
        sets=[starts],
    )
    return graph.run(program).vertices


def _rankings(
    sources: Sources,
    result_bytes: int,
    k: int,
    damping: float,
    tolerance: float,
    weighted: bool,
    g: Operators,
) -> Columns:
    n, own = g.vertex_count, _positions(g.block, sources)
    search = Search(min(k, max(n, 1)), tolerance, Steps(damping), n, g.edge_count)
    held = max(replication.edges_bytes(g, weighted), EDGE_BYTES * g.edge_count)
    held += VERTEX_BYTES * n + result_bytes // g.blocks
    replicated, room = replication.plan(g, held, series.ENTRY_BYTES * n)
    if replicated:
        found = schedule.dealt_out(g, search, own, room)
    else:
        search = replace(search, steps=Steps.of(g, damping))
        found = schedule.together(g, search, own, len(sources), room)
    owners, others, ranks = _joined(found)
    del found
    return {"source": lists.ids_at(g, owners), "id": lists.ids_at(g, others), "rank": ranks}


@local
def _positions(block: Subgraph, sources: Sources) -> Array:
    """The positions of the block's own sources, in order."""
    return np.asarray(sources.find(block)[1] + np.int64(block.start))


@local
def _joined(found: list[Pairs]) -> tuple[Array, Array, Array]:
    return Pairs.joined(found)
