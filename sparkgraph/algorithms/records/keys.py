"""The keys by which records match: as the user gives them, and their values in a block."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from sparkgraph.arguments import require_column
from sparkgraph.errors import ArgumentError
from sparkgraph.programs.frame_arguments import analyzed
from sparkgraph.programs.frames import can_be_id
from sparkgraph.values.arrays import Array
from sparkgraph.values.conversion import column, is_column

#: A column's name, an expression, or a list of them that must all be equal.
GivenKey = str | Column | Sequence[str | Column]

#: Nothing but spaces of any script, control characters, and marks of no width.
_BLANK = r"^[\p{Z}\p{Cc}\p{Cf}]*$"


@dataclass(frozen=True)
class Key:
    """``name`` is for people to read, and ``columns`` are the vertex columns of its parts."""

    name: str
    columns: tuple[str, ...]

    def values(self, columns: Mapping[str, pa.Array]) -> tuple[Array, pa.Array]:
        """The rows that have a value, in order and once for each, and those values."""
        arrays = [columns[name] for name in self.columns]
        rows = np.arange(len(arrays[0]), dtype=np.int32)
        if pa.types.is_list(arrays[0].type):
            rows = rows.repeat(arrays[0].value_lengths().fill_null(0).to_numpy())
            arrays = [arrays[0].flatten()]
        parts = [part for each in arrays for part in _parts(each)]
        present = np.logical_and.reduce([_is_present(each) for each in parts])
        parts = [each.filter(pa.array(present)) for each in parts]
        if len(parts) == 1:
            return rows[present], parts[0]
        return rows[present], pa.StructArray.from_arrays(parts, list(map(str, range(len(parts)))))


def parse(records: DataFrame, keys: Any) -> tuple[list[Key], dict[str, Column]]:
    """The keys, and by name the columns that Spark must add to the records for them."""
    listed = keys if isinstance(keys, list | tuple) else [keys]
    groups = [each if isinstance(each, list | tuple) else [each] for each in listed]
    if not (groups and all(groups)):
        raise ArgumentError(
            f"keys must name at least one column for each key, and is {keys!r}. An example is "
            "['email', ['name', 'postcode']]."
        )
    added: dict[str, Column] = {}
    parsed = []
    for group in groups:
        names, columns = zip(*(_part(records, p, len(group), added) for p in group), strict=True)
        parsed.append(Key(", ".join(names), columns))
    return parsed, added


def _part(records: DataFrame, given: Any, parts: int, added: dict[str, Column]) -> tuple[str, str]:
    """The name of one of a key's ``parts``, and its column, which may have to be ``added``."""
    if not (is_column(given) or isinstance(given, str)):
        raise ArgumentError(f"A key is a name, a Column or a list of them, not {given!r}.")
    stored = None if is_column(given) else require_column(given, records.columns, "records")
    value = given if stored is None else column(stored)
    rule = f"A key must be an expression over the columns {', '.join(records.columns)}"
    field = analyzed(lambda: records.select(value), rule).schema[0]
    kind = field.dataType
    if isinstance(kind, T.ArrayType) and parts == 1:
        kind, value, stored = kind.elementType, F.array_distinct(value), None
    if field.dataType == T.NullType():
        kind, value, stored = T.StringType(), value.cast("string"), None
    if not can_be_id(kind):
        raise ArgumentError(
            f"The key {field.name} is of type {field.dataType.simpleString()}. Cast it to a "
            "number, a plain string, binary, a date, a timestamp or a struct of those. An array of "
            "them can be a key by itself."
        )
    if stored is None or stored.lower() == "id":
        added[stored := f"sparkgraph_key_{len(added)}"] = value
    return field.name, stored


def _parts(values: pa.Array) -> Iterator[pa.Array]:
    """A struct's fields at any depth, or else the values themselves. Minus zero becomes zero."""
    if pa.types.is_struct(values.type):
        yield from (part for field in values.flatten() for part in _parts(field))
    elif pa.types.is_floating(values.type):
        yield pc.add(values, pa.scalar(0, values.type))
    else:
        yield values


def _is_present(values: pa.Array) -> Array:
    """Which are not null, NaN, empty or blank."""
    present = ~values.is_null(nan_is_null=True).to_numpy(zero_copy_only=False)
    if values.type == pa.binary():
        present &= pc.binary_length(values).fill_null(0).to_numpy() > 0
    elif values.type == pa.string():  # Most begin with a visible ASCII character.
        doubtful = pc.or_(pc.less(values, "!"), pc.greater(values, "\x7e")).fill_null(False)
        blank = pc.match_substring_regex(values.filter(doubtful), _BLANK)
        present[doubtful.to_numpy(zero_copy_only=False)] = ~blank.to_numpy(zero_copy_only=False)
    return np.asarray(present)
