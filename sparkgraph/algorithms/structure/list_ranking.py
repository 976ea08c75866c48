"""How far each node of a linked list is from its end, where the nodes are spread over the blocks.

A node's *number* is its index in its block times the count of blocks, plus that block's number.
Pointer jumping doubles the reach of a pointer in each round. Nodes jump only as far as the next of
some random *rulers*, whose own shorter list is then ranked: in one task if it fits.
"""

from __future__ import annotations

import math

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from sparkgraph.algorithms.neighbors import NONE
from sparkgraph.programs.operators import Operators, local
from sparkgraph.values.arrays import Array
from sparkgraph.values.hashes import scramble

#: What ranking in one task takes for each node.
NODE_BYTES = 128
#: On average, at least one of so many nodes is a ruler.
MOST_APART = 64


def distances_to_end(g: Operators, numbers: Array, following: Array, count: int) -> Array:
    """For each of ``count`` nodes, how many come after it. The last is followed by ``NONE``."""
    apart = min(MOST_APART, max(1, math.ceil(count * NODE_BYTES / max(1, g.room))))
    following, distances = following.copy(), (following != NONE).astype(np.int64)
    while apart > 1 and _jump(g, following, distances, ~_is_ruler(following, apart)):
        pass
    rulers = _is_ruler(numbers, apart)
    if g.fits(NODE_BYTES * (count // apart)):
        fields = numbers[rulers], following[rulers], distances[rulers]
        distances[rulers] = g.request(np.zeros_like(fields[0]), fields, _of_rulers)
        following[rulers] = NONE
    else:
        while _jump(g, following, distances, rulers):
            pass
    _jump(g, following, distances, ~rulers)
    return distances


def from_the_end(following: Array) -> Array:
    """The indices of a whole list's nodes, from its last to its first."""
    if not (size := len(following)):
        return following
    # SciPy's search follows each node to the one before it. The first leads to itself.
    before, linked = np.arange(size, dtype=np.int32), np.flatnonzero(following != NONE)
    before[following[linked]] = linked
    entries = np.ones(size), before, np.arange(size + 1, dtype=np.int32)
    matrix = sparse.csr_matrix(entries, shape=(size, size))
    return np.asarray(csgraph.breadth_first_order(matrix, int(following.argmin()), True, False))


def _jump(g: Operators, following: Array, distances: Array, wanted: Array) -> int:
    """Let some nodes point where the nodes that they point to do. Gives how many have moved."""
    moving = np.flatnonzero(wanted & (following != NONE))
    to = following[moving]
    found = g.request(to % g.blocks, [to // g.blocks], _entries, following, distances)
    moved = g.iterate(moving)  # Counted while the answers are under way, it takes no superstep.
    following[moving] = found[0]
    distances[moving] += found[1]
    return moved


def _entries(following: Array, distances: Array, indices: Array) -> tuple[Array, Array]:
    return following[indices], distances[indices]


@local
def _is_ruler(numbers: Array, apart: int) -> Array:
    return np.asarray(scramble(numbers, 0) % apart == 0)


def _of_rulers(numbers: Array, following: Array, lengths: Array) -> Array:
    by_number, linked = np.argsort(numbers), following != NONE
    indices = np.full(len(numbers), NONE)
    indices[linked] = by_number[numbers[by_number].searchsorted(following[linked])]
    order, distances = from_the_end(indices), np.empty_like(lengths)
    distances[order] = np.cumsum(lengths[order])
    return distances
