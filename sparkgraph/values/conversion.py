"""Moves values between Arrow, Python, NumPy and Spark's types without changing them."""

from __future__ import annotations

import contextlib
import datetime
import itertools
from collections.abc import Callable, Sequence
from typing import Any, SupportsInt

import numpy as np
import pyarrow as pa
from pyspark.sql import Column, Row
from pyspark.sql import functions as F
from pyspark.sql import types as T
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_type

from sparkgraph.values.arrays import Array

#: What Arrow raises for a value that does not fit a type.
MISFIT = (TypeError, ValueError, OverflowError, pa.ArrowException)

_SCALARS = (
    T.NumericType,
    T.BooleanType,
    T.BinaryType,
    T.DateType,
    T.TimestampType,
    T.TimestampNTZType,
)


def column(name: str) -> Column:
    """The column of exactly this name, whatever dots or backticks it holds."""
    return F.col(quoted(name))


def quoted(name: str) -> str:
    """A column's name as SQL."""
    return "`" + name.replace("`", "``") + "`"


def exact_json(value: Column, separator: str = " ") -> Column:
    """A nested value as JSON, with its times in UTC and to the microsecond.

    Spark's default has only milliseconds, and the session's time zone. ``separator`` stands between
    a date and its time. Stored digests depend on this text.
    """
    time = f"yyyy-MM-dd'{separator}'HH:mm:ss.SSSSSS"
    options = {"timestampFormat": f"{time}XXX", "timestampNTZFormat": time, "timeZone": "UTC"}
    return F.to_json(value, options)


# Before Spark 4, the classic classes and those of Spark Connect share no base.
def is_column(value: object) -> bool:
    return hasattr(type(value), "isNotNull")


def is_frame(value: object) -> bool:
    return hasattr(type(value), "createOrReplaceTempView")


def is_scalar(kind: T.DataType) -> bool:
    return isinstance(kind, _SCALARS) or kind == T.StringType()  # No other collation is equal.


def is_plain(kind: T.DataType) -> bool:
    """Whether values of a type cross into Python and back unchanged, on every Spark version."""
    if isinstance(kind, T.StructType):
        return bool(kind.fields) and all(is_plain(field.dataType) for field in kind.fields)
    if isinstance(kind, T.ArrayType):
        return is_plain(kind.elementType)
    if isinstance(kind, T.MapType):
        return is_scalar(kind.keyType) and is_plain(kind.valueType)
    return is_scalar(kind)


def nullable(kind: T.DataType) -> T.DataType:
    """The type with null allowed everywhere inside it."""
    if isinstance(kind, T.StructType):
        return T.StructType([T.StructField(f.name, nullable(f.dataType)) for f in kind.fields])
    if isinstance(kind, T.ArrayType):
        return T.ArrayType(nullable(kind.elementType))
    if isinstance(kind, T.MapType):
        return T.MapType(nullable(kind.keyType), nullable(kind.valueType))
    return kind


def arrow_type(kind: T.DataType) -> pa.DataType:
    """The Arrow type that the engine holds a plain type in. Instants are in UTC."""
    if isinstance(kind, T.StructType):
        return pa.struct([(field.name, arrow_type(field.dataType)) for field in kind.fields])
    if isinstance(kind, T.ArrayType):
        return pa.list_(arrow_type(kind.elementType))
    if isinstance(kind, T.MapType):
        return pa.map_(arrow_type(kind.keyType), arrow_type(kind.valueType))
    return pa.timestamp("us", "UTC") if kind == T.TimestampType() else to_arrow_type(kind)


def spark_schema(schema: pa.Schema) -> T.StructType:
    """The schema in Spark's types. Times without a zone stay so, on every Spark version."""
    return from_arrow_schema(schema, prefer_timestamp_ntz=True)


