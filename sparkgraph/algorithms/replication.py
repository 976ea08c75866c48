"""Decides whether every block gets a copy of the whole graph, for work that can be dealt out.

Sources, walkers and the columns of an embedding do not depend on each other. Where the graph fits a
task, each block takes a share of them and needs no exchange. Otherwise all blocks work together.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from sparkgraph.programs.operators import Operators
from sparkgraph.values.arrays import Array

#: The work may take this many bytes however little memory a task has left.
SPARE_BYTES = 16 << 20
#: What a task holds for each edge and each weight while it receives the whole graph; and what it
#: takes for each edge to put the hubs' edges in their places.
_EDGE_BYTES, _WEIGHT_BYTES, _HUB_EDGE_BYTES = 10, 32, 16


class Plan(NamedTuple):
    """Whether the graph is ``replicated``, and the bytes that the work may take in each task."""

    replicated: bool
    room: int


def plan(g: Operators, copy_bytes: int, least_bytes: int) -> Plan:
    """Replicate if a task can hold a copy of the graph, and the smallest batch of work with it."""
    replicated = g.fits(copy_bytes + least_bytes)
    return Plan(replicated, max(g.room - copy_bytes if replicated else g.room // 2, SPARE_BYTES))


def edges_bytes(g: Operators, weighted: bool) -> int:
    """The memory that a task needs in order to receive the edges of all blocks."""
    return g.edge_count * (_EDGE_BYTES + _WEIGHT_BYTES * weighted + _HUB_EDGE_BYTES * g.has_hubs)


def even_batches(sources: Array, width: int, threads: int) -> list[Array]:
    """Cut sources into batches of at most ``width``, equally many for each thread."""
    return np.array_split(sources, threads * math.ceil(len(sources) / width / threads) or 1)
