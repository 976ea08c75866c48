"""Breadth-first search: the search for shortest paths, with every edge counting 1."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
from pyspark.sql import DataFrame

from sparkgraph.algorithms import neighbors
from sparkgraph.algorithms.neighbors import NONE
from sparkgraph.algorithms.paths.predecessors import NOBODY, smallest_senders, tight_edges
from sparkgraph.algorithms.paths.search import rows_of, search
from sparkgraph.arguments import require_count
from sparkgraph.graph import Graph, operation
from sparkgraph.programs.operators import Columns, OperatorProgram, Operators, local
from sparkgraph.programs.sources import Sources
from sparkgraph.programs.vertex_sets import vertex_set
from sparkgraph.values.arrays import Array

__all__ = ["breadth_first_search"]


@operation
def breadth_first_search(graph: Graph, source: Any, *, max_depth: int | None = None) -> DataFrame:
    """The fewest edges from a source to each vertex: ``id``, ``depth``, ``predecessor``.

    Both are null where no path leads, and a source has no predecessor. The predecessor is the
    smallest id one level up that has an edge to the vertex.

    Args:
        graph: The graph.
        source: An id, a list of ids, a DataFrame with ``id``, or a Column that picks vertices.
            The search starts from all at once.
        max_depth: Both columns are null for the vertices beyond this depth.

    Example:
        >>> chain = sg.testing.graph(spark, [(1, 2), (2, 3)])
        >>> sorted(map(tuple, sg.breadth_first_search(chain, 2).collect()))
        [(1, None, None), (2, 0, None), (3, 1, 2)]

    Moore, "The Shortest Path Through a Maze", 1959.
    """
    require_count("max_depth", max_depth, least=0)
    sources = vertex_set(graph, source)
    algorithm = partial(_depths, sources, max_depth)
    view = neighbors.view("out" if graph.directed else "all", None)
    return graph.run(OperatorProgram(algorithm, view, ("predecessor",), sets=[sources])).vertices


def _depths(sources: Sources, max_depth: int | None, g: Operators) -> Columns:
    block = g.block
    depth = search(g, (rows_of(block, sources), 0), block.edges, g.edge_count, farthest=max_depth)
    tight, depth = tight_edges(block.edges, depth), depth[block.own]
    predecessor = smallest_senders(g, tight)
    del tight
    return _columns(depth, predecessor[block.own])


@local
def _columns(depth: Array, predecessor: Array) -> Columns:
    depth = np.where(depth < np.inf, depth, NONE).astype(np.int64)
    return {
        "depth": np.ma.masked_equal(depth, NONE),
        "predecessor": np.ma.masked_equal(predecessor, NOBODY),
    }
