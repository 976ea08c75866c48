"""Vertices and edges as lines of delimited fields."""

from __future__ import annotations

import itertools
import os
from collections.abc import Iterator, Sequence
from typing import Any

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import types as T

from sparkgraph.adapters.text.adjacency_output import Adjacency, AdjacencyOutputFormat
from sparkgraph.adapters.text.line_output import LineOutputFormat
from sparkgraph.adapters.text.lines import quoted, sample_lines
from sparkgraph.adapters.text.printing import Fields, Value
from sparkgraph.adapters.text.recorded import ABSENT, Record
from sparkgraph.io.input_files import InputFile
from sparkgraph.io.output import EdgeOutputFormat, VertexOutputFormat
from sparkgraph.io.output_rows import Data, require


class _Columns(LineOutputFormat):
    """A line of the key columns and then the others."""

    keys: tuple[str, ...]

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        values: str | Sequence[str] | None = None,
        delimiter: str = "\t",
        reverse: bool = False,
        giraph: bool = False,
        escape_formulas: bool = True,
        subdirectory: str = "",
        compression: str | None = None,
    ) -> None:
        super().__init__(path, subdirectory=subdirectory, compression=compression)
        self.values = [values] if isinstance(values, str) else values
        self.fields = Fields(delimiter, giraph, escape_formulas and not giraph)
        self.reverse = reverse

    def lines(self, rows: DataFrame) -> DataFrame:
        def field(name: str) -> Column:
            if name in self.keys:
                return self.fields.id_field(Value.of(rows, name))
            return self.fields.field(Value.of(rows, name) if name else None)

        return rows.select(self.fields.line(*(field(each.name) for each in self._columns(rows))))

    def _columns(self, rows: DataFrame) -> list[T.StructField]:
        """What the fields of a line hold, from first to last."""
        others = [name for name in rows.columns if name not in self.keys]
        names = [*self.keys, *(others if self.values is None else self.values)]
        require(rows.columns, names, type(self).__name__)
        columns = [rows.schema[name] for name in names]
        if self.fields.giraph and len(names) == len(self.keys):
            columns.append(ABSENT)
        return columns[::-1] if self.reverse else columns

    def record(self, rows: DataFrame) -> Record:
        columns = self._columns(rows)
        keys = tuple(len(columns) - 1 - i if self.reverse else i for i in range(len(self.keys)))
        return Record.of("delimited", rows, columns, keys=keys, **self.fields.layout)

    def difference(self, spark: SparkSession, data: Data, files: Iterator[InputFile]) -> str | None:
        files, again = itertools.tee(files)
        if other := super().difference(spark, data, again):
            return other
        new = len(self._columns(self.select(data)))
        for line in sample_lines(spark, files)[-1:]:  # The first could be a title or a comment.
            if (old := self.fields.count(line)) != new:
                return (
                    f"split at {self.fields.delimiter!r}, its line {quoted(line)} has {old} "
                    f"field{'s' * (old != 1)}, and the data has {new}"
                )
        return None


class IdWithValue(_Columns, VertexOutputFormat):
    """A line for each vertex: its id and its other columns, with no header and null as nothing.

    Text that could be misread is quoted as in RFC 4180, and text with a line break is refused.
    Nested values are JSON, and bytes are hexadecimal.

    Args:
        path: The directory for the ``part-*`` files and ``_SUCCESS``.
        values: The columns to write after the id. By default, all.
        delimiter: What separates the fields.
        reverse: Write the fields from last to first.
        giraph: Write Giraph's bytes: ``(null)`` for an absent value, and no quotes. Text that holds
            the delimiter is then refused.
        escape_formulas: Put an apostrophe before text that a spreadsheet would run, such as
            ``=1+1``, unless ``giraph`` is set. sparkgraph's inputs remove it again.
        subdirectory: Where in ``path`` the files go, so that vertices and edges can share it.
        compression: A codec, such as ``"gzip"``.
    """

    keys = ("id",)


class EdgeListOutput(_Columns, EdgeOutputFormat):
    """A line for each edge: its ends and its other columns. Options as for :class:`IdWithValue`."""

    keys = ("src", "dst")


class AdjacencyListOutput(AdjacencyOutputFormat):
    """A line for each vertex of a graph: id, value, then target and weight of each out-edge.

    ``value`` and ``weight`` name those columns where there is a choice. ``delimiter``, ``giraph``,
    ``escape_formulas``, ``subdirectory`` and ``compression`` are as for :class:`IdWithValue`.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        delimiter: str = "\t",
        giraph: bool = False,
        escape_formulas: bool = True,
        **options: Any,
    ) -> None:
        super().__init__(path, **options)
        self.fields = Fields(delimiter, giraph, escape_formulas and not giraph)

    def record(self, rows: DataFrame) -> Record:
        return self._record("adjacency", rows, **self.fields.layout)

    def vertex_lines(self, vertex: Adjacency) -> DataFrame:
        line, field = self.fields.line, self.fields.field
        edges = vertex.edges(lambda target, weight: line(field(target), field(weight)))
        return vertex.rows.select(line(self.fields.id_field(vertex.id), field(vertex.value), edges))
