"""What each block does before and after an exchange: address its messages, and take in others'."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from sparkgraph.programs.combine import PICKING, Messages, combine, neutral, reduce
from sparkgraph.programs.operators.lazy import local
from sparkgraph.programs.operators.subgraph import Subgraph
from sparkgraph.values import ids, threads
from sparkgraph.values.arrays import Array, batches, distinct, group

#: A value for each of some blocks, by its number: the receiver's before, and the sender's after.
ByBlock = dict[int, Any]

#: Edges are followed in batches of about this many, whose arrays stay in the processor's cache.
BATCH_EDGES = 1 << 18


@local
def count(vertices: Any) -> int:
    """How many there are, given a mask, indices, or their number."""
    if not isinstance(vertices, np.ndarray):
        return int(vertices)
    return int(np.count_nonzero(vertices)) if vertices.dtype == bool else len(vertices)


@local
def chosen(block: Subgraph, vertices: Array | None) -> Array:
    """Ascending local indices, from those, a mask, or None for all."""
    if vertices is None:
        return np.arange(block.size)
    return np.flatnonzero(vertices) if vertices.dtype == bool else vertices


@local
def along_edges(
    block: Subgraph, ufunc: np.ufunc, values: Array, frontier: Array
) -> tuple[Array, Array]:
    """By local index, the combined values that the frontier's edges bring; and where they lead."""
    edges, counts = block.edges, block.edges.counts(frontier)
    combined, reached = neutral(ufunc, values, block.size), np.zeros(block.size, bool)
    for part in batches(counts, max(BATCH_EDGES, block.size)):
        targets = edges.targets[edges.rows(frontier[part], counts[part])]
        sent = np.repeat(values[frontier[part]], counts[part], axis=0)
        to, [new] = combine(ufunc, Messages(targets, (sent,)), block.size)
        combined[to], reached[to] = ufunc(combined[to], new), True
    return combined, np.flatnonzero(reached)


@local
def for_mirrors(block: Subgraph, arrays: Sequence[Array], changed: Array) -> tuple[ByBlock, Array]:
    """For each block, the values of the changed masters that it mirrors; and all those masters."""
    if block.blocks == 1:
        return {}, changed
    masters, outbox = changed[block.is_master(changed)], {}
    is_changed = np.zeros(block.master_count, bool)
    is_changed[masters - block.own.start] = True
    for number, rows in block.edges.routing_table.items():
        if len(slots := np.flatnonzero(is_changed[rows])):
            vertices = rows[slots] + block.own.start
            outbox[number] = _slots(slots, len(rows)), [each[vertices] for each in arrays]
    return outbox, masters


def update_mirrors(
    block: Subgraph, arrays: Sequence[Array], masters: Array, inbox: ByBlock
) -> Array:
    firsts, updated = block.positions.searchsorted(block.starts), {block.number: masters}
    for number, (slots, fields) in inbox.items():
        updated[number] = np.arange(firsts[number], firsts[number + 1])[slots]
        for values, new in zip(arrays, fields, strict=True):
            values[updated[number]] = new
    return np.concatenate([updated[number] for number in sorted(updated)])


@local
def for_masters(block: Subgraph, arrays: Sequence[Array], changed: Array) -> ByBlock:
    """For each block, the values of its vertices whose mirrors here have changed."""
    firsts, outbox = block.positions.searchsorted(block.starts), {}
    for number, (begin, end) in enumerate(itertools.pairwise(changed.searchsorted(firsts))):
        if begin < end and number != block.number:
            mirrors = changed[begin:end]
            slots = _slots(mirrors - firsts[number], firsts[number + 1] - firsts[number])
            outbox[number] = slots, [each[mirrors] for each in arrays]
    return outbox


@local
def masters_and_hubs(block: Subgraph, vertices: Array) -> Array:
    return np.asarray(vertices[block.is_master(vertices) | np.isin(vertices, block.hubs)])


def update_masters(
    block: Subgraph,
    ufunc: np.ufunc,
    arrays: Sequence[Array],
    changed: Array,
    inbox: ByBlock,
    of_hubs: Sequence[Array] | None,
) -> Array:
    hubs, updated = block.hubs, [changed]
    if of_hubs is not None:
        updated.append(hubs[_differs([each[hubs] for each in arrays], of_hubs)])
    for number, (slots, fields) in inbox.items():
        masters = block.edges.routing_table[number][slots] + block.own.start
        old = [each[masters] for each in arrays]
        new = combined(ufunc, old, fields)
        updated.append(masters[_differs(old, new)])
        for values, each in zip(arrays, new, strict=True):
            values[masters] = each
    for values, each in zip(arrays, of_hubs or (), strict=False):
        values[hubs] = each
    return distinct(np.concatenate(updated), block.size)


