"""Views of a block's edges, and the operations on them that several algorithms use."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from sparkgraph.algorithms.weights import Weights
from sparkgraph.programs.operators import Adjacency, Chunk, View
from sparkgraph.values.arrays import Array
from sparkgraph.values.hashes import scramble

#: In an array of positions or levels, it stands for null.
NONE = -1


def view(direction: str, weights: Weights | None, *, loops: bool = True) -> View:
    """A view whose edges have only ``weight``, or no column without ``weights``."""
    columns = () if weights is None else (weights.column,)
    return View(direction, edge_columns=columns, refine=weights if loops else _NoLoops(weights))


def simple_view(direction: str, weights: Weights | None = None) -> View:
    """A view with no loops and one edge to each neighbour, in id order.

    It has the least ``weight``.
    """
    return replace(view(direction, weights), simple=True)


@dataclass(frozen=True)
class _NoLoops:
    weights: Weights | None

    def __call__(self, chunk: Chunk) -> Chunk:
        chunk = chunk if self.weights is None else self.weights(chunk)
        return chunk.select(chunk.keys[0] != chunk.keys[1])


def weights_of(edges: Adjacency, rows: Array | slice = slice(None)) -> Array:
    """The weights of some edges. They are 1 if the view has none."""
    if (weights := edges.columns.get("weight")) is None:
        return np.ones(len(edges.targets[rows]) if isinstance(rows, slice) else len(rows))
    if pa.types.is_decimal(weights.type):  # Each becomes an object, so choose first.
        chosen = weights[rows] if isinstance(rows, slice) else weights.take(rows)
        return np.asarray(chosen.to_numpy(zero_copy_only=False))
    return np.asarray(weights.to_numpy()[rows])


def largest_weight(edges: Adjacency) -> float:
    """The largest weight among a block's edges, those of hubs included; 0 if there is none."""
    parts = [edges] if edges.hubs is None else [edges, edges.hubs.edges]
    weighted = (weights_of(part) for part in parts if "weight" in part.columns)
    return max((float(each.max(initial=0)) for each in weighted), default=0.0)


def priorities(positions: Array, vertex_count: int, seed: int) -> Array:
    """A different number for each vertex, in random order. Its low bits are the position."""
    bits = vertex_count.bit_length()
    return np.asarray(scramble(positions, seed) >> (bits + 1) << bits | positions)
