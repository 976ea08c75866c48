"""HBase and Accumulo: reading and atomic writing, against one bare client of the same server.

The server runs on the same cores, with its JVM's usual settings. Tables start as one region.
"""

import tempfile
import uuid
import weakref
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from pyspark.sql import functions as F

import sparkgraph as sg
from benchmarks.case import Case, Contender, Sizes, faster, within
from sparkgraph.adapters import accumulo, hbase
from sparkgraph.adapters.accumulo.definition import types
from sparkgraph.adapters.widecolumn import cells as bulk
from sparkgraph.io import read_edges

DEGREE = 16
BATCH = 10_000
SIZES = Sizes(full=2_000_000, quick=160_000, warm_up=160_000)
SAMPLES = [(b"1", b"1001"), (b"499", b"5001"), (b"999", b"")]

_RUNNING: weakref.WeakValueDictionary = weakref.WeakValueDictionary()


class Running:
    """A server that stops when the last data that needs it is let go, at the end of its case."""

    def __init__(self, kind):
        from tests.servers.stores import SERVERS

        stack = ExitStack()
        weakref.finalize(self, stack.close)
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        self.server = stack.enter_context(SERVERS[kind].start(folder, flags=()))


@dataclass
class Data:
    """A weighted graph of ``size`` edges, and a server. To be read, it is in ``table``."""

    kind: str
    size: int
    server: Any
    table: str
    running: Running | None

    def __getstate__(self):
        return {**vars(self), "running": None}

    def store(self):
        on_hbase = self.kind == "hbase"
        return closing(hbase.HBase(self.server.address) if on_hbase else self.server.store())

    def format(self, role, table):
        if self.kind == "hbase":
            return getattr(hbase, f"HBaseEdge{role}Format")(f"{self.server.address}/{table}")
        label = {"visibility": ""} if role == "Output" else {}
        kind = getattr(accumulo, f"AccumuloEdge{role}Format")
        return kind(table, backend=self.server.store(), **label)

    def batches(self):
        """Lists of ``(row, {qualifier: value})``, of ``BATCH`` cells each."""
        count, step = self.size // DEGREE, BATCH // DEGREE
        rows = [
            (b"%d" % v, {b"%d" % ((v * 31 + k * 97) % count): b"%d.5" % k for k in range(DEGREE)})
            for v in range(count)
        ]
        return [rows[start : start + step] for start in range(0, count, step)]

    def frame(self, spark):
        src, k = F.expr(f"id div {DEGREE}"), F.col("id") % DEGREE
        dst = (src * 31 + k * 97) % (self.size // DEGREE)
        edges = spark.range(self.size // DEGREE * DEGREE)
        return edges.select(src.alias("src"), dst.alias("dst"), (k + 0.5).alias("weight"))


def prepare(kind, filled, size):
    running = _RUNNING.get(kind) or _RUNNING.setdefault(kind, Running(kind))
    data = Data(kind, size, running.server, f"graph_{uuid.uuid4().hex}", running)
    with data.store() as store:
        store.create_table(data.table, ["v", "e"])
        for rows in data.batches() if filled else ():
            cells = [(key, b"e", *cell, b"", None) for key, row in rows for cell in row.items()]
            store.write(data.table, bulk.pack(cells))
    return data


def read_ours(trial):
    """With default options, so the scan that finds the types is timed too."""
    spark = trial.spark
    with trial.timed():
        edges = read_edges(spark, trial.data.format("Input", trial.data.table))
        return edges.where("src >= 0 AND dst >= 0 AND weight > 0").count()


def happybase_table(data, name):
    import happybase

    return happybase.Connection("127.0.0.1", data.server.port).table(name)


def read_happybase(trial):
    table = happybase_table(trial.data, trial.data.table)
    with trial.timed():
        return sum(len(row) for _, row in table.scan())


def read_thrift(trial):
    server, count, more = trial.data.server, 0, True
    token = server.token()
    with server.connection(types().Proxy) as client, trial.timed():
        scanner = client.createScanner(token, trial.data.table, types().Options(set()))
        while more:
            page = client.nextK(scanner, BATCH)
            count, more = count + len(page.entries), page.more
    return count


def writing(write):
    """Writes into an empty table, and gives the cells of some of its rows."""

    def run(trial):
        table = f"written_{uuid.uuid4().hex}"
        with trial.data.store() as store:
            store.create_table(table, ["v", "e"])
            write(trial, table)
            cells = [cell for rows in SAMPLES for cell in store.cells(table, hbase.Scan(*rows))]
            store.drop_table(table)
        return sorted((cell.row, cell.qualifier, cell.value) for cell in cells)

    return run


def sampled(data):
    rows = (row for batch in data.batches() for row in batch)
    inside = (r for r in rows if any(a <= r[0] and (r[0] < b or not b) for a, b in SAMPLES))
    return sorted((key, *cell) for key, row in inside for cell in row.items())


def write_ours(trial, table):
    edges = trial.data.frame(trial.spark).cache()
    edges.count()
    with trial.timed():
        sg.write(edges, trial.data.format("Output", table), mode="append")


def write_happybase(trial, name):
    table, batches = happybase_table(trial.data, name), trial.data.batches()
    rows = [(k, {b"e:" + q: v for q, v in row.items()}) for batch in batches for k, row in batch]
    with trial.timed(), table.batch(batch_size=BATCH) as batch:
        for key, row in rows:
            batch.put(key, row)


def write_thrift(trial, table):
    server, batches, update = trial.data.server, trial.data.batches(), types().Update
    token = server.token()
    with server.connection(types().Proxy) as client, trial.timed():
        for rows in batches:
            cells = {k: [update(b"e", q, value=v) for q, v in row.items()] for k, row in rows}
            client.updateAndFlush(token, table, cells)


def cases(store, bare, read, write):
    kind = store.lower()

    def edges(data):
        return data.size // DEGREE * DEGREE

    yield Case(
        f"{kind}-read",
        f"Read {{size:,}} cells of {store} as edges",
        data=partial(prepare, kind, True),
        sizes=SIZES,
        contenders=[Contender("sparkgraph", read_ours, edges), Contender(bare, read, edges)],
        targets=[faster("sparkgraph", bare, 1)],
        kind="io",
    )
    yield Case(
        f"{kind}-write",
        f"Write {{size:,}} edges to {store}",
        data=partial(prepare, kind, False),
        sizes=SIZES,
        contenders=[
            Contender("sparkgraph", writing(write_ours), sampled),
            Contender(bare, writing(write), sampled),
        ],
        targets=[within("sparkgraph", bare, 2.5)],
        kind="io",
    )


CASES = [
    *cases("HBase", "happybase", read_happybase, write_happybase),
    *cases("Accumulo", "thriftpy2", read_thrift, write_thrift),
]
