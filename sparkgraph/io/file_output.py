"""The base of the outputs whose files Spark writes itself."""

from __future__ import annotations

import os
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from pyspark.errors import AnalysisException, IllegalArgumentException
from pyspark.sql import DataFrame, SparkSession

from sparkgraph.errors import InputError, OutputError
from sparkgraph.io.commit.staged_files import unseen
from sparkgraph.io.committer import JobContext, OutputCommitter, Receipt
from sparkgraph.io.existing_files import part_files
from sparkgraph.io.file_committer import FileOutputCommitter
from sparkgraph.io.input_files import InputFile
from sparkgraph.io.output import OutputFormat
from sparkgraph.io.output_rows import Data
from sparkgraph.storage import paths
from sparkgraph.storage.base import first_line
from sparkgraph.storage.task_files import SAFE_TASK_COMMITS, may_be_several_disks, save_counted


class FileOutputFormat(OutputFormat):
    """A directory of part files. The tasks need no access but Spark's own."""

    #: The columns whose ``key=value`` directories hold the part files, from the top down.
    partition_by: tuple[str, ...] = ()

    def __init__(self, path: str | os.PathLike[str], *, subdirectory: str = "") -> None:
        self.path, self.subdirectory = os.fspath(path), subdirectory

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.path!r})"

    def get_output_committer(self) -> OutputCommitter:
        return FileOutputCommitter(self.path, self.subdirectory)

    @abstractmethod
    def save(self, rows: DataFrame, directory: str) -> None:
        """Write the rows into a new staging directory."""

    def difference(self, spark: SparkSession, data: Data, files: Iterator[InputFile]) -> str | None:
        """What keeps the data from being appended to these files, of which there may be none."""
        return None

    def check_append(self, job: JobContext, data: Data) -> None:
        self._require_fit(job.spark, lambda files: self.difference(job.spark, data, files))

    def _existing_files(self, spark: SparkSession) -> Iterator[InputFile]:
        return part_files(spark, paths.join(self.path, self.subdirectory), self.partition_by)

    def _require_fit(
        self, spark: SparkSession, difference: Callable[[Iterator[InputFile]], str | None]
    ) -> None:
        """Refuse an append if the directories that are there, or the files in them, differ."""
        directory = paths.join(self.path, self.subdirectory)
        try:
            with refusals(self):
                found = difference(self._existing_files(spark))
        except InputError as error:
            raise OutputError(f"Cannot append to {directory}: {error}") from error
        if found:
            raise OutputError(
                f"Cannot append to {directory}: {found}. Make them agree, or choose another path."
            )

    def stage(
        self, rows: DataFrame, job: JobContext, committer: OutputCommitter, output: int
    ) -> list[Receipt]:
        assert isinstance(committer, FileOutputCommitter)
        directory = committer.job_directory(output)
        with refusals(self):
            if may_be_several_disks(job.spark, directory):
                self._save_accounted(rows, directory)
            else:
                self.save(rows, directory)
        return [Receipt(output, 0, directory)]

    def _save_accounted(self, rows: DataFrame, directory: str) -> None:
        """Save so that no task's file can go missing unnoticed: with one task, all or none do."""
        self.save(rows.coalesce(1), directory)


class SparkFileOutput(FileOutputFormat):
    """An output written by one of Spark's file sources, so that its files can be counted."""

    def _save_accounted(self, rows: DataFrame, directory: str) -> None:
        if missing := save_counted(rows, directory, self.save):
            raise unseen(missing, self.path)


def save_as(
    source: str,
    rows: DataFrame,
    directory: str,
    options: Mapping[str, Any],
    partition_by: Sequence[str] = (),
) -> None:
    """Write rows through one of Spark's file sources. Options that are None are left out."""
    given = {key: value for key, value in options.items() if value is not None}
    writer = rows.write.format(source).options(**given, **SAFE_TASK_COMMITS)
    writer.save(directory, partitionBy=list(partition_by) or None)


@contextmanager
def refusals(target: object) -> Iterator[None]:
    """Report as an ``OutputError`` that Spark will not write these types, or with these options."""
    try:
        yield
    except (AnalysisException, IllegalArgumentException) as error:
        raise OutputError(f"Cannot write {target}: {first_line(error)}") from error
