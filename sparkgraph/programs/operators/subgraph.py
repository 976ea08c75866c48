"""One block as an algorithm sees it, and lists of edges that can pass between blocks."""

from __future__ import annotations

import copy
import itertools
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from scipy import sparse

from sparkgraph.engine.blocks.block import Adjacency, Block, Hubs
from sparkgraph.values.arrays import Array, distinct, group, offsets, ranges, readonly


class Subgraph:
    """A block's *masters*, which it owns, its *mirrors* of other blocks' vertices, and its edges.

    A *local index* numbers masters and mirrors together in id order, a *row* the masters alone, and
    a *position* all vertices of the graph. Each edge lies in one block: with the master that it
    leaves; if it leaves a hub, with the master that it enters; and between hubs, in any. Every
    block has a local index for every hub.

    ``ids``, ``columns`` and the degrees are by row. ``starts`` has each block's first position and
    then the vertex count, and ``bounds`` the first id of each block but the first.
    """

    def __init__(self, block: Block) -> None:
        self.stored, self.memo = block, block.memo
        self.number, self.starts, self.bounds = block.number, block.starts, block.bounds
        self.start, self.vertex_count = block.start, block.vertex_count
        self.blocks = len(block.starts) - 1
        self.ids, self.columns, self.master_count = block.ids, block.columns, len(block)
        self.in_degree, self.out_degree = block.in_degree, block.out_degree

    @property
    def masters(self) -> Array:
        """The masters' positions."""
        return np.arange(self.start, self.start + self.master_count)

    @property
    def positions(self) -> Array:
        """The position of each local index. It must not be changed."""
        return readonly(self.stored.edges.positions)

    @property
    def src(self) -> Array:
        """The position that each edge leaves."""
        return np.repeat(self.positions, np.diff(self.edges.first))

    @property
    def dst(self) -> Array:
        """The position that each edge enters."""
        return np.asarray(self.positions[self.edges.targets])

    @property
    def size(self) -> int:
        """How many local indices there are."""
        return len(self.stored.edges.positions)

    @cached_property
    def own(self) -> slice:
        """The masters' local indices."""
        return slice(first := self.stored.first_master, first + self.master_count)

    @property
    def hubs(self) -> Array:
        """The hubs' local indices, in an order that all blocks share."""
        hubs = self.stored.edges.hubs
        return np.empty(0, np.intp) if hubs is None else hubs.local_indices

    @cached_property
    def edges(self) -> Adjacency:
        """The block's edges, with a row for each local index. Only masters and hubs have any."""
        edges, own = copy.copy(self.stored.edges), self.own
        edges.first = np.pad(edges.first, (own.start, self.size - own.stop), "edge")
        return edges if edges.hubs is None else _with_hubs(edges, edges.hubs)

    def full(self, value: Any, dtype: Any = None) -> Array:
        """An array by local index, of one value."""
        return np.full(self.size, value, dtype)

    def by_local_index(self, by_row: Array, elsewhere: Any = 0) -> Array:
        """An array by local index, with the given values for the masters."""
        values = np.full((self.size, *by_row.shape[1:]), elsewhere, by_row.dtype)
        values[self.own] = by_row
        return values

    def is_master(self, vertices: Array) -> Array:
        return np.asarray((vertices >= self.own.start) & (vertices < self.own.stop))

    def inner(self) -> Array:
        """A new mask of the masters that are no hubs, all of whose edges lie in this block."""
        inner = self.full(False)
        inner[self.own], inner[self.hubs] = True, False
        return inner

    def boundary(self, vertices: Array) -> Array:
        """Those of some local indices that another block must hear of: mirrors and hubs."""
        return np.asarray(vertices[~self.is_master(vertices) | np.isin(vertices, self.hubs)])

    def owners(self, positions: Array) -> Array:
        """The number of the block that has each position as a master."""
        return self.starts.searchsorted(positions, side="right") - 1

    def matrix(self, values: Array | None = None) -> Any:
        """The edges as a square SciPy matrix of ones, or of a value for each. Do not change it."""
        edges = self.edges
        values = np.ones(len(edges.targets)) if values is None else values
        return sparse.csr_matrix((values, edges.targets, edges.first), (self.size, self.size))

    def compressed(self, backward: bool = False) -> tuple[Array, Array]:
        """The edges in CSR form by local index, as ``first`` and ``targets``; or their reverses."""

        def transposed() -> tuple[Array, Array]:
            first, _, senders = group(self.edges.targets, self.size, self.edges.senders())
            return first, senders

        edges = self.edges
        return self.memo("transposed", transposed) if backward else (edges.first, edges.targets)

    def edge_list(
        self, kept: Array | None = None, values: Array | None = None, edges: Adjacency | None = None
    ) -> EdgeList:
        """The block's or the given edges by position, or those that a mask keeps.

        ``values`` is for all of them.
        """
        edges = self.edges if edges is None else edges
        first, targets = edges.first, edges.targets
        if kept is not None:
            rows = np.flatnonzero(kept)
            first, targets = rows.searchsorted(first), targets[rows]
            values = None if values is None else values[rows]
        if self.size < self.vertex_count:
            kind = np.int32 if self.vertex_count < 2**31 else np.int64
            targets = self.positions.astype(kind).take(targets)
        senders = np.flatnonzero(counts := np.diff(first))
        return EdgeList(self.positions[senders], counts[senders], targets, values)


