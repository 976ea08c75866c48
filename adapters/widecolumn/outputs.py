"""The output formats of any wide-column store."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import pyarrow as pa
from pyspark.sql import DataFrame, Row

from sparkgraph.adapters.widecolumn import cells as bulk
from sparkgraph.adapters.widecolumn import encoding
from sparkgraph.adapters.widecolumn.backend import Backend, row_cells
from sparkgraph.adapters.widecolumn.cells import Cell, Column, ColumnName, Key
from sparkgraph.adapters.widecolumn.committer import TableCommitter, Written, require_families
from sparkgraph.adapters.widecolumn.control import Target
from sparkgraph.adapters.widecolumn.layout import PER_VERTEX, Layout
from sparkgraph.adapters.widecolumn.staging import Stager, Staging
from sparkgraph.adapters.widecolumn.table import Table, refuse_options
from sparkgraph.arguments import require_count
from sparkgraph.errors import ArgumentError, OutputError
from sparkgraph.graph import Graph
from sparkgraph.io import output_rows
from sparkgraph.io.committer import JobContext, OutputCommitter, Receipt, TaskContext
from sparkgraph.io.output import EdgeOutputFormat, OutputFormat, VertexOutputFormat, Writer
from sparkgraph.io.output_rows import Data


class Put(NamedTuple):
    """What to write to one row: ``{"family:qualifier": value}``. None deletes a cell."""

    row: Key
    values: Mapping[Any, Key | None]


Puts = Put | Iterable[Put] | None


class TableOutput(OutputFormat):
    """The options that the outputs of all stores have.

    Args:
        layout: ``"row-per-vertex"`` or, for edges, ``"row-per-edge"``.
        codec: ``"text"``, or ``"java"`` for the forms of Java's ``Bytes`` class.
        vertex_family, edge_family: By default ``v`` and ``e``; with a row per edge, ``edge``.
        src, dst: With a row per edge, the qualifiers of its ends.
        row_key: The column that holds each record's row key, in place of its id.
        weight: The edge column that a vertex's row keeps; by default the only one, or ``weight``.
        with_edges: Whether a vertex format that is given a graph writes its edges too.
        timestamp: That of every cell. By default it is the store's time of the commit.
        control_table, staging_table: Where commits are decided, and where cells wait for that.
    """

    #: What a subclass writes: ``"family:qualifier"``, or ``"family"`` for any column in it.
    columns: Sequence[ColumnName] = ()

    #: The label of every cell, and what may be overwritten besides the cells of that label.
    visibility, authorizations = b"", frozenset[bytes]()

    def __init__(
        self,
        backend: Backend,
        table: str,
        *,
        layout: str = PER_VERTEX,
        codec: str = "text",
        vertex_family: str | None = None,
        edge_family: str | None = None,
        src: str | None = None,
        dst: str | None = None,
        row_key: str | None = None,
        weight: str | None = None,
        with_edges: bool | None = None,
        timestamp: int | None = None,
        control_table: str | None = None,
        staging_table: str | None = None,
        **unknown: Any,
    ) -> None:
        refuse_options(self, unknown)
        require_count("timestamp", timestamp, least=2)
        self.table = Table.of(backend, table, control_table, staging_table)
        families = vertex_family, edge_family
        self.layout = Layout.of(layout, codec, families, (src, dst), row_key, self.of)
        self.weight, self.timestamp = weight, timestamp
        self._edges_too = with_edges is not False and row_key is None
        if with_edges is not None:
            self.with_edges = with_edges
        if self.is_mapped and not self.columns:
            raise ArgumentError(
                f"{type(self).__name__} must say which columns it writes, as with "
                "columns = ['cf:parent'], so that a commit touches no others."
            )

    def __repr__(self) -> str:
        return f"{type(self).__name__}({str(self.table)!r})"

    def map_record(self, record: Row) -> Puts:
        """Override this for a layout of your own: the rows to write for one vertex or edge."""
        raise NotImplementedError

    @property
    def is_mapped(self) -> bool:
        return type(self).map_record is not TableOutput.map_record

    def get_output_committer(self) -> OutputCommitter:
        """A committer whose target lists whole families, until the data shows the columns."""
        layout, table = self.layout, self.table
        if self.is_mapped:
            columns = bulk.columns_of(self.columns)
            families = tuple(dict.fromkeys(column.family for column in columns))
        else:
            own = layout.edge_family if self.of == "edges" else layout.vertex_family
            columns, families = (Column(own),), layout.families
        labels = self.visibility, tuple(sorted(self.authorizations))
        target = Target(table.name, families, *labels, self.timestamp, columns)
        return TableCommitter(table.store, table.control, table.staging, [target])

    def select(self, data: Data) -> DataFrame:
        if self.is_mapped:
            return super().select(data)
        layout, user, rows = self.layout, type(self).__name__, output_rows.part(data, self.of)
        if layout.per_edge:
            return encoding.edge_row_records(rows, layout, user)
        if self.of == "edges":
            return encoding.in_order(encoding.edge_records(rows, layout, self.weight, user))
        records = encoding.vertex_records(rows, layout, user)
        if isinstance(data, Graph) and self._edges_too:
            edges = encoding.edge_records(data.edges, layout, self.weight, user)
            records = records.unionByName(edges, allowMissingColumns=True)
        return encoding.in_order(records)

    def stage(
        self, rows: DataFrame, job: JobContext, committer: OutputCommitter, output: int
    ) -> list[Receipt]:
        assert isinstance(committer, TableCommitter)
        columns = committer.targets[output].columns
        if self.layout.per_edge and not self.is_mapped:
            columns = tuple(encoding.edge_row_columns(rows.columns, self.layout))
        elif self.of == "vertices" and not self.is_mapped:
            columns = tuple(encoding.vertex_columns(rows.columns, self.layout))
            edges = Column(self.layout.edge_family)
            if any(t.table == self.table.name and edges in t.columns for t in committer.targets):
                rows = rows.where("NOT is_edge")  # An edge format of this commit writes them.
            elif "dst" in rows.columns:
                columns += (edges,)
        if job.mode != "error":
            with self.table.store.session() as store:
                require_families(store, self.table.name, [each.family for each in columns])
        return [Receipt(output, -1, Written(columns)), *super().stage(rows, job, committer, output)]

    def create_writer(self, task: TaskContext) -> Writer:
        return _StagingWriter(self, task)

    def _mapped_cells(self, batch: pa.RecordBatch) -> Iterator[pa.Table]:
        cells: list[Cell] = []
        for record in output_rows.records(batch):
            puts = self.map_record(record)
            for put in [puts] if isinstance(puts, Put) else puts or ():
                if not isinstance(put, Put):
                    raise OutputError(
                        f"{type(self).__name__}.map_record gave {puts!r:.200}. Return a Put, "
                        "several, or None."
                    )
                cells += row_cells(put.row, put.values, b"")
        declared = set(bulk.columns_of(self.columns))
        for column in {Column(cell.family, cell.qualifier) for cell in cells} - declared:
            if Column(column.family) not in declared:
                raise OutputError(
                    f"{type(self).__name__} wrote to {bulk.shown(bytes(column))}, which is not "
                    "among its columns. Add it there."
                )
        yield bulk.pack(cells)


class _StagingWriter(Writer):
    """Encodes one attempt's records as cells, and writes them to the staging table."""

    def __init__(self, output: TableOutput, task: TaskContext) -> None:
        table, encoder = output.table, encoding.Encoder(output.layout, type(output).__name__)
        self.encode = output._mapped_cells if output.is_mapped else encoder.cells
        self.store, self.deletes = copy.copy(table.store), task.mode == "append"
        staging = Staging(self.store, table.staging, table.control)
        self.stager = Stager(staging, task.job_id, task.name, output.visibility)

    def write_batch(self, batch: pa.RecordBatch) -> None:
        # A new table has nothing to delete, and overwriting removes all that it does not write.
        self.stager.add(
            cells if self.deletes else cells.filter(cells["value"].is_valid())
            for cells in self.encode(batch)
        )

    def close(self) -> int:
        try:
            return self.stager.flush()
        finally:
            self.store.close()


class TableVertexOutput(TableOutput, VertexOutputFormat):
    """Vertices, and the edges too if it is given a graph."""


class TableEdgeOutput(TableOutput, EdgeOutputFormat):
    """Edges."""
