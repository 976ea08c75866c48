"""Sparse random vectors that depend only on an id and a seed, and not on the rest of a graph."""

from __future__ import annotations

import numpy as np
import pyarrow as pa

from sparkgraph.algorithms.neighbors import scramble
from sparkgraph.programs.operators import local
from sparkgraph.values.arrays import Array, batches, offsets, ranges

#: One random number gives so many entries, each from seven bits of one of its bytes.
GROUP = 8
#: So many random numbers are made at a time, which stay in the processor's cache.
BATCH = 1 << 14
#: The entry for each byte: 1 and -1 for about a sixth of them each, and else 0.
_ENTRIES = np.tile(np.repeat(np.array([1, -1, 0], np.float32), [21, 21, 86]), 2)
_ODD = 0x5851F42D4C957F2D


@local
def keys_of(ids: pa.Array, seed: int) -> Array:
    """A random number for each id. An integer gets the same one whatever its type's width."""
    if pa.types.is_struct(ids.type):
        keys = np.zeros(len(ids), np.int64)
        for field in ids.flatten():
            of_field, present = np.zeros_like(keys), field.is_valid().to_numpy(zero_copy_only=False)
            of_field[present] = keys_of(field.drop_null(), seed)
            keys = scramble(keys ^ of_field, seed)
        return keys
    if not len(ids):
        return np.empty(0, np.int64)
    if pa.types.is_integer(ids.type) or pa.types.is_boolean(ids.type):
        return scramble(scramble(ids.cast(pa.int64()).to_numpy(), 0), seed)
    return scramble(_hashes(ids), seed)


def _hashes(values: pa.Array) -> Array:
    """For each value, the sum of a random number for each of its bytes in its place."""
    rows, buffers = np.arange(values.offset, values.offset + len(values) + 1), values.buffers()
    if values.type in (pa.string(), pa.binary()):
        first = np.frombuffer(buffers[1], np.int32, rows[-1] + 1)[rows].astype(np.int64)
    else:
        first = rows * (values.type.bit_width // 8)
    codes, counts = np.frombuffer(buffers[-1] or b"", np.uint8), np.diff(first)
    hashes = np.empty(len(values), np.int64)
    for part in batches(counts, BATCH):
        places, begin = ranges(np.zeros_like(its := counts[part]), its), first[part.start]
        terms = scramble(places << 8 | codes[begin : begin + len(places)], 0)
        hashes[part] = np.diff(offsets(terms)[offsets(its)])
    return hashes


def random_vectors(keys: Array, begin: int, end: int) -> Array:
    """For each key, the entries from ``begin`` to before ``end`` of its vector, as floats.

    Achlioptas, "Database-Friendly Random Projections", 2003.
    """
    groups = np.arange(begin // GROUP, -(-end // GROUP)) * _ODD
    vectors, step = np.empty((len(keys), end - begin), np.float32), BATCH // (len(groups) + 1) + 1
    for row in range(0, len(keys), step):
        codes = scramble(keys[row : row + step, None] + groups, 0).astype("<i8").view(np.uint8)
        vectors[row : row + step] = _ENTRIES.take(codes[:, begin % GROUP :][:, : end - begin])
    return vectors
