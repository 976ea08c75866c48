"""Mends a result of shortest paths after the graph has changed.

A vertex keeps its distance if every edge of its old path is still there, as long as it was; jumping
along predecessors shows that in as many steps as the path's length has bits. The usual search then
starts from the distances that are kept, so only the vertices that it improves send on.
"""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from scipy import sparse
from scipy.sparse import csgraph

from sparkgraph.algorithms import frames, neighbors
from sparkgraph.algorithms.computed_weights import Weight, computed
from sparkgraph.algorithms.paths.predecessors import (
    NOBODY,
    smallest_senders,
    tight_edges,
    tree_edges,
)
from sparkgraph.algorithms.paths.search import rows_of
from sparkgraph.algorithms.paths.shortest_paths import afresh, lengths, paths
from sparkgraph.algorithms.sums import Exact
from sparkgraph.algorithms.weights import UNWEIGHTED, Weights, retrying
from sparkgraph.graph import Graph, operation
from sparkgraph.programs.frames import INTEGERS
from sparkgraph.programs.operators import (
    Adjacency,
    Columns,
    OperatorProgram,
    Operators,
    Subgraph,
    local,
)
from sparkgraph.programs.sources import Sources
from sparkgraph.programs.vertex_sets import vertex_set
from sparkgraph.values.arrays import Array

__all__ = ["repair_shortest_paths"]

#: What following the old paths in one task takes for each vertex.
VERTEX_BYTES = 120


@operation
@computed("weight")
def repair_shortest_paths(
    graph: Graph, source: Any, previous: DataFrame, *, weight: Weight = None
) -> DataFrame:
    """What ``shortest_paths`` gives on a changed graph, from its result before the change.

    Vertices and edges may have been added, removed or reweighted; it finds out which. It reads
    the graph once, and then takes supersteps only for the vertices whose paths change. The answer
    is right whatever ``previous`` holds. Where weights need more digits than the doubles in
    ``previous`` have, as negative fractions do, it searches afresh.

    Args:
        graph: The whole graph as it is now.
        source: As for ``shortest_paths``.
        previous: The earlier result.
        weight: As for ``shortest_paths``.

    Example:
        >>> roads = [("a", "b", 5), ("a", "c", 1), ("c", "b", 1)]
        >>> before = sg.shortest_paths(sg.testing.graph(spark, roads), "a")
        >>> after = sg.repair_shortest_paths(sg.testing.graph(spark, roads[:2]), "a", before)
        >>> sorted(map(tuple, after.collect()))
        [('a', 0.0, None), ('b', 5.0, 'a'), ('c', 1.0, 'a')]

    Ramalingam and Reps, "An Incremental Algorithm for a Generalization of the Shortest-Path
    Problem", 1996.
    """
    sources, first = vertex_set(graph, source), lengths(graph, weight)
    old = frames.columns_of(previous, "previous", ["id", "distance", "predecessor"])
    for name in ("id", "predecessor"):
        frames.require_like_ids(old.select(name), "previous", graph.id_type)
    old = old.select("id", F.col("distance").cast("double"), _as_id("predecessor", graph))
    vertices = frames.vertex_column(graph, "id").select("id")

    def run(weights: Weights | None) -> DataFrame:
        if isinstance(weights, Exact):
            return afresh(graph, sources, weights)
        program = repair(sources, weights, graph.directed)
        return graph.run(program.with_vertices(vertices.join(old, "id", "left"))).vertices

    return retrying(run, first)


def _as_id(name: str, graph: Graph) -> Column:
    """A column in the type of the graph's ids. An integer that is too wide names no vertex."""
    if graph.id_type not in INTEGERS:
        return F.col(name)
    return F.expr(f"try_cast({name} AS {graph.id_type.simpleString()})").alias(name)


def repair(sources: Sources, weights: Weights | None, directed: bool) -> OperatorProgram:
    """The program, for vertices that have their old ``distance`` and ``predecessor``."""
    view = neighbors.view("out" if directed else "all", weights)
    return OperatorProgram(
        partial(_repair, sources, weights or UNWEIGHTED),
        replace(view, vertex_columns=("distance", "predecessor")),
        references=("predecessor",),
        vertex_bytes=48,
        sets=[sources],
    )


def _repair(sources: Sources, sums: Weights, g: Operators) -> Columns:
    block, roots = g.block, rows_of(g.block, sources)
    positions = g.locate(block.columns["predecessor"].drop_null(), NOBODY)
    distance, predecessor = _old(block, sums, roots, positions)
    del positions
    g.sync_mirrors((distance, predecessor))
    intact = partial(_intact, g, predecessor)
    rows = intact(tight_edges(block.edges, distance, sums), roots)[0]
    distance = distance[block.own][rows]
    return paths(g, sources, sums, (rows, distance), intact)


def _intact(
    g: Operators, predecessor: Array, tight: Adjacency, roots: Array
) -> tuple[Array, Array]:
    """The rows whose old paths begin at a root and have only tight edges; and their hops."""
    block = g.block
    held = smallest_senders(g, tree_edges(block, tight, predecessor))[block.own]
    earlier, hops = _last_edges(block, held, roots)
    if g.fits(VERTEX_BYTES * g.vertex_count):
        hops = g.in_one_task(_depths, earlier, hops)[1]
    else:
        rising = hops == 1
        for _ in range(g.vertex_count.bit_length() + 1):
            further = g.lookup((earlier, hops), earlier[rising])
            if not g.iterate(rising):
                break
            _jump(earlier, hops, rising, further)
        hops[rising] = np.inf  # These go round in a circle.
    rows = np.flatnonzero(hops < np.inf)
    return rows, hops[rows]


@local
def _last_edges(block: Subgraph, held: Array, roots: Array) -> tuple[Array, Array]:
    """An earlier vertex on each path, and how far back it is: 0 at a root, infinite at a gap."""
    hops = np.where(held == NOBODY, np.inf, 1)
    hops[roots] = 0
    return np.where(hops == 1, held, block.masters), hops


@local
def _jump(earlier: Array, hops: Array, rising: Array, further: tuple[Array, Array]) -> None:
    earlier[rising], more = further
    hops[rising] += more
    rising[np.flatnonzero(rising)] = (more > 0) & (more < np.inf)


def _depths(earlier: Array, hops: Array) -> tuple[Array, Array]:
    vertices = np.arange(len(hops), dtype=np.int32)
    forest = sparse.csr_matrix((hops, (earlier.astype(np.int32), vertices)), (len(hops),) * 2)
    return vertices, csgraph.dijkstra(forest, indices=np.flatnonzero(hops == 0), min_only=True)


@local
def _old(block: Subgraph, sums: Weights, roots: Array, positions: Array) -> tuple[Array, Array]:
    """The old distances and predecessors, by local index."""
    old, predecessor = block.columns, block.full(NOBODY)
    distance = block.by_local_index(sums.from_doubles(old["distance"].fill_null(np.inf).to_numpy()))
    predecessor[block.own][old["predecessor"].is_valid().to_numpy(False)] = positions
    distance[block.own][roots] = 0
    return distance, predecessor
