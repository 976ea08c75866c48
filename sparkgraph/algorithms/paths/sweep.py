"""Distances from several sources at once, each by itself, in a table as ``tables`` describes.

Between two exchanges each block lowers its distances as far as its own edges allow, so a path
takes a superstep for each border that it crosses.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from sparkgraph.algorithms import neighbors
from sparkgraph.algorithms.paths import tables
from sparkgraph.algorithms.weights import Weights
from sparkgraph.programs.operators import Adjacency, Alone, ByBlock, Operators, Subgraph, local
from sparkgraph.values.arrays import Array, distinct, group

#: Dijkstra's method takes a copy of the edges, with this much for each.
DIJKSTRA_EDGE_BYTES = 12
#: A round of Bellman-Ford takes as long as following so many edges, even if it follows none.
ROUND_EDGES = 4000
#: The first so many rounds after an exchange are never worth a turn to Dijkstra's method.
SHALLOW = 16
#: A round that lowers more mirrors than this, and a quarter of its keys, is the last before an
#: exchange: other blocks are then likely to know shorter ways.
WIDE = 1 << 12


def distances(g: Operators | Alone, sources: Array, width: int, sums: Weights) -> Array:
    """The table of distances from some keys of masters. It holds at masters and hubs."""
    distance, frontier = _start(g.block, sources, width, sums), sources
    inbox: ByBlock = {}
    while True:
        outbox, frontier, active = _relax(g.block, distance, frontier, inbox, sums)
        inbox = g.exchange(outbox)
        del outbox
        if not g.iterate(active):
            _check(g.block, distance, sums)
            return distance


def offers(edges: Adjacency, at: Array, followed: tables.Followed, sums: Weights) -> Array:
    """The distance that each followed edge offers, given those ``at`` the keys that they leave."""
    if "weight" not in edges.columns:
        return np.repeat(at + 1, followed.counts)
    return sums.add(np.repeat(at, followed.counts), neighbors.weights_of(edges, followed.edges))


@local
def _start(block: Subgraph, sources: Array, width: int, sums: Weights) -> Array:
    distance = np.full((block.size, width), sums.infinity)
    distance.reshape(-1)[sources] = sums.zero
    return distance


@local
def _check(block: Subgraph, distance: Array, sums: Weights) -> None:
    if not sums.rounds:
        sums.check(distance[block.own], distance[block.own] < sums.infinity)


@local
def _relax(
    block: Subgraph, distance: Array, frontier: Array, inbox: ByBlock, sums: Weights
) -> tuple[ByBlock, Array, int]:
    """Go on from a frontier and from what has come. Gives the distances for other blocks, the
    frontier that is left, and the size of the two."""
    table, width, lowered = distance.reshape(-1), distance.shape[1], np.zeros(distance.shape, bool)
    lowered.reshape(-1)[frontier] = True
    received = (_lower(table, *e) for e in tables.receive(block, inbox, width, to_masters=True))
    frontier = _union(itertools.chain([frontier], received), table.size)
    frontier = _settle(block, distance, frontier, lowered.reshape(-1), sums)
    of_hubs = lowered[block.hubs]
    lowered[block.own], lowered[block.hubs] = False, of_hubs
    keys = np.flatnonzero(lowered)
    outbox = tables.address(block, keys, table[keys], width, to_masters=True)
    return outbox, frontier, len(keys) + len(frontier)


def _settle(
    block: Subgraph, distance: Array, frontier: Array, lowered: Array, sums: Weights
) -> Array:
    """Lower distances along the block's edges, and mark their keys. Gives the keys left to do.

    Rounds of Bellman-Ford suit a shallow graph or a small change. When the deeper ones have cost
    about as much as Dijkstra's method would, that takes over.
    """
    edges, table, width = block.edges, distance.reshape(-1), distance.shape[1]
    allowance = width * (len(edges.targets) // (4 if "weight" in edges.columns else 1) + block.size)

    def one_round(keys: Array) -> Iterator[Array]:
        for each in tables.follow(edges, keys, width):
            yield _lower(table, each.targets, offers(edges, table[keys[each.part]], each, sums))

    rounds = 0
    while len(frontier):
        if (rounds := rounds + 1) > SHALLOW and table.dtype != object:
            allowance -= ROUND_EDGES + int(edges.counts(frontier // width).sum())
            if allowance < 0:
                _dijkstra(edges, distance, frontier, lowered.reshape(distance.shape))
                return np.empty(0, np.intp)
        frontier = _union(one_round(frontier), table.size)
        lowered[frontier] = True
        begin, end = frontier.searchsorted([block.own.start * width, block.own.stop * width])
        if len(frontier) - (end - begin) > max(WIDE, len(frontier) // 4):
            return np.asarray(frontier[edges.counts(frontier // width) > 0])
    return frontier


def _dijkstra(edges: Adjacency, distance: Array, frontier: Array, lowered: Array) -> None:
    """Finish each column, from a new vertex with edges as long as its frontier's distances."""
    size, width = distance.shape
    first, _, keys = group(frontier % width, width, frontier)
    weights = neighbors.weights_of(edges) if "weight" in edges.columns else 1
    lengths = np.empty((count := len(edges.targets)) + len(keys))
    lengths[:count], lengths[count:] = weights, distance.reshape(-1)[keys]
    targets = np.concatenate([edges.targets, keys // width], dtype=np.int32)
    entries = lengths, targets, np.append(edges.first, first[1:] + count)
    matrix = sparse.csr_matrix(entries, (size + width,) * 2)
    columns, step = np.flatnonzero(np.diff(first)), tables.BATCH_EDGES // (size + width) + 1
    for some in np.split(columns, range(step, len(columns), step)):
        found, known = csgraph.dijkstra(matrix, indices=size + some)[:, :size].T, distance[:, some]
        lowered[:, some] |= found < known
        distance[:, some] = np.minimum(found, known)


def _lower(table: Array, keys: Array, offered: Array) -> Array:
    """Take the offers that are better, and give their keys."""
    better = np.flatnonzero(offered < table[keys])
    np.minimum.at(table, keys := keys[better], offered[better])
    return keys


def _union(parts: Iterable[Array], size: int) -> Array:
    """The different keys, in order. Many are marked in a table, as they can repeat often."""
    held, count, parts = [], 0, iter(parts)
    for part in parts:
        held.append(part)
        if (count := count + len(part)) > size // 8:
            marked = np.zeros(size, bool)
            for each in itertools.chain(held, parts):
                marked[each] = True
            return np.flatnonzero(marked)
    return distinct(np.concatenate(held), size)
