"""Core numbers by peeling. Each block lowers its vertices' estimates until none changes."""

from __future__ import annotations

from typing import Any

import numpy as np
from pyspark.sql import DataFrame

from sparkgraph.algorithms import neighbors
from sparkgraph.graph import Graph, operation
from sparkgraph.programs.stages.base import Next, Stages
from sparkgraph.programs.stages.program import Staged

__all__ = ["core_number"]


@operation
def core_number(graph: Graph) -> DataFrame:
    """The largest ``k`` for which each vertex lies in the ``k``-core: ``id``, ``core``.

    That core is what is left when vertices with fewer than ``k`` neighbours are removed, again
    and again. Direction, parallel edges and loops are ignored.

    Example:
        >>> kite = sg.testing.graph(spark, [(1, 2), (2, 3), (3, 1), (3, 4)])
        >>> sorted(map(tuple, sg.core_number(kite).collect()))
        [(1, 2), (2, 2), (3, 2), (4, 1)]

    Montresor, De Pellegrini and Miorandi, "Distributed k-Core Decomposition", 2011.
    """
    return graph.run(Staged(_Peeling())).vertices


class _Peeling(Stages):
    """Alternates between peeling a block and syncing the estimates that fell."""

    view = neighbors.simple_view("all")
    edge_bytes = 12

    def begin(self) -> Next:
        self.core = self.by_local_index(np.diff(self.edges.first).astype(np.int64))
        self.sync_mirrors(self.everyone, "core")
        return self.peel

    def receive(self) -> Next:
        if self.quiet:
            return None
        return self.peel() if self.is_mirror(self.synced).any() else self.receive

    def peel(self) -> Next:
        """Remove vertices in the order of their degrees. A mirror leaves at its estimate."""
        degree, left = self.core.copy(), np.ones(len(self.core), bool)
        degree[self.own] = np.diff(self.edges.first)
        core, alive = self.core.copy(), np.arange(len(degree))
        while left[self.own].any():
            level = degree[alive].min()
            leaving = alive[degree[alive] == level]
            while len(leaving):
                core[leaving], left[leaving] = level, False
                touched = neighbors.adjacent(self.block, leaving) + self.own.start
                touched, losses = np.unique(touched[left[touched]], return_counts=True)
                degree[touched] -= losses
                leaving = touched[degree[touched] <= level]
            alive = alive[left[alive]]
        lowered = np.flatnonzero(core[self.own] < self.core[self.own])
        self.core[self.own] = core[self.own]
        self.sync_mirrors(lowered, "core")
        return self.receive

    def result(self) -> dict[str, Any]:
        return {"core": self.core[self.own]}
