"""CSV, JSON Lines, Parquet and ORC, through Spark's own writers."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any, ClassVar

from pyspark.sql import DataFrame

from sparkgraph.errors import ArgumentError
from sparkgraph.io.file_output import FileOutputFormat, save_as
from sparkgraph.io.output_rows import check_part


class _SourceOutput(FileOutputFormat):
    source: ClassVar[str]
    defaults: ClassVar[Mapping[str, Any]] = {}

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        of: str = "vertices",
        subdirectory: str = "",
        **options: Any,
    ) -> None:
        super().__init__(path, subdirectory=subdirectory)
        self.of = check_part(of)
        self.options = {key.lower(): value for key, value in {**self.defaults, **options}.items()}
        # Spark ignores an option that it does not know.
        if misplaced := {"mode", "partitionby", "path"}.intersection(self.options):
            raise ArgumentError(
                f"{type(self).__name__} has no option {min(misplaced)!r}. The mode is an argument "
                "of write, and the output is one directory without partitions."
            )

    def save(self, rows: DataFrame, directory: str) -> None:
        save_as(self.source, rows, directory, self.options)


class CsvOutput(_SourceOutput):
    """CSV as in RFC 4180, with a header in each part file. Null is nothing, and ``""`` is empty.

    ``of`` says whether a graph's ``"vertices"`` or its ``"edges"`` are written, and
    ``subdirectory`` where in ``path`` they go. Other options go to Spark's writer.
    """

    source = "csv"
    defaults: ClassVar[Mapping[str, Any]] = {
        "header": True,
        "escape": '"',
        "ignoreLeadingWhiteSpace": False,
        "ignoreTrailingWhiteSpace": False,
    }


class JsonOutput(_SourceOutput):
    """JSON Lines: an object a line, nulls included. Options as for :class:`CsvOutput`."""

    source = "json"
    defaults: ClassVar[Mapping[str, Any]] = {"ignoreNullFields": False}


class ParquetOutput(_SourceOutput):
    """Parquet files. Options as for :class:`CsvOutput`."""

    source = "parquet"


class OrcOutput(_SourceOutput):
    """ORC files. Options as for :class:`CsvOutput`."""

    source = "orc"
