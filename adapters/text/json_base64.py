"""Reads and writes Giraph's JSON objects that hold a vertex's Writables as Base64."""

from __future__ import annotations

import base64
import json
import os
import struct
from typing import Any

from pyspark.sql import Column, DataFrame, Row
from pyspark.sql import functions as F
from pyspark.sql import types as T

from sparkgraph.adapters.text import writable
from sparkgraph.adapters.text.adjacency_output import Adjacency, AdjacencyOutputFormat
from sparkgraph.adapters.text.line_input import TextVertexInputFormat
from sparkgraph.adapters.text.line_output import print_lines
from sparkgraph.adapters.text.printing import Value
from sparkgraph.adapters.text.recorded import Record
from sparkgraph.arguments import require_choice
from sparkgraph.errors import OutputError
from sparkgraph.io.input_files import Paths

_KEYS = ("vertexId", "vertexValue", "edgeArray")


class JsonBase64(TextVertexInputFormat):
    """Giraph's JSON objects of Base64 Writables: ``vertexId``, ``vertexValue`` and ``edgeArray``.

    The data does not record its types, so each is named: ``"long"``, ``"int"``, ``"double"``,
    ``"float"``, ``"boolean"``, ``"string"``, or for a value or weight ``"null"``. A type of
    another width is noticed; a long taken for a double cannot be.
    """

    def __init__(
        self,
        path: Paths,
        *,
        id_type: str = "long",
        value_type: str = "double",
        weight_type: str = "double",
        skip_bad_lines: bool = False,
    ) -> None:
        super().__init__(path, skip_bad_lines=skip_bad_lines)
        require_choice("id_type", id_type, writable.KINDS[:-1])
        require_choice("value_type", value_type, writable.KINDS)
        require_choice("weight_type", weight_type, writable.KINDS)
        self.id_type, self.value_type, self.weight_type = id_type, value_type, weight_type
        value = f"value {value_type}, " * (value_type != "null")
        weight = f", weight {weight_type}" * (weight_type != "null")
        self.schema = f"id {id_type}, {value}edges array<struct<dst {id_type}{weight}>>"

    def parse_line(self, line: str) -> Any:
        record = json.loads(line)
        for key, kind in (("vertexId", str), ("vertexValue", str), ("edgeArray", list)):
            if not isinstance(record, dict) or not isinstance(record.get(key), kind):
                raise ValueError(f"it is not a JSON object with a {kind.__name__} as {key}")
        edges = [_decode(each, self.id_type, self.weight_type) for each in record["edgeArray"]]
        own = _decode(record["vertexId"], self.id_type)
        return *own, *_decode(record["vertexValue"], self.value_type), edges


def _decode(text: str, *kinds: str) -> list[Any]:
    """The Writables in some Base64, without the null ones."""
    data, offset, values = base64.b64decode("".join(str.split(text)), validate=True), 0, []
    try:
        for kind in kinds:
            value, offset = writable.decode(kind, data, offset)
            values += [value] * (kind != "null")
    except ValueError:
        offset = -1
    if offset != len(data):
        raise ValueError(
            f"the {len(data)} bytes of {text!r:.40} are not a {' and a '.join(kinds)}; check "
            "id_type, value_type and weight_type"
        )
    return values


class JsonBase64Output(AdjacencyOutputFormat):
    """A JSON object for each vertex of a graph, holding Base64 of Hadoop's Writable bytes.

    The file does not record its types. By default they follow the columns. ``id_type``,
    ``value_type`` and ``weight_type`` choose among ``"long"``, ``"int"``, ``"double"``,
    ``"float"``, ``"boolean"``, ``"string"`` and ``"null"``. A value that does not fit is refused.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        id_type: str | None = None,
        value_type: str | None = None,
        weight_type: str | None = None,
        **options: Any,
    ) -> None:
        super().__init__(path, **options)
        self.kinds = id_type, value_type, weight_type
        for name, kind in zip(("id_type", "value_type", "weight_type"), self.kinds, strict=True):
            require_choice(name, kind, (None, *writable.KINDS))

    def record(self, rows: DataFrame) -> Record:
        return self._record("json-base64", rows)

    def vertex_lines(self, vertex: Adjacency) -> DataFrame:
        types = (
            vertex.id.type,
            vertex.value.type if vertex.value else None,
            vertex.weight and vertex.weight.dataType,
        )
        id_kind, value_kind, weight_kind = (
            kind or _kind_of(found) for kind, found in zip(self.kinds, types, strict=True)
        )

        def line(row: Row) -> str:
            edges = [_base64((id_kind, e.dst), (weight_kind, e.weight)) for e in row.edges]
            parts = _base64((id_kind, row.id)), _base64((value_kind, row.value)), edges
            return json.dumps(dict(zip(_KEYS, parts, strict=True)), separators=(",", ":"))

        def named(name: str, value: Value | None) -> Column:
            return (value.column if value else F.lit(None).cast("int")).alias(name)

        edges = vertex.edges(lambda dst, w: F.struct(named("dst", dst), named("weight", w)))
        rows = vertex.rows.select("id", named("value", vertex.value), edges.alias("edges"))
        return print_lines(rows, line)


def _kind_of(found: T.DataType | None) -> str:
    kind = found.typeName() if found else "null"
    kind = {"integer": "int", "short": "int", "byte": "int", "void": "null"}.get(kind, kind)
    if kind not in writable.KINDS:
        raise OutputError(f"JsonBase64Output has no Writable for a {kind} column. Cast it first.")
    return kind


def _base64(*values: tuple[str, Any]) -> str:
    data = b""
    for kind, value in values:
        try:
            if kind == "boolean" and not isinstance(value, bool):
                raise TypeError
            data += writable.encode(kind, value)
        except (struct.error, OverflowError, AttributeError, TypeError):
            raise OutputError(
                f"The value {value!r} does not fit a Writable {kind}. Choose another type, or "
                "replace the value."
            ) from None
    return base64.b64encode(data).decode()
