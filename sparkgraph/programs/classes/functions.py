"""The classes that a per-vertex program extends, with the methods of Flink Gelly's."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import namedtuple
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from sparkgraph.arguments import listing
from sparkgraph.engine.bsp.kernel import Step
from sparkgraph.errors import ProgramError
from sparkgraph.programs.classes.context import ATOMS, Accumulator, BlockContext, isolate

Id = TypeVar("Id")
Value = TypeVar("Value")
EdgeValue = TypeVar("EdgeValue")
Sent = TypeVar("Sent")


@dataclass(slots=True)
class Vertex(Generic[Id, Value]):
    """A vertex. Changing it, or its value in place, stores nothing."""

    id: Id
    value: Value


class Edge(namedtuple("Edge", "source target value neighbor"), Generic[Id, EdgeValue]):
    """An edge as it is stored. ``neighbor`` is the end that is not the current vertex."""

    __slots__ = ()
    source: Id
    target: Id
    value: EdgeValue
    neighbor: Id


@dataclass(slots=True)
class Context(BlockContext):
    """What a scatter or gather function can read, and what it has sent or set, on one block."""

    vertex_count: int
    step: Step
    direction: str
    accumulators: dict[str, Accumulator]
    broadcast_sets: Mapping[str, Sequence[Any]]
    edges_of: Callable[[int], list[Edge[Any, Any]]] | None = None
    new_values: dict[int, Any] = field(default_factory=dict)
    #: This copy's own copies of the aggregates that it has read.
    previous: dict[str, Any] = field(default_factory=dict)


class _Function:
    """The methods common to scatter and gather functions. Each block gets a copy a superstep."""

    _sparkgraph: Context

    def pre_superstep(self) -> None:
        """Called in each superstep and for each block, before its vertices, if any."""

    def post_superstep(self) -> None:
        """Called in each superstep and for each block, after its vertices, if any."""

    def get_superstep_number(self) -> int:
        """The current superstep, counted from 1."""
        return self._sparkgraph.step.number

    def get_number_of_vertices(self) -> int:
        return self._sparkgraph.vertex_count

    def get_in_degree(self) -> int:
        """How many edges end at the current vertex, whatever the program's direction."""
        return self._sparkgraph.block.in_degree.item(self._sparkgraph.current("get_in_degree"))

    def get_out_degree(self) -> int:
        """How many edges begin at the current vertex, whatever the program's direction."""
        return self._sparkgraph.block.out_degree.item(self._sparkgraph.current("get_out_degree"))

    def get_iteration_aggregator(self, name: str) -> Any:
        """The :class:`Accumulator` to contribute to, or None if no aggregator has the name."""
        return self._sparkgraph.accumulators.get(name)

    def get_previous_iteration_aggregate(self, name: str) -> Any:
        """What both functions contributed in the superstep before, on all blocks.

        It is None in superstep 1, and if no aggregator has the name.
        """
        step, previous = self._sparkgraph.step, self._sparkgraph.previous
        if name not in previous:
            previous[name] = None if step.number == 1 else isolate(step.totals.get(name))
        return previous[name]

    def get_broadcast_set(self, name: str) -> Sequence[Any]:
        """A whole collection that was given to the program. Do not change its elements."""
        sets = self._sparkgraph.broadcast_sets
        if name not in sets:
            raise ProgramError(
                f"{type(self).__name__} has no broadcast set {name!r}. It has: {listing(sets)}."
            )
        return sets[name]


class ScatterFunction(_Function, ABC, Generic[Id, Value, Sent, EdgeValue]):
    """Sends the messages of an active vertex. A message is any picklable value but None."""

    @abstractmethod
    def send_messages(self, vertex: Vertex[Id, Value]) -> None:
        """Called once for each active vertex, even one without edges."""

    def get_direction(self) -> str:
        """Which edges are followed: "out", "in" or "all"."""
        return self._sparkgraph.direction

    def get_edges(self) -> list[Edge[Id, EdgeValue]]:
        """The current vertex's edges in the program's direction."""
        context = self._sparkgraph
        vertex = context.current("get_edges")
        assert context.edges_of is not None
        return context.edges_of(vertex)

    def send_message_to(self, target: Id, message: Sent | None) -> None:
        """Send to any vertex. The run fails if the graph has none with that id."""
        if message is not None:
            context = self._sparkgraph
            context.targets.append(target)
            context.to_one.append(message if type(message) in ATOMS else context.snapshot(message))

    def send_message_to_all_neighbors(self, message: Sent | None) -> None:
        """Send once along each of :meth:`get_edges`, which is faster than a loop over them."""
        if message is not None:
            context = self._sparkgraph
            context.senders.append(context.current("send_message_to_all_neighbors"))
            context.to_all.append(message if type(message) in ATOMS else context.snapshot(message))


class GatherFunction(_Function, ABC, Generic[Id, Value, Sent]):
    """Updates a vertex from its messages."""

    @abstractmethod
    def update_vertex(self, vertex: Vertex[Id, Value], messages: list[Sent]) -> None:
        """Called once for each vertex that got a message in this superstep, in no set order."""

    def set_new_vertex_value(self, value: Value) -> None:
        """Store a value. The vertex counts as changed, even if the value is the old one."""
        context = self._sparkgraph
        vertex = context.current("set_new_vertex_value")
        if vertex in context.new_values:
            raise ProgramError("set_new_vertex_value can be called only once in update_vertex.")
        context.new_values[vertex] = value if type(value) in ATOMS else isolate(value)
