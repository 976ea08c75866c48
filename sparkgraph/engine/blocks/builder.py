"""Builds a block from the pieces that all chunks have sent it."""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from sparkgraph.engine import checks
from sparkgraph.engine.blocks import hubs, simple
from sparkgraph.engine.blocks.block import Adjacency, Block
from sparkgraph.engine.blocks.chunks import Chunk
from sparkgraph.engine.blocks.partitioner import RangePartitioner
from sparkgraph.engine.blocks.pieces import Piece
from sparkgraph.engine.blocks.view import View
from sparkgraph.values import ids
from sparkgraph.values.arrays import Array, offsets, ranges
from sparkgraph.values.conversion import concat, show


@dataclass(frozen=True)
class Builder:
    """Builds the blocks of one view. ``strict`` makes an edge end that is not listed an error."""

    view: View
    partitioner: RangePartitioner
    vertex_types: Mapping[str, pa.DataType]
    edge_types: Mapping[str, pa.DataType]
    strict: bool

    def build(
        self, number: int, pieces: list[Piece], listed: list[Chunk]
    ) -> tuple[Block, Adjacency, dict[int, pa.Array]]:
        """A block, its edges, and its mirrors' ids by the block that owns them.

        It empties ``pieces`` as it goes, to hold the edges only once.
        """
        known, hub_indices, rows = self._localize(pieces, listed)
        cuts = ids.cut(known, self.partitioner.bounds).tolist()
        own = slice(*cuts[number : number + 2])
        degrees = np.zeros((2, own.stop - own.start), np.int64)
        for piece in pieces:
            if piece.degrees is not None:
                degrees[0, piece.ids - own.start] += piece.degrees[0]
                degrees[1, piece.ids - own.start] += piece.degrees[1]
        if not self.view.directed:
            degrees[:] = degrees.sum(axis=0)
        masters = ids.part(known, own.start, own.stop)
        columns = self._vertex_columns(masters, rows - own.start, listed)
        block = Block(number, masters, columns, degrees[0], degrees[1], self.partitioner.bounds)
        edges = self._adjacency(pieces, known, own, hub_indices)
        mirrors = {
            owner: ids.narrow(ids.part(known, low, high))
            for owner, (low, high) in enumerate(itertools.pairwise(cuts))
            if low < high and owner != number
        }
        return block, edges if self.view.rework is None else self.view.rework(edges), mirrors

    def _localize(self, pieces: list[Piece], listed: list[Chunk]) -> tuple[pa.Array, Array, Array]:
        """The ids of all masters and mirrors, and the local indices of hubs and listed vertices.

        The pieces' ``ids`` become the local indices of their senders, and ``targets`` likewise.
        """
        direct = [piece for piece in pieces if isinstance(piece.targets, pa.Array)]
        named = [part.ids for part in listed] + [piece.ids for piece in pieces]
        named += [piece.targets for piece in direct]
        found, known = ids.rank_together([self.partitioner.hubs, *named])
        hub_indices, ranks = found[0], iter(found[1:])
        rows = [next(ranks)[part.keys[0]] for part in listed]
        for piece, rank in zip(pieces, ranks, strict=False):
            piece.ids = rank[: len(piece.counts)]
            if not isinstance(piece.targets, pa.Array):
                piece.targets = rank[piece.targets]
        for piece, rank in zip(direct, ranks, strict=True):
            piece.targets = rank
        return known, hub_indices, np.concatenate([hub_indices[:0], *rows])

    def _vertex_columns(
        self, own: pa.Array, rows: Array, listed: list[Chunk]
    ) -> dict[str, pa.Array]:
        """The vertex columns in the masters' order. It refuses repeated and missing vertices."""
        counts = np.bincount(rows, minlength=len(own))
        if (counts > 1).any():
            raise checks.repeated_vertex(show(own, np.argmax(counts > 1)))
        if self.strict and not counts.all():
            raise checks.missing_vertex(show(own, np.argmin(counts)))
        order = np.zeros(len(own), np.int64)
        order[rows] = np.arange(len(rows))
        indices = pa.array(order, mask=counts == 0)
        return {
            name: concat([part.columns[name] for part in listed], kind).take(indices)
            for name, kind in self.vertex_types.items()
        }

    def _adjacency(
        self, pieces: list[Piece], known: pa.Array, own: slice, hub_indices: Array
    ) -> Adjacency:
        """Merge the pieces' rows. The hubs get rows after those of the block's own vertices."""
        size = own.stop - own.start
        row_of = np.arange(-own.start, len(known) - own.start, dtype=np.int32)
        row_of[hub_indices] = size + np.arange(len(hub_indices))
        counts = np.zeros(size + len(hub_indices), np.int64)
        for piece in pieces:
            counts[row_of[piece.ids]] += piece.counts
        first = offsets(counts).astype(np.int32 if counts.sum() < 2**31 else np.int64)
        columns = {
            name: [p.columns[name] for p in pieces] or [empty]
            for name, empty in self._no_edges(known).items()
        }
        targets, filled, done = np.empty(first[-1], np.int32), first[:-1].astype(np.int64), 0
        order = np.empty(first[-1] if columns else 0, first.dtype)
        both_ways = self.view.direction in ("all", "undirected")
        flags = np.empty(first[-1] if both_ways else 0, bool)
        while pieces:
            rows = row_of[(piece := pieces.pop(0)).ids]
            slots = ranges(filled[rows], piece.counts.astype(np.int64))
            filled[rows] += piece.counts
            targets[slots] = piece.targets
            if both_ways:
                flags[slots] = piece.backward
            if columns:
                order[slots] = np.arange(done, done := done + len(slots), dtype=order.dtype)
        taken = {name: pa.concat_arrays(columns.pop(name)).take(order) for name in list(columns)}
        reached = np.zeros(len(known), bool)
        reached[targets] = True
        backward = flags if both_ways else self.view.direction == "in"
        names = known if self.view.neighbor_ids else pa.nulls(len(known))
        edges = Adjacency(first, targets, backward, taken, names, reached)
        if self.view.simple:
            edges = simple.one_edge_each(edges)
        return hubs.split_off(edges, hub_indices, own) if len(hub_indices) else edges

    def _no_edges(self, known: pa.Array) -> dict[str, pa.Array]:
        """Empty edge columns. What a view makes of them shows only when its ``refine`` has run."""
        columns = {name: pa.array([], kind) for name, kind in self.edge_types.items()}
        chunk = Chunk(known[:0], [np.empty(0, np.int32)] * 2, columns)
        return (chunk if self.view.refine is None else self.view.refine(chunk)).columns
