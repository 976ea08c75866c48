"""Lists paths by extending them, the longest first and a bounded number at a time.

A path lies in the block of its last vertex. What it is extended by, and when it is complete, is up
to a subclass of :class:`Stack`.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from operator import add
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from sparkgraph.programs.operators import Operators, Subgraph, local
from sparkgraph.values.arrays import Array, batches, offsets

#: A block extends paths of about this many vertices in all in one superstep.
BATCH_VERTICES = 1 << 21


class Paths(NamedTuple):
    """Paths of one length, a row each. ``edges`` are rows in the blocks of ``vertices``.

    ``times`` has those of the edges, if they matter. ``notes`` are integers for the search.
    """

    vertices: Array
    edges: Array
    times: Array
    notes: Array

    @classmethod
    def without_edges(cls, positions: Array, time_type: Any, notes: Array) -> Paths:
        none = np.empty((len(positions), 0), np.int32)
        return cls(positions[:, None], none, np.empty(none.shape, time_type), notes)

    @property
    def size(self) -> int:
        return len(self.vertices)

    def select(self, rows: Array | slice) -> Paths:
        return Paths(*(field[rows] for field in self))

    def extended(self, **columns: Array) -> Paths:
        """With one more column in some fields."""
        wider = {name: np.column_stack([getattr(self, name), c]) for name, c in columns.items()}
        return self._replace(**wider)


class Found(NamedTuple):
    """How many vertices each result has; those; and the edge that leaves each, or else -1."""

    sizes: Array
    vertices: Array
    edges: Array


class Stack(ABC):
    """Paths by their number of vertices. ``longest`` counts those that were just sent on."""

    def __init__(self, first: Paths) -> None:
        self.count, self.longest = 0, 1
        self._paths, self._empty = {1: first}, {1: first.select(slice(0, 0))}
        self._complete: list[tuple[Array, Array]] = []

    @abstractmethod
    def choices(self, block: Subgraph, paths: Paths, ends: Array) -> Array:
        """How many edges each path will try. ``ends`` has the last vertices' local indices."""

    @abstractmethod
    def lengthen(self, block: Subgraph, paths: Paths, ends: Array, counts: Array) -> Paths:
        """Keep what these paths complete, and give the longer ones that go on."""

    def push(self, paths: Paths) -> None:
        self._empty[length := paths.vertices.shape[1]] = paths.select(np.empty(0, np.intp))
        if paths.size:
            self._paths[length] = paths

    def extend(self, block: Subgraph, length: int) -> Paths:
        """Lengthen a batch of the paths of so many vertices."""
        paths = self._paths.pop(length, self._empty[length])
        ends = paths.vertices[:, -1] - block.start + block.own.start
        counts = self.choices(block, paths, ends)
        part = next(batches(counts + 1, BATCH_VERTICES // (length + 2)))
        if part.stop is not None:
            self._paths[length] = paths.select(slice(part.stop, None))
        longer = self.lengthen(block, paths.select(part), ends[part], counts[part])
        self.longest = length + 1 if longer.size else max(self._paths, default=0)
        return longer

    def keep(self, vertices: Array, edges: Array) -> None:
        self.count += len(vertices)
        self._complete.append((vertices, edges))

    def found(self) -> Found:
        parts = [(np.full(len(v), v.shape[1]), v.ravel(), e.ravel()) for v, e in self._complete]
        self._complete.clear()
        return Found(*map(np.concatenate, zip([np.empty(0, np.int64)] * 3, *parts, strict=True)))


def exhaust(g: Operators, stack: Stack, check: Callable[[int], None]) -> int:
    """Extend until no path is left. ``check`` gets the count of results, which this also gives."""
    length = 1
    while g.iterate(length):
        longer = stack.extend(g.block, length)
        _, arrived = g.send(longer.vertices[:, -1], longer)
        length, count = g.aggregate((max, add), stack.longest, stack.count)
        check(count)
        stack.push(arrived)
    return int(count)


def described(g: Operators, found: Found) -> tuple[pa.Array, pa.Array]:
    """A list of ids and one of edges for each result, from the blocks that own them."""
    owners = g.block.owners(found.vertices)
    steps = g.request(owners, [found.vertices, found.edges], _look_up, g.block)
    return _as_lists(found, steps)


def _look_up(block: Subgraph, vertices: Array, edges: Array) -> pa.Array:
    whole = block.edges.columns["edge"].take(pa.array(edges, mask=edges < 0))
    return pa.StructArray.from_arrays([block.ids.take(vertices - block.start), whole], ["id", "e"])


@local
def _as_lists(found: Found, steps: pa.Array) -> tuple[pa.Array, pa.Array]:
    ids, edges = steps.flatten()
    first, is_edge = offsets(found.sizes), found.edges >= 0
    return (
        pa.ListArray.from_arrays(first.astype(np.int32), ids),
        pa.ListArray.from_arrays(
            offsets(is_edge)[first].astype(np.int32), edges.filter(pa.array(is_edge))
        ),
    )
