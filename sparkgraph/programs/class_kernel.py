"""Runs a scatter function and a gather function over the vertices of one block."""

from __future__ import annotations

import copy
import gc
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from sparkgraph.engine.block import Block
from sparkgraph.engine.kernel import Gathered, Kernel, Scattered, Step
from sparkgraph.engine.layout import View
from sparkgraph.engine.loop import Totals
from sparkgraph.engine.values import MISFIT, compact, first_misfit, from_python, to_python
from sparkgraph.errors import ProgramError
from sparkgraph.failures import note
from sparkgraph.programs import class_mail
from sparkgraph.programs.aggregators import Aggregator, merge_all
from sparkgraph.programs.functions import (
    ATOMS,
    Accumulator,
    Context,
    Edge,
    GatherFunction,
    ScatterFunction,
    Vertex,
    isolate,
)

Sets = Mapping[str, Sequence[Any]]


@dataclass
class ClassState:
    values: list[Any]
    senders: Sequence[int]


@dataclass
class ClassKernel(Kernel):
    """The vertex column ``value`` holds the initial values; the one edge column, the edges'."""

    view: View
    scatter_function: ScatterFunction[Any, Any, Any, Any]
    gather_function: GatherFunction[Any, Any, Any]
    combiner: class_mail.Combiner | None
    all_active: bool
    aggregators: Mapping[str, Aggregator]
    scatter_sets: Sets
    gather_sets: Sets
    first_value: Callable[[Any, Any], Any] | None
    #: Initial values by id, in place of the column, for a run without Spark.
    given_values: Mapping[Any, Any] | None

    edge_bytes = 120
    vertex_bytes = 200

    def start(self, block: Block) -> Gathered:
        if self.given_values is None:
            values = to_python(block.columns["value"])
        else:
            values = [self.given_values[name] for name in _ids(block)]
        if self.first_value is not None:
            values = list(map(self.first_value, _ids(block), values))
        return Gathered(ClassState(values, range(len(block))))

    def scatter(self, block: Block, state: ClassState, step: Step) -> Scattered:
        names, values = _ids(block), state.values
        with self._phase(self.scatter_function, block, step, self.scatter_sets) as (
            function,
            context,
        ):
            context.edges_of = block.memo("edges", lambda: _EdgeLists(block))
            send = function.send_messages
            for index in state.senders:
                context.vertex, value = index, values[index]
                send(Vertex(names[index], value if type(value) in ATOMS else isolate(value)))
        return Scattered(class_mail.post(context, self.combiner), _partials(context))

    def gather(
        self, block: Block, state: ClassState, letters: Sequence[Any], step: Step
    ) -> Gathered:
        names, values = _ids(block), state.values
        mail: Iterable[tuple[int, list[Any]]] = class_mail.deliver(block, letters, self.combiner)
        if self.all_active:
            received = dict(mail)
            mail = ((index, received.pop(index, [])) for index in range(len(block)))
        with self._phase(self.gather_function, block, step, self.gather_sets) as (
            function,
            context,
        ):
            update = function.update_vertex
            for index, messages in mail:
                context.vertex, value = index, values[index]
                update(
                    Vertex(names[index], value if type(value) in ATOMS else isolate(value)),
                    messages,
                )
                context.vertex = None
        for index, value in context.new_values.items():
            values[index] = value
        if not self.all_active:
            state.senders = list(context.new_values)
        return Gathered(state, len(context.new_values), _partials(context))

    @contextmanager
    def _phase(
        self, original: Any, block: Block, step: Step, sets: Sets
    ) -> Iterator[tuple[Any, Context]]:
        """A fresh copy of a function, between its hooks."""
        accumulators = {name: Accumulator(each) for name, each in self.aggregators.items()}
        function = copy.deepcopy(original)
        context = Context(block, step, self.view.direction, accumulators, sets)
        object.__setattr__(function, "_sparkgraph", context)  # It may be a frozen dataclass.
        thresholds = gc.get_threshold()
        gc.set_threshold(100_000)  # Millions of live messages would be scanned over and over.
        try:
            function.pre_superstep()
            yield function, context
            context.vertex = None
            function.post_superstep()
        except Exception as error:
            if context.vertex is not None:
                note(error, f"Raised at vertex {_ids(block)[context.vertex]!r}.")
            raise
        finally:
            gc.set_threshold(*thresholds)

    def merge(self, partials: Iterable[Totals]) -> Totals:
        return merge_all(self.aggregators, partials)

    def finish(self, block: Block, state: ClassState) -> dict[str, pa.Array]:
        kind = block.columns["value"].type
        try:
            return {"value": from_python(state.values, kind)}
        except MISFIT:
            index = first_misfit(state.values, kind)
            raise ProgramError(
                f"Vertex {_ids(block)[index]!r} ended with the value {state.values[index]!r}, "
                f"which does not fit {kind}, the type of initial. Cast initial to the type of "
                "the results."
            ) from None


def _ids(block: Block) -> list[Any]:
    return block.memo("python ids", lambda: to_python(block.ids))


def _partials(context: Context) -> Totals:
    return {name: each.get_aggregate() for name, each in context.accumulators.items()}


def _edges(*fields: Iterable[Any]) -> list[Edge[Any, Any]]:
    """Edges from their fields, made without a Python call for each."""
    return list(map(tuple.__new__, itertools.repeat(Edge), zip(*fields, strict=False)))


class _EdgeLists:
    """Makes a vertex's Edge objects when they are asked for."""

    def __init__(self, block: Block) -> None:
        self._block, self._edges = block, block.edges
        self._values = next(iter(block.edges.columns.values()), None)

    def __call__(self, vertex: int) -> list[Edge[Any, Any]]:
        edges, block = self._edges, self._block
        own, first, names, numbers = block.memo("edge lists", self._prepare)
        begin, end = first[vertex], first[vertex + 1]
        me, others = own[vertex], names[edges.ports[begin:end]].tolist()
        values: Iterable[Any] = itertools.repeat(None)
        if numbers is not None:
            values = numbers[begin:end].tolist()
        elif self._values is not None:
            values = to_python(self._values.slice(begin, end - begin))
        if edges.backward is False:
            return _edges(itertools.repeat(me), others, values, others)
        if edges.backward is True:
            return _edges(others, itertools.repeat(me), values, others)
        return [
            Edge(other, me, value, other) if backward else Edge(me, other, value, other)
            for other, value, backward in zip(
                others, values, edges.backward[begin:end].tolist(), strict=False
            )
        ]

    def _prepare(self) -> tuple[list[Any], list[int], Any, Any]:
        values = self._values
        simple = (
            values is not None
            and not values.null_count
            and (pa.types.is_integer(values.type) or pa.types.is_floating(values.type))
        )
        numbers = values.to_numpy() if values is not None and simple else None
        return (
            _ids(self._block),
            self._edges.first.tolist(),
            compact(to_python(self._edges.port_ids)),
            numbers,
        )
