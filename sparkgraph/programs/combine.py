"""Combines the messages of an array program, so that each receiver gets one."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from sparkgraph.errors import ArgumentError
from sparkgraph.values.arrays import DENSE_SHARE, Array

#: Of two messages these pick one, so a tuple of arrays is compared field by field.
PICKING = (np.minimum, np.maximum)
#: Messages are made in batches of about so many bytes, which bounds the temporary arrays.
BATCH_BYTES = 32 << 20


class Messages(NamedTuple):
    """Messages: their receivers, and for each field of a message an array with an entry each."""

    to: Array
    fields: tuple[Array, ...]

    def select(self, rows: Array | slice) -> Messages:
        return Messages(self.to[rows], tuple(field[rows] for field in self.fields))


def require_combiner(combine: object) -> None:
    """Refuse a function whose result would depend on the order of the messages."""
    if not isinstance(combine, np.ufunc) or (combine.identity is None and combine not in PICKING):
        raise ArgumentError(
            "combine must be np.minimum, np.maximum, or a NumPy ufunc with an identity such as "
            f"np.add, not {combine!r}."
        )


def combine(ufunc: np.ufunc, messages: Messages, size: int) -> Messages:
    """One message for each receiver, in ascending order. Receivers are numbered below ``size``."""
    if len(messages.to) < size * DENSE_SHARE:
        receivers, slots = np.unique(messages.to, return_inverse=True)
        return Messages(receivers, reduce(ufunc, slots, messages.fields, len(receivers)))
    slots = messages.to.astype(np.intp, copy=False)
    reached = np.zeros(size, bool)
    reached[slots] = True
    receivers = np.flatnonzero(reached)
    return Messages(
        receivers, tuple(f[receivers] for f in reduce(ufunc, slots, messages.fields, size))
    )


def merge(ufunc: np.ufunc, parts: Iterable[Messages], size: int) -> Messages:
    """Like :func:`combine`, for messages in parts that are each combined already."""
    held: list[Messages] = []
    for part in parts:
        held.append(part)
        if is_much(held, size):
            held = [_merge(ufunc, held, size)]
    return _merge(ufunc, held, size)


def is_much(parts: Sequence[Messages], size: int) -> bool:
    """Whether parts take much memory, and far more than they would if they were merged."""
    count = sum(len(part.to) for part in parts) if len(parts) > 1 else 0
    return count > 2 * size and count * row_bytes(parts[0].fields) > 2 * BATCH_BYTES


def row_bytes(columns: Iterable[Array]) -> int:
    """The bytes of one vertex or message, in arrays with an entry for each."""
    return sum(each.itemsize * math.prod(each.shape[1:]) for each in columns)


def _merge(ufunc: np.ufunc, parts: Sequence[Messages], size: int) -> Messages:
    if len(parts) == 1:
        return parts[0]
    fields = list(zip(*(part.fields for part in parts), strict=True))
    alike = all(len({(f.dtype, f.shape[1:]) for f in each}) == 1 for each in fields)
    dense = sum(len(part.to) for part in parts) > size * DENSE_SHARE
    if ufunc is np.add and dense and alike and all(map(is_real, parts[0].fields)):
        return _add_up(parts, size)
    whole = Messages(
        np.concatenate([part.to for part in parts]), tuple(map(np.concatenate, fields))
    )
    return combine(ufunc, whole, size)


def _add_up(parts: Sequence[Messages], size: int) -> Messages:
    """Sums in a table, which spares a copy of all the parts."""
    reached = np.zeros(size, bool)
    sums = [np.zeros((size, *field.shape[1:]), field.dtype) for field in parts[0].fields]
    for part in parts:
        reached[slots := part.to.astype(np.intp, copy=False)] = True
        for total, field in zip(sums, part.fields, strict=True):
            total[slots] += field
    receivers = np.flatnonzero(reached)
    return Messages(receivers, tuple(total[receivers] for total in sums))


def is_real(field: Array) -> bool:
    """Whether a field holds floats or vectors of them, which a matrix product can add up."""
    return bool(field.dtype in (np.float64, np.float32) and field.ndim <= 2)


def reduce(ufunc: np.ufunc, slots: Array, fields: Sequence[Array], size: int) -> tuple[Array, ...]:
    """The fields combined by slot. A slot without a message holds anything."""
    reduced = []
    fields = list(fields)
    while fields:
        values = fields.pop(0)
        reduced.append(_reduce_field(ufunc, slots, values, size))
        if fields and ufunc in PICKING:  # Later fields only break ties.
            best = reduced[-1][slots]
            tied = np.flatnonzero((values == best) | (values != values))
            slots, fields = slots[tied], [field[tied] for field in fields]
    return tuple(reduced)


def _reduce_field(ufunc: np.ufunc, slots: Array, values: Array, size: int) -> Array:
    if ufunc is np.add and values.dtype == np.float64 and values.ndim == 1:
        # Before NumPy 1.25, ufunc.at is slow; for vectors it still is.
        return np.bincount(slots, values, size).astype(np.float64, copy=False)
    if ufunc is np.add and is_real(values):
        each = np.ones(len(slots), values.dtype), slots, np.arange(len(slots) + 1)
        return np.asarray(sparse.csc_matrix(each, shape=(size, len(slots))) @ values)
    if ufunc is np.add and values.dtype.kind in "biu":  # As Spark sums: counts must not wrap.
        values = values.astype(np.int64, copy=False)
    if ufunc in PICKING:
        result = np.empty((size, *values.shape[1:]), values.dtype)
        result[slots] = values
    else:
        result = neutral(ufunc, values, size)
    ufunc.at(result, slots, values)
    return result


def neutral(ufunc: np.ufunc, like: Array, size: int) -> Array:
    """``size`` messages that change nothing when they are combined with one like these."""
    value: Any = ufunc.identity
    if ufunc in PICKING and like.dtype.kind in "biuf":
        if like.dtype.kind in "iu":
            extremes: tuple[Any, Any] = np.iinfo(like.dtype).max, np.iinfo(like.dtype).min
        else:
            extremes = (True, False) if like.dtype.kind == "b" else (np.inf, -np.inf)
        value = extremes[PICKING.index(ufunc)]
    return np.full((size, *like.shape[1:]), np.asarray(value).astype(like.dtype), like.dtype)
