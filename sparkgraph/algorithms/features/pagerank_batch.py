"""A batch of sources of personalised PageRank, and the test by which each of them ends.

A method estimates each source's visits, and bounds their *error* at any one vertex. A source ends
when that is at most a share ``a`` of the fewest visits in its list, and their sum is within that
share too. A rank is the ratio of the two, and so is off by at most ``2 a / (1 - a)``. The same
holds for the ratio of two ranks. That is less than the tolerance if ``a`` is a third of it.

Nothing that a source does depends on the others in its batch, or on the blocks.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from sparkgraph.algorithms.features import top_k
from sparkgraph.algorithms.features.pagerank_steps import Steps
from sparkgraph.algorithms.features.top_k import ROUNDING, Pairs
from sparkgraph.programs.operators import Alone, Operators, Subgraph, local
from sparkgraph.values.arrays import Array
from sparkgraph.values.hashes import scramble

#: Doubles cannot hold a much smaller error.
SMALLEST_ERROR = 1e-295


@dataclass(frozen=True)
class Search:
    """The options, and the size of the graph."""

    k: int
    tolerance: float
    steps: Steps
    vertex_count: int
    edge_count: int

    @property
    def share(self) -> float:
        return self.tolerance / 3


class Estimate(NamedTuple):
    """For some columns: the best pairs of a column and a row, all visits, and how many vertices
    have been met whose edges are yet to be followed. It is for one block's masters."""

    pairs: Pairs
    totals: Array
    unexplored: Array


class Tables(Protocol):
    """What a method holds in a block: a row for each local index, a column for each source."""

    def keep(self, columns: Array) -> None: ...

    def estimate(self, block: Subgraph, columns: Array, k: int) -> Estimate: ...


class Batch:
    """The positions of the sources that go on, and what each block has ``found`` for the others."""

    def __init__(self, g: Operators | Alone, search: Search, sources: Array, tables: Tables):
        self.g, self.search, self.sources, self.tables = g, search, sources, tables
        #: The sources' places in the batch as it began.
        self.live = np.arange(len(sources))
        #: Ranking takes time, so it waits until the error is below this, and may be small enough.
        self.due = np.full(len(sources), search.share / search.k)
        self.found: list[Pairs] = _empty_list(g.block)

    def drop(self, dropped: Array) -> None:
        """Go on without the columns that a mask marks."""
        if dropped.any():
            self.tables.keep(kept := np.flatnonzero(~dropped))
            self.live = self.live[kept]

    def settle(self, errors: Array) -> Array:
        """Keep the rankings that their columns' errors prove, and mark those columns."""
        g, search, done = self.g, self.search, np.zeros(len(self.live), bool)
        columns = np.flatnonzero(errors <= np.maximum(self.due[self.live], SMALLEST_ERROR))
        if not len(columns):
            return done
        errors, sources = errors[columns], self.sources[places := self.live[columns]]
        estimate = self.tables.estimate(g.block, columns, search.k)
        pairs, partials = estimate.pairs, (estimate.totals, estimate.unexplored)
        if not isinstance(g, Alone):
            pairs = _merged(search.k, *g.send(*_addressed(g.block, pairs, sources))[1:])
        counts, least, totals, unexplored = g.aggregate(
            np.add, *_least(pairs, len(columns)), *partials
        )
        complete = (counts == search.k) | (unexplored == 0)
        done[columns] = (complete & (errors <= search.share * least)) | (errors <= SMALLEST_ERROR)
        self.due[places[complete]] = search.share * (least + errors)[complete]
        self.found.append(_as_ranks(pairs, done[columns], sources, totals))
        return done


@local
def _empty_list(block: Subgraph) -> list[Pairs]:
    return []


@local
def _addressed(block: Subgraph, pairs: Pairs, sources: Array) -> tuple[Array, Array, Array, Array]:
    """Where each pair goes, and then its fields with positions in place of rows.

    The sources may all lie in one block, so their lists are scattered over all.
    """
    homes = scramble(sources, 0) % block.vertex_count
    return homes[pairs.owners], pairs.owners, pairs.others + np.int64(block.start), pairs.values


@local
def _merged(k: int, owners: Array, others: Array, values: Array) -> Pairs:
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
