"""The base of the text outputs that give a vertex one value, and each of its edges one weight."""

from __future__ import annotations

import os
from abc import abstractmethod
from collections.abc import Callable
from typing import Any

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from sparkgraph.adapters.text.line_output import LineOutputFormat
from sparkgraph.adapters.text.printing import Value
from sparkgraph.adapters.text.recorded import ABSENT, Record
from sparkgraph.io.output import VertexOutputFormat
from sparkgraph.io.output_rows import single


class Adjacency:
    """The parts of a vertex's line, as expressions over ``rows``."""

    def __init__(self, rows: DataFrame, value: str | None, weight: str | None, user: str) -> None:
        edges: Any = rows.schema["edges"].dataType
        value = single([n for n in rows.columns if n not in ("id", "edges")], value, "value", user)
        weight = single(edges.elementType.names[1:], weight, "weight", user)
        self.rows, self.id = rows, Value.of(rows, "id")
        self.value = Value.of(rows, value) if value else None
        self.weight = edges.elementType[weight] if weight else None
        self.columns = [
            rows.schema["id"],
            rows.schema[value] if value else ABSENT,
            edges.elementType["dst"],
            self.weight or ABSENT,
        ]

    def edges(self, convert: Callable[[Value, Value | None], Column]) -> Column:
        """An array of ``convert(target, weight)`` for each edge, in order of target."""

        def entry(edge: Column) -> Column:
            weight = self.weight and Value(edge[self.weight.name], self.weight.dataType)
            converted = convert(Value(edge["dst"], self.id.type), weight)
            return F.struct(edge["dst"].alias("dst"), converted.alias("converted"))

        return F.sort_array(F.transform("edges", entry))["converted"]


class AdjacencyOutputFormat(LineOutputFormat, VertexOutputFormat):
    """The base of the outputs that write a vertex and its out-edges on one line.

    ``value`` and ``weight`` name the vertex's and the edge's column where there is a choice.
    """

    with_edges = True

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        value: str | None = None,
        weight: str | None = None,
        subdirectory: str = "",
        compression: str | None = None,
    ) -> None:
        super().__init__(path, subdirectory=subdirectory, compression=compression)
        self.value, self.weight = value, weight

    @abstractmethod
    def vertex_lines(self, vertex: Adjacency) -> DataFrame:
        """One column of strings, selected from ``vertex.rows``."""

    def lines(self, rows: DataFrame) -> DataFrame:
        return self.vertex_lines(self._vertex(rows))

    def _vertex(self, rows: DataFrame) -> Adjacency:
        return Adjacency(rows, self.value, self.weight, type(self).__name__)

    def _record(self, format: str, rows: DataFrame, **layout: Any) -> Record:
        return Record.of(format, rows, self._vertex(rows).columns, keys=(0,), **layout)
