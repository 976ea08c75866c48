"""Values that are computed over all vertices once a superstep, and readable in the next."""

from __future__ import annotations

import copy
import functools
import operator
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
from pyspark.sql import Column
from pyspark.sql import functions as F

from sparkgraph.errors import ProgramError


class Aggregator:
    """A value that all vertices contribute to. This class is for aggregators of your own.

    Args:
        merge: Makes one value of two. It must be associative, and is called on contributions and
            on merged values alike.
        zero: The value when nothing was contributed. Merging with it must change nothing.
        of: In a ``Program`` or an ``ArrayProgram``, a function of ``v`` that gives each vertex's
            contribution. The functions of a ``ScatterGather`` contribute by themselves.

    Example:
        >>> labels = sg.Aggregator(lambda a, b: a | b, frozenset())
    """

    def __init__(
        self, merge: Callable[[Any, Any], Any], zero: Any, of: Callable[[Any], Any] | None = None
    ) -> None:
        self.merge, self.zero, self.of = merge, zero, of

    def fold(self, values: Iterable[Any]) -> Any:
        """Merge Python values. None contributes nothing."""
        present = (value for value in values if value is not None)
        zero = copy.deepcopy(self.zero)
        if zero is None:
            zero = next(present, None)
        return functools.reduce(self.merge, present, zero)

    def reduce(self, values: np.ndarray[Any, Any]) -> Any:
        """Merge an array with an entry per vertex, and at least one, into a Python value."""
        return self.fold(values.tolist())

    def column(self, values: Column) -> Column:
        """The aggregate that merges a Column's values in the JVM."""
        raise ProgramError(
            "Spark computes a Program's aggregates, so it cannot use an Aggregator with a Python "
            "merge function. Pass a function that gives any aggregate Column in its place, such "
            "as lambda v: F.collect_set(v.label)."
        )


class _BuiltIn(Aggregator):
    """An aggregator with an equivalent in NumPy and one in Spark."""

    _ufunc: np.ufunc
    _in_spark: Callable[..., Column]

    def reduce(self, values: np.ndarray[Any, Any]) -> Any:
        return np.asarray(self._ufunc.reduce(values)).tolist()

    def column(self, values: Column) -> Column:
        return self._in_spark(values)


def _add(a: Any, b: Any) -> Any:
    return np.add(a, b).tolist() if isinstance(b, list) else a + b


def _extreme(pick: Callable[[Any, Any], Any], a: Any, b: Any) -> Any:
    """The smaller or larger of two, which NaN always wins, so that the order does not matter."""
    return b if b != b else pick(a, b)


class Sum(_BuiltIn):
    """The sum of the contributions; 0 if there are none."""

    _ufunc, _in_spark = np.add, staticmethod(F.sum)

    def __init__(self, of: Callable[[Any], Any] | None = None) -> None:
        super().__init__(_add, 0, of)

    def reduce(self, values: np.ndarray[Any, Any]) -> Any:
        if values.dtype.kind in "iu":
            largest = max(int(values.max()), -int(values.min()))
            if largest * len(values) >= 2**63:  # NumPy's sum would wrap round.
                values = values.astype(object)
        return super().reduce(values)


class Min(_BuiltIn):
    """The smallest contribution; None if there are none."""

    _ufunc, _in_spark = np.minimum, staticmethod(F.min)

    def __init__(self, of: Callable[[Any], Any] | None = None) -> None:
        super().__init__(functools.partial(_extreme, min), None, of)


class Max(_BuiltIn):
    """The largest contribution; None if there are none."""

    _ufunc, _in_spark = np.maximum, staticmethod(F.max)

    def __init__(self, of: Callable[[Any], Any] | None = None) -> None:
        super().__init__(functools.partial(_extreme, max), None, of)


class And(_BuiltIn):
    """Whether all contributions are true; True if there are none."""

    _ufunc, _in_spark = np.logical_and, staticmethod(F.bool_and)

    def __init__(self, of: Callable[[Any], Any] | None = None) -> None:
        super().__init__(lambda a, b: operator.truth(a and b), True, of)


class Or(_BuiltIn):
    """Whether any contribution is true; False if there are none."""

    _ufunc, _in_spark = np.logical_or, staticmethod(F.bool_or)

    def __init__(self, of: Callable[[Any], Any] | None = None) -> None:
        super().__init__(lambda a, b: operator.truth(a or b), False, of)


def merge_all(
    aggregators: Mapping[str, Aggregator], partials: Iterable[Mapping[str, Any]]
) -> dict[str, Any]:
    """The aggregates, from the blocks' partial values."""
    parts = list(partials)
    return {name: each.fold(part.get(name) for part in parts) for name, each in aggregators.items()}
