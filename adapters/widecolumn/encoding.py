"""Turns vertices and edges into the cells of a layout.

Spark brings the records of each row together and in order. That lets a writer see two records
that would land in one cell, and lets the store take a row in one mutation.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import Column as Expression
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from sparkgraph.adapters.text.printing import Value
from sparkgraph.adapters.widecolumn import cells as bulk
from sparkgraph.adapters.widecolumn import codecs
from sparkgraph.adapters.widecolumn.cells import Column
from sparkgraph.adapters.widecolumn.layout import MARKER, PER_EDGE, Layout
from sparkgraph.errors import OutputError
from sparkgraph.io import output_rows

_NAMED = "named_"


def vertex_records(rows: DataFrame, layout: Layout, user: str) -> DataFrame:
    """The vertices as an ``Encoder`` takes them: a row key, and the values to write."""
    key = layout.row_key or "id"
    output_rows.require(rows.columns, ["id", key], user)
    values = _named(rows, [name for name in rows.columns if name not in ("id", key)], layout, user)
    return rows.select(_field(rows, key, "key", layout), F.lit(False).alias("is_edge"), *values)


def edge_records(rows: DataFrame, layout: Layout, weight: str | None, user: str) -> DataFrame:
    """The edges as an ``Encoder`` takes them, for the layout with a row per vertex."""
    output_rows.require(rows.columns, ["src", "dst"], user)
    others = [name for name in rows.columns if name not in ("src", "dst")]
    weight = output_rows.single(others, weight, "weight", user)
    fields = {"key": "src", "dst": "dst"} | ({"weight": weight} if weight else {})
    columns = [_field(rows, name, alias, layout) for alias, name in fields.items()]
    return rows.select(*columns, F.lit(True).alias("is_edge"))


def edge_row_records(rows: DataFrame, layout: Layout, user: str) -> DataFrame:
    """The edges as an ``Encoder`` takes them, for a row per edge. Parallel ones are numbered."""
    special = ["src", "dst", *filter(None, [layout.row_key])]
    output_rows.require(rows.columns, special, user)
    others = [name for name in rows.columns if name not in special]
    if taken := [name for name in others if name.encode() in layout.ends]:
        raise OutputError(
            f"{user} keeps an edge's end in the column {taken[0]!r}. Rename that one."
        )
    aliases = zip(special, ["src", "dst", "key"], strict=False)
    values = _named(rows, others, layout, user)
    records = rows.select(*(_field(rows, *each, layout) for each in aliases), *values)
    if layout.row_key:
        return in_order(records)
    parallel = Window.partitionBy("src", "dst").orderBy(*records.columns)
    return records.withColumn("number", F.row_number().over(parallel))


def in_order(records: DataFrame) -> DataFrame:
    """Bring the records of each row together in one partition, and sort them."""
    order = [name for name in ("key", "is_edge", "dst") if name in records.columns]
    return records.repartition("key").sortWithinPartitions(*order)


def _field(rows: DataFrame, name: str, alias: str, layout: Layout) -> Expression:
    return codecs.prepare(Value.of(rows, name), name, layout.codec).alias(alias)


def _named(rows: DataFrame, names: Sequence[str], layout: Layout, user: str) -> list[Expression]:
    """The columns to write, named in hexadecimal so that dots and letter case survive Spark."""
    output_rows.require(rows.columns, names, user)
    if unfit := [name for name in names if not name or name.encode().startswith(MARKER)]:
        raise OutputError(f"{user} cannot keep a column named {unfit[0]!r}. Rename it.")
    return [_field(rows, name, _NAMED + name.encode().hex(), layout) for name in names]


def _qualifiers(names: Sequence[str]) -> dict[str, bytes]:
    return {n: bytes.fromhex(n.removeprefix(_NAMED)) for n in names if n.startswith(_NAMED)}


def vertex_columns(names: Sequence[str], layout: Layout) -> list[Column]:
    """The columns that vertex records of these fields are written to, markers included."""
    named = list(_qualifiers(names).values())
    markers = [MARKER + each for each in named] or [b""]
    return [Column(layout.vertex_family, each) for each in named + markers]


def edge_row_columns(names: Sequence[str], layout: Layout) -> list[Column]:
    return [Column(layout.edge_family, q) for q in [*layout.ends, *_qualifiers(names).values()]]


class Encoder:
    """Makes the cells of one partition's records. A null gives a cell without a value."""

    def __init__(self, layout: Layout, user: str) -> None:
        self.layout, self.user = layout, user
        self.previous: list[pa.Array] = []

    def cells(self, batch: pa.RecordBatch) -> Iterator[pa.Table]:
        if self.layout.per_edge:
            yield from self._edge_rows(batch)
            return
        self._refuse_repeats(batch)
        edges = batch.filter(batch["is_edge"])
        vertices = batch.filter(pc.invert(batch["is_edge"]))
        if len(edges):
            weighted = "weight" in edges.schema.names
            values = codecs.encode(edges["weight"]).fill_null(b"") if weighted else b""
            keys, targets = self._ids(edges, "key"), self._ids(edges, "dst")
            yield self._column(keys, self.layout.edge_family, targets, values)
        if len(vertices):
            keys, bare = self._ids(vertices, "key"), np.ones(len(vertices), bool)
            qualifiers = _qualifiers(batch.schema.names)
            for name in qualifiers:
                bare &= np.asarray(vertices[name].is_null())
            yield from self._named(vertices, keys)
            marker = next((MARKER + each for each in qualifiers.values()), b"")
            yield self._column(keys.filter(pa.array(bare)), self.layout.vertex_family, marker, b"")

    def _edge_rows(self, batch: pa.RecordBatch) -> Iterator[pa.Table]:
        ends = [self._ids(batch, "src"), self._ids(batch, "dst")]
        if self.layout.row_key:
            self._refuse_repeats(batch)
            keys = self._ids(batch, "key")
        else:
            parts = [pc.replace_substring(end, "\\", "\\\\") for end in ends]
            parts = [pc.replace_substring(part, "|", "\\|") for part in parts]
            bar, number = pa.scalar(b"|"), batch["number"].cast(pa.string()).cast(pa.binary())
            plain = pc.binary_join_element_wise(*parts, bar)
            numbered = pc.binary_join_element_wise(plain, number, bar)
            keys = pc.if_else(pc.equal(batch["number"], 1), plain, numbered)
        for qualifier, values in zip(self.layout.ends, ends, strict=True):
            yield self._column(keys, self.layout.edge_family, qualifier, values)
        yield from self._named(batch, keys)

    def _named(self, batch: pa.RecordBatch, keys: pa.Array) -> Iterator[pa.Table]:
        for name, qualifier in _qualifiers(batch.schema.names).items():
            values = codecs.encode(batch[name])
            yield self._column(keys, self.layout.column_family, qualifier, values)

    def _column(self, keys: pa.Array, family: bytes, qualifier: object, value: object) -> pa.Table:
        return bulk.make(len(keys), row=keys, family=family, qualifier=qualifier, value=value)

    def _ids(self, batch: pa.RecordBatch, name: str) -> pa.Array:
        if batch[name].null_count:
            raise OutputError(f"{self.user} was given a null id or row key. Leave those rows out.")
        return codecs.encode(batch[name])

    def _refuse_repeats(self, batch: pa.RecordBatch) -> None:
        """Raise if two records would land in one cell. They are sorted, so those are adjacent."""
        targets = not self.layout.per_edge and "dst" in batch.schema.names
        key = [self._ids(batch, "key")]
        if targets:
            key += [batch["is_edge"], codecs.encode(batch["dst"]).fill_null(b"")]
        carried = len(self.previous[0]) if self.previous else 0
        if carried:
            key = [pa.concat_arrays(pair) for pair in zip(self.previous, key, strict=True)]
        self.previous = [each[-1:] for each in key]
        for position in np.flatnonzero(~bulk.starts(*key))[:1]:
            (record,) = batch.slice(position - carried, 1).to_pylist()
            if targets and record["is_edge"]:
                raise OutputError(
                    f"There are several edges from {record['key']!r} to {record['dst']!r}, and a "
                    "vertex's row has one cell for each target. Merge parallel edges, or write "
                    f"them with an edge format and layout={PER_EDGE!r}."
                )
            raise OutputError(
                f"Several records have the row key {record['key']!r}, and {self.user} would keep "
                "only one. Give each its own id."
            )
