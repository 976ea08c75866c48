"""The state of an array program in one block, and the checks on what is stored in it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from sparkgraph.engine.blocks.block import Block
from sparkgraph.errors import ProgramError
from sparkgraph.programs.arrays import positions
from sparkgraph.programs.arrays.views import Vertices, per_row
from sparkgraph.values.arrays import Array
from sparkgraph.values.conversion import MISFIT, from_numpy


@dataclass
class ArrayState:
    """A block's state: the program's ``columns``, and the other arrays that ``v`` is ``given``.

    ``senders`` is None while all vertices send.
    ``origins`` says which columns hold positions and which ids, where they could be confused.
    """

    columns: dict[str, Array]
    given: dict[str, Array]
    senders: Array | None
    origins: dict[str, positions.Origin] | None = None

    @property
    def own(self) -> dict[str, Array]:
        """The columns as the program sees them."""
        if self.origins is None:
            return self.columns
        return {name: positions.traced(v, self.origins[name]) for name, v in self.columns.items()}

    @property
    def readable(self) -> dict[str, Array]:
        return self.given | self.own


class Updated:
    """``v`` as it will be once the gathered values are stored."""

    def __init__(self, old: Vertices, new: dict[str, Array]) -> None:
        self._old, self._new = old, new

    def __getitem__(self, name: str) -> Any:
        return self._new[name] if name in self._new else self._old[name]

    __getattr__ = __getitem__


def unmasked(value: Any, count: int, name: str, phase: str) -> Array:
    """A state column of ``count`` entries, from what a function gave. Masks are an error."""
    values = per_row(value, count, f"Column {name!r} from {phase}")
    if np.ma.is_masked(values):
        raise ProgramError(
            f"{phase} gave masked values for {name!r}, but state cannot be null. Store a value "
            "such as infinity, and mask it in result."
        )
    return np.asarray(values)


def fitted_to(value: Any, column: Array, count: int, name: str) -> Array:
    """Gathered values as a copy in their column's type, unless that would change them."""
    values = unmasked(value, count, name, "gather")
    if values.shape[1:] == column.shape[1:] and np.can_cast(
        values.dtype, column.dtype, "same_kind"
    ):
        fitted = values.astype(column.dtype)
        if values.dtype == column.dtype or values.dtype.kind not in "iu":
            return fitted
        with np.errstate(invalid="ignore"):  # An integer must come back as it was.
            if ((fitted == values) & (fitted.astype(values.dtype) == values)).all():
                return fitted
    raise ProgramError(
        f"gather gave {name!r} values of type {values.dtype}{list(values.shape[1:]) or ''} that do "
        f"not fit its type {column.dtype}{list(column.shape[1:]) or ''}. Have initial give it the "
        "type that it will need, as 0.0 does for a float."
    )


def rows_differ(old: Array, new: Array) -> Array:
    """Which vertices have another value in a state column than they had."""
    differs = old != new
    if old.dtype.kind == "f":
        differs &= (old == old) | (new == new)  # NaN is the same as NaN.
    return np.asarray(differs if differs.ndim == 1 else differs.reshape(len(old), -1).any(axis=1))


def result_column(block: Block, name: str, values: Array) -> pa.Array:
    """A result column in Arrow, or an error that names it."""
    is_time = values.dtype.kind == "M" and values.dtype != "datetime64[D]"
    zone = _zone(block, name) if is_time else "UTC"
    try:
        return from_numpy(values, zone)
    except MISFIT as error:
        raise ProgramError(
            f"Column {name!r} cannot become a Spark column: {error}. Its values must be of one "
            "type that Spark has."
        ) from None


def _zone(block: Block, name: str) -> str | None:
    """NumPy's times have no zone, so a result's are of the kind that the program was given."""
    given = [block.ids, *block.columns.values(), *block.edges.columns.values()]
    zones = {each.type.tz and "UTC" for each in given if pa.types.is_timestamp(each.type)}
    if len(zones) > 1:
        raise ProgramError(
            f"Column {name!r} holds times, and the graph has both timestamp and timestamp_ntz "
            "columns, which NumPy cannot tell apart. Cast them to one type, or name those of one "
            "in vertex_columns and edge_columns."
        )
    return next(iter(zones), "UTC")
