"""The search for distances, on which breadth-first search, shortest paths and repair all run.

Each block lowers distances as far as its own edges go, and then tells its mirrors' masters. So a
path costs a superstep for each border that it crosses. A search that proves deep is finished in one
task; if the graph does not fit there, that task settles the part which keeps changing. Only
distances travel: predecessors are read off the edges at the end. All arrays are by local index.
"""

from __future__ import annotations

import itertools
import math
from operator import add
from typing import Any

import numpy as np
import pyarrow as pa

from sparkgraph.algorithms.neighbors import NONE, weights_of
from sparkgraph.algorithms.paths.predecessors import edges_among
from sparkgraph.algorithms.paths.relaxation import (
    BATCH_EDGES,
    Labels,
    Relaxation,
    adjacency,
    went_round,
)
from sparkgraph.algorithms.weights import UNWEIGHTED, Weights
from sparkgraph.errors import GraphError
from sparkgraph.programs.operators import Adjacency, EdgeList, Operators, Subgraph, local
from sparkgraph.programs.sources import Sources
from sparkgraph.values.arrays import Array, distinct
from sparkgraph.values.conversion import show

#: A superstep takes about as long as bringing so many edges to one task and searching them there.
EDGES_PER_SUPERSTEP = 1 << 20
#: What that task takes for each edge and each vertex that it gets, and for each other vertex.
EDGE_BYTES, VERTEX_BYTES, INDEX_BYTES = 26, 80, 5
#: A graph that does not fit it is deep after so many supersteps, and again at twice as many. The
#: task then gets the vertices that the last few have lowered.
DEEP, RECENT = 14, 2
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
    block, deep = g.block, DEEP
    labels = (distance, *_no_paths(block.size)) if signed else (distance,)
    frontier = _with_hubs(g, labels, np.flatnonzero(distance < sums.infinity))
    fits = _fits(g, sums, labels, edge_count, g.vertex_count)
    for superstep in itertools.count(1):
        frontier = _relax(block, edges, sums, labels, frontier)
        frontier = g.reduce_to_masters(np.minimum, labels, frontier)
        if not g.iterate(frontier):
            break
        if fits and superstep * EDGES_PER_SUPERSTEP >= edge_count:
            _settle(g, edges, sums, labels, block.full(True))
            break
        if superstep == deep - RECENT:
            earlier = distance.copy()
        elif superstep == deep:
            changing, deep = distance < earlier, 2 * deep
            part = edges_among(edges, changing)
            if _fits(g, sums, labels, *g.aggregate(add, part.targets.size, changing.sum())):
                frontier = np.union1d(frontier, _settle(g, part, sums, labels, changing))
                frontier = _with_hubs(g, labels, frontier)
            del earlier, changing, part
    g.sync_mirrors(distance)


@local
def at_sources(block: Subgraph, sources: Sources, sums: Weights = UNWEIGHTED) -> Array:
    """The distances before a search."""
    distance = block.full(sums.infinity)
    distance[block.own][sources.find(block)[1]] = sums.zero
    return distance


@local
def _no_paths(size: int) -> tuple[Array, Array]:
    """The labels that show negative cycles, as they are before any edge is followed."""
    return np.zeros(size, np.int64), np.full(size, NONE)


def _with_hubs(g: Operators, labels: Labels, frontier: Array) -> Array:
    """A frontier, whose hubs every block has been told of."""
    return g.reduce_to_masters(np.minimum, labels, frontier) if g.has_hubs else frontier


@local
def _relax(
    block: Subgraph, edges: Adjacency, sums: Weights, labels: Labels, frontier: Array
) -> Array:
    """Gives the mirrors and hubs that were lowered, and the vertices whose edges are still due."""
    before, budget = labels[0].copy(), math.inf
    if block.size > (1 + MANY_MIRRORS) * block.master_count:
        budget = max(SUPERSTEP_SHARE * len(edges.targets), BATCH_EDGES)
    due = Relaxation(edges, sums, labels, block.positions, block.vertex_count).run(frontier, budget)
    _refuse_negative_cycles(block, labels)
    lowered = block.boundary(np.flatnonzero(labels[0] < before))
    return distinct(np.append(lowered, due), block.size)


def _fits(g: Operators, sums: Weights, labels: Labels, edges: int, vertices: int) -> bool:
    vertex_bytes = VERTEX_BYTES + 40 * (len(labels) - 1) + 2 * sums.extra_bytes
    size = (EDGE_BYTES + sums.extra_bytes) * edges + vertex_bytes * vertices
    return g.fits(size + INDEX_BYTES * g.vertex_count)


def _settle(g: Operators, edges: Adjacency, sums: Weights, labels: Labels, chosen: Array) -> Array:
    """Search some edges in one task, from the ``chosen`` vertices. Gives the masters it lowers."""
    given = {"sums": sums, "vertex_count": g.vertex_count}
    found = g.in_one_task(_search_alone, _packed(g.block, edges, sums, labels, chosen), **given)
    return _adopt(g.block, labels, *found)


@local
def _packed(block: Subgraph, edges: Adjacency, sums: Weights, labels: Labels, chosen: Array) -> Any:
    """The edges by position; and the positions and labels of the chosen masters that have paths."""
    senders = np.flatnonzero(counts := np.diff(edges.first))
    kind = np.int32 if block.vertex_count < 2**31 else np.int64
    targets = block.positions.astype(kind).take(edges.targets)
    weights = weights_of(edges) if edges.columns else None
    listed = EdgeList(block.positions[senders], counts[senders], targets, weights)
    starts = np.flatnonzero((chosen & (labels[0] < sums.infinity))[block.own]) + block.own.start
    return listed, block.positions[starts], tuple(each[starts] for each in labels)


def _search_alone(packed: Any, sums: Weights, vertex_count: int) -> tuple[Array, Labels]:
    listed, starts, known = packed
    vertices, first, targets, weights = listed.compressed(vertex_count)
    edges = adjacency(first, targets, None if weights is None else pa.array(weights))
    labels = (np.full(len(vertices), sums.infinity), *_no_paths(len(vertices)))[: len(known)]
    occurs = np.isin(starts, vertices, assume_unique=True)
    frontier = vertices.searchsorted(starts[occurs])
    for values, given in zip(labels, known, strict=True):
        values[frontier] = given[occurs]
    Relaxation(edges, sums, labels, vertices, vertex_count).run(frontier)
    return vertices, labels


@local
def _adopt(block: Subgraph, labels: Labels, rows: Array, found: Labels) -> Array:
    vertices = rows + block.own.start
    shorter = found[0] < labels[0][vertices]
    for values, new in zip(labels, found, strict=True):
        values[vertices[shorter]] = new[shorter]
    _refuse_negative_cycles(block, labels)
    return np.asarray(vertices[shorter])


def _refuse_negative_cycles(block: Subgraph, labels: Labels) -> None:
    if len(labels) == 1:
        return
    if (cyclic := went_round(labels, block.own, block.positions, block.vertex_count)).any():
        raise NegativeCycle(
            f"A negative cycle leads to vertex {show(block.ids, np.argmax(cyclic))}, so no path to "
            "it is shortest. Remove an edge of the cycle, or change the weights."
        )
