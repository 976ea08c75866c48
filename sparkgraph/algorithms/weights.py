"""The edge weights that an algorithm reads, checked as the edges are prepared.

Which arithmetic gives the right answer depends on the weights, and finding that out beforehand
would cost every run a job. So a run starts with the quickest, and raises :class:`Retry` when it
meets weights that need another. The modules ``sums`` and ``scaling`` have the choices.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, TypeVar

import numpy as np
import pyarrow as pa
from pyspark.sql.types import NumericType, StructType

from sparkgraph.arguments import listing, match_column, require_column
from sparkgraph.errors import ArgumentError, GraphError
from sparkgraph.programs.operators import Chunk
from sparkgraph.values.arrays import Array
from sparkgraph.values.conversion import show

ANY, NOT_NEGATIVE, POSITIVE = "finite", "finite and not negative", "finite and above 0"
#: No sum of weights up to LARGE overflows, and any weight divided by 2**HEADROOM is that small.
LARGE, HEADROOM = 2.0**960, 64

T = TypeVar("T")


class Retry(Exception):
    """A run must start again with the ``Weights`` that are this exception's argument."""


def retrying(run: Callable[[Any], T], weights: Weights | None) -> T:
    """What ``run`` gives for the weights, in the first arithmetic that it does not give up on."""
    while True:
        try:
            return run(weights)
        except Retry as retry:
            [weights] = retry.args


def expected_column(
    edges: StructType, parameter: str, usual: Sequence[str], other: str
) -> str | None:
    """The weight column by its usual name; None if none is numeric; else an error."""
    fields = edges.fields[2:]
    numeric = [field.name for field in fields if isinstance(field.dataType, NumericType)]
    named = next(filter(None, (match_column(name, edges.names[2:]) for name in usual)), None)
    if named is None and numeric:
        raise ArgumentError(
            f"The edges have no column {usual[0]!r}. Say which of {listing(numeric)} is the "
            f"{parameter}, as in {parameter}={numeric[0]!r} (--weight on the command line), or "
            f"{other}."
        )
    return named


@dataclass(frozen=True)
class Weights:
    """Makes an edge column into finite doubles named ``weight``, or names an edge that has none.

    Its methods add them as doubles. Subclasses hold them in other units or add them otherwise.
    """

    column: str
    rule: str

    rounds: ClassVar[bool] = True
    zero: ClassVar[Any] = 0.0
    infinity: ClassVar[Any] = np.inf
    #: The memory that a sum takes, beyond that of a double.
    extra_bytes: ClassVar[int] = 0

    @classmethod
    def of(cls, edges: StructType, name: object, rule: str) -> Weights | None:
        if name is None:
            return None
        field = edges[require_column(name, edges.names[2:], "edges")]
        if not isinstance(field.dataType, NumericType):
            raise ArgumentError(
                f"The weight column {field.name!r} is of type {field.dataType.simpleString()}. "
                "Cast it to a number."
            )
        return cls(field.name, rule)

    def __call__(self, chunk: Chunk) -> Chunk:
        given = chunk.columns[self.column]
        numbers = nearest_doubles(given)
        usable = np.isfinite(numbers)
        if self.rule != ANY:
            usable &= numbers > 0 if self.rule == POSITIVE else numbers >= 0
        if not usable.all():
            row = int(np.argmin(usable))
            src, dst = (show(chunk.ids, end[row]) for end in chunk.keys)
            raise self.unusable(src, dst, given[row].as_py())
        return replace(chunk, columns=self.convert(given, numbers))

    def convert(self, given: pa.Array, numbers: Array) -> dict[str, pa.Array]:
        """The columns that blocks hold, from the checked column and its nearest doubles."""
        return {"weight": pa.array(numbers)}

    def terms(self, weights: Array) -> Array:
        """Some of a block's weights, in the type that sums have."""
        return weights

    def add(self, sums: Array, weights: Array) -> Array:
        return np.asarray(sums + weights)

    def check(self, sums: Array, where: Any = True) -> None:
        """Raise ``Retry`` if sums on which the answer rests are too large for this arithmetic."""

    def to_doubles(self, sums: Array) -> Array:
        """The sums in the column's own unit. Those that do not fit become infinite."""
        return sums

    def from_doubles(self, numbers: Array) -> Array:
        return numbers

    def unusable(self, src: str, dst: str, weight: Any) -> GraphError:
        found = "null" if weight is None else str(weight).replace("nan", "NaN")
        return GraphError(
            f"The edge from {src} to {dst} has the weight {found} in column {self.column!r}. "
            f"Weights must be {self.rule}: fill them in, or filter such edges out."
        )


#: The arithmetic of edges that all count 1.
UNWEIGHTED = Weights("", ANY)


def nearest_doubles(given: pa.Array) -> Array:
    """The double nearest to each number, and NaN for null. Arrow's cast misses it for decimals."""
    if pa.types.is_decimal(given.type):
        digits = unscaled(given)
        if 0 <= given.type.scale <= 22 and (np.abs(digits) < 2**53).all():  # Both are exact.
            return np.asarray(digits / float(10**given.type.scale))
        given = given.cast(pa.string())
    return np.asarray(given.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False))


def unscaled(decimals: pa.Array) -> Array:
    """Each decimal without its point, as a double."""
    digits = decimals.view(pa.decimal128(38, 0)).cast(pa.float64(), safe=False)
    return np.asarray(digits.to_numpy(zero_copy_only=False))


def as_distances(lengths: Weights, sums: Array, ends: Callable[[int], str]) -> Array:
    """Lengths of paths as doubles, infinite where none leads. ``ends`` words an entry's path."""
    distances = lengths.to_doubles(sums)
    if (too_far := np.isinf(distances) & (sums < lengths.infinity)).any():
        raise GraphError(
            f"The distance {ends(int(np.argmax(too_far)))} does not fit a double. Divide the "
            f"weights in column {lengths.column!r} by a constant, or filter out the edges that "
            "stand for no connection."
        )
    return distances
