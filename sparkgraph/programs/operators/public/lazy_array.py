"""Lazy arrays that know their rows, and take only the NumPy calls that treat each row by itself."""

from __future__ import annotations

import datetime
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from numbers import Number
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from sparkgraph.errors import ProgramError
from sparkgraph.programs.combine import PICKING
from sparkgraph.programs.operators.operators import Operators
from sparkgraph.programs.operators.public import row_work

_SCALARS = Number, str, bytes, np.generic, datetime.date, datetime.timedelta
_SHAPING = np.full_like, np.ones_like, np.zeros_like
_BY_ROW = np.clip, np.copy, np.isclose, np.isin, np.round, np.where, *_SHAPING


@dataclass(eq=False)
class Rows:
    """What some arrays are columns of. With ``copies``, a row may lie in several blocks."""

    g: Operators
    name: str
    copies: bool = False


class _NoAttribute(ProgramError, AttributeError):
    """Is what ``hasattr`` expects, and says why."""


class LazyArray(NDArrayOperatorsMixin):
    """A column of values that is spread over the blocks. ``g`` and ``@local`` functions make them.

    Its *rows* are the vertices, the edges, or rows that the algorithm has made. It takes the NumPy
    calls that treat each row by itself, with scalars and with arrays of the same rows: arithmetic,
    comparisons, other ufuncs, ``np.where``, ``np.clip``, ``np.round``, ``np.isclose``, ``np.isin``
    with a list, and ``np.full_like`` and its kin. Where ``+``, ``-`` or ``*`` overflows a signed
    integer, that is an error.

    ``values[mask]`` keeps the rows where a boolean array is true. Arrays that were selected with
    the same mask have the same rows. ``values[mask] = other`` and ``values += other`` change the
    array. Anything else, such as ``values.sum()``, ``values[positions]`` or ``if values:``, raises
    a ``ProgramError`` that names the operator to use.
    """

    def __init__(self, lazy: Any, rows: Rows, positions: bool | None = False) -> None:
        #: ``_positions`` tells whether the values are positions, and is None if they may be.
        self._lazy, self._rows, self._positions = lazy, rows, positions
        #: The rows that it keeps as a mask.
        self._kept: Rows | None = None

    def astype(self, dtype: Any) -> LazyArray:
        """The values as another NumPy type."""
        return _by_row("astype", np.asarray, (self, dtype), {}, origin([self], keeps=False))

    def copy(self) -> LazyArray:
        """An array that later changes to this one leave alone."""
        return LazyArray(self._lazy, self._rows, self._positions)

    def __array_ufunc__(self, ufunc: Any, method: str, *arguments: Any, **options: Any) -> Any:
        name = f"np.{ufunc.__name__}"
        if method != "__call__" or ufunc.signature or ufunc.nout > 1 or "where" in options:
            raise ProgramError(_not_by_row(name if method == "__call__" else f"{name}.{method}"))
        [out] = options.pop("out", [None])
        result = _by_row(name, ufunc, arguments, options, origin(arguments, ufunc in PICKING))
        if out is None:
            return result
        rows_of(name, [out, result])
        return out._become(result._lazy, result._positions)

    def __array_function__(self, function: Any, _: Any, arguments: Any, options: Any) -> Any:
        name, sources = f"np.{function.__name__}", arguments
        mixes = (function is np.where and len(arguments) < 3) or {"out", "shape"} & set(options)
        if mixes or function not in _BY_ROW:
            raise ProgramError(_not_by_row(name))
        if function is np.isin:
            if len(arguments) != 2 or isinstance(arguments[1], LazyArray):
                raise ProgramError(_not_by_row("np.isin with a lazy second argument"))
            function, arguments = row_work.among(arguments[1]), arguments[:1]
        elif function is np.where or function in _SHAPING:
            sources = arguments[1:]
        positions = origin(sources, keeps=function in (np.where, np.copy))
        return _by_row(name, function, arguments, options, positions)

    def __getitem__(self, mask: LazyArray) -> LazyArray:
        rows = self._selection(mask)
        return LazyArray(recorded(row_work.selected, self, mask), rows, self._positions)

    def __setitem__(self, mask: LazyArray, values: Any) -> None:
        rows_of("An assignment", [LazyArray(None, self._selection(mask)), values])
        changed = recorded(row_work.assigned, self, mask, values)
        self._become(changed, origin([self, values], keeps=True))

    def _selection(self, mask: object) -> Rows:
        if not isinstance(mask, LazyArray) or mask._rows is not self._rows:
            raise ProgramError(
                f"An array of {self._rows.name} can only be indexed by a boolean array of the same "
                f"rows, not by {mask!r}. For the values at positions, use g.lookup."
            )
        name = f"the rows selected at {caller()}"
        mask._kept = mask._kept or Rows(self._rows.g, name, self._rows.copies)
        return mask._kept

    def _become(self, lazy: Any, positions: bool | None) -> LazyArray:
        """Change by naming another variable, since blocks may share the old one between arrays."""
        self._lazy, self._positions, self._kept = lazy, positions, None
        return self

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise ProgramError(
            "A lazy array lies in the blocks, so Python cannot test, count or read it here. Get a "
            "number with g.aggregate or g.iterate, choose by row with np.where, & and |, or work "
            "on it in a function marked @local. One that gives several arrays needs columns=."
        )

    __bool__ = __len__ = __iter__ = __index__ = __float__ = __array__ = _refuse

    def __getattr__(self, name: str) -> Any:
        raise _NoAttribute(_not_by_row(f"The attribute {name!r}"))

    def __reduce__(self) -> NoReturn:
        raise ProgramError("it uses a lazy array that is not one of its own arguments")

    def __repr__(self) -> str:
        return f"<lazy array of {self._rows.name}>"


