"""The three Python stages of a propagation: rows go to their blocks, send, and become rows again.

A row has ``id``, the columns that only ride along, and last the sender's part of each message.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from pyspark import TaskContext

from sparkgraph.engine.blocks import chunks
from sparkgraph.engine.blocks.block import Adjacency
from sparkgraph.engine.blocks.partitioner import RangePartitioner
from sparkgraph.engine.blocks.routing import Layout
from sparkgraph.engine.shuffle.records import Inbox, Kind, Record, by_block, lost_state
from sparkgraph.programs.propagation.arithmetic import Arithmetic
from sparkgraph.programs.propagation.separation import NeedsJoins, Route
from sparkgraph.session.workers import Batches
from sparkgraph.values import ids
from sparkgraph.values.arrays import Array, group, narrow

#: What a block's task reads of the stored graph.
STORED = (Kind.BLOCK, Kind.EDGES, Kind.ROUTES)
_BATCH_ROWS = 1 << 16


def vertices_of(number: int, inbox: Inbox) -> Iterator[Record]:
    """A block's ids, degrees and vertex columns."""
    block = inbox[Kind.BLOCK][number]
    columns = [block.ids, block.out_degree, block.in_degree, *block.columns.values()]
    yield Record(number, Kind.RESULT, number, _table(columns))
    yield Record(number, Kind.REPORT, number)


def as_rows(given: Iterator[Record]) -> Iterator[pa.RecordBatch]:
    for record in given:
        yield from record.value.to_batches(_BATCH_ROWS)


def forward(number: int, inbox: Inbox) -> Iterator[Record]:
    for kind, values in inbox.items():
        yield from (Record(number, kind, *each) for each in values.items())


@dataclass(frozen=True)
class Propagation:
    """The tasks of one round of messages, on rows of ``schema``."""

    schema: pa.Schema
    routes: Sequence[Route]
    arithmetic: Arithmetic
    partitioner: RangePartitioner
    layout: Layout

    def to_blocks(self, batches: Batches) -> Iterator[Record]:
        """Send each row to the block of its id, and the hubs' rows to every block."""
        task, blocks = TaskContext.get(), range(self.partitioner.blocks)
        assert task is not None
        if not task.partitionId():
            yield from (Record(block, Kind.VISIT, 0) for block in blocks)
        tables = chunks.tables(batches, chunks.CHUNK_BYTES)
        for sender, table in enumerate(tables, task.partitionId() << 32):
            table = table.rename_columns(self.schema.names).cast(self.schema).combine_chunks()
            if (named := _column(table, 0)).null_count:
                raise NeedsJoins("an id is null")
            owners = ids.owners(named, self.partitioner.bounds)
            first, order, _ = group(owners, len(blocks), owners)
            for block, (begin, end) in enumerate(itertools.pairwise(first)):
                if begin < end:
                    own = table if end - begin == len(table) else table.take(order[begin:end])
                    yield Record(block, Kind.STATE, sender, own)
            if len(hubs := table.filter(pa.array(ids.find(named, self.partitioner.hubs) >= 0))):
                yield from (Record(block, Kind.MIRRORS, sender, hubs) for block in blocks)

    def send(self, number: int, inbox: Inbox) -> Iterator[Record]:
        """Send along a block's edges, and hand its rows on with each one's index in the block."""
        if any(number not in inbox[kind] for kind in STORED):
            raise lost_state()
        block = inbox[Kind.BLOCK][number]
        self.layout.connect(block, inbox[Kind.EDGES][number], inbox[Kind.ROUTES])
        rows = self._joined(inbox[Kind.STATE])
        named = _column(rows, 0)
        indices = np.arange(len(rows)) if named.equals(block.ids) else ids.find(named, block.ids)
        sent = list(self._sent(block.edges, indices, rows))
        if (hubs := block.edges.hubs) is not None:
            theirs = self._joined(inbox[Kind.MIRRORS])
            sent += self._sent(
                hubs.edges, ids.find(_column(theirs, 0), self.partitioner.hubs), theirs
            )
        if sent:
            to, values = self.arithmetic.combine(sent, len(block.edges.positions))
            for owner, part, within in block.address(block.edges.positions[to]):
                yield Record(
                    owner, Kind.MESSAGES, number, (within, pa.concat_arrays([values[part]]))
                )
        carried = rows.select(range(len(self.schema) - len(self.routes)))
        # The last entry of each is for the ids that the block does not have.
        degrees = [narrow(np.append(d, 0)[indices]) for d in (block.out_degree, block.in_degree)]
        yield Record(number, Kind.RESULT, number, (carried, indices.astype(np.int32), degrees))
        yield Record(number, Kind.REPORT, number)

    def to_rows(self, given: Iterator[Record]) -> Iterator[pa.RecordBatch]:
        """The rows again, each with its out-degree, its in-degree and its message."""
        for number, inbox in by_block(given):
            if number not in inbox[Kind.RESULT]:
                raise lost_state()
            rows, indices, degrees = inbox[Kind.RESULT][number]
            messages = pa.nulls(len(rows), self.arithmetic.combined_type)
            if parts := list(inbox[Kind.MESSAGES].values()):
                size = int(np.diff(self.layout.starts)[number])
                to, values = self.arithmetic.combine(parts, size)
                slots = np.full(size + 1, -1)  # The last is for ids that the block does not have.
                slots[to] = np.arange(len(to))
                messages = values.take(pa.array(slots[indices], mask=slots[indices] < 0))
            degrees = [each.astype(np.int64) for each in degrees]
            yield from _table([*rows.columns, *degrees, messages]).to_batches(_BATCH_ROWS)

    def _joined(self, tables: dict[int, pa.Table]) -> pa.Table:
        return pa.concat_tables([self.schema.empty_table(), *tables.values()])

    def _sent(
        self, edges: Adjacency, indices: Array, rows: pa.Table
    ) -> Iterator[tuple[Array, pa.Array]]:
        for place, route in enumerate(self.routes, len(self.schema) - len(self.routes)):
            values = _column(rows, place)
            sends = values.is_valid().to_numpy(zero_copy_only=False) & (indices >= 0)
            if sends.any():
                yield self.arithmetic.send(
                    route, edges, indices[sends], values.filter(pa.array(sends))
                )


def _column(table: pa.Table, place: int) -> pa.Array:
    return table.column(place).combine_chunks()


def _table(columns: Sequence[pa.Array | Array]) -> pa.Table:
    return pa.table({f"c{place}": each for place, each in enumerate(columns)})
