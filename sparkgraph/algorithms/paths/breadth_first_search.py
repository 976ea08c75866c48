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
from sparkgraph.graph import Graph, operation
from sparkgraph.programs.operators import Columns, OperatorProgram, Operators, local
from sparkgraph.programs.sources import Sources, required
from sparkgraph.values.arrays import Array

__all__ = ["breadth_first_search"]


@operation
def breadth_first_search(graph: Graph, source: Any) -> DataFrame:
    """The fewest edges from a source to each vertex: ``id``, ``depth``, ``predecessor``.

    Both are null where no path leads, and a source has no predecessor. The predecessor is the
    smallest id one level up that has an edge to the vertex.

    Args:
        graph: The graph.
        source: An id, or a list of ids to search from all at once.

    Example:
        >>> chain = sg.testing.graph(spark, [(1, 2), (2, 3)])
        >>> sorted(map(tuple, sg.breadth_first_search(chain, 2).collect()))
        [(1, None, None), (2, 0, None), (3, 1, 2)]

    Moore, "The Shortest Path Through a Maze", 1959.
    """
    algorithm = partial(_depths, Sources.of(required(source), graph.id_type))
    view = neighbors.view("out" if graph.directed else "all", None)
    return graph.run(OperatorProgram(algorithm, view, references=("predecessor",))).vertices


def _depths(sources: Sources, g: Operators) -> Columns:
    block = g.block
    depth = search(g, (rows_of(block, sources), 0), block.edges, g.edge_count)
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
