"""Compares a column of numbers with a threshold, without rounding an integer or a decimal."""

from __future__ import annotations

import math
from collections.abc import Mapping
from decimal import Decimal
from fractions import Fraction
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparkgraph.arguments import require_number
from sparkgraph.errors import ArgumentError
from sparkgraph.values.arrays import Array
from sparkgraph.values.conversion import is_column, is_frame


def at_least(values: pa.Array, threshold: Any) -> Array:
    """Which values, none of them null, reach a finite threshold of any numeric type."""
    return reaching(values, bound_of(values.type, threshold))


def bound_of(kind: pa.DataType, threshold: Any) -> float:
    """The least value of a type that reaches a threshold; for decimals, without its point.

    It is infinite if every value does, or none. A float that meets decimals stands for the digits
    that it prints as. Against floats, any threshold but an integer is rounded to their type, in
    which a stored 0.9 is not below 0.9.
    """
    if pa.types.is_floating(kind):
        number = np.dtype(f"f{kind.bit_width // 8}").type
        with np.errstate(over="ignore"):
            least = number(float(threshold))
            rounded_down = isinstance(threshold, Integral) and float(least) < int(threshold)
            return float(np.nextafter(least, number(np.inf)) if rounded_down else least)
    if pa.types.is_decimal(kind):
        scale, largest = kind.scale, 10**kind.precision - 1
        exact = Fraction(str(threshold))
    else:
        scale, largest = 0, 2 ** (kind.bit_width - 1) - 1
        exact = Fraction(threshold.item() if isinstance(threshold, np.generic) else threshold)
    units: int = math.ceil(exact * 10**scale)
    lowest = -largest - pa.types.is_integer(kind)
    return -math.inf if units <= lowest else units if units <= largest else math.inf


def reaching(values: pa.Array, bound: float) -> Array:
    """Which finite values are at least a bound that :func:`bound_of` gave for their type."""
    if math.isinf(bound):
        return np.full(len(values), bound < 0)
    if not pa.types.is_decimal(kind := values.type):
        numbers = values.to_numpy()
        return np.asarray(numbers >= numbers.dtype.type(bound))
    least = pa.scalar(Decimal(f"{bound}e-{kind.scale}"), kind)
    return np.asarray(pc.greater_equal(values, least).to_numpy(zero_copy_only=False))


class Thresholds(NamedTuple):
    """Several thresholds: the SQL type of a column of them, and each one's bound by its text."""

    kind: str
    bounds: dict[str, float]

    @classmethod
    def of(cls, given: Any, weights: pa.DataType) -> Thresholds:
        """Check the argument ``thresholds``, which is for weights of some type."""
        other = isinstance(given, str | bytes | Mapping) or is_column(given) or is_frame(given)
        numbers = list(given) if not other and np.iterable(given) else []
        if not numbers:
            raise ArgumentError(
                f"thresholds must list at least one number, as in [0.8, 0.9], not {given!r}."
            )
        for each in numbers:
            require_number("Each of thresholds", each, "a finite number", lambda _: True)
        kind, texts = _column_of(numbers := sorted(numbers, key=float))
        first: dict[str, Any] = {}
        for text, each in zip(texts, numbers, strict=True):
            if bound_of(weights, first.setdefault(text, each)) != bound_of(weights, each):
                raise ArgumentError(
                    f"thresholds has {first[text]!r} and {each!r}, which a column of type {kind} "
                    "cannot tell apart. Give only integers, or only Decimals."
                )
        return cls(kind, {text: bound_of(weights, each) for text, each in first.items()})


def _column_of(numbers: list[Any]) -> tuple[str, list[str]]:
    """The SQL type for some numbers, and each as text. Those that are equal in it read the same."""
    if all(isinstance(n, Integral) and -(2**63) <= int(n) < 2**63 for n in numbers):
        return "bigint", [str(int(n)) for n in numbers]
    if all(isinstance(n, Integral | Decimal) for n in numbers):
        exact = [Decimal(str(n)) if n else Decimal(0) for n in numbers]
        scale = max(0, *(-int(n.as_tuple().exponent) for n in exact))
        precision = scale + max(0, *(n.adjusted() + 1 for n in exact))
        if precision <= 38:
            return f"decimal({precision},{scale})", [f"{n:.{scale}f}" for n in exact]
    # A 32-bit 0.9 is to be found as 0.9, and adding zero turns minus zero into zero.
    doubles = [float(str(n) if isinstance(n, np.floating) else n) + 0.0 for n in numbers]
    return "double", list(map(repr, doubles))
