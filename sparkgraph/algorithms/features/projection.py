"""Runs FastRP on the blocks: random vectors, rounds of averaging, and their weighted sum.

Until they are scaled to length 1, the vectors' columns do not depend on each other. So where the
graph fits a task, a few blocks get all of it and a share of the columns. Otherwise the blocks work
together on as many columns at a time as their mirrors have room for.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pyarrow as pa

from sparkgraph.algorithms import neighbors, replication
from sparkgraph.algorithms.features.averaging import links_of, means, out_weights
from sparkgraph.algorithms.features.random_vectors import GROUP, keys_of, random_vectors
from sparkgraph.algorithms.scaling import require_usual_scale
from sparkgraph.algorithms.tallies import Links
from sparkgraph.algorithms.weights import Weights
from sparkgraph.programs.operators import (
    ByBlock,
    Columns,
    Operators,
    concatenated,
    local,
)
from sparkgraph.values.arrays import Array, offsets
from sparkgraph.values.conversion import from_numpy

#: What a task that gets the whole graph holds for each vertex.
VERTEX_BYTES = 64
#: It takes at least so many columns if they fit, since half as many would not take half the time.
WIDTH = 64
#: What a column takes for each local index: its floats before and after a round, and as messages.
MIRROR_BYTES = 16
#: The result is made in chunks of about so many floats, which stay in the processor's cache.
CHUNK_FLOATS = 1 << 18
#: For some columns, the masters' vectors after each round that counts.
Terms = list[Array]


@dataclass(frozen=True)
class FastRP:
    """The algorithm, with its options."""

    dimensions: int
    factors: tuple[float, ...]
    strength: float
    seed: int
    weights: Weights | None

    @property
    def column_bytes(self) -> int:
        """What a column takes for each vertex: a float for each term, and one that is in work."""
        return 4 * (sum(map(bool, self.factors)) + 1)

    def __call__(self, g: Operators) -> Columns:
        if self.weights is not None:
            largest = g.aggregate(max, local(neighbors.largest_weight)(g.block.edges))
            require_usual_scale(self.weights, largest)
        n, weighted = max(g.vertex_count, 1), self.weights is not None
        whole = replication.edges_bytes(g, weighted) + VERTEX_BYTES * n
        keys, least = keys_of(g.block.ids, self.seed), -(-self.dimensions // g.blocks)
        replicated, _ = replication.plan(g, whole, least * n * self.column_bytes)
        if g.blocks == 1:
            terms = _terms(self, links_of(g.block), keys, 0, self.dimensions, g.block.starts)
        elif replicated:
            fitting = (g.room - whole) // n // self.column_bytes
            terms = self._dealt_out(g, keys, max(least, min(fitting, WIDTH)))
        else:
            terms = self._together(g, keys)
        return {"embedding": _embeddings(terms, [each for each in self.factors if each])}

    def _dealt_out(self, g: Operators, keys: Array, width: int) -> ByBlock:
        """The masters' terms in parts, where some blocks each make columns for all vertices."""
        workers = -(-self.dimensions // width)
        edges = g.block.edge_list(values=links_of(g.block).weights)
        inbox = g.exchange(dict.fromkeys(range(workers), (edges, keys)))
        del edges
        outbox = _share(self, inbox, g.block.number, workers, g.block.starts)
        del inbox
        return g.exchange(outbox)

    def _together(self, g: Operators, keys: Array) -> ByBlock:
        """The masters' terms in parts, where all blocks take part in making each."""
        block, parts = g.block, {}
        degrees, totals = out_weights(links_of(block))
        if g.has_hubs:
            g.reduce_to_masters(np.add, (degrees, totals), block.hubs)
        g.sync_mirrors((keys := block.by_local_index(keys), degrees))
        width = max(g.room // 3 // MIRROR_BYTES // max(g.widest, 1), GROUP)
        for begin in range(0, self.dimensions, width):
            vectors = _start(
                keys, degrees, self.strength, begin, min(begin + width, self.dimensions)
            )
            terms = parts[begin] = [vectors[block.own].copy()] if self.factors[0] else []
            for number, factor in enumerate(self.factors[1:]):
                if number:
                    g.sync_mirrors(vectors)
                vectors = means(links_of(block), totals, vectors)
                if g.has_hubs:
                    g.reduce_to_masters(np.add, vectors, block.hubs)
                if factor:
                    terms.append(vectors[block.own].copy())
            del vectors
            g.iterate(max(self.dimensions - begin - width, 0))
        return parts


@local
def _start(keys: Array, degrees: Array, strength: float, begin: int, end: int) -> Array:
    """Some columns of the vectors before the first iteration."""
    vectors = random_vectors(keys, begin, end)
    if strength:
        vectors *= (np.maximum(degrees, 1) ** strength).astype(np.float32)[:, None]
    return vectors


@local
def _share(options: FastRP, inbox: ByBlock, number: int, workers: int, starts: Array) -> ByBlock:
    """:func:`_terms` in the columns of the block ``number``, if it has got all edges and keys."""
    if not inbox:
        return {}
    edges, keys = concatenated(inbox)
    inbox.clear()
    edges = edges.by_sender()
    first = offsets(np.bincount(edges.senders, edges.counts, len(keys)).astype(np.int64))
    begin, end = (options.dimensions * n // workers for n in (number, number + 1))
    return _terms(options, Links(first, edges.targets, edges.values), keys, begin, end, starts)


@local
def _terms(
    options: FastRP, whole: Links, keys: Array, begin: int, end: int, starts: Array
) -> ByBlock:
    """For each block, some columns of its masters' terms, from all the graph's edges."""
    degrees, totals = out_weights(whole)
    vectors = _start(keys, degrees, options.strength, begin, end)
    terms = [vectors] if options.factors[0] else []
    for factor in options.factors[1:]:
        vectors = means(whole, totals, vectors)
        terms += [vectors] if factor else []
    return {n: [each[a:b] for each in terms] for n, (a, b) in enumerate(pairwise(starts))}


@local
def _embeddings(parts: dict[int, Terms], factors: list[float]) -> pa.ChunkedArray:
    """The weighted sum of the terms' rows at length 1. ``parts`` has their columns side by side."""
    terms = list(zip(*(parts[number] for number in sorted(parts)), strict=True))
    step, chunks = CHUNK_FLOATS // sum(each.shape[1] for each in terms[0]) + 1, []
    for row in range(0, len(terms[0][0]) or 1, step):
        rows = (np.hstack([each[row : row + step] for each in term]) for term in terms)
        chunks.append(from_numpy(np.asarray(sum(map(_at_length, rows, factors)))))
    return pa.chunked_array(chunks)


def _at_length(vectors: Array, length: float) -> Array:
    """The rows scaled to a length, apart from those of zeros."""
    doubles = vectors.astype(float)
    norms = np.sqrt(np.einsum("ij,ij->i", doubles, doubles))
    doubles *= (length / np.where(norms > 0, norms, 1))[:, None]
    return doubles.astype(np.float32)
