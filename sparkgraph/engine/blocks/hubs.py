"""Vertices with too many edges for one block. Their edges lie with the other ends."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparkgraph.engine.blocks.block import Adjacency, Hubs, Sums
from sparkgraph.values.arrays import Array

#: A vertex with more edges than this is a hub.
HUB_EDGES = 1 << 20


def split_off(edges: Adjacency, indices: Array, own: slice) -> Adjacency:
    """Move a block's last rows, which are the hubs' with these local indices, into ``hubs``."""
    size = own.stop - own.start
    numbers = slice(*indices.searchsorted([own.start, own.stop]))
    theirs = _rows(edges, size, size + len(indices))
    hubs = Hubs(indices, numbers, indices[numbers] - own.start, theirs, _sums(theirs))
    return replace(_rows(edges, 0, size), hubs=hubs)


def _rows(edges: Adjacency, begin: int, end: int) -> Adjacency:
    rows = np.arange(edges.first[begin], edges.first[end])
    reached = np.zeros(len(edges.reached), bool)
    reached[edges.targets[rows]] = True
    return replace(
        edges,
        first=edges.first[begin : end + 1] - edges.first[begin],
        targets=edges.targets[rows],
        backward=edges.backward if isinstance(edges.backward, bool) else edges.backward[rows],
        columns={name: values.take(rows) for name, values in edges.columns.items()},
        reached=reached,
    )


def _sums(edges: Adjacency) -> Sums:
    sums: Sums = {None: np.diff(edges.first).astype(np.int64)}
    tests = pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean
    for name, values in edges.columns.items():
        if any(test(values.type) for test in tests) and not values.null_count:
            numbers = pc.cast(values, pa.float64(), safe=False).to_numpy()
            sums[name] = np.bincount(edges.senders(), numbers, len(edges.first) - 1)
    return sums


def add_up(shares: Sequence[Sums]) -> Sums | None:
    """The sums over all the hubs' edges, from each block's. None if the hubs have no edges."""
    if not any(each[None].any() for each in shares):
        return None
    names = [name for name in shares[0] if all(name in each for each in shares)]
    with np.errstate(over="ignore"):  # The algorithms look for infinite sums themselves.
        return {name: np.sum([each[name] for each in shares], axis=0) for name in names}
