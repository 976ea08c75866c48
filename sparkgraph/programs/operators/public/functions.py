"""A user's own function on the arrays of one block, and the checks of what it gives."""

from __future__ import annotations

import functools
import pickle
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from sparkgraph.arguments import require_choice, require_count
from sparkgraph.engine.bsp.kernel import freeze
from sparkgraph.errors import ProgramError
from sparkgraph.programs.base import require_functions
from sparkgraph.programs.operators.public.lazy_array import (
    LazyArray,
    Rows,
    origin,
    recorded,
    rows_of,
)
from sparkgraph.programs.operators.public.row_work import in_numpy, widened
from sparkgraph.values.arrays import Array

#: At most so many of a block's rows are computed a second time, without the others.
SAMPLE_ROWS = 100

#: The place or the keyword of an argument.
Slot = int | str


def local(
    function: Callable[..., Any] | None = None, *, columns: int = 1, new_rows: bool = False
) -> Any:
    """Marks a function that each block calls on its own part of some lazy arrays.

    There they are NumPy arrays, which must not be changed, and any library can work on them. They
    must have the same rows, apart from those that come from ``g.lookup_all``. Other arguments are
    the same in every block. With no lazy argument it is an ordinary function. Which rows share a
    block is not defined, and a block may have none. The function must give the same whenever it
    gets the same, so derive random numbers from positions.

    Args:
        function: It gives a NumPy array of one dimension. Integers are widened to 64 bits.
        columns: If more than 1, it gives a tuple of so many arrays, all of one length.
        new_rows: By default it gives a value for each row that it got, which must not depend on
            the other rows. That is checked by a second call on a few of them. With True it may
            give any number of rows. Their use must then not depend on the cut into blocks, which
            nothing checks: compare runs of ``sparkgraph.testing.run`` with several ``blocks``.

    Example:
        >>> from sparkgraph.operators import Algorithm, local
        >>> @local
        ... def initials(names):
        ...     return np.array([name[0] for name in names])
        >>> short = Algorithm(lambda g: {"initial": initials(g.ids())})
        >>> sg.testing.run(short, [("Ada", "Bo")]).vertices
        [Row(id='Ada', initial='A'), Row(id='Bo', initial='B')]
    """
    require_count("columns", columns, least=1, optional=False)
    require_choice("new_rows", new_rows, (True, False))
    if function is None:
        return functools.partial(local, columns=columns, new_rows=new_rows)
    require_functions(function=function)
    promise = _Promise(getattr(function, "__name__", "A local function"), columns, new_rows)

    @functools.wraps(function)
    def call(*arguments: Any, **options: Any) -> Any:
        given: dict[Any, Any] = dict(enumerate(arguments)) | options
        if not any(isinstance(each, LazyArray) for each in given.values()):
            return function(*arguments, **options)
        return _record(call, promise, given)

    return call


@dataclass(frozen=True)
class _Promise:
    """What a function has declared of its result."""

    name: str
    columns: int
    new_rows: bool


def _record(function: Callable[..., Any], promise: _Promise, given: dict[Slot, Any]) -> Any:
    """It is pickled now, since what it refers to may change before the blocks run it."""
    arrays = {slot: each for slot, each in given.items() if isinstance(each, LazyArray)}
    own = [slot for slot, each in arrays.items() if not each._rows.copies]
    rows = rows_of(promise.name, [arrays[slot] for slot in own or arrays], copies=True)
    plain = {slot: None if slot in arrays else each for slot, each in given.items()}
    pickled = freeze((function, plain), f"The function {promise.name}")
    lazies = {slot: each._lazy for slot, each in arrays.items()}
    made = recorded(_run, pickled, promise, lazies, own or list(arrays))
    rows.g.all_reduce(functools.partial(_same_types, promise.name), recorded(_types, made))
    if promise.new_rows:
        rows = Rows(rows.g, f"the rows from {promise.name}", rows.copies)
    positions = origin(arrays.values(), keeps=False)
    results = tuple(LazyArray(made[n], rows, positions) for n in range(promise.columns))
    return results if promise.columns > 1 else results[0]


