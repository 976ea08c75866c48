"""The base of the Parquet, ORC, CSV and JSON outputs."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import islice
from typing import Any, ClassVar

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import types as T

from sparkgraph import storage
from sparkgraph.adapters.tabular.partitioned_files import (
    directory_value,
    placeholder,
    save_empty,
    save_partitions,
)
from sparkgraph.adapters.tabular.partitioning import (
    expects_dynamic_overwrite,
    partition_columns,
    partition_names,
    require_plain_names,
    would_delete_partitions,
)
from sparkgraph.adapters.text.partitions import partitions_of, write_record
from sparkgraph.adapters.text.recorded import Record
from sparkgraph.errors import ArgumentError
from sparkgraph.io.committer import JobContext, OutputCommitter, Receipt
from sparkgraph.io.file_committer import FileOutputCommitter
from sparkgraph.io.file_output import SparkFileOutput, refusals, save_as
from sparkgraph.io.input_files import InputFile, reading
from sparkgraph.io.output_rows import Data, check_part
from sparkgraph.storage import paths
from sparkgraph.values.conversion import column


class SourceOutput(SparkFileOutput):
    """Files of one of Spark's own formats, in one directory or in partitions."""

    source: ClassVar[str]
    defaults: ClassVar[Mapping[str, Any]] = {}

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        of: str = "vertices",
        subdirectory: str = "",
        partition_by: str | Sequence[str] | None = None,
        **options: Any,
    ) -> None:
        super().__init__(path, subdirectory=subdirectory)
        self.of, self.partition_by = check_part(of), partition_names(partition_by, options)
        require_plain_names(self.partition_by)
        self.options = {key.lower(): value for key, value in {**self.defaults, **options}.items()}
        # Spark ignores an option that it does not know.
        if misplaced := {"mode", "path"}.intersection(self.options):
            raise ArgumentError(
                f"{type(self).__name__} has no option {min(misplaced)!r}. The mode is an argument "
                "of write, and the path comes first."
            )

    def _stored(self, rows: DataFrame) -> list[str]:
        """The columns that go into the files, and not into the names of directories."""
        named = partition_columns(rows, self.partition_by)
        return [name for name in rows.columns if name not in named]

    def _cells(self, rows: DataFrame, names: list[str]) -> list[Column]:
        """Some columns, as Spark's writer is given them."""
        return list(map(column, names))

    def printed(self, rows: DataFrame) -> DataFrame:
        named = partition_columns(rows, self.partition_by)
        values = (directory_value(rows, name) for name in named)
        return rows.select(*self._cells(rows, self._stored(rows)), *values)

    def record(self, rows: DataFrame) -> Record:
        return Record.of(self.source, rows, rows.schema.fields)

    def select(self, data: Data) -> DataFrame:
        rows = super().select(data)
        self._stored(rows)  # It refuses columns that cannot partition the rows, before any work.
        return rows

    def check_output_specs(self, job: JobContext) -> None:
        if job.mode == "append":
            self._require_fit(job.spark, _reach_a_file)
        elif job.mode == "overwrite" and self.partition_by:
            self._refuse_dynamic_overwrite(job)

    def _refuse_dynamic_overwrite(self, job: JobContext) -> None:
        if not expects_dynamic_overwrite(job.spark, self.options):
            return
        self.get_output_committer().recover(job)  # A decided commit's partitions count.
        system, directory = storage.locate(job.spark, paths.join(self.path, self.subdirectory))
        if any("=" in name for name in system.names(directory)):
            instead = "To replace one, write to its own directory; for several, use DeltaOutput."
            raise would_delete_partitions(directory, instead)

    def check_append(self, job: JobContext, data: Data) -> None:
        if self.partition_by:
            self._require_fit(job.spark, partial(self._other_partitions, self.select(data)))
        super().check_append(job, data)

    def _other_partitions(self, rows: DataFrame, files: Iterator[InputFile]) -> str | None:
        """How the partition columns that are there differ from those of the rows, if they do."""
        if (old := next(iter(partitions_of(list(islice(files, 1)))), None)) is None:
            return None
        record, names = self.record(rows), partition_columns(rows, self.partition_by)
        for was, now in zip(old.columns[-len(names) :], names, strict=True):
            kind = record.schema[now].dataType
            if was.name != now:
                return f"it is partitioned by {was.name}, and the data spells that {now}"
            if old.record and was.dataType != kind:
                return (
                    f"its partition column {now} is of type {was.dataType.simpleString()}, and "
                    f"the data's of type {kind.simpleString()}"
                )
            zone = old.record.time_zone if old.record else record.time_zone
            if isinstance(kind, T.TimestampType) and zone != record.time_zone:
                return (
                    f"its partitions are times in {zone}, and this session's in {record.time_zone}"
                )
        return None

    def _writer_options(self, spark: SparkSession) -> Mapping[str, Any]:
        return self.options

    def save(self, rows: DataFrame, directory: str, partition_by: Sequence[str] = ()) -> None:
        save_as(self.source, rows, directory, self._writer_options(rows.sparkSession), partition_by)

    def stage(
        self, rows: DataFrame, job: JobContext, committer: OutputCommitter, output: int
    ) -> list[Receipt]:
        if not (names := partition_columns(rows, self.partition_by)):
            return super().stage(rows, job, committer, output)
        assert isinstance(committer, FileOutputCommitter)
        system, directory = storage.locate(job.spark, committer.job_directory(output))
        printed, record = self.printed(rows), self.record(rows)
        with refusals(self):
            if not (parts := save_partitions(printed, names, directory, self.save, self.path)):
                below = self._a_partition(job) or placeholder([record.schema[n] for n in names])
                stored = rows.select(*self._cells(rows, self._stored(rows)))
                parts = save_empty(stored, paths.join(directory, below), self.save, self.path)
        write_record(system, directory, len(names), parts, record)
        return [Receipt(output, 0, directory)]

    def _a_partition(self, job: JobContext) -> str | None:
        """The relative path of a partition that an append finds there."""
        file = next(self._existing_files(job.spark), None) if job.mode == "append" else None
        return "/".join(file.path.split("/")[-1 - len(self.partition_by) : -1]) if file else None

    def _read(self, spark: SparkSession, file: InputFile) -> list[tuple[str, str]]:
        """The names and types of a file's columns."""
        reader = spark.read.format(self.source).options(**self.options)
        with reading(file):
            return reader.load(paths.escape_glob(file.path)).dtypes


def _reach_a_file(files: Iterator[InputFile]) -> None:
    """List as far as the first file, which raises if the directories defy ``partition_by``."""
    next(files, None)