def _with_hubs(edges: Adjacency, hubs: Hubs) -> Adjacency:
    """Put the hubs' edges, which a block stores apart, in their rows."""
    cuts = itertools.pairwise([0, *edges.first[hubs.local_indices].tolist(), len(edges.targets)])
    shares = itertools.pairwise([*hubs.edges.first.tolist(), len(hubs.edges.targets)])
    runs = [(slice(*cut), slice(*share)) for cut, share in zip(cuts, shares, strict=True)]

    def merged(ours: Any, theirs: Any) -> Any:
        if isinstance(ours, bool):
            return ours
        join = np.concatenate if isinstance(ours, np.ndarray) else pa.concat_arrays
        return join([part for cut, share in runs for part in (ours[cut], theirs[share])])

    counts = np.diff(edges.first)
    counts[hubs.local_indices] = np.diff(hubs.edges.first)
    edges.first, edges.hubs = offsets(counts).astype(edges.first.dtype), None
    edges.targets = merged(edges.targets, hubs.edges.targets)
    edges.backward = merged(edges.backward, hubs.edges.backward)
    edges.columns = {name: merged(c, hubs.edges.columns[name]) for name, c in edges.columns.items()}
    edges.reached = edges.reached | hubs.edges.reached
    return edges


class EdgeList(NamedTuple):
    """Edges by position: each of ``senders`` has ``counts`` of the ``targets`` and ``values``.

    Several blocks' lists can be concatenated field by field. A hub is then a sender several times.
    """

    senders: Array
    counts: Array
    targets: Array
    values: Array | None = None

    def by_sender(self) -> EdgeList:
        """The same edges, with their senders in order."""
        senders, counts, targets, values = self
        if (senders[1:] >= senders[:-1]).all():
            return self
        order = np.argsort(senders, kind="stable")
        rows = ranges(offsets(counts)[order], counts[order])
        values = None if values is None else values.take(rows)
        return EdgeList(senders[order], counts[order], targets[rows], values)

    def compressed(self, vertex_count: int) -> tuple[Array, Array, Array, Array | None]:
        """In CSR form over the vertices that occur: their positions, first, targets and values."""
        senders, counts, targets, values = self.by_sender()
        vertices = distinct(np.append(senders, distinct(targets, vertex_count)), vertex_count)
        if len(targets) < vertex_count // 16:
            targets = vertices.searchsorted(targets)
        elif len(vertices) < vertex_count:
            index = np.empty(vertex_count, np.int32)
            index[vertices] = np.arange(len(vertices))
            targets = index.take(targets)
        first = offsets(np.bincount(vertices.searchsorted(senders), counts, len(vertices)))
        return vertices, first.astype(np.int32), targets.astype(np.int32, copy=False), values
