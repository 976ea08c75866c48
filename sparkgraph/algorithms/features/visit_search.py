"""Walks on from a batch of sources until the error bound settles each one's highest ranks.

When a source ends depends on its own walkers alone, and so not on its batch or on the blocks.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sparkgraph.algorithms.features import top_k, visit_tables
from sparkgraph.algorithms.features.top_k import ROUNDING, Pairs
from sparkgraph.algorithms.features.visit_tables import SPARSE_BYTES, Visits
from sparkgraph.programs.operators import Alone, Operators, Subgraph, local
from sparkgraph.values.arrays import Array

#: An edge takes so many times as long in a sparse step as in a column of a dense one. An entry of
#: a table takes as long as ``ENTRY_EDGES`` edges in either.
SPARSE_SLOWDOWN, ENTRY_EDGES = 16, 8
#: Doubles cannot hold a smaller error.
SMALLEST_ERROR = 1e-295


class Outcome(NamedTuple):
    """``found`` is a list of ``Pairs`` in each block. The sources in ``wide`` were given up as
    better served by dense tables, and those in ``postponed`` for want of memory."""

    found: list[Pairs]
    wide: Array
    postponed: Array


@dataclass(frozen=True)
class Search:
    """The options, and the size of the graph. ``hubs`` is from ``visit_tables.hub_weights``."""

    k: int
    damping: float
    tolerance: float
    vertex_count: int
    edge_count: int
    hubs: tuple[Array, Array] | None = None

    @property
    def share(self) -> float:
        """The error may be this share ``a`` of the fewest visits that are listed.

        Visits and their total are then each off by at most ``a``. So a rank, which is their ratio,
        and the ratio of two ranks are off by at most ``2 a / (1 - a)``: less than the tolerance.
        """
        return self.tolerance / 3

    def run(self, g: Operators | Alone, sources: Array, room: int | None) -> Outcome:
        """With ``room``, in sparse tables of so many bytes. Without, in dense ones when it pays."""
        batch = _Batch(self, g, sources)
        wide, postponed, dense = [sources[:0]], [sources[:0]], False
        while len(batch.sources):
            for _ in range(2):
                if not dense:
                    work, size = batch.next_step()
                    if room is not None:
                        wide.append(batch.drop(work > 1))
                        postponed.append(batch.drop(_beyond(size[work <= 1], room)))
                    elif (
                        dense := work.mean() > 1
                        or size.mean() > self.vertex_count * SPARSE_BYTES / 2
                    ):
                        batch.visits.make_dense()
                if len(batch.sources):
                    batch.step(dense)
            if len(batch.sources):
                batch.settle()
        return Outcome(batch.found, np.concatenate(wide), np.concatenate(postponed))


def _beyond(sizes: Array, room: int) -> Array:
    """Which sources must go. Tables grow, so half of the room is freed. The first always stays."""
    ends = np.cumsum(sizes)
    return np.asarray((ends > max(room / 2, *ends[:1], 0)) & (sizes.sum() > room))


class _Batch:
    """The sources that are not done, and for each the error below which a look is ``due``."""

    def __init__(self, search: Search, g: Operators | Alone, sources: Array) -> None:
        self.search, self.g, self.sources = search, g, sources
        self.due = np.full(len(sources), search.share / search.k)
        self.visits, self.found = visit_tables.start(g.block, sources), _empty_list(g.block)

    def drop(self, dropped: Array) -> Array:
        """Go on without the sources that a mask marks, and give them."""
        gone = self.sources[dropped]
        if len(gone):
            self.visits.keep(kept := np.flatnonzero(~dropped))
            self.sources, self.due = self.sources[kept], self.due[kept]
        return np.asarray(gone)

    def next_step(self) -> tuple[Array, Array]:
        """For each source, the time of a sparse step over that of a dense one; and its bytes."""
        followed, held = self.g.aggregate(np.add, self.visits.sizes(self.g.block))
        dense = self.search.edge_count + ENTRY_EDGES * self.search.vertex_count
        work = SPARSE_SLOWDOWN * (followed + ENTRY_EDGES * held) / dense
        return work, SPARSE_BYTES * (held + np.minimum(followed, self.search.vertex_count))

    def step(self, dense: bool) -> None:
        steps = visit_tables.step_matrix(self.g.block, self.search.damping, self.search.hubs)
        front = self.visits.spread(steps)
        del steps  # Or the blocks would store it.
        self.visits.append(visit_tables.delivered(self.g, front, len(self.sources), dense))

    def settle(self) -> None:
        """After two steps, end the sources whose error is small enough."""
        g, search, done = self.g, self.search, np.zeros(len(self.sources), bool)
        masses = g.aggregate(np.add, self.visits.masses(g.block))
        drift = g.aggregate(np.add, self.visits.drift(g.block, masses))
        errors = drift / 2 / (1 - search.damping)
        if len(due := np.flatnonzero(errors <= np.maximum(self.due, SMALLEST_ERROR))):
            done[due] = self._look(due, masses, errors[due])
        self.visits.fold()
        self.drop(done)
        g.iterate(len(self.sources))

    def _look(self, columns: Array, masses: Array, errors: Array) -> Array:
        """Rank the vertices for some sources. Keep the rankings that hold, and say which."""
        g, search, sources = self.g, self.search, self.sources[columns]
        pairs, totals, new = _estimate(self.visits, g.block, masses, columns, search.k)
        if not isinstance(g, Alone):
            pairs = _merged(search.k, *g.send(_at(sources, pairs.owners), *_fields(pairs)))
        counts, least = _least(pairs, len(columns))
        totals, new, counts, least = g.aggregate(np.add, totals, new, counts, least)
        # A short list is complete once a step has met no new vertex.
        complete = (counts == search.k) | (new == 0)
        done = (complete & (errors <= search.share * least)) | (errors <= SMALLEST_ERROR)
        self.due[columns[complete]] = search.share * (least + errors)[complete]
        self.found.append(_as_ranks(pairs, done, sources, totals))
        return np.asarray(done)


@local
def _empty_list(block: Subgraph) -> list[Pairs]:
    return []


@local
def _estimate(
    visits: Visits, block: Subgraph, masses: Array, columns: Array, k: int
) -> tuple[Pairs, Array, Array]:
    return visits.estimate(block, masses, columns, k)


@local
def _at(sources: Array, owners: Array) -> Array:
    return np.asarray(sources[owners])


def _fields(pairs: Pairs) -> tuple[Array, Array, Array]:
    return pairs.owners, pairs.others, pairs.values


@local
def _merged(k: int, rows: Array, owners: Array, others: Array, values: Array) -> Pairs:
    return top_k.best(Pairs(owners, others, values), k, ROUNDING)


@local
def _least(pairs: Pairs, width: int) -> tuple[Array, Array]:
    """For each owner, how long its list is and the last value in it; 0 without a list."""
    counts, least = np.bincount(pairs.owners, minlength=width), np.zeros(width)
    least[counts > 0] = pairs.values[np.cumsum(counts)[counts > 0] - 1]
    return counts, least


@local
def _as_ranks(pairs: Pairs, done: Array, sources: Array, totals: Array) -> Pairs:
    owners, others, visits = pairs.take(np.flatnonzero(done[pairs.owners]))
    return Pairs(sources[owners], others, visits / totals[owners])
