"""Harmonic centrality, from breadth-first searches that have a bit for each source.

Then and others, "The More the Merrier: Efficient Multi-Source Graph Traversal", 2014.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from pyspark.sql import DataFrame

from sparkgraph.algorithms import neighbors
from sparkgraph.algorithms.computed_weights import Weight, computed
from sparkgraph.algorithms.paths import sweep, tables
from sparkgraph.algorithms.ranking.all_sources import Searches
from sparkgraph.algorithms.sums import summed
from sparkgraph.algorithms.weights import NOT_NEGATIVE, UNWEIGHTED, Weights, retrying
from sparkgraph.arguments import require_count
from sparkgraph.errors import GraphError
from sparkgraph.graph import Graph, operation
from sparkgraph.programs.operators import (
    Alone,
    ByBlock,
    Columns,
    OperatorProgram,
    Operators,
    Subgraph,
    local,
)
from sparkgraph.values.arrays import Array, batches, offsets

__all__ = ["harmonic_centrality"]

#: For each source and local index: its bits and their messages, or its distance and the like.
BIT_BYTES, DISTANCE_BYTES = 1, 56
#: Every level reads all edges, so a search that has this many starts again as one for distances.
DEEP = 100
#: A level takes about so many edges at a time, whose words stay in the processor's cache.
BATCH_EDGES = 1 << 15
_ONES = (
    np.unpackbits(np.arange(1 << 16, dtype=np.uint16).view(np.uint8)).reshape(-1, 16).sum(1, "B")
)


@operation
@computed("weight")
def harmonic_centrality(
    graph: Graph, *, samples: int | None = None, weight: Weight = None, seed: int = 0
) -> DataFrame:
    """How near the other vertices are to each: ``id``, ``harmonic``.

    It is the sum of one over the distance from each other vertex to this one, as in NetworkX. Those
    that cannot reach it add nothing, and nor do those at a distance of 0. The exact values cost a
    search from every vertex; on a large graph, use ``samples``.

    The estimate from ``k`` samples is unbiased. Among ``n`` vertices, the chance that a given one's
    is off by more than ``e * n`` is at most ``2 * exp(-2 * k * e**2)``: with 1,000 samples, 1% for
    ``e = 0.052``. With weights, divide that error by the least weight above 0.

    Args:
        graph: The graph.
        samples: Search from only this many random vertices.
        weight: An edge column of lengths, none negative. Without it every edge counts 1.
        seed: Chooses those vertices.

    Example:
        >>> chain = sg.testing.graph(spark, [(1, 2), (2, 3)])
        >>> sorted(map(tuple, sg.harmonic_centrality(chain).collect()))
        [(1, 0.0), (2, 1.0), (3, 1.5)]

    Boldi and Vigna, "Axioms for Centrality", 2014.
    """
    require_count("samples", samples, least=1)
    require_count("seed", seed, least=0, optional=False)

    def run(weights: Weights | None) -> DataFrame:
        program = OperatorProgram(
            _Harmonic(samples, seed, graph.directed, weights),
            neighbors.simple_view("out" if graph.directed else "all", weights),
            edge_bytes=sweep.DIJKSTRA_EDGE_BYTES,
            mirror_bytes=DISTANCE_BYTES + (weights or UNWEIGHTED).extra_bytes,
            passes=(samples or math.inf) / (8 if weights is None else 1),
        )
        return graph.run(program).vertices

    return retrying(run, summed(graph.edge_schema, weight, NOT_NEGATIVE))


@dataclass(frozen=True)
class _Harmonic(Searches):
    """The algorithm, with its options."""

    @property
    def entry_bytes(self) -> int:
        return BIT_BYTES if self.sums is None else DISTANCE_BYTES + self.sums.extra_bytes

    @property
    def edge_bytes(self) -> int:
        """Turning the edges round takes as much as Dijkstra's copy of them."""
        return sweep.DIJKSTRA_EDGE_BYTES

    @property
    def packing(self) -> int:
        return 16 if self.sums is None else 1

    def __call__(self, g: Operators) -> Columns:
        return {"harmonic": _finite(self.scores(g))}

    def search(self, g: Operators | Alone, sources: Array, width: int, room: int) -> Array:
        symmetric = isinstance(g, Alone) and not self.directed
        if self.sums is None and (score := _by_bits(g, sources, width, symmetric)) is not None:
            return score
        sums, widest = self.sums or UNWEIGHTED, g.block.size if isinstance(g, Alone) else g.widest
        step = max(room // (DISTANCE_BYTES + sums.extra_bytes) // widest, 1)
        score = g.block.full(0.0)
        for done in range(0, width, step):
            count = min(step, width - done)
            keys = tables.keys_of(g.block, sources[done : done + step], count)
            score += _reciprocals(g.block, sweep.distances(g, keys, count, sums), sums)
        return score


def _by_bits(g: Operators | Alone, sources: Array, width: int, symmetric: bool) -> Array | None:
    """By local index, the masters' scores from some sources; or None if the search proves deep."""
    block, search = g.block, _start(g.block, sources, width)
    inbox = g.exchange(search.offer(block))
    for depth in range(DEEP):
        inbox = g.exchange(search.advance(block, inbox, depth, symmetric))
        if not g.iterate(search.active):
            return search.score.copy()
    return None


@local
def _start(block: Subgraph, sources: Array, width: int) -> _Bits:
    vertices, columns = np.divmod(tables.keys_of(block, sources, width), width)
    reached = np.zeros((block.size, -(-width // 64)), np.uint64)
    reached[vertices, columns // 64] = np.uint64(1) << (columns % 64).astype(np.uint64)
    return _Bits(reached, np.zeros_like(reached), block.full(0.0))


@dataclass
class _Bits:
    """A block's state in a search, by local index. A row has a bit for each source.

    ``reached`` has those of the next level, until they are offered to the masters. ``seen`` has
    those of all levels so far.
    """

    reached: Array | None
    seen: Array
    score: Array
    active: int = 0

    def offer(self, block: Subgraph) -> ByBlock:
        assert self.reached is not None
        words, self.reached = self.reached.reshape(-1), None
        self.active = len(keys := np.flatnonzero(words))
        return tables.address(block, keys, words[keys], self.seen.shape[1], to_masters=True)

    def advance(self, block: Subgraph, inbox: ByBlock, depth: int, symmetric: bool) -> ByBlock:
        """Score the bits that have come and are new, and send them along the edges."""
        level = np.zeros_like(self.seen)
        for keys, words in tables.receive(block, inbox, level.shape[1], to_masters=True):
            level.reshape(-1)[keys] |= words
        level &= ~self.seen
        self.seen |= level
        if depth:
            rows = np.flatnonzero(level[block.own].any(axis=1)) + block.own.start
            self.score[rows] += _ONES.take(level[rows].view(np.uint16)).sum(axis=1) / depth
        self.reached = _gathered(*block.compressed(backward=not symmetric), level) & ~self.seen
        is_mirror = block.full(True)
        is_mirror[block.own] = is_mirror[block.hubs] = False
        self.seen[is_mirror] |= self.reached[is_mirror]  # Its master hears of each bit once.
        return self.offer(block)


def _gathered(first: Array, senders: Array, level: Array) -> Array:
    """For each row of a CSR form, the union of its senders' bits."""
    union, counts, active = np.zeros_like(level), np.diff(first), level.any(axis=1)
    for part in batches(counts, BATCH_EDGES):
        ends = offsets(counts[part])
        some = senders[first[part.start] :][: ends[-1]]
        if len(used := np.flatnonzero(active.take(some))):
            begins = used.searchsorted(ends)
            rows = np.flatnonzero(np.diff(begins))
            words = level.take(some.take(used), axis=0)
            union[part][rows] = np.bitwise_or.reduceat(words, begins[rows])
    return union


@local
@np.errstate(over="ignore")
def _reciprocals(block: Subgraph, distance: Array, sums: Weights) -> Array:
    """By local index, each master's sum of one over its distances that are above 0."""
    far = sums.to_doubles(distance[block.own])
    return block.by_local_index((1 / np.where(far > 0, far, np.inf)).sum(axis=1))


@local
def _finite(scores: Array) -> Array:
    if np.isinf(scores).any():
        raise GraphError(
            "Some distances are so short that their reciprocals do not fit a double. Multiply the "
            "weights by a constant."
        )
    return scores
