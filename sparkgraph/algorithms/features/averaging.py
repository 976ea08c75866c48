"""Replaces each vertex's vector by the weighted mean of its neighbours', in single precision."""

from __future__ import annotations

import numpy as np
from scipy import sparse

from sparkgraph.algorithms.tallies import Links
from sparkgraph.programs.operators import Subgraph, local
from sparkgraph.values import threads
from sparkgraph.values.arrays import Array, batches, by_row, offsets, ranges

#: Floats add up at most so many terms in a row. The rounding of a million would spoil the sum.
RUN_EDGES = 1 << 10
#: A product takes about so many edges at a time, and counts each vertex as some more.
BATCH_EDGES, VERTEX_EDGES = 1 << 18, 8


@local
def links_of(block: Subgraph) -> Links:
    """A block's edges, by local index."""
    return Links.in_block(block)


@local
def out_weights(edges: Links) -> tuple[Array, Array]:
    """For each row, the number of its edges and their total weight."""
    counts = np.diff(edges.first).astype(np.int64)
    sums = counts if edges.weights is None else by_row(np.add, edges.first, edges.weights)
    return counts, sums.astype(float)


@local
def means(edges: Links, totals: Array, vectors: Array) -> Array:
    """For each row, the sum of its targets' vectors, each times its edge's share of a total."""
    result = np.empty_like(vectors)
    counts, totals = np.diff(edges.first), np.where(totals > 0, totals, 1)

    def average(rows: slice) -> None:
        first = offsets(its := counts[rows])
        part = slice(edges.first[rows.start], edges.first[rows.start] + first[-1])
        if edges.weights is not None:
            shares = edges.weights[part] / np.repeat(totals[rows], its)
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
