"""The components at every level, where an edge's *level* counts the thresholds that it reaches.

A spanning forest that prefers the higher levels has the graph's components at each. So every block
keeps only such a forest of its edges, and one task finishes if those can be merged to fit it.
Otherwise the blocks find the components at the lowest level together, and deal them out whole. Only
one that is too large for that is split at the next level in the same way.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from sparkgraph.algorithms.components import dealing
from sparkgraph.algorithms.components.forests import renumbered, smallest_joined, smallest_linked
from sparkgraph.algorithms.neighbors import NONE
from sparkgraph.programs.operators import ByBlock, Operators, Subgraph, concatenated, local
from sparkgraph.programs.operators.messages import address
from sparkgraph.values.arrays import Array, group

#: What finishing takes for each edge, for each vertex, and for each vertex at each level.
EDGE_BYTES, VERTEX_BYTES, LABEL_BYTES = 64, 48, 16
#: Forests are merged only if that is sure to leave at most this share of their edges.
WORTH_MERGING = 3 / 4


class Edges(NamedTuple):
    near: Array
    far: Array
    levels: Array


def smallest_by_level(g: Operators, count: int) -> Array:
    """For each level from 1 to ``count``, the smallest position in each master's component.

    The graph's edges have a column ``level``.
    """
    if g.blocks == 1:
        return _labels(_of_block(g.block), g.vertex_count, count)
    edges, left = _merged(g, _forest_of_block(g.block, count), count)
    labels, done = np.tile(g.masters, (count, 1)), 0
    while not _fits(g, left, count):
        roots = smallest_linked(g, edges.near, edges.far)
        labels[done] = np.minimum(labels[done], roots)
        if (done := done + 1) == count:
            return labels
        edges = _where(edges, edges.levels > done)
        homes = dealing.homes(g, g.lookup(roots, edges.near), _bytes(1, 2, count))
        inbox, edges = _deal(g, edges, homes), _where(edges, homes == NONE)
        del roots, homes
        left = g.iterate(edges.near)
        _finish(g, inbox, labels, done, count)
        del inbox
    if left:
        _finish(g, _deal(g, edges, np.zeros_like(edges.near)), labels, done, count)
    return labels


def _bytes(edges: int, vertices: int, count: int) -> int:
    return EDGE_BYTES * edges + (VERTEX_BYTES + LABEL_BYTES * count) * vertices


def _fits(g: Operators, edges: int, count: int) -> bool:
    return g.fits(_bytes(edges, min(2 * edges, g.vertex_count), count))


def _merged(g: Operators, edges: Edges, count: int) -> tuple[Edges, int]:
    """Merge the forests in ever fewer blocks, while they overlap much. Also gives their size."""
    most = max(1, (g.room - _bytes(0, g.vertex_count, 0)) // EDGE_BYTES)
    while not _fits(g, left := g.iterate(edges.near), count):
        blocks = math.ceil(left / most)
        if blocks > g.blocks or blocks * g.vertex_count > WORTH_MERGING * left:
            break
        edges = _forest_of_inbox(_deal(g, edges, _in_turn(edges, blocks)), count)
    return edges, left


def _deal(g: Operators, edges: Edges, homes: Array) -> ByBlock:
    dealt = homes != NONE
    return g.exchange(address(g.block, homes[dealt], _where(edges, dealt))[0])


def _finish(g: Operators, inbox: ByBlock, labels: Array, done: int, count: int) -> None:
    """Fill in the labels of whole components that were dealt out, past the levels that are done."""
    rows, found = g.send(*_labels_of_inbox(inbox, count))
    labels[done:, rows] = found.T[done:]


def _roots_by_level(edges: Edges, size: int, count: int) -> Iterator[tuple[int, Array]]:
    """From the highest level down, the smallest vertex that edges of at least it join each to."""
    first, order, far = group(edges.levels, count + 1, edges.far)
    roots = np.arange(size, dtype=np.int32)
    for level in range(count, 0, -1):
        part = slice(first[level], first[level + 1])
        a, b = roots.take(edges.near.take(order[part])), roots.take(far[part])
        if len(apart := np.flatnonzero(a != b)):
            roots = smallest_joined(a.take(apart), b.take(apart), size).take(roots)
        yield level, roots


def forest(edges: Edges, size: int, count: int) -> Edges:
    """Fewer than ``size`` edges that give the same components at every level."""
    vertices = np.arange(size, dtype=np.int32)
    parents, levels = vertices.copy(), np.zeros(size, edges.levels.dtype)
    for level, roots in _roots_by_level(edges, size, count):
        joined = np.flatnonzero((roots != vertices) & (levels == 0))
        parents[joined], levels[joined] = roots[joined], level
    return _where(Edges(vertices, parents, levels), levels > 0)


@local
def _labels(edges: Edges, size: int, count: int) -> Array:
    labels = np.empty((count, size), np.int32)
    for level, roots in _roots_by_level(edges, size, count):
        labels[level - 1] = roots
    return labels


@local
def _of_block(block: Subgraph) -> Edges:
    return Edges(
        block.edges.senders(), block.edges.targets, block.edges.columns["level"].to_numpy()
    )


@local
def _forest_of_block(block: Subgraph, count: int) -> Edges:
    near, far, levels = forest(_of_block(block), block.size, count)
    return Edges(block.positions[near], block.positions[far], levels)


@local
def _forest_of_inbox(inbox: ByBlock, count: int) -> Edges:
    edges, known = _received(inbox)
    near, far, levels = forest(edges, len(known), count)
    return Edges(known[near], known[far], levels)


@local
def _in_turn(edges: Edges, blocks: int) -> Array:
    return np.arange(len(edges.near)) % blocks


@local
def _where(edges: Edges, wanted: Array) -> Edges:
    return Edges(*(each[wanted] for each in edges))


@local
def _labels_of_inbox(inbox: ByBlock, count: int) -> tuple[Array, Array]:
    """The ends of the edges that a block was dealt, and a row of components for each."""
    edges, known = _received(inbox)
    return known, known[_labels(edges, len(known), count).T]


def _received(inbox: ByBlock) -> tuple[Edges, Array]:
    """The edges by index, and the position of each index. It empties the inbox."""
    near, far, levels = concatenated(inbox)
    inbox.clear()
    near, far, known = renumbered(near, far)
    return Edges(near, far, levels), known
