"""One block's part of a search for paths: which edges lead to a goal, and the paths along them.

Paths grow from the *starts* to the *goals*. Those are the sources and the targets, or, in a
backward search, the reverse. Keys are as in ``tables``, with a column for each goal that has a
search of its own.
"""

from __future__ import annotations

import itertools
import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from sparkgraph.algorithms.paths import tables
from sparkgraph.algorithms.paths.open_paths import Paths, Stack
from sparkgraph.algorithms.paths.relaxation import adjacency
from sparkgraph.algorithms.paths.whole_edges import times_of
from sparkgraph.errors import GraphError
from sparkgraph.programs.operators import Adjacency, ByBlock, Operators, Subgraph, local
from sparkgraph.programs.sources import Sources
from sparkgraph.values.arrays import Array, distinct, group, ranges


@dataclass(frozen=True)
class Search:
    """Which paths are wanted. A set that is None has every vertex."""

    starts: Sources | None
    goals: Sources | None
    max_length: int | None
    shortest: bool
    stop_at_target: bool
    increasing: str | None
    limit: int
    backward: bool = False

    @property
    def precedes(self) -> Callable[[Any, Any], Any]:
        """Whether an edge of one time may come before one of another, on the way to a goal."""
        return operator.gt if self.backward else operator.lt

    def require_within_limit(self, earlier: int, count: float) -> None:
        if earlier + count > self.limit:
            raise GraphError(
                f"There are more than {self.limit:,} such paths. Lower max_length, choose fewer "
                "sources, targets or edges, or raise limit."
            )


@local
def members(block: Subgraph, vertices: Sources | None) -> Array:
    """The local indices of the masters in a set of vertices. None stands for all."""
    rows = np.arange(block.master_count) if vertices is None else vertices.find(block)[1]
    return np.sort(rows).astype(np.int64) + block.own.start


def towards(
    g: Operators,
    search: Search,
    starts: Array,
    goals: Array,
    columns: Array,
    width: int,
    check: Callable[[float], None],
) -> Routes:
    """Search backwards from the goals whose ``columns`` are below ``width``, a hop at a time."""
    routes = _begin(g.block, search, starts, goals, columns, width)
    for hops in itertools.count(1):
        routes.step(g.block, g.exchange(routes.for_mirrors(g.block)), hops)
        active, least = g.aggregate(operator.add, routes.keys.size, routes.least_count)
        check(least)
        if hops == search.max_length or not g.iterate(active):
            break
    return routes


@local
def _begin(*arguments: Any) -> Routes:
    return Routes(*arguments)


