"""Turns the tables that blocks finish with into a run's result, with ids in place of positions."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import types as T

from sparkgraph.engine.blocks.block import Block
from sparkgraph.engine.bsp.kernel import Kernel, State
from sparkgraph.engine.loop import during
from sparkgraph.engine.shuffle.records import Inbox, Kind, Record, by_block
from sparkgraph.engine.shuffle.stages import Records, Source, ToBatches, entries_of
from sparkgraph.engine.state.small_frames import SMALL_RESULT_BYTES, fits_driver
from sparkgraph.engine.state.store import Store
from sparkgraph.errors import ProgramError
from sparkgraph.session import estimates
from sparkgraph.values import ids
from sparkgraph.values.conversion import arrow_type, concat, spark_schema

_BATCH_BYTES = 4 << 20
#: Spark takes a row to be about this large, whatever its texts and arrays hold.
_USUAL_ROW_BYTES = 32


def table_of(kernel: Kernel, block: Block, state: State) -> pa.Table | None:
    """One block's part of the result, or None if the kernel gives none for it."""
    with during("result"):
        columns = kernel.finish(block, state)
    if isinstance(columns, pa.Table):
        return columns
    if columns is not None and kernel.schema is not None:
        return pa.table(columns).cast(pa.schema(arrow_type(kernel.schema)))
    if columns is not None and len(block.starts) == 2:  # A lone block has all ids at hand.
        columns |= {name: block.ids.take(columns[name]) for name in kernel.references}
    return None if columns is None else pa.table({"id": block.ids, **columns})


def send(block: Block, table: pa.Table, references: Sequence[str]) -> Iterator[Record]:
    """A block's table, and requests for the ids that its references stand for.

    Those columns then hold indices of the answers, which come in the order of the positions.
    """
    if references and len(block.starts) > 2:
        columns = [table[name].combine_chunks().cast(pa.int64()) for name in references]
        ranks, wanted = ids.rank_together([each.drop_null() for each in columns])
        for name, positions, rank in zip(references, columns, ranks, strict=True):
            absent = positions.is_null().to_numpy(zero_copy_only=False)
            indices = np.zeros(len(table), np.int32)
            indices[~absent] = rank
            table = _with_column(table, name, pa.array(indices, mask=absent))
        for owner, _, rows in block.address(wanted.to_numpy()):
            yield Record(owner, Kind.MESSAGES, block.number, rows)
    yield Record(block.number, Kind.RESULT, block.number, table)


def look_up(number: int, inbox: Inbox) -> Iterator[Record]:
    """Answer the requests for ids that one block has got."""
    for asker, rows in inbox[Kind.MESSAGES].items():
        yield Record(asker, Kind.MESSAGES, number, inbox[Kind.BLOCK][number].ids.take(rows))
    yield Record(number, Kind.REPORT, number)


def unify(schemas: Sequence[pa.Schema]) -> pa.Schema:
    """The one schema that all blocks' results fit."""
    try:
        return pa.unify_schemas(schemas, promote_options="permissive")
    except pa.ArrowException as error:
        raise ProgramError(f"A result column must hold values of one type: {error}.") from None


@dataclass
class Finished:
    """A run's result while it is still the blocks' tables. ``references`` still hold indices.

    ``small`` is the whole result, if the driver has it already.
    """

    records: Records
    schema: pa.Schema
    rows: int
    size: int
    references: Sequence[str] = ()
    small: pa.Table | None = None

    def columns(self, id_type: T.DataType, kernel: Kernel) -> T.StructType:
        """The result's schema in Spark."""
        named = ("id", *kernel.references)
        fields = [
            T.StructField(each.name, id_type if each.name in named else each.dataType)
            for each in spark_schema(self.schema).fields
        ]
        return kernel.schema or T.StructType(fields)

    def publish(self, store: Store, tasks: int, columns: T.StructType) -> DataFrame:
        """Turn the tables into a DataFrame that outlives the run."""
        if self.small is not None and fits_driver(store.spark, columns, self.rows):
            return store.spark.createDataFrame(self.small, columns)
        source, batches = self.source(store.spark, tasks)
        rows = source.map(batches, columns)
        if not (fits_driver(store.spark, columns, self.rows) and self.size <= SMALL_RESULT_BYTES):
            rows = estimates.of_size(rows, max(self.rows, self.size // _USUAL_ROW_BYTES))
        return store.publish(rows, self.rows)

    def source(self, spark: SparkSession, tasks: int) -> tuple[Source, ToBatches]:
        """The records for so many tasks, and what turns a task's into the result's rows."""
        source = self.records.source(spark, tasks, regroup=bool(self.references))
        return source, partial(_batches, self.schema, self.references)

    def table(self) -> pa.Table:
        """The whole result, of blocks that are in this process."""
        given = iter(sorted(entries_of(self.records), key=lambda each: each.block))
        return pa.concat_tables(_tables(self.schema, self.references, given))


def _tables(
    schema: pa.Schema, references: Sequence[str], given: Iterator[Record]
) -> Iterator[pa.Table]:
    for number, inbox in by_block(given):
        table, kind = inbox[Kind.RESULT][number], schema.types[0]
        for name in references:
            names = concat(list(inbox[Kind.MESSAGES].values()), kind)
            table = _with_column(table, name, names.take(table[name]))
        yield table.cast(
            pa.schema([f.with_type(kind) if f.name in references else f for f in schema])
        )


def _batches(
    schema: pa.Schema, references: Sequence[str], given: Iterator[Record]
) -> Iterator[pa.RecordBatch]:
    for table in _tables(schema, references, given):
        yield from table.to_batches(max(1, len(table) * _BATCH_BYTES // max(1, table.nbytes)))


def _with_column(table: pa.Table, name: str, values: pa.Array) -> pa.Table:
    return table.set_column(table.column_names.index(name), name, values)
