"""Weighted shortest paths: first the distances, and then a choice among equally short paths."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from operator import add, or_
from typing import Any

import numpy as np
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql.types import DoubleType, FloatType

from sparkgraph.algorithms import neighbors
from sparkgraph.algorithms.computed_weights import Weight, computed
from sparkgraph.algorithms.paths.predecessors import (
    NOBODY,
    smallest_senders,
    tight_edges,
    tree_edges,
)
from sparkgraph.algorithms.paths.search import NegativeCycle, rows_of, search
from sparkgraph.algorithms.sums import Exact, Generous, summed
from sparkgraph.algorithms.weights import (
    ANY,
    UNWEIGHTED,
    Retry,
    Weights,
    as_distances,
    expected_column,
    retrying,
)
from sparkgraph.graph import Graph, operation
from sparkgraph.programs.operators import (
    Adjacency,
    Columns,
    OperatorProgram,
    Operators,
    Subgraph,
    local,
)
from sparkgraph.programs.sources import Sources
from sparkgraph.programs.vertex_sets import vertex_set
from sparkgraph.values.arrays import Array
from sparkgraph.values.conversion import show

__all__ = ["shortest_paths"]


@operation
@computed("weight")
def shortest_paths(graph: Graph, source: Any, *, weight: Weight = None) -> DataFrame:
    """The shortest path from a source to each vertex: ``id``, ``distance``, ``predecessor``.

    Both are null where no path leads, and a source has no predecessor. Of equally short paths the
    one with the fewest edges wins, then the one with the smallest predecessor. Weights may be
    negative, but a negative cycle that a source reaches is an error; in an undirected graph every
    negative edge is such a cycle. A cycle that is negative only by the rounding of its weights,
    such as 0.3, -0.1 and -0.2, is none. Integers and decimals are added and compared exactly. A
    distance that does not fit a double is an error.

    Args:
        graph: The graph.
        source: An id, a list of ids, a DataFrame with ``id``, or a Column that picks vertices.
            Each path starts at the nearest of them.
        weight: An edge column of finite numbers. The default is the column ``weight``, or 1 for
            every edge if they have no numeric column.

    Example:
        >>> roads = sg.testing.graph(spark, [("a", "b", 5), ("a", "c", 1), ("c", "b", 1)])
        >>> sorted(map(tuple, sg.shortest_paths(roads, "a").collect()))
        [('a', 0.0, None), ('b', 2.0, 'c'), ('c', 1.0, 'a')]

    Bellman, "On a Routing Problem", 1958.
    """
    first = lengths(graph, weight)
    return retrying(partial(afresh, graph, vertex_set(graph, source)), first)


def lengths(graph: Graph, weight: Weight) -> Weights | None:
    """The lengths of edges on shortest paths: the named column, or else the expected one."""
    if weight is None:
        instead = "count edges with breadth-first search"
        weight = expected_column(graph.edge_schema, "weight", ["weight"], instead)
    return summed(graph.edge_schema, weight, ANY)


def afresh(graph: Graph, sources: Sources, weights: Weights | None) -> DataFrame:
    """Compute shortest paths from nothing, adding lengths in the way that ``weights`` says."""
    sums = weights or UNWEIGHTED
    program = OperatorProgram(
        partial(_from_sources, sources, sums),
        neighbors.view("out" if graph.directed else "all", weights),
        references=("predecessor",),
        edge_bytes=sums.extra_bytes,
        vertex_bytes=4 * sums.extra_bytes,
        sets=[sources],
    )
    try:
        return graph.run(program).vertices
    except NegativeCycle:
        floats = isinstance(graph.edge_schema[sums.column].dataType, FloatType | DoubleType)
        if floats and type(sums) is Exact:  # The weights' own rounding may be the cause.
            raise Retry(Generous.like(sums)) from None
        raise


def _from_sources(sources: Sources, sums: Weights, g: Operators) -> Columns:
    return paths(g, sources, sums, (rows_of(g.block, sources), sums.zero))


def paths(
    g: Operators,
    sources: Sources,
    sums: Weights,
    starts: tuple[Array, Any],
    known_hops: Callable[[Adjacency, Array], tuple[Array, Array]] | None = None,
) -> Columns:
    """The shortest paths, given some rows and the length of a path to each.

    ``known_hops(tight, roots)`` may give the like for paths of tight edges that each count 1.
    """
    block = g.block
    signed = not sums.rounds and g.aggregate(or_, _has_negative(block))
    distance = search(g, starts, block.edges, g.edge_count, sums, signed=signed)
    tight, distance = tight_edges(block.edges, distance, sums), distance[block.own]
    roots, ends = _roots_and_ends(sums, distance, rows_of(block, sources))
    predecessor = smallest_senders(g, tight)
    tight_count, ends = g.aggregate(add, tight.targets.size, ends)
    if tight_count > ends:  # Some paths tie. Those with the fewest edges win.
        del predecessor
        starts = (roots, 0) if known_hops is None else known_hops(tight, roots)
        tight = tight_edges(tight, search(g, starts, tight, tight_count))
        predecessor = smallest_senders(g, tight)
    if isinstance(sums, Generous):  # It has chosen the paths. Add up what they truly weigh.
        g.sync_mirrors(predecessor)
        sums, tree = Exact.like(sums), tree_edges(block, block.edges, predecessor)
        distance = search(g, (roots, sums.zero), tree, ends, sums)[block.own]
    return _columns(block, sums, distance, predecessor[block.own])


@local
def _has_negative(block: Subgraph) -> bool:
    return bool((pc.min(block.edges.columns["weight"]).as_py() or 0) < 0)


@local
def _roots_and_ends(sums: Weights, distance: Array, sources: Array) -> tuple[Array, int]:
    """The sources to which no negative path leads, and how many other masters have a path."""
    reached, roots = distance < sums.infinity, sources[distance[sources] == sums.zero]
    sums.check(distance, reached)
    return roots, int(reached.sum()) - len(roots)


@local
def _columns(block: Subgraph, sums: Weights, distance: Array, predecessor: Array) -> Columns:
    distances = as_distances(sums, distance, lambda row: f"to vertex {show(block.ids, row)}")
    return {
        "distance": np.ma.masked_equal(distances, np.inf),
        "predecessor": np.ma.masked_equal(predecessor, NOBODY),
    }
