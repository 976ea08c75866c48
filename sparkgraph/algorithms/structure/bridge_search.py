"""Finds the bridges among a graph's links, in rounds that ignore its diameter.

A spanning forest, with a second one of the edges that it leaves, has the same bridges as all edges.
Each block keeps only those two of its own edges, and cuts their cycles down to the vertices that
matter elsewhere. One task finishes if the rest fits it. Otherwise whole components are dealt out to
the blocks, and those that are too large for that are searched together, by an Euler tour.
"""

from __future__ import annotations

import numpy as np

from sparkgraph.algorithms.components import dealing
from sparkgraph.algorithms.components.forests import renumbered, smallest_joined, smallest_linked
from sparkgraph.algorithms.neighbors import NONE
from sparkgraph.algorithms.replication import SPARE_BYTES
from sparkgraph.algorithms.structure.euler_tour import uncrossed, uncrossed_together
from sparkgraph.algorithms.structure.links import Links
from sparkgraph.algorithms.structure.spanning import in_lightest_forest, joining
from sparkgraph.programs.operators import Operators, Subgraph, local
from sparkgraph.values.arrays import Array, begins_run

#: What finishing in one task takes for each edge.
EDGE_BYTES = 200


@local
def two_forests(block: Subgraph, links: Links) -> Links:
    """The links of a spanning forest, and those of a forest of the others."""
    kept = joining(links.near, links.far, block.size)
    others = ~kept
    kept[others] = joining(links.near[others], links.far[others], block.size)
    return Links(*(each[kept] for each in links))


def are_bridges(g: Operators, links: Links, groups: Array | None = None) -> Array:
    """Which of all blocks' links are bridges, if each counts as one edge.

    ``groups`` may give each link a position that is the same throughout its component.
    """
    if g.blocks == 1:
        return _bridges(links.near, links.far)
    near, far, origin, is_link = _shrunk(g.block, links, max(g.room // 2, SPARE_BYTES))
    found = np.zeros_like(links.near, bool)
    among_rest = _between_blocks(g, near, far, None if groups is None else groups[origin])
    found[origin[is_link]] = among_rest[is_link]
    return found


@local
def _shrunk(block: Subgraph, links: Links, room: int) -> tuple[Array, Array, Array, Array]:
    """Fewer edges between positions, with the same bridges, if finding them fits the room.

    A part that the block's own cycles hold together becomes a ring, through its vertices that
    other edges may touch. With each edge come a link of its component, and whether it is that one.
    """
    near, far = links.near, links.far
    is_open = _bridges(near, far) if EDGE_BYTES * len(near) <= room else np.ones(len(near), bool)
    kept, closed = np.flatnonzero(is_open), np.flatnonzero(~is_open)
    part, link = smallest_joined(near[closed], far[closed], block.size), block.full(NONE, np.int32)
    link[part[near[closed]]] = closed
    touched = _shared(block)
    touched[near[kept]] = touched[far[kept]] = True
    ring, following = _rings(np.flatnonzero(touched & (link[part] != NONE)), part)
    near, far = np.append(near[kept], ring), np.append(far[kept], following)
    origin = np.append(kept, link[part[ring]]).astype(np.int32)
    return block.positions[near], block.positions[far], origin, np.arange(len(near)) < len(kept)


def _shared(block: Subgraph) -> Array:
    """Which local indices other blocks have too."""
    shared = ~block.inner()
    for rows in block.edges.routing_table.values():
        shared[block.own][rows] = True
    return shared


def _rings(vertices: Array, part: Array) -> tuple[Array, Array]:
    """The edges of a ring through each part's vertices, the smaller end first. None is a loop."""
    vertices = vertices[np.argsort(part[vertices], kind="stable")]
    begins, following = begins_run(part[vertices]), np.roll(vertices, -1)
    following[np.roll(begins, -1)] = vertices[begins]
    ends = np.sort([vertices, following], axis=0)[:, vertices != following]
    return ends[0], ends[1]


def _between_blocks(g: Operators, near: Array, far: Array, groups: Array | None) -> Array:
    """Which of all blocks' edges are bridges. They may be parallel."""
    found, roots = np.zeros_like(near, bool), None
    rows = np.flatnonzero(~found)
    while not g.fits(EDGE_BYTES * g.iterate(rows)):
        if roots is not None:
            found[rows] = _together(g, near, far, roots)
            return found
        if groups is None:
            groups = roots = g.lookup(smallest_linked(g, near, far), near)
        homes = dealing.homes(g, groups, EDGE_BYTES)
        dealt, large = homes != NONE, homes == NONE
        found[rows[dealt]] = g.request(homes[dealt], [near[dealt], far[dealt]], _bridges)
        rows, near, far, groups = rows[large], near[large], far[large], None
        roots = None if roots is None else roots[large]
    found[rows] = g.request(np.zeros_like(near), [near, far], _bridges)
    return found


def _together(g: Operators, near: Array, far: Array, roots: Array) -> Array:
    """Find bridges with all blocks. ``roots`` has the smallest position in each component."""
    near, far = _rooted(near, roots), _rooted(far, roots)
    # The weights tell apart the parallel edges of different blocks.
    in_tree = in_lightest_forest(g, near, far, [np.full_like(near, g.block.number, np.int32)])
    found = np.zeros_like(in_tree)
    found[in_tree] = uncrossed_together(g, near, far, in_tree)
    return found


@local
def _rooted(ends: Array, roots: Array) -> Array:
    """Makes every component's root into vertex 0. That joins them all, and changes no bridge."""
    return np.where(ends == roots, 0, ends)


@local
def _bridges(near: Array, far: Array) -> Array:
    a, b, known = renumbered(near, far)
    in_tree = joining(a, b, len(known))
    roots = smallest_joined(a[in_tree], b[in_tree], len(known))[a]
    found = np.zeros_like(in_tree)
    found[in_tree] = uncrossed(_rooted(a, roots), _rooted(b, roots), in_tree, len(known))
    return found
