"""Personalised PageRank by power iteration on dense tables, for sources that reach far.

A *front* is where the walkers are after some steps. Fronts shrink by the damping at each step, but
usually take their final shape much sooner. So the steps to come are estimated as a geometric
series. With fronts ``r0, r1, r2`` in a row and ``q = sum(r2) / sum(r0)``, the visits from ``r0`` on
are exactly::

    (r0 + r1) / (1 - q)  +  (I + A + A^2 + ...) e,      where  e = (r2 - q r0) / (1 - q).

The first term is the estimate. It spans two steps, so that it also suits bipartite graphs. The
entries of ``e`` sum to 0, and one walker makes at most ``1 / (1 - damping)`` visits. So neither a
vertex's visits nor their sum are off by more than ``sum(|e|) / 2 / (1 - damping)``.
"""

from __future__ import annotations

import numpy as np

from sparkgraph.algorithms.features import pagerank_steps, top_k
from sparkgraph.algorithms.features.pagerank_batch import Batch, Estimate, Search
from sparkgraph.algorithms.features.top_k import ROUNDING, Pairs
from sparkgraph.programs.operators import Alone, Operators, Subgraph, local
from sparkgraph.values.arrays import Array

#: For each local index and source, at the peak of a round.
ENTRY_BYTES = 72
#: A front with a smaller sum has lost digits.
_SMALLEST_SUM = 1e-300


def rank(g: Operators | Alone, search: Search, sources: Array) -> list[Pairs]:
    """The rankings for some positions."""
    fronts = _start(g.block, sources)
    batch, is_thin = Batch(g, search, sources, fronts), True
    while g.iterate(len(batch.live)):
        for _ in range(2):
            fronts.append(pagerank_steps.step(g, search.steps, fronts.last(), is_thin))
        sums = g.aggregate(np.add, fronts.sums(g.block))
        drift = g.aggregate(np.add, fronts.drift(g.block, sums))
        done, is_thin = batch.settle(drift / 2 / (1 - search.steps.damping)), False
        fronts.fold()
        batch.drop(done)
    return batch.found


class Fronts:
    """The last one to three fronts, and the sum of all before them."""

    def __init__(self, first: Array) -> None:
        self._fronts, self._past, self._ratio = [first], np.zeros_like(first), np.empty(0)

    def last(self) -> Array:
        return self._fronts[-1]

    def append(self, front: Array) -> None:
        self._fronts.append(front)

    def fold(self) -> None:
        """Move the first two of three fronts into the past."""
        for _ in range(2):
            self._past += self._fronts.pop(0)

    def keep(self, columns: Array) -> None:
        self._past, *self._fronts = (_columns(t, columns) for t in (self._past, *self._fronts))

    def sums(self, block: Subgraph) -> Array:
        """The sums of ``r0`` and of ``r2`` over the masters, by column."""
        return np.array([_sums(front[block.own]) for front in self._fronts[::2]])

    def drift(self, block: Subgraph, sums: Array) -> Array:
        """``sum(|e|)`` over the masters. It also sets ``q``, from the sums of all blocks."""
        self._ratio = sums[1] * (sums[0] > _SMALLEST_SUM) / np.maximum(sums[0], _SMALLEST_SUM)
        change = self._fronts[0][block.own] * self._ratio
        change -= self._fronts[2][block.own]
        return np.asarray(_sums(np.abs(change, out=change)) / (1 - self._ratio))

    def estimate(self, block: Subgraph, columns: Array, k: int) -> Estimate:
        def chosen(table: Array) -> Array:
            return _columns(table[block.own], columns)

        visits = chosen(self._fronts[0]) + chosen(self._fronts[1])
        visits *= 1 / (1 - self._ratio[columns])
        visits += chosen(self._past)
        unexplored = _sums((chosen(self._fronts[2]) > 0) & (visits == 0))
        return Estimate(_highest(visits, k), _sums(visits), unexplored)


@local
def _start(block: Subgraph, sources: Array) -> Fronts:
    return Fronts(pagerank_steps.starts(block, sources).toarray("C"))


def _highest(visits: Array, k: int) -> Pairs:
    """The ``k`` highest entries of each column that are above 0."""
    by_source, size = np.ascontiguousarray(visits.T), len(visits)
    floors = np.partition(by_source, size - k)[:, size - k, None] if k < size else 0
    keys = np.flatnonzero(by_source > floors * (1 - 2 * ROUNDING))
    first = keys.searchsorted(np.arange(len(by_source) + 1) * size)
    return top_k.best_in_rows(first, keys % max(size, 1), by_source.ravel()[keys], k, ROUNDING)


def _columns(table: Array, columns: Array) -> Array:
    return table if len(columns) == table.shape[1] else table.take(columns, axis=1)


def _sums(table: Array) -> Array:
    """The sum of each column. For few columns, NumPy's ``sum`` takes three times as long."""
    return np.asarray(np.einsum("ij->j", table, dtype=float))
