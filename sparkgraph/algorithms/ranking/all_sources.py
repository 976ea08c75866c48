"""Adds up the scores that searches from all vertices give, or from a random sample of them.

Where the graph fits a task, every block gets all of it and a share of the sources. Otherwise the
blocks search from each batch together.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from sparkgraph.algorithms import replication
from sparkgraph.algorithms.paths.sweep import DIJKSTRA_EDGE_BYTES
from sparkgraph.algorithms.weights import Weights
from sparkgraph.programs.operators import Alone, Operators, Subgraph, local, whole_graph
from sparkgraph.values import threads
from sparkgraph.values.arrays import Array

#: A task that has the whole graph searches from so many sources at once, or from more if its
#: tables then have no more than ``TABLE_ENTRIES``.
WIDTH, TABLE_ENTRIES = 32, 1 << 21
#: What such a task holds for each vertex.
VERTEX_BYTES = 96
#: Between two reports of progress, it visits about so many edges and vertices.
ROUND_VISITS = 1 << 26


@dataclass(frozen=True)
class Searches(ABC):
    """A centrality that is a sum over sources, with its options."""

    samples: int | None
    seed: int
    directed: bool
    sums: Weights | None

    @property
    @abstractmethod
    def entry_bytes(self) -> int:
        """The most that a search takes for each source and local index."""

    @property
    def edge_bytes(self) -> int:
        """What a search takes for each edge."""
        return 0 if self.sums is None else DIJKSTRA_EDGE_BYTES

    @property
    def packing(self) -> int:
        """How many times ``WIDTH`` sources it takes for a search to be quick."""
        return 1

    @abstractmethod
    def search(self, g: Operators | Alone, sources: Array, width: int, room: int) -> Array:
        """By local index, the block's part of the scores from ``width`` ascending positions.

        The blocks' parts of a hub's score are added up. ``room`` is the bytes that it may take.
        """

    def scores(self, g: Operators) -> Array:
        """The masters' scores. Those from a sample are scaled to estimate those from all."""
        n, total = g.vertex_count, min(self.samples or g.vertex_count, g.vertex_count)
        whole = replication.edges_bytes(g, self.sums is not None) + VERTEX_BYTES * n
        if self.sums is None:  # With weights, a search can use what getting them took.
            whole += self.edge_bytes * g.edge_count
        replicated, room = replication.plan(g, whole, n * self.entry_bytes)
        score = self._dealt_out(g, total, room) if replicated else self._together(g, total, room)
        return score * (n / max(total, 1))

    def _dealt_out(self, g: Operators, total: int, room: int) -> Array:
        """The masters' scores, where each block searches the whole graph from its own sources."""
        whole = whole_graph(g)
        sources = np.array_split(_sources(whole, total, self.seed), g.blocks)[g.block.number]
        step = max(ROUND_VISITS // (g.edge_count + g.vertex_count + 1), WIDTH) * self.packing
        score = whole.full(0.0)
        for done in range(0, math.ceil(total / g.blocks), step):
            if done:
                g.iterate(sources[done:])
            score += _alone(self, whole, sources[done : done + step], room)
        rows, parts = g.send(whole.masters, score)
        del whole, score
        return np.bincount(rows, parts)

    def _together(self, g: Operators, total: int, room: int) -> Array:
        """The masters' scores, where all blocks take part in each search."""
        score, width = g.block.full(0.0), max(room // self.entry_bytes // max(g.widest, 1), 1)
        for done in range(0, total, width):
            sources = _sources(g.block, total, self.seed)[done : done + width].copy()
            score += self.search(g, sources, min(width, total - done), room)
        if g.has_hubs:
            g.reduce_to_masters(np.add, score, g.block.hubs)
        return score[g.block.own]


@local
def _sources(block: Subgraph, total: int, seed: int) -> Array:
    """The positions to search from, in order."""
    if total == block.vertex_count:
        return np.arange(total)
    return np.sort(np.random.default_rng(seed).choice(block.vertex_count, total, replace=False))


@local
def _alone(options: Searches, whole: Subgraph, sources: Array, room: int) -> Array:
    """The scores from some sources, in batches that together keep within ``room`` bytes."""
    column = whole.size * options.entry_bytes
    copy = options.edge_bytes * len(whole.edges.targets)
    workers = min(threads.count(), max(room // (column + copy), 1))
    fitting = max((room // workers - copy) // column, 1)
    width = min(fitting, max(WIDTH * options.packing, TABLE_ENTRIES // whole.size))
    score = whole.full(0.0)

    def search(some: Array) -> Array:
        return options.search(Alone(whole), some, len(some), room // workers)

    batches = filter(len, replication.even_batches(sources, width, workers))
    with threads.allowed(workers):
        for part in threads.each(search, batches):
            score += part
    return score
