"""Takes walkers through a graph. Each stays in one block, and asks other blocks where to go.

Walkers that moved to their vertices' blocks could all pile up at one hub. Those that ask can be
made to wait: in a round, a block asks each other block no more than a quota of questions.
"""

from __future__ import annotations

from collections.abc import Callable
from operator import add
from typing import Any

import numpy as np

from sparkgraph.algorithms.features import transitions
from sparkgraph.algorithms.features.transitions import Bias
from sparkgraph.algorithms.neighbors import NONE
from sparkgraph.programs.operators import Alone, Operators, Subgraph, local
from sparkgraph.values.arrays import Array, begins_run, group, offsets, ranges
from sparkgraph.values.hashes import KEY_STRIDE, scramble

#: After so many rejections, a step compares the neighbours of its last two vertices and is exact.
TRIALS = 32
#: What a question takes until it is answered, and what a walker takes besides its path.
QUESTION_BYTES, WALKER_BYTES = 160, 64


class Walkers:
    """Some walkers, and for each a row of ``paths``: positions, and then ``NONE``.

    ``going`` lists those that make trials, ``stuck`` those that have used them up, and ``asking``
    those that await an answer, each as often as it has asked.
    """

    def __init__(self, starts: Array, keys: Array, length: int) -> None:
        self.paths = np.full((len(starts), length + 1), NONE, starts.dtype)
        self.paths[:, 0], self.keys = starts, keys
        self.steps, self.trials = np.zeros((2, len(starts)), np.int32)
        #: How many edges its vertex has, and its previous vertex.
        self.degrees, self.degrees_before = np.zeros((2, len(starts)), np.int32)
        self.going = np.arange(len(starts) if length else 0)
        self.stuck = self.asking = self.going[:0]

    def places(self, rows: Array) -> tuple[Array, Array]:
        """Where some walkers are, and where they were a step before."""
        steps, paths = self.steps[rows], self.paths.reshape(-1)
        cells = rows * self.paths.shape[1] + steps
        return paths[cells], np.where(steps > 0, paths[cells - 1], NONE)

    def draws(self, trials: Array | int) -> Array:
        """The key of each question. It depends only on the walker, its step and the trial."""
        counters = self.steps[self.asking].astype(np.int64) * (TRIALS + 1) + trials
        return np.asarray(self.keys[self.asking] + counters * KEY_STRIDE)

    def move(self, rows: Array, targets: Array) -> None:
        """Let some walkers take a step, or end where the target is ``NONE``."""
        self.steps[rows] = steps = self.steps[rows] + 1
        self.paths.reshape(-1)[rows * self.paths.shape[1] + steps] = targets
        self.trials[rows], self.degrees_before[rows] = 0, self.degrees[rows]
        more = (targets != NONE) & (steps < self.paths.shape[1] - 1)
        self.going = np.append(self.going, rows[more])

    def settle(self, targets: Array, taken: Array, degrees: Array) -> None:
        """Move each walker that has asked to the first of its targets that is ``taken``, if any."""
        asking, firsts = self.asking, np.flatnonzero(begins_run(self.asking))
        rows, won = asking[firsts], np.flatnonzero(taken)
        self.trials[rows] += np.diff(firsts, append=len(asking))
        self.degrees[rows] = degrees[firsts]
        won = won[begins_run(asking[won])]
        self.move(asking[won], targets[won])
        trials = self.trials[rows]
        self.going = np.append(self.going, rows[(trials > 0) & (trials < TRIALS)])
        self.stuck = np.append(self.stuck, rows[trials == TRIALS])


@local
def starting(block: Subgraph, numbers: Array, walks: int, length: int, seed: int) -> Walkers:
    """The walkers with some numbers, of which each vertex in turn has ``walks``."""
    starts, turns = np.divmod(numbers, walks)
    keys = scramble(scramble(starts, seed) + turns * KEY_STRIDE, 0)
    return Walkers(
        starts.astype(np.int32 if block.vertex_count < 2**31 else np.int64), keys, length
    )


