"""Strongly connected components: shrink the graph in rounds, and finish it in one task.

A round begins with each block treating all others as one vertex. Its components that do not hold
that vertex are final. Then every vertex that is left learns the lowest priority that reaches it,
and the lowest that it reaches. Where the two are the same, it is in that pivot's component. The
others fall into parts by the first of the two, and no component spans two parts. In the first round
only the best connected vertex has a priority, since one component usually holds most edges.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from pyspark.sql import DataFrame
from scipy import sparse
from scipy.sparse import csgraph

from sparkgraph.algorithms import neighbors
from sparkgraph.algorithms.components.connected_components import connected_components
from sparkgraph.algorithms.components.forests import smallest_of
from sparkgraph.graph import Graph, operation
from sparkgraph.programs.operators import (
    Columns,
    EdgeList,
    OperatorProgram,
    Operators,
    Subgraph,
    local,
)
from sparkgraph.values.arrays import Array, distinct, group, ranges

__all__ = ["strongly_connected_components"]

#: The part of a vertex whose component is known.
DONE = -1
NO_PRIORITY = np.iinfo(np.int64).max
#: What finishing in one task takes for each edge, and for each vertex of the graph.
EDGE_BYTES, VERTEX_BYTES = 20, 40
#: A search inside a block that goes deeper than this turns to Dijkstra's method.
SHALLOW = 16


@operation
def strongly_connected_components(graph: Graph) -> DataFrame:
    """The vertices that can all reach one another: ``id``, ``component``.

    A component is named by its smallest id. A vertex on no cycle is a component of its own. In an
    undirected graph these are the connected components.

    Example:
        >>> loop = sg.testing.graph(spark, [(1, 2), (2, 1), (2, 3)])
        >>> sorted(map(tuple, sg.strongly_connected_components(loop).collect()))
        [(1, 1), (2, 1), (3, 3)]

    Slota, Rajamanickam and Madduri, "BFS and Coloring-Based Parallel Algorithms for Strongly
    Connected Components and Related Problems", 2014.
    """
    if not graph.directed:
        return connected_components(graph)
    return graph.run(OperatorProgram(_strong, references=("component",), edge_bytes=8)).vertices


def _strong(g: Operators) -> Columns:
    block, component = g.block, g.masters.copy()
    part, edge_count, rounds = block.full(0, np.int64), g.edge_count, 0
    while edge_count and not g.fits(EDGE_BYTES * edge_count + VERTEX_BYTES * g.vertex_count):
        g.sync_mirrors(part, _trim(block, part, component, *g.send(*_cut_edges(block, part))))
        if (rounds := rounds + 1) > 1:
            priority = _random_priorities(block, rounds)
        else:
            _, pivot = g.aggregate(max, _best_connected(block, part))
            priority = np.where(block.positions == pivot, pivot, NO_PRIORITY)
        g.sync_mirrors(part, _split(block, part, component, *_search(g, part, priority)))
        edge_count = g.iterate(np.count_nonzero(_live(block, part)))
    if rounds:  # A pivot need not be the smallest of its component.
        component = g.reduce_by_key(np.minimum, component, g.masters)
    if edge_count:
        rows, smallest = g.in_one_task(
            _finish,
            block.edge_list(_live(block, part) if rounds else None),
            vertex_count=g.vertex_count,
        )
        component[rows] = smallest
    return {"component": component}


def _search(g: Operators, part: Array, priority: Array) -> tuple[Array, Array]:
    """For each vertex, the lowest priority in its part that reaches it, and that it reaches."""
    above, below = priority, priority.copy()
    forward = backward = np.flatnonzero((part != DONE) & (priority != NO_PRIORITY))
    while g.iterate(forward, backward):
        forward = _spread(g.block, part, above, forward, backward=False)
        backward = _spread(g.block, part, below, backward, backward=True)
        forward = g.reduce_to_masters(np.minimum, above, g.block.boundary(forward))
        if g.has_hubs:
            backward = g.reduce_to_masters(np.minimum, below, backward)
        backward = g.sync_mirrors(below, backward)
    return above, below


def _finish(edges: EdgeList, vertex_count: int) -> tuple[Array, Array]:
    vertices, first, targets, _ = edges.compressed(vertex_count)
    return vertices, vertices[smallest_of(_strong_labels(first, targets))]


def _strong_labels(first: Array, targets: Array) -> Array:
    entries = np.ones(len(targets), bool), targets, first
    matrix = sparse.csr_matrix(entries, (len(first) - 1,) * 2, copy=True)
    matrix.sum_duplicates()  # SciPy's search may never end on parallel edges.
    return np.asarray(csgraph.connected_components(matrix, connection="strong")[1])


@local
def _live(block: Subgraph, part: Array) -> Array:
    """Which edges lie inside an unfinished part."""
    near = np.repeat(part, np.diff(block.edges.first))
    return np.asarray((near == part[block.edges.targets]) & (near != DONE))


def _live_ends(block: Subgraph, part: Array) -> tuple[Array, Array]:
    live = _live(block, part) if part.any() else slice(None)
    return block.edges.senders()[live], block.edges.targets[live]


@local
def _cut_edges(block: Subgraph, part: Array) -> tuple[Array, Array]:
    """The mirrors that a live edge here leaves or enters, and which of the two it does."""
    ends = [distinct(end, block.size) for end in _live_ends(block, part)]
    ends = [end[~block.is_master(end)] for end in ends]
    return block.positions[np.concatenate(ends)], np.repeat([True, False], list(map(len, ends)))


@local
def _trim(block: Subgraph, part: Array, component: Array, rows: Array, leaving: Array) -> Array:
    """Finish the components that lie within the block, and give their local indices."""
    elsewhere = block.master_count
    node = block.by_local_index(np.arange(elsewhere, dtype=np.int32), elsewhere)
    near, far = (node[end] for end in _live_ends(block, part))
    near = np.concatenate([near, np.where(leaving, rows, elsewhere)], dtype=np.int32)
    far = np.concatenate([far, np.where(leaving, elsewhere, rows)], dtype=np.int32)
    first, _, targets = group(near, elsewhere + 1, far)
    labels = _strong_labels(first, targets)
    final = np.flatnonzero((part[block.own] != DONE) & (labels[:-1] != labels[-1]))
    component[final], part[block.own][final] = smallest_of(labels)[final] + block.start, DONE
    return final + block.own.start


@local
def _best_connected(block: Subgraph, part: Array) -> Any:
    """The most pairs of an edge in and an edge out at an unfinished master, and its position."""
    pairs = block.in_degree * block.out_degree.astype(float) * (part[block.own] != DONE)
    return (pairs.max(), int(pairs.argmax()) + block.start) if len(pairs) else (-1.0, -1)


@local
def _random_priorities(block: Subgraph, seed: int) -> Array:
    return neighbors.priorities(block.positions, block.vertex_count, seed)


@local
def _spread(block: Subgraph, part: Array, values: Array, frontier: Array, backward: bool) -> Array:
    """Pass the lowest values along live edges, as far as the block goes. Gives who was lowered."""
    if not len(frontier):
        return frontier
    before, (first, targets) = values.copy(), block.compressed(backward)
    for _ in range(SHALLOW):
        counts = first[frontier + 1] - first[frontier]
        near, far = np.repeat(frontier, counts), targets[ranges(first[frontier], counts)]
        lower = np.flatnonzero(values[near] < values[far])
        lower = lower[part[near[lower]] == part[far[lower]]]
        np.minimum.at(values, far[lower], values[near[lower]])
        if not len(frontier := distinct(far[lower], block.size)):
            break
    else:
        values[:] = _lowest(values, *_live_ends(block, part)[:: -1 if backward else 1])
    return np.flatnonzero(values < before)


def _lowest(values: Array, near: Array, far: Array) -> Array:
    """For each vertex, the lowest value that reaches it along edges from ``near`` to ``far``.

    That is its distance from a new vertex with an edge to every other, if those edges are as long
    as their values' ranks, and all others have no length.
    """
    size, order = len(values), np.argsort(values)
    lengths = np.concatenate([np.zeros(len(near)), np.arange(1, size + 1)])
    ends = np.concatenate([near, np.full(size, size)]), np.concatenate([far, order])
    matrix = sparse.csr_matrix((lengths, ends), shape=(size + 1, size + 1))
    return np.asarray(values[order[csgraph.dijkstra(matrix, indices=size)[:size].astype(int) - 1]])


@local
def _split(block: Subgraph, part: Array, component: Array, above: Array, below: Array) -> Array:
    """Finish the pivots' components and part the rest. Gives the local indices concerned."""
    left = np.flatnonzero(part[block.own] != DONE)
    above, below = above[block.own][left], below[block.own][left]
    found = (above == below) & (above != NO_PRIORITY)
    component[left[found]] = above[found] % (1 << block.vertex_count.bit_length())
    part[block.own][left] = np.where(found, DONE, above)
    return left + block.own.start
