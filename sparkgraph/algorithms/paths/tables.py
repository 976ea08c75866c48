"""Tables for searches from several sources at once: a row for each local index, a column for each
source. A *key* is a flat index into such a table, and ``width`` its number of columns."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from sparkgraph.programs.combine import Messages, combine
from sparkgraph.programs.operators import Adjacency, ByBlock, Subgraph, local
from sparkgraph.values.arrays import (
    DENSE_SHARE,
    Array,
    batches,
    begins_run,
    distinct,
    offsets,
    ranges,
)

#: So many edges or keys are worked on at a time, which keeps temporary arrays small.
BATCH_EDGES = 1 << 16
#: A dense product does so many columns of an edge in the time that following one key's edge takes.
#: It spends as long on an edge itself, or on an entry of the table, as on ``FIXED_COLUMNS``.
DENSE_COLUMNS, FIXED_COLUMNS = 32, 8


class Followed(NamedTuple):
    """The edges of a ``part`` of some keys: how many each has, which, and the keys they lead to."""

    part: slice
    counts: Array
    edges: Array
    targets: Array


@local
def keys_of(block: Subgraph, sources: Array, width: int) -> Array:
    """The keys at which the block's own sources start, given the position for each column."""
    columns = np.flatnonzero(block.owners(sources) == block.number)
    return np.asarray((sources[columns] - block.start + block.own.start) * width + columns)


def follow(edges: Adjacency, keys: Array, width: int) -> Iterator[Followed]:
    """The edges that leave some keys, in batches."""
    for begin in range(0, len(keys), BATCH_EDGES):
        vertices = (some := keys[begin : begin + BATCH_EDGES]) // width
        columns, counts = some - vertices * width, edges.counts(vertices)
        for part in batches(counts, BATCH_EDGES):
            indices = edges.indices(vertices[part], its := counts[part])
            targets = np.repeat(columns[part], its)
            targets += edges.targets.take(indices) * width
            first = begin + part.start
            yield Followed(slice(first, first + len(its)), its, indices, targets)


