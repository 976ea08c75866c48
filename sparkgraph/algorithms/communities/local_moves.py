"""Raises modularity by moving nodes between communities, on a matrix in this process.

``links`` has the weights between different nodes, both ways. ``degrees`` has a row for each node:
the weight that leaves it and that enters it. ``scale`` is the resolution divided by all weight.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from sparkgraph.algorithms import neighbors
from sparkgraph.values.arrays import Array, ranges

#: Nodes move in this many groups, each of which sees the moves of those before.
GROUPS = 16
SWEEPS = 20
#: A small graph is tried up to this many times, for as long as the tries have this many links.
TRIES, TRIED_LINKS = 3, 600_000


@dataclass
class Mover:
    """The Louvain method on one matrix, with ``random`` choosing the order of the moves."""

    scale: float
    random: np.random.Generator

    def solve(self, links: Any, degrees: Array) -> Array:
        """Each node's community, in the best of a few tries."""
        tries = min(max(TRIED_LINKS // max(links.nnz, 1), 1), TRIES)
        return max((self._try(links, degrees) for _ in range(tries)), key=lambda t: t[0])[1]

    def _try(self, links: Any, degrees: Array) -> tuple[float, Array]:
        community = np.arange(len(degrees))
        quality = self._quality(links, degrees, community)
        while True:
            improved = self._improve(links, degrees, community.copy())
            gain = self._quality(links, degrees, improved) - quality
            if gain >= 0:  # What light edges gain can vanish beside heavy ones.
                community, quality = improved, quality + gain
            if gain <= abs(quality) * 1e-3:
                return quality, community

    def _improve(self, links: Any, degrees: Array, community: Array) -> Array:
        """Move nodes; find parts within each community; then move those parts, and so on.

        Waltman and van Eck, "A Smart Local Moving Algorithm for Large-Scale Modularity-Based
        Community Detection", 2013.
        """
        nodes, parts = np.arange(len(degrees)), np.arange(len(degrees))
        self.move(links, degrees, community, summed(degrees, community), nodes)
        within = _within(links, community)
        self.move(within, degrees, parts, degrees.copy(), nodes)
        del within
        if len(nodes) - len(np.unique(parts)) <= 0.05 * np.count_nonzero(np.diff(links.indptr)):
            parts = community
        _, members, parts = np.unique(parts, return_index=True, return_inverse=True)
        if len(members) == len(nodes):
            return community
        begun = np.unique(community[members], return_inverse=True)[1]
        coarse = contracted(links, parts, parts, len(members))
        return self._improve(coarse, summed(degrees, parts)[: len(members)], begun)[parts]

    def move(
        self,
        links: Any,
        degrees: Array,
        community: Array,
        totals: Array,
        nodes: Array,
        first: int = 0,
    ) -> int:
        """Move some nodes, and then their neighbours among them, while that gains. Counts moves.

        It updates ``community``, which is by column, and ``totals``, the degrees by community.
        The node of row 0 is column ``first``.
        """
        allowed, moves = np.zeros(len(community), bool), 0
        allowed[nodes + first] = True
        for _ in range(SWEEPS):
            nodes = self.random.permutation(nodes[links.indptr[nodes + 1] > links.indptr[nodes]])
            if not len(nodes):
                break
            stirred = np.zeros(len(community), bool)
            for some in np.array_split(nodes, min(len(nodes), GROUPS + links.nnz // 500_000)):
                moved, targets = self._choose(links, degrees, community, totals, some, first)
                np.subtract.at(totals, community[moved + first], degrees[moved])
                np.add.at(totals, targets, degrees[moved])
                community[moved + first], moves = targets, moves + len(moved)
                rows, counts = _entries(links, moved)
                around = links.indices[rows]
                stirred[around[community[around] != np.repeat(targets, counts)]] = True
            nodes = np.flatnonzero(stirred & allowed) - first
        return moves

    def _choose(
        self, links: Any, degrees: Array, community: Array, totals: Array, nodes: Array, first: int
    ) -> tuple[Array, Array]:
        entries, counts = _entries(links, nodes)
        rows, to, weight = neighbors.tally(
            counts, community[links.indices[entries]], links.data[entries]
        )
        now, own = community[nodes + first], degrees[nodes]
        leaving, entering = (self.scale * own).T
        gain = weight - leaving[rows] * totals[to, 1] - entering[rows] * totals[to, 0]
        others = totals[now] - own
        stay, home = -leaving * others[:, 1] - entering * others[:, 0], to == now[rows]
        stay[rows[home]] += weight[home]
        gain[home] = -np.inf
        best = neighbors.first_best(rows, gain)
        better = gain[best] > stay + 1e-10 * own.sum(axis=1)
        return nodes[better], to[best[better]]

    def _quality(self, links: Any, degrees: Array, community: Array) -> float:
        """Modularity times all weight, but for the loops."""
        expected = summed(degrees, community).prod(axis=1).sum() * self.scale
        return float(_within(links, community).data.sum() / 2 - expected)


def summed(degrees: Array, community: Array) -> Array:
    return np.column_stack([np.bincount(community, each, len(degrees)) for each in degrees.T])


def contracted(links: Any, of_rows: Array, of_columns: Array, size: int) -> Any:
    """The links between different groups of nodes."""
    near, far = np.repeat(of_rows, np.diff(links.indptr)), of_columns[links.indices]
    apart = near != far
    return sparse.csr_matrix((links.data[apart], (near[apart], far[apart])), shape=(size, size))


def _entries(links: Any, nodes: Array) -> tuple[Array, Array]:
    counts = links.indptr[nodes + 1] - links.indptr[nodes]
    return ranges(links.indptr[nodes], counts), counts


def _within(links: Any, community: Array) -> Any:
    kept = links.copy()
    kept.data *= np.repeat(community, np.diff(links.indptr)) == community[links.indices]
    kept.eliminate_zeros()
    return kept
