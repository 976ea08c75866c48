"""One step of the walkers in personalised PageRank, as a matrix ``A`` over a block's edges.

A walker ends with the chance ``1 - damping``, and at a vertex without out-edges. Its *visits* to
each vertex are ``I + A + A^2 + ...`` times its start, and the ranks are its visits over their sum.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from sparkgraph.algorithms import neighbors
from sparkgraph.programs.operators import Alone, Operators, Subgraph, local
from sparkgraph.values.arrays import Array, by_row

#: If a vertex draws this many times its share of all visits, a bound on them is of no use.
#: It is no round number, so that rounding does not decide whether a simple graph exceeds it.
CROWDED = 32 * math.pi


@dataclass(frozen=True)
class Steps:
    """``hubs`` has each hub's largest weight, and the sum of its weights as multiples of that."""

    damping: float
    hubs: tuple[Array, Array] | None = None

    @classmethod
    def of(cls, g: Operators, damping: float) -> Steps:
        if not g.has_hubs:
            return cls(damping)
        largest = g.aggregate(np.maximum, _of_hubs(g.block, None))
        return cls(damping, (largest, g.aggregate(np.add, _of_hubs(g.block, largest))))

    def matrix(self, block: Subgraph) -> Any:
        """In row ``v`` and column ``u``, the chance that a walker at ``u`` goes to ``v`` next."""

        def make() -> Any:
            shares = _relative_weights(block, None if self.hubs is None else self.hubs[0])
            totals = by_row(np.add, block.edges.first, shares)
            if self.hubs is not None:
                totals[block.hubs] = self.hubs[1]
            shares *= np.repeat(self.damping / np.maximum(totals, 1), np.diff(block.edges.first))
            return block.matrix(shares).T

        return block.memo(("steps", self.damping), make)


@local
def starts(block: Subgraph, sources: Array) -> Any:
    """A sparse table with a column for each of some positions, and a 1 at its master or hub."""
    rows = block.positions.searchsorted(sources)
    is_master = block.owners(sources) == block.number
    here = np.flatnonzero(is_master | np.isin(sources, block.positions[block.hubs]))
    return sparse.csc_matrix((np.ones(len(here)), (rows[here], here)), (block.size, len(sources)))


def step(g: Operators | Alone, steps: Steps, front: Array, is_thin: bool = False) -> Array:
    """Where the walkers of a dense table are next. If it ``is_thin``, most of its rows are 0."""
    following = _product(g.block, steps, front, is_thin)
    if not isinstance(g, Alone):
        g.reduce_to_masters(np.add, following)
    return following


class Survey(NamedTuple):
    """``most_visits`` bounds the visits to any one vertex if a walker starts at each, and may be
    infinite. ``has_sinks`` says whether a step can lead to a vertex without out-edges."""

    most_visits: float
    has_sinks: bool


def survey(g: Operators | Alone, steps: Steps) -> Survey:
    """Start a walker at every vertex, and go on until at most ``c`` < 1 are left at any.

    The visits to come are then at most ``c`` times all visits.
    """
    visits = g.block.full(1.0)
    front = step(g, steps, visits)
    has_sinks = g.aggregate(max, _is_at_a_sink(g.block, steps, front))
    while True:
        most, left = g.aggregate(max, *(a[g.block.own].max(initial=0) for a in (visits, front)))
        if (most + left) * (1 - steps.damping) > CROWDED:
            return Survey(math.inf, has_sinks)
        if left < 1 / math.e:
            return Survey(most / (1 - left), has_sinks)
        visits += front
        front = step(g, steps, front)


@local
def _is_at_a_sink(block: Subgraph, steps: Steps, front: Array) -> bool:
    largest = by_row(np.maximum, block.edges.first, neighbors.weights_of(block.edges))
    if steps.hubs is not None:
        largest[block.hubs] = steps.hubs[0]
    return bool(((front > 0) & (largest == 0))[block.own].any())


@local
def _product(block: Subgraph, steps: Steps, front: Array, is_thin: bool) -> Array:
    matrix = steps.matrix(block)
    if is_thin:
        rows = np.flatnonzero(np.einsum("ij->i", front))
        if block.edges.counts(rows).sum() < matrix.nnz // 4:
            matrix, front = matrix[:, rows], front[rows]
    return np.asarray(matrix @ front)


@local
def _of_hubs(block: Subgraph, largest: Array | None) -> Array:
    """The block's share of each hub's largest weight or, given that, of the sum of its weights."""
    if largest is None:
        by_sender = by_row(np.maximum, block.edges.first, neighbors.weights_of(block.edges))
    else:
        by_sender = by_row(np.add, block.edges.first, _relative_weights(block, largest))
    return np.asarray(by_sender[block.hubs])


def _relative_weights(block: Subgraph, of_hubs: Array | None) -> Array:
    """Each weight over the largest of its sender's, so that no sum overflows."""
    weights = neighbors.weights_of(block.edges)
    if "weight" not in block.edges.columns:
        return weights
    largest = by_row(np.maximum, block.edges.first, weights)
    if of_hubs is not None:
        largest[block.hubs] = of_hubs
    divisors = np.repeat(np.where(largest > 0, largest, 1), np.diff(block.edges.first))
    return np.asarray(np.divide(weights, divisors, out=divisors))
