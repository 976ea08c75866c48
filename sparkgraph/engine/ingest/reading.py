"""Reads a frame into chunks: straight from its Parquet files if it can, else through Spark."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import pyarrow as pa
from pyspark.sql import DataFrame

from sparkgraph.engine.blocks import chunks
from sparkgraph.engine.ingest import packing
from sparkgraph.engine.ingest.parquet_bytes import is_refusal
from sparkgraph.engine.ingest.parquet_scan import ParquetScan
from sparkgraph.engine.shuffle import stages
from sparkgraph.engine.shuffle.stages import Output, Source
from sparkgraph.engine.state import memory
from sparkgraph.engine.state.store import Store
from sparkgraph.session import jvm
from sparkgraph.session.workers import Batches
from sparkgraph.values.conversion import column


@dataclass(frozen=True)
class ChunkReader:
    """Makes chunks of ``schema``, whose first columns are the ``keys``, and keeps them in a store.

    ``task_bytes`` is the memory of a task, which decides the size of a chunk.
    """

    store: Store
    keys: Sequence[str]
    schema: pa.Schema
    task_bytes: int

    def from_files(self, frame: DataFrame) -> Output | None:
        """Decode the frame's Parquet files with Arrow. None means that Spark has to read them."""
        if (scan := ParquetScan.of(frame, self.task_bytes)) is None:
            return None
        try:
            output = self.from_tasks(*scan.source(self.store.spark, self.schema))
        except Exception as error:  # The frame's own options may let Spark read or skip a file.
            if not is_refusal(error):
                raise
            return None
        if all(output.reports):
            return output
        output.release()
        return None

    def from_rows(self, frame: DataFrame) -> Output:
        """Have Spark evaluate the frame, and hand its rows to Python."""
        names = enumerate(self.schema.names)  # mapInArrow stumbles over dots in names.
        frame = frame.select([column(name).alias(f"c{i}") for i, name in names])
        if cores := jvm.local_cores(self.store.spark):  # Each task has a cost, however small.
            frame = frame.coalesce(4 * cores)
        return self.from_tasks(frame, iter)

    def from_tasks(self, frame: DataFrame, read: Callable[[Batches], Batches]) -> Output:
        """Run a task on each partition of a frame, in which ``read`` turns its input into rows."""
        size = chunks.chunk_bytes(self.task_bytes // memory.finer())
        pack = partial(packing.pack, self.keys, self.schema, read, size)
        return stages.run(self.store, Source(frame, pack))
