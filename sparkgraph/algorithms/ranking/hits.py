"""Hubs and authorities, by Lanczos' method or by a fixed number of power iterations."""

from __future__ import annotations

from functools import partial
from operator import add

import numpy as np
from pyspark.sql import DataFrame

from sparkgraph.algorithms import neighbors
from sparkgraph.algorithms.computed_weights import Weight, computed
from sparkgraph.algorithms.ranking.lanczos import Lanczos, leading
from sparkgraph.algorithms.ranking.products import extremes, over_senders, over_targets, shares
from sparkgraph.algorithms.ranking.settling import settled_scores
from sparkgraph.algorithms.scaling import require_usual_scale
from sparkgraph.algorithms.weights import NOT_NEGATIVE, Weights, retrying
from sparkgraph.arguments import require_count, require_number, require_one_end
from sparkgraph.graph import Graph, operation
from sparkgraph.programs.operators import Columns, OperatorProgram, Operators
from sparkgraph.values.arrays import Array

__all__ = ["hits"]


@operation
@computed("weight")
def hits(
    graph: Graph,
    *,
    tolerance: float | None = None,
    iterations: int | None = None,
    weight: Weight = None,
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
        program = OperatorProgram(
            partial(_hits, iterations, float(tolerance or 1e-6), weights),
            neighbors.view("out" if graph.directed else "undirected", weights),
            edge_bytes=8,
            vertex_bytes=0 if iterations else Lanczos.ENTRY_BYTES,
        )
        return settled_scores(
            graph.run(program),
            "HITS cannot reach its tolerance, because parts of the graph compete almost "
            "evenly for the scores. Pass iterations= to accept the scores after a fixed "
            "number; this error's .result holds those so far.",
        )

    return retrying(run, Weights.of(graph.edge_schema, weight, NOT_NEGATIVE))


def _hits(
    iterations: int | None, tolerance: float, weights: Weights | None, g: Operators
) -> Columns:
    authority = over_senders(g, g.block.full(1.0))
    degree, largest = g.aggregate(max, *extremes(g.block))
    require_usual_scale(weights, largest)
    if iterations is None:
        authority = leading(g, authority, _next_authorities, tolerance, degree, semidefinite=True)
    own = g.block.own
    for remaining in reversed(range(iterations or 1)):
        total = g.all_reduce(add, authority[own].sum())
        g.sync_mirrors(authority)
        hub = over_targets(g, authority := shares(authority, total))
        if remaining:
            authority = over_senders(g, hub)
            del hub
            g.iterate(g.block.master_count)
    total = g.all_reduce(add, hub[own].sum())
    return {"hub": shares(hub[own], total), "authority": authority[own]}


def _next_authorities(g: Operators, authority: Array) -> tuple[Array, float]:
    """The image of authorities by way of their hub scores, and its inner product with them."""
    hub = over_targets(g, authority)
    square = g.all_reduce(add, np.square(hub[g.block.own]).sum())
    return over_senders(g, hub), square
