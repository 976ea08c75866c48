"""Weights for algorithms that add them up and compare the sums: path lengths and votes.

Doubles that are not negative are added as doubles. Integers and decimals are added exactly, and so
are doubles once one is negative, since rounding could then invent a negative cycle or hide one.
"""

from __future__ import annotations

import decimal
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa
from pyspark.sql.types import DecimalType, FractionalType, StructType

from sparkgraph.algorithms.weights import HEADROOM, LARGE, Retry, Weights, unscaled
from sparkgraph.values.arrays import Array

#: Doubles add whole numbers exactly while the sums stay below this.
WHOLE_LIMIT = 2.0**52
#: A decimal type with more places than the first is tried with the second: few values use them all.
MANY_PLACES, USUAL_PLACES = 9, 6

_UNROUNDED = decimal.Context(prec=decimal.MAX_PREC, traps=[])
_add, _as_decimals = np.frompyfunc(_UNROUNDED.add, 2, 1), np.frompyfunc(Decimal, 1, 1)
_JUST_UNDER_HALF = Decimal("0.499999")


def summed(edges: StructType, name: object, rule: str) -> Weights | None:
    """The quickest way to add a weight column that its type allows. Use it in ``retrying``."""
    if (weights := Weights.of(edges, name, rule)) is None:
        return None
    kind = edges[weights.column].dataType
    if isinstance(kind, DecimalType):
        places = kind.scale if 0 <= kind.scale <= MANY_PLACES else USUAL_PLACES
        return Whole(weights.column, rule, places)
    return (Rounded if isinstance(kind, FractionalType) else Whole)(weights.column, rule)


@dataclass(frozen=True)
class Rounded(Weights):
    """Doubles that are not negative, in units of ``2**exponent`` so that no sum overflows."""

    exponent: int = 0

    def convert(self, given: pa.Array, numbers: Array) -> dict[str, pa.Array]:
        if numbers.min(initial=0) < 0:
            raise Retry(Whole(self.column, self.rule) if _are_whole(numbers) else Exact.like(self))
        if not self.exponent:
            if numbers.max(initial=0) > LARGE:
                raise Retry(replace(self, exponent=HEADROOM))
            return super().convert(given, numbers)
        units = np.ldexp(numbers, -self.exponent)
        if (self.to_doubles(units) != numbers).any():
            raise Retry(Exact.like(self))
        return super().convert(given, units)

    def to_doubles(self, sums: Array) -> Array:
        with np.errstate(over="ignore"):
            return np.asarray(np.ldexp(sums, self.exponent))

    def from_doubles(self, numbers: Array) -> Array:
        return np.asarray(np.ldexp(numbers, -self.exponent))


@dataclass(frozen=True)
class Whole(Weights):
    """Whole numbers of units of ``10**-places``, which doubles add exactly up to a limit."""

    places: int = 0
    rounds: ClassVar[bool] = False

    def convert(self, given: pa.Array, numbers: Array) -> dict[str, pa.Array]:
        if pa.types.is_decimal(given.type):
            try:
                numbers = unscaled(given.cast(pa.decimal128(38, self.places)))
            except pa.ArrowInvalid:
                raise Retry(Exact.like(self)) from None
        elif pa.types.is_floating(given.type) and not _are_whole(numbers):
            raise Retry(Exact.like(self))
        return super().convert(given, numbers)

    def check(self, sums: Array, where: Any = True) -> None:
        if ((np.abs(sums) >= WHOLE_LIMIT) & where).any():
            raise Retry(Exact.like(self))

    def to_doubles(self, sums: Array) -> Array:
        return np.asarray(sums / 10**self.places)

    def from_doubles(self, numbers: Array) -> Array:
        with np.errstate(over="ignore"):
            return np.asarray(np.rint(numbers * 10**self.places))


@dataclass(frozen=True)
class Exact(Weights):
    """Any weights, added as Python's decimals with no rounding. It is many times slower."""

    rounds: ClassVar[bool] = False
    zero: ClassVar[Any] = Decimal(0)
    infinity: ClassVar[Any] = Decimal("Infinity")
    extra_bytes: ClassVar[int] = 128

    @classmethod
    def like(cls, weights: Weights) -> Exact:
        return cls(weights.column, weights.rule)

    def convert(self, given: pa.Array, numbers: Array) -> dict[str, pa.Array]:
        return {"weight": given}

    def terms(self, weights: Array) -> Array:
        return np.asarray(_as_decimals(weights), object)

    def add(self, sums: Array, weights: Array) -> Array:
        return np.asarray(_add(sums, self.terms(weights)), object)

    def to_doubles(self, sums: Array) -> Array:
        return sums.astype(np.float64)


def add_runs(terms: Array, firsts: Array) -> Array:
    """The exact sum of each run of Python's decimals."""
    return np.asarray(_add.reduceat(terms, firsts), object)


@dataclass(frozen=True)
class Generous(Exact):
    """Takes each float for the most that it can have been before it was rounded to binary.

    A cycle that is negative even so owes nothing to rounding, as 0.3 - 0.1 - 0.2 does.
    """

    def terms(self, weights: Array) -> Array:
        distinct, slots = np.unique(weights, return_inverse=True)
        return np.asarray(np.array([_most(each) for each in distinct], object)[slots])


def _most(weight: np.floating[Any]) -> Decimal:
    """A float that prints with few digits stands for those. Any other may have been rounded down,
    by up to half the gap to the next."""
    kind = np.finfo(weight.dtype)
    printed = Decimal(np.format_float_scientific(weight))
    if len(printed.as_tuple().digits) <= kind.precision // 2:
        return printed
    gap = Decimal(float(np.nextafter(weight, kind.max) - weight))
    return _UNROUNDED.fma(gap, _JUST_UNDER_HALF, Decimal(float(weight)))


def _are_whole(numbers: Array) -> bool:
    return bool(((np.rint(numbers) == numbers) & (np.abs(numbers) < WHOLE_LIMIT)).all())
