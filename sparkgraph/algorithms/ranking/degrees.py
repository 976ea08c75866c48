"""The number of edges at each vertex."""

from __future__ import annotations

from functools import partial

from pyspark.sql import DataFrame

from sparkgraph.graph import Graph, operation
from sparkgraph.programs.operators import Columns, OperatorProgram, Operators, View

__all__ = ["degrees"]


@operation
def degrees(graph: Graph) -> DataFrame:
    """How many edges meet each vertex: ``id``, ``degree``, ``in_degree``, ``out_degree``.

    Parallel edges count each, and a loop counts at both its ends. A lone vertex has zeros. In an
    undirected graph the three are equal.

    Example:
        >>> sorted(map(tuple, sg.degrees(sg.testing.graph(spark, [(1, 2), (2, 2)])).collect()))
        [(1, 1, 0, 1), (2, 3, 2, 1)]
    """
    return graph.run(OperatorProgram(partial(_degrees, graph.directed), View("none"))).vertices


def _degrees(directed: bool, g: Operators) -> Columns:
    """Blocks are built with their degrees, so nothing is sent."""
    entering, leaving = g.block.in_degree, g.block.out_degree
    both = entering + leaving
    if not directed:
        entering = leaving = both
    return {"degree": both, "in_degree": entering, "out_degree": leaving}
