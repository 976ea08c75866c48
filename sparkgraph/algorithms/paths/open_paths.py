"""One block's part of a search for cycles: the paths that end in it, and those that have closed."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sparkgraph.algorithms.paths.text_times import sort_keys
from sparkgraph.errors import GraphError
from sparkgraph.programs.operators import Subgraph, local
from sparkgraph.values.arrays import Array, batches, ranges
from sparkgraph.values.conversion import to_numpy

#: A block extends paths of about this many vertices in all in one superstep.
BATCH_VERTICES = 1 << 21


@dataclass(frozen=True)
class Search:
    """Which cycles are wanted."""

    max_length: int
    increasing: str | None
    limit: int
    directed: bool

    def require_within_limit(self, count: int) -> None:
        if count > self.limit:
            raise GraphError(
                f"The graph has more than {self.limit:,} cycles of up to {self.max_length} edges. "
                "Lower max_length, filter the edges, or raise limit."
            )


class Paths(NamedTuple):
    """Paths of one length, a row each.

    ``edges`` are rows in the blocks of ``vertices``, ``twins`` says which of several parallel edges
    each is, and ``rank`` is that of the first vertex.
    """

    rank: Array
    vertices: Array
    edges: Array
    twins: Array
    times: Array

    def select(self, rows: Array | slice) -> Paths:
        return Paths(*(field[rows] for field in self))


class Found(NamedTuple):
    """The cycles' lengths, and their vertices and edges, one cycle after the other."""

    lengths: Array
    vertices: Array
    edges: Array


@local
def single_vertices(block: Subgraph, search: Search, rank: Array) -> Stack:
    """A path of no edges at each master."""
    none = np.empty((block.master_count, 0), np.int32)
    times = np.empty(none.shape, _times(block, search).dtype)
    return Stack(search, Paths(rank[block.own], block.masters[:, None], none, none, times))


class Stack:
    """Paths by their number of vertices. ``longest`` counts those that were just sent on."""

    def __init__(self, search: Search, first: Paths) -> None:
        self.search, self.count, self.longest = search, 0, 1
        self._paths, self._empty = {1: first}, {1: first.select(slice(0, 0))}
        self._closed: list[tuple[Array, Array]] = []

    def push(self, paths: Paths) -> None:
        self._empty[length := paths.vertices.shape[1]] = paths.select(np.empty(0, np.intp))
        if len(paths.rank):
            self._paths[length] = paths

    def extend(self, block: Subgraph, rank: Array, length: int) -> Paths:
        """Close a batch of the paths of one length where an edge does, and give the longer ones."""
        paths = self._paths.pop(length, self._empty[length])
        ends = paths.vertices[:, -1] - block.start + block.own.start
        counts = block.edges.counts(ends) * (length < self.search.max_length)
        part = next(batches(counts + 1, BATCH_VERTICES // (length + 2)))
        if part.stop is not None:
            self._paths[length] = paths.select(slice(part.stop, None))
        self._close(block, paths.select(part), ends[part])
        longer = self._lengthen(block, rank, paths.select(part), ends[part], counts[part])
        self.longest = length + 1 if len(longer.rank) else max(self._paths, default=0)
        return longer

    def found(self) -> Found:
        parts = [(np.full(len(v), v.shape[1]), v.ravel(), e.ravel()) for v, e in self._closed]
        self._closed.clear()
        return Found(*map(np.concatenate, zip([np.empty(0, np.int64)] * 3, *parts, strict=True)))

    def _lengthen(
        self, block: Subgraph, rank: Array, paths: Paths, ends: Array, counts: Array
    ) -> Paths:
        which, edges = np.repeat(np.arange(len(ends)), counts), block.edges.indices(ends, counts)
        lower = rank[block.edges.targets[edges]] < paths.rank[which]
        paths = self._with(block, paths.select(which[lower]), edges[lower])
        to = block.positions[block.edges.targets[edges[lower]]]
        fine = (paths.vertices != to[:, None]).all(axis=1) & (_falls(paths.times) <= 1)
        return paths._replace(vertices=np.column_stack([paths.vertices, to])).select(fine)

    def _close(self, block: Subgraph, paths: Paths, ends: Array) -> None:
        """Keep the cycles that an edge back to the first vertex makes of these paths."""
        positions, first = block.positions, paths.vertices[:, 0]
        home = positions.searchsorted(first).clip(max=len(positions) - 1)
        begins, stops = (_keys(block).searchsorted((ends << 31 | home) + step) for step in (0, 1))
        counts = (stops - begins) * (positions[home] == first)
        for part in batches(counts, BATCH_VERTICES // paths.vertices.shape[1]):
            which = np.repeat(np.arange(len(ends))[part], counts[part])
            self._keep(self._with(block, paths.select(which), ranges(begins[part], counts[part])))

    def _keep(self, cycles: Paths) -> None:
        length, search = cycles.vertices.shape[1], self.search
        if search.increasing is not None:  # Once round, it falls only from the last to the first.
            times = cycles.times
            cycles = cycles.select(_falls(np.column_stack([times, times[:, :1]])) == 1)
        if not search.directed and length == 2:
            cycles = cycles.select(cycles.twins[:, 0] < cycles.twins[:, 1])
        elif not search.directed and length > 2 and search.increasing is None:
            cycles = cycles.select(cycles.vertices[:, 1] < cycles.vertices[:, -1])
        self.count += len(cycles.rank)
        search.require_within_limit(self.count)
        leading = (cycles.vertices if search.increasing is None else cycles.times).argmin(axis=1)
        turned = np.arange(len(leading))[:, None], (leading[:, None] + np.arange(length)) % length
        self._closed.append((cycles.vertices[turned], cycles.edges[turned]))

    def _with(self, block: Subgraph, paths: Paths, edges: Array) -> Paths:
        """The paths, each with one more edge."""
        paths = paths._replace(edges=np.column_stack([paths.edges, edges.astype(np.int32)]))
        if not self.search.directed and paths.twins.shape[1] < 2:
            twins = edges - _keys(block).searchsorted(_keys(block)[edges])
            paths = paths._replace(twins=np.column_stack([paths.twins, twins]))
        if self.search.increasing is not None:
            times = _times(block, self.search)[edges]
            paths = paths._replace(times=np.column_stack([paths.times, times]))
        return paths


def _keys(block: Subgraph) -> Array:
    return block.memo("keys", block.edges.keys)


def _times(block: Subgraph, search: Search) -> Array:
    if search.increasing is None:
        return np.empty(0)
    column = block.edges.columns["edge"].field(search.increasing)
    return block.memo("times", partial(_comparable, column, search.increasing))


def _comparable(times: pa.Array, column: str) -> Array:
    return to_numpy(sort_keys(times, column) if pa.types.is_string(times.type) else times)


def _falls(times: Array) -> Array:
    return np.asarray((times[:, 1:] <= times[:, :-1]).sum(axis=1))
