"""A Delta table at a path, outside any catalog. Only Spark needs access to the path."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

from pyspark.errors import AnalysisException, IllegalArgumentException, PySparkException
from pyspark.sql import DataFrame, SparkSession

from sparkgraph.adapters.tabular.inputs import Tabular
from sparkgraph.adapters.tabular.partitioning import (
    partition_columns,
    partition_names,
    with_checked_values,
)
from sparkgraph.errors import ArgumentError, InputError, OutputError
from sparkgraph.io.column_names import Choice
from sparkgraph.io.committer import JobContext, OutputCommitter, Receipt
from sparkgraph.io.inputs import Reading, Role
from sparkgraph.io.output import OutputFormat
from sparkgraph.io.output_rows import Data, check_part
from sparkgraph.session.jvm import Py4JJavaError
from sparkgraph.storage import paths, spark_path
from sparkgraph.storage.base import first_line
from sparkgraph.storage.strict_reader import strict_reader

_SPARK_ERRORS = (Py4JJavaError, PySparkException)
_NO_PATH = ("PATH_NOT_FOUND", "DELTA_PATH_DOES_NOT_EXIST")
_NO_TABLE = (
    *_NO_PATH,
    "DELTA_TABLE_NOT_FOUND",
    "DELTA_MISSING_DELTA_TABLE",
    "DELTA_SCHEMA_NOT_SET",
)
_NO_DELTA = ("DATA_SOURCE_NOT_FOUND", "DELTA_CONFIGURE_SPARK_SESSION")
_CREATED_MEANWHILE = ("DELTA_PATH_EXISTS", "DELTA_PROTOCOL_CHANGED", "ProtocolChangedException")
_SET_UP = (
    "this session has no Delta Lake. Start it with the delta-spark package for its version of "
    "Spark in spark.jars.packages, with spark.sql.extensions set to "
    "io.delta.sql.DeltaSparkSessionExtension, and with spark.sql.catalog.spark_catalog set to "
    "org.apache.spark.sql.delta.catalog.DeltaCatalog."
)


class DeltaInput(Tabular):
    """The Delta table at a path. ``id``, ``src`` and ``dst`` are as for ``TableInput``.

    ``version`` is the number of a commit to read the table as of. By default it is the latest.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        id: Choice = None,
        src: Choice = None,
        dst: Choice = None,
        version: int | None = None,
    ) -> None:
        super().__init__(id=id, src=src, dst=dst)
        self.path, self.version = _table_path(path), version

    def __str__(self) -> str:
        return f"the Delta table at {self.path}"

    def _read(self, spark: SparkSession, role: Role) -> Reading:
        options = {} if self.version is None else {"versionAsOf": self.version}
        try:
            return Reading(_load(spark, self.path, **options))
        except _SPARK_ERRORS as error:
            if _is_one_of(error, _NO_DELTA):
                raise InputError(f"Cannot read {self}: {_SET_UP}") from error
            raise


