"""Vertex ids of any type, as Arrow arrays, and their ranks in Spark's order."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparkgraph.values import texts
from sparkgraph.values.arrays import Array


def rank(ids: pa.Array) -> tuple[Array, pa.Array]:
    """Each id's rank among the distinct ones, and the distinct ones in order. None is null."""
    [ranks], distinct = rank_together([ids])
    return ranks, distinct


def rank_with_nulls(values: pa.Array) -> Array:
    """Each value's rank among the distinct ones, from 1. Null has 0."""
    if not values.null_count:
        return rank(values)[0] + np.int32(1)
    ranks = np.zeros(len(values), np.int32)
    ranks[values.is_valid().to_numpy(zero_copy_only=False)] = rank_with_nulls(values.drop_null())
    return ranks


def rank_together(arrays: Sequence[pa.Array]) -> tuple[list[Array], pa.Array]:
    """:func:`rank` over several arrays at once. The later ones may be of narrower integers."""
    kind, count = arrays[0].type, sum(map(len, arrays))
    if pa.types.is_integer(kind) and count:
        numbers = [each.to_numpy() for each in arrays]
        low = min(int(each.min()) for each in numbers if len(each))
        high = max(int(each.max()) for each in numbers if len(each))
        if high - low < 4 * count:  # A table with a slot for each is quicker than hashing.
            low = 0 if 0 <= low < high // 8 else low
            slots = partial(np.subtract, dtype=np.int64) if low else lambda each, _: each
            present = np.zeros(high - low + 1, bool)
            for each in numbers:
                present[slots(each, low)] = True
            found, table = np.flatnonzero(present), np.empty(len(present), np.int32)
            table[found] = np.arange(len(found), dtype=np.int32)
            ranks = [table.take(slots(each, low)) for each in numbers]
            return ranks, pa.array(found + low).cast(kind)
    joined, distinct = _rank(pa.concat_arrays([each.cast(kind) for each in arrays]))
    return np.split(joined, np.cumsum([len(each) for each in arrays[:-1]], dtype=int)), distinct


def _rank(ids: pa.Array) -> tuple[Array, pa.Array]:
    if not len(ids):
        return np.empty(0, np.int32), ids
    if pa.types.is_struct(ids.type):
        return _rank_structs(ids)
    if _are_many(ids) and texts.seldom_repeat(ids):
        order = _order(ids)
        ordered, ranks = ids.take(order), np.empty(len(ids), np.int32)
        new = texts.begins_run(ordered)
        ranks[order] = np.cumsum(new, dtype=np.int32) - np.int32(1)
        return ranks, ordered.filter(pa.array(new))
    encoded = ids.dictionary_encode()
    order = _order(encoded.dictionary)
    ranks = np.empty(len(order), np.int32)
    ranks[order] = np.arange(len(order), dtype=np.int32)
    return ranks[encoded.indices.to_numpy()], encoded.dictionary.take(order)


def _are_many(ids: pa.Array) -> bool:
    """Whether they are integers or texts, and enough for sorting them as numbers to pay."""
    return texts.are_many(ids) or (pa.types.is_integer(ids.type) and len(ids) > texts.FEW_TEXTS)


def _order(ids: pa.Array) -> Array:
    if _are_many(ids):
        return np.argsort(ids.to_numpy()) if pa.types.is_integer(ids.type) else texts.order(ids)
    return np.asarray(pc.sort_indices(ids).to_numpy())


def _rank_structs(ids: pa.Array) -> tuple[Array, pa.Array]:
    """Structs order field by field, with a null field first."""
    ranks = np.zeros(len(ids), np.int32)
    for field in ids.flatten():
        within = rank_with_nulls(field)
        ranks = rank(pa.array(ranks.astype(np.int64) * (int(within.max()) + 1) + within))[0]
    example = np.empty(ranks.max() + 1, np.intp)
    example[ranks] = np.arange(len(ids))
    return ranks, ids.take(example)


def cut(ordered: pa.Array, bounds: pa.Array) -> Array:
    """Where each block's range begins in ordered ids, and where the last one ends."""
    if not len(bounds):
        return np.array([0, len(ordered)])
    # A bound lies between two of these marks, so only the ids there need to be ranked.
    stride = math.isqrt(len(ordered) // len(bounds)) + 1
    marks = np.arange(0, len(ordered), stride)
    stretches = np.unique(_count_below(ordered.take(marks), bounds))
    near = (stretches[:, None] * stride + np.arange(1 - stride, 1)).ravel()
    near = near[(near >= 0) & (near < len(ordered))]
    cuts = np.append(near, len(ordered))[_count_below(ordered.take(near), bounds)]
    return np.concatenate([[0], cuts, [len(ordered)]])


def _count_below(ordered: pa.Array, bounds: pa.Array) -> Array:
    (ranks, bound_ranks), _ = rank_together([ordered, bounds])
    return np.searchsorted(ranks, bound_ranks)


def owners(ids: pa.Array, bounds: pa.Array) -> Array:
    """The block whose range holds each id. A bound belongs to the block that it begins."""
    (ranks, bound_ranks), _ = rank_together([ids, bounds])
    return np.searchsorted(bound_ranks, ranks, side="right")


def find(ids: pa.Array, among: pa.Array) -> Array:
    """Each id's index in distinct ids that are in order, or -1 if it is not there."""
    if not len(ids) or not len(among):
        return np.full(len(ids), -1)
    is_dense = pa.types.is_integer(ids.type) and among[-1].as_py() - among[0].as_py() < 4 * len(ids)
    if not (is_dense or pa.types.is_struct(ids.type)):
        return np.asarray(pc.index_in(ids, among).fill_null(-1).to_numpy(), np.int64)
    (ranks, known), distinct = rank_together([ids, among])
    index = np.full(len(distinct), -1)
    index[known] = np.arange(len(among))
    return index[ranks]


def part(ids: pa.Array, begin: int, end: int) -> pa.Array:
    """A slice as an array of its own. The pickle of a slice would hold all the ids."""
    return ids if end - begin == len(ids) else pa.concat_arrays([ids[begin:end]])


def narrow(ordered: pa.Array) -> pa.Array:
    """Sorted 64-bit ids as 32-bit ones if they all fit. Any others stay as they are."""
    is_long = ordered.type == pa.int64() and len(ordered)
    fits = is_long and ordered[0].as_py() >= -(2**31) and ordered[-1].as_py() < 2**31
    return ordered.cast(pa.int32(), safe=False) if fits else ordered
