"""What a block does for lazy arrays by itself, and the checks that need their values.

A variable is a NumPy array of one dimension that nothing changes, or ids in Arrow.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from sparkgraph.arguments import require_column
from sparkgraph.engine.checks import EDGE_KEYS, VERTEX_KEYS
from sparkgraph.errors import ProgramError
from sparkgraph.programs.arrays.state import result_column
from sparkgraph.programs.arrays.views import as_numpy
from sparkgraph.programs.operators.lazy import local
from sparkgraph.programs.operators.subgraph import Subgraph
from sparkgraph.session.failures import note
from sparkgraph.values.arrays import Array, readonly
from sparkgraph.values.conversion import to_numpy


@local
def noting(line: str, function: Any, arguments: list[Any], options: dict[str, Any]) -> Any:
    """Call a function. It runs long after the line that recorded it, so its errors name that."""
    try:
        return function(*arguments, **options)
    except Exception as error:
        note(error, f"Asked for at {line}.")
        raise


def in_numpy(value: Any) -> Any:
    """A variable as a NumPy array that cannot be changed. A scalar stays."""
    value = to_numpy(value) if isinstance(value, pa.Array) else value
    return readonly(value) if isinstance(value, np.ndarray) else value


def full(count: int, value: Any) -> Array:
    """The value if it is an array, and else so many of it."""
    value = in_numpy(value)
    return value if np.ndim(value) else _any_width(np.full(count, value))


def widened(values: Array) -> Array:
    """With integers in 64 bits, since narrower ones would overflow unseen in keys and sums."""
    is_narrow = values.dtype.kind in "iu" and values.itemsize < 8
    return values.astype(np.int64) if is_narrow else _any_width(values)


def _any_width(values: Array) -> Array:
    """Texts as objects. A fixed width would cut longer ones off later."""
    return values.astype(object) if values.dtype.kind in "US" else values


def applied(function: Any, /, *arguments: Any, **options: Any) -> Array:
    options = {name: in_numpy(value) for name, value in options.items()}
    result = _any_width(function(*(operands := [*map(in_numpy, arguments)]), **options))
    if function in (np.add, np.subtract, np.multiply) and result.dtype.kind == "i":
        unwrapped = function(*(np.asarray(each, float) for each in operands))
        if (np.abs(unwrapped - result) > np.iinfo(result.dtype).max).any():
            raise ProgramError(
                f"np.{function.__name__} overflows {result.dtype}. The minimum of no integers is "
                "the largest one, so select the rows that got a value first, or use floats."
            )
    return result


def among(values: Iterable[Any]) -> Callable[..., Array]:
    """``np.isin`` with these as its second argument."""
    return partial(np.isin, test_elements=np.array(list(values)))


def selected(values: Any, mask: Any) -> Any:
    mask = as_mask("An index", mask, " For the values at positions, use g.lookup.")
    return values.filter(pa.array(mask)) if isinstance(values, pa.Array) else values[mask]


def assigned(values: Any, mask: Any, new: Any) -> Array:
    changed: Array = in_numpy(values).copy()
    changed[as_mask("An index", mask, " To reach positions, use g.send.")] = in_numpy(new)
    return changed


def as_mask(what: str, values: Any, remedy: str = " Compare it, as in values > 0.") -> Array:
    return _of_kind(values, "b", bool, f"{what} must be a boolean array", remedy)


def as_keys(what: str, values: Any) -> Array:
    remedy = " Positions stand for vertices, and astype(int) converts whole numbers."
    return _of_kind(values, "biu", np.int64, f"{what} must be integers", remedy)


def as_positions(what: str, values: Any, vertex_count: int) -> Array:
    remedy = " Select the rows that have a position first, as in values[found]."
    positions = _of_kind(values, "iu", np.int64, f"{what} must be positions", remedy)
    if len(wrong := positions[(positions < 0) | (positions >= vertex_count)]):
        raise ProgramError(f"{what} holds {wrong[0]}, which is the position of no vertex.{remedy}")
    return positions


def as_messages(combine: np.ufunc, count: int, values: Any) -> Array:
    """So many values, in the type that combining them gives. Sums count in 64 bits."""
    numbers = _of_kind(
        full(count, values), "biuf", None, "Only numbers and booleans can be combined", ""
    )
    return numbers.astype(combine.reduce(np.zeros(1, numbers.dtype)).dtype, copy=False)


def _of_kind(values: Any, kinds: str, dtype: Any, rule: str, remedy: str) -> Array:
    """An empty array may be of any type, since NumPy cannot tell one from an empty list."""
    array: Array = in_numpy(values)
    if array.dtype.kind in kinds:
        return array if dtype is None else array.astype(dtype, copy=False)
    if len(array):
        raise ProgramError(f"{rule}, not values such as {array[:1].tolist()[0]!r}.{remedy}")
    return np.empty(0, dtype or bool)


def column(block: Subgraph, owner: str, name: str) -> Array:
    if name in (VERTEX_KEYS if owner == "vertices" else EDGE_KEYS):
        raise ProgramError(f"For {name!r} of the {owner}, use g.ids(), g.ids(g.src) and so on.")
    columns = block.columns if owner == "vertices" else block.edges.columns
    name = require_column(name, columns, f"{owner} that this algorithm reads")
    values = as_numpy(block.stored, owner, name, columns[name])
    if values.ndim > 1:
        raise ProgramError(
            f"Column {name!r} of the {owner} holds arrays, and a lazy array has one value a row. "
            "Make a column of each entry, or write an ArrayProgram."
        )
    return widened(values)


def table(block: Subgraph, count: int, columns: dict[str, Any]) -> pa.Table:
    """A block's part of the result. A scalar is repeated ``count`` times."""

    def in_arrow(name: str, values: Any) -> pa.Array:
        if isinstance(values, pa.Array):
            return values
        return result_column(block.stored, name, full(count, values))

    return pa.table({name: in_arrow(name, values) for name, values in columns.items()})
