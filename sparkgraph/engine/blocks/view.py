"""What a program sees of a graph."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from sparkgraph.engine.blocks.block import Adjacency
from sparkgraph.engine.blocks.chunks import Chunk


@dataclass(frozen=True)
class View:
    """A direction, columns and edge rewrites. Runs with equal views share their blocks.

    ``direction`` is "out", "in" or "all"; "undirected", which is "all" with each loop once; or
    "none", which leaves only the degrees.
    ``refine`` checks or rewrites each chunk of edges before they are moved, and ``rework`` each
    block's edges once they are in place. Blocks keep their mirrors' ids only with ``neighbor_ids``.
    A ``simple`` view has no loops, and one edge from a vertex to each neighbour, in id order.
    """

    direction: str = "out"
    directed: bool = True
    vertex_columns: tuple[str, ...] = ()
    edge_columns: tuple[str, ...] = ()
    refine: Callable[[Chunk], Chunk] | None = None
    rework: Callable[[Adjacency], Adjacency] | None = None
    neighbor_ids: bool = False
    simple: bool = False
    #: The bytes of one edge's columns after ``refine``, if that makes them smaller.
    refined_bytes: int | None = None
