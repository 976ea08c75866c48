"""Cuts a scan into ranges of rows, and spreads work on them over Spark's tasks."""

from __future__ import annotations

import itertools
import os
import pickle
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import pyarrow as pa
from pyspark import cloudpickle
from pyspark.sql import SparkSession

from sparkgraph.adapters.widecolumn.backend import Backend, Scan
from sparkgraph.errors import SparkGraphError
from sparkgraph.session import jvm
from sparkgraph.session.failures import carrying, surfacing
from sparkgraph.session.workers import in_python

T = TypeVar("T")
R = TypeVar("R")

#: The driver reads a table of fewer cells sooner than it could start a job.
SMALL_TABLE = 2_000

_DIGITS = 8


@dataclass(frozen=True)
class RowRange:
    """A split: the rows from ``start`` up to, but without, ``stop``. Empty means no bound."""

    start: bytes
    stop: bytes

    def of(self, scan: Scan) -> Scan:
        return replace(scan, start=self.start, stop=self.stop)


def ranges(store: Backend, table: str, scan: Scan, wanted: int) -> list[RowRange]:
    """A range for each region that the scan touches, cut further if there are fewer than wanted."""
    inside = [
        k for k in store.boundaries(table) if scan.start < k and (k < scan.stop or not scan.stop)
    ]
    regions = _between([scan.start, *inside, scan.stop])
    parts = -(-wanted // len(regions))
    if parts < 2:
        return regions
    cuts = [key for each in regions for key in _cuts(store, table, each.of(scan), parts)]
    return _between([scan.start, *sorted({*inside, *cuts}), scan.stop])


def _between(keys: Sequence[bytes]) -> list[RowRange]:
    return list(itertools.starmap(RowRange, itertools.pairwise(keys)))


def _cuts(store: Backend, table: str, scan: Scan, parts: int) -> list[bytes]:
    page = store.glance(table, scan.keys_only(page=128, piece=16))
    last = None if page is None else store.last_row(table, scan)
    if page is None or last is None:
        return []
    return interpolate(page["row"].unique().to_pylist(), last, parts)


def interpolate(leading: Sequence[bytes], last: bytes, parts: int) -> list[bytes]:
    """Keys at even steps after the first leading key, up to the last one.

    Keys count as numbers whose digits are bytes. For text, those are the bytes that the samples
    span, so that decimal ids are cut between ``0`` and ``9``, and not in the gaps around them.
    """
    prefix = os.path.commonprefix([leading[0], last]) or b""  # noqa: RUF071 (they are no paths)
    tails = [key[len(prefix) :][:_DIGITS] for key in (*leading, last)]
    if not (seen := b"".join(tails)):
        return []
    is_text = min(seen) >= 32 and max(seen) < 127
    low, base = (min(seen), max(seen) - min(seen) + 1) if is_text else (0, 256)
    weights = [base**power for power in reversed(range(_DIGITS))]
    first, final = (
        sum((byte - low) * weight for byte, weight in zip(tail, weights, strict=False))
        for tail in (tails[0], tails[-1])
    )
    steps = (first + (final - first) * part // parts for part in range(1, parts))
    keys = {prefix + bytes(step // weight % base + low for weight in weights) for step in steps}
    return sorted(key for key in keys if leading[0] < key <= last)


def map_in_tasks(spark: SparkSession | None, work: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """What ``work`` gives for each item, in a task each if there are several and a session."""
    if spark is None or len(items) < 2:
        return list(map(work, items))
    packed = [cloudpickle.dumps(item) for item in items]

    def run(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for index in (each for batch in batches for each in batch.column(0).to_pylist()):
            result = cloudpickle.dumps(work(pickle.loads(packed[index])))
            yield pa.RecordBatch.from_pydict({"result": [result]})

    with surfacing():
        tasks = spark.range(0, len(items), 1, len(items))
        rows = in_python(tasks, carrying(run), "result binary").collect()
    return [pickle.loads(row.result) for row in rows]


def map_reduce(
    spark: SparkSession | None,
    store: Backend,
    table: str,
    scan: Scan,
    work: Callable[[Backend, pa.Table], R | None],
    combine: Callable[[list[R]], R],
) -> R | None:
    """Give ``work`` each batch of a scan, and combine what it returns, if it returns anything."""

    def merged(results: Sequence[R | None]) -> R | None:
        found = [each for each in results if each is not None]
        return combine(found) if found else None

    def task(rows: RowRange) -> R | None:
        result = None
        with store.session() as reader, store.session() as other:
            for batch in reader.scan(table, rows.of(scan)):
                result = merged([result, work(other, batch)])
        return result

    if spark is None or _is_small(store, table, scan):
        return task(RowRange(scan.start, scan.stop))
    return merged(map_in_tasks(spark, task, ranges(store, table, scan, jvm.task_slots(spark))))


def _is_small(store: Backend, table: str, scan: Scan) -> bool:
    sizes = itertools.accumulate(map(len, store.scan(table, scan.keys_only())))
    return all(size < SMALL_TABLE for size in sizes)


def try_in_tasks(spark: SparkSession, attempt: Callable[[], object]) -> None:
    """Make an attempt in each task slot, and raise the error of the first that fails."""

    def complaint(_: int) -> SparkGraphError | None:
        try:
            attempt()
        except SparkGraphError as error:
            return error  # A failed task would be tried again, to no purpose.
        return None

    for error in filter(None, map_in_tasks(spark, complaint, range(max(2, jvm.task_slots(spark))))):
        raise error
