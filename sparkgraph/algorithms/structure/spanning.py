"""Lightest spanning forests: by Kruskal's method in one task, and by Borůvka's over blocks.

Edges are compared by a tuple of integer *keys*, which no two share, so the forest is unique. An
edge that the forest of some edges leaves out is in no forest of more. So each block filters its own
edges, and one task finishes as soon as the rest fits. Until then every component takes its lightest
edge, and those are contracted, which at least halves the components that have edges.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from sparkgraph.algorithms.components.forests import renumbered, smallest_joined, smallest_linked
from sparkgraph.algorithms.structure.sort_keys import in_order
from sparkgraph.programs.operators import Operators, local
from sparkgraph.values.arrays import Array, begins_run

#: What finishing in one task takes for each edge.
EDGE_BYTES = 200
#: Kruskal's method takes at least so many edges at a time.
BATCH_EDGES = 1 << 16


class _Contracted(NamedTuple):
    """Edges between the components ``a`` and ``b``, with their keys and their original indices."""

    a: Array
    b: Array
    keys: tuple[Array, ...]
    indices: Array


def in_lightest_forest(g: Operators, near: Array, far: Array, weights: Sequence[Array]) -> Array:
    """Which of all blocks' edges between positions make that forest.

    ``weights`` are keys. Ties go to the smaller ``near``, and then to the smaller ``far``. No two
    blocks may have edges that agree in all of those.
    """
    edges, chosen = _filtered(_uncontracted(near, far, weights)), np.zeros_like(near, bool)
    if g.blocks == 1:
        chosen[edges.indices] = True
        return chosen
    while not g.fits(EDGE_BYTES * g.iterate(edges.a)):
        components, offered = _lightest_here(edges)
        fields = components, _take(edges, offered).keys
        taken = _take(edges, offered[g.request(components % g.blocks, fields, _is_lightest)])
        chosen[taken.indices] = True
        del components, offered, fields
        roots = smallest_linked(g, taken.a, taken.b)
        edges = _filtered(_contracted(edges, g.lookup(roots, np.append(edges.a, edges.b))))
        del roots, taken
    rest = edges.a, edges.b, edges.keys
    chosen[edges.indices] = g.request(np.zeros_like(edges.a), rest, _finish)
    return chosen


def lightest_forest(a: Array, b: Array, keys: Sequence[Array], size: int) -> Array:
    """The indices of the forest's edges, the lightest first. Vertices are below ``size``."""
    order = in_order(keys)
    return np.asarray(order[joining(a[order], b[order], size)])


def joining(a: Array, b: Array, size: int) -> Array:
    """Which edges join two vertices that no path of earlier edges does."""
    joins, roots = np.zeros(len(a), bool), np.arange(size, dtype=np.int32)
    step = max(size // 2, BATCH_EDGES)
    for begin in range(0, len(a), step):
        x, y = (roots.take(end[begin : begin + step]) for end in (a, b))
        if len(apart := np.flatnonzero(x != y)):
            new = apart[_kruskal(x[apart], y[apart], size)]
            joins[begin + new] = True
            if begin + step < len(a):
                roots = smallest_joined(x[new], y[new], size).take(roots)
    return joins


def _kruskal(a: Array, b: Array, size: int) -> Array:
    """The indices of the joining edges, of which none is a loop.

    SciPy gets each edge as a vertex with two edges, whose weights count up from 1. So it meets no
    parallel edges, no zero and nothing to sort. An edge joins if its second half is needed.
    """
    halves = 2 * len(a)
    first = np.pad(np.arange(0, halves + 1, 2, dtype=np.int32), (size, 0))
    entries = np.arange(1.0, halves + 1), np.column_stack([a, b]).ravel(), first
    matrix = sparse.csr_matrix(entries, shape=(size + len(a),) * 2)
    needed = csgraph.minimum_spanning_tree(matrix, overwrite=True).data.astype(np.int32)
    return np.asarray((needed[needed & 1 == 0] >> 1) - 1)


@local
def _uncontracted(near: Array, far: Array, weights: Sequence[Array]) -> _Contracted:
    return _Contracted(near, far, (*weights, near, far), np.arange(len(near)))


@local
def _contracted(edges: _Contracted, ends: Array) -> _Contracted:
    a, b = np.split(ends, 2)
    return _take(edges._replace(a=a, b=b), np.flatnonzero(a != b))


@local
def _take(edges: _Contracted, rows: Array) -> _Contracted:
    keys = tuple(key[rows] for key in edges.keys)
    return _Contracted(edges.a[rows], edges.b[rows], keys, edges.indices[rows])


@local
def _filtered(edges: _Contracted) -> _Contracted:
    """The forest of a block's own edges, the lightest first."""
    a, b, known = renumbered(edges.a, edges.b)
    return _take(edges, lightest_forest(a, b, edges.keys, len(known)))


@local
def _lightest_here(edges: _Contracted) -> tuple[Array, Array]:
    """The components that a block's sorted edges touch, and the first edge at each."""
    components, first = np.unique(np.column_stack([edges.a, edges.b]), return_index=True)
    return components, first // 2


def _is_lightest(components: Array, keys: Sequence[Array]) -> Array:
    order, lightest = in_order([components, *keys]), np.zeros(len(components), bool)
    lightest[order] = begins_run(components[order])
    return lightest


def _finish(a: Array, b: Array, keys: Sequence[Array]) -> Array:
    a, b, known = renumbered(a, b)
    chosen = np.zeros(len(a), bool)
    chosen[lightest_forest(a, b, keys, len(known))] = True
    return chosen
