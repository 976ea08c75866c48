"""The scatter of an array program: from a block's senders to one message for each receiver."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from itertools import zip_longest
from typing import Any, NamedTuple, Protocol

import numpy as np

from sparkgraph.engine.blocks.block import Block
from sparkgraph.engine.bsp.kernel import Step
from sparkgraph.programs import along_edges
from sparkgraph.programs.arrays import positions
from sparkgraph.programs.arrays.views import ALL, Edges, Vertices, masked_rows, per_row
from sparkgraph.programs.base import Message
from sparkgraph.programs.combine import (
    BATCH_BYTES,
    Messages,
    combine,
    is_much,
    is_real,
    merge,
    row_bytes,
)
from sparkgraph.values.arrays import Array, batches

#: Edges are followed in batches of at most about this many.
BATCH_EDGES = 1 << 20


class Scattering(Protocol):
    """What a scatter needs of an array program."""

    scatter: Callable[..., Any]
    combine: np.ufunc
    per_edge: bool
    active: Any


class MessageBatch(NamedTuple):
    """Combined messages, whether each is a tuple, and where each of its fields comes from.

    ``suspect`` lists the receivers that may have been meant as ids, for those ids' block to check.
    Where the receivers are just the mirrors of the block ``sender``, they are left out.
    """

    messages: Messages
    is_tuple: bool
    origins: tuple[positions.Origin, ...] = ()
    suspect: Array | None = None
    sender: int | None = None


def send(
    program: Scattering,
    block: Block,
    columns: Mapping[str, Array],
    senders: Array,
    step: Step,
    only_edges: bool = False,
) -> MessageBatch | None:
    """The combined messages by position, if any function ran.

    ``only_edges`` leaves out what a vertex sends once, which is up to its own block.
    """
    if not len(senders):
        return None
    edges, ufunc = block.edges, program.combine
    counts = edges.counts(senders)
    if not program.per_edge:
        rows = ALL if len(senders) == len(block) else senders
        with np.errstate(divide="ignore", invalid="ignore"):  # As by a sink's out-degree.
            sent = program.scatter(Vertices(block, columns, step, rows))
        if isinstance(sent, Message):
            return None if only_edges else _direct(ufunc, sent, len(senders), block)
        return _as_batch(_to_neighbors(ufunc, _present(senders, sent), block), sent)
    if not counts.any() and program.active != "all":
        return None
    parts, size = [], len(edges.positions)
    width = block.memo("width", lambda: width_of(block, columns))
    for batch in batches(counts, _batch_edges(width)):
        some, repeats = senders[batch], counts[batch]
        rows = edges.rows(some, repeats)
        v, edge = Vertices(block, columns, step, some, repeats), Edges(block, rows, some, repeats)
        sent = program.scatter(v, edge)
        if isinstance(sent, Message):
            parts.append(_direct(ufunc, sent, len(edge), block))
            size = block.vertex_count
        else:
            messages = combine(ufunc, _present(edges.targets[rows], sent), len(edges.positions))
            parts.append(_as_batch(messages, sent))
        if is_much([part.messages for part in parts], size):
            parts = [join(ufunc, parts, size)]
    whole = join(ufunc, parts, size)
    if isinstance(sent, Message):
        return whole
    return whole._replace(messages=_by_position(whole.messages, block))


def width_of(block: Block, state: Mapping[str, Array]) -> int:
    """The bytes of a vertex's state, and of the vectors in the columns of a vertex and an edge."""
    entries = sum(max(each) for each in block.lengths.values() if len(each) == 1)
    return row_bytes(state.values()) + 8 * entries


def _batch_edges(width: int) -> int:
    """How many edges to follow at a time, if each takes ``width`` bytes."""
    return max(1, min(BATCH_EDGES, BATCH_BYTES // max(1, width)))


def join(ufunc: np.ufunc, parts: Sequence[MessageBatch], size: int) -> MessageBatch:
    """Several batches as one. Receivers are numbered below ``size``."""
    if len(parts) == 1:
        return parts[0]
    origins = zip_longest(*(part.origins for part in parts))
    suspect = [part.suspect for part in parts if part.suspect is not None]
    return MessageBatch(
        merge(ufunc, [part.messages for part in parts], size),
        parts[0].is_tuple,
        tuple(map(positions.strongest, origins)),
        np.sort(np.concatenate(suspect)) if suspect else None,
    )


def _as_batch(messages: Messages, value: Any) -> MessageBatch:
    fields = value if isinstance(value, tuple) else (value,)
    return MessageBatch(messages, isinstance(value, tuple), tuple(map(positions.origin_of, fields)))


def _present(to: Array, value: Any) -> Messages:
    """The messages that are not null."""
    given = value if isinstance(value, tuple) else (value,)
    fields = [per_row(field, len(to), "A message from scatter") for field in given]
    masks = [masked_rows(each) for each in (to, *fields) if np.ma.is_masked(each)]
    masks += [np.equal(each, np.array(None)) for each in fields if each.dtype == object]
    messages = Messages(np.asarray(to), tuple(map(np.asarray, fields)))
    return messages.select(~np.logical_or.reduce(masks)) if masks else messages


def _to_neighbors(ufunc: np.ufunc, each: Messages, block: Block) -> Messages:
    """Send one message of each sender, ``each.to``, along all its edges."""
    edges, senders = block.edges, each.to
    if ufunc is np.add and len(senders) == len(block) and all(map(is_real, each.fields)):
        reached = block.memo("reached", lambda: np.flatnonzero(edges.reached))
        sums = tuple((_matrix(block, field.dtype) @ field)[reached] for field in each.fields)
        return _by_position(Messages(reached, sums), block)
    batch_edges = _batch_edges(row_bytes(each.fields))
    return _by_position(along_edges.follow(ufunc, edges, each, batch_edges), block)


def _matrix(block: Block, kind: np.dtype[Any]) -> Any:
    """The matrix that sums the vertices' messages by local index."""
    edges = block.edges

    def make() -> Any:
        return along_edges.summing_matrix(edges, np.ones(len(edges.targets), kind))

    return block.memo(("matrix", kind), make)


def _by_position(messages: Messages, block: Block) -> Messages:
    return Messages(block.edges.positions[messages.to], messages.fields)


def _direct(ufunc: np.ufunc, message: Message, count: int, block: Block) -> MessageBatch:
    messages = _present(per_row(message.to, count, "Message.to"), message.value)
    positions.require_positions(messages.to, block, "Message.to")
    messages = combine(
        ufunc, Messages(messages.to.astype(np.int64), messages.fields), block.vertex_count
    )
    to_first = isinstance(message.to, int) and message.to == 0  # The one position of every graph.
    trusted = to_first or positions.origin_of(message.to) is positions.Positions
    suspect = messages.to if positions.are_confusable(block) and not trusted else None
    return _as_batch(messages, message.value)._replace(suspect=suspect)
