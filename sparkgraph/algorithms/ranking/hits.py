"""Hubs and authorities, by Lanczos' method or by a fixed number of power iterations."""

from __future__ import annotations

from functools import partial
from operator import add
from typing import Any

import numpy as np
from pyspark.sql import DataFrame

from sparkgraph.algorithms import neighbors
from sparkgraph.algorithms.computed_weights import Weight, computed
from sparkgraph.algorithms.ranking.lanczos import Lanczos
from sparkgraph.algorithms.scaling import require_usual_scale
from sparkgraph.algorithms.weights import NOT_NEGATIVE, Weights, retrying
from sparkgraph.arguments import require_count, require_number, require_one_end
from sparkgraph.errors import NotConverged
from sparkgraph.graph import Graph, operation
from sparkgraph.programs.operators import Columns, OperatorProgram, Operators, Subgraph, local
from sparkgraph.values.arrays import Array

__all__ = ["hits"]

#: A run to a tolerance gives up after this many rounds.
ROUNDS = 5000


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
        result = graph.run(program)
        if not result.aggregates.get("settled", True):
            raise NotConverged(
                result,
                "HITS cannot reach its tolerance, because parts of the graph compete almost "
                "evenly for the scores. Pass iterations= to accept the scores after a fixed "
                "number; this error's .result holds those so far.",
            )
        return result.vertices

    return retrying(run, Weights.of(graph.edge_schema, weight, NOT_NEGATIVE))


def _hits(
    iterations: int | None, tolerance: float, weights: Weights | None, g: Operators
) -> Columns:
    authority = _authorities(g, g.block.full(1.0))
    degree, largest = g.aggregate(max, *_extremes(g.block))
    require_usual_scale(weights, largest)
    if iterations is None:
        authority = _leading(g, authority, _lanczos(g.block, tolerance, degree))
    own = g.block.own
    for remaining in reversed(range(iterations or 1)):
        total = g.all_reduce(add, authority[own].sum())
        g.sync_mirrors(authority)
        hub = _hub_scores(g, authority := _shares(authority, total))
        if remaining:
            authority = _authorities(g, hub)
            del hub
            g.iterate(g.block.master_count)
    total = g.all_reduce(add, hub[own].sum())
    return {"hub": _shares(hub[own], total), "authority": authority[own]}


def _leading(g: Operators, authority: Array, search: Lanczos) -> Array:
    """The leading eigenvector of the map from authorities to hub scores and back, from a start."""
    own = g.block.own
    for _ in range(ROUNDS + 1):
        report = g.all_reduce(Lanczos.merge, search.report(authority[own]))
        g.sync_mirrors(authority)
        hub = _hub_scores(g, authority / search.accept(report))
        square = g.all_reduce(add, np.square(hub[own]).sum())
        authority = _authorities(g, hub)
        del hub
        if not g.iterate(search.active):
            break
        authority[own] = search.extend(authority[own], square)
    authority[own] = np.maximum(search.vector(), 0)
    g.publish(settled=g.aggregate(min, search.settled))
    return authority


def _hub_scores(g: Operators, authority: Array) -> Array:
    """By local index, the sum of the authorities that each vertex points to."""
    hub = _product(g.block, authority, transposed=False)
    if g.has_hubs:
        g.reduce_to_masters(np.add, hub, g.block.hubs)
    return hub


def _authorities(g: Operators, hub: Array) -> Array:
    """By local index, the sum of the hub scores that point to each vertex."""
    authority = _product(g.block, hub, transposed=True)
    if g.blocks > 1:
        g.reduce_to_masters(np.add, authority)
    return authority


@local
def _product(block: Subgraph, vector: Array, transposed: bool) -> Array:
    links: Any = block.memo("links", lambda: block.matrix(neighbors.weights_of(block.edges)))
    return np.asarray((links.T if transposed else links) @ vector)


@local
def _extremes(block: Subgraph) -> tuple[int, float]:
    """The largest degree in or out, and the largest weight."""
    degree = max(int(each.max(initial=0)) for each in (block.in_degree, block.out_degree))
    return degree, neighbors.largest_weight(block.edges)


@local
def _lanczos(block: Subgraph, tolerance: float, degree: int) -> Lanczos:
    return Lanczos(block.master_count, tolerance, degree)


@local
def _shares(scores: Array, total: float) -> Array:
    return scores / (total or 1)
