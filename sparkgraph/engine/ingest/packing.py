"""Chunks as records: one for the ids, one for the keys, and one for each other column."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import pyarrow as pa
from pyspark import TaskContext

from sparkgraph.engine.blocks import chunks
from sparkgraph.engine.blocks.chunks import Chunk, Sample
from sparkgraph.engine.ingest.parquet_file import Unreadable
from sparkgraph.engine.shuffle.records import Inbox, Kind, Record, by_block
from sparkgraph.session.workers import Batches

#: The senders of a chunk's records. The other columns follow.
IDS, KEYS, FIRST_COLUMN = range(3)


@dataclass
class Summary:
    """What the driver knows of a chunk. ``span`` is its least and greatest id, if integers."""

    rows: int
    nulls: dict[str, int]
    named: int
    id_bytes: int
    column_bytes: dict[str, int]
    sample: Sample
    span: list[int] = field(default_factory=list)


class Sizes(NamedTuple):
    """How many ids the chunks name, how many at most differ, and the bytes of ids and columns."""

    named: int
    distinct: int
    bytes: int

    @classmethod
    def of(cls, chunks: Collection[Summary], columns: Sequence[str]) -> Sizes:
        named = distinct = sum(each.named for each in chunks)
        if extremes := [extreme for each in chunks for extreme in each.span]:
            distinct = min(named, max(extremes) - min(extremes) + 1)
        cells = sum(each.column_bytes[name] for each in chunks for name in columns)
        return cls(named, distinct, sum(each.id_bytes for each in chunks) + cells)


def pack(
    keys: Sequence[str],
    schema: pa.Schema,
    read: Callable[[Batches], Batches],
    size: int,
    batches: Batches,
) -> Iterator[Record]:
    """A task's chunks, of about ``size`` bytes. ``read`` makes its input into rows of ``schema``.

    ``keys`` names the columns of ids. A report of None says that Spark has to read the files.
    """
    task = TaskContext.get()
    assert task is not None
    # The chunks of vertices and of edges meet in one stage, so their numbers differ.
    first = task.partitionId() << 32 | len(keys) << 30
    try:
        for number, table in enumerate(chunks.tables(read(batches), size), first + 1):
            table = table.rename_columns(schema.names).cast(schema)
            nulls = {key: table[key].null_count for key in keys}
            chunk = Chunk.of(table.slice(0, 0) if any(nulls.values()) else table, keys)
            sizes = {name: values.nbytes for name, values in chunk.columns.items()}
            summary = Summary(
                len(table), nulls, len(chunk.ids), chunk.ids.nbytes, sizes, chunk.sample()
            )
            if pa.types.is_integer(chunk.ids.type) and len(chunk.ids):
                summary.span = [chunk.ids[0].as_py(), chunk.ids[-1].as_py()]
            yield from records_of(chunk, number)
            yield Record(number, Kind.REPORT, number, summary)
    except Unreadable:
        yield Record(first, Kind.REPORT, first)


def records_of(chunk: Chunk, number: int) -> list[Record]:
    values = [chunk.ids, chunk.keys, *chunk.columns.items()]
    return [Record(number, Kind.CHUNK, sender, value) for sender, value in enumerate(values)]


def read_chunk(inbox: Inbox, of_vertices: Sequence[str], of_edges: Sequence[str]) -> Chunk:
    """The chunk of some records, with the given columns."""
    named, keys, *others = inbox.pop(Kind.CHUNK).values()
    columns = dict(others)
    return Chunk(
        named, keys, {n: columns[n] for n in (of_vertices if len(keys) == 1 else of_edges)}
    )


def unpack(
    columns: Sequence[str], schema: pa.Schema, records: Iterator[Record]
) -> Iterator[pa.RecordBatch]:
    """Turn a task's chunks back into rows, with the ids and some ``columns``."""
    for _, inbox in by_block(records):
        chunk = read_chunk(inbox, columns, columns)
        yield pa.RecordBatch.from_arrays(chunk.arrays(), schema=schema)


def unpack_ids(records: Iterator[Record]) -> Iterator[pa.RecordBatch]:
    """Turn the ``IDS`` records of a task's chunks into rows of one column, ``id``."""
    return (pa.RecordBatch.from_pydict({"id": each.value}) for each in records)
