"""PageRank by power iteration, with a bound on every vertex's relative error."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

import numpy as np
from pyspark.sql import DataFrame

from sparkgraph.algorithms import neighbors
from sparkgraph.algorithms.computed_weights import Weight, computed
from sparkgraph.algorithms.scaling import Reduced
from sparkgraph.algorithms.weights import NOT_NEGATIVE, Retry, Weights, retrying
from sparkgraph.arguments import require_count, require_number, require_one_end
from sparkgraph.graph import Graph, operation
from sparkgraph.programs.aggregators import Max, Sum
from sparkgraph.programs.arrays.program import ArrayProgram
from sparkgraph.programs.base import Shape
from sparkgraph.programs.operators import View
from sparkgraph.programs.vertex_sets import vertex_set

__all__ = ["pagerank"]

# Relative changes this small are rounding, and so is any change in a rank this small.
ROUNDING = 1e-13
SMALLEST_RANK = 1e-290


@operation
@computed("weight")
def pagerank(
    graph: Graph,
    *,
    damping: float = 0.85,
    tolerance: float | None = None,
    iterations: int | None = None,
    weight: Weight = None,
    sources: Any = None,
) -> DataFrame:
    """The share of its time that a random walker spends at each vertex: ``id``, ``rank``.

    The ranks sum to 1. A walker at a vertex without out-edges, or with weights of zero only,
    restarts. Parallel edges count each; a loop in an undirected graph counts once.

    Args:
        graph: The graph.
        damping: The chance of following an edge and not restarting; at least 0 and below 1.
        tolerance: Every rank is within this share of its converged value. The default is 0.001.
        iterations: Run exactly this many from equal ranks, as LDBC Graphalytics defines it, in
            place of running to a tolerance.
        weight: An edge column of finite numbers, none negative. Without it every edge counts 1.
        sources: Where walkers start and restart, for personalised ranks: an id, a list of ids, a
            dict of weights by id, a DataFrame with ``id``, or a Column that picks vertices. By
            default at any vertex.

    Example:
        >>> ranks = sg.pagerank(sg.testing.graph(spark, [("a", "b"), ("a", "c")]))
        >>> sorted((id, round(rank, 3)) for id, rank in ranks.collect())
        [('a', 0.26), ('b', 0.37), ('c', 0.37)]

    Page, Brin, Motwani and Winograd, "The PageRank Citation Ranking", 1999.
    """
    require_number("damping", damping, "at least 0 and below 1", lambda x: 0 <= x < 1)
    if tolerance is not None:
        require_number("tolerance", tolerance, "above 0 and below 1", lambda x: 0 < x < 1)
    require_one_end(tolerance, iterations)
    require_count("iterations", iterations, least=1)
    bound = None if iterations else float(tolerance or 0.001)
    # By this superstep all error has decayed below the smallest double.
    certain = math.ceil(math.log(5e-324) / math.log(damping)) if damping else 1

    starts = None if sources is None else vertex_set(graph, sources)

    def run(weights: Weights | None) -> DataFrame:
        program = _program(float(damping), bound, weights, starts)
        return graph.run(program, supersteps=iterations or certain).vertices

    return retrying(run, Weights.of(graph.edge_schema, weight, NOT_NEGATIVE))


class _Weighted(ArrayProgram):
    """An array program that reads only ``edge.weight``, and follows an undirected loop once."""

    def __init__(self, weights: Weights | None, **parts: Any) -> None:
        super().__init__(**parts)
        self.weights = weights

    def view(self, shape: Shape) -> View:
        view = neighbors.view("out" if shape.directed else "undirected", self.weights)
        return replace(view, directed=shape.directed)


def _program(
    damping: float, tolerance: float | None, weights: Weights | None, sources: Any
) -> ArrayProgram:
    large = isinstance(weights, Reduced)

    def initial(v: Any) -> dict[str, Any]:
        state = {"rank": restart(v), **_out_weights(v, weights)}
        return state if tolerance is None else state | {"error": 0.0}

    def along_edge(v: Any, edge: Any) -> Any:
        weight = np.where(v.reduced, edge.reduced, edge.weight) if large else edge.weight
        return v.rank * (weight / v.out)

    def restart(v: Any) -> Any:
        return 1 / max(v.vertex_count, 1) if sources is None else v.source

    def gather(v: Any, inflow: Any) -> dict[str, Any]:
        rank = damping * inflow + (1 - damping + damping * v.totals["stranded"]) * restart(v)
        if tolerance is None:
            return {"rank": rank}
        # If no rank moves by more than a share c in iteration k + 1, none is further from its
        # limit than c * (k + 1 / (1 - damping)) of that limit, wherever walkers restart.
        change = np.abs(rank - v.rank) / np.maximum(v.rank, SMALLEST_RANK)
        error = np.where(change > ROUNDING, change * (v.superstep - 1 + 1 / (1 - damping)), 0.0)
        return {"rank": rank, "error": error}

    return _Weighted(
        weights,
        initial=initial,
        scatter=along_edge if weights else lambda v: v.rank / v.out,
        combine=np.add,
        gather=gather,
        active="all",
        aggregators={
            "stranded": Sum(lambda v: np.where(v.out == np.inf, v.rank, 0.0)),
            **({} if tolerance is None else {"error": Max(lambda v: v.error)}),
        },
        until=None if tolerance is None else lambda totals: totals["error"] <= tolerance,
        result=lambda v: {"rank": v.rank},
        sources=sources,
    )


def _out_weights(v: Any, weights: Weights | None) -> dict[str, Any]:
    """``out`` is the sum of a vertex's weights, or of the ``reduced`` ones; infinite for none."""
    with np.errstate(over="ignore"):
        state = {"out": v.sum_of_edges("weight" if weights else None)}
    overflows = np.isinf(state["out"])
    if isinstance(weights, Reduced):
        state["out"] = np.where(overflows, v.sum_of_edges("reduced"), state["out"])
        state["reduced"] = overflows
    elif weights is not None and overflows.any():
        raise Retry(Reduced(weights.column, weights.rule))
    return state | {"out": np.where(state["out"] > 0, state["out"], np.inf)}
