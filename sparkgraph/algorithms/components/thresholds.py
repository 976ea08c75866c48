"""Compares a column of numbers with a threshold, without rounding an integer or a decimal."""

from __future__ import annotations

import math
from decimal import Decimal
from fractions import Fraction
from numbers import Integral
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparkgraph.values.arrays import Array


def at_least(values: pa.Array, threshold: Any) -> Array:
    """Which values, none of them null, reach a finite threshold of any numeric type.

    A float that meets decimals stands for the digits that it prints as. Against floats, any
    threshold but an integer is rounded to their type, in which a stored 0.9 is not below 0.9.
    """
    kind = values.type
    if pa.types.is_floating(kind):
        numbers = values.to_numpy()
        with np.errstate(over="ignore"):
            least = numbers.dtype.type(float(threshold))
        rounded_down = isinstance(threshold, Integral) and float(least) < int(threshold)
        return np.asarray(numbers > least if rounded_down else numbers >= least)
    if pa.types.is_decimal(kind):
        scale, largest = kind.scale, 10**kind.precision - 1
        exact = Fraction(str(threshold))
    else:
        scale, largest = 0, 2 ** (kind.bit_width - 1) - 1
        exact = Fraction(threshold.item() if isinstance(threshold, np.generic) else threshold)
    units = math.ceil(exact * 10**scale)  # The threshold, counted in the column's last digit.
    lowest = -largest - pa.types.is_integer(kind)
    if not lowest < units <= largest:
        return np.full(len(values), units <= lowest)
    bound = pa.scalar(Decimal(f"{units}e-{scale}") if pa.types.is_decimal(kind) else units, kind)
    return np.asarray(pc.greater_equal(values, bound).to_numpy(zero_copy_only=False))
