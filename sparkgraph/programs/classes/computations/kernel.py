"""Runs a superstep of a computation over the vertices of one block."""

from __future__ import annotations

import copy
import itertools
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from sparkgraph.engine.blocks.block import Block
from sparkgraph.engine.blocks.view import View
from sparkgraph.engine.bsp.kernel import Gathered, Kernel, Scattered, Step
from sparkgraph.engine.loop import Totals, during
from sparkgraph.programs.classes.computations import requests
from sparkgraph.programs.classes.computations.computation import WorkerContext
from sparkgraph.programs.classes.computations.context import Context, Globals, not_an_id
from sparkgraph.programs.classes.computations.partition import Partition
from sparkgraph.programs.classes.computations.reducers import fresh
from sparkgraph.programs.classes.computations.results import ResultRows
from sparkgraph.programs.classes.computations.supersteps import Tally
from sparkgraph.programs.classes.computations.vertex import Finished, Vertex
from sparkgraph.programs.classes.context import ATOMS, hooks, isolate
from sparkgraph.programs.classes.edges import BATCH_EDGES
from sparkgraph.programs.classes.messages import Delivery, MessageBatch, Outbox, deliver
from sparkgraph.programs.classes.values import Given, first_values
from sparkgraph.values.arrays import Array, batches
from sparkgraph.values.conversion import to_python


@dataclass
class Sent:
    """What one block sends another in a superstep."""

    messages: MessageBatch | None = None
    requests: requests.RequestBatch | None = None


@dataclass
class ComputeKernel(Kernel):
    """Runs a ``VertexCentric`` on a block.

    A superstep is all in ``gather``, which gets the master's decisions as its totals. ``scatter``
    only hands over what that has sent, so the two share a task.
    """

    view: View
    given: Given
    #: The ids that exist at the start; or True if the vertex column has that beside each value.
    initially: Collection[Any] | bool
    default_value: Any
    create_on_message: bool
    has_edge_values: bool
    worker_context: WorkerContext
    conf: Mapping[str, Any]
    #: None where the result is read from the blocks' states.
    rows: ResultRows | None = None

    edge_bytes = 70
    vertex_bytes = 220

    def __post_init__(self) -> None:
        self.schema = None if self.rows is None else self.rows.schema
        self.starts_empty = self.initially is False  # The master then knows the counts.

    def during(self, phase: str, superstep: int) -> AbstractContextManager[None]:
        return during("the computation", superstep - 1)

    def start(self, block: Block) -> Gathered:
        exists = np.ones(len(block), bool)
        if self.initially is True:
            column, flags = block.columns["value"].flatten()
            values, exists = to_python(column), flags.fill_null(False).to_numpy(False)
        else:
            values = first_values(block, self.given)
        if isinstance(self.initially, Collection):
            exists = np.array([each in self.initially for each in to_python(block.ids)], bool)
        if isinstance(self.given, Mapping):  # They are the user's own objects.
            values = list(map(isolate, values))
        partition = Partition(block, values, exists)
        return Gathered(partition, 0, _tally(partition, False, 0, {}))

    def scatter(self, block: Block, state: Partition, step: Step) -> Scattered:
        outbox, state.outbox = state.outbox, {}
        return Scattered(outbox)

    def gather(self, block: Block, state: Partition, inbox: Sequence[Sent], step: Step) -> Gathered:
        shared: Globals = step.totals["globals"]
        asked = [each.requests for each in inbox if each.requests is not None]
        ignored = requests.resolve(block, state, asked, self._default)
        delivery = self._deliver(block, state, [each.messages for each in inbox if each.messages])
        state.awake[delivery.recipients] = True
        running = np.flatnonzero(state.awake)
        received = delivery.lists(running, shared.incoming, partial(state.ids, block, running))
        worker, computation = _copy_of(self.worker_context), fresh(shared.computation)
        context = Context(shared, self.conf, state, self.has_edge_values, worker, block=block)
        outbox = Outbox(context, partial(not_an_id, block.ids.type))
        with hooks(worker, context, context.id_in), hooks(computation, context, context.id_in):
            _compute(computation.compute, context, outbox, running, received)
        del delivery, received  # The new messages need the room.
        messages = outbox.batches(shared.outgoing)
        state.outbox = {number: Sent(batch) for number, batch in messages.items()}
        for number, batch in requests.address(block, state, context.requests):
            state.outbox.setdefault(number, Sent()).requests = batch
        shares = {name: each.get_aggregate() for name, each in context.shares.items()}
        return Gathered(state, len(running), _tally(state, bool(messages), ignored, shares))

    def _deliver(self, block: Block, state: Partition, sent: Sequence[MessageBatch]) -> Delivery:
        """The messages for the vertices that exist, or that they create."""
        delivery = deliver(sent, partial(state.locate, block))
        exists = state.exists[delivery.recipients]
        if self.create_on_message:
            for slot in delivery.recipients[~exists].tolist():
                state.create(slot, self._default())
        elif not exists.all():
            delivery.keep(exists)
        return delivery

    def _default(self) -> Any:
        return self.default_value() if callable(self.default_value) else isolate(self.default_value)

    def merge(self, partials: Iterable[Totals]) -> Totals:
        """Only the master knows the aggregators, so it gets each block's tally."""
        return {"blocks": [each["tally"] for each in partials if each]}

    def finish(self, block: Block, state: Partition) -> dict[str, pa.Array]:
        assert self.rows is not None
        return self.rows.of_block(block, state)


def _compute(
    compute: Callable[..., None],
    context: Context,
    outbox: Outbox,
    slots: Array,
    received: Iterator[list[Any]],
) -> None:
    """Call the computation for some vertices, and store what it has done to them."""
    block, partition, values, halted = context.block, context.partition, [], []
    degrees, is_loaded = partition.degree[slots], ~partition.edited[slots]
    columns = slots.tolist(), partition.ids(block, slots), partition.values.take(slots)
    calls = zip(*columns, degrees.tolist(), is_loaded.tolist(), received, strict=True)
    for part in batches(degrees + 1, BATCH_EDGES):
        context.loaded = partition.loaded_edges(block, batch := slots[part])
        for slot, name, old, degree, loaded, messages in itertools.islice(calls, len(batch)):
            context.vertex = slot
            vertex: Vertex[Any, Any, Any] = Vertex(name, old, slot, degree, loaded, context)
            compute(vertex, messages)
            value = vertex.value
            # A new object may be one that other vertices get too.
            values.append(value if type(value) in ATOMS or value is old else isolate(value))
            halted.append(vertex._halted)
            if vertex._edges is not None and vertex._edges.is_changed:
                partition.store_edges(slot, vertex._edges.stored())
            vertex.__class__ = Finished
            context.vertex = None
        outbox.collect(context.loaded)
    partition.values.put(slots, values)
    partition.awake[slots] = ~np.array(halted, bool)


def _copy_of(worker: WorkerContext) -> WorkerContext:
    """A deep copy, made field by field, since that is far quicker for large flat collections."""
    copied = copy.copy(worker)
    vars(copied).update({name: isolate(value) for name, value in vars(copied).items()})
    return copied


def _tally(partition: Partition, has_sent: bool, ignored: int, shares: Totals) -> Totals:
    vertices, edges = int(np.count_nonzero(partition.exists)), int(partition.degree.sum())
    is_busy, is_edited = has_sent or bool(partition.awake.any()), bool(partition.edited.any())
    return {"tally": Tally(vertices, edges, is_busy, is_edited, ignored, shares)}
