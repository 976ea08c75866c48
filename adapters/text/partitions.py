"""The columns that ``key=value`` directories hold, and their types.

A directory's name does not say whether ``7`` is a number or text. So a partitioned write leaves one
record of all its columns beside its topmost partitions. For one partition column that is
``.sparkgraph/_/_/UUID.record``, and each further column adds a ``_``. The ``*`` of Spark's readers
matches hidden names, and no pattern that finds the part files reaches that deep. Every later
release must read what this one writes.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from urllib.parse import unquote

from pyspark.sql import Column
from pyspark.sql import functions as F
from pyspark.sql import types as T

from sparkgraph.adapters.text import numbers
from sparkgraph.adapters.text.parsing import parsed
from sparkgraph.adapters.text.recorded import Record, recorded
from sparkgraph.errors import StorageError
from sparkgraph.io.commit.job_files import RECORDS, SPARK_UUID
from sparkgraph.io.input_files import InputFile
from sparkgraph.storage import FileSystem, paths
from sparkgraph.storage.parallel import in_parallel

#: How Hive and Spark spell a null in a directory's name.
NULL = "__HIVE_DEFAULT_PARTITION__"

_UUID = re.compile(SPARK_UUID)


@dataclass(frozen=True)
class Partitions:
    """The ``columns`` of the directories between ``base`` and a file, from the top down.

    ``record`` is that of a partitioned write there, and ``is_own`` says that it wrote this file.
    """

    base: str
    columns: tuple[T.StructField, ...]
    record: Record | None
    is_own: bool

    @property
    def names(self) -> list[str]:
        return [field.name for field in self.columns]

    @property
    def time_zone(self) -> str:
        """That of the timestamps in the directories' names, if there are any."""
        has_times = any(isinstance(field.dataType, T.TimestampType) for field in self.columns)
        return self.record.time_zone if self.record and has_times else ""

    def value(self, name: str, text: Column) -> Column:
        """A column's value, from its text in a directory's name."""
        kind = self.columns[self.names.index(name)].dataType
        return parsed(text, kind, self.time_zone)

    def text(self, name: str, uri: Column) -> Column:
        """A column's text, from a file's URI, for scans that know nothing of partitions."""
        depth = len(self.columns) - self.names.index(name)
        directory = F.substring_index(F.substring_index(uri, "/", -1 - depth), "/", 1)
        text = F.regexp_replace(_unescaped(directory), r"\A[^=]*=", "")
        return F.when(text != NULL, _unescaped(text))


def _unescaped(text: Column) -> Column:
    lone = F.regexp_replace(text, "%(?![0-9A-Fa-f]{2})", "%25")
    return F.url_decode(F.replace(lone, F.lit("+"), F.lit("%2B")))


def write_record(
    system: FileSystem, root: str, depth: int, parts: Iterable[str], record: Record
) -> None:
    """Leave the record of some part files, which lie ``depth`` partitions below ``root``."""
    for name in set(filter(None, map(_record_name, parts))):
        system.write(paths.join(_record_directory(root, depth), name), record.encode())


def _record_directory(root: str, depth: int) -> str:
    return paths.join(root, RECORDS, *"_" * (depth + 1))


def _record_name(part: str) -> str:
    return f"{found[0]}.record" if (found := _UUID.search(paths.name(part))) else ""


def partitions_of(files: Sequence[InputFile]) -> list[Partitions | None]:
    """Each file's partitions, if it lies in any.

    Those of a recorded write count even above the directory that was named. A column that no record
    describes is a long if that changes none of its values, and else text.
    """
    own = _own_records(files)
    roots = dict(own.values())
    found = {}
    for file in files:
        root = own[file][0] if file in own else next((d for d in _above(file) if d in roots), "")
        bases = [root, file.directory[0] if file.directory and file.partitions else ""]
        if base := min(filter(None, bases), key=len, default=""):
            found[file] = base, own[file][1] if file in own else roots.get(root)
    values = {file: dict(_values(base, file)) for file, (base, _) in found.items()}
    kinds = _types(values.values(), [record for _, record in set(own.values())])
    result = {}
    for file, (base, record) in found.items():
        columns = tuple(T.StructField(name, kinds[name]) for name in values[file])
        result[file] = Partitions(base, columns, record, file in own)
    return [result.get(file) for file in files]


