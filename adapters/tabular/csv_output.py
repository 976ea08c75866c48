"""CSV files, through Spark's writer."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T

from sparkgraph.adapters.tabular.file_outputs import TextSourceOutput, lowered, other_columns
from sparkgraph.adapters.text import formulas
from sparkgraph.adapters.text.printing import TIMES, Value, refuse, without_nul
from sparkgraph.adapters.text.recorded import Record
from sparkgraph.errors import OutputError
from sparkgraph.io.existing_files import other_format
from sparkgraph.io.input_files import InputFile
from sparkgraph.io.output_rows import Data
from sparkgraph.session.failures import failure

# The writer's options that the reader needs too.
_SHARED = ("quote", "escape", "chartoescapequoteescaping", "encoding", "charset", "linesep")
# Spark's reader gives this for a field with nothing in it, and then takes it for null. With the
# default, the empty string, it would take a quoted empty field for null as well.
_NULL = "sparkgraph-null-6f1d0c5e9b7a4e23"


class CsvOutput(TextSourceOutput):
    """CSV as in RFC 4180, with a header in each part file. Null is nothing, and ``""`` is empty.

    Nested values are JSON, bytes are hexadecimal, and times have microseconds.

    Args:
        path: The directory for the ``part-*`` files and ``_SUCCESS``.
        of: Whether a graph's ``"vertices"`` or its ``"edges"`` are written.
        subdirectory: Where in ``path`` the files go, so that vertices and edges can share it.
        partition_by: A column, or a list of them, whose values become ``key=value`` directories.
        escape_formulas: Put an apostrophe before text that a spreadsheet would run, such as
            ``=1+1``. sparkgraph's inputs remove it again.
        options: They go to Spark's writer.
    """

    source = "csv"
    defaults: ClassVar[Mapping[str, Any]] = {
        "header": True,
        "escape": '"',
        "ignoreLeadingWhiteSpace": False,
        "ignoreTrailingWhiteSpace": False,
    }

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        of: str = "vertices",
        subdirectory: str = "",
        partition_by: str | Sequence[str] | None = None,
        escape_formulas: bool = True,
        **options: Any,
    ) -> None:
        super().__init__(
            path, of=of, subdirectory=subdirectory, partition_by=partition_by, **options
        )
        self.escape_formulas = escape_formulas
        if quote := self.options.get("quote"):  # Spark would keep to double quotes.
            self.options.setdefault("emptyvalue", quote * 2)

    @property
    def _has_header(self) -> bool:
        return self._is_set("header")

    def _is_set(self, option: str) -> bool:
        return str(self.options.get(option)).lower() == "true"

    def _cells(self, rows: DataFrame, names: list[str]) -> list[Column]:
        cells = [self._cell(Value.of(rows, name)) for name in names]
        if not self._has_header and Value.of(rows, names[0]).is_text:
            lost = refuse(cells[0], "starts with a byte order mark, which CSV without a header")
            cells[0] = F.when(cells[0].startswith("\ufeff"), lost).otherwise(cells[0])
        if len(cells) == 1 and not (self.options.get("nullvalue") or self._is_set("quoteall")):
            why = (
                f"{names[0]!r} is the only column in the files, so a null would be an empty line, "
                "which readers skip. Pass nullValue=, or write Parquet or JSON Lines."
            )
            cells[0] = F.coalesce(cells[0], failure(OutputError, F.lit(why)))
        header = map(formulas.guarded_name, names) if self.escape_formulas else names
        return [cell.alias(name) for cell, name in zip(cells, header, strict=True)]

    def _cell(self, value: Value) -> Column:
        if isinstance(value.type, T.NumericType | T.BooleanType | TIMES):
            return value.column
        if not value.is_text:
            return value.text(self.time_options)
        text = without_nul(value.column)
        return formulas.guarded(text) if self.escape_formulas else text

    def record(self, rows: DataFrame) -> Record:
        given = {key: str(value) for key, value in self.options.items() if value is not None}
        separator = given.get("sep", given.get("delimiter", ","))
        options = {
            "linesep": "\n",
            **{key: given[key] for key in _SHARED if key in given},
            "sep": separator,
            "header": str(self._has_header).lower(),
            # With quoteAll, Spark prints null as it prints the empty string.
            "nullvalue": given.get("nullvalue") or ("" if self._is_set("quoteall") else _NULL),
            "multiline": "true",
            "ignoreleadingwhitespace": "false",
            "ignoretrailingwhitespace": "false",
        }
        if options["linesep"] == "\r\n":
            del options["linesep"]  # Only then are the line ends within fields restored.
        return self._record(
            rows,
            header=self._has_header,
            separator=separator,
            guarded=self.escape_formulas,
            options=tuple(options.items()),
        )

    def difference(self, spark: SparkSession, data: Data, files: Iterator[InputFile]) -> str | None:
        new = self._stored(self.select(data))
        spellings = lowered(new), lowered(list(map(formulas.guarded_name, new)))
        for file in files:
            if other := other_format(file):
                return other
            if old := [name for name, _ in self._read(spark, file)]:
                # Spark reads CSV by position, whatever each file's header says.
                same = lowered(old) in spellings or not self._has_header
                fits = same and len(old) == len(new)
                return None if fits else other_columns(old, new)
        return None
