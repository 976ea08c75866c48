"""Core numbers by peeling: remove the vertices of least degree, again and again.

A graph that does not fit one task is shrunk first. Every vertex has an estimate that is never too
low. In each round a block peels its masters, while the mirrors leave at their estimates. The lowest
estimate that has fallen in a round is a *floor*: none can fall below it later. So only the vertices
above the floor are left to peel.

A round peels a chain with scattered ids by only a few vertices, so now and then whole chains fall.
"""

from __future__ import annotations

import numpy as np
from pyspark.sql import DataFrame

from sparkgraph.algorithms import neighbors
from sparkgraph.algorithms.components.forests import smallest_connected
from sparkgraph.algorithms.structure.peeling import peel
from sparkgraph.algorithms.tallies import tally
from sparkgraph.arguments import require_choice
from sparkgraph.graph import Graph, operation
from sparkgraph.programs.operators import (
    Columns,
    EdgeList,
    OperatorProgram,
    Operators,
    Subgraph,
    local,
)
from sparkgraph.values.arrays import Array, by_row, group

__all__ = ["core_number"]

#: The floor after a round in which no estimate fell.
SETTLED = np.iinfo(np.int32).max
#: What finishing in one task takes for each edge, without and with hubs, and for each vertex.
EDGE_BYTES, EDGE_BYTES_WITH_HUBS, VERTEX_BYTES = 14, 28, 80
#: Chains fall once in so many rounds, which take about as long as finding them does.
CHAIN_ROUNDS = 64


@operation
def core_number(graph: Graph, *, multigraph: bool = False) -> DataFrame:
    """The largest ``k`` for which each vertex lies in the ``k``-core: ``id``, ``core``.

    That core is what is left when vertices with fewer than ``k`` neighbours are removed, again
    and again. Direction is ignored. So are parallel edges and loops, unless ``multigraph`` counts
    every edge, and a loop twice.

    Example:
        >>> kite = sg.testing.graph(spark, [(1, 2), (2, 3), (3, 1), (3, 4)])
        >>> sorted(map(tuple, sg.core_number(kite).collect()))
        [(1, 2), (2, 2), (3, 2), (4, 1)]

    Montresor, De Pellegrini and Miorandi, "Distributed k-Core Decomposition", 2011.
    """
    require_choice("multigraph", multigraph, (True, False))
    view = neighbors.view("all", None) if multigraph else neighbors.simple_view("all")
    return graph.run(OperatorProgram(_cores, view, mirror_bytes=32)).vertices


def _cores(g: Operators) -> Columns:
    block, edge_bytes = g.block, EDGE_BYTES_WITH_HUBS if g.has_hubs else EDGE_BYTES

    def fits(edge_count: int) -> bool:
        return not edge_count or g.fits(edge_bytes * edge_count + VERTEX_BYTES * g.vertex_count)

    core, floor, rounds, edge_count = np.diff(block.edges.first), 0, 0, g.edge_count
    if not fits(edge_count):
        if g.has_hubs:
            g.reduce_to_masters(np.add, core, block.hubs)
        g.sync_mirrors(core)
        around_hubs = g.send(*_around_hubs(block, core))
    while not fits(edge_count):
        dropped = _drop_chains(g, core) if (rounds + 1) % CHAIN_ROUNDS == 0 else None
        fallen = _lower(block, core, dropped, *around_hubs)
        left, lowest = _above(block, core, floor).sum(), core[fallen].min(initial=SETTLED)
        around_hubs = g.send(*_around_hubs(block, core))
        g.sync_mirrors(core, fallen)
        [floors] = g.all_gather(lowest.reshape(1))
        edge_count, rounds = g.iterate(left), rounds + 1
        floor = floors.min()
    found = np.zeros_like(g.masters)
    if edge_count:
        rows, cores = g.in_one_task(
            _finish,
            block.edge_list(_above(block, core, floor) if rounds else None),
            vertex_count=g.vertex_count,
        )
        found[rows] = cores
    return {"core": np.maximum(found, np.minimum(core[block.own], floor))}


def _drop_chains(g: Operators, core: Array) -> Array:
    """Lower whole chains by one. Gives the masters and mirrors that fell.

    A vertex keeps its estimate ``k`` while ``k`` neighbours have as much. A *chain* is a connected
    set of vertices with the same estimate and no such neighbour to spare: if one falls, all do.
    """
    block, spare = g.block, _spare_neighbors(g.block, core)
    g.sync_mirrors(in_chain := block.by_local_index(spare <= 0))
    chains = smallest_connected(g, _along_chains(block, core, in_chain))
    falls = block.by_local_index(g.reduce_by_key(np.minimum, chains, spare) < 0)
    core[falls] -= 1
    return g.sync_mirrors(core, falls)


@local
def _spare_neighbors(block: Subgraph, core: Array) -> Array:
    """By row, how many more neighbours than it needs have a master's estimate. A hub has some."""
    edges = block.edges
    enough = core[edges.targets] >= np.repeat(core, np.diff(edges.first))
    spare = by_row(np.add, edges.first, enough.astype(np.int32)) - core
    spare[block.hubs] = 1
    return np.asarray(spare[block.own])


@local
def _along_chains(block: Subgraph, core: Array, in_chain: Array) -> Array:
    """Which edges lie within a chain."""
    level, edges = np.where(in_chain, core, -1), block.edges
    near = np.repeat(level, np.diff(edges.first))
    return np.asarray((near >= 0) & (near == level[edges.targets]))


def _finish(edges: EdgeList, vertex_count: int) -> tuple[Array, Array]:
    vertices, first, targets, _ = edges.compressed(vertex_count)
    return vertices, peel(first, targets, np.diff(first))


@local
def _above(block: Subgraph, core: Array, floor: int) -> Array:
    """Which edges have both ends above the floor."""
    above = core > floor
    return np.asarray(np.repeat(above, np.diff(block.edges.first)) & above[block.edges.targets])


@local
def _around_hubs(block: Subgraph, core: Array) -> tuple[Array, Array, Array]:
    """The hubs' positions, the estimates of their neighbours here, and how many have each."""
    edges, counts = block.edges, block.edges.counts(block.hubs)
    around = core[edges.targets[edges.indices(block.hubs, counts)]]
    hubs, estimates, many = tally(counts, around, np.ones(len(around), np.int32))
    return block.positions[block.hubs[hubs]], estimates, many


@local
def _lower(
    block: Subgraph, core: Array, dropped: Array | None, hubs: Array, estimates: Array, many: Array
) -> Array:
    """Lower the masters' estimates as far as the block can. Gives those that fell, or ``dropped``.

    A hub falls to the largest ``k`` for which ``k`` neighbours have an estimate of at least ``k``.
    """
    before, edges = core.copy(), block.edges
    for hub in np.unique(hubs):
        around = np.flatnonzero(hubs == hub)
        around = around[np.argsort(-estimates[around])]
        supported = np.minimum(estimates[around], np.cumsum(many[around])).max()
        core[block.own][hub] = min(core[block.own][hub], supported)
    counts = np.diff(edges.first)
    peeled = counts > 0
    peeled[block.hubs] = False
    kept = np.repeat(peeled, counts) if len(block.hubs) else slice(None)
    first, _, senders = group(edges.targets[kept], block.size, edges.senders()[kept])
    np.minimum(core, peel(first, senders, np.where(peeled, counts, core)), out=core)
    fallen = np.flatnonzero(core < before)
    return fallen if dropped is None else np.union1d(fallen, dropped)
