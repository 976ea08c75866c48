"""Raises modularity by moving nodes between communities, on a level that no one task can hold."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from sparkgraph.algorithms.communities.local_moves import Mover
from sparkgraph.algorithms.tallies import Links, added_up, deal_out, first_best
from sparkgraph.programs.operators import EdgeList, Operators, Subgraph, local
from sparkgraph.values.arrays import Array, begins_run
from sparkgraph.values.hashes import scramble

#: How often a block may move its own vertices between two exchanges.
LOCAL_SWEEPS = 2


class Groups(NamedTuple):
    """By local index, the position that names a vertex's node or community, and its degrees."""

    names: Array
    degrees: Array


def move_nodes(
    g: Operators,
    mover: Mover,
    vertices: Groups,
    nodes: Groups,
    communities: Groups,
    sweeps: int,
    few: float,
) -> tuple[Groups, int]:
    """Sweep until ``few`` vertices move. Gives the communities, and how often a vertex moved.

    A sweep moves a random half of the nodes and then the other, or neighbours would only swap.
    """
    block, moves, merged = g.block, 0, nodes is not vertices
    for sweep in range(sweeps):
        before, seed = moves, int(mover.fork(sweep).random.integers(2**62))
        for half in (0, 1):
            whole, spread = _half(block, nodes.names, seed, half, merged)
            found = communities.names[block.own].copy()
            if not merged:
                found = _move_in_block(block, mover.fork(sweep, half), nodes, communities, whole)
            if merged or g.has_hubs:
                found[spread[block.own]] = _choose_together(g, mover, nodes, communities, spread)
            moved = found != communities.names[block.own]
            communities = weighed(g, vertices, found)
            moves += g.iterate(moved)
        if moves - before <= few:
            break
    return communities, moves


def weighed(g: Operators, vertices: Groups, names: Array) -> Groups:
    """Group the vertices by the masters' ``names``, and add up each group's degrees."""
    totals = g.reduce_by_key(np.add, names, vertices.degrees[g.block.own])
    groups = Groups(g.block.by_local_index(names), g.block.by_local_index(totals))
    g.sync_mirrors(groups)
    return groups


def links_between(g: Operators, nodes: Groups) -> tuple[EdgeList, Array, Array]:
    """Each block's share of the links between nodes; and the linked nodes, with their degrees."""
    near, far, weights, names, degrees = _links(g.block, nodes)
    dealt = deal_out(g, near, far, weights)
    del near, far, weights
    return _edge_list(g.vertex_count, *dealt), names, degrees


@local
def _half(block: Subgraph, node: Array, seed: int, half: int, merged: bool) -> tuple[Array, Array]:
    """Masks of a half of the nodes: those whose edges lie in one block, and the others."""
    chosen, spread = scramble(node, seed) % 2 == half, block.full(merged)
    spread[block.hubs] = True
    return chosen & ~spread, chosen & spread


@local
def _move_in_block(
    block: Subgraph, mover: Mover, vertices: Groups, communities: Groups, allowed: Array
) -> Array:
    names, members, community = np.unique(communities.names, True, True)
    links, totals = Links.in_block(block).without_loops(), communities.degrees[members]
    community = community.astype(np.int32)
    mover.fork(block.number).move(links, vertices.degrees, community, totals, LOCAL_SWEEPS, allowed)
    return np.asarray(names[community[block.own]])


def _choose_together(
    g: Operators, mover: Mover, nodes: Groups, communities: Groups, chosen: Array
) -> Array:
    """The best community for the node of each chosen master, from its edges in all blocks."""
    dealt = deal_out(g, *_offers(g.block, mover, nodes, communities, chosen))
    slots, *bids = _bids(g.block, mover, nodes, communities, chosen, dealt)
    del dealt
    best: Array = g.request(g.block.owners(bids[0]), bids, _winners)[slots]
    return best


def _tallied(
    block: Subgraph, nodes: Groups, communities: Groups, rows: Array
) -> tuple[Array, Array, Array]:
    """The weights from some rows' nodes to communities, each of which a local index stands for."""
    found = (np.unique(each.names, True, True)[1:] for each in (nodes, communities))
    node, community = (members.astype(np.int32)[numbers] for members, numbers in found)
    near, far, weights = Links.in_block(block).between(rows, node, community)
    return near, far, weights


@local
def _offers(
    block: Subgraph, mover: Mover, nodes: Groups, communities: Groups, chosen: Array
) -> tuple[Array, Array, Array, Array]:
    """Pairs of a node and a community, with the block's weight between them, and the cost."""
    near, far, weights = _tallied(block, nodes, communities, np.flatnonzero(chosen))
    cost, to = mover.cost(nodes.degrees[near], communities.degrees[far]), communities.names[far]
    home = np.flatnonzero(to == communities.names[near])
    cost[home] = mover.cost_of_staying(nodes.degrees[near[home]], communities.degrees[far[home]])
    return nodes.names[near], to, weights, cost


@local
def _bids(
    block: Subgraph,
    mover: Mover,
    nodes: Groups,
    communities: Groups,
    chosen: Array,
    offers: tuple[Array, ...],
) -> tuple[Array, Array, Array, Array]:
    """Nodes, communities and gains: for the chosen masters to stay, and the best of the offers.

    Before those comes the index of each chosen master's own.
    """
    masters = np.flatnonzero(chosen[block.own]) + block.own.start
    names, members, slots = np.unique(nodes.names[masters], True, True)
    masters = masters[members]
    stay = -mover.cost_of_staying(nodes.degrees[masters], communities.degrees[masters])
    node, to, weights, cost = added_up(*offers)
    best = first_best(node, gain := weights - cost)
    to = np.append(communities.names[masters], to[best])
    return slots, np.append(names, node[best]), to, np.append(stay, gain[best])


def _winners(node: Array, community: Array, gain: Array) -> Array:
    """For each bid, the community with the highest gain for its node."""
    order = np.argsort(node, kind="stable")
    best = order[first_best(node[order], gain[order])]
    return np.asarray(community[best][node[best].searchsorted(node)])


@local
def _links(block: Subgraph, nodes: Groups) -> tuple[Array, Array, Array, Array, Array]:
    near, far, weights = _tallied(block, nodes, nodes, np.arange(block.size))
    linked = near[begins_run(near)]
    return nodes.names[near], nodes.names[far], weights, nodes.names[linked], nodes.degrees[linked]


@local
def _edge_list(vertex_count: int, near: Array, far: Array, weights: Array) -> EdgeList:
    near, far, weights = added_up(near, far, weights)
    firsts, kind = np.flatnonzero(begins_run(near)), np.int32 if vertex_count < 2**31 else np.int64
    return EdgeList(near[firsts], np.diff(firsts, append=len(near)), far.astype(kind), weights)
