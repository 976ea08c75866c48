"""The bases of the outputs that are lines of text."""

from __future__ import annotations

import os
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator

import pyarrow as pa
from pyspark.sql import DataFrame, Row, SparkSession

from sparkgraph.adapters.text.recorded import RecordedOutput
from sparkgraph.errors import OutputError
from sparkgraph.io.existing_files import other_format
from sparkgraph.io.file_output import save_as
from sparkgraph.io.input_files import InputFile
from sparkgraph.io.output import EdgeOutputFormat, VertexOutputFormat
from sparkgraph.io.output_rows import Data, records, through_python

Printed = str | Iterable[str] | None


class LineOutputFormat(RecordedOutput):
    """UTF-8 lines that end with a line feed. ``compression`` names a codec, such as ``"gzip"``."""

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        subdirectory: str = "",
        compression: str | None = None,
    ) -> None:
        super().__init__(path, subdirectory=subdirectory)
        self.compression = compression

    @abstractmethod
    def lines(self, rows: DataFrame) -> DataFrame:
        """One column of strings, a line in each row."""

    def printed(self, rows: DataFrame) -> DataFrame:
        return self.lines(rows)

    def difference(self, spark: SparkSession, data: Data, files: Iterator[InputFile]) -> str | None:
        return next(map(other_format, files), None)

    def save(self, rows: DataFrame, directory: str) -> None:
        save_as("text", rows, directory, {"compression": self.compression})


class TextVertexOutputFormat(LineOutputFormat, VertexOutputFormat):
    """Subclass it with ``format_vertex``.

    Example:
        >>> class Percentages(TextVertexOutputFormat):
        ...     def format_vertex(self, vertex):
        ...         return f"{vertex.id}: {vertex.rank:.1%}"
    """

    @abstractmethod
    def format_vertex(self, vertex: Row) -> Printed:
        """A vertex's line, or several lines, or None to leave it out."""

    def lines(self, rows: DataFrame) -> DataFrame:
        return print_lines(rows, self.format_vertex)


class TextEdgeOutputFormat(LineOutputFormat, EdgeOutputFormat):
    """Subclass it with ``format_edge``."""

    @abstractmethod
    def format_edge(self, edge: Row) -> Printed:
        """An edge's line, or several lines, or None to leave it out."""

    def lines(self, rows: DataFrame) -> DataFrame:
        return print_lines(rows, self.format_edge)


def print_lines(rows: DataFrame, printer: Callable[[Row], Printed]) -> DataFrame:
    """Run a Python function over the rows, in tasks."""

    def task(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            lines = [line for row in records(batch) for line in _checked(printer(row))]
            yield pa.RecordBatch.from_arrays([pa.array(lines, pa.string())], ["line"])

    return through_python(rows, task, "line string")


def _checked(printed: Printed) -> Iterator[str]:
    if printed is None:
        return
    several = isinstance(printed, Iterable) and not isinstance(printed, str)
    for line in printed if several else [printed]:
        if not isinstance(line, str):
            raise OutputError(f"A line printer gave {line!r}. Give a string, several, or None.")
        if "\n" in line or "\r" in line:
            raise OutputError(
                f"The line {line[:200]!r} holds a line break, and would be read back as two. "
                "Escape it, or give a list if several lines are meant."
            )
        yield line