def _not_by_row(what: str) -> str:
    return (
        f"{what} is not available on a lazy array, which takes only what treats each row by "
        "itself. Combine rows with g.aggregate, g.send or g.reduce_by_key, or write a function "
        "marked @local."
    )


def _by_row(
    name: str, function: Any, arguments: Any, options: dict[str, Any], positions: bool | None
) -> LazyArray:
    operands = [*arguments, *options.values()]
    rows = rows_of(name, [v for v in operands if not isinstance(v, type | np.dtype | None)], True)
    return LazyArray(recorded(row_work.applied, function, *arguments, **options), rows, positions)


def rows_of(what: str, values: Iterable[object], copies: bool = False) -> Rows:
    """The rows that some arrays share. The other values must be scalars."""
    found: dict[Rows, None] = {}
    for value in values:
        if isinstance(value, LazyArray):
            found[value._rows] = None
        else:
            require_scalar(what, value)
    if not found:
        raise ProgramError(f"{what} needs a lazy array, such as one made from g.positions.")
    rows, *others = found
    if others:
        raise ProgramError(
            f"{what} needs arrays of the same rows, and got one of {rows.name} and one of "
            f"{others[0].name}. Bring vertices' values to other rows with g.lookup, and rows' "
            "values to vertices with g.send. To select from several arrays, name one mask."
        )
    if rows.copies and not copies:
        raise ProgramError(
            f"{what} cannot take {rows.name}, of which several blocks may hold copies. Pass them "
            "to a function marked @local."
        )
    return rows


def require_scalar(what: str, value: object) -> None:
    if not (isinstance(value, _SCALARS) or (isinstance(value, np.ndarray) and not value.ndim)):
        raise ProgramError(
            f"{what} takes lazy arrays and scalars, not a value of type {type(value).__name__}. "
            "For one value at every vertex use g.full, and for data, a column of the graph."
        )


def origin(values: Iterable[object], keeps: bool) -> bool | None:
    """Whether what is made of some values holds positions. ``keeps`` if it picks among them."""
    found = {each._positions for each in values if isinstance(each, LazyArray)} - {False}
    if not found:
        return False
    return True if keeps and None not in found else None


def recorded(function: Callable[..., Any], /, *arguments: Any, **options: Any) -> Any:
    """Have each block call a function. Its errors name the line that asked for it."""

    def inner(value: Any) -> Any:
        return value._lazy if isinstance(value, LazyArray) else value

    options = {name: inner(value) for name, value in options.items()}
    return row_work.noting(caller(), function, [*map(inner, arguments)], options)


def caller() -> str:
    """The line of the user's code that is running."""
    frame = sys._getframe()
    while frame.f_back and (
        frame.f_globals.get("__package__") in (__package__, "numpy.lib")
        or frame.f_code.co_filename.startswith("<__array_function__")  # Before NumPy 1.25.
    ):
        frame = frame.f_back
    return f"line {frame.f_lineno} of {frame.f_code.co_filename}"
