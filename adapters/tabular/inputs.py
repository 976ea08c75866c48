"""Vertices or edges in files and tables that Spark can read by itself."""

from __future__ import annotations

import functools
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace

from pyspark.sql import DataFrame, DataFrameReader, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T

from sparkgraph.adapters.text import numbers
from sparkgraph.adapters.text.partitions import Partitions, partitions_of
from sparkgraph.errors import InputError
from sparkgraph.io.column_names import Choice, distinct_names, pick_keys
from sparkgraph.io.input_files import (
    FileInput,
    InputFile,
    Paths,
    base_path,
    list_files,
    reading,
    spark_paths,
)
from sparkgraph.io.inputs import KEYS, InputContext, InputFormat, Reading, Role
from sparkgraph.storage.strict_reader import strict_reader
from sparkgraph.values.conversion import column


class Tabular(InputFormat):
    """Rows with named columns, of which one is the id or two are an edge's ends."""

    def __init__(self, *, id: Choice = None, src: Choice = None, dst: Choice = None) -> None:
        self.choices: dict[Role, tuple[Choice, ...]] = {"vertices": (id,), "edges": (src, dst)}

    @abstractmethod
    def _read(self, spark: SparkSession, role: Role) -> Reading | None:
        """The rows under their own names, or None if there is nothing to take names from."""

    def _keys(self, columns: list[str], role: Role) -> list[str]:
        return [columns[i] for i in pick_keys(columns, self.choices[role], self)]

    def load(self, context: InputContext) -> Reading:
        role, keys = context.role, KEYS[context.role]
        with reading(self):
            result = self._read(context.spark, role)
            if result is None:
                empty = context.spark.range(0).selectExpr(*(f"id AS {key}" for key in keys))
                return Reading(empty, notes=(f"{self} has no rows.",))
            columns = result.frame.columns
        picked = self._keys(columns, role)
        order = picked + [name for name in columns if name not in picked]
        names = distinct_names([*keys, *order[len(keys) :]])
        origins = ", ".join(f"{key} from {name!r}" for key, name in zip(keys, picked, strict=True))
        frame = result.frame.select(*map(column, order)).toDF(*names)
        return replace(result, frame=frame, notes=(f"{self}: {origins}.", *result.notes))


class TableInput(Tabular):
    """A table or view of the catalog: Hive, Delta, Iceberg or any other that the session has.

    Args:
        name: As in SQL, such as ``sales.calls``.
        id, src, dst: The columns of the vertices' id, or of the edges' ends, by name or by
            position from 0. By default those with usual names. All others are kept.
    """

    def __init__(
        self, name: str, *, id: Choice = None, src: Choice = None, dst: Choice = None
    ) -> None:
        super().__init__(id=id, src=src, dst=dst)
        self.name = name

    def __str__(self) -> str:
        return f"the table {self.name}"

    def _read(self, spark: SparkSession, role: Role) -> Reading:
        return Reading(spark.table(self.name))


class TabularFiles(FileInput, Tabular):
    """The base of the inputs that read files of one of Spark's formats, partitioned or not."""

    format: str

    def __init__(
        self, path: Paths, *, id: Choice = None, src: Choice = None, dst: Choice = None
    ) -> None:
        FileInput.__init__(self, path)
        Tabular.__init__(self, id=id, src=src, dst=dst)

    def _reader(self, spark: SparkSession) -> DataFrameReader:
        # Without merging, a column that the first file lacks would vanish.
        return strict_reader(spark).format(self.format).option("mergeSchema", "true")

    def _read(self, spark: SparkSession, role: Role) -> Reading | None:
        files = list_files(spark, self.paths)
        if not files:
            return None
        partitions = partitions_of(files)
        if not any(each and each.record for each in partitions):
            return Reading(self._scan(spark, files, role))
        groups: dict[str | None, tuple[Partitions | None, list[InputFile]]] = {}
        for file, each in zip(files, partitions, strict=True):
            groups.setdefault(each.base if each else None, (each, []))[1].append(file)
        return Reading(self._united([self._scan_recorded(spark, *g) for g in groups.values()]))

    def _scan_recorded(
        self, spark: SparkSession, partitions: Partitions | None, files: list[InputFile]
    ) -> DataFrame:
        """Files below one directory, with their partitions' columns as they were written."""
        reader, patterns = self._reader(spark), spark_paths(files)
        if partitions is None:
            return reader.load(patterns)
        schema = reader.option("basePath", partitions.base).load(patterns).schema
        frame = reader.schema(as_text(schema, partitions.names)).load(patterns)
        values = {name: column(name) for name in schema.names}
        values |= {name: partitions.value(name, column(name)) for name in partitions.names}
        first = partitions.record.schema.names if partitions.record else []
        order = dict.fromkeys(name for name in (*first, *values) if name in values)
        return frame.select(*(values[name].alias(name) for name in order))

    def _united(self, frames: list[DataFrame]) -> DataFrame:
        kinds: dict[str, str] = {}
        for name, kind in (each for frame in frames for each in frame.dtypes):
            if (other := kinds.setdefault(name.lower(), kind)) != kind:
                raise InputError(
                    f"The column {name!r} of {self} is {other} in some files and {kind} in others. "
                    "Read them as separate inputs."
                )
        return functools.reduce(lambda a, b: a.unionByName(b, allowMissingColumns=True), frames)

    def _scan(self, spark: SparkSession, files: list[InputFile], role: Role) -> DataFrame:
        reader = self._reader(spark).options(**base_path(files))
        frame = reader.load(spark_paths(files))
        named = [key for key in self._keys(frame.columns, role) if key in files[0].partitions]
        if not named:
            return frame
        # Spark would take the directories src=007 and src=7 for one number.
        frame = reader.schema(as_text(frame.schema, named)).load(spark_paths(files))
        return narrowed(frame, self, named)


class ParquetInput(TabularFiles):
    """Parquet files, partitioned or not. ``id``, ``src`` and ``dst`` are as for ``TableInput``."""

    format = "parquet"

    def _reader(self, spark: SparkSession) -> DataFrameReader:
        # Object stores keep no .crc files, and unasked, Spark reads a damaged page in silence.
        return super()._reader(spark).option("parquet.page.verify-checksum.enabled", "true")


class OrcInput(TabularFiles):
    """ORC files, partitioned or not. ``id``, ``src`` and ``dst`` are as for ``TableInput``."""

    format = "orc"


def as_text(schema: T.StructType, names: Sequence[str]) -> T.StructType:
    """The schema with these columns as strings."""
    return T.StructType(
        [T.StructField(f.name, T.StringType()) if f.name in names else f for f in schema]
    )


def narrowed(frame: DataFrame, where: object, keys: list[str]) -> DataFrame:
    """The frame with these columns of text ids as longs, if that changes none of them."""
    whole = [F.bool_and(numbers.matches(column(name), numbers.CANONICAL)) for name in keys]
    absent = [F.bool_or(column(name).isNull()) for name in keys]
    found = frame.agg(*whole, *absent).collect()[0]
    if any(found[len(keys) :]):
        raise InputError(f"A partition of {where} lacks its {' or '.join(keys)}. Correct it.")
    if False in found[: len(keys)]:
        return frame
    return frame.withColumns({name: column(name).cast("long") for name in keys})