def _above(file: InputFile) -> Iterator[str]:
    """The directories that the file could be in a partition of, nearest first."""
    directory = paths.parent(file.path)
    while "=" in paths.name(directory):
        yield (directory := paths.parent(directory))


def _own_records(files: Sequence[InputFile]) -> dict[InputFile, tuple[str, Record]]:
    """The root and the record of each file that a partitioned write left."""
    candidates = [
        (file, root, _record_directory(root, depth))
        for file in files
        for depth, root in enumerate(_above(file), 1)
        if _record_name(file.path)
    ]
    systems = {directory: file.system for file, _, directory in candidates}
    named = {file.directory[0] for file in files if file.directory}

    def names(directory: str) -> set[str]:
        try:
            return set(systems[directory].names(directory))
        except StorageError:
            if named.intersection(paths.lineage(directory)):
                raise
            return set()  # Access may be granted for one partition only.

    def read(path: str) -> Record:
        return Record.decode(systems[paths.parent(path)].read(path), path)

    listed = dict(zip(systems, in_parallel(names, systems), strict=True))
    places = {
        file: (root, paths.join(directory, name))
        for file, root, directory in candidates
        if (name := _record_name(file.path)) in listed[directory]
    }
    distinct = list({path for _, path in places.values()})
    records = dict(zip(distinct, in_parallel(read, distinct), strict=True))
    return {file: (root, records[path]) for file, (root, path) in places.items()}


def _values(base: str, file: InputFile) -> Iterator[tuple[str, str]]:
    for directory in filter(None, file.path.removeprefix(base).split("/")[:-1]):
        name, _, value = directory.partition("=")
        yield unquote(name), unquote(value)


def _types(values: Iterable[dict[str, str]], records: list[Record]) -> dict[str, T.DataType]:
    texts: dict[str, set[str]] = {}
    for name, text in (item for each in values for item in each.items()):
        texts.setdefault(name, set()).add(text)
    kinds: dict[str, T.DataType] = {}
    for name, seen in texts.items():
        stated = {each.schema[name].dataType for each in records if name in each.schema.names}
        if not stated and all(re.fullmatch(numbers.CANONICAL, text) for text in seen - {NULL}):
            stated = {T.LongType()}
        kinds[name] = stated.pop() if len(stated) == 1 else T.StringType()
    return kinds


@dataclass(frozen=True)
class _PartitionedRecord(Record):
    """A record whose schema has the ``partitions``' columns among those of the files."""

    partitions: Partitions | None = None

    def value(self, position: int, text: Column) -> Column:
        name = self.schema.names[position]
        if self.partitions and name in self.partitions.names:
            return self.partitions.value(name, text)
        return super().value(position, text)


def records_with_partitions(
    files: Sequence[InputFile], partitions: Sequence[Partitions | None] | None = None
) -> list[Record | None]:
    """The record of each text file, if it has one, with the columns of its partitions."""
    found = dict(zip(files, partitions or partitions_of(files), strict=True))
    others = [file for file, each in found.items() if not (each and each.is_own)]
    beside = dict(zip(others, recorded(others), strict=True))
    return [
        _completed(beside.get(file), each) if each else beside[file] for file, each in found.items()
    ]


def _completed(beside: Record | None, partitions: Partitions) -> Record | None:
    """``beside`` is the record of a write straight into one partition's directory."""
    record, names = partitions.record if partitions.is_own else beside, partitions.names
    if record is None:
        return None
    if beside and (beside.format not in ("csv", "json") or set(names) & set(beside.schema.names)):
        return None
    stored = [field for field in record.schema if field.name not in names]
    fields = {field.name: field for field in (*stored, *partitions.columns)}
    order = partitions.record.schema.names if partitions.record else []
    if [name for name in order if name not in names] == [field.name for field in stored]:
        fields = {name: fields[name] for name in (*order, *fields) if name in fields}
    options = (*record.options, ("basepath", partitions.base))
    whole = replace(record, schema=T.StructType(list(fields.values())), options=options)
    return _PartitionedRecord(**vars(whole), partitions=partitions)
