"""Deals out whole groups of edges, such as components, so that one block can finish each."""

from __future__ import annotations

import numpy as np

from sparkgraph.algorithms.neighbors import NONE
from sparkgraph.programs.operators import Operators, local
from sparkgraph.values.arrays import Array
from sparkgraph.values.hashes import scramble

#: A group may take this share of a task's room, so that a block can bear several large ones.
SHARE = 1 / 8


def homes(g: Operators, groups: Array, edge_bytes: int) -> Array:
    """For each edge, the block that is to get all of its group, or ``NONE`` if that is too large.

    A group is named by a position.
    """
    sizes = g.reduce_by_key(np.add, groups, np.ones_like(groups))
    return _homes(groups, sizes <= g.room * SHARE / edge_bytes, g.blocks)


@local
def _homes(groups: Array, small: Array, blocks: int) -> Array:
    return np.where(small, scramble(groups, 0) % blocks, NONE).astype(np.int32)
