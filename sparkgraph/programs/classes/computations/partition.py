"""A block's vertices and edges as a computation has left them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from sparkgraph.engine.blocks.block import Block
from sparkgraph.programs.classes.computations.out_edges import OutEdgeBatch, Stored, unzip
from sparkgraph.programs.classes.computations.pages import Paged
from sparkgraph.programs.classes.vertex_ids import master_ids, search
from sparkgraph.values import ids
from sparkgraph.values.arrays import Array
from sparkgraph.values.conversion import concat, to_python


class Partition:
    """The changes that lie over a block, which itself is never changed.

    Each id has a *slot*: first the block's own vertices, then the ids that were ``added`` to its
    range. By slot, the arrays say whether the vertex ``exists``, whether it is ``awake``, its
    ``degree``, and whether it is ``edited``. If so its edges are in ``edges``, not in the block.
    """

    def __init__(self, block: Block, values: Sequence[Any], exists: Array) -> None:
        self.values, self.edges = Paged(len(block)), Paged(len(block))
        self.values.put(np.arange(len(block)), values)
        self.exists, self.awake = exists.copy(), exists.copy()
        loaded = np.diff(block.edges.first).astype(np.int32)
        self.degree, self.edited = loaded * exists, (loaded > 0) & ~exists
        self.added = pa.array([], block.ids.type)
        #: The added ids in order, and the slot of each.
        self._ordered, self._slots = self.added, np.empty(0, np.int64)
        #: What the last superstep has sent, by block.
        self.outbox: dict[int, Any] = {}

    def ids(self, block: Block, slots: Array) -> list[Any]:
        """The ids in ascending slots."""
        if not len(slots) or slots[-1] < len(block):
            return master_ids(block, slots)
        own, added = np.split(slots, [slots.searchsorted(len(block))])
        return master_ids(block, own) + to_python(self.added.take(added - len(block)))

    def all_ids(self, block: Block) -> pa.Array:
        return concat([block.ids, self.added], block.ids.type)

    def locate(self, block: Block, named: pa.Array) -> Array:
        """The slots of ids in the block's range. An id that is new gets one, but no vertex."""
        slots = search(named, block.ids)
        if len(others := np.flatnonzero(slots < 0)):
            ranks, distinct = ids.rank(named.take(others))
            places = search(distinct, self._ordered)
            found = np.append(self._slots, -1)[places]
            if len(new := np.flatnonzero(places < 0)):
                found[new] = len(self.exists) + np.arange(len(new))
                self._extend(distinct.take(new))
            slots[others] = found[ranks]
        return slots

    def _extend(self, new: pa.Array) -> None:
        size, self.added = len(self.exists) + len(new), concat([self.added, new], new.type)
        ranks, self._ordered = ids.rank(self.added)
        self._slots = np.empty(len(ranks), np.int64)
        self._slots[ranks] = np.arange(size - len(ranks), size)
        self.exists, self.awake, self.degree = (
            np.append(each, np.zeros(len(new), each.dtype))
            for each in (self.exists, self.awake, self.degree)
        )
        self.edited = np.append(self.edited, np.ones(len(new), bool))
        self.values.grow(size)
        self.edges.grow(size)

    def create(self, slot: int, value: Any) -> None:
        """Put a vertex without edges in an empty slot."""
        self.exists[slot] = self.awake[slot] = True
        self.values[slot] = value

    def remove(self, slot: int) -> None:
        self.exists[slot] = self.awake[slot] = False
        self.values[slot] = None
        if self.degree[slot]:
            self.store_edges(slot, ([], []))

    def loaded_edges(self, block: Block, slots: Array) -> OutEdgeBatch:
        """The edges of those of some vertices that are not edited."""
        senders = slots[~self.edited[slots]]
        return OutEdgeBatch(block, senders, self.degree[senders])

    def edges_of(self, slot: int, loaded: OutEdgeBatch) -> Stored:
        if self.edited[slot]:
            return self.edges[slot] or ([], [])
        return unzip(loaded.of(slot))

    def store_edges(self, slot: int, edges: Stored) -> None:
        self.edges[slot], self.edited[slot], self.degree[slot] = edges, True, len(edges[0])

    def edge_rows(self, block: Block, slots: Array) -> tuple[Array, list[Any], list[Any]]:
        """For each edge of some vertices: the slot that it leaves, its target, and its value."""
        loaded, targets, values = self.loaded_edges(block, slots), [], []
        for slot in slots[self.degree[slots] > 0].tolist():
            edges = self.edges_of(slot, loaded)
            targets += edges[0]
            values += edges[1]
        return np.repeat(slots, self.degree[slots]), targets, values
