"""Draws a walker's next vertex, in the block that has the edges of the vertex where it stands.

A vertex's edges lie end to end on a line, each as long as its weight, and a step picks a point on
that line. The lengths are whole numbers, so that no sum of them depends on blocks or batches.
Vertices are named by position. A *key* is a number that decides all that is random in one draw.

Yang and others, "KnightKing: A Fast Distributed Graph Random Walk Engine", 2019.
"""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sparkgraph.algorithms import neighbors
from sparkgraph.algorithms.features.sorted_edges import BATCH_EDGES, sort_edges
from sparkgraph.algorithms.neighbors import NONE
from sparkgraph.programs.operators import Adjacency, Subgraph
from sparkgraph.values.arrays import Array, batches, offsets, ranges
from sparkgraph.values.hashes import scramble

#: The line of one vertex is at most 2 to this power long.
LINE_BITS = 62


class Bias(NamedTuple):
    """node2vec's parameters. They divide the weight of the way back, and of the ways outward."""

    p: float
    q: float


def lined_up(edges: Adjacency) -> Adjacency:
    """Sorted edges, without those of weight 0. ``weight`` becomes the point at which each ends."""
    if not (edges := sort_edges(edges)).columns:
        return edges
    weights = neighbors.weights_of(edges)
    if not weights.all():
        kept = np.flatnonzero(weights)
        first = kept.searchsorted(edges.first).astype(edges.first.dtype)
        edges, weights = replace(edges, first=first, targets=edges.targets[kept]), weights[kept]
    ends, counts = np.empty(len(weights), np.int64), np.diff(edges.first)
    counts, done = counts[counts > 0], 0
    for rows in batches(counts, BATCH_EDGES):
        first = offsets(its := counts[rows])
        part = slice(done, done := done + first[-1])
        bits = np.frexp(np.maximum.reduceat(weights[part], first[:-1]))[1] + np.frexp(its)[1]
        scaled = np.ldexp(weights[part], np.repeat(LINE_BITS - bits, its))
        ends[part] = _running_sums(np.maximum(scaled, 1).astype(np.int64), first)
    return replace(edges, columns={"weight": pa.array(ends)})


def propose(
    block: Subgraph, bias: Bias, at: Array, previous: Array, keys: Array
) -> tuple[Array, Array, Array, Array]:
    """One trial of rejection sampling for each walker.

    It gives a vertex, or ``NONE`` at a sink; whether to take it if the previous vertex has an edge
    to it; whether to take it if not; and the number of edges to choose from.
    """
    lines, taken = _Lines(block, at), np.ones(len(at), bool)
    if bias == (1, 1):
        return lines.target(_below(lines.length, keys)), taken, taken, lines.counts
    start, back = lines.span(previous)
    onward, top = lines.length - back, max(1, 1 / bias.q)
    returns = (back > 0) & (_choose(keys, back / bias.p, onward * top) == 0)
    points = _below(onward, keys)
    targets = np.where(returns, previous, lines.target(points + back * (points >= start)))
    bar = np.where(returns | (previous == NONE) | (targets == NONE), 0, _uniform(keys, 2) * top)
    return targets, bar < 1, bar < 1 / bias.q, lines.counts


def draw_exactly(
    block: Subgraph, bias: Bias, at: Array, previous: Array, keys: Array, shared: pa.Array
) -> Array:
    """The next vertex with no rejection, given the neighbours that the last two have ``shared``."""
    lines, walkers, near = _Lines(block, at), *_flattened(shared)
    walkers, near = walkers[kept := near != previous[walkers]], near[kept]
    first = walkers.searchsorted(np.arange(len(at) + 1))
    start, back = lines.span(previous)
    begins, lengths = _Lines(block, at[walkers]).span(near)
    inward = _totals(lengths, first)
    outward = lines.length - back - inward
    way = _choose(keys, back / bias.p, inward, outward / bias.q)
    points = _below(np.where(way == 1, inward, outward), keys)
    before = _running_sums(lengths, first) - lengths
    # A point among the ways outward moves past the shared neighbours, and then past the way back.
    begins -= before + back[walkers] * (near > previous[walkers])
    beyond = points + _totals(lengths * (begins <= points[walkers]), first)
    targets = np.where(way == 0, previous, lines.target(beyond + back * (beyond >= start)))
    hit = (way[walkers] == 1) & (before <= points[walkers]) & (points[walkers] < before + lengths)
    targets[walkers[hit]] = near[hit]
    return targets


def are_linked(block: Subgraph, senders: Array, targets: Array) -> Array:
    """Whether an edge leads from each sender to its target."""
    return _Lines(block, senders).find(targets)[1]


