"""Replaces each vertex's vector by the weighted mean of its neighbours', in single precision."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from sparkgraph.algorithms import neighbors
from sparkgraph.programs.operators import Subgraph, local
from sparkgraph.values import threads
from sparkgraph.values.arrays import Array, batches, offsets, ranges

#: Floats add up at most so many terms in a row. The rounding of a million would spoil the sum.
RUN_EDGES = 1 << 10
#: A product takes about so many edges at a time, and counts each vertex as some more.
BATCH_EDGES, VERTEX_EDGES = 1 << 18, 8


@local
def out_weights(block: Subgraph) -> tuple[Array, Array]:
    """By local index, the number of a vertex's edges in this block, and their total weight."""
    edges = block.edges
    sums = (counts := np.diff(edges.first).astype(np.int64)).astype(float)
    if edges.columns:
        sums[counts > 0] = np.add.reduceat(
            neighbors.weights_of(edges), edges.first[:-1][counts > 0]
        )
    return counts, sums


@local
def means(block: Subgraph, totals: Array, vectors: Array) -> Array:
    """By local index, the sum of the targets' vectors, each times its edge's share of a total."""
    edges, result = block.edges, np.empty_like(vectors)
    counts, totals = np.diff(edges.first), np.where(totals > 0, totals, 1)

    def average(rows: slice) -> None:
        first = offsets(its := counts[rows])
        part = slice(edges.first[rows.start], edges.first[rows.start] + first[-1])
        if edges.columns:
            shares = neighbors.weights_of(edges, part) / np.repeat(totals[rows], its)
        else:
            shares = np.repeat((1 / totals[rows]).astype(np.float32), its)
        _multiply(first, edges.targets[part], np.asarray(shares, np.float32), vectors, result[rows])

    list(threads.each(average, batches(counts + VERTEX_EDGES, BATCH_EDGES)))
    return result


def _multiply(first: Array, targets: Array, shares: Array, vectors: Array, out: Array) -> None:
    """Multiply a CSR matrix by vectors. Long rows are cut into runs, whose sums doubles add up."""
    runs = np.maximum(-(-np.diff(first) // RUN_EDGES), 1)
    begins = np.repeat(first[:-1], runs) + ranges(np.zeros_like(runs), runs) * RUN_EDGES
    entries = shares, targets, np.append(begins, len(targets)).astype(np.int32)
    sums = sparse.csr_matrix(entries, (len(begins), len(vectors))) @ vectors
    sums.take(firsts := offsets(runs)[:-1], axis=0, out=out, mode="clip")
    if len(long := np.flatnonzero(runs > 1)):
        parts = sums[ranges(firsts[long], runs[long])].astype(float)
        out[long] = np.add.reduceat(parts, offsets(runs[long])[:-1])
