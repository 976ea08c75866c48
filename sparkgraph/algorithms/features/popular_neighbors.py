"""Finds the most similar pairs without listing all pairs of the vertices that point to a hub.

The *holders* of a neighbour are the sets that have it. Some neighbours are set apart as *popular*.
A pair that shares another neighbour is found through that one. The rest share only popular ones, so
their similarity depends on nothing but which of those each has, and on their sizes. Among
candidates with the same popular neighbours only the smallest ``k`` can then win, and queries that
agree in both respects have the same winners.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from sparkgraph.algorithms.features import neighbor_sets
from sparkgraph.algorithms.features.neighbor_sets import BATCH_PAIRS, Sets
from sparkgraph.algorithms.features.top_k import Pairs, places
from sparkgraph.values.arrays import Array, batches, by_row
from sparkgraph.values.hashes import scramble

#: Setting neighbours apart takes about as long for each edge as multiplying so many pairs does.
EDGE_PAIRS = 32
#: A pair takes so many times as long when its popular neighbours must be counted.
SLOWDOWN = 4
#: Each try sets more neighbours apart: down to this many times fewer holders than the rest have.
STEP = 4
#: What popular neighbours add is kept in a table, if that has no more entries than this.
TABLE_ENTRIES = 1 << 20
#: Makes an entry in a product, and is lost in any sum.
_NOTHING = 2.0**-200


def most_similar(queries: Sets, candidates: Sets, metric: str, k: int) -> Pairs:
    """The best ``k`` candidates for each query. Popular neighbours are set apart if that pays."""
    holders = _holders(candidates.matrix)
    pairs = _holders(queries.matrix) * holders
    overhead = EDGE_PAIRS * (queries.matrix.nnz + candidates.matrix.nnz)
    chosen, least, limit = None, pairs.sum(), holders.max(initial=0)
    while limit // STEP >= k and least > 2 * overhead:
        popular = holders > limit // STEP
        limit = holders[~popular].max(initial=0)
        if SLOWDOWN * pairs[~popular].sum() < least:
            split = _Split(queries, candidates, popular, k)
            if (work := overhead + split.work()) < least:
                chosen, least = split, work
    if chosen is None:
        return neighbor_sets.most_similar(queries, candidates, metric, k)
    return chosen.most_similar(metric)


@dataclass
class _Split:
    """The search with some columns set apart. ``ours`` and ``theirs`` have only those."""

    queries: Sets
    candidates: Sets
    popular: Array
    k: int

    def __post_init__(self) -> None:
        self.ours, self.theirs = (
            Sets(each.matrix[:, self.popular], each.sizes)
            for each in (self.queries, self.candidates)
        )
        self.our_kinds, self.their_kinds = _kinds(self.ours.matrix), _kinds(self.theirs.matrix)
        keys = self.our_kinds * (int(self.ours.sizes.max()) + 1) + self.ours.sizes.astype(np.int64)
        #: One query for each group that has the same winners, and each query's group.
        _, self.asking, self.groups = np.unique(keys, return_index=True, return_inverse=True)
        #: The candidates that can win, by size or, where size does not count, by id.
        self.standing = np.union1d(
            _first(self.their_kinds, np.lexsort((self.theirs.sizes, self.their_kinds)), self.k),
            _first(self.their_kinds, np.argsort(self.their_kinds, kind="stable"), self.k),
        )

    def work(self) -> float:
        """How long the search takes, in pairs of a plain one."""
        ours, theirs, rest = self.queries.matrix, self.candidates.matrix, ~self.popular
        among_popular = _holders(self.ours.matrix[self.asking])
        among_popular *= _holders(self.theirs.matrix[self.standing])
        lengths = _holders(ours, np.diff(self.ours.matrix.indptr)) * _holders(theirs)
        lengths += _holders(theirs, np.diff(self.theirs.matrix.indptr)) * _holders(ours)
        others = SLOWDOWN * _holders(ours) * _holders(theirs) + lengths / 2
        return float(among_popular.sum() + others[rest].sum())

    def most_similar(self, metric: str) -> Pairs:
        """Search with the popular neighbours set apart.

        Each group's winners get a made-up neighbour in common with its queries, so that the sparse
        product pairs them.
        """
        asking, standing = self.ours.take(self.asking), self.theirs.take(self.standing)
        groups, winners, _ = neighbor_sets.most_similar(asking, standing, metric, self.k)

        def rest(sets: Sets, rows: Array, columns: Array, value: float) -> Sets:
            entries = np.full(len(rows), value), (rows, columns)
            made_up = sparse.csr_matrix(entries, (len(sets.sizes), len(self.asking)))
            return Sets(sparse.hstack([sets.matrix[:, ~self.popular], made_up], "csr"), sets.sizes)

        queries = rest(self.queries, np.arange(len(self.groups)), self.groups, _NOTHING)
        candidates = rest(self.candidates, self.standing[winners], groups, 1.0)
        return neighbor_sets.most_similar(queries, candidates, metric, self.k, self._common)

    def _common(self, ours: Array, theirs: Array) -> Array:
        """What the popular neighbours add to some pairs of a query and a candidate."""
        if self._by_kinds is not None:
            return np.asarray(self._by_kinds[self.our_kinds[ours], self.their_kinds[theirs]])
        left, right = self.ours.matrix, self.theirs.matrix
        lengths = left.indptr[ours + 1] - left.indptr[ours]
        lengths += right.indptr[theirs + 1] - right.indptr[theirs]
        ones = np.ones(left.shape[1])
        parts = batches(lengths, 4 * BATCH_PAIRS)
        return np.concatenate([left[ours[p]].multiply(right[theirs[p]]) @ ones for p in parts])

    @cached_property
    def _by_kinds(self) -> Array | None:
        """What the popular neighbours add for each pair of kinds, or None if kinds are many."""
        ours, theirs = (
            np.unique(kinds, return_index=True)[1] for kinds in (self.our_kinds, self.their_kinds)
        )
        if len(ours) * len(theirs) > TABLE_ENTRIES:
            return None
        return np.asarray((self.ours.matrix[ours] @ self.theirs.matrix[theirs].T).toarray())


def _holders(matrix: Any, by_row: Array | None = None) -> Array:
    """For each column, how many rows have it; or the sum of a number over those rows."""
    weights = None if by_row is None else np.repeat(by_row, np.diff(matrix.indptr))
    return np.bincount(matrix.indices, weights, matrix.shape[1]).astype(float)


def _kinds(matrix: Any) -> Array:
    """The *kind* of each row: a number from 0 on, which only equal rows share."""
    hashes = by_row(np.add, matrix.indptr, scramble(np.arange(matrix.shape[1]), 0)[matrix.indices])
    _, models, kinds = np.unique(hashes, return_index=True, return_inverse=True)
    strays = np.flatnonzero(np.diff((matrix != matrix[models[kinds]]).indptr))
    kinds[strays] = len(models) + np.arange(len(strays))
    return np.asarray(kinds)


def _first(kinds: Array, order: Array, k: int) -> Array:
    """The first ``k`` rows of each kind, given an order of the rows that sorts the kinds."""
    return np.asarray(order[places(kinds[order]) < k])