class DeltaOutput(OutputFormat):
    """The Delta table at a path, created or changed in one of Delta's transactions.

    A directory that holds other files is refused in every mode. Columns are matched by name.

    Args:
        path: The table's directory.
        of: Whether a graph's ``"vertices"`` or its ``"edges"`` are written.
        partition_by: A column, or a list of them, to partition a new table by. A table that exists
            keeps its partitioning.
        options: Go to Delta's writer, such as ``overwriteSchema``, ``mergeSchema`` or
            ``replaceWhere``.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        of: str = "vertices",
        partition_by: str | Sequence[str] | None = None,
        **options: Any,
    ) -> None:
        self.path, self.of, self.options = _table_path(path), check_part(of), options
        self.partition_by = partition_names(partition_by, options)
        if any(key.lower() == "mode" for key in options):
            raise ArgumentError("DeltaOutput has no option 'mode'. It is an argument of write.")

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.path!r})"

    def select(self, data: Data) -> DataFrame:
        return with_checked_values(super().select(data), self.partition_by)

    def get_output_committer(self) -> OutputCommitter:
        return _DeltaCommitter(self)

    def stage(
        self, rows: DataFrame, job: JobContext, committer: OutputCommitter, output: int
    ) -> list[Receipt]:
        return [Receipt(output, 0, rows)]  # Delta stages and commits in one call.


class _DeltaCommitter(OutputCommitter):
    def __init__(self, output: DeltaOutput) -> None:
        self.output, self.path = output, output.path

    def __str__(self) -> str:
        return f"the Delta table at {self.path}"

    def check(self, job: JobContext) -> bool:
        try:
            exists = self._exists(job.spark)
        except _SPARK_ERRORS as error:
            why = _SET_UP if _is_one_of(error, _NO_DELTA) else first_line(error)
            raise OutputError(f"Cannot write {self}: {why}") from error
        return job.may_write({f"The Delta table at {self.path}": exists})

    def _exists(self, spark: SparkSession) -> bool:
        """Whether the table is there. Raises if something else is."""
        is_loaded = self._loads(spark, self.path)
        may_be_partition = "=" in self.path.rstrip("/").rpartition("/")[2]
        if is_loaded and not may_be_partition:
            return True
        if _files(spark, paths.join(self.path, "_delta_log")) is not None:
            return is_loaded  # A first write that failed leaves files, and a log without commits.
        if may_be_partition:  # Delta would start a second table in a partition of the first.
            self._loads(spark, paths.join(self.path, "below"))
        if others := _files(spark, self.path):
            raise OutputError(
                f"Cannot write {self}: it is no Delta table, and holds {others[0]}. Name a "
                "directory of its own for the table, or first move or delete what is there."
            )
        return False

    def _loads(self, spark: SparkSession, path: str) -> bool:
        """Whether a path is a table or one of its partitions. Raises if it is elsewhere in one."""
        try:
            _load(spark, path)
        except _SPARK_ERRORS as error:
            if _is_one_of(error, ["DELTA_INVALID_PARTITION_PATH"]):
                raise OutputError(
                    f"{self.path} lies inside a Delta table. Name that table's own directory, or "
                    "one outside it."
                ) from error
            if _is_one_of(error, _NO_TABLE):
                return False
            raise
        return True

    def commit_job(self, job: JobContext, receipts: Sequence[Receipt]) -> bool:
        output, rows = self.output, receipts[0].value
        if not self.check(job):
            return False
        by = partition_columns(rows, output.partition_by) or None
        # Delta's own "ignore" would not say whether it wrote.
        mode = "error" if job.mode == "ignore" else job.mode
        try:
            rows.write.save(spark_path(job.spark, self.path), "delta", mode, by, **output.options)
        except _SPARK_ERRORS as error:
            if mode == "error" and _is_one_of(error, _CREATED_MEANWHILE) and not self.check(job):
                return False
            if not isinstance(error, AnalysisException | IllegalArgumentException):
                raise
            # Only Delta's later lines say what differs, and which option allows it.
            why = " ".join(str(error).partition("JVM stacktrace")[0].split())
            raise OutputError(f"Cannot write {self}: {why}") from error
        return True


def _table_path(path: str | os.PathLike[str]) -> str:
    if not isinstance(path, str | os.PathLike) or not (text := os.fspath(path)).strip():
        raise ArgumentError(f"path is {path!r}. Give the directory of one Delta table.")
    if text.startswith("~/") or "*" in text or "?" in text:
        raise ArgumentError(f"{text} is a pattern, or starts with ~. Write the directory out.")
    return text


def _load(spark: SparkSession, path: str, **options: Any) -> DataFrame:
    table = strict_reader(spark).load(spark_path(spark, path), "delta", **options)
    table.schema  # noqa: B018 (Spark Connect loads nothing until it is asked.)
    return table


def _files(spark: SparkSession, directory: str) -> list[str] | None:
    """The files that Spark sees at or below a path, or None if there is no such path."""
    try:
        pattern = paths.escape_glob(spark_path(spark, directory))
        return spark.read.load(pattern, "binaryFile", recursiveFileLookup=True).inputFiles()
    except _SPARK_ERRORS as error:
        if _is_one_of(error, _NO_PATH):
            return None
        raise


def _is_one_of(error: Exception, conditions: Sequence[str]) -> bool:
    """Whether an error of Spark's has one of these error classes."""
    return any(condition in first_line(error) for condition in conditions)
