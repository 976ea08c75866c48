"""Bridges: the single links that hold a component together."""

from __future__ import annotations

from functools import partial

import numpy as np
from pyspark.sql import DataFrame

from sparkgraph.algorithms.structure import edge_rows, links
from sparkgraph.algorithms.structure.bridge_search import are_bridges, two_forests
from sparkgraph.graph import Graph, operation
from sparkgraph.programs.operators import Operators
from sparkgraph.values.arrays import Array

__all__ = ["bridges"]


@operation
def bridges(graph: Graph, *, multigraph: bool | None = None) -> DataFrame:
    """The edges without which their two ends would not be connected, with all their columns.

    Direction is ignored, and ``src`` and ``dst`` are as they were given. A loop is never a bridge.
    A bridge that is listed several times gives one row, from the smaller id if there is such a
    row. The answer is exact, and the supersteps do not depend on the graph's diameter.

    Args:
        graph: The graph.
        multigraph: Whether edges between the same two vertices back each other up, so that none is
            a bridge. By default they do, except that in a directed graph ``(a, b)`` and ``(b, a)``
            are one link that is listed both ways. That is ``networkx.bridges`` of
            ``graph.to_networkx().to_undirected()``. With True every edge counts, as in a
            ``networkx.MultiGraph`` of the edges. With False all edges between two vertices are one
            link, as in a ``networkx.Graph``: use it for pairs that may be repeated.

    Example:
        >>> kite = sg.testing.graph(spark, [(1, 2), (2, 3), (3, 1), (3, 4), (4, 3)])
        >>> sg.bridges(kite).collect()
        [Row(src=3, dst=4)]
        >>> sg.bridges(kite, multigraph=True).collect()
        []

    Tarjan and Vishkin, "An Efficient Parallel Biconnectivity Algorithm", 1985.
    """
    choose = partial(_bridges, links.counting(multigraph, graph.directed))
    return edge_rows.with_all_columns(
        graph, lambda plain, _: edge_rows.chosen_edges(plain, links.from_smaller_end, choose)
    )


def _bridges(count: np.ufunc, g: Operators) -> Array:
    kept = two_forests(g.block, links.links_of(g))
    return kept.edges[are_bridges(g, kept) & (count(kept.forward, kept.backward) == 1)]
