"""Finds the pairs of entries in neighbour lists that an edge closes into a triangle."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from sparkgraph.values.arrays import Array, batches, ranges

#: So many pairs are tested at once. Their arrays stay in the processor's cache.
BATCH_PAIRS = 1 << 15
_BITS = np.uint64(1) << np.arange(64, dtype=np.uint64)


class Lists(NamedTuple):
    """Neighbour lists by local index: ``counts`` of the ``entries`` for each vertex in ``lowest``.

    Each list is sorted by rank. ``mutual`` marks the entries with edges both ways.
    """

    lowest: Array
    counts: Array
    entries: Array
    mutual: Array


class Closing:
    """Counts the triangles in ``lists`` whose middle corner has a list in ``own``.

    Those lists belong to the local indices from ``first`` on. Middle corners are taken 64 at a
    time. Each has a bit, which is set in a table for the entries of its own list. With ``twice``, a
    corner that faces edges both ways counts the triangle twice.
    """

    def __init__(self, lists: Lists, own: Lists, first: int, size: int, twice: bool) -> None:
        self.lists, self.own, self.first, self.twice = lists, own, first, twice
        ends = np.repeat(np.cumsum(lists.counts), lists.counts)
        #: How many entries follow each in its list.
        self.after = ends - 1 - np.arange(len(ends))
        self.tables = np.zeros((2, size), np.uint64)
        self.at_lowest, self.at_middle = np.zeros((2, len(ends)), np.int64)
        self.found, self.highest, self.held = np.zeros(size, np.int64), [ends[:0]], 0

    def count(self) -> Array:
        """The number of triangles at each local index."""
        own, rows = self.own, self.lists.entries - self.first
        slots = np.flatnonzero((rows >= 0) & (rows < len(own.counts)) & (self.after > 0))
        slots = slots[np.argsort(rows[slots])]
        middles, many = np.unique(rows[slots], return_counts=True)
        begins, done = np.cumsum(own.counts) - own.counts, 0
        for group in (slice(n, n + 64) for n in range(0, len(middles), 64)):
            some = middles[group]
            listed, bits = ranges(begins[some], own.counts[some]), _BITS[: len(some)]
            marks = np.repeat(bits, own.counts[some])
            np.bitwise_or.at(self.tables[0], own.entries[listed], marks)
            if self.twice:
                np.bitwise_or.at(self.tables[1], own.entries[listed], marks * own.mutual[listed])
            bits = np.repeat(bits, many[group])
            at, done = slots[done : done + len(bits)], done + len(bits)
            for part in batches(self.after[at], BATCH_PAIRS):
                self._test(at[part], bits[part])
            self.tables[:, own.entries[listed]] = 0
        self._credit(np.concatenate(self.highest))
        self._credit(np.repeat(self.lists.lowest, self.lists.counts), self.at_lowest)
        self._credit(self.lists.entries, self.at_middle)
        return self.found

    def _test(self, at: Array, bits: Array) -> None:
        """Count the triangles that some entries close with the later entries of their lists."""
        counts, mutual = self.after[at], self.lists.mutual
        later, bits = ranges(at + 1, counts), np.repeat(bits, counts)
        thirds, starts = self.lists.entries[later], np.cumsum(counts) - counts

        def sums(found: Array) -> Array:
            return np.add.reduceat(found, starts, dtype=np.int32)

        closed = self.tables[0][thirds] & bits != 0
        self.at_lowest[at] = self.at_middle[at] = sums(closed)
        self.highest.append(thirds.compress(closed))
        self.held += len(self.highest[-1])
        if self.twice:
            self.at_lowest[at] += sums(self.tables[1][thirds] & bits != 0)
            self.at_middle[at] += sums(closed & mutual[later])
            self.highest.append(thirds.compress(closed & np.repeat(mutual[at], counts)))
        if self.held > len(self.found):  # Enough to repay a pass over all vertices.
            self._credit(np.concatenate(self.highest))
            self.highest, self.held = self.highest[:1], 0

    def _credit(self, local: Array, triangles: Array | None = None) -> None:
        self.found += np.bincount(local, triangles, len(self.found)).astype(np.int64)
