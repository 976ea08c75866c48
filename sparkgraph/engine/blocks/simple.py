"""The simple view of a graph: no loops, and one edge from a vertex to each neighbour."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pyarrow as pa

from sparkgraph.engine.blocks.block import Adjacency
from sparkgraph.values.arrays import Array, begins_run


def one_edge_each(edges: Adjacency) -> Adjacency:
    """Merge parallel edges, and sort each row by target.

    An edge keeps the least ``weight``. Without weights, ``mutual`` says that edges lead both ways.
    """
    keys = edges.keys()
    if (weights := edges.columns.get("weight")) is not None:
        order = np.argsort(keys)
        keys = keys[order]
        firsts = np.flatnonzero(begins_run(keys))
        least = np.minimum.reduceat(weights.take(order).to_numpy(zero_copy_only=False), firsts)
        columns, keys = {"weight": pa.array(least, weights.type)}, keys[firsts]
    else:
        keys <<= 1
        keys |= edges.backward
        keys.sort()
        backward = (keys & 1).astype(bool)
        keys >>= 1
        begins = begins_run(keys)
        columns = {"mutual": pa.array(backward[begins] != backward[np.roll(begins, -1)])}
        keys = keys[begins]
    first = keys.searchsorted(np.arange(len(edges.first), dtype=np.int64) << 31)
    targets = (keys & (2**31 - 1)).astype(np.int32)
    return replace(
        edges,
        first=first.astype(edges.first.dtype),
        targets=targets,
        backward=False,
        columns=columns,
    )


def repeats(src: Array, dst: Array, weights: pa.Array | None) -> Array:
    """The edges that another with the same ends, and no greater weight, makes needless."""
    keys = [dst, src] if weights is None else [weights.to_numpy(zero_copy_only=False), dst, src]
    order = np.lexsort(keys)
    return np.asarray(order[~(begins_run(src[order]) | begins_run(dst[order]))])
