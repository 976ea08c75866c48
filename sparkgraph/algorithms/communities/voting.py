"""The rules of a round of label propagation."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from sparkgraph.algorithms.tallies import Links, first_best, tally
from sparkgraph.algorithms.weights import Weights
from sparkgraph.values.arrays import Array, distinct
from sparkgraph.values.hashes import scramble

#: Rounds in which all vertices move at once. They keep a small id from crossing a lone edge.
OPENING_ROUNDS = 4


@dataclass(frozen=True)
class Voting:
    """Labels are numbers, of which ``no_label`` gets no votes. ``sums`` adds those up."""

    iterations: int | None
    sums: Weights
    no_label: int

    def count(self, links: Links, label: Array, voters: Array) -> tuple[Array, Array, Array]:
        """The votes that each voter's edges give to each label, as :func:`tally` has them."""
        counts, targets, weights = links.of(voters)
        weights = None if weights is None else self.sums.terms(weights)
        rows, labels, votes = tally(counts, label.take(targets), weights)
        votes[labels == self.no_label] = self.sums.zero
        return rows, labels, votes

    def choose(self, held: Array, rows: Array, labels: Array, votes: Array) -> tuple[Array, Array]:
        """The rows that would give up the label that they hold, and what each would take."""
        best, to_beat = first_best(rows, votes), np.full(len(held), self.sums.zero)
        self.sums.check(votes[best])
        if self.iterations is None:
            own = np.flatnonzero(labels == held.take(rows))
            # A margin for rounding, so that every move is a true gain.
            to_beat[rows[own]] = votes[own] * (1 + 1e-12) if self.sums.rounds else votes[own]
        rows, labels = rows[best], labels[best]
        better = (votes[best] > to_beat[rows]) & (labels != held[rows])
        return rows[better], labels[better]

    def unstable(self, links: Links, label: Array, voters: Array) -> tuple[Array, ...]:
        """The voters that would change their label, and to which. ``links`` has all their edges."""

        def of_batch(some: Array) -> tuple[Array, Array]:
            rows, wanted = self.choose(label[some], *self.count(links, label, some))
            return some[rows], wanted

        return links.in_batches(of_batch, voters)

    def move(
        self, number: int, positions: Array, label: Array, unstable: Array, wanted: Array
    ) -> tuple[Array, Array]:
        """Relabel those that may move in this round. Gives them, and those that must wait."""
        moves = np.ones(len(unstable), bool)
        if self.iterations is None and number > OPENING_ROUNDS:
            coins = scramble(positions[unstable], number) % 2 == 0
            moves = coins | (label[unstable] == self.no_label)
        label[unstable[moves]] = wanted[moves]
        return np.sort(unstable[moves]), unstable[~moves]


def voters_around(
    links: Links, label: Array, changed: Array, waiting: Array, two_way: bool = True
) -> Array:
    """All who may be unstable: the waiting, and those whose neighbour has taken another label.

    Unless the links are ``two_way``, all must be read to find those that lead to the changed.
    """
    if len(changed) > len(label) / 4:
        return np.arange(len(label))
    if two_way:

        def of_batch(some: Array) -> tuple[Array]:
            return (links.leaving(some, label[some], label),)

        [around] = links.in_batches(of_batch, changed)
    else:
        is_changed = np.zeros(len(label), bool)
        is_changed[changed] = True
        edges = np.flatnonzero(is_changed[links.targets])
        around = links.first.searchsorted(edges, "right") - 1
        around = around[label[around] != label[links.targets[edges]]]
    return distinct(np.append(around, waiting), len(label))
