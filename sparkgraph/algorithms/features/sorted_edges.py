"""Puts a block's edges in an order that does not depend on the order of the input."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pyarrow as pa

from sparkgraph.algorithms import neighbors
from sparkgraph.programs.operators import Adjacency
from sparkgraph.values.arrays import batches, begins_run

#: Rows are sorted in batches of about so many edges, which stay in the processor's cache.
BATCH_EDGES = 1 << 15


def sort_edges(edges: Adjacency) -> Adjacency:
    """Sort each vertex's edges by target, and parallel ones by ``weight``.

    It overwrites the targets of ``edges``, so as to need no second copy of them.
    """
    counts, bits = np.diff(edges.first), len(edges.reached).bit_length()
    weights = neighbors.weights_of(edges).copy() if edges.columns else None
    for rows in batches(counts, BATCH_EDGES):
        begin, count = int(edges.first[rows.start]), len(counts[rows])
        kind = np.int32 if (count + 1) << bits < 2**31 else np.int64  # The first sorts faster.
        keys = np.repeat((np.arange(count) << bits).astype(kind), counts[rows])
        keys |= edges.targets[part := slice(begin, begin + len(keys))]
        if weights is None:
            keys.sort()
        else:
            order = np.argsort(keys)
            keys, values = keys[order], weights[part][order]
            repeats = ~begins_run(keys)
            parallel = np.flatnonzero(repeats | np.roll(repeats, -1))
            values[parallel] = values[parallel[np.lexsort([values[parallel], keys[parallel]])]]
            weights[part] = values
        edges.targets[part] = keys & ((1 << bits) - 1)
    columns = {} if weights is None else {"weight": pa.array(weights)}
    return replace(edges, backward=False, columns=columns)
