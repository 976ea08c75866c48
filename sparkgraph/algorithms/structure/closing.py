"""Finds the pairs of entries in neighbour lists that an edge closes into a triangle.

A triangle's *last* corner lists its *first* and then its *middle* corner, and the middle one lists
the first. For a batch of middle corners, a table marks the entries of their own lists. The entries
that precede them in other lists are the rows of a sparse matrix over that table's cells. Its
product with the table counts the triangles of each row, and its column sums those of each cell.
"""

from __future__ import annotations

import numpy as np
import pyarrow as pa
from scipy import sparse

from sparkgraph.algorithms.structure import ranked_lists
from sparkgraph.programs.operators import EdgeList, Subgraph, concatenated, local
from sparkgraph.values import ids, threads
from sparkgraph.values.arrays import Array, batches, begins_run, distinct, group, offsets, ranges

#: A batch tests about so many pairs, with a table of about so many cells.
BATCH_PAIRS, BATCH_CELLS = 1 << 19, 1 << 20
#: A thread takes so many edges from a last to a middle corner at a time.
BATCH_EDGES = 1 << 16
#: Lists are cut into tiles of so many entries, which NumPy copies far quicker than single ones.
TILE = 16


@local
def count_triangles(
    block: Subgraph, own: EdgeList, inbox: dict[int, EdgeList], with_own: bool
) -> tuple[Array, Array]:
    """The addresses of the corners of triangles, and how many each is a corner of.

    Those triangles have a master as their middle corner, and their last one's list in the inbox,
    or, ``with_own``, in this block. One counts twice at a corner that faces edges both ways.
    """
    lists = concatenated(inbox | {block.number: own} if with_own else inbox)
    inbox.clear()
    closing = _Closing(block, own, lists)
    ranks = np.concatenate([closing.known, own.senders, lists.senders])
    del lists
    shares = [slice(n, None, threads.count()) for n in range(threads.count())]
    found: Array = sum(threads.each(closing.count, shares), np.zeros(len(ranks), np.int64))
    corners = np.flatnonzero(found)
    return ranked_lists.addresses(block, ranks[corners]), found[corners]


