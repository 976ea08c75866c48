"""Betweenness, from batches of sources."""

from __future__ import annotations

import math
from dataclasses import dataclass

from pyspark.sql import DataFrame

from sparkgraph.algorithms import neighbors
from sparkgraph.algorithms.computed_weights import Weight, computed
from sparkgraph.algorithms.ranking.all_sources import Searches
from sparkgraph.algorithms.ranking.brandes import ENTRY_BYTES, dependencies
from sparkgraph.algorithms.sums import summed
from sparkgraph.algorithms.weights import POSITIVE, Weights, retrying
from sparkgraph.arguments import require_choice, require_count
from sparkgraph.graph import Graph, operation
from sparkgraph.programs.operators import Alone, Columns, OperatorProgram, Operators
from sparkgraph.values.arrays import Array

__all__ = ["betweenness_centrality"]


@operation
@computed("weight")
def betweenness_centrality(
    graph: Graph,
    *,
    weight: Weight = None,
    normalized: bool = True,
    samples: int | None = None,
    seed: int = 0,
) -> DataFrame:
    """How much each vertex lies on the shortest paths between others: ``id``, ``betweenness``.

    Each pair of other vertices adds the share of its shortest paths that pass the vertex. A path
    is a series of vertices, as in NetworkX, so parallel edges and loops add none. The exact
    values cost a search from every vertex; on a large graph, use ``samples``. Paths of integers or
    decimals tie when they are exactly as long, and paths of doubles when their sums are equal.

    Args:
        graph: The graph.
        weight: An edge column of lengths above 0. Without it every edge counts 1.
        normalized: Divide by the number of pairs, so that values lie between 0 and 1.
        samples: Search from only this many random vertices, for an unbiased estimate.
        seed: Chooses those vertices.

    Example:
        >>> chain = sg.testing.graph(spark, [(1, 2), (2, 3)], directed=False)
        >>> sorted(map(tuple, sg.betweenness_centrality(chain).collect()))
        [(1, 0.0), (2, 1.0), (3, 0.0)]

    Brandes, "A Faster Algorithm for Betweenness Centrality", 2001.
    """
    require_choice("normalized", normalized, (True, False))
    require_count("samples", samples, least=1)
    require_count("seed", seed, least=0, optional=False)

    def run(weights: Weights | None) -> DataFrame:
        algorithm = _Betweenness(samples, seed, graph.directed, weights, normalized)
        program = OperatorProgram(
            algorithm,
            neighbors.simple_view("out" if graph.directed else "all", weights),
            edge_bytes=algorithm.edge_bytes,
            mirror_bytes=algorithm.entry_bytes,
            passes=samples or math.inf,
        )
        return graph.run(program).vertices

    return retrying(run, summed(graph.edge_schema, weight, POSITIVE))


@dataclass(frozen=True)
class _Betweenness(Searches):
    """The algorithm, with its options."""

    normalized: bool

    @property
    def entry_bytes(self) -> int:
        return ENTRY_BYTES + (0 if self.sums is None else self.sums.extra_bytes)

    def __call__(self, g: Operators) -> Columns:
        n = g.vertex_count
        pairs = max((n - 1) * (n - 2), 1) if self.normalized else 1 if self.directed else 2
        return {"betweenness": self.scores(g) / pairs}

    def search(self, g: Operators | Alone, sources: Array, width: int, room: int) -> Array:
        symmetric = isinstance(g, Alone) and not self.directed
        return dependencies(g, sources, width, self.sums, symmetric)
