"""Lowers distances along the edges that one task holds, until no edge shortens a path.

The nearest vertices go first, many at a time, so that few edges are followed twice. A search that
proves deep is finished by Dijkstra's method. Negative weights allow neither, and get Bellman and
Ford's method.

Dong, Gu, Sun and Zhang, "Efficient Stepping Algorithms and Implementations for Parallel Shortest
Paths", 2021.
"""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from scipy import sparse
from scipy.sparse import csgraph

from sparkgraph.algorithms.neighbors import weights_of
from sparkgraph.algorithms.paths.labels import Labels
from sparkgraph.algorithms.weights import Weights
from sparkgraph.programs.combine import Messages, combine
from sparkgraph.programs.operators import Adjacency
from sparkgraph.values.arrays import Array, batches, distinct

#: Edges are followed in batches of about this many, whose arrays stay in the processor's cache.
BATCH_EDGES = 1 << 17
#: A step follows about this share of all edges at most, or a batch if that is more.
STEP_SHARE = 1 / 16
#: A search is deep after this many steps, and one more for each so many edges.
SHALLOW, EDGES_PER_STEP = 32, 1 << 15
_SAMPLES = 256


@dataclass
class Relaxation:
    """Lowers ``labels`` in place. ``positions`` has each local index's place in the graph.

    No edge is followed from a vertex whose distance has reached ``farthest``.
    """

    edges: Adjacency
    labels: Labels
    positions: Array
    vertex_count: int
    farthest: int | None = None

    def run(self, frontier: Array, budget: float = math.inf) -> Array:
        """Follow about ``budget`` edges at most. Gives the vertices whose edges are still due.

        It stops early at a negative cycle.
        """
        labels, distance, edge_count = self.labels, self.labels.distance, len(self.edges.targets)
        for step in itertools.count():
            if self.farthest is not None:
                frontier = frontier[distance[frontier] < self.farthest]
            counts = self.edges.counts(frontier)
            frontier, counts = frontier[counts > 0], counts[counts > 0]
            if budget <= 0 or not len(frontier):
                break
            if labels.signed:
                labels.sums.check(distance[frontier])
                if labels.went_round(frontier, self.positions, self.vertex_count).any():
                    break
            elif distance.dtype == float and step >= SHALLOW + edge_count // EDGES_PER_STEP:
                self._dijkstra(frontier)
                return frontier[:0]
            wanted = math.inf if labels.signed else max(STEP_SHARE * edge_count, BATCH_EDGES)
            now = _nearest(distance[frontier], counts, wanted)
            senders, counts = frontier[now], counts[now]
            lowered = [self._follow(senders[n], counts[n]) for n in batches(counts, BATCH_EDGES)]
            frontier = distinct(np.concatenate([frontier[~now], *lowered]), len(distance))
            budget -= counts.sum()
        return frontier

    def _follow(self, senders: Array, counts: Array) -> Array:
        """Relax the edges of some vertices. Gives the ends that were lowered, with repeats."""
        labels, distance, rows = self.labels, self.labels.distance, self.edges.rows(senders, counts)
        far = self.edges.targets[rows]
        offers = extended(self.edges, labels.sums, distance[senders], counts, rows)
        shorter = np.flatnonzero(offers < distance.take(far))
        far, offers = far[shorter], offers[shorter]
        if not labels.signed:
            np.minimum.at(distance, far, offers)
            return np.asarray(far)
        _, hops, passed = labels[near := np.repeat(senders, counts)[shorter]]
        passed = np.where(hops & (hops - 1), passed, self.positions[near])
        far, best = combine(np.minimum, Messages(far, (offers, hops + 1, passed)), len(distance))
        labels[far] = best
        return far

    def _dijkstra(self, frontier: Array) -> None:
        """Search from a new vertex, which has an edge to each of the frontier, of its distance."""
        edges, distance = self.edges, self.labels.distance
        lengths = np.append(weights_of(edges), distance[frontier])
        targets = np.append(edges.targets, frontier.astype(np.int32))
        size, first = len(distance), np.append(edges.first, len(targets))
        matrix = sparse.csr_matrix((lengths, targets, first), (size + 1, size + 1))
        found = csgraph.dijkstra(matrix, indices=size, limit=self.farthest or math.inf)
        np.minimum(distance, found[:size], out=distance)


def adjacency(first: Array, targets: Array, weights: pa.Array | None) -> Adjacency:
    """Edges in CSR form, with nothing else that a block knows of its own."""
    columns = {} if weights is None else {"weight": weights}
    return Adjacency(first, targets, False, columns, pa.nulls(0), np.empty(0, bool))


def extended(
    edges: Adjacency, sums: Weights, distances: Array, counts: Array, rows: Array | slice
) -> Array:
    """The length of the path along each of some edges, from the distances of their senders."""
    if not edges.columns:
        return np.repeat(distances + 1, counts)
    return sums.add(np.repeat(distances, counts), weights_of(edges, rows))


def _nearest(distances: Array, counts: Array, wanted: float) -> Array:
    """Which vertices are nearest, and have about ``wanted`` edges together."""
    ends = np.cumsum(counts)
    if ends[-1] <= wanted:
        return np.ones(len(counts), bool)
    sample = distances[ends.searchsorted(np.linspace(1, ends[-1], _SAMPLES))]
    return np.asarray(distances <= np.sort(sample)[int(_SAMPLES * wanted / ends[-1])])