def walk(g: Operators | Alone, walkers: Walkers, bias: Bias, quota: int, tries: int) -> Array:
    """Take walkers to their ends, and give their paths.

    A walker makes at least ``tries`` trials in a round, which changes only the number of rounds.
    """
    block = g.block
    while True:
        at, previous, keys = _trials(block, walkers, quota, None if bias.q == 1 else tries)
        answer = _ask(g, transitions.propose, [at, previous, keys], bias)
        del at, keys
        if not g.iterate(walkers.asking, walkers.stuck):
            return walkers.paths
        if bias.q == 1:
            walkers.move(walkers.asking, answer[0])
            del answer, previous
            continue
        targets, taken, if_outward, degrees = (answer[n] for n in range(4))
        unsure = np.flatnonzero(taken != if_outward)
        linked = _ask(g, transitions.are_linked, [previous[unsure], targets[unsure]])
        del answer, previous, if_outward
        stuck = g.aggregate(add, walkers.stuck.size)
        walkers.settle(targets, _decided(taken, unsure, linked), degrees)
        del targets, taken, degrees, unsure, linked
        if stuck:
            _step_exactly(g, walkers, bias, quota)


def _step_exactly(g: Operators | Alone, walkers: Walkers, bias: Bias, quota: int) -> None:
    """Move stuck walkers. That costs each the smaller degree of its last two vertices."""
    at, previous, smaller, larger = _comparisons(g.block, walkers, quota)
    shared = _ask(g, transitions.neighbors_of, [smaller])
    shared = _ask(g, transitions.neighbors_among, [larger, shared])
    fields = [at, previous, walkers.draws(TRIALS), shared]
    walkers.move(walkers.asking, _ask(g, transitions.draw_exactly, fields, bias))


def _ask(g: Operators | Alone, answer: Callable[..., Any], fields: list[Any], *given: Any) -> Any:
    """Have the block that owns each vertex in the first field call ``answer``."""
    return g.request(g.block.owners(fields[0]), fields, answer, g.block, *given)


@local
def _trials(
    block: Subgraph, walkers: Walkers, quota: int, tries: int | None
) -> tuple[Array, Array, Array]:
    """The questions of a round: vertex, previous vertex and key. Without ``tries`` none can fail.

    A walker that has failed doubles its number of trials.
    """
    rows, done = walkers.going, walkers.trials[walkers.going]
    counts = np.ones_like(done) if tries is None else np.clip(done, tries, TRIALS - done)
    now = _within_quota(block, walkers, rows, counts, quota)
    walkers.going, walkers.asking = rows[~now], rows[now]
    if tries is None:
        return *walkers.places(walkers.asking), walkers.draws(0)
    walkers.asking = np.repeat(walkers.asking, counts[now])
    return *walkers.places(walkers.asking), walkers.draws(ranges(done[now], counts[now]))


@local
def _comparisons(
    block: Subgraph, walkers: Walkers, quota: int
) -> tuple[Array, Array, Array, Array]:
    """For stuck walkers: their last two vertices, and those again with the smaller degree first."""
    rows = walkers.stuck
    here, before = walkers.degrees[rows], walkers.degrees_before[rows]
    now = _within_quota(block, walkers, rows, np.minimum(here, before), quota)
    walkers.stuck, walkers.asking, fewer = rows[~now], rows[now], (here < before)[now]
    at, previous = walkers.places(walkers.asking)
    return at, previous, np.where(fewer, at, previous), np.where(fewer, previous, at)


def _within_quota(
    block: Subgraph, walkers: Walkers, rows: Array, counts: Array, quota: int
) -> Array:
    """Which walkers may now ask so many questions about their last two vertices. The first may."""
    allowed = np.ones(len(rows), bool)
    if counts.sum() > quota:
        at, previous = walkers.places(rows)
        for vertices in at, np.where(previous == NONE, at, previous):
            first, order, ordered = group(block.owners(vertices), block.blocks, counts)
            sums = offsets(ordered)
            allowed[order] &= sums[:-1] - np.repeat(sums[first[:-1]], np.diff(first)) < quota
    return allowed


@local
def _decided(if_linked: Array, unsure: Array, linked: Array) -> Array:
    taken = if_linked.copy()
    taken[unsure] = if_linked[unsure] == linked
    return taken
