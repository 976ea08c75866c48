"""Finds the bridges among a graph's links, in rounds that ignore its diameter.

A spanning forest, with a second one of the edges that it leaves, has the same bridges as all edges.
Each block keeps only those two of its own edges, and one task finishes if they all fit it.
Otherwise whole components are dealt out to the blocks, and those that are too large for that are
searched together, by an Euler tour.
"""

from __future__ import annotations

import numpy as np

from sparkgraph.algorithms.components import dealing
from sparkgraph.algorithms.components.forests import renumbered, smallest_joined, smallest_linked
from sparkgraph.algorithms.neighbors import NONE
from sparkgraph.algorithms.structure.euler_tour import uncrossed, uncrossed_together
from sparkgraph.algorithms.structure.links import Links
from sparkgraph.algorithms.structure.spanning import in_lightest_forest, joining
from sparkgraph.programs.operators import Operators, Subgraph, local
from sparkgraph.values.arrays import Array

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
    near, far = g.block.positions[links.near], g.block.positions[links.far]
    if g.blocks == 1:
        return _bridges(near, far)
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
    in_tree = in_lightest_forest(g, near, far, ())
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