class _Closing:
    """Searches ``lists`` for the triangles whose middle corner has its list in ``own``."""

    def __init__(self, block: Subgraph, own: EdgeList, lists: EdgeList) -> None:
        self.own, self.own_first, self.first = own, offsets(own.counts), offsets(lists.counts)
        #: The entries that can be middle corners, by place; and the list that each is in.
        self.by_middle, self.slots, self.lasts = _middles(block, own, lists)
        #: The ranks that can be first corners. Entries become indices of these, or else -1.
        self.known, self.own_entries, entries = _numbered(block, own, lists)
        self.first_tile = offsets(-(-lists.counts // TILE))
        padding = np.diff(self.first_tile) * TILE - lists.counts
        runs = np.column_stack([lists.counts, padding]).ravel()
        filled = np.repeat(np.tile([True, False], len(padding)), runs).reshape(-1, TILE)
        self.tiles, self.ways = np.full(filled.shape, -1, np.int32), None
        self.tiles[filled] = entries
        if lists.values is not None:
            self.ways = np.zeros(filled.shape, np.int8)
            self.ways[filled] = lists.values

    def count(self, share: slice) -> Array:
        """A share of the triangles: at each known rank, then each own list, then each list."""
        bounds = np.cumsum([len(self.known), len(self.own.counts), len(self.first) - 1])
        found, columns = np.zeros(bounds[-1], np.int64), np.zeros(len(self.known) + 1, np.int32)
        counts, by_corner = np.diff(self.by_middle), np.split(found, bounds[:2])
        for places in list(batches(counts, BATCH_EDGES))[share]:
            middles = np.repeat(np.arange(*places.indices(len(counts))), counts[places])
            edges = slice(begin := self.by_middle[places.start], begin + len(middles))
            lasts = self.lasts[edges].astype(np.intp)
            before = self.slots[edges] - self.first[lasts]
            # A table has a row for each middle corner, and a column for each entry of their lists.
            side = np.sqrt(self.own.counts[middles] / BATCH_CELLS) * begins_run(middles)
            for part in batches(before + TILE + side * BATCH_PAIRS, BATCH_PAIRS):
                credits = self._test(middles[part], lasts[part], before[part], columns)
                for totals, (at, many) in zip(by_corner, credits, strict=True):
                    some = np.flatnonzero(many != 0)
                    np.add.at(totals, at[some], many[some].astype(np.int64))
        return found

    def _test(
        self, middles: Array, lasts: Array, before: Array, columns: Array
    ) -> list[tuple[Array, Array]]:
        """Test the entries ``before`` middle corners in lists. Gives the counts of all corners.

        The rest of their last tile does no harm, since the middle corner lists none of it.
        """
        new, tile_counts = begins_run(middles), -(-before // TILE)
        counts = self.own.counts[middles[new]]
        listed = ranges(self.own_first[middles[new]], counts)
        tiles = ranges(self.first_tile[lasts], tile_counts)
        firsts, tested = self.own_entries[listed], self.tiles.take(tiles, axis=0).ravel()
        width, marked, cells = _columns(firsts, tested, len(counts), columns)
        rows = np.arange(len(counts), dtype=np.int32) * width
        begins = (offsets(tile_counts) * TILE).astype(np.int32)
        marked = marked + np.repeat(rows, counts)
        cells += np.repeat(rows, np.diff(begins[np.append(new, True)]))
        table, ones = np.zeros(len(rows) * width, np.int32), np.ones(len(cells), np.int32)
        pairs = sparse.csr_matrix((ones, cells, begins), (len(lasts), len(table)))
        if self.ways is None or self.own.values is None:
            table[marked] = 1
            at_first = pairs.T @ ones[: len(lasts)]
            at_middle = at_last = pairs @ table
        else:
            ways = self.ways.ravel()[self.first_tile[lasts] * TILE + before]
            table[marked] = self.own.values[listed]
            at_first, at_last = pairs.T @ ways, pairs @ table
            table[marked], pairs.data[:] = 1, self.ways.take(tiles, axis=0).ravel()
            at_middle = pairs @ table
        return [(firsts, at_first[marked]), (middles, at_middle), (lasts, at_last)]


def _columns(firsts: Array, tested: Array, rows: int, scratch: Array) -> tuple[int, Array, Array]:
    """A table's width, and the columns of the entries that it marks and of those to be tested.

    One column is for all entries that it lacks. ``scratch`` has a zero for each entry, -1 included.
    """
    if (width := int(firsts.max(initial=0)) + 2) * rows <= BATCH_CELLS:
        unsigned = tested.view(np.uint32)
        np.minimum(unsigned, width - 1, out=unsigned)
        return width, firsts, tested
    different = distinct(firsts, len(scratch))
    scratch[different] = np.arange(1, len(different) + 1)
    marked, cells = scratch.take(firsts), scratch.take(tested)
    scratch[different] = 0
    return len(different) + 1, marked, cells


def _middles(block: Subgraph, own: EdgeList, lists: EdgeList) -> tuple[Array, Array, Array]:
    """The entries that are masters and not first in their lists, grouped by their places.

    Gives where those of each place begin, their indices, and the lists that they are in.
    """
    blocks, none = block.blocks, len(own.counts)
    places = lists.targets // blocks
    places[places * blocks + block.number != lists.targets] = none
    places[offsets(lists.counts)[:-1][lists.counts > 0]] = none
    lasts = np.repeat(np.arange(len(lists.counts), dtype=np.int32), lists.counts)
    first, slots, lasts = group(places, none + 1, lasts)
    return first[:-1], slots, lasts


def _numbered(block: Subgraph, own: EdgeList, lists: EdgeList) -> tuple[Array, Array, Array]:
    """Some ranks with all own entries among them, and the index there of each entry of both."""
    if (rank_count := ranked_lists.rank_count(block)) <= len(lists.targets):
        return np.arange(rank_count), own.targets, lists.targets
    known = distinct(own.targets, rank_count)
    ours, theirs = (ids.find(pa.array(each.targets), pa.array(known)) for each in (own, lists))
    return known, ours, theirs
