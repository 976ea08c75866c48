"""Sorting, grouping and cutting NumPy arrays of indices."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Array = NDArray[Any]

#: With fewer numbers than this share of the possible ones, sorting beats a table of all.
DENSE_SHARE = 1 / 16


def readonly(array: Array) -> Array:
    """A view through which the array cannot be changed."""
    view = array.view()
    view.flags.writeable = False
    return view


def ranges(begins: Array, counts: Array) -> Array:
    """Concatenate ``arange(begin, begin + count)`` for each pair of a begin and a count."""
    numbers = np.repeat(begins - (np.cumsum(counts) - counts), counts)
    numbers += np.arange(len(numbers))
    return numbers


def offsets(counts: Array) -> Array:
    """The cumulative sum of some counts after a leading 0, as CSR's row pointers are."""
    return np.concatenate([[0], np.cumsum(counts)])


def distinct(numbers: Array, size: int) -> Array:
    """Like ``np.unique`` for numbers below ``size``, but in linear time where they are dense."""
    if len(numbers) < size * DENSE_SHARE:
        ordered = np.sort(numbers)
        return np.asarray(ordered[begins_run(ordered)])
    present = np.zeros(size, bool)
    present[numbers] = True
    return np.flatnonzero(present)


def begins_run(ordered: Array) -> Array:
    """A mask of the entries that differ from the one before. The first does."""
    begins = np.ones(len(ordered), bool)
    np.not_equal(ordered[1:], ordered[:-1], out=begins[1:])
    return begins


def batches(counts: Array, size: int) -> Iterator[slice]:
    """Runs of vertices whose counts add up to about ``size``. None adds up to 0, unless all do."""
    ends, begin = np.cumsum(counts), 0
    while len(ends) and ends[-1] - (done := ends[begin - 1] if begin else 0) > size:
        end = int(np.searchsorted(ends, done + size)) + 1
        if ends[end - 1] == ends[-1]:
            break
        yield slice(begin, end)
        begin = end
    yield slice(begin, None)


def group(keys: Array, size: int, payload: Array) -> tuple[Array, Array, Array]:
    """A stable counting sort by keys below ``size``: where each begins, the order, the payload.

    It is the transpose of a matrix with one entry a column, which SciPy makes in linear time.
    """
    if not len(keys):
        return np.zeros(size + 1, np.int32), np.empty(0, np.int32), payload
    columns: Array = np.arange(len(keys) + 1, dtype=np.int32 if len(keys) < 2**31 - 1 else np.int64)
    matrix = sparse.csc_matrix((payload, keys, columns), shape=(size, len(keys))).tocsr()
    return matrix.indptr, matrix.indices, matrix.data


def narrow(counts: Array) -> Array:
    """Counts below 2**32 in the smallest type that holds them."""
    return counts.astype(np.min_scalar_type(counts.max(initial=0)))


def first_of_each(numbers: Array, size: int) -> Array:
    """Where each number below ``size`` first occurs. All of them must."""
    begins, order, _ = group(numbers, size, numbers)
    return np.asarray(order[begins[:-1]])


def by_row(ufunc: np.ufunc, first: Array, values: Array) -> Array:
    """Reduce the values of each row of a matrix in CSR form. An empty row gives 0."""
    reduced, rows = np.zeros(len(first) - 1, values.dtype), np.flatnonzero(np.diff(first))
    reduced[rows] = ufunc.reduceat(values, first[rows])
    return reduced
