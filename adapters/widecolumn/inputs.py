"""The input formats of any wide-column store."""

from __future__ import annotations

import bisect
import copy
import re
import struct
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import pyarrow as pa
from pyspark.sql.types import StructType

from sparkgraph.adapters.widecolumn import cells as bulk
from sparkgraph.adapters.widecolumn import codecs
from sparkgraph.adapters.widecolumn.backend import Backend, Scan
from sparkgraph.adapters.widecolumn.cells import ColumnName, Row
from sparkgraph.adapters.widecolumn.decoding import Decoder
from sparkgraph.adapters.widecolumn.layout import PER_EDGE, PER_VERTEX, Contents, Layout
from sparkgraph.adapters.widecolumn.ranges import RowRange, map_in_tasks, ranges
from sparkgraph.adapters.widecolumn.source import Source, bounded
from sparkgraph.adapters.widecolumn.survey import Findings, Survey
from sparkgraph.adapters.widecolumn.table import Table, refuse_options
from sparkgraph.errors import ArgumentError, InputError
from sparkgraph.io.grouping import SplitGrouper
from sparkgraph.io.initialization import Assignment, Setup, initialize
from sparkgraph.io.inputs import InputContext, Reading
from sparkgraph.io.split_inputs import EdgeInputFormat, SplitInputFormat, VertexInputFormat
from sparkgraph.values.conversion import arrow_type

#: In the metadata of ``id``: the table and family whose edges came with the vertices.
_EDGES_FROM = "sparkgraph.edges"


