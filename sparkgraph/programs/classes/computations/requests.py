"""Requests to add and remove vertices and edges: their way to a block, and their order there."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from sparkgraph.engine.blocks.block import Block
from sparkgraph.programs.classes.computations.out_edges import OutEdges
from sparkgraph.programs.classes.computations.partition import Partition
from sparkgraph.programs.classes.messages import by_owner
from sparkgraph.values import ids
from sparkgraph.values.conversion import concat, from_python

#: The kinds of request, in the order in which they take effect.
REMOVE_EDGES, REMOVE_VERTEX, ADD_VERTEX, ADD_EDGE = range(4)

#: The slot of the vertex that asks, or None in a hook; the kind; the id to change; the details.
Request = tuple[int | None, int, Any, Any]


@dataclass
class RequestBatch:
    """One block's requests to another, in the order of the calls. A hook has a null ``asker``."""

    askers: pa.Array
    subjects: pa.Array
    kinds: list[int]
    details: list[Any]


def address(
    block: Block, partition: Partition, requests: Sequence[Request]
) -> Iterator[tuple[int, RequestBatch]]:
    """The requests for each block whose range holds an id that they change."""
    if not requests:
        return
    slots, kinds, named, details = zip(*requests, strict=True)
    known = partition.all_ids(block) if len(partition.added) else block.ids
    askers, subjects = known.take(pa.array(slots, pa.int64())), from_python(named, known.type)
    for number, rows in by_owner(subjects, block):
        chosen = [[each[row] for row in rows.tolist()] for each in (kinds, details)]
        yield number, RequestBatch(askers.take(rows), subjects.take(rows), *chosen)


def resolve(
    block: Block, partition: Partition, batches: Sequence[RequestBatch], default: Callable[[], Any]
) -> int:
    """Carry out a block's requests. Give the number that asked for a vertex that was there."""
    if not batches:
        return 0
    requests, ignored = _in_order(block, partition, batches), 0
    touched = np.unique([slot for _, slot, _ in requests])
    loaded, edits = partition.loaded_edges(block, touched), dict[int, OutEdges]()

    def edges(slot: int) -> OutEdges:
        if slot not in edits:
            edits[slot] = OutEdges(partition.edges_of(slot, loaded))
        return edits[slot]

    for kind, slot, details in requests:
        if kind == REMOVE_EDGES:
            edges(slot).remove_all(details)
        elif kind == REMOVE_VERTEX:
            edits.pop(slot, None)
            partition.remove(slot)
        elif kind == ADD_VERTEX and partition.exists[slot]:
            ignored += 1
        else:
            value, new_edges = details
            if not partition.exists[slot]:
                partition.create(slot, value if kind == ADD_VERTEX else default())
            for edge in new_edges:
                edges(slot).add(*edge)
    for slot, edited in edits.items():
        if edited.is_changed:
            partition.store_edges(slot, edited.stored())
    return ignored


def _in_order(
    block: Block, partition: Partition, batches: Sequence[RequestBatch]
) -> list[tuple[int, int, Any]]:
    """Each request's kind, slot and details: by kind, then by the id that asked, then by call.

    That does not depend on how the graph is cut into blocks. The requests of hooks come last.
    """
    join = functools.partial(concat, kind=block.ids.type)
    askers = join([batch.askers for batch in batches])
    slots = partition.locate(block, join([batch.subjects for batch in batches])).tolist()
    kinds = [kind for batch in batches for kind in batch.kinds]
    details = [each for batch in batches for each in batch.details]
    ranks = np.full(len(askers), len(askers))
    ranks[askers.is_valid().to_numpy(zero_copy_only=False)] = ids.rank(askers.drop_null())[0]
    return [(kinds[i], slots[i], details[i]) for i in np.lexsort([ranks, np.array(kinds)]).tolist()]