def _run(
    pickled: bytes, promise: _Promise, variables: dict[Slot, Any], own: list[Slot]
) -> list[Array]:
    """Call the function in a block. The arguments ``own`` have the rows that it is called for."""
    arrays = {slot: in_numpy(each) for slot, each in variables.items()}
    made = _call(pickled, promise, arrays)
    if promise.new_rows:
        return made
    if len(made[0]) != (count := len(arrays[own[0]])):
        raise ProgramError(
            f"{promise.name} gave {len(made[0])} values for {count} rows. If it makes rows of its "
            "own, mark it @local(new_rows=True)."
        )
    if some := min(count // 2, SAMPLE_ROWS):
        middle = slice(begin := (count - some + 1) // 2, begin + some)
        again = _call(pickled, promise, arrays | {slot: arrays[slot][middle] for slot in own})
        if not all(_alike(a[middle], b) for a, b in zip(made, again, strict=True)):
            raise ProgramError(
                f"{promise.name} gives a row another value when it is called with fewer rows, so "
                "its result would depend on the blocks. Combine rows with g.aggregate, g.send or "
                "g.reduce_by_key, and derive random numbers from positions."
            )
    return made


def _call(pickled: bytes, promise: _Promise, arrays: dict[Slot, Array]) -> list[Array]:
    function, given = pickle.loads(pickled)
    # Copies, since ufunc.at in older versions of NumPy changes even a read-only array.
    given |= {slot: in_numpy(each.copy()) for slot, each in arrays.items()}
    arguments = [given.pop(slot) for slot in list(given) if isinstance(slot, int)]
    try:
        made = function(*arguments, **given)
    except ValueError as error:
        if "read-only" not in str(error):
            raise
        raise ProgramError(
            f"{promise.name} cannot change its arguments. Change a copy(), and return that."
        ) from error
    return _checked(promise, made)


def _checked(promise: _Promise, made: Any) -> list[Array]:
    columns = made if isinstance(made, tuple) else (made,)
    for each in columns:
        if not isinstance(each, np.ndarray) or each.ndim != 1 or np.ma.isMA(each):
            shape = f" of shape {each.shape}" if isinstance(each, np.ndarray) else ""
            raise ProgramError(
                f"{promise.name} must return NumPy arrays of one dimension and without a mask, not "
                f"a {type(each).__name__}{shape}."
            )
    if len(columns) != promise.columns:
        raise ProgramError(
            f"{promise.name} gave {len(columns)} arrays, and not {promise.columns}. Mark it "
            f"@local(columns={len(columns)})."
        )
    if len(set(lengths := [len(each) for each in columns])) > 1:
        raise ProgramError(f"{promise.name} must return arrays of one length, not of {lengths}.")
    return [widened(each) for each in columns]


def _alike(first: Array, second: Array) -> bool:
    """Equal, but for rounding: vector instructions may treat an array's last entries apart."""
    if first.shape != second.shape:
        return False
    if first.dtype.kind == "f" and second.dtype.kind in "iuf":
        noise = 1000 * np.finfo(first.dtype).eps
        scale = np.abs(first[np.isfinite(first)]).max(initial=0)
        return bool(np.allclose(first, second, noise, noise * scale, equal_nan=True))
    return repr(first.tolist()) == repr(second.tolist()) or np.array_equal(first, second)


def _types(made: list[Array]) -> list[str]:
    return [each.dtype.name for each in made if len(each)]


def _same_types(name: str, ours: list[str], theirs: list[str]) -> list[str]:
    """A mirror of a narrower type would silently round what its master sends."""
    if ours and theirs and ours != theirs:
        raise ProgramError(
            f"{name} gave arrays of {', '.join(ours)} in one block, and of {', '.join(theirs)} in "
            "another. Give them a dtype that does not depend on the values."
        )
    return ours or theirs
