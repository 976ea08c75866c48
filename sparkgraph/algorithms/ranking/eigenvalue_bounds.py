"""Proven bounds on the largest eigenvalue of an adjacency matrix, by Collatz and Wielandt.

Take a vector with no negative entry, and the factor by which the matrix multiplies each entry. The
eigenvalue is at least the smallest factor, and if no entry is 0, at most the largest.
"""

from __future__ import annotations

import math
from operator import add

import numpy as np

from sparkgraph.algorithms.ranking.products import over_senders
from sparkgraph.programs.operators import Operators, Subgraph, local
from sparkgraph.values.arrays import Array

#: A round keeps this much of the old vector, or the entries would go round cycles for ever.
KEPT = 0.25
#: No entry falls below this share of the largest, so none becomes 0.
FLOOR = 1e-150


def upper_bound(g: Operators, rounds: int) -> tuple[Array, float]:
    """A vector near the leading eigenvector, and a number that the eigenvalue does not exceed."""
    vector, bound = g.block.full(1.0), math.inf
    for _ in range(rounds):
        image = over_senders(g, vector)
        factor, top = g.aggregate(max, *_largest(g.block, vector, image))
        bound = min(bound, factor)
        vector = np.maximum((image / (top or 1) + KEPT * vector) / (1 + KEPT), FLOOR)
        del image
    return vector, bound


def is_lower_bound(g: Operators, vector: Array, value: float, rounds: int) -> bool:
    """Whether so many rounds prove the eigenvalue to be above a value.

    Each sets those entries of the vector to 0 that grow by no more, until none does.
    """
    own, count = g.block.own, g.vertex_count
    for _ in range(rounds):
        vector = np.where(over_senders(g, vector) > value * vector, vector, 0)
        left = g.aggregate(add, np.count_nonzero(vector[own]))
        if left in (0, count):
            return bool(left)
        count = left
    return False


@local
def _largest(block: Subgraph, vector: Array, image: Array) -> tuple[float, float]:
    """The largest factor by which a master's entry has grown, and the largest entry now."""
    vector, image = vector[block.own], image[block.own]
    return float((image / vector).max(initial=0)), float(image.max(initial=0))
