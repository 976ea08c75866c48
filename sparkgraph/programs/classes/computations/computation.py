"""The classes that run on the blocks, with the methods of Giraph's."""

from __future__ import annotations

import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from typing import Any, Generic

from sparkgraph.arguments import listing
from sparkgraph.errors import ProgramError
from sparkgraph.programs.classes.computations import requests
from sparkgraph.programs.classes.computations.context import Context, Participant
from sparkgraph.programs.classes.computations.reducers import Share
from sparkgraph.programs.classes.computations.vertex import Vertex
from sparkgraph.programs.classes.context import ATOMS, isolate
from sparkgraph.programs.classes.functions import EdgeValue, Id, Sent, Value


class _OnBlock(Participant):
    """The hooks and the shared values of a computation and of a worker context."""

    _sparkgraph: Context

    def pre_superstep(self) -> None:
        """Called in each superstep and for each block, before its vertices, if any run."""

    def post_superstep(self) -> None:
        """Called in each superstep and for each block, after its vertices, if any run."""

    def aggregate(self, name: str, value: Any) -> None:
        """Contribute to an aggregator. None contributes nothing."""
        _share(self._sparkgraph, name).reduce(value)

    def reduce(self, name: str, value: Any) -> None:
        """Contribute to a reducer that the master has registered for this superstep."""
        _share(self._sparkgraph, name).reduce(value)

    def reduce_merge(self, name: str, partial: Any) -> None:
        """Contribute a value that is already reduced."""
        _share(self._sparkgraph, name).aggregate(partial)

    def get_aggregated_value(self, name: str) -> Any:
        """An aggregator's value after the superstep before, or as the master has set it since."""
        aggregates = self._sparkgraph.globals.aggregates
        if name not in aggregates:
            raise ProgramError(
                f"There is no aggregator {name!r}. There are: {listing(aggregates)}. Register it "
                "in the master's initialize. Only the master reads a reducer."
            )
        return _own_copy(self._sparkgraph, aggregates, name)

    def get_broadcast(self, name: str) -> Any:
        """What the master has broadcast for this superstep, or None."""
        broadcasts = self._sparkgraph.globals.broadcasts
        return _own_copy(self._sparkgraph, broadcasts, name) if name in broadcasts else None


def _share(context: Context, name: str) -> Share:
    if context.shares is None:
        raise ProgramError(
            "pre_application and post_application are in no superstep, so they cannot contribute "
            f"to {name!r}. Do that in pre_superstep or post_superstep."
        )
    if name not in context.shares:
        raise ProgramError(
            f"There is no aggregator or reducer {name!r}. There are: {listing(context.shares)}. "
            "Register it in the master: an aggregator once, and a reducer for each superstep."
        )
    return context.shares[name]


def _own_copy(context: Context, values: Mapping[str, Any], name: str) -> Any:
    if name not in context.read:
        context.read[name] = isolate(values[name])
    return context.read[name]


class WorkerContext(_OnBlock):
    """Data for all computations of a run, and hooks around the run and around its supersteps.

    ``pre_application`` and ``post_application`` run once, on the driver. In each superstep each
    block gets a new copy of what ``pre_application`` left, so what a superstep changes in it is
    gone in the next. Keep lasting state in a persistent aggregator, or in the master.
    """

    def pre_application(self) -> None:
        """Called before the graph is loaded."""

    def post_application(self) -> None:
        """Called after the last superstep, whose aggregates it can read."""


class Computation(_OnBlock, ABC, Generic[Id, Value, EdgeValue, Sent]):
    """What a vertex does in a superstep. Each block gets a new one in each superstep.

    Example:
        >>> class InDegree(sg.Computation):
        ...     def compute(self, vertex, messages):
        ...         if self.get_superstep() == 0:
        ...             self.send_message_to_all_edges(vertex, 1)
        ...         vertex.set_value(sum(messages))
        ...         vertex.vote_to_halt()
        >>> sg.testing.run(sg.VertexCentric(InDegree, initial=0), [(1, 3), (2, 3)]).vertices
        {1: 0, 2: 0, 3: 2}
    """

    @abstractmethod
    def compute(self, vertex: Vertex[Id, Value, EdgeValue], messages: list[Sent]) -> None:
        """Called for each vertex that is awake or has messages, which are in no set order."""

    def get_worker_context(self) -> Any:
        """This block's copy of the program's :class:`WorkerContext`."""
        return self._sparkgraph.worker_context

    def send_message(self, target: Id, message: Any) -> None:
        """Send a copy of any picklable value, even None, to any id."""
        context = self._sparkgraph
        context.targets.append(target)
        context.to_one.append(message if type(message) in ATOMS else context.snapshot(message))

    def send_message_to_all_edges(self, vertex: Vertex[Id, Value, EdgeValue], message: Any) -> None:
        """Send once along each of the vertex's edges, which is faster than a loop over them."""
        if not vertex._is_loaded or (vertex._edges is not None and vertex._edges.is_changed):
            self.send_message_to_multiple_edges(vertex._own().stored()[0], message)
        else:
            context = self._sparkgraph
            context.senders.append(vertex._slot)
            context.to_all.append(message if type(message) in ATOMS else context.snapshot(message))

    def send_message_to_multiple_edges(self, targets: Iterable[Id], message: Any) -> None:
        """Send the same message to each of some ids."""
        if isinstance(targets, str | bytes):
            raise ProgramError(f"targets must be a collection of ids, not {targets!r}.")
        context, listed = self._sparkgraph, list(targets)
        context.targets += listed
        context.to_one += itertools.repeat(context.snapshot(message), len(listed))

    def add_vertex_request(self, id: Id, value: Value, edges: Iterable[Any] = ()) -> None:
        """Add a vertex before the next superstep, unless it exists then."""
        details = isolate(value), list(map(self._sparkgraph.as_edge, edges))
        _request(self._sparkgraph, requests.ADD_VERTEX, id, details)

    def remove_vertex_request(self, id: Id) -> None:
        """Remove a vertex and its edges before the next superstep. Edges that point to it stay."""
        _request(self._sparkgraph, requests.REMOVE_VERTEX, id, None)

    def add_edge_request(self, source: Id, edge: Any) -> None:
        """Add an edge before the next superstep. Its source is created if it is missing."""
        details = None, [self._sparkgraph.as_edge(edge)]
        _request(self._sparkgraph, requests.ADD_EDGE, source, details)

    def remove_edges_request(self, source: Id, target: Id) -> None:
        """Remove all edges from one id to another before the next superstep."""
        _request(self._sparkgraph, requests.REMOVE_EDGES, source, self._sparkgraph.as_id(target))


def _request(context: Context, kind: int, subject: Any, details: Any) -> None:
    context.requests.append((context.vertex, kind, context.as_id(subject), details))
