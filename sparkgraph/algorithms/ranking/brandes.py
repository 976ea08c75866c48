"""Brandes' method for a batch of sources, with a column for each, as ``paths.tables`` describes."""

from __future__ import annotations

from operator import add

import numpy as np

from sparkgraph.algorithms.paths import sweep, tables
from sparkgraph.algorithms.ranking.path_counts import (
    BlockwiseSearch,
    Search,
    SymmetricSearch,
    WeightedSearch,
)
from sparkgraph.algorithms.weights import UNWEIGHTED, Weights
from sparkgraph.programs.operators import Alone, Operators, Subgraph, local
from sparkgraph.values.arrays import Array

#: The most that a search takes for each source and local index.
ENTRY_BYTES = 64
#: With at most so many mirrors for each vertex, paths seldom cross a border between blocks.
FEW_MIRRORS = 0.25


def dependencies(
    g: Operators | Alone, sources: Array, width: int, sums: Weights | None, symmetric: bool = False
) -> Array:
    """By local index, the block's part of the betweenness from ``width`` ascending positions.

    ``symmetric`` says that the block has the reverse of each of its edges.
    """
    block, depth, keys = g.block, 0, tables.keys_of(g.block, sources, width)
    blockwise = g.blocks > 1 and _has_few_mirrors(g)
    if sums is None and not blockwise:
        search = _by_hops(block, width, symmetric)
    else:
        g.sync_mirrors(distance := sweep.distances(g, keys, width, sums or UNWEIGHTED))
        search = _by_length(block, distance, sums or UNWEIGHTED, blockwise)
        del distance
    inbox = g.exchange(search.offer(block, keys, np.ones_like(keys, float)))
    while g.iterate(search.active):
        inbox, depth = g.exchange(search.count_paths(block, inbox)), depth + 1
    for _ in range(depth - 2):
        inbox = g.exchange(search.give_credit(block, inbox))
        g.iterate(search.active)
    if depth > 1:
        search.give_credit(block, inbox)
    return search.score.copy()


def _has_few_mirrors(g: Operators | Alone) -> bool:
    indices, vertices = g.aggregate(add, g.block.size, g.block.master_count)
    return bool(indices <= (1 + FEW_MIRRORS) * vertices)


@local
def _by_hops(block: Subgraph, width: int, symmetric: bool) -> Search:
    state = width, block.full(0.0), np.ones(block.size * width, bool)
    if symmetric:
        return SymmetricSearch(*state, outside=len(block.edges.targets) * width)
    return Search(*state)


@local
def _by_length(block: Subgraph, distance: Array, sums: Weights, blockwise: bool) -> Search:
    kind = BlockwiseSearch if blockwise else WeightedSearch
    return kind(distance.shape[1], block.full(0.0), distance.reshape(-1), sums=sums)
