"""Finds the bridges among a spanning tree's edges by an Euler tour, as Tarjan and Vishkin do.

The tour walks round the tree from vertex 0, along each edge once in each direction: edge ``i`` has
the *arcs* ``2 * i`` and ``2 * i + 1``. An arc's *place* counts from the tour's end, and a vertex
has the place of any arc that leaves it. The subtree below an edge then has the places from that of
its one arc up to, but without, that of its other. The edge is a bridge if none of the edges outside
the tree, the *chords*, leads from those places to any other.
"""

from __future__ import annotations

import numpy as np

from sparkgraph.algorithms.neighbors import NONE
from sparkgraph.algorithms.structure.list_ranking import distances_to_end, from_the_end
from sparkgraph.programs.combine import Messages, combine
from sparkgraph.programs.operators import Operators, local
from sparkgraph.values.arrays import Array, begins_run, group

#: The least of no numbers.
NOTHING = np.iinfo(np.int64).max


def uncrossed(near: Array, far: Array, in_tree: Array, size: int) -> Array:
    """Which of the tree's edges are bridges, where one task has all edges."""
    tails = _both_ends(near, far, in_tree)
    following = _across(_around(tails)[0])
    places, of_vertices = np.empty(len(tails), np.int32), np.empty(size, np.int32)
    places[from_the_end(following)] = np.arange(len(tails))
    of_vertices[tails] = places
    at, *reach = _reach(of_vertices[_both_ends(near, far, ~in_tree)], len(tails))
    begins, ends = _subtrees(places)
    bounds = (_minima(_table(at, each, len(tails)), begins, ends) for each in reach)
    return _is_closed(begins, ends, *bounds)


def uncrossed_together(g: Operators, near: Array, far: Array, in_tree: Array) -> Array:
    """Which of the tree's edges are bridges, where the edges are spread over the blocks.

    Arcs stay with their edge, so a hub's are spread too. Places ``2 * p`` and ``2 * p + 1`` belong
    to the block that owns position ``p``.
    """
    tails = _both_ends(near, far, in_tree)
    numbers = _numbers(tails, g.block.number, g.blocks)
    around, firsts, lasts = _around(tails)
    vertices, around = tails[firsts], numbers[around]
    around[lasts] = g.request(vertices % g.blocks, [vertices, numbers[firsts]], _in_next_block)
    places = distances_to_end(g, numbers, _across(around), count := g.iterate(tails))
    of_vertices = np.zeros_like(g.masters)
    rows, some = g.send(vertices, places[firsts])
    of_vertices[rows] = some
    at, *reach = _reach(g.lookup(of_vertices, _both_ends(near, far, ~in_tree)), count)
    rows, odd, *reach = g.send(at // 2, at % 2, *reach)
    begins, ends = _subtrees(places)
    tables = [_table(2 * rows + odd, each, 2 * g.masters.size) for each in reach]
    return _is_closed(begins, ends, *_minima_together(g, tables, begins, ends))


def _minima_together(g: Operators, tables: list[Array], begins: Array, ends: Array) -> list[Array]:
    """The minima over ranges of places: in the blocks where they begin and end, and between."""
    starts = 2 * g.block.starts
    first, last = g.block.owners(begins // 2), g.block.owners((ends - 1) // 2)
    owners = np.append(first, last)
    ranges = [np.tile(each, 2) - starts[owners] for each in (begins, ends)]
    of_blocks = g.all_gather(*(table.min(initial=NOTHING, keepdims=True) for table in tables))
    at_ends = g.request(owners, ranges, _minima_of_parts, tables)
    return [
        np.minimum(at_ends[n].reshape(2, -1).min(axis=0), _minima(whole, first + 1, last))
        for n, whole in enumerate(of_blocks)
    ]


def _minima_of_parts(tables: list[Array], begins: Array, ends: Array) -> tuple[Array, ...]:
    return tuple(_minima(each, begins.clip(0), ends.clip(None, len(each))) for each in tables)


@local
def _both_ends(near: Array, far: Array, wanted: Array) -> Array:
    return np.column_stack([near[wanted], far[wanted]]).ravel()


@local
def _across(values: Array) -> Array:
    """For each end of an edge, the value at its other end."""
    return values.reshape(-1, 2)[:, ::-1].ravel()


@local
def _numbers(tails: Array, block: int, blocks: int) -> Array:
    return np.arange(len(tails)) * blocks + block


@local
def _around(tails: Array) -> tuple[Array, Array, Array]:
    """For each arc, the next that leaves the same vertex; and each vertex's first and last arc.

    After the last comes the first again, except at vertex 0, where the tour ends.
    """
    order = np.argsort(tails)
    begins = begins_run(tails[order])
    firsts, lasts, around = order[begins], order[np.roll(begins, -1)], np.empty_like(order)
    around[order] = np.roll(order, -1)
    around[lasts] = np.where(tails[firsts] == 0, NONE, firsts)
    return around, firsts, lasts


def _in_next_block(vertices: Array, firsts: Array) -> Array:
    """Joins the arcs that leave a vertex in several blocks into one circle."""
    return np.asarray(np.append(firsts, NONE)[_around(vertices)[0]])


@local
def _subtrees(places: Array) -> tuple[Array, Array]:
    return np.minimum(places[::2], places[1::2]), np.maximum(places[::2], places[1::2])


@local
def _reach(ends: Array, count: int) -> tuple[Array, Array, Array]:
    """The places where chords end, the least place that each leads to, and minus the greatest."""
    at, [least] = combine(np.minimum, Messages(ends, (others := _across(ends),)), count)
    return at, least, -combine(np.maximum, Messages(ends, (others,)), count).fields[0]


@local
def _table(at: Array, values: Array, size: int) -> Array:
    at, [least] = combine(np.minimum, Messages(at, (values,)), size)
    table = np.full(size, NOTHING)
    table[at] = least
    return table


@local
def _minima(values: Array, begins: Array, ends: Array) -> Array:
    """The least value in each range. Two runs whose length is a power of two cover it."""
    found, powers = np.full(len(begins), NOTHING), np.frexp((ends - begins).clip(0))[1]
    first, order, _ = group(powers, count := int(powers.max(initial=0)) + 1, powers)
    for power in range(1, count):
        rows, length = order[first[power] : first[power + 1]], 1 << (power - 1)
        found[rows] = np.minimum(values[begins[rows]], values[ends[rows] - length])
        values = np.minimum(values[:-length], values[length:])
    return found


@local
def _is_closed(begins: Array, ends: Array, least: Array, minus_greatest: Array) -> Array:
    return np.asarray((least >= begins) & (-minus_greatest < ends))
