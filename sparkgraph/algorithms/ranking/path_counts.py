"""A block's state in Brandes' method, in tables as ``paths.tables`` describes.

It counts the shortest paths forward, a level at a time, and then passes credit back. A vertex's
*credit* is what one path to it earns, there and beyond.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from sparkgraph.algorithms import neighbors
from sparkgraph.algorithms.paths import sweep, tables
from sparkgraph.algorithms.sums import Exact
from sparkgraph.algorithms.weights import UNWEIGHTED, Retry, Weights
from sparkgraph.errors import GraphError
from sparkgraph.programs.operators import Adjacency, ByBlock, Subgraph
from sparkgraph.values.arrays import Array


@dataclass
class Search:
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
        level = tables.add_up(received, self.table.size) if len(inbox) != 1 else next(received)
        return self.offer(block, *self._count_level(block, *level))

    def give_credit(self, block: Subgraph, inbox: ByBlock) -> ByBlock:
        """Score the last level with the credit that has come, and send its own to the mirrors."""
        for keys, credit in tables.receive(block, inbox, self.width, to_masters=False):
            self.credit[keys] += credit
        keys, credit = self._score_level(block)
        self.active = len(keys)
        return tables.address(block, keys, credit, self.width, to_masters=False)

    def _count_level(self, block: Subgraph, keys: Array, paths: Array) -> tuple[Array, Array]:
        """Add a level. Gives the keys that its edges lead to, and the paths that they bring."""
        self._enter(keys, paths)
        return self._forward(block, *self.levels[-1])

    def _score_level(self, block: Subgraph) -> tuple[Array, Array]:
        """Score the last level and remove it. Gives its keys and their credit."""
        keys, paths = self._leave()
        beyond, vertices = self._backward(block.edges, keys), keys // self.width
        np.add.at(self.score, vertices, paths * beyond)
        beyond += block.is_master(vertices) / paths  # The blocks' parts of a hub's are added up.
        return keys, beyond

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
class SymmetricSearch(Search):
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
class WeightedSearch(Search):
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


@dataclass
class BlockwiseSearch(WeightedSearch):
    """Takes all the levels that a block's own edges reach in one superstep, the nearest first."""

    #: How many levels there were before each superstep.
    begins: list[int] = field(default_factory=list)

    @np.errstate(over="ignore")
    def _count_level(self, block: Subgraph, keys: Array, paths: Array) -> tuple[Array, Array]:
        self.begins.append(len(self.levels))
        if not self.levels:  # The sources get no score, so they stay apart.
            return super()._count_level(block, keys, paths)
        inner, leaving, size, step = block.inner(), [], self.table.size, self._step(block.edges)
        while len(keys):
            # Without this order a key would be entered once for each number of hops from a border.
            distance = self.sums.to_doubles(self.table[keys])
            far = distance > distance.min() + step / 2
            nearest = tables.add_up([(keys[~far], paths[~far])], size)
            to, more = super()._count_level(block, *nearest)
            stay = inner[to // self.width]
            leaving.append((to[~stay], more[~stay]))
            keys, paths = np.append(keys[far], to[stay]), np.append(paths[far], more[stay])
        return tables.add_up(leaving, size)

    def _score_level(self, block: Subgraph) -> tuple[Array, Array]:
        begin, inner, scored = self.begins.pop(), block.inner(), []
        while len(self.levels) > begin:
            keys, credit = super()._score_level(block)
            scored.append((keys, credit))
            stay = inner[keys // self.width]
            self.credit[keys[stay]] = credit[stay]
        keys, credit = tables.add_up(scored, self.table.size)
        self.credit[keys[inner[keys // self.width]]] = 0  # It comes again, with the messages.
        return keys, credit

    def _step(self, edges: Adjacency) -> float:
        """The mean length of an edge."""
        if "weight" not in edges.columns or not len(edges.targets):
            return 1.0
        return float(self.sums.to_doubles(neighbors.weights_of(edges)).mean())


def _countable(paths: Array) -> Array:
    if np.isinf(paths).any():
        raise GraphError(
            "The shortest paths are too many to count in a double. Pass weights that tell the "
            "paths apart."
        )
    return paths
