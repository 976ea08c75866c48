"""Sparse random vectors that depend only on an id and a seed, and not on the rest of a graph."""

from __future__ import annotations

import numpy as np
import pyarrow as pa

from sparkgraph.programs.operators import local
from sparkgraph.values.arrays import Array
from sparkgraph.values.hashes import KEY_STRIDE, hashes, scramble

#: One random number gives so many entries, each from seven bits of one of its bytes.
GROUP = 8
#: So many random numbers are made at a time, which stay in the processor's cache.
BATCH = 1 << 14
#: The entry for each byte: 1 and -1 for about a sixth of them each, and else 0.
_ENTRIES = np.tile(np.repeat(np.array([1, -1, 0], np.float32), [21, 21, 86]), 2)


@local
def keys_of(ids: pa.Array, seed: int) -> Array:
    """A random number for each id. An integer gets the same one whatever its type's width."""
    return scramble(hashes(ids), seed)


def random_vectors(keys: Array, begin: int, end: int) -> Array:
    """For each key, the entries from ``begin`` to before ``end`` of its vector, as floats.

    Achlioptas, "Database-Friendly Random Projections", 2003.
    """
    groups = np.arange(begin // GROUP, -(-end // GROUP)) * KEY_STRIDE
    vectors, step = np.empty((len(keys), end - begin), np.float32), BATCH // (len(groups) + 1) + 1
    for row in range(0, len(keys), step):
        codes = scramble(keys[row : row + step, None] + groups, 0).astype("<i8").view(np.uint8)
        vectors[row : row + step] = _ENTRIES.take(codes[:, begin % GROUP :][:, : end - begin])
    return vectors
