"""The three stages that make a graph's blocks: cut the chunks, build, and route."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial

from sparkgraph.engine.blocks.builder import Builder
from sparkgraph.engine.blocks.pieces import cut_edges, cut_vertices
from sparkgraph.engine.blocks.routing import Layout, Outline, routing_table
from sparkgraph.engine.ingest.packing import read_chunk
from sparkgraph.engine.shuffle.exchange import Exchange
from sparkgraph.engine.shuffle.records import Inbox, Kind, Record
from sparkgraph.engine.shuffle.stages import Records


def build_blocks(
    exchange: Exchange, builder: Builder, chunks: Records | Iterable[Record], first: int
) -> Layout:
    """Leave the blocks in ``exchange.stored``. ``first`` is the number of any one of the chunks."""
    pieces = exchange.send(partial(_cut, builder, first), chunks)
    built = exchange.run(partial(_build, builder), pieces.records)
    pieces.release()
    exchange.stored = built.records.select(kind=[Kind.BLOCK, Kind.EDGES])
    mirrors = built.records.select(kind=[Kind.VISIT, Kind.MIRRORS])
    routed = exchange.run(_route, mirrors, [Kind.BLOCK])
    exchange.stored += routed.records.select(kind=[Kind.VISIT, Kind.ROUTES])
    return Layout.of(built.reports)


def _cut(builder: Builder, first: int, number: int, inbox: Inbox) -> Iterator[Record]:
    view, partitioner = builder.view, builder.partitioner
    if number == first:  # A block that gets no piece must still be built.
        yield from (Record(block, Kind.VISIT, 0) for block in range(partitioner.blocks))
    if not inbox[Kind.CHUNK]:
        return
    chunk = read_chunk(inbox, view.vertex_columns, view.edge_columns)
    if len(chunk.keys) == 1:
        for block, part in cut_vertices(chunk, partitioner.bounds):
            yield Record(block, Kind.VERTEX_PIECE, number, part)
    else:
        for block, pieces in cut_edges(chunk, view, partitioner):
            yield Record(block, Kind.EDGE_PIECE, number, pieces)


def _build(builder: Builder, number: int, inbox: Inbox) -> Iterator[Record]:
    pieces = [piece for each in inbox.pop(Kind.EDGE_PIECE, {}).values() for piece in each]
    block, edges, mirrors = builder.build(number, pieces, list(inbox[Kind.VERTEX_PIECE].values()))
    yield Record(number, Kind.BLOCK, number, block)
    yield Record(number, Kind.EDGES, number, edges)
    yield from (Record(owner, Kind.MIRRORS, number, named) for owner, named in mirrors.items())
    yield Record(number, Kind.VISIT, number)
    yield Record(number, Kind.REPORT, number, Outline.of(block, edges))


def _route(number: int, inbox: Inbox) -> Iterator[Record]:
    table = routing_table(inbox[Kind.BLOCK][number], inbox[Kind.MIRRORS])
    yield Record(number, Kind.ROUTES, number, table)
    yield from (Record(other, Kind.ROUTES, number, indices) for other, indices in table.items())
    yield Record(number, Kind.VISIT, number)
    yield Record(number, Kind.REPORT, number)
