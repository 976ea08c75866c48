"""The vertex that a computation is called with."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any, Generic, NoReturn

from sparkgraph.errors import ProgramError
from sparkgraph.programs.classes.computations.context import Context
from sparkgraph.programs.classes.computations.out_edges import Edge, OutEdges, edge_objects, unzip
from sparkgraph.programs.classes.functions import EdgeValue, Id, Value


class Vertex(Generic[Id, Value, EdgeValue]):
    """A vertex and the edges that leave it, for the length of one call of ``compute``.

    ``id`` and ``value`` are those of the getters. A value that is assigned, or changed in place,
    is stored. Edits of the edges act at once.
    """

    __slots__ = ("_context", "_degree", "_edges", "_halted", "_is_loaded", "_slot", "id", "value")

    def __init__(
        self, id: Id, value: Value, slot: int, degree: int, is_loaded: bool, context: Context
    ) -> None:
        self.id, self.value, self._halted = id, value, False
        #: ``_is_loaded`` is true while the edges are those in the block.
        self._slot, self._degree, self._is_loaded, self._context = slot, degree, is_loaded, context
        self._edges: OutEdges | None = None

    def get_id(self) -> Id:
        return self.id

    def get_value(self) -> Value:
        return self.value

    def set_value(self, value: Value) -> None:
        self.value = value

    def vote_to_halt(self) -> None:
        """Do not run again until a message arrives. The current call goes on."""
        self._halted = True

    def wake_up(self) -> None:
        """Take back a vote to halt."""
        self._halted = False

    def is_halted(self) -> bool:
        return self._halted

    def get_num_edges(self) -> int:
        return self._degree if self._edges is None else self._edges.count

    def get_edges(self) -> list[Edge[Id, EdgeValue]]:
        """The edges of this moment. Later edits do not change the list."""
        if self._is_loaded and self._edges is None:
            return self._context.loaded.of(self._slot)
        return edge_objects(self._own().stored())

    def get_mutable_edges(self) -> MutableEdges[Id, EdgeValue]:
        """The edges of this moment, each with ``set_value`` and ``remove``."""
        edges = self._own()
        places = [place for place, target in enumerate(edges.targets) if target is not None]
        return MutableEdges([MutableEdge(self, edges, place) for place in places])

    def get_edge_value(self, target: Id) -> EdgeValue | None:
        """The value of the first edge to a target, or None if there is no such edge."""
        return next(iter(self.get_all_edge_values(target)), None)

    def get_all_edge_values(self, target: Id) -> list[EdgeValue]:
        edges = self._own()
        return [edges.values[place] for place in edges.places(self._context.as_id(target))]

    def set_edge_value(self, target: Id, value: EdgeValue) -> None:
        """Set the value of all edges to a target, if there are any."""
        edges = self._own()
        for place in edges.places(self._context.as_id(target)):
            edges.set_value(place, self._context.as_edge_value(value))

    def add_edge(self, edge: Edge[Id, EdgeValue] | tuple[Id, EdgeValue]) -> None:
        """Add an edge, even if there is one to its target. The target is not created."""
        self._own().add(*self._context.as_edge(edge))

    def remove_edges(self, target: Id) -> None:
        """Remove all edges to a target, if there are any."""
        self._own().remove_all(self._context.as_id(target))

    def set_edges(self, edges: Iterable[Edge[Id, EdgeValue] | tuple[Id, EdgeValue]]) -> None:
        """Replace all edges."""
        self._edges = OutEdges(unzip(map(self._context.as_edge, edges)))
        self._edges.is_changed = True

    def _own(self) -> OutEdges:
        if self._edges is None:
            context = self._context
            self._edges = OutEdges(context.partition.edges_of(self._slot, context.loaded))
        return self._edges

    def __repr__(self) -> str:
        return f"Vertex(id={self.id!r}, value={self.value!r})"

    def __reduce_ex__(self, protocol: Any) -> NoReturn:
        raise ProgramError("A vertex cannot be sent or stored. Use its id or its value.")


class Finished(Vertex[Any, Any, Any]):
    """What a vertex becomes when its call has ended, so that no later change is silently lost."""

    __slots__ = ()

    def __getattribute__(self, name: str) -> Any:
        if name in Vertex.__slots__ and name.startswith("_"):
            self.__setattr__(name, None)
        return super().__getattribute__(name)

    def __setattr__(self, name: str, value: Any) -> NoReturn:
        raise ProgramError(
            f"Vertex {self.id!r} was used after its call of compute had ended. Only its id and "
            "value can be read then. Send it a message, or make a request."
        )


class MutableEdge(Generic[Id, EdgeValue]):
    """An edge of :meth:`Vertex.get_mutable_edges`. Assigning to ``value`` stores it."""

    __slots__ = ("_edges", "_place", "_target", "_vertex")

    def __init__(self, vertex: Vertex[Id, Any, EdgeValue], edges: OutEdges, place: int) -> None:
        self._vertex, self._edges, self._place = vertex, edges, place
        self._target: Id = edges.targets[place]

    def get_target_vertex_id(self) -> Id:
        return self._target

    def get_value(self) -> EdgeValue:
        value: EdgeValue = self._edges.values[self._place]
        return value

    def set_value(self, value: EdgeValue) -> None:
        self._current().set_value(self._place, self._vertex._context.as_edge_value(value))

    def remove(self) -> None:
        """Remove this edge, and no parallel one."""
        self._current().remove(self._place)

    def _current(self) -> OutEdges:
        if self._vertex._edges is not self._edges:
            raise ProgramError("set_edges has replaced this edge. Call get_mutable_edges again.")
        return self._edges

    target = property(get_target_vertex_id)
    value = property(get_value, set_value)


class MutableEdges(Generic[Id, EdgeValue]):
    """A vertex's mutable edges. As with Java's iterator, ``remove()`` removes the last one seen."""

    def __init__(self, edges: list[MutableEdge[Id, EdgeValue]]) -> None:
        self._edges = edges
        self._last: MutableEdge[Id, EdgeValue] | None = None

    def __iter__(self) -> Iterator[MutableEdge[Id, EdgeValue]]:
        for edge in self._edges:
            self._last = edge
            yield edge

    def __len__(self) -> int:
        return len(self._edges)

    def remove(self) -> None:
        if self._last is None:
            raise ProgramError("remove() needs a current edge. Call it in a loop over the edges.")
        self._last.remove()
