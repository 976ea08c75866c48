"""Writes a vertex with its edges as a JSON array, as Giraph does."""

from __future__ import annotations

import os
from typing import Any

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from sparkgraph.adapters.text.adjacency_output import Adjacency, AdjacencyOutputFormat
from sparkgraph.adapters.text.printing import Value, json_string
from sparkgraph.adapters.text.recorded import Record
from sparkgraph.errors import OutputError
from sparkgraph.session.failures import failure


class JsonAdjacencyOutput(AdjacencyOutputFormat):
    """A line for each vertex of a graph: ``[id,value,[[target,weight],...]]``.

    ``value`` and ``weight`` name those columns where there is a choice. Without such a column,
    values are 0 and weights 1. ``giraph`` converts values to doubles and rounds weights to 32 bits,
    as Giraph does. NaN and infinities are refused, since JSON has none.
    """

    def __init__(
        self, path: str | os.PathLike[str], *, giraph: bool = False, **options: Any
    ) -> None:
        super().__init__(path, **options)
        self.giraph = giraph

    def record(self, rows: DataFrame) -> Record:
        return self._record("json-adjacency", rows)

    def vertex_lines(self, vertex: Adjacency) -> DataFrame:
        edges = vertex.edges(
            lambda target, weight: _array(_json(target), self._number(weight, "float", "1"))
        )
        value = self._number(vertex.value, "double", "0")
        return vertex.rows.select(_array(_json(vertex.id), value, _array(edges)))

    def _number(self, value: Value | None, giraph_type: str, absent: str) -> Column:
        if value is None:
            return F.lit(absent)
        if self.giraph and value.is_number:
            value = Value(value.column.cast(giraph_type).cast("double"), T.DoubleType())
        return _json(value)


def _array(*items: Column) -> Column:
    return F.concat(F.lit("["), F.concat_ws(",", *items), F.lit("]"))


def _json(value: Value) -> Column:
    text = value.text()
    if isinstance(value.type, T.FloatType | T.DoubleType):
        why = F.concat(F.lit("JSON has no "), text, F.lit(". Replace it, or use another format."))
        finite = F.regexp_replace(text, r"\.0\z", "")
        text = F.when(text.rlike("[NI]"), failure(OutputError, why)).otherwise(finite)
    elif not (value.is_number or value.is_nested or isinstance(value.type, T.BooleanType)):
        text = json_string(text)
    return F.coalesce(text, F.lit("null"))
