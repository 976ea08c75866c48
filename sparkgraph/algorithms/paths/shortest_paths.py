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
from sparkgraph.algorithms.paths.predecessors import (
    NOBODY,
    smallest_senders,
    tight_edges,
    tree_edges,
)
from sparkgraph.algorithms.paths.search import NegativeCycle, at_sources, search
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
from sparkgraph.programs.operators import Columns, OperatorProgram, Operators, Subgraph, local
from sparkgraph.programs.sources import Sources, required
from sparkgraph.values.arrays import Array
from sparkgraph.values.conversion import show

__all__ = ["shortest_paths"]


@operation
def shortest_paths(graph: Graph, source: Any, *, weight: str | None = None) -> DataFrame:
    """The shortest path from a source to each vertex: ``id``, ``distance``, ``predecessor``.

    Both are null where no path leads, and a source has no predecessor. Of equally short paths the
    one with the fewest edges wins, then the one with the smallest predecessor. Weights may be
    negative, but a negative cycle that a source reaches is an error; in an undirected graph every
    negative edge is such a cycle. A cycle that is negative only by the rounding of its weights,
    such as 0.3, -0.1 and -0.2, is none. Integers and decimals are added and compared exactly. A
    distance that does not fit a double is an error.

    Args:
        graph: The graph.
        source: An id, or a list of ids for the paths from the nearest of them.
        weight: An edge column of finite numbers. The default is the column ``weight``, or 1 for
            every edge if they have no numeric column.

    Example:
        >>> roads = sg.testing.graph(spark, [("a", "b", 5), ("a", "c", 1), ("c", "b", 1)])
        >>> sorted(map(tuple, sg.shortest_paths(roads, "a").collect()))
        [('a', 0.0, None), ('b', 2.0, 'c'), ('c', 1.0, 'a')]

    Bellman, "On a Routing Problem", 1958.
    """
    first = lengths(graph, weight)
    return retrying(partial(afresh, graph, Sources.of(required(source), graph.id_type)), first)


def lengths(graph: Graph, weight: str | None) -> Weights | None:
    """The lengths of edges on shortest paths: the named column, or else the expected one."""
    if weight is None:
        instead = "count edges with breadth-first search"
        weight = expected_column(graph.edge_schema, "weight", ["weight"], instead)
    return summed(graph.edge_schema, weight, ANY)


def afresh(graph: Graph, sources: Sources, weights: Weights | None) -> DataFrame:
    """The shortest paths in one arithmetic."""
    sums = weights or UNWEIGHTED
    program = OperatorProgram(
        partial(_from_sources, sources, sums),
        neighbors.view("out" if graph.directed else "all", weights),
        references=("predecessor",),
        edge_bytes=sums.extra_bytes,
        vertex_bytes=4 * sums.extra_bytes,
    )
    try:
        return graph.run(program).vertices
    except NegativeCycle:
        floats = isinstance(graph.edge_schema[sums.column].dataType, FloatType | DoubleType)
        if floats and type(sums) is Exact:  # The weights' own rounding may be the cause.
            raise Retry(Generous.like(sums)) from None
        raise


def _from_sources(sources: Sources, sums: Weights, g: Operators) -> Columns:
    return paths(g, sources, sums, at_sources(g.block, sources, sums))


def paths(
    g: Operators,
    sources: Sources,
    sums: Weights,
    distance: Array,
    known_hops: Callable[[Any, Array], Array] | None = None,
) -> Columns:
    """The shortest paths, given the lengths of some paths.

    ``known_hops(tight, roots)`` may say how many edges some paths along the tight edges have.
    """
    block = g.block
    signed = not sums.rounds and g.aggregate(or_, _has_negative(block))
    search(g, distance, block.edges, g.edge_count, sums, signed=signed)
    tight, roots = tight_edges(block.edges, distance, sums), _roots(block, sources, sums, distance)
    predecessor = smallest_senders(g, tight)
    tight_count, ends = g.aggregate(add, *_counts(block, tight, sums, distance, roots))
    if tight_count > ends:  # Some paths tie. Those with the fewest edges win.
        del predecessor
        hops = np.where(roots, 0, np.inf) if known_hops is None else known_hops(tight, roots)
        search(g, hops, tight, tight_count)
        predecessor = smallest_senders(g, tight_edges(tight, hops))
    if isinstance(sums, Generous):  # It has chosen the paths. Add up what they truly weigh.
        g.sync_mirrors(predecessor)
        sums, distance = Exact.like(sums), np.where(roots, sums.zero, sums.infinity)
        search(g, distance, tree_edges(block, block.edges, predecessor), ends, sums)
    return _columns(block, sums, distance[block.own], predecessor[block.own])


@local
def _has_negative(block: Subgraph) -> bool:
    return bool((pc.min(block.edges.columns["weight"]).as_py() or 0) < 0)


@local
def _roots(block: Subgraph, sources: Sources, sums: Weights, distance: Array) -> Array:
    """Where paths begin: at the sources, unless a negative path leads to one from another."""
    return np.asarray((at_sources(block, sources) == 0) & (distance == sums.zero))


@local
def _counts(
    block: Subgraph, tight: Any, sums: Weights, distance: Array, roots: Array
) -> tuple[int, int]:
    """How many edges are tight, and how many masters need one."""
    reached = distance[block.own] < sums.infinity
    sums.check(distance[block.own], reached)
    return len(tight.targets), int(reached.sum() - roots.sum())


@local
def _columns(block: Subgraph, sums: Weights, distance: Array, predecessor: Array) -> Columns:
    distances = as_distances(sums, distance, lambda row: f"to vertex {show(block.ids, row)}")
    return {
        "distance": np.ma.masked_equal(distances, np.inf),
        "predecessor": np.ma.masked_equal(predecessor, NOBODY),
    }
