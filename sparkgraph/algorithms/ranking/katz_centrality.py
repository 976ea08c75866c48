"""Katz centrality, as a sum over ever longer walks with a bound on what is left of it."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from operator import add

import numpy as np
from pyspark.sql import DataFrame
from pyspark.sql.types import NumericType

from sparkgraph.algorithms import neighbors
from sparkgraph.algorithms.computed_weights import Weight, computed
from sparkgraph.algorithms.ranking.eigenvalue_bounds import is_lower_bound, upper_bound
from sparkgraph.algorithms.ranking.products import extremes, over_senders, shares
from sparkgraph.algorithms.ranking.settling import settled_scores
from sparkgraph.algorithms.scaling import Scaled, require_usual_scale
from sparkgraph.algorithms.weights import NOT_NEGATIVE, Weights, nearest_doubles, retrying
from sparkgraph.arguments import require_choice, require_column, require_number
from sparkgraph.errors import ArgumentError, GraphError
from sparkgraph.graph import Graph, operation
from sparkgraph.programs.operators import Columns, OperatorProgram, Operators, Subgraph, local
from sparkgraph.values.arrays import Array
from sparkgraph.values.conversion import show

__all__ = ["katz_centrality"]

#: A run gives up after this many rounds.
ROUNDS = 5000
#: It notes the size of its terms in this round, and in each of twice the number. If that has not
#: fallen, it looks at the largest eigenvalue, for as many rounds again or at least the second.
FIRST_CHECK, BOUND_ROUNDS = 4, 16
#: An alpha within this share of its limit counts as being at the limit.
MARGIN = 1e-9
#: A term above this would soon overflow.
LARGEST = 1e300


@operation
@computed("weight")
def katz_centrality(
    graph: Graph,
    *,
    alpha: float = 0.1,
    beta: float | str = 1.0,
    tolerance: float = 1e-6,
    normalized: bool = True,
    weight: Weight = None,
) -> DataFrame:
    """The walks that end at each vertex, with the longer ones counting less: ``id``, ``katz``.

    As in NetworkX, a vertex's score is ``beta`` plus ``alpha`` times the sum of the scores that
    point to it. Parallel edges count each; a loop in an undirected graph counts once.

    There are such scores only if ``alpha`` is below one over the adjacency matrix's largest
    eigenvalue. On most large graphs the default is not, and the error says which values are. In a
    directed graph without a cycle, any is. An ``alpha`` so near its limit that the scores take over
    5,000 rounds raises ``NotConverged``.

    Args:
        graph: The graph.
        alpha: The factor for each edge of a walk; above 0.
        beta: What each vertex has of its own: a number, or the name of a vertex column.
        tolerance: Every score is within this share of its converged value. With a column as
            ``beta``, it is a share of the score that the column's largest value would give.
        normalized: Scale the scores so that their squares sum to 1.
        weight: An edge column of finite numbers, none negative. Without it every edge counts 1.

    Example:
        >>> chain = sg.testing.graph(spark, [(1, 2), (2, 3)])
        >>> sorted(map(tuple, sg.katz_centrality(chain, alpha=0.5, normalized=False).collect()))
        [(1, 1.0), (2, 1.5), (3, 1.75)]

    Katz, "A New Status Index Derived from Sociometric Analysis", 1953.
    """
    require_number("alpha", alpha, "above 0", lambda x: x > 0)
    require_number("tolerance", tolerance, "above 0 and below 1", lambda x: 0 < x < 1)
    require_choice("normalized", normalized, (True, False))
    beta = _checked(graph, beta)

    def run(weights: Weights | None) -> DataFrame:
        view = neighbors.view("out" if graph.directed else "undirected", weights)
        program = OperatorProgram(
            _Katz(float(alpha), beta, float(tolerance), normalized, weights),
            replace(view, vertex_columns=(beta,) if isinstance(beta, str) else ()),
            edge_bytes=8,
        )
        return settled_scores(
            graph.run(program),
            f"Katz centrality has not converged after {ROUNDS:,} rounds, because "
            f"alpha={alpha!r} lets very long walks count. Lower it; this error's .result holds "
            "the scores so far.",
        )

    return retrying(run, Weights.of(graph.edge_schema, weight, NOT_NEGATIVE))


def _checked(graph: Graph, beta: float | str) -> float | str:
    if not isinstance(beta, str):
        require_number("beta", beta, "a number or the name of a vertex column", math.isfinite)
        return float(beta)
    field = graph.vertex_schema[require_column(beta, graph.vertex_schema.names[1:], "vertices")]
    if not isinstance(field.dataType, NumericType):
        raise ArgumentError(
            f"The column {field.name!r} for beta is of type {field.dataType.simpleString()}. Cast "
            "it to a number."
        )
    return field.name


@dataclass(frozen=True)
class _Katz:
    """The algorithm, with its options."""

    alpha: float
    beta: float | str
    tolerance: float
    normalized: bool
    weights: Weights | None

    @property
    def exponent(self) -> int:
        """The blocks hold the weights times 2 to this power."""
        return self.weights.exponent if isinstance(self.weights, Scaled) else 0

    @property
    @np.errstate(over="ignore")
    def factor(self) -> float:
        """``alpha`` for the weights as the blocks hold them."""
        return float(np.ldexp(self.alpha, -self.exponent))

    def __call__(self, g: Operators) -> Columns:
        if self.weights is not None:
            require_usual_scale(self.weights, g.aggregate(max, extremes(g.block)[1]))
        term = _first_term(g.block, self.beta)
        if g.has_hubs and isinstance(self.beta, str):
            g.sync_mirrors(term, g.block.hubs)
        scores = _scores(self._series(g, term), self.beta)
        if self.normalized:
            scores = shares(scores, g.all_reduce(max, np.abs(scores).max(initial=0)))
            scores = shares(scores, np.sqrt(g.all_reduce(add, scores @ scores)))
        return {"katz": scores}

    def _series(self, g: Operators, term: Array) -> Array:
        """The masters' sums of all terms. The first column is for a ``beta`` of 1.

        If no entry of a term there is above some share of 1, the rest of the series is at most that
        share of its sum. So that a round takes one superstep, it goes by the term before.
        """
        total, check, before = term[g.block.own].copy(), FIRST_CHECK, math.inf
        for number in range(ROUNDS):
            size, term = _size(g.block, term), over_senders(g, term)
            largest = g.aggregate(max, size)
            term = _added(g.block, total, term, self.factor)
            if largest <= self.tolerance:
                return total
            if largest > LARGEST or (number == check and largest >= before * (1 - MARGIN) ** check):
                self._require_below_limit(g, max(number, BOUND_ROUNDS))
            if largest > LARGEST:
                raise ArgumentError(
                    f"With alpha={self.alpha!r} the scores do not fit a double. Lower it."
                )
            if number == check:
                check, before = 2 * check, largest
            g.iterate(g.vertex_count)
        g.publish(settled=False)
        return total

    def _require_below_limit(self, g: Operators, rounds: int) -> None:
        """Refuse ``alpha`` if so many rounds prove it too large. Terms may grow for a while."""
        vector, bound = upper_bound(g, rounds)
        least = (1 - MARGIN) / self.factor
        if bound >= least and is_lower_bound(g, vector, least, rounds):
            limit = math.ldexp(1 / bound, self.exponent)
            raise ArgumentError(
                f"alpha={self.alpha!r} is too large for this graph: the scores grow without end. "
                f"It must be below one over the largest eigenvalue. Any alpha below "
                f"{_rounded_down(limit)} will do, such as alpha={_rounded_down(0.9 * limit)}."
            )


@local
def _first_term(block: Subgraph, beta: float | str) -> Array:
    """By local index a column of ones, and one of the masters' ``beta`` if that names a column."""
    if not isinstance(beta, str):
        return np.ones((block.size, 1))
    own = nearest_doubles(block.columns[beta])
    if not (usable := np.isfinite(own)).all():
        row = np.argmin(usable)
        found = show(block.columns[beta], row).replace("None", "null").replace("nan", "NaN")
        raise GraphError(
            f"Vertex {show(block.ids, row)} has {found} in column {beta!r}. beta must be finite: "
            "fill it in."
        )
    return np.column_stack([block.full(1.0), block.by_local_index(own)])


@local
def _size(block: Subgraph, term: Array) -> float:
    """The largest of the masters' entries for a ``beta`` of 1. Overflow may have made one NaN."""
    largest = float(term[block.own, 0].max(initial=0))
    return math.inf if math.isnan(largest) else largest


@local
@np.errstate(over="ignore", invalid="ignore")
def _added(block: Subgraph, total: Array, sums: Array, factor: float) -> Array:
    """The next term, which it adds to the masters' total."""
    sums *= factor
    total += sums[block.own]
    return sums


@local
@np.errstate(over="ignore")
def _scores(total: Array, beta: float | str) -> Array:
    scores = total[:, 1].copy() if isinstance(beta, str) else total[:, 0] * beta
    if not np.isfinite(scores).all():
        raise ArgumentError(f"With beta={beta!r} the scores do not fit a double. Scale it down.")
    return scores


def _rounded_down(number: float) -> str:
    """With three digits."""
    unit = 10.0 ** (math.floor(math.log10(number)) - 2)
    return f"{math.floor(number / unit * (1 + 1e-12)) * unit:.3g}"
