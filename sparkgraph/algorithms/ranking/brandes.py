"""Brandes' method for a batch of sources, with a column for each, as ``paths.tables`` describes.

It counts the shortest paths forward, a level at a time, and then passes credit back. A vertex's
*credit* is what one path to it earns, there and beyond.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from sparkgraph.algorithms.paths import sweep, tables
from sparkgraph.algorithms.sums import Exact
from sparkgraph.algorithms.weights import UNWEIGHTED, Retry, Weights
from sparkgraph.errors import GraphError
from sparkgraph.programs.operators import Adjacency, Alone, ByBlock, Operators, Subgraph, local
from sparkgraph.values.arrays import Array

#: The most that a search takes for each source and local index.
ENTRY_BYTES = 64


def dependencies(
    g: Operators | Alone, sources: Array, width: int, sums: Weights | None, symmetric: bool = False
) -> Array:
    """By local index, the block's part of the betweenness from ``width`` ascending positions.

    ``symmetric`` says that the block has the reverse of each of its edges.
    """
    block, depth, keys = g.block, 0, tables.keys_of(g.block, sources, width)
    if sums is None:
        search = _by_hops(block, width, symmetric)
    else:
        g.sync_mirrors(distance := sweep.distances(g, keys, width, sums))
        search = _by_length(block, distance, sums)
        del distance
    inbox = g.exchange(search.offer(block, keys, np.ones_like(keys, float)))
    while g.iterate(search.active):
        inbox, depth = g.exchange(search.count_paths(block, inbox)), depth + 1
    for _ in range(depth - 2):
        inbox = g.exchange(search.give_credit(block, inbox))
        g.iterate(search.active)
    if depth > 1:
        search.give_credit(block, inbox)
    return search.score.copy()


@local
def _by_hops(block: Subgraph, width: int, symmetric: bool) -> _Search:
    state = width, block.full(0.0), np.ones(block.size * width, bool)
    if symmetric:
        return _SymmetricSearch(*state, outside=len(block.edges.targets) * width)
    return _Search(*state)


@local
def _by_length(block: Subgraph, distance: Array, sums: Weights) -> _Search:
    return _WeightedSearch(distance.shape[1], block.full(0.0), distance.reshape(-1), sums=sums)


@dataclass
class _Search:
    """A block's state in a search by hops. ``table`` says which keys are yet to be reached.

    Each of the ``levels`` has keys of masters and hubs, and their numbers of shortest paths.
    """

    width: int
    score: Array
    table: Array
    levels: list[tuple[Array, Array]] = field(default_factory=list)
    active: int = 0

    @cached_property
    def credit(self) -> Array:
        return np.zeros(self.table.size)

    def __getstate__(self) -> dict[str, Any]:
        """A level needs only the credit of the next, which comes as messages."""
        return {name: value for name, value in vars(self).items() if name != "credit"}

    def offer(self, block: Subgraph, keys: Array, paths: Array) -> ByBlock:
        self.active = len(keys)
        return tables.address(block, keys, paths, self.width, to_masters=True)

    @np.errstate(over="ignore")
    def count_paths(self, block: Subgraph, inbox: ByBlock) -> ByBlock:
        """Add up the paths that have come, as the next level, and send them along its edges."""
        received = tables.receive(block, inbox, self.width, to_masters=True)
        self._enter(
            *(tables.add_up(received, self.table.size) if len(inbox) != 1 else next(received))
        )
        return self.offer(block, *self._forward(block, *self.levels[-1]))

    def give_credit(self, block: Subgraph, inbox: ByBlock) -> ByBlock:
        """Score the last level with the credit that has come, and send its own to the mirrors."""
        for keys, credit in tables.receive(block, inbox, self.width, to_masters=False):
            self.credit[keys] += credit
        keys, paths = self._leave()
        beyond, vertices = self._backward(block.edges, keys), keys // self.width
        np.add.at(self.score, vertices, paths * beyond)
        beyond += block.is_master(vertices) / paths  # The blocks' parts of a hub's are added up.
        self.active = len(keys)
        return tables.address(block, keys, beyond, self.width, to_masters=False)

    def _enter(self, keys: Array, paths: Array) -> None:
        if not (new := self.table[keys]).all():
            keys, paths = keys[new], paths[new]
        self.table[keys] = False
        self.levels.append((keys, _countable(paths)))

    def _leave(self) -> tuple[Array, Array]:
        return self.levels.pop()

    def _forward(self, block: Subgraph, keys: Array, paths: Array) -> tuple[Array, Array]:
        keys, paths = tables.push(block.edges, keys, paths, self.table.reshape(-1, self.width))
        if block.size > block.master_count:  # Only the first paths to a mirror can be shortest.
            is_mirror = block.full(True)
            is_mirror[block.own] = is_mirror[block.hubs] = False
            self.table[keys[is_mirror[keys // self.width]]] = False
        return keys, paths

    def _backward(self, edges: Adjacency, keys: Array) -> Array:
        return tables.pull(edges, keys, self.credit.reshape(-1, self.width))


@dataclass
class _SymmetricSearch(_Search):
    """Follows a level's edges from their far ends, where the keys in no level have fewer edges.

    Beamer, Asanović and Patterson, "Direction-Optimizing Breadth-First Search", 2012.
    """

    #: How many edges the keys in no level have.
    outside: int = 0

    def _forward(self, block: Subgraph, keys: Array, paths: Array) -> tuple[Array, Array]:
        self.outside -= (count := int(block.edges.counts(keys // self.width).sum()))
        if count <= self.outside + self.table.size:
            return super()._forward(block, keys, paths)
        sent, unreached = np.zeros((block.size, self.width)), np.flatnonzero(self.table)
        sent.reshape(-1)[keys] = paths
        paths = tables.pull(block.edges, unreached, sent)
        return unreached[paths > 0], paths[paths > 0]

    def _backward(self, edges: Adjacency, keys: Array) -> Array:
        count, outside = int(edges.counts(keys // self.width).sum()), self.outside
        self.outside += count
        if count <= outside + self.table.size:
            return super()._backward(edges, keys)
        deeper, wanted = np.flatnonzero(self.credit), np.zeros(self.table.size, bool)
        wanted[keys], beyond = True, np.zeros(self.table.size)
        reached, sums = tables.push(
            edges, deeper, self.credit[deeper], wanted.reshape(-1, self.width)
        )
        beyond[reached] = sums
        return np.asarray(beyond[keys])


@dataclass
class _WeightedSearch(_Search):
    """Follows only the edges of shortest paths. ``table`` has the distances.

    Such paths to a key may differ in their hops. It then belongs to the last level that they reach.
    """

    sums: Weights = UNWEIGHTED
    #: How many keys have been entered since each was in one level only.
    entered: int = 0

    def __getstate__(self) -> dict[str, Any]:
        return vars(self)

    def _enter(self, keys: Array, paths: Array) -> None:
        if self.entered > self.table.size:
            self._keep_last_levels()
        self.levels.append((keys, _countable(paths)))
        self.entered += len(keys)

    def _leave(self) -> tuple[Array, Array]:
        if self.entered:
            self._keep_last_levels()
        return self.levels.pop()

    @np.errstate(over="ignore")
    def _keep_last_levels(self) -> None:
        total, self.entered = np.zeros(self.table.size), 0
        for keys, paths in self.levels:
            total[keys] += paths
        for level in reversed(range(len(self.levels))):
            keys, _ = self.levels[level]
            keys = keys[total[keys] > 0]
            self.levels[level], total[keys] = (keys, total[keys]), 0
            _countable(self.levels[level][1])

    def _forward(self, block: Subgraph, keys: Array, paths: Array) -> tuple[Array, Array]:
        parts = ((to, paths[part][senders]) for part, senders, to in self._used(block.edges, keys))
        return tables.add_up(parts, self.table.size)

    def _backward(self, edges: Adjacency, keys: Array) -> Array:
        beyond = np.zeros(len(keys))
        for part, senders, targets in self._used(edges, keys):
            beyond[part] = np.bincount(senders, self.credit[targets], part.stop - part.start)
        return beyond

    def _used(self, edges: Adjacency, keys: Array) -> Iterator[tuple[slice, Array, Array]]:
        """In batches, the edges on shortest paths: a part of the keys, which of those each leaves,
        and the key that it leads to."""
        for each in tables.follow(edges, keys, self.width):
            at = self.table[keys[each.part]]
            offered = sweep.offers(edges, at, each, self.sums)
            used = np.flatnonzero(offered == self.table[each.targets])
            senders = np.repeat(np.arange(len(at)), each.counts)[used]
            if self.sums.rounds and (at[senders] == offered[used]).any():
                raise Retry(Exact.like(self.sums))  # Such an edge could close a circle of ties.
            yield each.part, senders, each.targets[used]


def _countable(paths: Array) -> Array:
    if np.isinf(paths).any():
        raise GraphError(
            "The shortest paths are too many to count in a double. Pass weights that tell the "
            "paths apart."
        )
    return paths
