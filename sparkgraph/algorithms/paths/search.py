"""The search for distances, on which breadth-first search, shortest paths and repair all run.

Each block lowers distances as far as its own edges go, and then tells its mirrors' masters. So a
path costs a superstep for each border that it crosses. A search that proves deep is finished in one
task; if the graph does not fit there, that task settles the part which keeps changing. Only
distances travel: predecessors are read off the edges at the end.
"""

from __future__ import annotations

import itertools
import math
from functools import partial
from operator import add
from typing import Any

import numpy as np
import pyarrow as pa

from sparkgraph.algorithms.neighbors import weights_of
from sparkgraph.algorithms.paths.labels import Labels
from sparkgraph.algorithms.paths.predecessors import edges_among
from sparkgraph.algorithms.paths.relaxation import BATCH_EDGES, Relaxation, adjacency
from sparkgraph.algorithms.weights import UNWEIGHTED, Weights
from sparkgraph.errors import GraphError
from sparkgraph.programs.operators import Adjacency, Operators, Subgraph, local
from sparkgraph.programs.sources import Sources
from sparkgraph.values.arrays import Array, distinct
from sparkgraph.values.conversion import show

#: A superstep takes about as long as bringing so many edges to one task and searching them there.
EDGES_PER_SUPERSTEP = 1 << 20
#: What that task takes for each edge and each vertex that it gets, and for each other vertex.
EDGE_BYTES, VERTEX_BYTES, INDEX_BYTES = 26, 80, 5
#: A graph that does not fit it is deep after so many supersteps, and again at twice as many. The
#: task then gets the vertices that the last few have lowered.
DEEP, RECENT = 16, 2
#: A block with more mirrors than this share of its masters will soon hear of shorter paths, so in
#: a superstep it follows only a share of its edges.
MANY_MIRRORS, SUPERSTEP_SHARE = 1 / 4, 1 / 4


class NegativeCycle(GraphError):
    """A source reaches a cycle whose weights add up to less than 0."""


def search(
    g: Operators,
    starts: tuple[Array, Any],
    edges: Adjacency,
    edge_count: int,
    sums: Weights = UNWEIGHTED,
    *,
    signed: bool = False,
    farthest: int | None = None,
) -> Array:
    """The shortest distances by local index, along ``edges``, of which all blocks have so many.

    ``starts`` has rows, and the length of some path to each. With ``signed``, a cycle may be
    negative. Without weights, ``farthest`` is the most edges that a path may have.
    """
    block, deep, fits = g.block, DEEP, partial(_fits, g, sums, signed)
    labels, frontier = _begin(block, sums, signed, *starts)
    settle = partial(_settle, g, sums=sums, signed=signed, farthest=farthest)
    values = (labels.distance, labels.hops, labels.passed) if signed else labels.distance
    to_masters = partial(g.reduce_to_masters, np.minimum, values)
    frontier = to_masters(frontier) if g.has_hubs else frontier
    for superstep in itertools.count(1):
        frontier = to_masters(_relax(block, edges, labels, frontier, farthest))
        if not g.iterate(frontier):
            break
        if superstep * EDGES_PER_SUPERSTEP >= edge_count and fits(edge_count, g.vertex_count):
            settle(edges, labels, block.full(True))
            break
        if superstep == deep - RECENT:
            earlier = labels.distance[block.own].copy()
        elif superstep == deep:
            changing = block.by_local_index(labels.distance[block.own] < earlier, True)
            part, deep = edges_among(edges, changing), 2 * deep
            if fits(*g.aggregate(add, part.targets.size, changing.sum())):
                frontier = np.union1d(frontier, settle(part, labels, changing))
                frontier = to_masters(frontier) if g.has_hubs else frontier
            del earlier, changing, part
    g.sync_mirrors(labels.distance)
    return labels.distance.copy()


@local
def rows_of(block: Subgraph, sources: Sources) -> Array:
    """The rows of the sources that a block has."""
    return sources.find(block)[1]


@local
def _begin(
    block: Subgraph, sums: Weights, signed: bool, rows: Array, distances: Any
) -> tuple[Labels, Array]:
    labels = Labels(block.size, sums, signed, stored=(block.own, block.hubs))
    labels.distance[block.own][rows] = distances
    return labels, np.flatnonzero(labels.distance < sums.infinity)


@local
def _relax(
    block: Subgraph, edges: Adjacency, labels: Labels, frontier: Array, farthest: int | None
) -> Array:
    """Lower distances inside a block. Gives the lowered mirrors and hubs, and the rest to do."""
    before, budget = labels.distance.copy(), math.inf
    if block.size > (1 + MANY_MIRRORS) * block.master_count:
        budget = max(SUPERSTEP_SHARE * len(edges.targets), BATCH_EDGES)
    relaxation = Relaxation(edges, labels, block.positions, block.vertex_count, farthest)
    due = relaxation.run(frontier, budget)
    _refuse_negative_cycles(block, labels)
    lowered = block.boundary(np.flatnonzero(labels.distance < before))
    return distinct(np.append(lowered, due), block.size)


def _fits(g: Operators, sums: Weights, signed: bool, edges: int, vertices: int) -> bool:
    size = (VERTEX_BYTES * (1 + signed) + 2 * sums.extra_bytes) * min(vertices, g.vertex_count)
    return g.fits(size + (EDGE_BYTES + sums.extra_bytes) * edges + INDEX_BYTES * g.vertex_count)


def _settle(g: Operators, edges: Adjacency, labels: Labels, chosen: Array, **options: Any) -> Array:
    """Search some edges in one task, from the ``chosen`` vertices. Gives the masters it lowers."""
    given = {**options, "vertex_count": g.vertex_count}
    found = g.in_one_task(_search_alone, _packed(g.block, edges, labels, chosen), **given)
    return _adopt(g.block, labels, *found)


@local
def _packed(block: Subgraph, edges: Adjacency, labels: Labels, chosen: Array) -> Any:
    """The edges by position; and the positions and labels of the chosen masters that have paths."""
    listed = block.edge_list(values=weights_of(edges) if edges.columns else None, edges=edges)
    starts = np.flatnonzero(chosen & (labels.distance < labels.sums.infinity))
    starts = starts[block.is_master(starts)]
    return listed, block.positions[starts], labels[starts]


def _search_alone(
    packed: Any, sums: Weights, signed: bool, farthest: int | None, vertex_count: int
) -> tuple[Array, Any]:
    listed, starts, known = packed
    vertices, first, targets, weights = listed.compressed(vertex_count)
    edges = adjacency(first, targets, None if weights is None else pa.array(weights))
    labels, occurs = Labels(len(vertices), sums, signed), np.isin(starts, vertices)
    frontier = vertices.searchsorted(starts[occurs])
    labels[frontier] = [each[occurs] for each in known]
    Relaxation(edges, labels, vertices, vertex_count, farthest).run(frontier)
    return vertices, labels.arrays


@local
def _adopt(block: Subgraph, labels: Labels, rows: Array, found: Any) -> Array:
    shorter = found[0] < labels.distance[block.own][rows]
    labels[lowered := rows[shorter] + block.own.start] = [each[shorter] for each in found]
    _refuse_negative_cycles(block, labels)
    return np.asarray(lowered)


def _refuse_negative_cycles(block: Subgraph, labels: Labels) -> None:
    if not labels.signed:
        return
    if (cyclic := labels.went_round(block.own, block.positions, block.vertex_count)).any():
        raise NegativeCycle(
            f"A negative cycle leads to vertex {show(block.ids, np.argmax(cyclic))}, so no path to "
            "it is shortest. Remove an edge of the cycle, or change the weights."
        )