class Routes:
    """The edges that lead to a goal, each with its sender's key and the hops left after it.

    The frontier has ``keys`` and ``values``. For shortest paths a value is the number of those
    paths; or, if times must rise, that of the best edge to leave by. A key then comes again
    whenever a longer path can leave at a better time.
    """

    def __init__(
        self,
        block: Subgraph,
        search: Search,
        starts: Array,
        goals: Array,
        columns: Array,
        width: int,
    ) -> None:
        self.search, self.width, chosen = search, width, (columns >= 0) & (columns < width)
        self.is_start, self.is_goal = block.full(False), block.full(False)
        self.is_start[starts], self.is_goal[goals] = True, True
        self.keys = goals[chosen] * width + columns[chosen]
        self.is_timed = search.shortest and search.increasing is not None
        kind = times_of(block, search.increasing).dtype if self.is_timed else float
        self.values, self.least_count = np.full(len(self.keys), 1).astype(kind), 0.0
        #: By key, the fewest hops, or -1; and the best time so far.
        self._hops = np.full(block.size * width, -1, np.int32)
        self._best = np.zeros(len(self._hops) * self.is_timed, kind)
        self._hops[self.keys] = 0
        self._steps: list[tuple[Array, Array]] = []

    def for_mirrors(self, block: Subgraph) -> ByBlock:
        return tables.address(block, self.keys, self.values, self.width, to_masters=False)

    def step(self, block: Subgraph, inbox: ByBlock, hops: int) -> None:
        """Follow the edges into the frontier, which makes paths of so many hops."""
        keys, values, edges = self._offers(block, inbox, hops)
        before, search = self._hops[keys], self.search
        useful = (before < 0) | (not search.shortest)
        if self.is_timed:
            again = np.flatnonzero(before > 0)
            useful[again] = search.precedes(self._best[keys[again]], values[again])
        if hops == search.max_length:
            useful &= self.is_start[keys // self.width]
        keys, values, edges = keys[useful], values[useful], edges[useful]
        self._steps.append((keys << 31 | hops - 1, edges))
        if self.is_timed:
            order = np.argsort(values, kind="stable")[:: 1 if search.backward else -1]
            keys, firsts = np.unique(keys[order], return_index=True)
            self._best[keys] = values = values[order[firsts]]
        elif search.shortest:
            keys, values = tables.add_up([(keys, values)], len(self._hops))
        else:
            keys = distinct(keys[self._hops[keys] < 0], len(self._hops))
            values = np.zeros(len(keys))
        new = self._hops[keys] < 0
        self._hops[keys[new]] = hops
        if search.shortest:
            at_start = new & self.is_start[keys // self.width]
            self.least_count += at_start.sum() if self.is_timed else values[at_start].sum()
        goes_on = ~self.stops[keys // self.width]
        self.keys, self.values = keys[goes_on], values[goes_on]
        if not self.is_timed:  # The limit is then exceeded, and no sum overflows.
            self.values = np.minimum(self.values, search.limit + 1)

    @property
    def stops(self) -> Array:
        """By local index, the masters that no path may pass through."""
        targets = self.is_start if self.search.backward else self.is_goal
        return np.asarray(targets & self.search.stop_at_target)

    def single_vertices(self, block: Subgraph) -> Stack:
        """A path of no edges at each start, for each goal that it has a search for."""
        keys = np.flatnonzero(np.repeat(self.is_start, self.width))
        most = min(self.search.max_length or block.vertex_count, block.vertex_count)
        lengths = self._hops[keys] if self.search.shortest else np.full(len(keys), most)
        keys, notes = keys[lengths > 0], np.column_stack([keys % self.width, lengths])[lengths > 0]
        time_type = times_of(block, self.search.increasing).dtype
        first = Paths.without_edges(block.positions[keys // self.width], time_type, notes)
        order, edges = map(np.concatenate, zip(*self._steps, strict=True))
        rising = np.argsort(order)
        return _Paths(self.search, self.width, self.stops, order[rising], edges[rising], first)

    def _offers(self, block: Subgraph, inbox: ByBlock, hops: int) -> tuple[Array, Array, Array]:
        """For each edge into the frontier, its sender's key, the value for that, and its row."""
        entering, rows = block.memo("entering", lambda: _entering(block))
        parts = [(self.keys[:0], self.values[:0], rows[:0])]
        for keys, values in tables.receive(block, inbox, self.width, to_masters=False):
            for part, counts, indices, senders in tables.follow(entering, keys, self.width):
                offered, edges = np.repeat(values[part], counts), rows[indices]
                fine: Any = slice(None)
                if self.is_timed:
                    later, offered = offered, times_of(block, self.search.increasing)[edges]
                    fine = self.search.precedes(offered, later) if hops > 1 else fine
                parts.append((senders[fine].astype(np.int64), offered[fine], edges[fine]))
        keys, values, edges = map(np.concatenate, zip(*parts, strict=True))
        return keys, values, edges


def _entering(block: Subgraph) -> tuple[Adjacency, Array]:
    """The block's edges turned round, and the row that each has among the block's own."""
    first, rows, senders = group(block.edges.targets, block.size, block.edges.senders())
    return adjacency(first, senders, None), rows


class _Paths(Stack):
    """A path's notes are its goal's column, and the edges that it must or may have.

    ``edges`` are those that lead to a goal, in the ``order`` of their key and the hops after them.
    """

    def __init__(
        self, search: Search, width: int, stops: Array, order: Array, edges: Array, first: Paths
    ) -> None:
        super().__init__(first)
        self._search, self._width, self._stops = search, width, stops
        self._order, self._edges = order, edges

    def choices(self, block: Subgraph, paths: Paths, ends: Array) -> Array:
        begins, stops = self._span(paths, ends)
        return np.asarray((stops - begins) * (~self._stops[ends] | (paths.edges.shape[1] == 0)))

    def lengthen(self, block: Subgraph, paths: Paths, ends: Array, counts: Array) -> Paths:
        chosen = ranges(self._span(paths, ends)[0], counts)
        edges, paths = self._edges[chosen], paths.select(np.repeat(np.arange(len(ends)), counts))
        to = block.positions[block.edges.targets[edges]]
        fine = (paths.vertices != to[:, None]).all(axis=1)
        if self._search.increasing is not None:
            times = times_of(block, self._search.increasing)[edges]
            if paths.times.shape[1]:
                fine &= self._search.precedes(paths.times[:, -1], times)
            paths = paths._replace(times=times[:, None])
        paths = paths.extended(vertices=to, edges=edges.astype(np.int32))
        arrived = paths.select(fine & (self._order[chosen] & (2**31 - 1) == 0))
        self.keep(arrived.vertices, arrived.extended(edges=np.full(arrived.size, -1)).edges)
        self._search.require_within_limit(0, self.count)
        return paths.select(fine & (paths.notes[:, 1] > paths.edges.shape[1]))

    def _span(self, paths: Paths, ends: Array) -> tuple[Array, Array]:
        """Where the edges begin and end that each path can take with the hops that it has left."""
        keys = (ends.astype(np.int64) * self._width + paths.notes[:, 0]) << 31
        left = paths.notes[:, 1] - paths.edges.shape[1]
        least = left - 1 if self._search.shortest else 0
        return self._order.searchsorted(keys + least), self._order.searchsorted(keys + left)
