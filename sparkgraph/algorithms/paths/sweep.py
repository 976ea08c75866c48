"""Distances from several sources at once, each by itself."""

from __future__ import annotations

import itertools
from abc import abstractmethod
from collections.abc import Iterable, Iterator
from operator import add

import numpy as np

from sparkgraph.algorithms import neighbors
from sparkgraph.algorithms.weights import UNWEIGHTED
from sparkgraph.programs.stages.base import Next
from sparkgraph.programs.stages.vertex_cut import Frontier, VertexCutStages
from sparkgraph.values.arrays import Array, batches, distinct, ranges

#: So many edges, keys or messages are worked on at a time, which keeps temporary arrays small.
BATCH_EDGES = 1 << 16


class Sweep(VertexCutStages):
    """``distance`` has a row by local index for each source. A *key* is a flat index into it."""

    #: How the view's weights are added.
    sums = UNWEIGHTED

    @abstractmethod
    def arrived(self) -> Next:
        """The stage that follows when the distances of the block's own vertices are final."""

    def set_out(self, count: int, which: Array, rows: Array) -> Next:
        """Begin with ``count`` sources, of which numbers ``which`` are the block's ``rows``."""
        self.distance = np.full((count, len(self.edges.positions)), self.sums.infinity)
        self.frontier, self.followed = self.keys(rows, which), np.array(self.sums.infinity)
        self.distance.reshape(-1)[self.frontier] = self.sums.zero
        return self._offer()

    def keys(self, rows: Array, which: Array) -> Array:
        return np.asarray(which.astype(np.int64) * self.distance.shape[1] + rows + self.own.start)

    def follow(
        self, keys: Array, frontier: Frontier | None = None
    ) -> Iterator[tuple[slice, Array, Array, Array]]:
        """The edges of some keys, in batches: which keys, the edge count of each, and for each
        edge the key that it leads to and the distance that it offers. Hubs come with a frontier."""
        local = keys % self.distance.shape[1]
        edges, senders, _ = frontier or Frontier(self.edges, local - self.own.start, local)
        counts = edges.counts(senders)
        for part in batches(counts, BATCH_EDGES):
            rows = edges.indices(senders[part], counts[part])
            targets = np.repeat(keys[part] - local[part], counts[part]) + edges.targets[rows]
            offers = np.repeat(self.distance.reshape(-1)[keys[part]], counts[part])
            if "weight" in edges.columns:
                offers = self.sums.add(offers, neighbors.weights_of(edges, rows))
            else:
                offers += 1
            yield part, counts[part], targets, offers

    def forward(self, keys: Array, values: Array) -> None:
        """Send a value for each key. It arrives as the row, the source's number and the value."""
        which, local = np.divmod(keys, self.distance.shape[1])
        self.send(self.edges.positions[local], which, values)

    def _listen(self) -> Next:
        if self.quiet and not self.aggregates["busy"]:
            if not self.sums.rounds:
                final = self.distance[:, self.own]
                self.sums.check(final, final < self.sums.infinity)
            return self.arrived()
        self.lower_hubs("distance")
        received = _in_batches(*self.messages)
        lowered = (self._lower(self.keys(rows, which), offers) for rows, which, offers in received)
        self.frontier = self._union(self.frontier, lowered)
        return self._offer()

    def _offer(self) -> Next:
        lowered = self._union(self.frontier[:0], self._relax())
        self.frontier = self._send_to_masters(lowered)
        self.aggregate(add, busy=len(lowered))
        self.offer_hubs("distance")
        return self._listen

    def _relax(self) -> Iterator[Array]:
        """Follow the edges of the frontier and of the hubs, and give the keys that they lower."""
        for (some,) in _in_batches(self.frontier):
            yield from (self._lower(keys, offers) for _, _, keys, offers in self.follow(some))
        yield from (self._lower(keys, offers) for _, _, keys, offers in self._follow_hubs())

    def _union(self, keys: Array, more: Iterable[Array]) -> Array:
        """The different keys, in order. Many are marked in a table, as they can repeat often."""
        parts, count, more = [keys], len(keys), iter(more)
        while count <= self.distance.size // 8:
            if (part := next(more, None)) is None:
                return distinct(np.concatenate(parts), self.distance.size)
            parts.append(part)
            count += len(part)
        marked = np.zeros(self.distance.size, bool)
        for part in itertools.chain(parts, more):
            marked[part] = True
        return np.flatnonzero(marked)

    def _send_to_masters(self, keys: Array) -> Array:
        """Send the mirrors' distances among ascending keys to their blocks, and give the rest."""
        (count, width), here, starts = self.distance.shape, self.block.number, self.block.starts
        numbers = np.arange(count, dtype=np.min_scalar_type(count))
        self.send_to_block(here, np.empty(0, np.int32), numbers[:0], self.distance[0, :0].copy())
        if width == len(self.block):
            return keys
        # Local indices ascend with positions, so a source's keys for one block are adjacent.
        origins = np.arange(count) * width
        cuts = keys.searchsorted(self.edges.positions.searchsorted(starts)[:, None] + origins)
        counts = np.diff(cuts, axis=0)
        for number in set(np.flatnonzero(counts.any(axis=1)).tolist()) - {here}:
            theirs = keys[ranges(cuts[number], counts[number])]
            offers = self.distance.reshape(-1)[theirs]
            theirs %= width
            rows = (self.edges.positions[theirs] - starts[number]).astype(np.int32)
            self.send_to_block(number, rows, np.repeat(numbers, counts[number]), offers)
        return np.asarray(keys[ranges(cuts[here], counts[here])])

    def _follow_hubs(self) -> Iterator[tuple[slice, Array, Array, Array]]:
        """Those that are nearer than when they were last followed."""
        if (hubs := self.edges.hubs) is not None:
            now = self.distance[:, hubs.local_indices]
            (which, numbers), self.followed = np.nonzero(now < self.followed), now
            keys = which * self.distance.shape[1] + hubs.local_indices[numbers]
            yield from self.follow(keys, Frontier(hubs.edges, numbers, hubs.local_indices[numbers]))

    def _lower(self, keys: Array, offers: Array) -> Array:
        table = self.distance.reshape(-1)
        better = np.flatnonzero(offers < table[keys])
        np.minimum.at(table, keys[better], offers[better])
        return np.asarray(keys[better])


def _in_batches(*arrays: Array) -> Iterator[tuple[Array, ...]]:
    for begin in range(0, len(arrays[0]), BATCH_EDGES):
        yield tuple(each[begin : begin + BATCH_EDGES] for each in arrays)