def neighbors_of(block: Subgraph, vertices: Array) -> pa.Array:
    """For each vertex, the list of its different neighbours, in order."""
    lines = _Lines(block, vertices)
    edges, counts = ranges(lines.begins, lines.counts), lines.counts
    rows, targets = np.repeat(np.arange(len(vertices)), counts), lines.targets[edges]
    new = (edges == lines.begins[rows]) | (targets != np.roll(targets, 1))
    return _lists(rows[new], targets[new], len(vertices))


def neighbors_among(block: Subgraph, vertices: Array, lists: pa.Array) -> pa.Array:
    """Each list without the entries to which its vertex has no edge."""
    rows, targets = _flattened(lists)
    linked = are_linked(block, vertices[rows], targets)
    return _lists(rows[linked], targets[linked], len(vertices))


class _Lines:
    """The edges of some of a block's masters, which may repeat."""

    def __init__(self, block: Subgraph, vertices: Array) -> None:
        edges, vertices = block.edges, vertices.astype(np.intp) + (block.own.start - block.start)
        self.targets = block.memo("targets", lambda: block.edge_list().targets)
        self.ends = neighbors.weights_of(edges) if edges.columns else None
        self.begins = edges.first[vertices].astype(np.intp)
        self.counts = edges.first[vertices + 1] - self.begins

    @property
    def length(self) -> Array:
        return self._point(self.counts)

    def target(self, points: Array) -> Array:
        """Where the edge at a point of each line leads, and ``NONE`` for a line without edges."""
        if self.ends is not None:
            points = _count_below(self.ends, self.begins, self.counts, points + 1)
        return np.where(self.counts > 0, _take(self.targets, self.begins + points), NONE)

    def find(self, targets: Array) -> tuple[Array, Array]:
        """How many of each line's edges lead to a smaller vertex, and whether any leads to it."""
        below = _count_below(self.targets, self.begins, self.counts, targets)
        return below, (below < self.counts) & (_take(self.targets, self.begins + below) == targets)

    def span(self, targets: Array) -> tuple[Array, Array]:
        """Where on each line the edges to a vertex begin, and how long they are together."""
        low, found = self.find(targets)
        high = low + found
        some = np.flatnonzero(found & (_take(self.targets, self.begins + high) == targets))
        rows = self.begins[some], self.counts[some]
        high[some] = _count_below(self.targets, *rows, targets[some] + 1)
        return (begins := self._point(low)), self._point(high) - begins

    def _point(self, counts: Array) -> Array:
        """Where so many of each line's edges end."""
        if self.ends is None:
            return counts
        return np.where(counts > 0, _take(self.ends, self.begins + counts - 1), 0)


def _count_below(ordered: Array, begins: Array, counts: Array, wanted: Array) -> Array:
    """How many values in each sorted run are less than a wanted one, by binary search."""
    last, left = begins - 1, counts + 1
    for _ in range(int(counts.max(initial=0)).bit_length()):
        half = left >> 1
        left -= half
        half *= ordered.take(last + half, mode="clip") < wanted
        last += half
    return np.asarray(last + 1 - begins)


def _take(values: Array, indices: Array) -> Array:
    """The values at some indices, and anything for those out of range."""
    return values.take(indices, mode="clip") if len(values) else np.zeros_like(indices)


def _uniform(keys: Array, stream: int) -> Array:
    """Random numbers from 0 to just below 1."""
    return np.asarray((scramble(keys, stream) >> 10) * 2.0**-53)


def _below(limits: Array, keys: Array) -> Array:
    """Random whole numbers from 0 to below each limit."""
    return np.asarray(np.minimum((_uniform(keys, 0) * limits).astype(np.int64), limits - 1))


def _choose(keys: Array, *weights: Array) -> Array:
    """The number of a random one of some weights, and never of one that is 0 unless all are."""
    *bounds, total = np.cumsum(weights, axis=0)
    point = _uniform(keys, 1) * total
    return np.asarray(sum((point >= bound) & (bound < total) for bound in bounds))


def _running_sums(values: Array, first: Array) -> Array:
    """The cumulative sums within runs. They are right even if the sum of all wraps around."""
    sums = offsets(values)
    return np.asarray(sums[1:] - np.repeat(sums[first[:-1]], np.diff(first)))


def _totals(values: Array, first: Array) -> Array:
    return np.diff(offsets(values)[first])


def _lists(rows: Array, values: Array, count: int) -> pa.Array:
    return pa.LargeListArray.from_arrays(rows.searchsorted(np.arange(count + 1)), values)


def _flattened(lists: pa.Array) -> tuple[Array, Array]:
    """The number of each entry's list, and the entries."""
    rows = np.repeat(np.arange(len(lists)), lists.value_lengths().to_numpy())
    return rows, lists.flatten().to_numpy()
