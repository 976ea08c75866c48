"""One face for the three stores, and writes that need no Spark."""

import functools
import uuid
from dataclasses import dataclass, field

import pyarrow as pa
import pytest

from sparkgraph.adapters import accumulo, hbase
from sparkgraph.adapters.hbase import Put, Scan
from sparkgraph.io import JobContext, TaskContext
from sparkgraph.io.output import undoing
from sparkgraph.io.write import _checked_committer
from tests.servers.process import HOST

KINDS = ("embedded", "hbase", "accumulo")
SERVERS = ("hbase", "accumulo")
LABELLED = ("embedded", "accumulo")
SPLIT_KEYS = ("2", "4", "6")
EVERYTHING = Scan(authorizations=None)


def on(*kinds):
    return pytest.mark.parametrize("place", kinds, indirect=True)


def new_name():
    return f"t{uuid.uuid4().hex[:12]}"


class Cells:
    """An output whose records are cells: a row key, a column and a value."""

    columns = ("v:n", "e")

    def map_record(self, record):
        return Put(record.id, {record.column: record.value})


class HBaseCells(Cells, hbase.HBaseVertexOutputFormat):
    pass


class AccumuloCells(Cells, accumulo.AccumuloVertexOutputFormat):
    pass


@dataclass
class Place:
    """``options`` are those that every format needs to connect."""

    kind: str
    address: str
    options: dict = field(default_factory=dict)

    @property
    def port(self):
        return int(self.address.rpartition(":")[2])

    @property
    def adapter(self):
        return hbase if self.kind == "hbase" else accumulo

    @functools.cached_property
    def store(self):
        return self.vertices("any").table.store

    def at(self, *ports):
        return Place(self.kind, f"{self.kind}://" + ",".join(f"{HOST}:{port}" for port in ports))

    def format(self, role):
        return getattr(
            self.adapter, f"{'HBase' if self.kind == 'hbase' else 'Accumulo'}{role}Format"
        )

    def vertices(self, table, **options):
        return self.format("VertexInput")(f"{self.address}/{table}", **self.options | options)

    def edges(self, table, **options):
        return self.format("EdgeInput")(f"{self.address}/{table}", **self.options | options)

    def output(self, table, kind=None, **options):
        usual = self.options | ({} if self.kind == "hbase" else {"visibility": ""})
        return (kind or self.format("VertexOutput"))(f"{self.address}/{table}", **usual | options)

    def edge_output(self, table, **options):
        return self.output(table, self.format("EdgeOutput"), **options)

    def cell_output(self, table, **options):
        return self.output(table, HBaseCells if self.kind == "hbase" else AccumuloCells, **options)

    def recover(self, table, **options):
        return self.adapter.recover(None, f"{self.address}/{table}", **self.options | options)

    def table(self, rows=None, families=("v", "e")):
        name = new_name()
        self.store.create_table(name, families)
        if rows:
            self.store.put(name, rows)
        return name

    def rows(self, table, scan=EVERYTHING):
        """What a plain reader sees, as text; or None if there is no such table."""
        if not self.store.exists(table):
            return None
        rows = {}
        for cell in self.store.cells(table, scan):
            column = f"{cell.family.decode()}:{cell.qualifier.decode()}"
            column += f" [{cell.visibility.decode()}]" if cell.visibility else ""
            rows.setdefault(cell.row.decode(), {})[column] = cell.value.decode()
        return rows

    def traces(self):
        """What jobs have left: staged cells, their own records, and claims."""
        staged, control = (
            self.store.cells(name, EVERYTHING) if self.store.exists(name) else []
            for name in ("sparkgraph_staging", "sparkgraph_control")
        )
        left = [c for c in control if c.row.startswith(b"job/") or b'"job":null' not in c.value]
        return [cell.row for cell in staged + left]


def numbered(*ids):
    return {str(each): {"v:n": f"#{each}"} for each in ids}


class Write:
    """What ``sg.write`` does, a step at a time and in this process."""

    def __init__(self, *outputs, mode="append"):
        self.outputs, self.job, self.receipts = outputs, JobContext(None, mode), []
        self.committer = _checked_committer(self.job, outputs)
        if self.committer is not None:
            self.committer.setup_job(self.job)

    def attempt(self, rows, output=0, partition=0, attempt=0):
        cells = [(key, *cell) for key, row in rows.items() for cell in row.items()]
        names = ("id", "column", "value")
        batches = [pa.RecordBatch.from_pylist([dict(zip(names, c, strict=True)) for c in cells])]
        task = TaskContext(self.job.id, self.job.mode, output, partition, attempt, self.committer)
        return self.outputs[output].run_task(task, batches if cells else [])

    def stage(self, rows):
        self.receipts += [
            self.attempt(rows, n, len(self.receipts)) for n in range(len(self.outputs))
        ]
        return self

    def commit(self):
        with undoing(self.abort):
            return self.committer.commit_job(self.job, self.receipts)

    def abort(self):
        self.committer.abort_job(self.job)


def put(rows, *outputs, mode="append"):
    write = Write(*outputs, mode=mode)
    with undoing(write.abort):
        return write.stage(rows).commit()


def records(source, hint=1):
    """What an input's readers give, in this process."""
    read = getattr(source, "create_edge_reader", None) or source.create_vertex_reader
    items = [item for split in source.get_splits(hint) for item in read(split)]
    rows = [item.to_pylist() if isinstance(item, pa.Table) else [item] for item in items]
    return [tuple(r.values()) if isinstance(r, dict) else r for some in rows for r in some]
