"""Eigenvector centrality: by Lanczos' method, or for a directed graph by power iteration."""

from __future__ import annotations

from functools import partial
from operator import add

import numpy as np
from pyspark.sql import DataFrame

from sparkgraph.algorithms import neighbors
from sparkgraph.algorithms.computed_weights import Weight, computed
from sparkgraph.algorithms.ranking import lanczos, products
from sparkgraph.algorithms.ranking.eigenvalue_bounds import KEPT
from sparkgraph.algorithms.ranking.settling import settled_scores
from sparkgraph.algorithms.scaling import require_usual_scale
from sparkgraph.algorithms.weights import NOT_NEGATIVE, Weights, retrying
from sparkgraph.arguments import require_number
from sparkgraph.errors import GraphError
from sparkgraph.graph import Graph, operation
from sparkgraph.programs.operators import Columns, OperatorProgram, Operators, Subgraph, local
from sparkgraph.values.arrays import Array

__all__ = ["eigenvector_centrality"]

#: Power iteration gives up after this many rounds.
ROUNDS = 5000
#: It brings the residual low enough for another eigenvalue this close to the largest.
UNSEEN_GAP = 1e-6
#: A score may still grow by this much, or every long chain would have to be followed to its end.
NEGLIGIBLE = 1e-50
NO_CYCLE = (
    "The graph has no cycle, or none without an edge of weight 0, so its vertices have no "
    "eigenvector centrality. Use katz_centrality or pagerank, or make the graph undirected."
)


@operation
@computed("weight")
def eigenvector_centrality(
    graph: Graph, *, tolerance: float = 1e-6, weight: Weight = None
) -> DataFrame:
    """Scores in proportion to the sum of those that point to each vertex: ``id``, ``eigenvector``.

    As in NetworkX, they are the leading left eigenvector of the adjacency matrix, and their squares
    sum to 1. Parallel edges count each; a loop in an undirected graph counts once.

    The part of a graph with the largest eigenvalue, and what it leads to, get all of the score.
    Where several tie, this is the answer that equal scores lead to. If no edge has any weight, all
    scores are equal. Otherwise a directed graph without a cycle has no answer, and is an error.
    Scores that have not settled after 5,000 to 10,000 rounds raise ``NotConverged``.

    Args:
        graph: The graph.
        tolerance: Stop when the length of the scores' error is estimated to be less than this.
        weight: An edge column of finite numbers, none negative. Without it every edge counts 1.

    Example:
        >>> chain = sg.testing.graph(spark, [(1, 2), (2, 3)], directed=False)
        >>> sorted((id, round(x, 3)) for id, x in sg.eigenvector_centrality(chain).collect())
        [(1, 0.5), (2, 0.707), (3, 0.5)]

    Bonacich, "Power and Centrality: A Family of Measures", 1987.
    """
    require_number("tolerance", tolerance, "above 0 and below 1", lambda x: 0 < x < 1)

    def run(weights: Weights | None) -> DataFrame:
        program = OperatorProgram(
            partial(_eigenvector, float(tolerance), graph.directed, weights),
            neighbors.view("out" if graph.directed else "undirected", weights),
            edge_bytes=8,
            vertex_bytes=0 if graph.directed else lanczos.Lanczos.ENTRY_BYTES,
        )
        return settled_scores(
            graph.run(program),
            f"Eigenvector centrality cannot reach tolerance={tolerance!r}, because the graph "
            "has very long paths, or parts that compete almost evenly for the scores. "
            "katz_centrality and pagerank suit such graphs; this error's .result holds the "
            "scores so far.",
        )

    return retrying(run, Weights.of(graph.edge_schema, weight, NOT_NEGATIVE))


def _eigenvector(
    tolerance: float, directed: bool, weights: Weights | None, g: Operators
) -> Columns:
    scores = g.block.full(1.0)
    degree, largest = g.aggregate(max, *products.extremes(g.block))
    require_usual_scale(weights, largest)
    if (degree if weights is None else largest) > 0:
        if directed:
            scores = _by_powers(g, scores, tolerance, lanczos.rounding(degree))
        else:
            scores = lanczos.leading(g, scores, _symmetric_image, tolerance, degree)
    scores = scores[g.block.own]
    return {"eigenvector": scores / np.sqrt(g.all_reduce(add, scores @ scores))}


def _symmetric_image(g: Operators, vector: Array) -> tuple[Array, float]:
    image = products.product(g.block, vector, transposed=False)
    square = g.all_reduce(add, vector @ image)
    if g.has_hubs:
        g.reduce_to_masters(np.add, image, g.block.hubs)
    return image, square


def _by_powers(g: Operators, scores: Array, tolerance: float, rounding: float) -> Array:
    """Multiply until the residual is small, the eigenvalue is steady and no score still grows.

    So that a round takes one superstep, it judges the scores of the round before. Meanwhile it
    follows the vertices at which ever longer walks end. When their number stops falling, they are
    those that a cycle leads to, and all other scores are 0.
    """
    block, enough = g.block, max(tolerance * UNSEEN_GAP, rounding)
    scores, before, drift = scores / g.vertex_count, 0.0, max(tolerance, rounding)
    ends, count, trimming = block.full(1.0), g.vertex_count + 1, True
    report = np.array([0, 0, 0, 1]) * block.master_count
    for _ in range(ROUNDS):
        image = products.product(block, scores, transposed=True)
        total = image.sum()  # The scores sum to 1, so the blocks' totals add up to the eigenvalue.
        g.reduce_to_masters(np.add, image)
        onward = products.over_senders(g, ends) if trimming else None
        value, (square, residual, growing, left) = g.aggregate(add, total, report)
        if not left:
            raise GraphError(NO_CYCLE)
        if residual < enough**2 * square and not growing and abs(value - before) <= drift * value:
            return scores * ends
        if onward is not None:
            ends, count, trimming = np.sign(onward), left, left < count
        image /= value or 1
        report, before = _report(block, scores, image, ends, drift), value
        scores = (image + KEPT * scores) / (1 + KEPT)
        del image, onward
        g.iterate(g.vertex_count)
    g.publish(settled=False)
    return scores


@local
def _report(block: Subgraph, scores: Array, image: Array, ends: Array, growth: float) -> Array:
    """Sums over the masters: squared scores, squared residuals, scores that grow, and ``ends``."""
    scores, residual = scores[block.own], image[block.own] - scores[block.own]
    growing = np.count_nonzero(residual > growth * scores + NEGLIGIBLE)
    return np.array([scores @ scores, residual @ residual, growing, ends[block.own].sum()])
