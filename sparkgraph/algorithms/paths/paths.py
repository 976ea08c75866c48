"""All simple paths between two sets of vertices, or all the shortest ones.

A search backwards from the targets first notes which edges lead to one, and in how many hops. Paths
are then extended from the sources along just those edges. For shortest paths each target has a
search of its own; if the sources are fewer, the two sets change places.
"""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import types as T

from sparkgraph.algorithms.paths import open_paths, path_search, whole_edges
from sparkgraph.algorithms.paths.open_paths import Found
from sparkgraph.algorithms.paths.path_search import Search
from sparkgraph.arguments import require_choice, require_count
from sparkgraph.errors import ArgumentError
from sparkgraph.graph import Graph, operation
from sparkgraph.programs.operators import Columns, OperatorProgram, Operators, Subgraph, View, local
from sparkgraph.programs.vertex_sets import picked, vertex_set
from sparkgraph.values.arrays import Array, offsets
from sparkgraph.values.conversion import nullable

__all__ = ["paths"]

#: What the search from one target takes for each vertex, at its peak.
SEARCH_BYTES = 48


@operation
def paths(
    graph: Graph,
    source: Any,
    target: Any = None,
    *,
    max_length: int | None = None,
    shortest: bool = False,
    stop_at_target: bool = False,
    direction: str = "out",
    where: Column | str | None = None,
    increasing: str | None = None,
    limit: int = 1_000_000,
) -> DataFrame:
    """A row for each path: ``source``, ``target``, ``length``, ``vertices``, ``edges``.

    A path has at least one edge, and no vertex twice. ``vertices`` lists its ids, and ``edges`` its
    edges, as structs of their columns. Each of several parallel edges makes a path of its own.

    Args:
        graph: The graph.
        source: An id, a list of ids, a DataFrame with ``id``, or a Column that picks vertices.
        target: Likewise. By default every vertex is a target.
        max_length: The most edges that a path may have. Only ``shortest`` needs none.
        shortest: Of each source and target, keep only the paths with the fewest edges, among
            those that the other options allow.
        stop_at_target: Let no path go on through a target.
        direction: Follow edges "out", "in", or "all" for both.
        where: Use only the edges that meet this condition, a Column or SQL.
        increasing: An edge column, such as a time, that must strictly rise along a path.
        limit: More paths than this are an error. The result is never cut short.

    Example:
        >>> payments = sg.testing.graph(spark, [("a", "b", 1), ("b", "c", 2), ("a", "c", 3)])
        >>> sorted(row.vertices for row in sg.paths(payments, "a", "c", max_length=2).collect())
        [['a', 'b', 'c'], ['a', 'c']]
    """
    require_choice("shortest", shortest, (True, False))
    require_choice("stop_at_target", stop_at_target, (True, False))
    require_choice("direction", direction, ("out", "in", "all"))
    require_count("max_length", max_length, least=1)
    require_count("limit", limit, least=0, optional=False)
    if max_length is None and not shortest:
        raise ArgumentError("Give max_length, the most edges of a path, or shortest=True.")
    increasing = whole_edges.time_column(graph, increasing)
    sources = vertex_set(graph, source, may_be_empty=True)
    targets = None if target is None else vertex_set(graph, target, "target", may_be_empty=True)
    search = Search(sources, targets, max_length, shortest, stop_at_target, increasing, limit)
    if shortest and (targets is None or len(sources) < len(targets)):
        search = replace(search, starts=targets, goals=sources, backward=True)
    run = partial(_run, search, direction if graph.directed else "all")
    if where is None:
        return whole_edges.with_any_columns(graph, increasing, run)
    edges = picked(graph.edges, where, "argument where")
    with Graph(graph.vertices, edges, settings=graph.settings) as allowed:
        return whole_edges.with_any_columns(allowed, increasing, run)


def _run(search: Search, direction: str, graph: Graph) -> DataFrame:
    if search.backward:
        direction = {"out": "in", "in": "out"}.get(direction, direction)
    edge, id_type = graph.edge_schema, graph.id_type
    schema = T.StructType().add("source", id_type).add("target", id_type).add("length", "long")
    refine = whole_edges.Whole(search.increasing, directed=True)
    program = OperatorProgram(
        partial(_paths, search),
        View(direction, edge_columns=tuple(edge.names[2:]), refine=refine),
        schema=schema.add("vertices", T.ArrayType(id_type)).add(
            "edges", T.ArrayType(nullable(edge))
        ),
        edge_bytes=56,
        mirror_bytes=SEARCH_BYTES,
        spreads_hubs=False,
        resumable=False,  # A path names parallel edges by their order.
        sets=[search.starts, search.goals],
    )
    return graph.run(program).vertices


def _paths(search: Search, g: Operators) -> Columns:
    block, found, count = g.block, [], 0
    starts, goals = (path_search.members(block, each) for each in (search.starts, search.goals))
    numbers, searches, width = np.zeros_like(goals), 1, 1
    if search.shortest:
        numbers = _numbers(block, *g.all_gather(np.atleast_1d(goals.size)))
        searches = max(1, len(search.goals or ()))
        width = max(1, min(searches, g.room // 4 // SEARCH_BYTES // max(1, g.widest)))
    for first in range(0, searches, width):
        check = partial(search.require_within_limit, count)
        routes = path_search.towards(g, search, starts, goals, numbers - first, width, check)
        stack = routes.single_vertices(block)
        del routes
        count += open_paths.exhaust(g, stack, check)
        found.append(stack.found())
        del stack
    joined = _joined(found, search.backward)
    return _columns(*open_paths.described(g, joined))


@local
def _numbers(block: Subgraph, counts: Array) -> Array:
    """Numbers for a block's members of a set, of which each block has so many."""
    return np.arange(*offsets(counts)[block.number : block.number + 2])


@local
def _joined(parts: list[Found], backward: bool) -> Found:
    """All paths, from source to target. An edge stays with the vertex whose block has it."""
    fields = map(np.concatenate, zip(*parts, strict=True))
    return Found(*(each[::-1].copy() if backward else each for each in fields))


@local
def _columns(vertices: pa.Array, edges: pa.Array) -> Columns:
    first = vertices.offsets.to_numpy()
    return {
        "source": vertices.values.take(first[:-1]),
        "target": vertices.values.take(first[1:] - 1),
        "length": np.diff(first).astype(np.int64) - 1,
        "vertices": vertices,
        "edges": edges,
    }
