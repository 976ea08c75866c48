"""Finds the part of a graph in which labels can still change, and finishes it in one task.

Vertices keep their labels for good if each has most of its votes from others of them. Those that
have not are *loose*, and are peeled off, a layer in each round, until no more come loose.
"""

from __future__ import annotations

import itertools

import numpy as np

from sparkgraph.algorithms.communities.voting import Voting, voters_around
from sparkgraph.algorithms.tallies import Links
from sparkgraph.programs.operators import EdgeList, Operators, Subgraph, local
from sparkgraph.values.arrays import Array, distinct

#: What finishing in one task takes for each edge, and for each vertex that a block names.
EDGE_BYTES, VERTEX_BYTES = 32, 64


def peel(g: Operators, voting: Voting, label: Array, free: Array, loose: Array) -> tuple[int, int]:
    """Add a layer to ``loose``. Gives each block's count of those, and its bytes for ``finish``."""
    support = _support(g.block, voting, label, free & ~loose, loose)
    if g.has_hubs:
        g.reduce_to_masters(np.add, support, g.block.hubs)
    peeled, size = _loosen(g.block, voting, support, loose)
    g.sync_mirrors(loose, peeled)
    return peeled.size, size


def finish(g: Operators, voting: Voting, done: int, label: Array, loose: Array) -> None:
    """Run the rounds after the ``done`` ones, and give the masters their last labels."""
    options = {"voting": voting, "done": done, "size": g.vertex_count}
    rows, last = g.in_one_task(_remaining_rounds, *_part(g.block, label, loose), **options)
    label[rows + g.block.own.start] = last


@local
def _support(block: Subgraph, voting: Voting, label: Array, asked: Array, loose: Array) -> Array:
    """For the asked, the votes for their label from vertices that are not loose, and all others."""
    links, support = Links.in_block(block), np.zeros((block.size, 2))
    firm = np.where(loose | (label == voting.no_label), -1, label)

    def of_batch(rows: Array) -> tuple[Array]:
        counts, targets, weights = links.of(rows)
        keys = np.repeat(2 * np.arange(len(rows)), counts)
        keys += firm.take(targets) != np.repeat(label[rows], counts)
        weights = None if weights is None else weights.astype(np.float64, copy=False)
        return (np.bincount(keys, weights, 2 * len(rows)).reshape(-1, 2),)

    [support[rows]] = links.in_batches(of_batch, rows := np.flatnonzero(asked))
    return support


@local
@np.errstate(over="ignore")
def _loosen(block: Subgraph, voting: Voting, support: Array, loose: Array) -> tuple[Array, int]:
    (own, others), edges = support.T, block.edges
    keeps_on_ties = voting.iterations is None and "weight" not in edges.columns
    firm = own >= others if keeps_on_ties else (others == 0) | (own > others * 1.000001)
    loose[peeled := np.flatnonzero(~firm)] = True
    count = int(np.diff(edges.first)[loose].sum())
    named = min(count + int(np.count_nonzero(loose)), block.size)
    return peeled, (EDGE_BYTES + voting.sums.extra_bytes) * count + VERTEX_BYTES * named


@local
def _part(block: Subgraph, label: Array, loose: Array) -> tuple[EdgeList, Array, Array]:
    """The loose vertices' edges, and the positions and labels of all their ends."""
    rows = np.flatnonzero(loose & (np.diff(block.edges.first) > 0))
    counts, targets, weights = Links.in_block(block).of(rows)
    ends, positions = distinct(np.append(rows, targets), block.size), block.positions
    edges = EdgeList(positions[rows], counts, positions.astype(label.dtype)[targets], weights)
    return edges, positions[ends], label[ends]


def _remaining_rounds(
    edges: EdgeList, ends: Array, labels: Array, voting: Voting, done: int, size: int
) -> tuple[Array, Array]:
    positions, first, targets, weights = edges.compressed(size)
    links, label = Links(first, targets, weights), np.empty(len(positions), labels.dtype)
    label[positions.searchsorted(ends)] = labels
    voters = loose = np.flatnonzero(np.diff(first))
    for number in itertools.count(done + 1):
        unstable, wanted = voting.unstable(links, label, voters)
        if not len(unstable):
            break
        moved, waiting = voting.move(number, positions, label, unstable, wanted)
        if number == voting.iterations:
            break
        voters = voters_around(links, label, moved, waiting)
    return positions[loose], label[loose]
