"""Hubs and authorities, by Lanczos' method or by a fixed number of power iterations."""

from __future__ import annotations

from operator import add
from typing import Any

import numpy as np
from pyspark.sql import DataFrame
from scipy import sparse

from sparkgraph.algorithms import neighbors
from sparkgraph.algorithms.ranking.lanczos import Lanczos
from sparkgraph.algorithms.scaling import require_usual_scale
from sparkgraph.algorithms.weights import NOT_NEGATIVE, Weights, retrying
from sparkgraph.arguments import require_count, require_number, require_one_end
from sparkgraph.errors import NotConverged
from sparkgraph.graph import Graph, operation
from sparkgraph.programs.stages.base import Next
from sparkgraph.programs.stages.program import Staged
from sparkgraph.programs.stages.vertex_cut import Frontier, VertexCutStages
from sparkgraph.values.arrays import Array

__all__ = ["hits"]

#: A run to a tolerance gives up after this many rounds.
ROUNDS = 5000


@operation
def hits(
    graph: Graph,
    *,
    tolerance: float | None = None,
    iterations: int | None = None,
    weight: str | None = None,
) -> DataFrame:
    """How well each vertex points to others, and is pointed to: ``id``, ``hub``, ``authority``.

    Good hubs have edges to good authorities. Each column sums to 1, or is all zeros if no edge
    has any weight. Parallel edges count each; a loop in an undirected graph counts once. Where
    several answers fit, this is the one that equal hub scores lead to. Where two answers fit so
    nearly alike that doubles cannot settle it, it raises ``NotConverged``.

    Args:
        graph: The graph.
        tolerance: Stop when the authorities' error, as a share of their size, is estimated to be
            less than this. The default is 1e-6.
        iterations: Run exactly this many of Kleinberg's, in place of running to a tolerance.
        weight: An edge column of finite numbers, none negative. Without it every edge counts 1.

    Example:
        >>> sorted(map(tuple, sg.hits(sg.testing.graph(spark, [(1, 3), (2, 3)])).collect()))
        [(1, 0.5, 0.0), (2, 0.5, 0.0), (3, 0.0, 1.0)]

    Kleinberg, "Authoritative Sources in a Hyperlinked Environment", 1999.
    """
    require_count("iterations", iterations, least=1)
    if tolerance is not None:
        require_number("tolerance", tolerance, "above 0 and below 1", lambda x: 0 < x < 1)
    require_one_end(tolerance, iterations)

    def run(weights: Weights | None) -> DataFrame:
        stages = _Hits(iterations, float(tolerance or 1e-6), weights)
        stages.view = neighbors.view("out" if graph.directed else "undirected", weights)
        result = graph.run(Staged(stages))
        if not result.aggregates.get("settled", True):
            raise NotConverged(
                result,
                "HITS cannot reach its tolerance, because parts of the graph compete almost "
                "evenly for the scores. Pass iterations= to accept the scores after a fixed "
                "number; this error's .result holds those so far.",
            )
        return result.vertices

    return retrying(run, Weights.of(graph.edge_schema, weight, NOT_NEGATIVE))


class _Hits(VertexCutStages):
    """Finds the leading eigenvector of the map from authorities to hub scores and back.

    While ``search`` runs, each round applies the map to its next vector. A last half round scores
    the hubs.
    """

    edge_bytes = 8

    def __init__(self, iterations: int | None, tolerance: float, weights: Weights | None) -> None:
        self.iterations, self.tolerance, self.weights = iterations, tolerance, weights
        self.vertex_bytes = 0 if iterations else Lanczos.ENTRY_BYTES
        self.search: Lanczos | None = None
        self.round, self.settled = 0, True

    def begin(self) -> Next:
        self.hub = np.ones(len(self.edges.positions))
        degrees = self.block.in_degree, self.block.out_degree
        self.aggregate(max, degree=max(int(each.max(initial=0)) for each in degrees))
        self.aggregate(max, largest=neighbors.largest_weight(self.edges))
        with np.errstate(over="ignore"):
            return self.send_hub_scores()

    def send_hub_scores(self) -> Next:
        if self.search is None and self.round == self.iterations:
            self.aggregate(add, hubs=self.hub[self.own].sum())
            return self.finish
        frontiers = self.frontiers(self.everyone)
        partials: Any = sum(self._matrix(f).T @ self.hub[f.local_indices] for f in frontiers)
        reached = np.flatnonzero(np.logical_or.reduce([f.edges.reached for f in frontiers]))
        self.send(self.edges.positions[reached], partials[reached])
        self.aggregate(add, squares=np.square(self.hub[self.own]).sum())
        return self.gather

    def gather(self) -> Next:
        require_usual_scale(self.weights, self.aggregates["largest"])
        rows, partials = self.messages
        received = np.bincount(rows, partials, len(self.block)).astype(np.float64)
        self.round += 1
        if self.search is not None:
            return self._sync_authorities(self.search.extend(received, self.aggregates["squares"]))
        if self.iterations is None:
            self.search = Lanczos(len(self.block), self.tolerance, self.aggregates["degree"])
        return self._sync_authorities(received)

    def _sync_authorities(self, authority: Array) -> Next:
        self.authority = self.by_local_index(authority)
        self.sync_mirrors(self.everyone, "authority")
        self.aggregate(add, authorities=authority.sum())
        if self.search is not None:
            self.aggregate(add, reports=[self.search.report(authority)])
        return self.score_hubs

    def score_hubs(self) -> Next:
        if self.search is None:
            self.authority /= self.aggregates["authorities"] or 1
        else:
            self.authority /= self.search.accept(self.aggregates["reports"])
            if self.search.finished or self.round > ROUNDS:
                found, self.settled = self.search.vector(), self.search.settled
                self.search, self.iterations = None, self.round
                return self._sync_authorities(np.maximum(found, 0))
        self.hub = np.zeros(len(self.authority))
        for frontier in self.frontiers(self.everyone):
            self.hub[frontier.local_indices] += self._matrix(frontier) @ self.authority
        if self.edges.hubs is None:
            return self.send_hub_scores()
        self.aggregate(add, parts=self.hub[self.edges.hubs.local_indices])
        return self.add_up

    def add_up(self) -> Next:
        """Sum the blocks' partial scores of the vertices whose edges are split among them."""
        assert self.edges.hubs is not None
        self.hub[self.edges.hubs.local_indices] = self.aggregates["parts"]
        return self.send_hub_scores()

    def finish(self) -> None:
        self.aggregate(min, settled=self.settled)

    def result(self) -> dict[str, Any]:
        return {
            "hub": self.hub[self.own] / (self.aggregates["hubs"] or 1),
            "authority": self.authority[self.own],
        }

    def _matrix(self, frontier: Frontier) -> Any:
        edges, shape = frontier.edges, (len(frontier.rows), len(self.edges.positions))
        return self.block.memo(
            ("links", edges is self.edges),
            lambda: sparse.csr_matrix(
                (neighbors.weights_of(edges), edges.targets, edges.first), shape
            ),
        )
