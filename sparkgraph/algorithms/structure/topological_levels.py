"""Levels of a graph without cycles, by removing the vertices that nothing leads to, in rounds."""

from __future__ import annotations

from collections import deque
from typing import Any, NamedTuple

import numpy as np
from pyspark.sql import DataFrame

from sparkgraph.algorithms import neighbors
from sparkgraph.algorithms.weights import Weights
from sparkgraph.errors import ArgumentError, GraphError
from sparkgraph.graph import Graph, operation
from sparkgraph.programs.operators import Columns, OperatorProgram, Operators, Subgraph, local
from sparkgraph.values.arrays import Array, distinct
from sparkgraph.values.conversion import show

__all__ = ["topological_levels"]

#: Of a longer cycle, an error shows only so many vertices.
SHOWN = 30


@operation
def topological_levels(graph: Graph) -> DataFrame:
    """The most edges on any path to each vertex: ``id``, ``level``.

    Every edge leads to a higher level, so the levels are an order in which to build or to run. A
    vertex without in-edges has level 0. A cycle, a loop included, is an error that shows it.

    Example:
        >>> steps = sg.testing.graph(spark, [("a", "b"), ("b", "c"), ("a", "c")])
        >>> sorted(map(tuple, sg.topological_levels(steps).collect()))
        [('a', 0), ('b', 1), ('c', 2)]

    Kahn, "Topological Sorting of Large Networks", 1962.
    """
    return levels(graph, None)


def levels(graph: Graph, weights: Weights | None) -> DataFrame:
    """The levels, with a check of the weights on the way."""
    if not graph.directed:
        raise ArgumentError("A hierarchy needs directed edges. Build the graph with directed=True.")
    return graph.run(OperatorProgram(_levels, neighbors.view("out", weights))).vertices


def _levels(g: Operators) -> Columns:
    block = g.block
    level, waiting = block.full(0, np.int64), block.by_local_index(block.in_degree)
    if g.has_hubs:
        g.sync_mirrors(waiting, block.hubs)
    free = np.flatnonzero(waiting == 0)
    while True:
        removed, reached = _descend(block, level, waiting, free)
        g.reduce_to_masters(np.maximum, level, reached)
        reached = g.reduce_to_masters(np.add, removed, reached)
        if not g.iterate(reached):
            break
        waiting[reached] -= removed[reached]
        free = reached[waiting[reached] == 0]
    if g.aggregate(np.logical_or, waiting.any()):
        _report_cycle(g, waiting > 0)
    return {"level": level[block.own]}


@local
def _descend(block: Subgraph, level: Array, waiting: Array, free: Array) -> tuple[Array, Array]:
    """Remove the edges of free vertices, and of those that this frees, as far as the block goes.

    ``waiting`` counts each vertex's edges that are left. For mirrors and hubs, it gives how many
    were removed here, and which of them lost any.
    """
    edges, removed, inner = block.edges, block.full(0, np.int64), block.inner()
    while len(free):
        counts = edges.counts(free)
        targets = edges.targets[edges.rows(free, counts)]
        np.add.at(removed, targets, 1)
        np.maximum.at(level, targets, np.repeat(level[free] + 1, counts))
        free = distinct(
            targets[inner[targets] & (removed[targets] == waiting[targets])], block.size
        )
    waiting[inner] -= removed[inner]
    removed[inner] = 0
    return removed, np.flatnonzero(removed)


class _Walker(NamedTuple):
    """Where a walk is, how many steps it has taken, and the last ids that it passed."""

    position: int
    steps: int
    trail: list[str]


def _report_cycle(g: Operators, left: Array) -> None:
    """Each vertex that is left has an edge from another, so walking back finds a cycle."""
    block = g.block
    parent = g.edge_map(np.minimum, block.positions, left)[block.own]
    start = g.aggregate(min, g.masters[left[block.own]].min(initial=g.vertex_count))
    walker, visited = _Walker(int(start), 0, []), np.full_like(parent, -1)
    while g.iterate(1):
        walker = g.aggregate(_first, _walk_back(block, parent, visited, walker))


@local
def _walk_back(block: Subgraph, parent: Array, visited: Array, walker: _Walker) -> _Walker | None:
    """Walk until the block ends, if the walker is in it. Meeting its own trail raises the error."""
    position, steps, trail = walker.position, walker.steps, deque(walker.trail, SHOWN)
    while 0 <= (row := position - block.start) < block.master_count:
        name = show(block.ids, row)
        if visited[row] >= 0:
            raise _cycle(name, list(trail), steps - int(visited[row]))
        trail.append(name)
        visited[row], steps, position = steps, steps + 1, int(parent[row])
    return _Walker(position, steps, list(trail)) if steps > walker.steps else None


def _cycle(first: str, trail: list[str], length: int) -> GraphError:
    names = [first, *trail[::-1][:length], *(["...", first] if length > len(trail) else [])]
    return GraphError(
        f"The edges form a cycle of length {length:,}: {' -> '.join(names)}. Remove one of its "
        "edges. strongly_connected_components shows all vertices that lie on cycles."
    )


def _first(one: Any, other: Any) -> Any:
    return one or other
