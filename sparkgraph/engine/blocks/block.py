"""A block: a range of the vertices in id order, and the edges that they send along."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from sparkgraph.values.arrays import Array, ranges

T = TypeVar("T")
#: For each hub, the sum of each edge column over its edges; under None, their count.
Sums = dict[str | None, Array]
#: For each column of lists, by "vertices" or "edges" and its name, the extremes of their lengths.
Lengths = dict[tuple[str, str], set[int]]


@dataclass
class Adjacency:
    """A block's edges in CSR form: vertex ``i`` sends along edges ``first[i]:first[i + 1]``.

    ``targets`` holds *local indices*. Those number, in id order, the block's own vertices (its
    masters) and their neighbours in other blocks (its mirrors). By local index, ``local_ids`` has
    each one's id, ``positions`` its rank in the whole graph, and ``reached`` whether an edge leads
    to it. ``backward`` marks the edges that are followed from ``dst`` to ``src``.

    For each other block, ``routing_table`` lists the masters here that it mirrors, and ``mirrors``
    the masters there that this one mirrors. The edges of ``hubs`` are not among these edges.
    """

    first: Array
    targets: Array
    backward: Array | bool
    columns: dict[str, pa.Array]
    local_ids: pa.Array
    reached: Array
    hubs: Hubs | None = None
    positions: Array = field(init=False)
    routing_table: dict[int, Array] = field(init=False)
    mirrors: dict[int, Array] = field(init=False)

    def counts(self, vertices: Array) -> Array:
        """How many edges each of some vertices has."""
        return np.asarray(self.first[vertices + 1] - self.first[vertices])

    def rows(self, vertices: Array, counts: Array) -> Array | slice:
        """Select the edges of ascending vertices: by a slice if adjacent, else by their indices."""
        if not len(vertices):
            return slice(0, 0)
        begin, end = self.first[vertices[0]], self.first[vertices[-1] + 1]
        return slice(begin, end) if counts.sum() == end - begin else self.indices(vertices, counts)

    def indices(self, vertices: Array, counts: Array) -> Array:
        """The indices of the edges of some vertices, which may be in any order and repeat."""
        return ranges(self.first[vertices], counts)

    def senders(self) -> Array:
        """The vertex that each edge leaves."""
        return np.repeat(np.arange(len(self.first) - 1, dtype=np.int32), np.diff(self.first))

    def keys(self) -> Array:
        """A number for each edge that sorts by its sender, and then by its target."""
        keys = self.senders().astype(np.int64)
        keys <<= 31
        keys |= self.targets
        return keys


@dataclass
class Hubs:
    """A block's share of the graph's hubs, which are numbered in id order. It mirrors them all.

    Those with ``numbers`` are its own vertices ``rows``. ``edges`` has a row for every hub.
    """

    local_indices: Array
    numbers: slice
    rows: Array
    edges: Adjacency
    sums: Sums


@dataclass
class Block:
    """The vertices of one block, in id order. A vertex's *position* is its rank in the graph.

    ``bounds`` holds the id at which each block but the first begins, and ``starts`` the position
    at which each begins, with the vertex count last.
    """

    number: int
    ids: pa.Array
    columns: dict[str, pa.Array]
    out_degree: Array
    in_degree: Array
    bounds: pa.Array
    starts: Array = field(init=False)
    lengths: Lengths = field(init=False)
    edges: Adjacency = field(init=False)
    _memo: dict[Any, Any] = field(default_factory=dict)

    @classmethod
    def blank(cls, number: int, starts: Array) -> Block:
        """A stand-in for tasks that need only a block's positions, and so do not load it."""
        size, nothing = starts[number + 1] - starts[number], np.empty(0)
        return cls(number, pa.nulls(size), {}, nothing, nothing, pa.nulls(0))

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def start(self) -> int:
        return int(self.starts[self.number])

    @property
    def first_master(self) -> int:
        """The local index of its first own vertex."""
        return int(self.edges.positions.searchsorted(self.start))

    @property
    def vertex_count(self) -> int:
        return int(self.starts[-1])

    def memo(self, key: Any, make: Callable[[], T]) -> T:
        """Cache a value that is derived from the block, for the rest of this task."""
        if key not in self._memo:
            self._memo[key] = make()
        made: T = self._memo[key]
        return made

    def remember(self, key: Any, value: Any) -> None:
        """Set the value that :meth:`memo` gives for a key."""
        self._memo[key] = value

    def address(self, positions: Array) -> Iterator[tuple[int, slice, Array]]:
        """Group ascending positions by owner: its number, its slice of them, and their rows."""
        cuts = positions.searchsorted(self.starts).tolist()
        for number in range(len(cuts) - 1):
            if cuts[number] < cuts[number + 1]:
                part = slice(cuts[number], cuts[number + 1])
                yield number, part, (positions[part] - self.starts[number]).astype(np.int32)
