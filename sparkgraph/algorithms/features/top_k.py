"""Chooses each vertex's best few others, from values for many pairs of vertices."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyspark.sql import types as T

from sparkgraph.programs.operators import Operators, concatenated
from sparkgraph.values.arrays import Array, begins_run
from sparkgraph.values.conversion import nullable

#: Sums that differ by less than this share are a tie: the order of their terms can account for it.
ROUNDING = 1e-10
#: What a row of a result takes while it is chosen, and what ids that are no numbers add to that.
ROW_BYTES, LONG_ID_BYTES = 72, 128
#: A larger ``top_k`` usually stands for "all there are", so memory is planned for this one.
LARGEST_PLANNED = 256


class Pairs(NamedTuple):
    """A positive value for some pairs of an *owner*, whose list it is, and an *other*."""

    owners: Array
    others: Array
    values: Array

    @classmethod
    def joined(cls, parts: Iterable[Pairs]) -> Pairs:
        nothing = cls(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))
        whole: Pairs = concatenated(dict(enumerate([nothing, *parts])))
        return whole

    def take(self, rows: Array) -> Pairs:
        return Pairs(*(each[rows] for each in self))


def best(pairs: Pairs, k: int, tie: float) -> Pairs:
    """Each owner's ``k`` pairs of highest value, in order, with ties going to the smaller other.

    Values within a share ``tie`` of each other are made equal.
    """
    order = np.argsort(-pairs.values)
    owners, others, values = pairs.take(order[np.argsort(pairs.owners[order], kind="stable")])
    begins = begins_run(owners)
    begins[1:] |= values[1:] < values[:-1] * (1 - tie)
    ties, kept = np.cumsum(begins) - 1, np.flatnonzero(places(owners) < k)
    order = np.argsort(ties * (int(others.max(initial=0)) + 1) + others)
    return Pairs(owners[kept], others[order[kept]], values[begins][ties[kept]])


def places(ordered: Array) -> Array:
    """For each of some sorted numbers, how many equal ones come before it."""
    indices = np.arange(len(ordered))
    return np.asarray(indices - np.maximum.accumulate(indices * begins_run(ordered)))


def best_in_rows(first: Array, others: Array, values: Array, k: int, tie: float) -> Pairs:
    """Each row's ``k`` highest entries in a CSR matrix, without sorting all of a long row."""
    before = np.inf
    while 2 * k * (len(first) - 1) < len(values) < 0.75 * before:
        before, floors = len(values), _floors(first, values, k)
        kept = np.flatnonzero(values >= np.repeat(floors * (1 - tie), np.diff(first)))
        first, others, values = kept.searchsorted(first), others[kept], values[kept]
        # Very many may tie with the floor, and of those only the smallest stand a chance.
        above = values > np.repeat(floors * (1 + tie), np.diff(first))
        keys = np.where(above, 1, -others)
        kept = np.flatnonzero(keys >= np.repeat(_floors(first, keys, k), np.diff(first)))
        first, others, values = kept.searchsorted(first), others[kept], values[kept]
    owners = np.repeat(np.arange(len(first) - 1), np.diff(first))
    return best(Pairs(owners, others, values), k, tie)


def _floors(first: Array, values: Array, k: int) -> Array:
    """For each row, a value that ``k`` of its entries reach; for a short row, minus infinity.

    It is the middle one among the highest values of ``2 * k`` pieces of the row.
    """
    counts, floors = np.diff(first).astype(np.int64), np.full(len(first) - 1, -np.inf)
    if len(long := np.flatnonzero(counts >= 2 * k)):
        cuts = first[long, None] + counts[long, None] * np.arange(2 * k + 1) // (2 * k)
        end, cuts[-1, -1] = cuts[-1, -1], 0  # The last column's pieces lie between the rows.
        highest = np.maximum.reduceat(values[:end], cuts.ravel()[:-1])
        highest = np.append(highest, 0).reshape(cuts.shape)[:, :-1]
        floors[long] = np.partition(highest, k, axis=1)[:, k]
    return floors


def list_bytes(id_type: T.DataType, k: int) -> int:
    """The memory to plan for one owner's list."""
    is_number = isinstance(id_type, T.NumericType)
    return min(k, LARGEST_PLANNED) * (ROW_BYTES + (0 if is_number else LONG_ID_BYTES))


def schema(id_type: T.DataType, owner: str, other: str, value: str) -> T.StructType:
    ids = nullable(id_type)
    return T.StructType().add(owner, ids).add(other, ids).add(value, "double")


def ids_at(g: Operators, positions: Array) -> pa.Array:
    """The ids of the vertices at some positions, from whichever blocks own them."""
    return g.block.ids.take(positions) if g.blocks == 1 else g.lookup(g.block.ids, positions)
