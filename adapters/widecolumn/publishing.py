"""Copies a committed job's cells into its tables. Doing so twice, or late, changes nothing.

Every cell gets the job's timestamp, which is above that of all earlier commits. What overwriting
removes is deleted just below it, so that no delete can hide a cell of this job or of a later one.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import SparkSession

from sparkgraph.adapters.widecolumn import cells as bulk
from sparkgraph.adapters.widecolumn.backend import Backend, Scan
from sparkgraph.adapters.widecolumn.control import Job, Target
from sparkgraph.adapters.widecolumn.ranges import map_in_tasks, map_reduce
from sparkgraph.adapters.widecolumn.staging import Chunk, Staging, in_chunks
from sparkgraph.adapters.widecolumn.visibility import satisfies
from sparkgraph.session import jvm

#: A task is worth starting for this many chunks, and should not have to redo more than that many.
_FEWEST_CHUNKS, _MOST_CHUNKS = 4, 256


def chunks_of(job: str, target: Target) -> list[Chunk]:
    return [Chunk(job, name, n) for name, count in target.chunks.items() for n in range(count)]


def publish(spark: SparkSession | None, staging: Staging, job_id: str, job: Job) -> bool:
    """False if a chunk could not be read, and the work was left unfinished."""
    store, timestamp = staging.store, job.timestamp

    def copy(work: Sequence[tuple[str, Chunk]]) -> bool:
        with store.session() as own:
            for table, chunk in work:
                if (cells := replace(staging, store=own).read(chunk)) is None:
                    return False
                own.write(table, cells, timestamp)
        return True

    work = [(target.table, chunk) for target in job.targets for chunk in chunks_of(job_id, target)]
    tasks = 1
    if spark is not None and len(work) >= 2 * _FEWEST_CHUNKS:
        tasks = min(len(work) // _FEWEST_CHUNKS, jvm.task_slots(spark))
        tasks = max(tasks, len(work) // _MOST_CHUNKS)
    shares = [work[len(work) * i // tasks : len(work) * (i + 1) // tasks] for i in range(tasks)]
    if not all(map_in_tasks(spark, copy, shares)):
        return False
    for target in job.targets if job.mode == "overwrite" else ():
        _remove_older(spark, store, target, timestamp)
    return True


def newest_cell(
    spark: SparkSession | None, store: Backend, target: Target, since: int
) -> tuple[int, str] | None:
    """The timestamp and the place of the newest cell that a target replaces, from some time on."""

    def find(_: Backend, batch: pa.Table) -> tuple[int, str] | None:
        if not len(cells := _replaced(batch, target)):
            return None
        latest = pc.max(cells["timestamp"])
        return latest.as_py(), bulk.describe(cells, pc.index(cells["timestamp"], latest).as_py())

    scan = Scan(columns=target.columns, since=since, authorizations=None)
    return map_reduce(spark, store, target.table, scan, find, lambda found: max(found))


def _remove_older(spark: SparkSession | None, store: Backend, target: Target, time: int) -> None:
    def remove(own: Backend, batch: pa.Table) -> None:
        cells = _replaced(batch.filter(pc.less(batch["timestamp"], time)), target)
        keys = {name: cells[name] for name in ("row", "family", "qualifier", "visibility")}
        for some in in_chunks(bulk.make(len(cells), **keys, value=None)):
            own.write(target.table, some, time - 1)

    until = None if store.keeps_versions else time
    scan = Scan(columns=target.columns, until=until, authorizations=None)
    map_reduce(spark, store, target.table, scan, remove, lambda _: None)


def _replaced(cells: pa.Table, target: Target) -> pa.Table:
    """The cells that have the target's label, or that its authorizations can see."""
    labels = cells["visibility"].unique().to_pylist()
    own = [v for v in labels if v == target.visibility or satisfies(target.authorizations, v)]
    return cells.filter(bulk.among(cells["visibility"], own))
