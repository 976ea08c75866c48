"""Communities of high modularity, by moving nodes between them and merging them, in levels.

The nodes of the first level are the vertices, and those of the next are its communities. Both are
named by positions. A level that fits one task is finished there. Until then the edges stay in their
blocks, and each vertex knows its node: a node's edges are spread over the blocks as a hub's are.
"""

from __future__ import annotations

import itertools
from dataclasses import replace
from functools import partial
from operator import add

import numpy as np
from pyspark.sql import DataFrame

from sparkgraph.algorithms import neighbors
from sparkgraph.algorithms.communities.block_moves import Groups, links_between, move_nodes, weighed
from sparkgraph.algorithms.communities.local_moves import Mover
from sparkgraph.algorithms.components.forests import smallest_connected
from sparkgraph.algorithms.computed_weights import Weight, computed
from sparkgraph.algorithms.scaling import require_usual_scale
from sparkgraph.algorithms.tallies import Links
from sparkgraph.algorithms.weights import NOT_NEGATIVE, Weights, retrying
from sparkgraph.arguments import require_count, require_number
from sparkgraph.graph import Graph, operation
from sparkgraph.programs.operators import (
    Columns,
    EdgeList,
    OperatorProgram,
    Operators,
    Subgraph,
    local,
)
from sparkgraph.values.arrays import Array

__all__ = ["louvain"]

#: What finishing in one task takes for each link, and for each node.
LINK_BYTES, NODE_BYTES = 64, 160
#: Blocks move a level's nodes up to this many times, and the vertices again at the end.
SWEEPS, LAST_SWEEPS = 3, 2
#: Moves count as none if they concern at most this share of the vertices that have edges.
FEW = 0.002
#: A resolution above this counts as this, so that its products with weights fit a double.
HIGHEST_RESOLUTION = 1e100


@operation
@computed("weight")
def louvain(
    graph: Graph, *, weight: Weight = None, resolution: float = 1.0, seed: int = 0
) -> DataFrame:
    """Groups with more weight inside them than chance would give: ``id``, ``community``.

    A community is connected, and is named by its smallest id. What is raised is
    :func:`modularity`, which takes direction into account. The same edges in the same order,
    with the same seed, number of blocks and task memory, give the same result.

    Args:
        graph: The graph.
        weight: An edge column of finite numbers, none negative. Without it every edge counts 1.
        resolution: Above 1 gives smaller communities, and below 1 larger ones.
        seed: Chooses the order in which vertices move.

    Example:
        >>> triangles = [(1, 2), (2, 3), (3, 1), (4, 5), (5, 6), (6, 4), (3, 4)]
        >>> found = sg.louvain(sg.testing.graph(spark, triangles, directed=False))
        >>> [community for _, community in sorted(found.collect())]
        [1, 1, 1, 4, 4, 4]

    Blondel, Guillaume, Lambiotte and Lefebvre, "Fast Unfolding of Communities in Large Networks",
    2008.
    """
    require_number("resolution", resolution, "a finite number, at least 0", lambda x: x >= 0)
    require_count("seed", seed, least=0, optional=False)

    mover = Mover(min(float(resolution), HIGHEST_RESOLUTION), (seed,))

    def run(weights: Weights | None) -> DataFrame:
        algorithm = partial(_louvain, mover, graph.directed, weights)
        view = neighbors.view("all", weights)
        program = OperatorProgram(algorithm, view, ("community",), edge_bytes=48, vertex_bytes=32)
        return graph.run(program).vertices

    return retrying(run, Weights.of(graph.edge_schema, weight, NOT_NEGATIVE))


def _louvain(mover: Mover, directed: bool, weights: Weights | None, g: Operators) -> Columns:
    block, degrees = g.block, _degrees(g.block, directed)
    shares = _shares(block, degrees)
    if g.has_hubs:
        g.reduce_to_masters(np.add, degrees, block.hubs)
    weight, largest = g.aggregate((add, max), *shares)
    require_usual_scale(weights, largest)
    mover = replace(mover, scale=mover.scale / (weight or 1))
    if g.fits(LINK_BYTES * g.edge_count + NODE_BYTES * g.vertex_count):
        found = _in_one_task(g, mover, _edges(block), g.masters, degrees[block.own])
        g.sync_mirrors(community := block.by_local_index(found))
    else:
        g.sync_mirrors(degrees)
        community = _shrink_and_finish(g, mover, Groups(block.positions, degrees))
    # To split a community that is not connected can only gain.
    return {"community": smallest_connected(g, _inside(block, community))}


def _shrink_and_finish(g: Operators, mover: Mover, vertices: Groups) -> Array:
    """The community of each local index, in a graph that does not fit one task."""
    own, nodes = g.block.own, vertices
    few = FEW * g.aggregate(add, np.count_nonzero(vertices.degrees[own].any(axis=1)))
    for level in itertools.count(1):
        nodes, moves = move_nodes(g, mover.fork(level), vertices, nodes, nodes, SWEEPS, few)
        links, names, degrees = links_between(g, nodes)
        link_count, node_count = g.aggregate(add, links.targets.size, names.size)
        if g.fits(LINK_BYTES * link_count + NODE_BYTES * node_count):
            found = g.lookup(_in_one_task(g, mover, links, names, degrees), nodes.names[own])
            nodes, moves = weighed(g, vertices, found), 0
        del links, names, degrees
        if moves <= few:
            break
    return move_nodes(g, mover.fork(0), vertices, vertices, nodes, LAST_SWEEPS, few)[0].names


def _in_one_task(
    g: Operators, mover: Mover, links: EdgeList, nodes: Array, degrees: Array
) -> Array:
    """By row, the community of the node that is named after each master."""
    rows, found = g.in_one_task(_solve, links, nodes, degrees, mover=mover, size=g.vertex_count)
    community = g.masters.copy()
    community[rows] = found
    return community


def _solve(
    links: EdgeList, nodes: Array, degrees: Array, mover: Mover, size: int
) -> tuple[Array, Array]:
    linked, first, targets, weights = links.compressed(size)
    order = np.argsort(nodes, kind="stable")
    degrees = degrees[order[nodes.searchsorted(linked, sorter=order)]]
    return linked, linked[mover.solve(Links(first, targets, weights).without_loops(), degrees)]


@local
def _degrees(block: Subgraph, directed: bool) -> Array:
    """By local index, the weight of the block's edges; if directed, of the leaving and entering."""
    keys, columns = block.edges.senders(), 1 + directed
    if directed:
        keys = 2 * keys + block.edges.backward
    sums = np.bincount(keys, Links.in_block(block).weights, block.size * columns)
    return sums.astype(np.float64).reshape(block.size, columns)


@local
@np.errstate(over="ignore")  # The run then starts again, at another scale.
def _shares(block: Subgraph, degrees: Array) -> tuple[float, float]:
    """The block's part of all weight, and its largest."""
    return float(degrees[:, 0].sum()), neighbors.largest_weight(block.edges)


@local
def _edges(block: Subgraph) -> EdgeList:
    return block.edge_list(values=Links.in_block(block).weights)


@local
def _inside(block: Subgraph, community: Array) -> Array:
    return Links.in_block(block).inside(community)
