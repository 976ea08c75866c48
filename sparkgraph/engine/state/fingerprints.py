"""Digests that are equal, in any process, for the same rows and for the same program."""

from __future__ import annotations

import copyreg
import hashlib
import sys
import types
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import DataType

from sparkgraph.values.conversion import column, exact_json, is_column, is_scalar

#: Code from these is known by its name. Any other code is read.
_LIBRARIES = {*sys.stdlib_module_names, "numpy", "pandas", "pyarrow", "pyspark", "scipy"}
_LIBRARIES = (_LIBRARIES | {"sparkgraph"}) - {"__main__"}
#: What Python itself puts in a class, at times only later.
_INCIDENTAL = {"__doc__", "__firstlineno__", "__module__", "__slotnames__", "_abc_impl"}


def of_rows(frame: DataFrame) -> DataFrame:
    """One row that depends on all of a frame's rows, but not on their order."""
    hashed = of_row([(column(field.name), field.dataType) for field in frame.schema.fields])
    total = F.sum(hashed.cast("decimal(20)")).cast("string")
    return frame.agg(F.count("*").alias("rows"), total.alias("digest"))


def of_row(values: Iterable[tuple[Column, DataType]]) -> Column:
    """A long that depends on some values of any types."""
    parts = []
    for value, kind in values:
        if is_scalar(kind):
            parts += [value, value.isNull()]
        else:  # Spark hashes no maps, and skips the nulls inside a value.
            parts.append(exact_json(F.struct(value)))
    return F.xxhash64(*parts)


def of_value(value: Any) -> str:
    """A digest of data and of code, with the variables and the other code that it uses.

    A pickle would not do: it names importable code without reading it, and varies by process.
    """
    return _Reader().digest(value).hex()


class _Reader:
    def __init__(self) -> None:
        #: Each value is held beside its digest, so that its id is not used again.
        self._seen: dict[int, tuple[Any, bytes]] = {}

    def digest(self, value: Any) -> bytes:
        if type(value) in (type(None), bool, int, float, complex, str, bytes):
            return hashlib.sha256(ascii(value).encode()).digest()
        if id(value) not in self._seen:
            self._seen[id(value)] = value, b"itself"
            parts = [self.digest(part) for part in _parts(value)]
            parts = sorted(parts) if isinstance(value, set | frozenset) else parts
            self._seen[id(value)] = value, hashlib.sha256(b"".join(parts)).digest()
        return self._seen[id(value)][1]


def _parts(value: Any) -> list[Any]:
    kind = type(value)
    if kind in (tuple, list) or isinstance(value, set | frozenset):
        return [kind.__name__, *value]
    if kind in (dict, types.MappingProxyType):
        return ["dict", *value.items()]
    if isinstance(value, types.FunctionType):
        return _function(value)
    if isinstance(value, types.CodeType):
        table = getattr(value, "co_exceptiontable", None)
        return [value.co_code, value.co_consts, value.co_names, value.co_varnames, table]
    if isinstance(value, type):
        own = {name: each for name, each in vars(value).items() if name not in _INCIDENTAL}
        return [
            value.__qualname__,
            *([] if _is_known(value.__module__) else [value.__bases__, own]),
        ]
    if isinstance(value, types.ModuleType):
        return [value.__name__]
    if isinstance(value, staticmethod | classmethod | property):
        return [kind, value.fget if isinstance(value, property) else value.__func__]
    if isinstance(value, pa.Array):
        return [str(value.type), value.to_pylist()]
    return [repr(value)] if is_column(value) else [kind, *_state(value)]


def _function(function: types.FunctionType) -> list[Any]:
    cells = [_contents(cell) for cell in function.__closure__ or ()]
    parts = [function.__qualname__, function.__defaults__, function.__kwdefaults__, cells]
    if _is_known(function.__globals__.get("__name__", "")):
        return parts
    names = sorted(set(_names(function.__code__)))
    return [*parts, function.__code__, vars(function), list(_used(function.__globals__, names, []))]


def _contents(cell: types.CellType) -> Any:
    return None if cell == types.CellType() else cell.cell_contents


def _names(code: types.CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, types.CodeType):
            yield from _names(inner)


def _used(scope: Mapping[str, Any], names: list[str], entered: list[Any]) -> Iterator[Any]:
    """What the names stand for in a scope, and in the user's modules that they lead to."""
    for name in filter(scope.__contains__, names):
        yield name, (found := scope[name])
        is_module = isinstance(found, types.ModuleType)
        if is_module and not _is_known(found.__name__) and found not in entered:
            yield from _used(vars(found), names, [*entered, found])


def _state(value: Any) -> list[Any]:
    """What pickling would store. A lock, a connection or a handle into the JVM has nothing."""
    if type(value).__module__.startswith(("py4j", "logging")):
        return []
    try:
        reduce = copyreg.dispatch_table.get(type(value))
        reduced = reduce(value) if reduce else value.__reduce_ex__(2)
    except Exception:
        return []
    if isinstance(reduced, str):
        return [reduced, getattr(value, "__wrapped__", None)]
    return [*reduced[:3], *(items and list(items) for items in reduced[3:5])]


def _is_known(module: str | None) -> bool:
    return (module or "").partition(".")[0] in _LIBRARIES
