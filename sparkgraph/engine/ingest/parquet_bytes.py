"""Brings Parquet files from any Hadoop file system to Python tasks whole, as binary cells.

Spark's ``binaryFile`` source reads them, so the cluster's credentials and checksums apply.
"""

from __future__ import annotations

import itertools
import logging
import os
import re
from collections import Counter
from collections.abc import Iterator
from functools import partial, reduce
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyspark.sql import DataFrame, Row, SparkSession
from pyspark.sql import functions as F

from sparkgraph.engine.ingest.parquet_file import Unreadable, decode
from sparkgraph.session import jvm
from sparkgraph.session.activity import interruptible
from sparkgraph.session.failures import spark_message
from sparkgraph.session.python_memory import size_of
from sparkgraph.session.workers import Batches, in_python
from sparkgraph.storage import paths
from sparkgraph.storage.strict_reader import strict_reader

log = logging.getLogger("sparkgraph")

#: The heap that a task needs, in sizes of its file: the JVM holds six to eight copies of a binary
#: cell, and Spark's cache may fill the greater part of the heap.
_HEAP_PER_BYTE = 20
#: A partition's files may reach Python in one batch, which may take this part of a task's memory.
_TASK_SHARE = 1 / 3
#: Where the wanted columns are a smaller part of a file, Spark's reader is faster: it skips others.
_LEAST_SHARE = 1 / 4
#: Where slots would be idle, a file goes to a task for each so many bytes, but to few.
_CUT_BYTES, _MOST_CUTS = 8 << 20, 4
#: Spark starts a job in order to list more paths than this.
_LISTED_PATHS = 32
_FOOTER_BYTES = 4 << 20


def cells(
    spark: SparkSession, uris: list[str], columns: list[str], task_bytes: int
) -> DataFrame | None:
    """The input of :func:`read` for some files of one folder, or None if rows would be better.

    It takes one small job to find that out.
    """
    names, heap = [unquote(uri) for uri in uris], _heap_bytes(spark)
    try:
        files = _load(spark, names if len(names) <= _LISTED_PATHS else [paths.parent(names[0])])
        if sorted(files.inputFiles()) != sorted(uris):
            return None
        first = _load(spark, names[:1]).where(F.col("length") <= heap // _HEAP_PER_BYTE)
        sizes, facts = _survey(files, first, columns)
    except Exception as error:
        if not is_refusal(error):
            raise
        log.debug("Cannot read %s as bytes", names[0], exc_info=True)
        return None
    if len(sizes) != len(uris) or facts.get("share", 0) < _LEAST_SHARE:
        return None
    loads: Counter[int] = Counter()
    for row in sizes:
        loads[row["task"]] += row["length"]
    slots, largest = int(facts["slots"]), max(row["length"] for row in sizes)
    cores = int(jvm.setting(spark, "spark.executor.cores") or facts["cores"])
    sharing = slots if jvm.is_local(spark) else min(slots, cores)
    if largest * _HEAP_PER_BYTE * sharing > heap or max(loads.values()) > task_bytes * _TASK_SHARE:
        return None
    cuts = max(1, min(slots // len(loads), largest // _CUT_BYTES, _MOST_CUTS))
    files = files.select("path", "length", "content")
    if cuts == 1:  # To add a column, the JVM would copy the cell twice more.
        return files
    copies = (files.withColumns({"cut": F.lit(cut), "cuts": F.lit(cuts)}) for cut in range(cuts))
    return reduce(lambda a, b: a.union(b), copies)


def read(
    names: set[str], columns: list[str], schema: pa.Schema, batches: Batches
) -> Iterator[pa.RecordBatch]:
    """The rows of a task's files. Tasks that got the same file take turns at its batches.

    Spark Connect lists a folder anew for each job, so a file that is not among ``names`` may come.
    """
    for batch in batches:
        start, content = 0, batch["content"]
        files = pa.Table.from_batches([batch]).drop(["content"]).to_pylist()
        for file, length in zip(files, pc.binary_length(content).to_pylist(), strict=True):
            if length != file["length"] or paths.name(file["path"]) not in names:
                raise Unreadable
            whole = content.buffers()[2].slice(start, length)  # A scalar would be a copy.
            start += length
            decoded = decode(file["path"], columns, schema, content=whole)
            yield from itertools.islice(decoded, file.get("cut", 0), None, file.get("cuts", 1))


def is_refusal(error: Exception) -> bool:
    """Whether Spark failed at something, and was not told to stop."""
    text = spark_message(error)
    return bool(text) and not re.search(r"Job \d+ cancelled|_CANCELL?ED\b", text)


def _load(spark: SparkSession, names: list[str]) -> DataFrame:
    return strict_reader(spark).load([paths.escape_glob(name) for name in names], "binaryFile")


def _heap_bytes(spark: SparkSession) -> int:
    """The heap of the JVMs that run tasks. Where the session does not say, Spark's default."""
    text = jvm.setting(spark, f"spark.{'driver' if jvm.is_local(spark) else 'executor'}.memory")
    return size_of(text or "1g")


def _survey(
    files: DataFrame, first: DataFrame, columns: list[str]
) -> tuple[list[Row], dict[str, float]]:
    """Each file's ``length`` and ``task``; and the ``slots``, and what ``_inspect`` finds."""
    task, last = F.spark_partition_id(), (1 << 16) - 1
    tail = first.select(F.expr(f"substring(content, int(greatest(1, length - {_FOOTER_BYTES})))"))
    # As in jvm.task_slots, which would take a job of its own.
    slots = files.sparkSession.range(last + 1).where(F.col("id") == last)
    facts = in_python(tail.toDF("tail"), partial(_inspect, columns), "fact string, value double")
    facts = facts.union(slots.select(F.lit("slots"), (task + 1).cast("double")))
    both = files.select("length", task.alias("task")).unionByName(facts, allowMissingColumns=True)
    with interruptible():
        rows = both.collect()
    return [r for r in rows if not r["fact"]], {r["fact"]: r["value"] for r in rows if r["fact"]}


def _inspect(columns: list[str], tails: Batches) -> Iterator[pa.RecordBatch]:
    """From the end of a file, the columns' ``share`` of its bytes; and this machine's ``cores``."""
    for tail in (each for batch in tails for each in batch[0].to_pylist()):
        try:
            footer = pq.read_metadata(pa.BufferReader(tail))
        except (OSError, pa.ArrowException):
            continue
        groups = map(footer.row_group, range(footer.num_row_groups))
        chunks = [group.column(i) for group in groups for i in range(footer.num_columns)]
        total = sum(chunk.total_compressed_size for chunk in chunks)
        wanted = sum(
            each.total_compressed_size for each in chunks if each.path_in_schema in columns
        )
        values = [wanted / total if total else 1.0, float(os.cpu_count() or 1)]
        yield pa.RecordBatch.from_pydict({"fact": ["share", "cores"], "value": values})
