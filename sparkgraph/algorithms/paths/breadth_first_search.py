"""Breadth-first search, one level a superstep."""

from __future__ import annotations

from typing import Any

import numpy as np
from pyspark.sql import DataFrame

from sparkgraph.algorithms.neighbors import NONE
from sparkgraph.algorithms.weights import Algorithm
from sparkgraph.graph import Graph, operation
from sparkgraph.programs.sources import required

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
    program = Algorithm(
        initial=lambda v: {"depth": np.where(v.source > 0, 0, NONE), "predecessor": NONE},
        scatter=lambda v: v.depth * v.vertex_count + v.position,
        combine=np.minimum,
        gather=lambda v, offer: {
            "depth": np.where(v.depth == NONE, v.superstep, v.depth),
            "predecessor": np.where(v.depth == NONE, offer % v.vertex_count, v.predecessor),
        },
        result=lambda v: {
            name: np.ma.masked_equal(v[name], NONE) for name in ("depth", "predecessor")
        },
        references=["predecessor"],
        sources=required(source),
        ceiling=np.iinfo(np.int64).max,
    )
    return graph.run(program).vertices
