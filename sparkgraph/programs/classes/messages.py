"""Carries the Python messages of a per-vertex program from their senders to their receivers."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from sparkgraph.engine.blocks.block import Block
from sparkgraph.engine.checks import missing_recipient
from sparkgraph.programs.classes.context import BlockContext, isolate
from sparkgraph.programs.classes.edges import EdgeBatch
from sparkgraph.programs.classes.vertex_ids import Refusal, as_ids, local_ids, search
from sparkgraph.values import ids
from sparkgraph.values.arrays import DENSE_SHARE, Array, group, offsets
from sparkgraph.values.conversion import compact, show

#: Gives the ids of the vertices whose messages are being combined. Few combiners ask for them.
Recipients = Callable[[], list[Any]]


@dataclass(frozen=True)
class Combiner:
    """Makes one message of a vertex's: first in each block that sends, then in its own."""

    merge: Callable[..., Any]

    def apply(self, lists: Iterable[list[Any]], to: Recipients, last: bool) -> Iterator[list[Any]]:
        """Each list as a list of one, unless it is empty. ``last`` is true at the recipients."""
        return (each and [functools.reduce(self.merge, each)] for each in lists)


@dataclass
class MessageBatch:
    """The messages for one block. Each part has recipients, a count for each, and the messages.

    Recipients are indices in that block, or ids where the sending block has no mirror of them.
    """

    mutable: bool
    parts: list[tuple[Array | pa.Array, Array, Array]] = field(default_factory=list)


class Outbox:
    """Collects what a block's vertices send, and makes a message batch for each block."""

    def __init__(self, context: BlockContext, refuse: Refusal = missing_recipient) -> None:
        self._context, self._block, self._refuse = context, context.block, refuse
        self._by_index: list[tuple[Array, Array]] = [(np.empty(0, np.int32), np.empty(0))]
        self._by_id: list[tuple[pa.Array, Array]] = []

    def collect(self, batch: EdgeBatch | None = None) -> None:
        """Move the messages sent since the last call from the context into arrays."""
        context, edges = self._context, self._block.edges
        if context.senders:
            senders = np.array(context.senders, np.intp)
            counts = edges.counts(senders)
            local = edges.targets[edges.indices(senders, counts)]
            self._by_index.append((local, np.repeat(compact(context.to_all), counts)))
        if context.targets and batch is not None and context.targets == batch.neighbors:
            # One message went along each edge, so no id has to be looked up.
            self._by_index.append((batch.local_indices, compact(context.to_one)))
        elif context.targets:
            targets = as_ids(context.targets, self._block.ids.type, self._refuse)
            self._by_id.append((targets, compact(context.to_one)))
        for sent in (context.senders, context.to_all, context.targets, context.to_one):
            sent.clear()

    def batches(self, combiner: Combiner | None) -> dict[int, MessageBatch]:
        """The message batch for each block that gets any, by the block's number."""
        self.collect()
        block, mutable = self._block, self._context.mutable
        batches = {number: MessageBatch(mutable, [part]) for number, part in self._resolve_ids()}
        local, messages = map(_join, zip(*self._by_index, strict=True))
        self._by_index.clear()
        local, counts, messages = _grouped(local, messages, len(block.edges.positions))
        if combiner is not None:
            lists = _lists(counts, messages, mutable)
            lists = combiner.apply(lists, lambda: local_ids(block, local).tolist(), last=False)
            messages, counts = compact([one for [one] in lists]), np.ones(len(local), np.int32)
        first = offsets(counts)
        for number, part, indices in block.address(block.edges.positions[local]):
            sent = indices, counts[part], messages[first[part.start] : first[part.stop]]
            batches.setdefault(number, MessageBatch(mutable)).parts.append(sent)
        return batches

    def _resolve_ids(self) -> Iterator[tuple[int, tuple[pa.Array, Array, Array]]]:
        """Give targets their local indices, and yield by block the messages for those without."""
        if not self._by_id:
            return
        named, sent = zip(*self._by_id, strict=True)
        targets, messages = pa.concat_arrays(named), _join(sent)
        local = search(targets, self._block.edges.local_ids).astype(np.int32)
        self._by_index.append((local[local >= 0], messages[local >= 0]))
        remote = np.flatnonzero(local < 0)
        for number, rows in by_owner(targets.take(remote), self._block):
            mine = remote[rows]
            yield number, (targets.take(mine), np.ones(len(mine), np.int32), messages[mine])


