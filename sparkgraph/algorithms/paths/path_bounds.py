"""Spares a search for shortest paths the offers that will be beaten anyway.

Bellman and Ford's method improves each vertex several times, and on a deep graph, such as a road
network, hundreds of times. Dijkstra's method on one block gives each vertex a distance that some
path achieves, and no greater one need be sent. Every shortest path still is, so ties are broken as
without it.
"""

from __future__ import annotations

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from sparkgraph.algorithms.neighbors import weights_of
from sparkgraph.algorithms.sums import Exact
from sparkgraph.algorithms.weights import Algorithm
from sparkgraph.engine.blocks.block import Block
from sparkgraph.engine.bsp.kernel import Kernel, Scattered, Step
from sparkgraph.programs.arrays.kernel import ArrayKernel, ArrayState
from sparkgraph.programs.base import Shape
from sparkgraph.programs.sources import Sources
from sparkgraph.values.arrays import Array

#: Bounds are worth their cost once in so many supersteps, if this share of a block still sends.
SUPERSTEPS, BUSY = 64, 1 / 256


class BoundedSearch(Algorithm):
    """A program whose messages begin with its state ``distance`` plus the edge's weight."""

    def kernel(self, shape: Shape) -> Kernel:
        sources = Sources.of(self.sources, shape.vertices["id"].dataType)
        if not isinstance(self.weights, Exact):
            return _Bounding(self, self.view(shape), sources)
        kernel = ArrayKernel(self, self.view(shape), sources)  # SciPy adds only doubles.
        kernel.edge_bytes, kernel.vertex_bytes = Exact.extra_bytes, 4 * Exact.extra_bytes
        return kernel


class _Bounding(ArrayKernel):
    def scatter(self, block: Block, state: ArrayState | None, step: Step) -> Scattered:
        if state is not None and "weight" in block.edges.columns:
            bounds, senders = state.lowest, state.senders
            if bounds is not None and senders is not None and _is_due(block, len(senders), step):
                _lower(bounds, block, senders, state.columns["distance"][senders])
        return super().scatter(block, state, step)


def _is_due(block: Block, senders: int, step: Step) -> bool:
    if len(block) == block.vertex_count:  # The first bounds of a whole graph are exact.
        return step.number == 1 and senders > 0
    return step.number % SUPERSTEPS == 0 and senders > BUSY * len(block)


def _lower(bounds: Array, block: Block, senders: Array, distances: Array) -> None:
    edges, size = block.edges, len(bounds)
    lengths, ends, own = weights_of(edges), edges.targets, block.first_master
    if min(lengths.min(initial=0), distances.min()) < 0:
        return
    first, starts = np.pad(edges.first, (own, size - own - len(block)), "edge"), senders + own
    # Start from a new vertex, with an edge of its distance to each sender. That copies all edges,
    # so senders that are all at 0, as in the first superstep, are started from directly.
    if distances.any():
        lengths, ends = np.append(lengths, distances), np.append(ends, starts.astype(np.int32))
        first, starts = np.append(first, len(ends)), np.array([size])
    matrix = sparse.csr_matrix((lengths, ends, first), shape=(len(first) - 1,) * 2)
    np.minimum(bounds, csgraph.dijkstra(matrix, indices=starts, min_only=True)[:size], out=bounds)
