"""Turns Arrow values into integers that sort as they do, with nothing rounded."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from sparkgraph.values import ids
from sparkgraph.values.arrays import Array, begins_run


def number_keys(numbers: pa.Array) -> list[Array]:
    """One or two integers for each number, which compare the same in any array of its type."""
    if pa.types.is_decimal(numbers.type):
        words = np.frombuffer(
            numbers.buffers()[1] or b"", np.int64, 2 * (numbers.offset + len(numbers))
        )
        low, high = words[2 * numbers.offset :].reshape(-1, 2).T
        return (
            [low.copy()]
            if numbers.type.precision <= 18
            else [high.copy(), low ^ np.int64(-(2**63))]
        )
    values = numbers.to_numpy(zero_copy_only=False)
    if values.dtype.kind != "f":
        return [values]
    bits = values.view(f"i{values.itemsize}")
    return [np.where(bits < 0, np.iinfo(bits.dtype).min - bits, bits)]  # Minus zero becomes zero.


def ranks(values: pa.Array) -> Array:
    """Integers that put the values of one array in order, whatever their type. Null comes first."""
    kind = values.type
    if values.null_count:
        found = np.zeros(len(values), np.int64)
        present = values.is_valid()
        within = (
            ids.rank(pa.array(ranks(values.filter(present))))[0]
            if len(values) > values.null_count
            else 0
        )
        found[present.to_numpy(zero_copy_only=False)] = within + 1
        return found
    if pa.types.is_struct(kind):
        return ids.rank(
            pa.StructArray.from_arrays(
                [pa.array(ranks(f)) for f in values.flatten()], [f.name for f in kind]
            )
        )[0]
    if pa.types.is_list(kind) or pa.types.is_map(kind):
        bounds = values.offsets.to_numpy().astype(np.int64)
        items = values.values[bounds[0] : bounds[-1]]
        digits = ids.rank(pa.array(ranks(items)))[0].astype(">u4")  # Its bytes sort as it does.
        buffers = [None, pa.py_buffer(4 * (bounds - bounds[0])), pa.py_buffer(digits.tobytes())]
        return ids.rank(pa.Array.from_buffers(pa.large_binary(), len(values), buffers))[0]
    if pa.types.is_boolean(kind):
        return np.asarray(values.to_numpy(zero_copy_only=False).view(np.int8))
    if pa.types.is_floating(kind) or pa.types.is_integer(kind):
        return number_keys(values)[0]
    return ids.rank(values)[0]


def in_order(keys: Sequence[Array]) -> Array:
    """The order of rows by several keys. The later ones are read only where the first ties."""
    order = np.argsort(keys[0])
    if len(tied := repeated(keys[0][order])):
        rows = np.sort(order[tied])  # The other keys are often in order already.
        order[tied] = rows[np.lexsort([key[rows] for key in reversed(keys)])]
    return order


def repeated(ordered: Array) -> Array:
    """The indices of the numbers that equal a neighbour."""
    begins = begins_run(ordered)
    return np.flatnonzero(~(begins & np.roll(begins, -1)))
