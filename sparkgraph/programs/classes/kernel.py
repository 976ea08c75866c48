"""Runs a scatter function and a gather function over the vertices of one block."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from sparkgraph.engine.blocks.block import Block
from sparkgraph.engine.blocks.view import View
from sparkgraph.engine.bsp.kernel import Gathered, Kernel, Scattered, Step
from sparkgraph.engine.loop import Totals
from sparkgraph.programs.aggregators import Aggregator, merge_all
from sparkgraph.programs.classes.context import ATOMS, Accumulator, hooks, isolate
from sparkgraph.programs.classes.edges import BATCH_EDGES, EdgeBatch
from sparkgraph.programs.classes.functions import Context, GatherFunction, ScatterFunction, Vertex
from sparkgraph.programs.classes.messages import Combiner, Outbox, deliver, master_indices
from sparkgraph.programs.classes.values import Given, final_values, first_values
from sparkgraph.programs.classes.vertex_ids import master_ids
from sparkgraph.values.arrays import Array, batches
from sparkgraph.values.conversion import to_python

Sets = Mapping[str, Sequence[Any]]


@dataclass
class ClassState:
    """A block's vertex values, and the vertices that send next; None if all do."""

    values: list[Any]
    senders: Array | None = None


@dataclass
class ClassKernel(Kernel):
    """Runs a ``ScatterGather`` on a block. The view's edge column, if any, is ``edge.value``."""

    view: View
    scatter_function: ScatterFunction[Any, Any, Any, Any]
    gather_function: GatherFunction[Any, Any, Any]
    combiner: Combiner | None
    all_active: bool
    aggregators: Mapping[str, Aggregator]
    scatter_sets: Sets
    gather_sets: Sets
    first_value: Callable[[Any, Any], Any] | None
    given: Given

    edge_bytes = 60
    vertex_bytes = 200

    def start(self, block: Block) -> Gathered:
        values = first_values(block, self.given)
        if self.first_value is not None:
            values = list(map(self.first_value, to_python(block.ids), values))
        return Gathered(ClassState(values))

    def scatter(self, block: Block, state: ClassState, step: Step) -> Scattered:
        values = state.values
        senders = np.arange(len(block)) if state.senders is None else state.senders
        counts = block.edges.counts(senders)
        phase = self._phase(self.scatter_function, block, step, self.scatter_sets)
        with phase as (function, context):
            outbox, send = Outbox(context), function.send_messages
            for part in batches(counts + 1, BATCH_EDGES):
                batch = EdgeBatch(block, senders[part], counts[part])
                context.edges_of = batch.of
                names = master_ids(block, senders[part])
                for index, name in zip(senders[part].tolist(), names, strict=True):
                    context.vertex, value = index, values[index]
                    send(Vertex(name, value if type(value) in ATOMS else isolate(value)))
                context.vertex = None
                outbox.collect(batch)
        return Scattered(outbox.batches(self.combiner), _partials(context))

    def gather(self, block: Block, state: ClassState, inbox: Sequence[Any], step: Step) -> Gathered:
        delivery = deliver(inbox, partial(master_indices, block))
        gathering = np.arange(len(block)) if self.all_active else delivery.recipients
        names, values = master_ids(block, gathering), state.values
        received = delivery.lists(gathering, self.combiner, lambda: names)
        phase = self._phase(self.gather_function, block, step, self.gather_sets)
        with phase as (function, context):
            update = function.update_vertex
            for index, name, messages in zip(gathering.tolist(), names, received, strict=True):
                context.vertex, value = index, values[index]
                value = value if type(value) in ATOMS else isolate(value)
                update(Vertex(name, value), messages)
                context.vertex = None
        for index, value in context.new_values.items():
            values[index] = value
        if not self.all_active:
            state.senders = np.array(list(context.new_values), np.intp)
        return Gathered(state, len(context.new_values), _partials(context))

    @contextmanager
    def _phase(
        self, original: Any, block: Block, step: Step, sets: Sets
    ) -> Iterator[tuple[Any, Context]]:
        """Give a fresh copy of a function and its context, and call its superstep hooks."""
        accumulators = {name: Accumulator(each) for name, each in self.aggregators.items()}
        function = copy.deepcopy(original)
        direction = self.view.direction
        context = Context(block.vertex_count, step, direction, accumulators, sets, block=block)
        with hooks(function, context, partial(_id_of, block)):
            yield function, context

    def merge(self, partials: Iterable[Totals]) -> Totals:
        return merge_all(self.aggregators, partials)

    def finish(self, block: Block, state: ClassState) -> dict[str, pa.Array]:
        kind = (block.columns["value"] if self.given is None else pa.scalar(self.given)).type
        return {"value": final_values(state.values, kind, block.ids, "initial")}


def _id_of(block: Block, index: int) -> Any:
    return to_python(block.ids.slice(index, 1))[0]


def _partials(context: Context) -> Totals:
    return {name: each.get_aggregate() for name, each in context.accumulators.items()}
