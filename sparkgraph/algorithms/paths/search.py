"""The search for distances, on which breadth-first search, shortest paths and repair all run.

Each block lowers distances as far as its own edges go, and then tells its mirrors' masters. So a
path costs a superstep for each border that it crosses. Only distances travel: predecessors are
read off the edges at the end. All arrays are by local index.
"""

from __future__ import annotations

import itertools
import math
from typing import Any

import numpy as np
import pyarrow as pa

from sparkgraph.algorithms.neighbors import NONE, weights_of
from sparkgraph.algorithms.paths.relaxation import BATCH_EDGES, Relaxation, adjacency, went_round
from sparkgraph.algorithms.weights import UNWEIGHTED, Weights
from sparkgraph.errors import GraphError
from sparkgraph.programs.operators import Adjacency, EdgeList, Operators, Subgraph, local
from sparkgraph.programs.sources import Sources
from sparkgraph.values.arrays import Array, distinct
from sparkgraph.values.conversion import show

#: A superstep takes about as long as bringing so many edges to one task and searching them there.
EDGES_PER_SUPERSTEP = 1 << 20
#: What that task takes for each edge, and for each vertex of the graph.
EDGE_BYTES, VERTEX_BYTES = 26, 80
#: A block with more mirrors than this share of its masters will soon hear of shorter paths, so in
#: a superstep it follows only a share of its edges.
MANY_MIRRORS, SUPERSTEP_SHARE = 1 / 4, 1 / 4


class NegativeCycle(GraphError):
    """A source reaches a cycle whose weights add up to less than 0."""


def search(
    g: Operators,
    distance: Array,
    edges: Adjacency,
    edge_count: int,
    sums: Weights = UNWEIGHTED,
    *,
    signed: bool = False,
) -> None:
    """Lower the distances of masters, in place, to the shortest. Mirrors get them too.

    Each must be infinite or the length of some path. With ``signed``, a cycle may be negative.
    """
    block, labels = g.block, (distance,)
    if signed:
        labels += block.full(0, np.int64), block.full(NONE, np.int64)
    frontier = np.flatnonzero(distance < sums.infinity)
    if g.has_hubs:
        frontier = g.reduce_to_masters(np.minimum, labels, frontier)
    size = (EDGE_BYTES + sums.extra_bytes) * edge_count
    size += (VERTEX_BYTES * (1 + signed) + 2 * sums.extra_bytes) * g.vertex_count
    for supersteps in itertools.count(1):
        changed = _relax(block, edges, sums, labels, frontier)
        frontier = g.reduce_to_masters(np.minimum, labels, changed)
        del changed
        if not g.iterate(frontier):
            break
        if supersteps * EDGES_PER_SUPERSTEP >= edge_count and g.fits(size):
            own = tuple(each[block.own] for each in labels)
            _adopt(block, labels, *g.in_one_task(_finish, _listed(block, edges), own, sums=sums))
            break
    g.sync_mirrors(distance)


@local
def at_sources(block: Subgraph, sources: Sources, sums: Weights = UNWEIGHTED) -> Array:
    """The distances before a search."""
    distance = block.full(sums.infinity)
    distance[block.own][sources.find(block)[1]] = sums.zero
    return distance


@local
def _relax(
    block: Subgraph, edges: Adjacency, sums: Weights, labels: tuple[Array, ...], frontier: Array
) -> Array:
    """Gives the mirrors and hubs that were lowered, and the vertices whose edges are still due."""
    before, budget = labels[0].copy(), math.inf
    if block.size > (1 + MANY_MIRRORS) * block.master_count:
        budget = max(SUPERSTEP_SHARE * len(edges.targets), BATCH_EDGES)
    due = Relaxation(edges, sums, labels, block.positions, block.vertex_count).run(frontier, budget)
    _refuse_negative_cycles(block, labels)
    lowered = block.boundary(np.flatnonzero(labels[0] < before))
    return distinct(np.append(lowered, due), block.size)


@local
def _listed(block: Subgraph, edges: Adjacency) -> Any:
    senders = np.flatnonzero(counts := np.diff(edges.first))
    targets = block.positions.astype(np.int32).take(edges.targets)
    weights = weights_of(edges) if edges.columns else None
    return EdgeList(block.positions[senders], counts[senders], targets, weights)


def _finish(edges: EdgeList, labels: tuple[Array, ...], sums: Weights) -> tuple[Array, Any]:
    vertex_count = len(labels[0])
    vertices, first, targets, weights = edges.compressed(vertex_count)
    whole = adjacency(first, targets, None if weights is None else pa.array(weights))
    labels = tuple(each[vertices] for each in labels)
    reached = np.flatnonzero(labels[0] < sums.infinity)
    Relaxation(whole, sums, labels, vertices, vertex_count).run(reached)
    return vertices, labels


@local
def _adopt(block: Subgraph, labels: tuple[Array, ...], rows: Array, found: Any) -> None:
    for values, new in zip(labels, found, strict=True):
        values[block.own][rows] = new
    _refuse_negative_cycles(block, labels)


def _refuse_negative_cycles(block: Subgraph, labels: tuple[Array, ...]) -> None:
    if len(labels) == 1:
        return
    if (cyclic := went_round(labels, block.own, block.positions, block.vertex_count)).any():
        raise NegativeCycle(
            f"A negative cycle leads to vertex {show(block.ids, np.argmax(cyclic))}, so no path to "
            "it is shortest. Remove an edge of the cycle, or change the weights."
        )
