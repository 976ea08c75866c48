"""Multiplies a graph's adjacency matrix by vectors, which are by local index."""

from __future__ import annotations

from typing import Any

import numpy as np

from sparkgraph.algorithms import neighbors
from sparkgraph.programs.operators import Operators, Subgraph, local
from sparkgraph.values.arrays import Array


def over_targets(g: Operators, values: Array) -> Array:
    """At masters and hubs, the weighted sum of the values that each points to. It reads mirrors."""
    sums = product(g.block, values, transposed=False)
    if g.has_hubs:
        g.reduce_to_masters(np.add, sums, g.block.hubs)
    return sums


def over_senders(g: Operators, values: Array) -> Array:
    """At masters and hubs, the weighted sum of the values that point to each."""
    sums = product(g.block, values, transposed=True)
    if g.blocks > 1:
        g.reduce_to_masters(np.add, sums)
    return sums


@local
def product(block: Subgraph, values: Array, transposed: bool) -> Array:
    """The product with the block's own edges."""
    links: Any = block.memo("links", lambda: block.matrix(neighbors.weights_of(block.edges)))
    return np.asarray((links.T if transposed else links) @ values)


@local
def extremes(block: Subgraph) -> tuple[int, float]:
    """The largest degree in or out, and the largest weight."""
    degree = max(int(each.max(initial=0)) for each in (block.in_degree, block.out_degree))
    return degree, neighbors.largest_weight(block.edges)


@local
def shares(scores: Array, total: float) -> Array:
    """The scores over a total, unless that is 0."""
    return scores / (total or 1)
