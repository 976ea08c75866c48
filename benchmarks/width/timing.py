"""Times cells, in one session for each interface."""

import gc
import io
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, redirect_stderr, redirect_stdout, suppress
from pathlib import Path
from typing import Any

import psutil
from pyspark import SparkContext
from pyspark.sql import SparkSession

from benchmarks import recorded
from benchmarks.cache import ROOT
from benchmarks.trial import OutOfTime, Trial
from benchmarks.width import results
from benchmarks.width.cells import SIZES, WORKS, Cell
from benchmarks.width.graphs import GRAPHS
from benchmarks.width.inputs import Inputs
from benchmarks.width.results import Row
from benchmarks.width.work import Run, edges_flags
from benchmarks.worker import start_session
from sparkgraph.jobs.main import main

#: They start the Python workers, and have the JVM compile what most works use.
WARM_UP = ["pagerank", "columns_on_joins", "read-csv", "write-parquet"]
COLD = Cell("pagerank-in-a-new-process", "command", "small", "rmat")


def measure(cells: Sequence[Cell], options: Namespace) -> list[Row]:
    """Time and record some cells of one interface. A process can call this only once."""
    os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
    os.environ |= {"PYSPARK_PYTHON": sys.executable, "PYTHONPATH": str(ROOT)}
    setting, rows = recorded.setting(options.cores, options.memory), []
    for row in _rows(cells, options):
        print(row, file=sys.stderr, flush=True)
        results.record(options.results, setting, row)
        rows.append(row)
    return rows


def _rows(cells: Sequence[Cell], options: Namespace) -> Iterator[Row]:
    if COLD in cells:
        yield _cold_row()
    if not (cells := [cell for cell in cells if cell != COLD]):
        return
    interface = cells[0].interface
    mode = "local" if interface == "command" else interface
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        config = {"spark.sql.warehouse.dir": f"{folder}/warehouse"}
        spark = start_session(mode, options.cores, options.memory, config, Path(folder))
        SparkContext.getOrCreate().setLogLevel("OFF")
        for name in WARM_UP:
            _row(spark, Cell(name, interface, "small", "communities"), 0)
        for cell in cells:
            yield _row(spark, cell, options.limit)
        spark.stop()


def _row(spark: SparkSession, cell: Cell, limit: int) -> Row:
    work, given = WORKS[cell.work], Inputs(GRAPHS[cell.graph](SIZES[cell.size]))
    context, remark = SparkContext.getOrCreate(), ""  # The Connect server's is in this process too.
    jobs = context._jsc.sc().dagScheduler().numTotalJobs
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        run, before = work.prepare(spark, given, Path(folder)), jobs()
        trial = Trial(given, Path(folder), context.defaultParallelism, lambda: spark, limit)
        watch = _largest_worker() if cell.interface == "executors" else nullcontext([None])
        try:
            with watch as peak, trial.timed():
                _command(run) if cell.interface == "command" else run.python()
        except (OutOfTime, Exception) as error:
            context.cancelAllJobs()
            remark = "stopped" if 0 < limit <= trial.seconds else _failure(error)
    edges, seconds = given.edge_count, round(trial.seconds, 2)
    row = Row(cell.work, work.kind, *cell[1:], edges, seconds, jobs() - before, peak[0], remark)
    gc.collect()  # A result that is dropped releases its state.
    return row


def _command(run: Run) -> None:
    with redirect_stderr(io.StringIO()) as said, redirect_stdout(io.StringIO()):
        status = main([str(word) for word in run.command])
    if status:
        raise RuntimeError(said.getvalue().splitlines()[-1])


def _failure(error: BaseException) -> str:
    """The error's first line, without this machine's paths."""
    return re.sub(r"\S*/\S+", "PATH", f"failed: {error}".split("\n")[0])[:200]


def _cold_row() -> Row:
    """The whole life of a ``sparkgraph`` process, which starts and stops its own Spark."""
    edges = GRAPHS[COLD.graph](SIZES[COLD.size])
    with tempfile.TemporaryDirectory() as folder:
        words = ["pagerank", *edges_flags(edges), "--output", f"{folder}/result.parquet"]
        start = time.perf_counter()
        command = [Path(sys.executable).with_name("sparkgraph"), *words]
        subprocess.run(command, check=True, capture_output=True)
        seconds = round(time.perf_counter() - start, 2)
    count = Inputs(edges).edge_count
    return Row(COLD.work, "algorithm", *COLD[1:], count, seconds, None, None, "")


@contextmanager
def _largest_worker() -> Iterator[list[Any]]:
    """A list of one number: the most that any Python process below this one has had resident.

    Spark keeps its workers, so the number includes what a worker has kept from earlier runs.
    """
    peak, done = [0], threading.Event()

    def watch() -> None:
        workers, listed = [], 0.0
        while not done.wait(0.05):
            with suppress(psutil.Error):  # A process may end at any moment.
                if time.monotonic() > listed + 0.5:
                    listed, below = time.monotonic(), psutil.Process().children(recursive=True)
                    workers = [each for each in below if each.name().startswith("python")]
                peak[0] = max([peak[0], *(each.memory_info().rss for each in workers)])

    (thread := threading.Thread(target=watch)).start()
    try:
        yield peak
    finally:
        done.set()
        thread.join()
