"""Sorts many strings or binaries by their bytes, far faster than by comparing them."""

from __future__ import annotations

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

#: No more texts than this are sorted by comparing them.
FEW_TEXTS = 2000


def are_many(ids: pa.Array) -> bool:
    """Whether an array holds enough strings or binaries for :func:`order` to pay."""
    return ids.type in (pa.string(), pa.binary()) and len(ids) > FEW_TEXTS


def seldom_repeat(texts: pa.Array) -> bool:
    """Whether nearly all texts differ, so that sorting them beats a hash table."""
    sample = texts.take(np.arange(0, len(texts), len(texts) // (8 * FEW_TEXTS) + 1))
    return bool(len(sample.unique()) > 0.97 * len(sample))


def begins_run(ordered: pa.Array) -> NDArray[Any]:
    """Where each text differs from the one before."""
    return np.append(True, pc.not_equal(ordered[1:], ordered[:-1]).to_numpy(False))


def as_words(texts: pa.Array, dtype: str) -> tuple[NDArray[Any], NDArray[Any]]:
    """The offsets of some texts; and for each offset, the eight bytes there as one number."""
    _, offset_buffer, data = texts.buffers()
    offsets = np.frombuffer(offset_buffer, np.int32)[texts.offset :][: len(texts) + 1]
    padded = np.append(np.frombuffer(data or b"", np.uint8), np.zeros(8, np.uint8))
    return offsets, np.ndarray((len(padded) - 7,), dtype, padded, strides=(1,))


def order(texts: pa.Array) -> NDArray[Any]:
    """The indices that sort some texts by their bytes.

    They are sorted as numbers, a few bytes at a time. Each pass takes only those that the passes
    before left tied with a different text.
    """
    offsets, words = as_words(texts, ">u8")
    low, high = pc.min_max(texts.cast(pa.binary())).as_py().values()
    done = next((i for i, byte in enumerate(low) if byte != high[i]), len(low))
    found, tied, runs = (
        np.arange(len(texts)),
        np.arange(len(texts)),
        np.zeros(len(texts), np.uint64),
    )
    enough = np.diff(offsets).mean() + 8
    while len(tied) > FEW_TEXTS and done < enough:
        take, rows = (63 - int(runs[-1]).bit_length()) // 8, found[tied]
        ends = offsets[rows + 1]
        begins = np.minimum(offsets[rows] + np.int64(done), ends)
        padding = (8 * np.maximum(take - (ends - begins), 0)).astype(np.uint64)
        keys = words[begins].astype(np.uint64) >> np.uint64(64 - 8 * take) >> padding << padding
        keys |= runs << np.uint64(8 * take)
        within = np.argsort(keys)
        found[tied], keys, done = rows[within], keys[within], done + take
        new = np.concatenate([[True], keys[1:] != keys[:-1], [True]])
        still = ~(new[:-1] & new[1:])
        tied, runs = _undecided(texts, found, tied[still], new[:-1][still])
    rest = found[tied]
    found[tied] = rest[pc.sort_indices(texts.take(rest)).to_numpy()]
    return found


def _undecided(
    texts: pa.Array, found: NDArray[Any], tied: NDArray[Any], first: NDArray[Any]
) -> tuple[NDArray[Any], NDArray[Any]]:
    """The places in runs that hold different texts, and their runs' numbers."""
    runs = np.cumsum(first)
    mixed = np.zeros(len(runs) + 1, bool)
    if len(tied):
        mixed[runs[begins_run(texts.take(found[tied])) & ~first]] = True
    return tied[mixed[runs]], runs[mixed[runs]].astype(np.uint64)
