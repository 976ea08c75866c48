"""The edges that leave a vertex, as a computation reads and edits them."""

from __future__ import annotations

import itertools
from collections import namedtuple
from collections.abc import Iterable
from typing import Any, Generic

from sparkgraph.programs.classes.edges import EdgeBatch
from sparkgraph.programs.classes.functions import EdgeValue, Id
from sparkgraph.values.arrays import Array

#: A vertex's edges between supersteps: their targets, and their values.
Stored = tuple[list[Any], list[Any]]


class Edge(namedtuple("Edge", "target value", defaults=[None]), Generic[Id, EdgeValue]):
    """An edge that leaves a vertex: ``Edge(target)`` or ``Edge(target, value)``."""

    __slots__ = ()
    target: Id
    value: EdgeValue

    def get_target_vertex_id(self) -> Id:
        return self.target

    def get_value(self) -> EdgeValue:
        return self.value


class OutEdgeBatch(EdgeBatch):
    """The edges that some vertices were loaded with, in Giraph's form."""

    kind = Edge

    def _fields(self, rows: Array, far: Array, values: Iterable[Any]) -> Iterable[tuple[Any, ...]]:
        return zip(self.neighbors, values, strict=False)


def unzip(edges: Iterable[tuple[Any, Any]]) -> Stored:
    targets, values = list(zip(*edges, strict=True)) or ((), ())
    return list(targets), list(values)


class OutEdges:
    """One vertex's edges while they are searched or edited. No single edit reads them all.

    An edge keeps its place in the lists until :meth:`stored`; a removed one has None as its target.
    """

    def __init__(self, stored: Stored) -> None:
        self.targets, self.values = stored
        self.count, self.is_changed = len(self.targets), False
        self._places: dict[Any, list[int]] | None = None

    def places(self, target: Any) -> list[int]:
        """Where the edges to a target are."""
        if self._places is None:
            self._places = {}
            for place, each in enumerate(self.targets):
                self._places.setdefault(each, []).append(place)
        return self._places.get(target, [])

    def add(self, target: Any, value: Any) -> None:
        if self._places is not None:
            self._places.setdefault(target, []).append(len(self.targets))
        self.targets.append(target)
        self.values.append(value)
        self.count, self.is_changed = self.count + 1, True

    def set_value(self, place: int, value: Any) -> None:
        self.values[place], self.is_changed = value, True

    def remove(self, place: int) -> None:
        if (target := self.targets[place]) is not None:
            if self._places is not None:
                self._places[target].remove(place)
            self.targets[place] = None
            self.count, self.is_changed = self.count - 1, True

    def remove_all(self, target: Any) -> None:
        for place in list(self.places(target)):
            self.remove(place)

    def stored(self) -> Stored:
        """The edges that remain."""
        if self.count == len(self.targets):
            return self.targets, self.values
        return unzip(e for e in zip(self.targets, self.values, strict=True) if e[0] is not None)


def edge_objects(stored: Stored) -> list[Edge[Any, Any]]:
    return list(map(tuple.__new__, itertools.repeat(Edge), zip(*stored, strict=True)))
