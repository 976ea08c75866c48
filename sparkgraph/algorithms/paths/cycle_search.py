"""One block's part of a search for cycles: how paths go on, and which edges close them."""

from __future__ import annotations

import datetime
from dataclasses import dataclass
from typing import Any

import numpy as np

from sparkgraph.algorithms.paths import open_paths
from sparkgraph.algorithms.paths.open_paths import Paths, Stack
from sparkgraph.algorithms.paths.whole_edges import times_of
from sparkgraph.errors import GraphError
from sparkgraph.programs.operators import Subgraph, local
from sparkgraph.values.arrays import Array, batches, ranges


@dataclass(frozen=True)
class Search:
    """Which cycles are wanted."""

    min_length: int
    max_length: int
    increasing: str | None
    within: Any
    limit: int
    directed: bool

    def times(self, block: Subgraph) -> Array:
        return times_of(block, self.increasing, subtracted=self.within is not None)

    def require_within_limit(self, count: int) -> None:
        if count > self.limit:
            raise GraphError(
                f"The graph has more than {self.limit:,} cycles of up to {self.max_length} edges. "
                "Lower max_length, filter the edges, or raise limit."
            )


@local
def single_vertices(block: Subgraph, search: Search, rank: Array) -> Stack:
    """A path of no edges at each master. It goes on only to vertices of lower ``rank``."""
    time_type = search.times(block).dtype
    return _Cycles(
        search, rank, Paths.without_edges(block.masters, time_type, rank[block.own, None])
    )


class _Cycles(Stack):
    """A path's notes are its first vertex's rank; and then, without direction, which of several
    parallel edges its first two are."""

    def __init__(self, search: Search, rank: Array, first: Paths) -> None:
        super().__init__(first)
        self._search, self._rank = search, rank

    def choices(self, block: Subgraph, paths: Paths, ends: Array) -> Array:
        return block.edges.counts(ends) * (paths.vertices.shape[1] < self._search.max_length)

    def lengthen(self, block: Subgraph, paths: Paths, ends: Array, counts: Array) -> Paths:
        if paths.vertices.shape[1] >= self._search.min_length:
            self._close(block, paths, ends)
        which, edges = np.repeat(np.arange(len(ends)), counts), block.edges.indices(ends, counts)
        lower = self._rank[block.edges.targets[edges]] < paths.notes[which, 0]
        paths = self._with(block, paths.select(which[lower]), edges[lower])
        to = block.positions[block.edges.targets[edges[lower]]]
        fine = (paths.vertices != to[:, None]).all(axis=1) & (_falls(paths.times) <= 1)
        return paths.extended(vertices=to).select(fine & self._is_brief(paths.times))

    def _close(self, block: Subgraph, paths: Paths, ends: Array) -> None:
        """Keep the cycles that an edge back to the first vertex makes of these paths."""
        positions, first = block.positions, paths.vertices[:, 0]
        home = positions.searchsorted(first).clip(max=len(positions) - 1)
        begins, stops = (_keys(block).searchsorted((ends << 31 | home) + step) for step in (0, 1))
        counts = (stops - begins) * (positions[home] == first)
        for part in batches(counts, open_paths.BATCH_VERTICES // paths.vertices.shape[1]):
            which = np.repeat(np.arange(len(ends))[part], counts[part])
            self._keep(self._with(block, paths.select(which), ranges(begins[part], counts[part])))

    def _keep(self, cycles: Paths) -> None:
        length, search = cycles.vertices.shape[1], self._search
        if search.increasing is not None:  # Once round, it falls only from the last to the first.
            once_round = np.column_stack([cycles.times, cycles.times[:, :1]])
            cycles = cycles.select((_falls(once_round) == 1) & self._is_brief(cycles.times))
        if not search.directed and length == 2:
            cycles = cycles.select(cycles.notes[:, 1] < cycles.notes[:, 2])
        elif not search.directed and length > 2 and search.increasing is None:
            cycles = cycles.select(cycles.vertices[:, 1] < cycles.vertices[:, -1])
        leading = (cycles.vertices if search.increasing is None else cycles.times).argmin(axis=1)
        turned = np.arange(len(leading))[:, None], (leading[:, None] + np.arange(length)) % length
        self.keep(cycles.vertices[turned], cycles.edges[turned])
        search.require_within_limit(self.count)

    def _with(self, block: Subgraph, paths: Paths, edges: Array) -> Paths:
        """The paths, each with one more edge."""
        paths = paths.extended(edges=edges.astype(np.int32))
        if not self._search.directed and paths.notes.shape[1] < 3:
            paths = paths.extended(notes=edges - _keys(block).searchsorted(_keys(block)[edges]))
        if self._search.increasing is not None:
            paths = paths.extended(times=self._search.times(block)[edges])
        return paths

    def _is_brief(self, times: Array) -> Array | bool:
        if (within := self._search.within) is None:
            return True
        first, last = times.min(axis=1), times.max(axis=1)
        if times.dtype.kind == "i":  # The difference may not fit their type.
            first, last = (each.astype(np.int64).view(np.uint64) for each in (first, last))
            within = np.uint64(min(int(within), 2**64 - 1))
        elif times.dtype.kind == "f":
            first, last, within = first.astype(float), last.astype(float), float(within)
        elif isinstance(within, datetime.timedelta):
            within = np.timedelta64(within)
        return np.asarray(last - first <= within, bool)


def _keys(block: Subgraph) -> Array:
    return block.memo("keys", block.edges.keys)


def _falls(times: Array) -> Array:
    return np.asarray((times[:, 1:] <= times[:, :-1]).sum(axis=1))
