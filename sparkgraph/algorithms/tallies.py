"""Adds up the weights of a vertex's edges by the label at their other end."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from sparkgraph.algorithms.sums import add_runs
from sparkgraph.programs.operators import Operators, Subgraph, local
from sparkgraph.values import threads
from sparkgraph.values.arrays import Array, batches, begins_run, ranges
from sparkgraph.values.hashes import scramble

#: Edges are tallied in batches of about this many, whose arrays stay in the processor's cache.
BATCH_EDGES = 1 << 17


class Links(NamedTuple):
    """Edges in CSR form. Without ``weights`` each counts 1. Decimal ones stay in Arrow."""

    first: Array
    targets: Array
    weights: Any

    @classmethod
    def in_block(cls, block: Subgraph) -> Links:
        """A block's edges by local index, with the column ``weight`` if they have it."""
        edges = block.edges
        weights = edges.columns.get("weight")
        if weights is not None and not pa.types.is_decimal(weights.type):
            weights = weights.to_numpy()
        return cls(edges.first, edges.targets, weights)

    def counts(self, rows: Array) -> Array:
        return np.asarray(self.first[rows + 1] - self.first[rows])

    def of(self, rows: Array) -> tuple[Array, Array, Array | None]:
        """How many edges each of some rows has, and their targets and weights."""
        edges = ranges(self.first[rows], counts := self.counts(rows))
        return counts, self.targets.take(edges), _taken(self.weights, edges)

    def leaving(self, rows: Array, theirs: Array, labels: Array) -> Array:
        """The targets of some rows' edges whose label is not that row's among ``theirs``."""
        counts, targets, _ = self._replace(weights=None).of(rows)
        return np.asarray(targets[labels.take(targets) != np.repeat(theirs, counts)])

    def inside(self, labels: Array) -> Array:
        """Which edges have the same label at both ends."""
        return np.asarray(np.repeat(labels, np.diff(self.first)) == labels[self.targets])

    def where(self, kept: Array) -> Links:
        """The edges that a mask keeps."""
        if kept.all():
            return self
        edges = np.flatnonzero(kept)
        first = edges.searchsorted(self.first)
        return Links(first, self.targets.take(edges), _taken(self.weights, edges))

    def without_loops(self) -> Links:
        return self.where(~self.inside(np.arange(len(self.first) - 1, dtype=self.targets.dtype)))

    def between(self, rows: Array, node: Array, labels: Array) -> tuple[Array, ...]:
        """Tally the edges that lead from some rows out of their ``node``: node, label and sum.

        The nodes ascend. One whose edges take several batches may have a label several times.
        """

        def of_batch(rows: Array) -> tuple[Array, Array, Array]:
            counts, targets, weights = self.of(rows)
            near = np.repeat(node[rows], counts)
            apart = np.flatnonzero(near != node.take(targets))
            firsts = np.flatnonzero(begins_run(near := near.take(apart)))
            counts, weights = np.diff(firsts, append=len(near)), _taken(weights, apart)
            rows, far, sums = tally(counts, labels.take(targets.take(apart)), weights)
            return near[firsts].take(rows), far.astype(labels.dtype), sums

        return self.in_batches(of_batch, rows[np.argsort(node[rows], kind="stable")])

    def in_batches(self, function: Callable[[Array], Any], rows: Array) -> tuple[Array, ...]:
        """Call a function on batches of rows, on the allowed threads, and join its arrays."""
        parts = [rows[part] for part in batches(self.counts(rows), BATCH_EDGES)]
        if len(parts) == 1:
            return tuple(function(rows))
        return tuple(map(np.concatenate, zip(*threads.each(function, parts), strict=True)))


def _taken(weights: Any, edges: Array) -> Array | None:
    return None if weights is None else np.asarray(weights.take(edges))


def tally(counts: Array, labels: Array, weights: Array | None) -> tuple[Array, Array, Array]:
    """Add up weights by label, for rows of ``counts`` entries each.

    The answer has a row number, a label and a sum for each pair that occurs, in that order.
    """
    bits = int(labels.max(initial=0)).bit_length()
    spare = 0 if weights is None else len(labels).bit_length()  # For the index of each weight.
    if (limit := len(counts) << bits + spare) >= 2**63:
        weights = np.ones(len(labels)) if weights is None else weights
        rows, labels, sums = added_up(np.repeat(np.arange(len(counts)), counts), labels, weights)
        return rows, labels, sums
    kind: Any = np.int32 if limit < 2**31 else np.int64
    keys = np.repeat(np.arange(len(counts), dtype=kind) << bits, counts)
    keys |= labels
    if weights is not None:
        keys <<= spare
        keys |= np.arange(len(keys), dtype=kind)
    keys.sort()
    if weights is not None:
        weights = weights.take(keys & ((1 << spare) - 1))
        keys >>= spare
    firsts = np.flatnonzero(begins_run(keys))
    pairs = keys.take(firsts).astype(np.int64, copy=False)
    sums = np.diff(firsts, append=len(keys)) * 1.0 if weights is None else _sums(weights, firsts)
    return pairs >> bits, pairs & ((1 << bits) - 1), sums


def _sums(weights: Array, firsts: Array) -> Array:
    add = add_runs if weights.dtype == object else np.add.reduceat
    return np.asarray(add(weights, firsts))


def first_best(rows: Array, scores: Array) -> Array:
    """For each of the ascending rows that occurs, the index of its first highest score."""
    firsts = np.flatnonzero(begins_run(rows))
    highest = np.repeat(np.maximum.reduceat(scores, firsts), np.diff(firsts, append=len(rows)))
    best = np.flatnonzero(scores == highest)
    return np.asarray(best[begins_run(rows[best])])


def deal_out(g: Operators, rows: Array, labels: Array, *fields: Array) -> tuple[Array, ...]:
    """Send all blocks' entries for a pair of a row and a label to one block, for :func:`added_up`.

    The pairs of one row go to all blocks alike, so that none gets all the labels around a hub.
    """
    return g.send(_homes(g.block.starts, rows, labels), rows, labels, *fields)[1:]


@local
def _homes(starts: Array, rows: Array, labels: Array) -> Array:
    firsts = starts[:-1][np.diff(starts) > 0]
    return np.asarray(firsts[scramble(rows * starts[-1] + labels, 0) % len(firsts)])


def added_up(rows: Array, labels: Array, weights: Array, *others: Array) -> tuple[Array, ...]:
    """Merge entries of the same row and label: add their weights, and keep the first ``others``."""
    order = np.argsort(rows + 1j * labels, kind="stable")  # It merges runs that are in order.
    firsts = np.flatnonzero(begins_run(rows[order]) | begins_run(labels[order]))
    sums, order = _sums(weights[order], firsts), order[firsts]
    return rows[order], labels[order], sums, *(each[order] for each in others)
