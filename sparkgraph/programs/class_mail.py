"""Carries the Python messages of a per-vertex program from their senders to their receivers."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from sparkgraph.engine import ids
from sparkgraph.engine.block import Block, group
from sparkgraph.engine.checks import missing_recipient
from sparkgraph.engine.ids import Array
from sparkgraph.engine.values import MISFIT, compact, first_misfit, from_python, show, to_python
from sparkgraph.programs.combine import DENSE_SHARE
from sparkgraph.programs.functions import Context, isolate

Combiner = Callable[[Any, Any], Any]


@dataclass
class Letter:
    """Messages for one block: by index for the vertices that the sender knows, else by id."""

    mutable: bool
    parts: list[tuple[Array | pa.Array, Array]] = field(default_factory=list)


def post(context: Context, combiner: Combiner | None) -> dict[int, Letter]:
    """The letters for all that a scatter function sent."""
    block, edges = context.block, context.block.edges
    senders = np.array(context.senders, np.intp)
    counts = edges.counts(senders)
    ports, messages = (
        edges.ports[edges.indices(senders, counts)],
        np.repeat(compact(context.to_all), counts),
    )
    letters: dict[int, Letter] = {}
    if context.targets:
        found, single = _ports(block, context.targets), compact(context.to_one)
        strangers = np.flatnonzero(found < 0)
        if len(strangers):
            targets = _as_ids([context.targets[i] for i in strangers], block)
            owners = ids.owners(targets, block.bounds)
            for number in np.unique(owners).tolist():
                mine = np.flatnonzero(owners == number)
                letters[number] = Letter(
                    context.mutable, [(targets.take(mine), single[strangers[mine]])]
                )
            found, single = found[found >= 0], single[found >= 0]
        ports, messages = _join([ports, found]), _join([messages, single])
    ports, messages = _in_order(ports, messages, len(edges.positions))
    if combiner is not None:
        ports, lists = _grouped(ports, messages, context.mutable)
        messages = compact([functools.reduce(combiner, each) for each in lists])
    for number, part, indices in block.address(edges.positions[ports]):
        letters.setdefault(number, Letter(context.mutable)).parts.append((indices, messages[part]))
    return letters


def deliver(
    block: Block, letters: Sequence[Letter], combiner: Combiner | None
) -> Iterator[tuple[int, list[Any]]]:
    """Each recipient's index and its messages, which are its own to change."""
    parts = [(_indices(to, block), sent) for letter in letters for to, sent in letter.parts]
    if not parts:
        return iter(())
    to, messages = (_join(each) for each in zip(*parts, strict=True))
    if (to[1:] < to[:-1]).any():
        to, messages = _in_order(to, messages, len(block))
    recipients, lists = _grouped(to, messages, any(letter.mutable for letter in letters))
    if combiner is not None:
        lists = ([functools.reduce(combiner, each)] for each in lists)
    return zip(recipients.tolist(), lists, strict=True)


def _join(arrays: Sequence[Array]) -> Array:
    """Concatenate without turning one sender's integers into another's floats."""
    filled = [array for array in arrays if len(array)] or [arrays[0]]
    if len({array.dtype for array in filled}) > 1:
        filled = [array.astype(object) for array in filled]
    return filled[0] if len(filled) == 1 else np.concatenate(filled)


def _ports(block: Block, targets: list[Any]) -> Array:
    """The port of each target, or -1 where no edge of the block has led to it."""
    known = block.edges.port_ids
    if len(targets) > len(known) * DENSE_SHARE:
        return ids.find(_as_ids(targets, block), known).astype(np.int32)
    index = block.memo("ports by id", lambda: dict(zip(to_python(known), itertools.count())))
    return np.array([index.get(each, -1) for each in to_python(_as_ids(targets, block))], np.int32)


def _as_ids(targets: list[Any], block: Block) -> pa.Array:
    try:
        array = from_python(targets, block.ids.type)
    except MISFIT:
        raise missing_recipient(repr(targets[first_misfit(targets, block.ids.type)])) from None
    if array.null_count:
        raise missing_recipient("None")
    return array


def _indices(to: Array | pa.Array, block: Block) -> Array:
    if isinstance(to, np.ndarray):
        return to
    found = ids.find(to, block.ids)
    if (found < 0).any():
        raise missing_recipient(show(to, np.argmin(found)))
    return found.astype(np.int32)


def _in_order(to: Array, messages: Array, size: int) -> tuple[Array, Array]:
    if len(to) < size * DENSE_SHARE:
        order = np.argsort(to, kind="stable")
        return to[order], messages[order]
    boxed = messages.dtype == object
    first, order, moved = group(to, size, to if boxed else messages)
    return np.repeat(np.arange(size, dtype=np.int32), np.diff(first)), messages[
        order
    ] if boxed else moved


def _grouped(to: Array, messages: Array, mutable: bool) -> tuple[Array, Iterator[list[Any]]]:
    """The distinct receivers of ordered messages, and a list for each."""
    firsts = np.flatnonzero(np.concatenate([to[:1] >= 0, to[1:] != to[:-1]]))
    spans = itertools.pairwise([*firsts.tolist(), len(to)])
    lists = (messages[begin:end].tolist() for begin, end in spans)
    return to[firsts], (list(map(isolate, each)) for each in lists) if mutable else lists
