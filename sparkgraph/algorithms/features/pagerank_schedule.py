"""Cuts the sources of personalised PageRank into batches that fit a task's memory.

All sources begin with pushes, in large batches of sparse tables. Those whose walkers spread over
much of the graph begin again, in small batches of dense ones.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

import numpy as np

from sparkgraph.algorithms import replication
from sparkgraph.algorithms.features import pagerank_pushes as pushes
from sparkgraph.algorithms.features import pagerank_series as series
from sparkgraph.algorithms.features import pagerank_steps
from sparkgraph.algorithms.features.pagerank_batch import Search
from sparkgraph.algorithms.features.pagerank_steps import Steps, Survey
from sparkgraph.algorithms.features.top_k import Pairs
from sparkgraph.programs.operators import Alone, Operators, Subgraph, local, whole_graph
from sparkgraph.values import threads
from sparkgraph.values.arrays import Array

T = TypeVar("T")

#: The most sources in a batch of pushes; and its most bytes, in a task that has the whole graph.
SPARSE_WIDTH, SPARSE_BYTES = 1 << 14, 128 << 20
#: Such a task is quickest with dense tables of so many columns, or of more if they then have no
#: more than ``TABLE_ENTRIES``.
DENSE_WIDTH, TABLE_ENTRIES = 16, 1 << 18
#: Between two reports of progress, its dense tables have about so many columns times edges.
ROUND_VISITS = 1 << 31


@dataclass
class _Queue:
    """The sources that wait for pushes, how many to take at once, and those found too ``wide``."""

    waiting: Array
    width: int
    wide: Array = field(default_factory=lambda: np.empty(0, np.int64))

    def count(self) -> int:
        return len(self.waiting) + len(self.wide)

    def take(self, count: int) -> Array:
        taken, self.waiting = np.split(self.waiting, [count])
        return taken

    def take_wide(self, count: int) -> Array:
        taken, self.wide = np.split(self.wide, [count])
        return taken

    def put_back(self, outcomes: list[pushes.Outcome], most: int) -> None:
        """Take back the sources that batches gave up, and fit the width to their memory."""
        postponed = [each.postponed for each in outcomes]
        self.waiting = np.concatenate([*postponed, self.waiting])
        self.wide = np.concatenate([self.wide, *(each.wide for each in outcomes)])
        excess = max(map(len, postponed))
        self.width = max(self.width - excess, 1) if excess else min(self.width * 3 // 2 + 1, most)


def dealt_out(g: Operators, search: Search, own: Array, room: int) -> list[Pairs]:
    """Each block ranks the whole graph for its share of the sources."""
    [sources], whole = g.all_gather(own), whole_graph(g)
    queue, survey, found = _share(g.block, sources), _survey(whole, search.steps), []
    while True:
        found.append(_round(whole, search, survey, queue, room))
        if not g.iterate(queue.count()):
            return found


@local
def _share(block: Subgraph, sources: Array) -> _Queue:
    return _Queue(sources[block.number :: block.blocks], SPARSE_WIDTH)


@local
def _survey(whole: Subgraph, steps: Steps) -> Survey:
    return pagerank_steps.survey(Alone(whole), steps)


@local
def _round(whole: Subgraph, search: Search, survey: Survey, queue: _Queue, room: int) -> Pairs:
    """Rank for some of a queue's sources, in batches that together keep within ``room`` bytes."""
    g, size = Alone(whole), max(whole.size, 1)
    fitting = max(room // (series.ENTRY_BYTES * size), 1)
    workers = min(threads.count(), fitting)
    search.steps.matrix(whole)  # Or each thread might make its own.

    def each(rank: Callable[[Array], T], sources: Array, width: int) -> list[T]:
        with threads.allowed(workers):
            return list(threads.each(rank, replication.even_batches(sources, width, workers)))

    push = partial(pushes.rank, g, search, survey, min(room // workers, SPARSE_BYTES))
    outcomes = each(push, queue.take(workers * queue.width), queue.width)
    queue.put_back(outcomes, SPARSE_WIDTH)
    width = min(max(DENSE_WIDTH, TABLE_ENTRIES // size), fitting // workers)
    wide = queue.take_wide(max(ROUND_VISITS // (search.edge_count + size), width * workers))
    found = [*(o.found for o in outcomes), *each(partial(series.rank, g, search), wide, width)]
    return Pairs.joined(itertools.chain(*found))


def together(g: Operators, search: Search, own: Array, count: int, room: int) -> list[Pairs]:
    """All blocks take part in each batch. The driver has the positions of a few at a time."""
    widest, survey = max(g.widest, 1), pagerank_steps.survey(g, search.steps)
    most = min(SPARSE_WIDTH, (2**31 - 1) // widest)  # Keys into tables travel in 32 bits.
    width = max(room // series.ENTRY_BYTES // widest, 1)
    queue, last = _Queue(np.empty(0, np.int64), most), -1
    found: list[Pairs] = []
    for _ in range(0, count, SPARSE_WIDTH):
        queue.waiting = g.aggregate(_lowest, own[own > last][:SPARSE_WIDTH])
        last = queue.waiting[-1]
        while len(queue.waiting):
            outcome = pushes.rank(g, search, survey, room, queue.take(queue.width))
            queue.put_back([outcome], most)
            found = _extended(found, outcome.found)
        while len(queue.wide):
            found = _extended(found, series.rank(g, search, queue.take_wide(width)))
    return found


def _lowest(ours: Array, theirs: Array) -> Array:
    return np.append(ours, theirs)[:SPARSE_WIDTH]


@local
def _extended(found: list[Pairs], more: list[Pairs]) -> list[Pairs]:
    return [*found, Pairs.joined(more)]
