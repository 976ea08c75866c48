"""A maximal independent set: the one that taking vertices greedily in a random order gives."""

from __future__ import annotations

from typing import Any

import numpy as np
from pyspark.sql import DataFrame

from sparkgraph.algorithms import neighbors
from sparkgraph.arguments import require_count
from sparkgraph.graph import Graph, operation
from sparkgraph.programs.stages.base import Next
from sparkgraph.programs.stages.program import Staged
from sparkgraph.programs.stages.vertex_cut import VertexCutStages

__all__ = ["maximal_independent_set"]

OPEN, MEMBER, EXCLUDED = 0, 1, 2


@operation
def maximal_independent_set(graph: Graph, *, seed: int = 0) -> DataFrame:
    """Vertices of which no two are neighbours, and to which none can be added: ``id``, ``member``.

    Direction and loops are ignored. The set need not be the largest that there is.

    Args:
        graph: The graph.
        seed: Chooses among the possible sets. The same seed gives the same set.

    Example:
        >>> triangle = sg.testing.graph(spark, [(1, 2), (2, 3), (3, 1)])
        >>> sg.maximal_independent_set(triangle).where("member").count()
        1

    Blelloch, Fineman and Shun, "Greedy Sequential Maximal Independent Set and Matching are
    Parallel on Average", 2012.
    """
    require_count("seed", seed, least=0, optional=False)
    return graph.run(Staged(_Greedy(seed))).vertices


class _Greedy(VertexCutStages):
    """Decides vertices in rounds. The one block that holds an edge sends to both its ends."""

    view = neighbors.view("out", None, loops=False)
    edge_bytes = 4

    def __init__(self, seed: int) -> None:
        self.seed = seed

    def begin(self) -> Next:
        self.status = np.full(len(self.edges.positions), OPEN, np.int8)
        return self.block_neighbors()

    def block_neighbors(self) -> Next:
        """Make the later of two undecided neighbours wait, and exclude members' neighbours."""
        near, far = self.block.memo("ends", self.ends)
        first, second = self.status[near], self.status[far]
        blocked = np.zeros(len(self.status), np.int8)
        both = (first == OPEN) & (second == OPEN)
        a, b = near[both], far[both]
        order = neighbors.priorities(self.edges.positions, self.block.vertex_count, self.seed)
        blocked[np.where(order[a] > order[b], a, b)] = 1
        blocked[near[second == MEMBER]] = blocked[far[first == MEMBER]] = EXCLUDED
        self.block.remember("ends", (a, b))
        local = np.flatnonzero((blocked > 0) & (self.status == OPEN))
        self.send(self.edges.positions[local], blocked[local])
        return self.decide

    def decide(self) -> Next:
        status, (rows, blocked) = self.status[self.own], self.messages
        before = status.copy()
        status[status == OPEN] = MEMBER
        status[rows], status[rows[blocked == EXCLUDED]] = OPEN, EXCLUDED
        self.sync_mirrors(np.flatnonzero(status != before), "status")
        return None if self.quiet else self.block_neighbors

    def result(self) -> dict[str, Any]:
        return {"member": self.status[self.own] == MEMBER}
