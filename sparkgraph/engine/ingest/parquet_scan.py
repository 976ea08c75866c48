"""Reads a frame that is nothing but columns of Parquet files, straight into Arrow.

Spark would turn the columns into rows and back, which takes ten times as long. Tasks open
the files of a local disk themselves, and get all others from Spark, as bytes.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from urllib.parse import unquote, urlsplit

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from sparkgraph.engine.ingest import parquet_bytes
from sparkgraph.engine.ingest.parquet_file import Unreadable as Unreadable
from sparkgraph.engine.ingest.parquet_file import decode
from sparkgraph.engine.state import memory
from sparkgraph.session import jvm
from sparkgraph.session.workers import Batches

#: What starts a line of a plan, and the lines of steps that only change the form of the rows.
_LINE = r" *(\+- )?(\*\(1\) )?"
_CONVERSIONS = rf"({_LINE}((Photon)?ColumnarToRow|PhotonResultStage)\n)*"
#: A plan that does anything else, or is worded in any other way, is left to Spark. So is a
#: table, whose name the scan would have: its files may be closed to the user, or its rows filtered.
_PLAN = re.compile(
    rf"== Physical Plan ==\n{_CONVERSIONS}"
    rf"({_LINE}(Photon)?Project \[(?P<renamed>(\w+#\d+L?( AS \w+#\d+L?)?(, )?)+)\]\n)?"
    rf"{_CONVERSIONS}{_LINE}(File|Photon)Scan parquet \[(?P<read>(\w+#\d+L?,?)+)\] "
    r"(Batched: true, )?DataFilters: \[\], (DictionaryFilters: \[\], )?Format: [Pp]arquet, "
    r"Location: InMemoryFileIndex\(1 paths\)\[[^\n]*, PartitionFilters: \[\], "
    r"(PushedFilters: \[\], )?ReadSchema: struct<(?P<stored>[\w:,]+)>(, RequiredDataFilters: \[\])?"
    r"\s*(== Photon Explanation ==\n(?s:.*))?"
)
#: Types that mean the same to Spark and to Arrow, whatever the reader's options.
_TYPES = {"int", "bigint", "float", "double", "string", "boolean"}


@dataclass(frozen=True)
class ParquetScan:
    """The files behind a frame. ``columns`` has the names there of the frame's columns.

    ``cells`` holds the files' bytes, unless they are on a local disk.
    """

    files: list[str]
    columns: list[str]
    cells: DataFrame | None = None

    @classmethod
    def of(cls, frame: DataFrame, task_bytes: int = memory.TASK_BYTES) -> ParquetScan | None:
        """The scan that gives the frame's rows, or None if they are better read by Spark."""
        if (plan := _PLAN.fullmatch(jvm.physical_plan(frame))) is None:
            return None
        stored = dict(each.split(":") for each in plan["stored"].split(","))
        columns = [
            each.strip().partition("#")[0] for each in (plan["renamed"] or plan["read"]).split(",")
        ]
        by_id = jvm.setting(frame.sparkSession, "spark.sql.parquet.fieldId.read.enabled")
        if by_id.lower() == "true" or not all(stored.get(name) in _TYPES for name in columns):
            return None
        uris = sorted(frame.inputFiles())
        places = [urlsplit(each) for each in uris]
        files = sorted(unquote(place.path) for place in places)
        folders = {file.rpartition("/")[0] for file in files}
        hidden = any(file.rpartition("/")[2].startswith(("_", ".")) for file in files)
        if hidden or len(folders) != 1:
            return None
        if {place[:2] for place in places} == {("file", "")}:
            return cls(files, columns)
        cells = parquet_bytes.cells(frame.sparkSession, uris, columns, task_bytes)
        return None if cells is None else cls(files, columns, cells)

    def source(
        self, spark: SparkSession, schema: pa.Schema
    ) -> tuple[DataFrame, Callable[[Batches], Batches]]:
        """A frame for Python tasks, and what turns their input into rows of ``schema``."""
        if self.cells is not None:
            names = {file.rpartition("/")[2] for file in self.files}
            return self.cells, partial(parquet_bytes.read, names, self.columns, schema)
        tasks = self.tasks(jvm.task_slots(spark))
        return spark.range(0, tasks, 1, tasks), partial(self.read, schema, tasks)

    def tasks(self, slots: int) -> int:
        """How many tasks read the files: one for each slot, or up to four if files are many."""
        return slots * min(4, math.ceil(len(self.files) / slots / 16))

    def read(self, schema: pa.Schema, tasks: int, numbers: Batches) -> Iterator[pa.RecordBatch]:
        """The shares of the tasks whose numbers are given. A file may be cut between row groups."""
        cuts = tasks // math.gcd(tasks, len(self.files)) if len(self.files) < 4 * tasks else 1
        parts = len(self.files) * cuts
        for task in (number for batch in numbers for number in batch[0].to_pylist()):
            for part in range(task * parts // tasks, (task + 1) * parts // tasks):
                index, cut = divmod(part, cuts)
                yield from decode(self.files[index], self.columns, schema, cut=cut, cuts=cuts)
