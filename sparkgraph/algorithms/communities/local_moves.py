"""Raises modularity by moving nodes between communities, on links that one task holds.

``links`` leads both ways between different nodes. ``degrees`` has a row for each node: the weight
that leaves it and the weight that enters it, or, without direction, one column for both. ``totals``
has the same for each community.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from sparkgraph.algorithms.tallies import Links, first_best, tally
from sparkgraph.values.arrays import Array

#: Nodes move in this many groups, each of which sees the moves of those before.
GROUPS = 16
#: A level with at most so many links is small. It is refined, and tried up to so many times.
SMALL, TRIES = 300_000, 3
#: The most sweeps over a small level, over a large one, and over the first again at the end.
SMALL_SWEEPS, LARGE_SWEEPS, LAST_SWEEPS = 20, 6, 2
#: Sweeps over a large level end once no more than this share of its nodes move.
FEW = 0.02


@dataclass(frozen=True)
class Mover:
    """The Louvain method. ``scale`` is the resolution divided by all weight."""

    scale: float
    seed: tuple[int, ...]

    @cached_property
    def random(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)

    def fork(self, *numbers: int) -> Mover:
        """A mover with an independent stream of random numbers, named by ``numbers``."""
        return replace(self, seed=(*self.seed, *numbers))

    def solve(self, links: Links, degrees: Array) -> Array:
        """Each node's community. Large levels are merged quickly, and the rest with care."""
        first_level, node = (links, degrees), np.arange(len(degrees), dtype=np.int32)
        while len(links.targets) > SMALL:
            community = np.arange(len(degrees), dtype=np.int32)
            self.move(links, degrees, community, degrees.copy(), LARGE_SWEEPS)
            linked, before = np.count_nonzero(np.diff(links.first)), len(degrees)
            community, links, degrees = _contracted(links, degrees, community)
            node = community[node]
            if before - len(degrees) <= linked // 1000:
                break
        else:
            node = self._best_of_tries(links, degrees)[node]
        if links is not first_level[0]:
            self.move(*first_level, node, _summed(first_level[1], node), LAST_SWEEPS)
        return node

    def _best_of_tries(self, links: Links, degrees: Array) -> Array:
        community, linked = np.arange(len(degrees)), np.flatnonzero(np.diff(links.first))
        first = np.append(links.first[linked], len(links.targets))
        links = Links(first, linked.searchsorted(links.targets), links.weights)
        count = min(SMALL // max(len(links.targets), 1), TRIES)
        tries = (self._try(links, degrees[linked]) for _ in range(count))
        community[linked] = linked[max(tries, key=lambda each: each[0])[1]]
        return community.astype(np.int32)

    def _try(self, links: Links, degrees: Array) -> tuple[float, Array]:
        community = np.arange(len(degrees))
        quality = self._quality(links, degrees, community)
        while True:
            improved = self._improve(links, degrees, community.copy())
            gain = self._quality(links, degrees, improved) - quality
            if gain >= 0:  # What light edges gain can vanish beside heavy ones.
                community, quality = improved, quality + gain
            if gain <= abs(quality) * 1e-3:
                return quality, community

    def _improve(self, links: Links, degrees: Array, community: Array) -> Array:
        """Move nodes; find parts within each community; then move those parts, and so on.

        Waltman and van Eck, "A Smart Local Moving Algorithm for Large-Scale Modularity-Based
        Community Detection", 2013.
        """
        parts = np.arange(len(degrees))
        self.move(links, degrees, community, _summed(degrees, community), SMALL_SWEEPS)
        self.move(
            links.where(links.inside(community)), degrees, parts, degrees.copy(), SMALL_SWEEPS
        )
        if len(parts) - len(np.unique(parts)) <= 0.05 * np.count_nonzero(np.diff(links.first)):
            parts = community
        parts, links, degrees = _contracted(links, degrees, parts)
        if len(degrees) == len(parts):
            return community
        begun = np.empty(len(degrees), np.int32)
        begun[parts] = _renumbered(community)
        return self._improve(links, degrees, begun)[parts]

    def move(
        self,
        links: Links,
        degrees: Array,
        community: Array,
        totals: Array,
        sweeps: int,
        allowed: Array | bool = True,
    ) -> None:
        """Move nodes, and then their neighbours, while that gains. It keeps ``totals`` in step."""
        allowed = allowed & (np.diff(links.first) > 0)
        few = FEW * np.count_nonzero(allowed) if len(links.targets) > SMALL else 0
        waiting, choose = allowed.copy(), partial(self._choose, links, degrees, community, totals)
        for _ in range(sweeps):
            nodes, moves = self.random.permutation(np.flatnonzero(waiting & allowed)), 0
            for some in np.array_split(nodes, GROUPS)[: len(nodes)]:
                waiting[some] = False
                moved, to, around = links.in_batches(choose, np.sort(some))
                for total, degree in zip(totals.T, degrees[moved].T, strict=True):
                    np.subtract.at(total, community[moved], degree)
                    np.add.at(total, to, degree)
                community[moved], waiting[around], moves = to, True, moves + len(moved)
            if moves <= few:
                break

    def _choose(
        self, links: Links, degrees: Array, community: Array, totals: Array, nodes: Array
    ) -> tuple[Array, Array, Array]:
        """The nodes that gain by a move, where each goes, and their neighbours elsewhere."""
        counts, targets, weights = links.of(nodes)
        rows, to, gain = tally(counts, community.take(targets), weights)
        now, own = community[nodes], degrees[nodes]
        stay, home = -self.cost_of_staying(own, totals[now]), np.flatnonzero(to == now.take(rows))
        stay[rows[home]] += gain[home]
        gain -= self.cost(own.take(rows, axis=0), totals.take(to, axis=0))
        gain[home] = -np.inf
        best = first_best(rows, gain)
        better = gain[best] > stay
        moved, to = nodes[better], to[best[better]]
        return moved, to, links.leaving(moved, to, community)

    def cost(self, degrees: Array, totals: Array) -> Any:
        """The weight that chance would give between each node and a community of others."""
        cost = self.scale * degrees[:, 0] * totals[:, -1]
        return cost if degrees.shape[1] == 1 else cost + self.scale * degrees[:, 1] * totals[:, 0]

    def cost_of_staying(self, degrees: Array, totals: Array) -> Any:
        """The :meth:`cost` of a node's own community, less a margin against moves by rounding."""
        return self.cost(degrees, totals - degrees) - 1e-10 * degrees.sum(axis=1)

    def _quality(self, links: Links, degrees: Array, community: Array) -> float:
        """A multiple of modularity, but for the loops."""
        totals, inside = _summed(degrees, community), links.inside(community)
        weight = inside.sum() if links.weights is None else links.weights[inside].sum()
        return float(weight - self.cost(totals, totals).sum())


def _summed(degrees: Array, community: Array) -> Array:
    return np.column_stack([np.bincount(community, each) for each in degrees.T]).astype(float)


def _renumbered(community: Array) -> Array:
    return np.asarray(np.cumsum(np.bincount(community) > 0, dtype=np.int32)[community] - 1)


def _contracted(links: Links, degrees: Array, community: Array) -> tuple[Array, Links, Array]:
    """The next level: where each node is on it, its links and its degrees."""
    node = _renumbered(community)
    near, far, weights = links.between(np.arange(len(node)), node, node)
    degrees = _summed(degrees, node)
    first = near.searchsorted(np.arange(len(degrees) + 1, dtype=near.dtype))
    return node, Links(first, far, weights), degrees
