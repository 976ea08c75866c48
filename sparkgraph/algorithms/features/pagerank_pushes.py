"""Personalised PageRank by pushes on sparse tables, for sources whose walkers stay near.

The *residual* is the walkers whose visits are yet to be counted. A step pushes only its entries
above a threshold, which falls. What is left adds no more to a vertex than its sum times
``1 / (1 - damping)``, nor than its largest entry times ``Survey.most_visits``. To the sum of all
visits it adds exactly the first of the two, or less if walkers can end at sinks.

Andersen, Chung and Lang, "Local Graph Partitioning using PageRank Vectors", 2006.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from sparkgraph.algorithms.features import pagerank_steps, top_k
from sparkgraph.algorithms.features.pagerank_batch import Batch, Estimate, Search
from sparkgraph.algorithms.features.pagerank_steps import Steps, Survey
from sparkgraph.algorithms.features.top_k import ROUNDING, Pairs
from sparkgraph.algorithms.paths import tables
from sparkgraph.programs.operators import Alone, ByBlock, Operators, Subgraph, local
from sparkgraph.values.arrays import Array, by_row

#: For each entry of the tables, at the peak of a step.
ENTRY_BYTES = 64
#: A push along an edge takes so many times as long as the edge does in a column of a dense step.
#: An entry of a table takes as long as ``ENTRY_EDGES`` edges in either.
SLOWDOWN, ENTRY_EDGES = 16, 6
#: A source is given up once a push takes as long as a dense step, or all as long as so many.
DENSE_STEPS = 32
#: The threshold falls to this share of the largest entry, but need not fall below the second share
#: of what the error allows. They are no round numbers, so that rounding decides on no entry.
THRESHOLD, HARMLESS = math.exp(-3), math.exp(-0.1)


class Outcome(NamedTuple):
    """``found`` is a list in each block. The sources in ``wide`` were given up because dense tables
    serve them better, and those in ``postponed`` for want of memory."""

    found: list[Pairs]
    wide: Array
    postponed: Array


def rank(
    g: Operators | Alone, search: Search, survey: Survey, room: int, sources: Array
) -> Outcome:
    """The rankings for some positions, in tables of about ``room`` bytes."""
    residual, count = _start(g.block, sources, search.steps), len(sources)
    batch, damping = Batch(g, search, sources, residual), search.steps.damping
    (thresholds, falling), spent = np.full((2, count), THRESHOLD), np.zeros(count)
    wide, postponed = np.zeros((2, count), bool)
    while g.iterate(len(live := batch.live)):
        sums, largest = residual.sums(g.block, thresholds[live]), residual.largest()
        (visits, left, followed, held), largest = g.aggregate([np.add, np.maximum], sums, largest)
        done = batch.settle(_errors(search, survey, visits, left, largest))
        work = SLOWDOWN * (followed + ENTRY_EDGES * held)
        work /= search.edge_count + ENTRY_EDGES * search.vertex_count
        spent[live] += work
        wide[live] = ~done & ((work > 1) | (spent[live] > DENSE_STEPS))
        sizes = ENTRY_BYTES * (held + np.minimum(followed, search.vertex_count))
        postponed[live] = _beyond(np.where(done | wide[live], 0, sizes), room)
        batch.drop(dropped := done | wide[live] | postponed[live])
        if not dropped.all():
            _push(g, residual, thresholds[batch.live])
        falling[live] = np.minimum(falling[live] * damping, largest * THRESHOLD)
        # While larger entries keep the error too large, those that would not can stay.
        harmless = batch.due[live] / survey.most_visits * HARMLESS
        thresholds[live] = np.maximum(falling[live], harmless * (largest > harmless))
    return Outcome(batch.found, sources[wide], sources[postponed])


def _errors(search: Search, survey: Survey, visits: Array, left: Array, largest: Array) -> Array:
    """The bound for each source. It is infinite while the sum of its visits is too uncertain."""
    errors = to_come = left / (1 - search.steps.damping)
    if survey.most_visits < math.inf:
        errors = np.minimum(to_come, largest * survey.most_visits)
    return np.where(survey.has_sinks & (to_come > search.share * visits), np.inf, errors)


def _beyond(sizes: Array, room: int) -> Array:
    """Which sources must wait. Tables grow, so half the room is freed. The first always stays."""
    ends = np.cumsum(sizes)
    return np.asarray((ends[-1] > room) & (ends > room / 2) & (ends > sizes) & (sizes > 0))


def _push(g: Operators | Alone, residual: Residual, thresholds: Array) -> None:
    arriving = residual.push(g.block, thresholds)
    if not isinstance(g, Alone):
        inbox = g.exchange(_addressed(g.block, arriving))
        del arriving  # Or the blocks would store what they have sent.
        arriving = _received(g.block, inbox, len(thresholds))
    residual.add(arriving)


class Residual:
    """The residual and the visits that are counted, in CSC form. They hold at masters and hubs."""

    def __init__(self, steps: Steps, first: Any) -> None:
        self._steps, self._left, self._visits = steps, first, sparse.csc_matrix(first.shape)

    def keep(self, columns: Array) -> None:
        self._left, self._visits = self._left[:, columns], self._visits[:, columns]

    def push(self, block: Subgraph, thresholds: Array) -> Any:
        """Count the entries above the thresholds. Gives where the block's edges take them."""
        left = self._left
        rows = np.flatnonzero(_above(left, thresholds))
        entries = left.data[rows], left.indices[rows], rows.searchsorted(left.indptr)
        pushed = sparse.csc_matrix(entries, left.shape)
        left.data[rows] = 0
        self._visits += pushed
        return self._steps.matrix(block) @ pushed

    def add(self, arriving: Any) -> None:
        self._left += arriving

    def largest(self) -> Array:
        return by_row(np.maximum, self._left.indptr, self._left.data)

    def sums(self, block: Subgraph, thresholds: Array) -> Array:
        """By column: the visits, the residual, the edges of the next push, and the entries."""
        visits, left = _own(block, self._visits), _own(block, self._left)
        rows = np.flatnonzero(_above(self._left, thresholds))
        edges = block.edges.counts(self._left.indices[rows]).astype(np.int64)
        followed = by_row(np.add, rows.searchsorted(self._left.indptr), edges)
        held = np.diff(visits.indptr) + np.diff(left.indptr)
        return np.array([_sums(visits), _sums(left), followed, held])

    def estimate(self, block: Subgraph, columns: Array, k: int) -> Estimate:
        counted, left = (_own(block, each[:, columns]) for each in (self._visits, self._left))
        visits = counted + left
        pairs = top_k.best_in_rows(visits.indptr, visits.indices, visits.data, k, ROUNDING)
        totals = _sums(counted) + _sums(left) / (1 - self._steps.damping)
        return Estimate(pairs, totals, np.diff(visits.indptr - counted.indptr))


@local
def _start(block: Subgraph, sources: Array, steps: Steps) -> Residual:
    return Residual(steps, pagerank_steps.starts(block, sources))


@local
def _addressed(block: Subgraph, table: Any) -> ByBlock:
    entries, width = table.tocsr().tocoo(), table.shape[1]
    keys = entries.row.astype(np.int64) * width + entries.col
    return tables.address(block, keys, entries.data, width, to_masters=True)


@local
def _received(block: Subgraph, inbox: ByBlock, width: int) -> Any:
    parts = tables.receive(block, inbox, width, to_masters=True)
    keys, sums = tables.add_up(parts, block.size * width)
    return sparse.csc_matrix((sums, np.divmod(keys, width)), (block.size, width))


def _own(block: Subgraph, table: Any) -> Any:
    return table if block.size == block.master_count else table[block.own]


def _above(table: Any, thresholds: Array) -> Array:
    return np.asarray(table.data > np.repeat(thresholds, np.diff(table.indptr)))


def _sums(table: Any) -> Array:
    return by_row(np.add, table.indptr, table.data)
