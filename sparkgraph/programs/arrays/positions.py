"""Tells positions from ids in an array program, where both may be arrays of integers.

``v.position`` is an array of the class :class:`Positions`, and the ids of :class:`Ids`. NumPy hands
the class on to what is computed from them, and the kernel carries it through state and messages.
Only ``Positions`` are taken at their word. Any other number that is also an id is suspect.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from sparkgraph.engine.blocks.block import Block
from sparkgraph.errors import ProgramError
from sparkgraph.values.arrays import Array
from sparkgraph.values.conversion import to_numpy

#: The class of an array, if it is one of the two below.
Origin = type["_Traced"] | None

_REMEDY = (
    "Use values of v.position, and mask the entries that stand for none. If they are positions "
    "that were made in another way, say so with v.as_positions(values)."
)
#: Functions that give some of their arguments' values, and from which argument on.
_PICKING: dict[Any, int] = {np.where: 1, np.select: 1, np.choose: 1} | dict.fromkeys(
    (np.concatenate, np.stack, np.hstack, np.vstack, np.column_stack), 0
)
#: Functions that take only the shape of their argument.
_SHAPING = (np.full_like, np.zeros_like, np.ones_like, np.empty_like)


class _Traced(np.ndarray[Any, Any]):
    """An array whose class survives arithmetic and selection, but no comparison."""

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if array.ndim == 0 else traced(array, type(self))

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        result = super().__array_function__(function, types, arguments, options)
        if function in _PICKING and isinstance(result, np.ndarray) and not np.ma.isMA(result):
            return traced(result, _origin_of_all(arguments[_PICKING[function] :]))
        return np.asarray(result) if function in _SHAPING else result

    def __setitem__(self, index: Any, values: Any) -> None:
        super().__setitem__(index, values)
        if isinstance(values, Ids):
            self.__class__ = Ids


class Positions(_Traced):
    """Numbers that come from ``v.position``."""

    __array_priority__ = 1.0


class Ids(_Traced):
    """Numbers that come from ids. What is made of both is of this class."""

    __array_priority__ = 2.0


def are_confusable(block: Block) -> bool:
    """Whether ids could pass for positions. The built-in algorithms keep no mirrors' ids."""
    kind = block.edges.local_ids.type
    return bool(
        pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)
    )


def traced(values: Array, origin: Origin) -> Array:
    """A view of an array without a mask, which has the class of its origin."""
    return values.view(np.ndarray if origin is None or values.dtype == bool else origin)


def origin_of(values: Any) -> Origin:
    kind = type(values.data if np.ma.isMA(values) else values)
    return kind if issubclass(kind, _Traced) else None


def strongest(origins: Iterable[Origin]) -> Origin:
    """The class of an array that is computed from arrays of these classes. ``Ids`` prevails."""
    found = set(origins)
    return Ids if Ids in found else Positions if Positions in found else None


def _origin_of_all(values: Any) -> Origin:
    if isinstance(values, list | tuple):
        return strongest(map(_origin_of_all, values))
    return origin_of(values)


def require_positions(positions: Array, block: Block, what: str) -> None:
    """Refuse values that are no integers, or lie outside the graph."""
    wrong = np.ones(len(positions), bool)
    if positions.dtype.kind in "iu":
        wrong = (positions < 0) | (positions >= block.vertex_count)
    if wrong.any():
        raise ProgramError(
            f"{what} takes positions, not ids, and holds {positions[wrong][:1].tolist()[0]!r}, the "
            f"position of no vertex. {_REMEDY}"
        )


def require_traced(values: Array, what: str) -> None:
    """Refuse a result column that could hold ids as well as positions."""
    if origin_of(values) is not Positions and np.ma.count(values):
        raise ProgramError(
            f"{what} takes positions, not ids, and its values do not come from v.position. A "
            f"column of ids needs no place in references. {_REMEDY}"
        )


def by_owner_of_id(numbers: Array, block: Block) -> Iterator[tuple[int, Array]]:
    """Cut ascending numbers by the block that would hold them if they were ids."""
    cuts = numbers.searchsorted(to_numpy(block.bounds))
    return ((owner, part) for owner, part in enumerate(np.split(numbers, cuts)) if len(part))


def require_one_meaning(numbers: Array, block: Block) -> None:
    """Refuse a receiver that is the position of one vertex, and the id of another in this block."""
    ids = to_numpy(block.ids)
    rows = ids.searchsorted(numbers).clip(max=len(ids) - 1)
    if len(both := numbers[(ids[rows] == numbers) & (rows + block.start != numbers)]):
        raise ProgramError(
            f"Message.to takes positions, not ids, and holds {both[0]}, which is the id of one "
            "vertex and the position of another. To send along the edge, return the value alone; "
            f"to send to ids, write a Program or a ScatterGather. {_REMEDY}"
        )