def push(edges: Adjacency, keys: Array, values: Array, wanted: Array) -> tuple[Array, Array]:
    """Send positive values along the edges of ascending keys. Gives the ``wanted`` keys that they
    reach, which is a table of flags, and the sum at each."""
    width, flags = wanted.shape[1], wanted.reshape(-1)

    def reached(each: Followed) -> tuple[Array, Array]:
        used = np.flatnonzero(flags[each.targets])
        return each.targets[used], np.repeat(values[each.part], each.counts)[used]

    if (rows := _dense_rows(edges, keys, wanted)) is None:
        return add_up(map(reached, follow(edges, keys, width)), flags.size)
    sums = np.zeros(wanted.shape)
    for matrix, part, places in _matrices(edges, rows, keys, width, flags.size // 2):
        sent = np.zeros((matrix.shape[0], width))
        sent.reshape(-1)[places] = values[part]
        sums += matrix.T @ sent
    keys = np.flatnonzero((sums > 0) & wanted)
    return keys, sums.reshape(-1)[keys]


def pull(edges: Adjacency, keys: Array, table: Array) -> Array:
    """For each of some ascending keys, the sum of the table's entries that its edges lead to."""
    sums, width = np.zeros(len(keys)), table.shape[1]
    if (rows := _dense_rows(edges, keys, table)) is None:
        for part, counts, _, targets in follow(edges, keys, width):
            senders = np.repeat(np.arange(len(counts)), counts)
            sums[part] = np.bincount(senders, table.reshape(-1)[targets], len(counts))
    else:
        for matrix, part, places in _matrices(edges, rows, keys, width, 0):
            sums[part] = (matrix @ table).reshape(-1)[places]
    return sums


def _dense_rows(edges: Adjacency, keys: Array, table: Array) -> Array | None:
    """The rows of ascending keys, if they share those enough for a dense product to be quicker."""
    vertices = keys // table.shape[1]
    firsts = np.flatnonzero(begins_run(vertices))
    counts = edges.counts(rows := vertices[firsts]).astype(np.int64)
    by_rows = counts.sum() * (table.shape[1] + FIXED_COLUMNS) + table.size * FIXED_COLUMNS
    return rows if by_rows < counts @ np.diff(firsts, append=len(keys)) * DENSE_COLUMNS else None


def _matrices(
    edges: Adjacency, rows: Array, keys: Array, width: int, least: int
) -> Iterator[tuple[Any, slice, Array]]:
    """The edges of the keys' rows, as matrices of ones with at ``least`` so many entries. With each
    come its part of the keys, and their places in a table of just its rows."""
    size = len(edges.first) - 1
    pattern = np.zeros(len(edges.targets), bool), edges.targets, edges.first
    whole = sparse.csr_matrix(pattern, (size, size))
    for part in batches(edges.counts(rows) + width, max(least, 8 * BATCH_EDGES)):
        chosen = whole[some := rows[part]]
        entries = np.ones(chosen.nnz), chosen.indices, chosen.indptr
        begin, end = keys.searchsorted([some[0] * width, (some[-1] + 1) * width])
        vertices = keys[begin:end] // width
        places = keys[begin:end] + (np.cumsum(begins_run(vertices)) - 1 - vertices) * width
        yield sparse.csr_matrix(entries, chosen.shape), slice(begin, end), places


def add_up(parts: Iterable[tuple[Array, Array]], size: int) -> tuple[Array, Array]:
    """The different keys, in order, and the sums of their positive values."""
    held, count, parts = [(np.empty(0, np.intp), np.empty(0))], 0, iter(parts)
    for part in parts:
        held.append(part)
        if (count := count + len(part[0])) > size * DENSE_SHARE:
            table = np.zeros(size)
            for keys, values in itertools.chain(held, parts):
                np.add.at(table, keys, values)
            return (keys := np.flatnonzero(table > 0)), table[keys]
    keys, values = map(np.concatenate, zip(*held, strict=True))
    keys, [sums] = combine(np.add, Messages(keys, (values,)), size)
    return keys, sums


def address(
    block: Subgraph, keys: Array, values: Array, width: int, *, to_masters: bool
) -> ByBlock:
    """Address the values of ascending keys to their vertices' masters, or to their mirrors.

    A master's also go to its own block, and a hub's to every block.
    """
    if block.blocks == 1:
        return {0: (keys, values)}
    outbox, first = {}, offsets(np.bincount(keys // width, minlength=block.size))
    for number in range(block.blocks):
        vertices = _shared(block, number, mirrored_here=to_masters)
        counts = first[vertices + 1] - (begins := first[vertices])
        if len(chosen := ranges(begins, counts)):
            renumbered = np.repeat((np.arange(len(vertices)) - vertices) * width, counts)
            renumbered += keys[chosen]
            outbox[number] = renumbered.astype(np.int32), values[chosen]
    return outbox


def receive(
    block: Subgraph, inbox: ByBlock, width: int, *, to_masters: bool
) -> Iterator[tuple[Array, Array]]:
    """The ascending keys and the values that each block has sent. It empties the inbox."""
    for number in sorted(inbox):
        keys, values = inbox.pop(number)
        if block.blocks > 1:
            vertices = _shared(block, number, mirrored_here=not to_masters)
            keys = keys + ((vertices - np.arange(len(vertices))) * width)[keys // width]
        yield keys, values


def _shared(block: Subgraph, number: int, mirrored_here: bool) -> Array:
    """The hubs, and the masters of one of two blocks that the other mirrors, by local index."""
    if mirrored_here or number == block.number:
        vertices = np.arange(*block.positions.searchsorted(block.starts[number : number + 2]))
    else:
        vertices = block.edges.routing_table.get(number, block.hubs[:0]).astype(np.intp)
        vertices += block.own.start
    return distinct(np.append(vertices, block.hubs), block.size) if len(block.hubs) else vertices
