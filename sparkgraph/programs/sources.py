"""The vertices that a caller names as sources, and where they lie in the blocks."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import pyarrow as pa
from pyspark.sql.types import DataType, StructType

from sparkgraph.arguments import require_number
from sparkgraph.errors import ArgumentError
from sparkgraph.values import ids
from sparkgraph.values.arrays import Array
from sparkgraph.values.conversion import (
    MISFIT,
    arrow_type,
    first_failing,
    is_column,
    is_frame,
    show,
)
from sparkgraph.values.given import as_ids, plain


class Block(Protocol):
    """What finding vertices needs of a block."""

    number: int
    ids: pa.Array
    bounds: pa.Array
    columns: dict[str, pa.Array]


@dataclass
class Sources:
    """Distinct source ids, sorted, with weights that sum to 1. Errors call one a ``role``."""

    ids: pa.Array
    weights: Array
    role: str

    @classmethod
    def of(cls, given: Any, id_type: DataType, role: str = "source") -> Sources:
        """Parse one id, several, or weights by id. Where ids are structs, a tuple is one id."""
        if isinstance(given, Sources):
            return given
        if is_frame(given) or is_column(given):
            raise ArgumentError(f"Without a Graph, a {role} must be an id or a list of ids.")
        given = plain(given) if isinstance(given, np.ndarray | np.void) else given
        one_struct = isinstance(id_type, StructType) and (
            (isinstance(given, tuple) and len(given) == len(id_type) and _fits([given], id_type))
            or (isinstance(given, Mapping) and set(given) == set(id_type.names))
        )
        is_text = isinstance(given, str | bytes | bytearray)
        if one_struct or is_text or not hasattr(given, "__iter__"):
            given = [given]
        named = list(given)
        if not named:
            raise ArgumentError(f"The list of {role}s is empty. Name at least one vertex.")
        ranks, distinct = ids.rank(named_ids(named, id_type, role))
        shares = np.zeros(len(distinct))
        shares[ranks] = _scaled(list(given.values()), role) if isinstance(given, Mapping) else 1
        return cls(distinct, np.maximum(shares / shares.sum(), math.ulp(0)), role)

    def __len__(self) -> int:
        return len(self.ids)

    def find(self, block: Block) -> tuple[Array, Array]:
        """The sources in a block, and their rows there. One that is no vertex is an error."""
        mine = np.flatnonzero(ids.owners(self.ids, block.bounds) == block.number)
        rows = ids.find(self.ids.take(mine), block.ids)
        if (rows < 0).any():
            raise no_vertex(self.role, show(self.ids, mine[np.argmin(rows)]))
        return mine, rows

    def within(self, block: Block) -> Array:
        """Each vertex's weight as a source, which is 0 for other vertices."""
        mine, rows = self.find(block)
        weights = np.zeros(len(block.ids))
        weights[rows] = self.weights[mine]
        return weights


def no_vertex(role: str, shown: str) -> ArgumentError:
    return ArgumentError(f"The {role} {shown} is not a vertex. Name one that the graph has.")


def named_ids(named: list[Any], id_type: DataType, role: str) -> pa.Array:
    """The ids that a caller names, as the graph holds them. One of another type is an error."""
    kind = arrow_type(id_type)
    try:
        return as_ids(named, kind)
    except MISFIT:
        bad = named[first_failing(named, lambda some: as_ids(some, kind))]
        raise ArgumentError(
            f"The {role} {bad!r} is not a vertex: the ids are of type {id_type.simpleString()}, "
            "and none is null or NaN."
        ) from None


def _scaled(weights: list[Any], role: str) -> Array:
    """The weights, divided by a power of two so that their sum cannot overflow."""
    for weight in weights:
        number = int(weight) if isinstance(weight, bool) else weight
        require_number(f"A {role}'s weight", number, "a positive number", lambda x: x > 0)
    numbers = np.array(weights, np.float64)
    return np.asarray(np.ldexp(numbers, -math.frexp(numbers.max())[1]))


def required(source: Any) -> Any:
    """Make a source of None an error. A program would take it to mean every vertex."""
    return [None] if source is None else source


def _fits(named: list[Any], id_type: DataType) -> bool:
    try:
        as_ids(named, arrow_type(id_type))
    except MISFIT:
        return False
    return True
