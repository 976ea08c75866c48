"""What a block does before and after the exchanges of the public operators."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from sparkgraph.programs.combine import Messages, combine, neutral
from sparkgraph.programs.operators import messages
from sparkgraph.programs.operators.lazy import local
from sparkgraph.programs.operators.messages import ByBlock
from sparkgraph.programs.operators.public.row_work import as_keys, as_messages, in_numpy
from sparkgraph.programs.operators.subgraph import Subgraph
from sparkgraph.values.arrays import Array, begins_run, ranges
from sparkgraph.values.hashes import hashes, spread


def total(ufunc: np.ufunc, values: Any) -> Any:
    """A block's values combined, as a NumPy scalar."""
    values = as_messages(ufunc, len(values), values)
    return ufunc.reduce(values, initial=neutral(ufunc, values, 1)[0])


def at_ends(block: Subgraph, by_local_index: Array, far: bool) -> Array:
    """For each edge, the value of the vertex that it enters if ``far``, and else leaves."""
    return np.asarray(by_local_index[block.edges.targets if far else block.edges.senders()])


@local
def with_mirrors(block: Subgraph, values: Any) -> Array:
    """The masters' values by local index, for a sync to complete."""
    return block.by_local_index(in_numpy(values))


def outgoing(ufunc: np.ufunc, to: Array, values: Any, vertex_count: int) -> tuple[Array, Array]:
    """One combined message for each receiver."""
    to, [values] = combine(
        ufunc, Messages(to, (as_messages(ufunc, len(to), values),)), vertex_count
    )
    return to, values


def received(ufunc: np.ufunc, rows: Array, values: Array, count: int) -> Array:
    """The combined messages of each of so many rows, or the neutral value."""
    result = neutral(ufunc, values, count)
    rows, [values] = combine(ufunc, Messages(rows, (values,)), count)
    result[rows] = values
    return result


def owners(keys: Array, blocks: int) -> Array:
    """The block in which each key's rows meet."""
    return spread(hashes(pa.array(keys)), blocks)


@local
def for_key_owners(place: Subgraph, keys: Array, fields: Sequence[Any]) -> ByBlock:
    return messages.address(place, owners(keys, place.blocks), (keys, *fields))[0]


def reduced(ufunc: np.ufunc, keys: Any, values: Any) -> tuple[Array, Array | None]:
    """The distinct keys, and the values of each combined."""
    keys = as_keys("keys", keys)
    keys, _, values = messages.by_key(ufunc, keys, as_messages(ufunc, len(keys), values))
    return keys, values


def totals_of(ufunc: np.ufunc, inbox: ByBlock, asked: Array) -> Array:
    """For each key that is asked for, all blocks' values combined."""
    keys, values = messages.concatenated(inbox)
    distinct, slots = np.unique(np.append(keys, asked), return_inverse=True)
    totals = received(ufunc, slots[: len(keys)], values, len(distinct))
    return np.asarray(totals[slots[len(keys) :]])


def distinct_keys(*arrays: Any) -> Array:
    keys = np.sort(np.concatenate([as_keys("at", each) for each in arrays]))
    return np.asarray(keys[begins_run(keys)])


@local
def matching(inbox: ByBlock, requests: ByBlock) -> ByBlock:
    """For each block, the rows here that have one of the keys that it has asked for."""
    columns = messages.concatenated(inbox)
    keys = columns[0][order := np.argsort(columns[0], kind="stable")]
    outbox = {}
    for number, (asked,) in requests.items():
        begins, ends = keys.searchsorted(asked), keys.searchsorted(asked, side="right")
        outbox[number] = messages.take(columns, order[ranges(begins, ends - begins)])
    return outbox
