"""Hashes of Arrow values, and seeded random numbers, which are the same in every process.

Embeddings, walks and samples for a given seed depend on every bit of both.
"""

from __future__ import annotations

import numpy as np
import pyarrow as pa

from sparkgraph.values.arrays import Array, batches, offsets, ranges
from sparkgraph.values.texts import as_words

#: So many words are hashed at a time, which keeps temporary arrays in the processor's cache.
_BATCH_WORDS = 1 << 15
_ODD = np.uint64(0x9E3779B97F4A7C15)
#: Adding multiples of this to a key gives :func:`scramble` a separate input for each draw.
KEY_STRIDE = 0x5851F42D4C957F2D


def hashes(values: pa.Array) -> Array:
    """An unsigned 64-bit number for each value of a type that ids can have.

    Equal values have equal numbers, integers whatever their width. By rare chance others do too.
    """
    kind = values.type
    if pa.types.is_struct(kind):
        found = np.zeros(len(values), np.uint64)
        for field in values.flatten():
            found = _mixed(found + hashes(field) + _ODD)
    elif kind in (pa.string(), pa.binary()):
        found = _of_texts(values)
    elif pa.types.is_decimal(kind) or kind == pa.bool_():
        found = _of_texts(values.cast(pa.string()))
    else:
        bits = values.view(pa.type_for_alias(f"int{kind.bit_width}"))
        found = _mixed(bits.fill_null(0).to_numpy().astype(np.uint64) + _ODD)
    if values.null_count:
        found[values.is_null().to_numpy(zero_copy_only=False)] = 0
    return found


def spread(hashed: Array, size: int) -> Array:
    """For each hash, a number below ``size``."""
    return (hashed % np.uint64(max(1, size))).view(np.int64)


def scramble(numbers: Array, seed: int) -> Array:
    """Numbers below 2**63 that look random, and depend on nothing but the arguments."""
    u = np.uint64
    mixed = numbers.astype(u) + u((int(seed) + 1) * int(_ODD) % 2**64)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        mixed = (mixed ^ (mixed >> u(shift))) * u(factor)  # The finaliser of SplitMix64.
    return np.asarray((mixed >> u(1)).astype(np.int64))


def _of_texts(texts: pa.Array) -> Array:
    """The sum of a hash for each word of eight bytes and its place."""
    found = np.empty(len(texts), np.uint64)
    if not len(texts):
        return found
    ends, words = as_words(texts, "<u8")
    lengths = np.diff(ends)
    counts = lengths // 8 + 1
    for part in batches(counts, _BATCH_WORDS):
        first, places = offsets(counts[part]), ranges(np.zeros_like(counts[part]), counts[part])
        taken = words[np.repeat(ends[:-1][part], counts[part]) + 8 * places]
        # The last word has up to seven bytes of the text. One bit replaces what follows them.
        last, bit = first[1:] - 1, np.uint64(1) << (lengths[part] % 8 * 8).astype(np.uint64)
        taken[last] = taken[last] & (bit - np.uint64(1)) | bit
        taken += places.astype(np.uint64) * _ODD
        found[part] = np.add.reduceat(_mixed(taken), first[:-1])
    return found


def _mixed(numbers: Array) -> Array:
    """Mix the bits of some numbers in place: quicker than :func:`scramble`, and less random."""
    for _ in range(2):
        numbers *= _ODD
        numbers ^= numbers >> np.uint64(32)
    return numbers
