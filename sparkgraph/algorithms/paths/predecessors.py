"""Chooses among a block's edges, and reads predecessors off them. Arrays are by local index."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa

from sparkgraph.algorithms.paths.relaxation import BATCH_EDGES, adjacency, extended
from sparkgraph.algorithms.weights import UNWEIGHTED, Weights
from sparkgraph.programs.operators import Adjacency, Operators, Subgraph, local
from sparkgraph.values import threads
from sparkgraph.values.arrays import Array, batches, offsets

#: In place of a predecessor. It is above every position.
NOBODY = np.iinfo(np.int64).max


@local
def tight_edges(edges: Adjacency, distance: Array, sums: Weights = UNWEIGHTED) -> Adjacency:
    """The edges that bring their ends just the distance that those have, without weights."""

    def is_tight(senders: slice, counts: Array, rows: slice) -> Any:
        offers = extended(edges, sums, distance[senders], counts, rows)
        return (offers == distance.take(edges.targets[rows])) & (offers < sums.infinity)

    return _chosen(edges, is_tight, None)


@local
def tree_edges(block: Subgraph, edges: Adjacency, predecessor: Array) -> Adjacency:
    """The edges that come from their ends' predecessors."""

    def is_in_tree(senders: slice, counts: Array, rows: slice) -> Any:
        return np.repeat(block.positions[senders], counts) == predecessor.take(edges.targets[rows])

    return _chosen(edges, is_in_tree, edges.columns.get("weight"))


@local
def edges_among(edges: Adjacency, vertices: Array) -> Adjacency:
    """The edges whose ends are both in a mask."""

    def is_inside(senders: slice, counts: Array, rows: slice) -> Any:
        return np.repeat(vertices[senders], counts) & vertices.take(edges.targets[rows])

    return _chosen(edges, is_inside, edges.columns.get("weight"))


def smallest_senders(g: Operators, edges: Adjacency) -> Array:
    """For each master, the smallest position from which one of some edges leads to it."""
    smallest = _smallest_senders(g.block, edges)
    g.reduce_to_masters(np.minimum, smallest, smallest != NOBODY)
    return smallest


@local
def _smallest_senders(block: Subgraph, edges: Adjacency) -> Array:
    smallest, senders = block.full(NOBODY), np.repeat(block.positions, np.diff(edges.first))
    smallest[edges.targets[::-1]] = senders[::-1]  # The last value for an index stays.
    return smallest


def _chosen(
    edges: Adjacency, test: Callable[[slice, Array, slice], Array], weights: pa.Array | None
) -> Adjacency:
    """The edges that pass a test, which sees a range of senders, their counts and their edges."""
    counts = np.diff(edges.first)

    def choose(senders: slice) -> tuple[Array, Array, Any]:
        begins = edges.first[senders.start] + offsets(counts[senders])
        rows = np.flatnonzero(test(senders, counts[senders], slice(begins[0], begins[-1])))
        rows += begins[0]
        taken = None if weights is None else weights.take(rows)
        return np.diff(rows.searchsorted(begins)), edges.targets[rows], taken

    kept, targets, taken = zip(*threads.each(choose, batches(counts, BATCH_EDGES)), strict=True)
    first = offsets(np.concatenate(kept)).astype(edges.first.dtype)
    return adjacency(
        first, np.concatenate(targets), None if weights is None else pa.concat_arrays(taken)
    )
