"""Shuffle records, which are Python values addressed to a block, and their form as Spark rows."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum, auto
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from pyspark.sql import types as T

from sparkgraph.engine.shuffle.serialization import SpillFile, allocate, deserialize, serialize
from sparkgraph.engine.state.recovery import LostState
from sparkgraph.values.arrays import offsets, ranges

#: A record is cut into rows of this size. Spark's Arrow batches, caches and Parquet readers hold
#: up to 10,000 rows whatever their size, so only small rows keep all those within bounds.
PART_BYTES = 8192
BATCH_BYTES = 1 << 20

_NUMBERS = [T.StructField(n, T.LongType()) for n in ("block", "kind", "sender", "start", "size")]
SCHEMA = T.StructType([T.StructField("key", T.IntegerType()), *_NUMBERS]).add(
    "data", T.BinaryType()
)


class Kind(IntEnum):
    """What a record holds. ``REPORT`` and those after it are meant for the driver."""

    CHUNK = auto()
    EDGE_PIECE = auto()
    VERTEX_PIECE = auto()
    #: Nothing. It has a task visit a block that gets no other record.
    VISIT = auto()
    BLOCK = auto()
    EDGES = auto()
    MIRRORS = auto()
    ROUTES = auto()
    STATE = auto()
    MESSAGES = auto()
    RESULT = auto()
    REPORT = auto()
    #: The task found no local copy of the block.
    MISS = auto()
    #: Errors travel as records, so that Spark does not retry them.
    ERROR = auto()
    #: The name of a local copy that the task has made of the block's ``STATE``.
    COPY = auto()


class Record(NamedTuple):
    """A value that is addressed to a ``block``. No two have the same block, kind and sender."""

    block: int
    kind: Kind
    sender: int
    value: Any = None


class Part(NamedTuple):
    """A row: the bytes from ``start`` on of a record of ``size``. Spark shuffles it by ``key``."""

    key: int
    block: int
    kind: int
    sender: int
    start: int
    size: int
    data: bytes


#: The values that one block has received, by kind and sender, in the order of the senders.
Inbox = defaultdict[Kind, dict[int, Any]]


def write(
    records: Iterable[Record], keys: Sequence[int] = (), spill: SpillFile | None = None
) -> Iterator[pa.RecordBatch]:
    """Records as a task's output: by value, or by reference to ``spill``. ``keys`` is by block."""
    runs: list[tuple[int, ...]] = []
    data = bytearray()
    try:
        for block, kind, sender, value in records:
            buffers = serialize(value)
            if spill is not None and kind < Kind.REPORT:
                buffers = spill.write(buffers)
            key, start, size = (
                keys[block] if keys else block % (2**31 - 1),
                0,
                sum(map(len, buffers)),
            )
            for buffer in [memoryview(b"".join(buffers))] if size < BATCH_BYTES else buffers:
                for begin in range(0, len(buffer), BATCH_BYTES):
                    data += (run := buffer[begin : begin + BATCH_BYTES])
                    runs.append((key, block, kind, sender, start, size, len(run)))
                    start += len(run)
                    if len(data) >= BATCH_BYTES:
                        yield _cut_into_parts(runs, data)
                        runs, data = [], bytearray()
            del value, buffers, buffer, run  # The next block needs the room.
    finally:
        if spill is not None:
            spill.close()
    if runs:
        yield _cut_into_parts(runs, data)


def _cut_into_parts(runs: list[tuple[int, ...]], data: bytearray) -> pa.RecordBatch:
    table = np.array(runs, np.int64).T
    counts = -(-table[-1] // PART_BYTES)
    key, block, kind, sender, start, size, _ = np.repeat(table, counts, axis=1)
    within = ranges(np.zeros_like(counts), counts) * PART_BYTES
    begins = np.append(np.repeat(offsets(table[-1])[:-1], counts) + within, len(data))
    buffers = [None, pa.py_buffer(begins.astype(np.int32)), pa.py_buffer(data)]
    cells = pa.Array.from_buffers(pa.binary(), len(key), buffers)
    columns = [key.astype(np.int32), block, kind, sender, start + within, size]
    return pa.RecordBatch.from_arrays([*map(pa.array, columns), cells], Part._fields)


def read(batches: Iterable[pa.RecordBatch]) -> Iterator[Record]:
    """The records of a task's input, each as soon as all its parts have come."""
    return assemble(itertools.chain.from_iterable(map(_adjacent_parts, filter(len, batches))))


def _adjacent_parts(batch: pa.RecordBatch) -> Iterator[tuple[Any, ...]]:
    """A batch's rows, with those that continue each other as one."""
    heads = np.column_stack([column.to_numpy() for column in batch.columns[:-1]])
    cells = batch.columns[-1].cast(pa.large_binary())
    ends, data = cells.buffers()[1], memoryview(cells.buffers()[2]).cast("B")
    begins = np.frombuffer(ends, np.int64)[cells.offset :][: len(cells) + 1]
    same = (heads[1:, 1:4] == heads[:-1, 1:4]).all(axis=1)
    firsts = np.flatnonzero(np.append(True, ~same | (np.diff(heads[:, 4] - begins[:-1]) != 0)))
    spans = itertools.pairwise([*begins[firsts].tolist(), begins[-1]])
    for head, (begin, end) in zip(heads[firsts].tolist(), spans, strict=True):
        yield *head, data[begin:end]


def assemble(parts: Iterable[tuple[Any, ...]]) -> Iterator[Record]:
    """The records whose parts these are, in any order."""
    waiting: dict[tuple[int, int, int], tuple[memoryview, int]] = {}
    for _, block, kind, sender, start, size, data in parts:
        address = block, kind, sender
        whole, filled = waiting.pop(address) if address in waiting else (allocate(size), 0)
        whole[start : start + len(data)] = data
        if (filled := filled + len(data)) < size:
            waiting[address] = whole, filled
        else:
            yield Record(block, Kind(kind), sender, deserialize(whole))
    if waiting:
        raise lost_state()


def by_block(records: Iterable[Record]) -> Iterator[tuple[int, Inbox]]:
    """Each block's inbox, from a stream in which a block's records are adjacent."""
    for block, group in itertools.groupby(records, attrgetter("block")):
        inbox: Inbox = defaultdict(dict)
        for _, kind, sender, value in sorted(group, key=attrgetter("sender")):
            inbox[kind][sender] = value
        del value
        yield block, inbox
        inbox.clear()


def lost_state() -> LostState:
    return LostState("Part of the run's stored state is gone.")
