"""The simple view of a graph: no loops, and one edge from a vertex to each neighbour."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pyarrow as pa

from sparkgraph.engine.blocks.block import Adjacency
from sparkgraph.values.arrays import Array, batches, begins_run

#: Rows are sorted in batches of about so many edges, which stay in the processor's cache.
BATCH_EDGES = 1 << 15


def one_edge_each(edges: Adjacency) -> Adjacency:
    """Merge parallel edges into one of the least ``weight``, and sort each row by target.

    It overwrites the targets of ``edges``, so as to need no second copy of them.
    """
    counts, targets, weights = np.diff(edges.first), edges.targets, edges.columns.get("weight")
    bits, first, least, done = len(edges.reached).bit_length(), edges.first.copy(), [], 0
    for rows in batches(counts, BATCH_EDGES):
        begin, count = int(edges.first[rows.start]), len(counts[rows])
        kind = np.int32 if (count + 1) << bits < 2**31 else np.int64  # The first sorts faster.
        lowest = (np.arange(count) << bits).astype(kind)
        keys = np.repeat(lowest, counts[rows])
        keys |= targets[begin : begin + len(keys)]
        if weights is None:
            keys.sort()
            keys = keys[begins_run(keys)]
        else:
            order = np.argsort(keys)
            firsts = np.flatnonzero(begins_run(keys[order]))
            values = weights.slice(begin, len(keys)).to_numpy(zero_copy_only=False)[order]
            least.append(pa.array(np.minimum.reduceat(values, firsts), weights.type))
            keys = keys[order[firsts]]
        first[:-1][rows] = done + keys.searchsorted(lowest)
        targets[done : (done := done + len(keys))] = keys & ((1 << bits) - 1)
    first[-1] = done
    columns = {} if weights is None else {"weight": pa.concat_arrays(least)}
    return replace(edges, first=first, targets=targets[:done], backward=False, columns=columns)


def repeats(src: Array, dst: Array, weights: pa.Array | None) -> Array:
    """The edges that another with the same ends, and no greater weight, makes needless."""
    keys = [dst, src] if weights is None else [weights.to_numpy(zero_copy_only=False), dst, src]
    order = np.lexsort(keys)
    return np.asarray(order[~(begins_run(src[order]) | begins_run(dst[order]))])
