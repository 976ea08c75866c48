"""Levels of a graph without cycles, by removing the vertices that nothing leads to, in rounds."""

from __future__ import annotations

from collections import deque
from typing import Any

import numpy as np
from pyspark.sql import DataFrame

from sparkgraph.algorithms import neighbors
from sparkgraph.algorithms.weights import Weights
from sparkgraph.errors import ArgumentError, GraphError
from sparkgraph.graph import Graph, operation
from sparkgraph.programs.stages.base import Next
from sparkgraph.programs.stages.program import Staged
from sparkgraph.programs.stages.vertex_cut import Frontier, VertexCutStages, ends_of
from sparkgraph.values.arrays import distinct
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
    stages = _Levels()
    stages.view = neighbors.view("out", weights)
    return graph.run(Staged(stages)).vertices


class _Levels(VertexCutStages):
    """Removes a level in each round. If vertices are left, it finds a cycle to report."""

    def begin(self) -> Next:
        self.waiting, self.round = self.block.in_degree.copy(), 0
        self.level = np.zeros(len(self.block), np.int64)
        return self.expand(np.flatnonzero(self.waiting == 0), self._release)

    def descend(self) -> Next:
        if self.quiet:
            return self.expand(np.flatnonzero(self.waiting), self.look_for_cycle)
        rows, counts = self.messages
        np.subtract.at(self.waiting, rows, counts)
        self.round += 1
        self.level[rows] = self.round
        free = distinct(rows[self.waiting[rows] == 0], len(self.block))
        return self.expand(free, self._release)

    def _release(self, free: list[Frontier]) -> Next:
        local, counts = np.unique(ends_of(free)[1], return_counts=True)
        self.send(self.edges.positions[local], counts)
        return self.descend

    def look_for_cycle(self, left: list[Frontier]) -> Next:
        """Each vertex that is left has an edge from another, so walking back finds a cycle."""
        (near, far), stuck = ends_of(left), left[0].rows
        self.send(self.edges.positions[far], self.edges.positions[near])
        self.aggregate(
            _first, walker=(int(stuck[0]) + self.block.start, 0, []) if len(stuck) else None
        )
        return self.note_parents

    def note_parents(self) -> Next:
        if self.quiet:
            return None
        self.parent = np.full(len(self.block), self.block.vertex_count)
        np.minimum.at(self.parent, *self.messages)
        self.visited = np.full(len(self.block), -1)
        return self.walk_back()

    def walk_back(self) -> Next:
        position, steps, shown = self.aggregates["walker"]
        trail, rows, walked = deque(shown, SHOWN), range(len(self.block)), False
        while (row := position - self.block.start) in rows:
            name = show(self.block.ids, row)
            if self.visited[row] >= 0:
                raise _cycle(name, list(trail), steps - int(self.visited[row]))
            trail.append(name)
            self.visited[row], steps, position, walked = (
                steps,
                steps + 1,
                int(self.parent[row]),
                True,
            )
        self.aggregate(_first, walker=(position, steps, list(trail)) if walked else None)
        return self.walk_back

    def result(self) -> dict[str, Any]:
        return {"level": self.level}


def _cycle(first: str, trail: list[str], length: int) -> GraphError:
    names = [first, *trail[::-1][:length], *(["...", first] if length > len(trail) else [])]
    return GraphError(
        f"The edges form a cycle of length {length:,}: {' -> '.join(names)}. Remove one of its "
        "edges. strongly_connected_components shows all vertices that lie on cycles."
    )


def _first(one: Any, other: Any) -> Any:
    return one or other
