"""Embeddings by fast random projection."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
from pyspark.sql import DataFrame

from sparkgraph.algorithms import neighbors
from sparkgraph.algorithms.computed_weights import Weight, computed
from sparkgraph.algorithms.features.projection import MIRROR_BYTES, FastRP
from sparkgraph.algorithms.features.random_vectors import GROUP
from sparkgraph.algorithms.features.sorted_edges import sort_edges
from sparkgraph.algorithms.weights import NOT_NEGATIVE, Weights, retrying
from sparkgraph.arguments import require_count, require_number
from sparkgraph.errors import ArgumentError
from sparkgraph.graph import Graph, operation
from sparkgraph.programs.operators import (
    OperatorProgram,
)

__all__ = ["fast_rp"]


@operation
@computed("weight")
def fast_rp(
    graph: Graph,
    *,
    dimensions: int = 128,
    weight: Weight = None,
    iteration_weights: Sequence[float] = (0, 1, 1),
    self_influence: float = 0,
    normalization_strength: float = 0,
    seed: int = 0,
) -> DataFrame:
    """A vector for each vertex, alike for those in like surroundings: ``id``, ``embedding``.

    Each vertex starts with a random vector, which depends only on its id and the seed. In each
    iteration it takes the weighted mean of the vectors that its out-edges lead to. The embedding,
    an array of floats, is a weighted sum of those means, each scaled to length 1. Compare
    embeddings by cosine.

    A vertex without out-edges, or with weights of zero only, has means of zero. Since that spreads
    backward, most uses call for an undirected graph. Parallel edges count each; a loop in an
    undirected graph counts once.

    Args:
        graph: The graph.
        dimensions: The number of floats in an embedding.
        weight: An edge column of finite numbers, none negative. Without it every edge counts 1.
        iteration_weights: How much the means of each iteration count. By default the vertices two
            and three steps away count equally.
        self_influence: How much a vertex's own random vector counts, scaled to length 1.
        normalization_strength: Each random vector is multiplied by its vertex's number of
            out-edges, if it has any, to this power. Below 0, that makes hubs count less.
        seed: Chooses the random vectors.

    Example:
        >>> likes = [("ann", "jazz"), ("bob", "jazz"), ("cy", "folk")]
        >>> found = dict(sg.fast_rp(sg.testing.graph(spark, likes, directed=False)).collect())
        >>> len(found["ann"]), found["ann"] == found["bob"], found["ann"] == found["cy"]
        (128, True, False)

    Chen, Sultan, Tian, Chen and Skiena, "Fast and Accurate Network Embeddings via Very Sparse
    Random Projection", 2019.
    """
    require_count("dimensions", dimensions, least=1, optional=False)
    strength = normalization_strength
    require_number("normalization_strength", strength, "from -2 to 2", lambda x: abs(x) <= 2)
    require_count("seed", seed, least=0, optional=False)
    factors = _factors(self_influence, iteration_weights)

    def run(weights: Weights | None) -> DataFrame:
        algorithm = FastRP(int(dimensions), factors, float(strength), int(seed), weights)
        view = neighbors.view("out" if graph.directed else "undirected", weights)
        program = OperatorProgram(
            algorithm,
            replace(view, rework=sort_edges),
            # The other half is messages, for which a plan leaves as much room as for the block.
            vertex_bytes=algorithm.dimensions * algorithm.column_bytes // 2,
            mirror_bytes=MIRROR_BYTES * min(algorithm.dimensions, GROUP),
            passes=algorithm.dimensions * len(factors) / GROUP,
        )
        return graph.run(program).vertices

    return retrying(run, Weights.of(graph.edge_schema, weight, NOT_NEGATIVE))


def _factors(own: float, later: Iterable[float]) -> tuple[float, ...]:
    """How much the vectors count after 0, 1, 2... iterations, up to the last that does."""
    rule = "a number from -1e30 to 1e30"
    require_number("self_influence", own, rule, lambda x: abs(x) <= 1e30)
    if not isinstance(later, Iterable) or isinstance(later, str):
        raise ArgumentError(f"iteration_weights must be a list, such as [0, 1, 1], not {later!r}.")
    for each in (later := list(later)):
        require_number("Each of iteration_weights", each, rule, lambda x: abs(x) <= 1e30)
    factors = [float(each) for each in (own, *later)]
    if not any(factors):
        raise ArgumentError(
            f"With iteration_weights={later!r} and self_influence=0, every embedding would be all "
            "zeros. Give one of them another value."
        )
    return tuple(factors[: np.flatnonzero(factors)[-1] + 1])
