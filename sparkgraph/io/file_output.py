"""The base of the outputs whose files Spark writes itself."""

from __future__ import annotations

import os
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from pyspark.errors import AnalysisException, IllegalArgumentException
from pyspark.sql import DataFrame

from sparkgraph.errors import OutputError
from sparkgraph.io.committer import JobContext, OutputCommitter, Receipt
from sparkgraph.io.file_committer import FileOutputCommitter
from sparkgraph.io.output import OutputFormat
from sparkgraph.storage.base import first_line

#: With version 2, files of an attempt that died while committing stay among the winners'.
SAFE_TASK_COMMITS = {"mapreduce.fileoutputcommitter.algorithm.version": "1"}


class FileOutputFormat(OutputFormat):
    """A directory of part files. The tasks need no access but Spark's own."""

    def __init__(self, path: str | os.PathLike[str], *, subdirectory: str = "") -> None:
        self.path, self.subdirectory = os.fspath(path), subdirectory

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.path!r})"

    def get_output_committer(self) -> OutputCommitter:
        return FileOutputCommitter(self.path, self.subdirectory)

    @abstractmethod
    def save(self, rows: DataFrame, directory: str) -> None:
        """Write the rows into a new staging directory, with :func:`save_as` for one."""

    def stage(
        self, rows: DataFrame, job: JobContext, committer: OutputCommitter, output: int
    ) -> list[Receipt]:
        assert isinstance(committer, FileOutputCommitter)
        directory = committer.job_directory(output)
        with refusals(self):
            self.save(rows, directory)
        return [Receipt(output, 0, directory)]


def save_as(source: str, rows: DataFrame, directory: str, options: Mapping[str, Any]) -> None:
    """Write rows through one of Spark's file sources. Options that are None are left out."""
    given = {key: value for key, value in options.items() if value is not None}
    rows.write.format(source).options(**given, **SAFE_TASK_COMMITS).save(directory)


@contextmanager
def refusals(target: object) -> Iterator[None]:
    """Report as an ``OutputError`` that Spark will not write these types, or with these options."""
    try:
        yield
    except (AnalysisException, IllegalArgumentException) as error:
        raise OutputError(f"Cannot write {target}: {first_line(error)}") from error
