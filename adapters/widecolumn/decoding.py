"""Turns batches of whole rows into vertices and edges, a column at a time."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from sparkgraph.adapters.widecolumn import cells as bulk
from sparkgraph.adapters.widecolumn import codecs
from sparkgraph.adapters.widecolumn.layout import Contents, Layout
from sparkgraph.errors import InputError
from sparkgraph.values.arrays import Array, offsets
from sparkgraph.values.conversion import MISFIT, first_failing


@dataclass(frozen=True)
class Decoder:
    """Decodes cells into Arrow columns, in the schemas of ``Contents``. ``source`` is the table."""

    layout: Layout
    contents: Contents
    source: str

    def edges(self, cells: pa.Table) -> list[pa.Array]:
        """One edge for each cell of the edge family."""
        cells = bulk.where(cells, "family", self.layout.edge_family)
        columns = [self.ids(cells, "row"), self.ids(cells, "qualifier")]
        if self.contents.weights_assumed:
            advice = "Give its exact type, as with types={'weight': 'long'}, or 'double' to round"
            columns.append(self.decoded(cells, "value", "double", codecs.decode_doubles, advice))
        elif kind := self.contents.weight_type:
            columns.append(self.values(cells, "weight", kind))
        return columns

    def vertices(self, cells: pa.Table, with_edges: bool) -> list[pa.Array]:
        rows = _Rows(cells, self.layout.families)
        columns = [self.ids(rows.firsts, "row"), *self._named(rows)]
        if with_edges:
            _, *fields = self.edges(rows.cells)
            counts = np.bincount(
                rows.select(self.layout.edge_family)[1], minlength=len(rows.firsts)
            )
            first = pa.array(offsets(counts), pa.int32())
            edges = pa.StructArray.from_arrays(fields, ["dst", "weight"][: len(fields)])
            columns.append(pa.ListArray.from_arrays(first, edges))
        return columns

    def edge_rows(self, cells: pa.Table) -> list[pa.Array]:
        """One edge for each row. A row with neither end is what is left of a removed edge."""
        rows = _Rows(cells, self.layout.families)
        ends = []
        for qualifier in self.layout.ends:
            found, numbers = rows.select(self.layout.edge_family, qualifier)
            ends.append(rows.aligned(self.ids(found, "value"), numbers))
        has_src, has_dst = (np.asarray(end.is_valid()) for end in ends)
        for position in np.flatnonzero(has_src != has_dst)[:1]:
            raise InputError(
                f"The row {bulk.shown(rows.firsts['row'][position].as_py())} of {self.source} has "
                f"only one of the columns {' and '.join(map(bulk.shown, self.layout.ends))}. "
                "Complete or remove it, or name the ends' columns with src= and dst=."
            )
        return [column.filter(pa.array(has_src)) for column in [*ends, *self._named(rows)]]

    def _named(self, rows: _Rows) -> list[pa.Array]:
        columns = []
        for name, kind in self.contents.columns.items():
            found, numbers = rows.select(self.layout.column_family, name.encode())
            columns.append(rows.aligned(self.values(found, name, kind), numbers))
        keys = [rows.firsts["row"].combine_chunks()] if self.layout.row_key else []
        return columns + keys

    def ids(self, cells: pa.Table, part: str) -> pa.Array:
        advice = "Give the ids' type with id_type=, such as 'string' or 'binary'"
        return self.decoded(cells, part, self.contents.id_type, codecs.decode_ids, advice)

    def values(self, cells: pa.Table, name: str, kind: str) -> pa.Array:
        advice = f"Correct the cell, or give another type, as with types={{{name!r}: 'binary'}}"
        return self.decoded(cells, "value", kind, codecs.decode, advice)

    def decoded(
        self, cells: pa.Table, part: str, kind: str, decode: Callable[..., pa.Array], advice: str
    ) -> pa.Array:
        """Decode one part of each cell, such as its value. An error names the cell at fault."""
        data, codec = cells[part].combine_chunks(), self.layout.codec
        try:
            return decode(data, kind, codec)
        except MISFIT:
            low = first_failing(data, lambda some: decode(some, kind, codec))
        # Messages end up in logs, where labels do not hold.
        hidden = part == "value" and cells["visibility"][low].as_py()
        culprit = "the value" if hidden else f"the {part} {bulk.shown(data[low].as_py())}"
        raise InputError(
            f"In {self.source}, at {bulk.describe(cells, low)}, {culprit} is no {kind} in the "
            f"codec {codec!r}. {advice}, or the table's codec with codec=."
        )


class _Rows:
    """The rows that have a cell in some families, numbered from 0."""

    def __init__(self, cells: pa.Table, families: tuple[bytes, ...]) -> None:
        self.cells = cells.filter(bulk.among(cells["family"], families))
        begins = bulk.starts(self.cells["row"])
        self.firsts, self.numbers = self.cells.filter(begins), np.cumsum(begins) - 1

    def select(self, family: bytes, qualifier: bytes | None = None) -> tuple[pa.Table, Array]:
        """The cells of a family or a column, and the number of each one's row."""
        mask = bulk.among(self.cells["family"], [family])
        if qualifier is not None:
            mask = mask & bulk.among(self.cells["qualifier"], [qualifier])
        return self.cells.filter(mask), self.numbers[mask]

    def aligned(self, values: pa.Array, numbers: Array) -> pa.Array:
        """One column's values, with a null for each row that lacks it."""
        positions = np.full(len(self.firsts), -1)
        positions[numbers] = np.arange(len(numbers))
        return values.take(pa.array(positions, mask=positions < 0))
