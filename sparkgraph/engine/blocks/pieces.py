"""Cuts a chunk into a piece for each block that holds some of its ids."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from sparkgraph.engine.blocks import simple
from sparkgraph.engine.blocks.chunks import Chunk
from sparkgraph.engine.blocks.partitioner import RangePartitioner
from sparkgraph.engine.blocks.view import View
from sparkgraph.values import ids
from sparkgraph.values.arrays import Array, distinct, group, narrow


@dataclass
class Piece:
    """Some of a chunk's edges, by sender. The first ``ids`` send, each along ``counts`` edges.

    ``targets`` holds indices of ``ids`` or, as an Arrow array, the targets' ids themselves.
    ``degrees`` has the senders' outgoing and incoming edges in the chunk, unless they are hubs.
    """

    ids: pa.Array
    counts: Array
    targets: Array | pa.Array
    backward: Array | None
    columns: dict[str, pa.Array]
    degrees: Array | None


def cut_edges(
    chunk: Chunk, view: View, partitioner: RangePartitioner
) -> Iterator[tuple[int, list[Piece]]]:
    """By block, a piece with all the chunk's ids in its range, and one with its share of hubs."""
    if view.refine is not None:
        chunk = view.refine(chunk)
    size, cuts = len(chunk.ids), ids.cut(chunk.ids, partitioner.bounds)
    degrees = narrow(np.stack([np.bincount(end, minlength=size) for end in chunk.keys]))
    hubs = (found := ids.find(partitioner.hubs, chunk.ids))[found >= 0]
    if view.simple:
        chunk = _simplified(chunk, hubs)
    senders, targets, rows, backward = _orient(chunk, view.direction)
    if len(hubs):
        senders = _with_hubs_spread(senders, targets, hubs, cuts, view.simple)
    first, order, targets = group(senders, size + partitioner.blocks * len(hubs), targets)
    counts, encode = narrow(np.diff(first)), _Encoder(chunk.ids, partitioner.blocks == 1)

    def piece(named: Array, begin: int, degrees: Array | None) -> Piece:
        part = slice(first[begin], first[begin + len(named)])
        taken = order[part] if rows is None or not chunk.columns else rows[order[part]]
        names, far = encode(named, targets[part])
        flags = None if backward is None else order[part] >= backward
        columns = {name: values.take(taken) for name, values in chunk.columns.items()}
        return Piece(names, counts[begin : begin + len(named)], far, flags, columns, degrees)

    for block, (low, high) in enumerate(itertools.pairwise(cuts.tolist())):
        pieces = [piece(np.arange(low, high), low, degrees[:, low:high])] if low < high else []
        if first[shared := size + block * len(hubs)] < first[shared + len(hubs)]:
            pieces.append(piece(hubs, shared, None))
        if pieces:
            yield block, pieces


def _simplified(chunk: Chunk, hubs: Array) -> Chunk:
    """Drop loops, and parallel edges between hubs, which could overfill a block."""
    (src, dst), weights = chunk.keys, chunk.columns.get("weight")
    wanted = src != dst
    if len(hubs) > 1:
        rows = np.flatnonzero(np.isin(src, hubs) & np.isin(dst, hubs))
        theirs = None if weights is None else weights.take(rows)
        wanted[rows[simple.repeats(src[rows], dst[rows], theirs)]] = False
    return chunk if wanted.all() else chunk.select(wanted)


def _orient(chunk: Chunk, direction: str) -> tuple[Array, Array, Array | None, int | None]:
    """Each edge's sender and target. Where edges go both ways, also each one's row in the chunk,
    and from which on they lead backward."""
    src, dst = chunk.keys
    if direction in ("all", "undirected"):
        rows = np.arange(len(src), dtype=np.int32)
        back = slice(None) if direction == "all" else np.flatnonzero(src != dst)
        both = [np.append(a, b[back]) for a, b in ((src, dst), (dst, src), (rows, rows))]
        return both[0], both[1], both[2], len(src)
    ends = {"out": (src, dst), "in": (dst, src), "none": (src[:0], dst[:0])}[direction]
    return *ends, None, None


def _with_hubs_spread(
    senders: Array, targets: Array, hubs: Array, cuts: Array, together: bool
) -> Array:
    """The senders, with a number past all ids for each pair of a hub and its targets' block.

    Parallel edges between hubs may be dealt out to all blocks, unless they must stay ``together``.
    """
    size, blocks = cuts[-1], len(cuts) - 1
    numbers = np.full(size, -1, np.int32)
    numbers[hubs] = np.arange(len(hubs))
    moved = np.flatnonzero(numbers[senders] >= 0)
    homes = cuts.searchsorted(targets[moved], side="right") - 1
    between = np.flatnonzero(numbers[targets[moved]] >= 0)
    if not together and len(between) * blocks > len(senders):  # They would overfill a block.
        homes[between] = between % blocks
    senders = senders.copy()
    senders[moved] = size + homes * len(hubs) + numbers[senders[moved]]
    return senders


class _Encoder:
    """Gives a piece its ``ids`` and ``targets``, in time that follows the piece's size."""

    def __init__(self, chunk_ids: pa.Array, whole: bool) -> None:
        self._ids, self._whole = chunk_ids if whole else ids.narrow(chunk_ids), whole
        self._indices = np.empty(len(chunk_ids), np.int32)

    def __call__(self, senders: Array, targets: Array) -> tuple[pa.Array, Array | pa.Array]:
        if self._whole:
            return self._ids, targets
        if self._ids.type == pa.int32():  # Such ids are no larger than indices.
            numbers = self._ids.to_numpy()
            return pa.array(numbers.take(senders)), pa.array(numbers.take(targets))
        indices = self._indices
        indices[targets], indices[senders] = -1, np.arange(len(senders))
        others = distinct(targets[indices[targets] < 0], len(indices))
        indices[others] = np.arange(len(others)) + len(senders)
        return self._ids.take(np.append(senders, others)), indices[targets]


def cut_vertices(chunk: Chunk, bounds: pa.Array) -> Iterator[tuple[int, Chunk]]:
    """Each block's part of a chunk of vertices."""
    first, order, keys = group(chunk.keys[0], len(chunk.ids), chunk.keys[0])
    for block, (low, high) in enumerate(itertools.pairwise(ids.cut(chunk.ids, bounds).tolist())):
        if low < high:
            part = slice(first[low], first[high])
            columns = {name: values.take(order[part]) for name, values in chunk.columns.items()}
            yield block, Chunk(ids.part(chunk.ids, low, high), [keys[part] - low], columns)