class TableInput(SplitInputFormat):
    """The options that the inputs of all stores have.

    Args:
        layout: ``"row-per-vertex"`` or, for edges, ``"row-per-edge"``.
        codec: ``"text"``, or ``"java"`` for the forms of Java's ``Bytes`` class.
        id_type, types: The type of the ids, and of columns by name, ``weight`` among them.
        survey: Whether to find the other columns and types, in a scan of its own.
        vertex_family, edge_family: By default ``v`` and ``e``; with a row per edge, ``edge``.
        src, dst: With a row per edge, the qualifiers of its ends.
        row_key: A column to add, with the bytes of each record's row key.
        with_edges: Whether a vertex format reads the edges too.
        start_row, stop_row: The first row to read, and the first to leave out.
        columns: The families and ``"family:qualifier"`` columns to read.
        since, until: The first timestamp to read, and the first to leave out.
        page: How many results to fetch at a time. By default it follows their size.
        control_table: The one that the table's writers use.
        consistent: False never looks at it, and so may read half of a commit.
    """

    columns: Sequence[ColumnName] | str = ()

    def __init__(
        self,
        backend: Backend,
        table: str,
        scan: Scan,
        *,
        layout: str = PER_VERTEX,
        codec: str = "text",
        id_type: str | None = None,
        types: Mapping[str, str] | None = None,
        survey: bool = True,
        vertex_family: str | None = None,
        edge_family: str | None = None,
        src: str | None = None,
        dst: str | None = None,
        row_key: str | None = None,
        with_edges: bool = True,
        start_row: str | bytes | None = None,
        stop_row: str | bytes | None = None,
        columns: Sequence[ColumnName] | str | None = None,
        since: int | None = None,
        until: int | None = None,
        page: int | None = None,
        control_table: str | None = None,
        consistent: bool = True,
        **unknown: Any,
    ) -> None:
        refuse_options(self, unknown)
        families, role = (vertex_family, edge_family), self.roles[0]
        self.layout = Layout.of(layout, codec, families, (src, dst), row_key, role)
        chosen = bulk.columns_of(self.columns if columns is None else columns)
        scan = bounded(replace(scan, columns=chosen), start_row, stop_row, since, until, page)
        self.table = Table.of(backend, table, control_table, None)
        self.source = Source(self.table, scan, consistent)
        self.with_edges = with_edges or role == "edges"
        self.surveys = survey and not self.is_mapped
        self._survey = Survey(self.layout, str(self), id_type, types or {}, self.with_edges)
        self._part = "edges" if role == "edges" and not self.layout.per_edge else "rows"
        self._declare(self._survey.contents(None))

    def __str__(self) -> str:
        return str(self.table)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({str(self)!r})"

    def map_row(self, row: Row) -> Any:
        """Override this, and set ``schema``, for a layout of your own.

        A vertex format returns the row's record, or None. An edge format returns or yields any
        number of records.
        """
        raise NotImplementedError

    @property
    def is_mapped(self) -> bool:
        return type(self).map_row is not TableInput.map_row

    def _declare(self, contents: Contents) -> None:
        self.contents = contents
        if self.is_mapped:
            names = getattr(self.schema, "names", None) or re.findall(r"\w+", str(self.schema))
            self.adjacency = self.roles == ("vertices",) and "edges" in names
            return
        self.adjacency = self.roles == ("vertices",) and self.with_edges
        rows = contents.row_schema(self.layout, self.adjacency)
        self.schema = contents.edge_schema() if self._part == "edges" else rows

    def _opened(self, spark: Any) -> Source:
        layout = None if self.is_mapped else self.layout
        return self.source.opened(spark, layout, needs_edges=self.roles == ("edges",))

    def load(self, context: InputContext) -> Reading:
        opened = copy.copy(self)
        opened.source = self._opened(context.spark)
        # Ranges are of about one size, so a wave that is not full would leave slots idle.
        assignment = initialize(opened, Setup(partial(SplitGrouper, waves=2)), context)
        return opened.read_assigned(assignment, context)

    def get_splits(self, hint: int) -> list[RowRange]:
        source = self._opened(None)
        with source.table.store.session() as store:
            return ranges(store, source.table.name, source.scan, hint)

    def read_assigned(self, assignment: Assignment, context: InputContext) -> Reading:
        origin = f"{self} {self.layout.edge_family!r}"
        self._refuse_doubling(origin, context)
        reader, findings = copy.copy(self), None
        reader.source = source = self._opened(context.spark)
        if self.surveys:
            survey, findings = self._survey, Findings()
            for each in map_in_tasks(context.spark, partial(survey.look, source), assignment.tasks):
                findings.add(each)
            reader._declare(survey.contents(findings))
        vertices = None
        if self._part == "edges" and not self.is_mapped:
            if findings.listed if findings else source.reads(self.layout.vertex_family):
                vertices = reader._of_family(self.layout.vertex_family, "rows", assignment, context)
            reading = reader._of_family(self.layout.edge_family, "edges", assignment, context)
        else:
            reading = SplitInputFormat.read_assigned(reader, assignment, context)
        frame = reading.frame
        if reader.adjacency and not self.is_mapped:
            frame = frame.withMetadata("id", {_EDGES_FROM: origin})
        notes = (*reader._notes(), *reading.notes)
        return Reading(frame, vertices=vertices.frame if vertices else None, notes=notes)

    def _of_family(
        self, family: bytes, part: str, assignment: Assignment, context: InputContext
    ) -> Reading:
        reader = copy.copy(self)
        reader.source, reader._part = self.source.of_family(family), part
        reader._declare(self.contents)
        return SplitInputFormat.read_assigned(reader, assignment, context)

    def _refuse_doubling(self, origin: str, context: InputContext) -> None:
        marks = {} if context.vertices is None else context.vertices.schema["id"].metadata
        if marks.get(_EDGES_FROM) == origin and not self.is_mapped:
            raise ArgumentError(
                f"The edges of {self} come with its vertices already, and would count twice. Pass "
                "the table only once, or read its vertices with with_edges=False."
            )

    def _notes(self) -> list[str]:
        if self.is_mapped:
            return []
        contents, layout = self.contents, PER_EDGE if self.layout.per_edge else PER_VERTEX
        columns = ", ".join(f"{name} ({kind})" for name, kind in contents.columns.items())
        return [
            f"{self}: {layout}, codec {self.layout.codec}; {contents.id_type} ids; columns: "
            f"{columns or 'none'}"
            + f"; {contents.weight_type} weights" * bool(contents.weight_type)
            + "."
        ]

    def _records(self, split: RowRange) -> Iterator[Any]:
        decoder = Decoder(self.layout, self.contents, str(self))
        for cells in self.source.read(split):
            if self.is_mapped:
                yield from self._mapped(cells)
                continue
            cells = bulk.newest(cells)
            if self._part == "edges":
                columns = decoder.edges(cells)
            elif self.layout.per_edge:
                columns = decoder.edge_rows(cells)
            else:
                columns = decoder.vertices(cells, self.adjacency)
            assert isinstance(self.schema, StructType)
            yield pa.Table.from_arrays(columns, self.schema.names)

    def _mapped(self, cells: pa.Table) -> Iterator[Any]:
        for row in bulk.rows_of(cells):
            try:
                mapped = self.map_row(row)
                if mapped is not None:
                    yield from mapped if self.roles == ("edges",) else [mapped]
            except (ValueError, LookupError, TypeError, ArithmeticError, struct.error) as error:
                raise InputError(
                    f"{type(self).__name__} cannot map the row {bulk.shown(row.key)} of {self}: "
                    f"{type(error).__name__}: {error}"
                ) from error


class TableVertexInput(TableInput, VertexInputFormat):
    """A vertex for each row, with its out-edges."""

    def create_vertex_reader(self, split: RowRange) -> Iterable[Any]:
        return self._records(split)


class TableEdgeInput(TableInput, EdgeInputFormat):
    """Edges. With a row per vertex, the vertices and their columns come along."""

    def create_edge_reader(self, split: RowRange) -> Iterable[Any]:
        return self._records(split)

    def may_hold(self, split: RowRange, ids: Sequence[Any]) -> bool:
        """For ``Pruned``: whether some of these vertices have their rows in a split."""
        kind = arrow_type(codecs.spark_type(self.contents.id_type))
        known = self.layout.codec == "java" or not pa.types.is_floating(kind)
        if self.is_mapped or self.layout.per_edge or not known:
            return True
        values = pa.array(ids, kind)
        if self.layout.codec == "text" and not pa.types.is_binary(kind):
            values = values.cast(pa.string())
        keys = sorted(codecs.encode(values).to_pylist())
        at = bisect.bisect_left(keys, split.start)
        return at < len(keys) and (not split.stop or keys[at] < split.stop)