@np.errstate(over="ignore")  # The algorithms look for infinite sums themselves.
def combined(ufunc: np.ufunc, ours: Sequence[Array], theirs: Sequence[Array]) -> list[Array]:
    """Two values for each vertex as one. Minimum and maximum compare field by field."""
    pairs = list(zip(ours, theirs, strict=True))
    if ufunc not in PICKING or len(pairs) == 1:
        return [ufunc(old, new) for old, new in pairs]
    wins, tied = np.zeros(ours[0].shape, bool), np.ones(ours[0].shape, bool)
    for old, new in pairs:
        wins |= tied & (ufunc(old, new) != old)
        tied &= old == new
    return [np.where(wins, new, old) for old, new in pairs]


def _differs(old: Sequence[Array], new: Sequence[Array]) -> Array:
    rows = [(a != b).any(axis=tuple(range(1, a.ndim))) for a, b in zip(old, new, strict=True)]
    return np.asarray(np.logical_or.reduce(rows))


def _slots(slots: Array, possible: int) -> Array | slice:
    """Places in a routing table, which need not be listed if all are meant."""
    return slice(None) if len(slots) == possible else slots.astype(np.int32)


@local
def address(block: Subgraph, owners: Array, fields: Sequence[Any]) -> tuple[ByBlock, Array]:
    """Each entry of some fields for the block that ``owners`` names, and the order of the entries.

    A block always sends itself a part, so that it knows the types when nothing comes.
    """
    if block.blocks == 1:
        return {0: tuple(fields)}, np.arange(len(owners))
    first, order, _ = group(owners, block.blocks, owners)
    numbers = {block.number, *np.flatnonzero(np.diff(first)).tolist()}
    return {n: take(tuple(fields), order[first[n] : first[n + 1]]) for n in numbers}, order


@local
def for_owners(block: Subgraph, positions: Array, fields: Sequence[Any]) -> ByBlock:
    owners = block.owners(positions)
    return address(block, owners, ((positions - block.starts[owners]).astype(np.int32), *fields))[0]


def concatenated(inbox: ByBlock) -> Any:
    """What the blocks have sent, in their order: arrays, or tuples of them."""
    return _concatenated(list(inbox.values()))


@local
def solve(
    block: Subgraph, function: Callable[..., Sequence[Any]], inbox: ByBlock, cores: int
) -> ByBlock:
    """The answers of the one block that has got everything. Each block gets a part, if empty."""
    if not inbox:
        return {}
    arguments = concatenated(inbox)
    inbox.clear()
    with threads.allowed(cores):
        positions, *fields = function(*arguments)
    outbox = for_owners(block, positions, fields)
    nothing = take(outbox[block.number], np.empty(0, np.intp))
    return {number: outbox.get(number, nothing) for number in range(block.blocks)}


@local
def respond(answer: Callable[..., Any], given: Sequence[Any], requests: ByBlock) -> ByBlock:
    answers, begin, outbox = answer(*given, *concatenated(requests)), 0, {}
    for number, (first, *_) in requests.items():
        outbox[number] = take(answers, np.arange(begin, begin := begin + len(first)))
    return outbox


def in_order(order: Array, repeats: Array | None, responses: ByBlock) -> Any:
    """The responses in the order of the requests, each as often as ``repeats`` names it."""
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    return take(concatenated(responses), places if repeats is None else places[repeats])


@local
def by_key(
    ufunc: np.ufunc | None, keys: Array, values: Array | None
) -> tuple[Array, Array, Array | None]:
    """The distinct keys, where each given key is among them, and the values reduced by key."""
    unique, slots = np.unique(keys, return_inverse=True)
    if ufunc is None or values is None:
        return unique, slots, None
    return unique, slots, reduce(ufunc, slots, [values], len(unique))[0]


def entries(block: Subgraph, values: Any, positions: Array) -> Any:
    return take(values, positions - block.start)


def located(block: Subgraph, missing: int, named: pa.Array) -> Array:
    return np.where((rows := ids.find(named, block.ids)) < 0, missing, rows + np.int64(block.start))


def reduced(block: Subgraph, ufunc: np.ufunc, positions: Array, values: Array) -> Array:
    rows = positions - block.start
    return np.asarray(reduce(ufunc, rows, [values], block.master_count)[0][rows])


def take(values: Any, rows: Array) -> Any:
    """Some rows of an array in NumPy or Arrow, or of each in a tuple."""
    if isinstance(values, tuple):
        return getattr(values, "_make", tuple)(take(each, rows) for each in values)
    return values[rows] if isinstance(values, np.ndarray) else values.take(rows)


def _concatenated(parts: Sequence[Any]) -> Any:
    if len(parts) == 1 or (first := parts[0]) is None:
        return parts[0]
    if isinstance(first, tuple):
        return getattr(first, "_make", tuple)(map(_concatenated, zip(*parts, strict=True)))
    return np.concatenate(parts) if isinstance(first, np.ndarray) else pa.concat_arrays(parts)