def to_python(array: pa.Array) -> list[Any]:
    """The values as PySpark would give them: a struct is a Row, and a map is a dict."""
    kind = array.type
    if pa.types.is_struct(kind):
        row = Row(*[field.name for field in kind])
        rows = zip(*map(to_python, array.flatten()), strict=True)
        valid = array.is_valid().to_pylist()
        return [row(*fields) if there else None for fields, there in zip(rows, valid, strict=True)]
    if pa.types.is_map(kind):
        return [None if pairs is None else dict(pairs) for pairs in array.to_pylist()]
    if pa.types.is_list(kind):
        items = iter(to_python(array.flatten()))
        lengths = array.value_lengths().to_pylist()
        return [None if n is None else list(itertools.islice(items, n)) for n in lengths]
    if is_numeric(kind) and not array.null_count:
        return list(array.to_numpy(zero_copy_only=False).tolist())
    return list(array.to_pylist())


def from_python(values: Sequence[Any], kind: pa.DataType) -> pa.Array:
    """An array of a given type. Raises one of ``MISFIT`` where a value would be changed."""
    if pa.types.is_integer(kind):  # Told the type, Arrow would cut 1.5 down to 1.
        array = pa.array(values)
        if array.type not in (pa.null(), kind) and not (
            pa.types.is_integer(array.type) or pa.types.is_floating(array.type)
        ):
            raise TypeError(f"{array.type} is not {kind}")
        return array.cast(kind)
    if pa.types.is_timestamp(kind) and kind.tz:  # PySpark's naive times are local; Arrow's, UTC.
        values = [v.astimezone() if isinstance(v, datetime.datetime) else v for v in values]
    return pa.array(values, kind)


def first_misfit(values: Sequence[Any], kind: pa.DataType) -> int:
    """The index of the first value that made :func:`from_python` fail."""
    return first_failing(values, lambda some: from_python(some, kind))


def first_failing(values: Any, convert: Callable[[Any], object]) -> int:
    """The index of the first value for which a conversion of them all raised one of ``MISFIT``."""
    low, high = 0, len(values)
    while high - low > 1:
        middle = (low + high) // 2
        try:
            convert(values[low:middle])
            low = middle
        except MISFIT:
            high = middle
    return low


def objects(values: Sequence[Any]) -> Array:
    """A flat array of Python objects, even if they are sequences."""
    return np.fromiter(values, object, len(values))


def compact(values: Sequence[Any]) -> Array:
    """An array whose ``tolist`` gives the values back. Plain numbers in it are not objects, which
    makes it several times quicker to sort and to pickle.
    """
    kinds = list(map(type, values))
    for kind, plain in ((float, pa.float64()), (int, pa.int64())):
        if kinds[:1] == [kind] and kinds.count(kind) == len(kinds):
            with contextlib.suppress(OverflowError):
                return np.array(pa.array(values, plain))
    return objects(values)


def to_numpy(array: pa.Array) -> Array:
    """Numbers, booleans and times as NumPy's own types, and anything else as Python objects."""
    if is_numeric(array.type) or pa.types.is_temporal(array.type):
        return np.asarray(array.to_numpy(zero_copy_only=False))
    return objects(to_python(array))


def from_numpy(array: Array, zone: str | None = "UTC") -> pa.Array:
    """An array of a type that Spark has. Masked values become null, and rows become lists.

    Times become instants, or without a ``zone`` Spark's ``timestamp_ntz``.
    """
    if array.ndim > 1:
        offsets = np.arange(len(array) + 1, dtype=np.int32) * np.int32(array.shape[1])
        entries = from_numpy(array.reshape(-1, *array.shape[2:]), zone)
        return pa.ListArray.from_arrays(offsets, entries)
    result = pa.array(array)
    if pa.types.is_timestamp(result.type):
        return result.cast(pa.timestamp("us", zone))
    return result.cast(pa.int64()) if pa.types.is_unsigned_integer(result.type) else result


def concat(arrays: Sequence[pa.Array], kind: pa.DataType) -> pa.Array:
    """Any number of arrays as a new one. The pickle of a slice would hold its whole array."""
    return pa.concat_arrays([pa.array([], kind), *arrays])


def show(array: pa.Array, index: SupportsInt) -> str:
    """One value, as an error message quotes it."""
    return repr(to_python(array.slice(int(index), 1))[0])


def is_numeric(kind: pa.DataType) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind) or kind == pa.bool_())
