"""Connected components by merging spanning forests, in rounds that ignore the diameter.

Every vertex points to a smaller one of its component, or to itself. A block joins up all that it
knows, keeps its masters' pointers, and sends those of other vertices to their owners as links.
Pointer jumping halves every chain. When no link is left and no pointer moves, every vertex points
to the smallest of its component.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pyarrow as pa
from scipy import sparse
from scipy.sparse import csgraph

from sparkgraph.programs.operators import Chunk, Operators, Subgraph, local
from sparkgraph.values.arrays import Array, group
from sparkgraph.values.ids import rank_together

#: What joining up forests in one task takes for each link or pointer, and for each vertex.
LINK_BYTES, ROOT_BYTES = 56, 32


def smallest_connected(g: Operators, kept: Array | None = None) -> Array:
    """For each master, the smallest position that the edges, or the ``kept`` ones, join it to."""
    forest = list(_forest(g.block, kept))
    del kept
    return _merged(g, forest)


def smallest_linked(g: Operators, near: Array, far: Array) -> Array:
    """For each master, the smallest position that some edges between positions join it to.

    They need not be the graph's, and any block may list any of them.
    """
    return _merged(g, list(_joined(g.masters, g.masters, near, far)))


def _merged(g: Operators, forest: list[Array]) -> Array:
    """Merge the blocks' forests. It empties the list, or blocks would store them to the end."""
    parent, linked, to = forest
    forest.clear()
    if g.blocks == 1:
        return parent
    moved, uncounted = parent != g.masters, 0  # At first, every pointer counts as moved.
    while pending := g.iterate(linked, moved):
        if g.fits(LINK_BYTES * (pending + uncounted) + ROOT_BYTES * g.vertex_count):
            links = _as_links(g.masters, parent, linked, to)
            del parent, linked, to, moved
            return _with_roots(g.masters, *g.in_one_task(_roots, *links, size=g.vertex_count))
        rows, to = g.send(linked, to)
        grandparent = g.lookup(parent, parent)
        new, linked, to = _joined(g.masters, grandparent, g.masters[rows], to)
        parent, moved, uncounted = new, new != parent, g.vertex_count
    return parent


@local
def _forest(block: Subgraph, kept: Array | None) -> tuple[Array, Array, Array]:
    ends = block.edges.senders(), block.edges.targets
    return _pointers(block.positions, block.own, *(e if kept is None else e[kept] for e in ends))


@local
def _joined(masters: Array, parent: Array, linked: Array, to: Array) -> tuple[Array, Array, Array]:
    near, far, known = renumbered(np.append(masters, linked), np.append(parent, to))
    first = near[0] if len(masters) else 0
    return _pointers(known, slice(first, first + len(masters)), near, far)


def _pointers(known: Array, own: slice, near: Array, far: Array) -> tuple[Array, Array, Array]:
    """Join edges between ``known`` positions. Gives the masters' pointers, and the links."""
    roots = known[smallest_joined(near, far, len(known))]
    foreign = roots != known
    foreign[own] = False
    return roots[own], known[foreign], roots[foreign]


def renumbered(near: Array, far: Array) -> tuple[Array, Array, Array]:
    """Number the positions that edges touch. Gives both ends by number, and those positions."""
    (a, b), known = rank_together([pa.array(near), pa.array(far)])
    return a, b, known.to_numpy()


@local
def _as_links(masters: Array, parent: Array, linked: Array, to: Array) -> tuple[Array, Array]:
    """The links and the pointers to other vertices, for a graph that fits a task."""
    pointing = np.flatnonzero(parent != masters)
    near, far = (masters[pointing], linked), (parent[pointing], to)
    return np.concatenate(near, dtype=np.int32), np.concatenate(far, dtype=np.int32)


def _roots(near: Array, far: Array, size: int) -> tuple[Array, Array]:
    """The vertices that are not the smallest of their component, and that smallest."""
    roots = smallest_joined(near, far, size)
    return (below := np.flatnonzero(roots != np.arange(size, dtype=np.int32))), roots[below]


@local
def _with_roots(masters: Array, rows: Array, roots: Array) -> Array:
    parent = masters.copy()
    parent[rows] = roots
    return parent


def smallest_joined(a: Array, b: Array, size: int) -> Array:
    """For each number below ``size``, the smallest that edges from ``a`` to ``b`` join it to."""
    first = np.arange(size, dtype=np.int32)
    if len(a) > 2 * size:  # A sample of a dense graph already joins the ends of most edges.
        stride = len(a) // size
        first = smallest_joined(a[::stride], b[::stride], size)
        a, b = first.take(a), first.take(b)
        apart = np.flatnonzero(a != b)
        a, b = a[apart], b[apart]
    if not len(a):
        return first
    begins, _, ends = group(a, size, b)  # From pairs, SciPy would sort each row as well.
    matrix = sparse.csr_matrix((np.ones(len(a)), ends, begins), shape=(size, size))
    return smallest_of(csgraph.connected_components(matrix, directed=False)[1]).take(first)


def smallest_of(labels: Array) -> Array:
    """For each index, the smallest that has the same label. Labels are below their count."""
    smallest = np.full(len(labels), len(labels), np.int32)
    np.minimum.at(smallest, labels, np.arange(len(labels), dtype=np.int32))
    return np.asarray(smallest[labels])


def spanning_forest(chunk: Chunk) -> Chunk:
    """Replace a chunk's edges by a forest with the same components."""
    roots = smallest_joined(chunk.keys[0], chunk.keys[1], len(chunk.ids))
    below = np.flatnonzero(roots != np.arange(len(roots))).astype(np.int32)
    return replace(chunk, keys=[below, roots[below]])