def by_owner(named: pa.Array, block: Block) -> Iterator[tuple[int, Array]]:
    """Each block in whose range some of the ids lie, and the indices of those."""
    if len(named):
        owners = ids.owners(named, block.bounds)
        for number in np.unique(owners).tolist():
            yield number, np.flatnonzero(owners == number)


@dataclass
class Delivery:
    """The messages that a block has received: ``counts`` for each of its ``recipients`` in turn."""

    recipients: Array
    counts: Array
    messages: Array
    mutable: bool

    def keep(self, wanted: Array) -> None:
        """Drop the messages of the recipients for which ``wanted`` is false."""
        self.messages = self.messages[np.repeat(wanted, self.counts)]
        self.recipients, self.counts = self.recipients[wanted], self.counts[wanted]

    def lists(
        self, vertices: Array, combiner: Combiner | None, to: Recipients
    ) -> Iterator[list[Any]]:
        """For each of some vertices, in order and with all recipients, a copy of its messages."""
        counts = self.counts
        if len(vertices) > len(counts):
            counts = np.zeros(len(vertices), np.int64)
            counts[vertices.searchsorted(self.recipients)] = self.counts
        lists = _lists(counts, self.messages, self.mutable)
        return lists if combiner is None else combiner.apply(lists, to, last=True)


def deliver(batches: Sequence[MessageBatch], locate: Callable[[pa.Array], Array]) -> Delivery:
    """Sort a block's messages by recipient. ``locate`` gives the indices of those named by id."""
    parts = [(np.empty(0, np.int32), np.empty(0))]
    for to, counts, sent in (part for batch in batches for part in batch.parts):
        indices = to if isinstance(to, np.ndarray) else locate(to).astype(np.int32)
        parts.append((np.repeat(indices, counts), sent))
    to, messages = map(_join, zip(*parts, strict=True))
    grouped = _grouped(to, messages, int(to.max(initial=0)) + 1)
    return Delivery(*grouped, any(batch.mutable for batch in batches))


def master_indices(block: Block, named: pa.Array) -> Array:
    """The indices of a block's own vertices. Any other id is an error."""
    found = search(named, block.ids)
    if (found < 0).any():
        raise missing_recipient(show(named, np.argmin(found)))
    return found


def _join(arrays: Sequence[Array]) -> Array:
    """Concatenate without turning one sender's integers into another's floats."""
    filled = [array for array in arrays if len(array)] or [arrays[0]]
    if len({array.dtype for array in filled}) > 1:
        filled = [array.astype(object) for array in filled]
    return filled[0] if len(filled) == 1 else np.concatenate(filled)


def _grouped(to: Array, messages: Array, size: int) -> tuple[Array, Array, Array]:
    """The distinct receivers, how many messages each has, and the messages in that order."""
    if len(to) <= size * DENSE_SHARE:
        receivers, counts = np.unique(to, return_counts=True)
        return receivers, counts, messages[np.argsort(to, kind="stable")]
    if messages.dtype == object:
        first, order, _ = group(to, size, to)
        messages = messages[order]
    else:
        first, _, messages = group(to, size, messages)
    counts = np.diff(first)
    return np.flatnonzero(counts), counts[counts > 0], messages


def _lists(counts: Array, messages: Array, mutable: bool) -> Iterator[list[Any]]:
    spans = itertools.pairwise(offsets(counts).tolist())
    lists = (messages[begin:end].tolist() for begin, end in spans)
    return (list(map(isolate, each)) for each in lists) if mutable else lists
