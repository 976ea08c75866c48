"""Cycles up to a length, by extending paths, the longest first and a bounded number at a time.

A cycle is followed from its vertex with the most edges, so it is found once, and paths from small
vertices never branch at a hub.
"""

from __future__ import annotations

import datetime
from decimal import Decimal
from functools import partial
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import types as T

from sparkgraph.algorithms.paths import open_paths, whole_edges
from sparkgraph.algorithms.paths.cycle_search import Search, single_vertices
from sparkgraph.algorithms.paths.whole_edges import Whole, by_neighbor
from sparkgraph.arguments import require_count, require_number
from sparkgraph.errors import ArgumentError
from sparkgraph.graph import Graph, operation
from sparkgraph.programs.operators import Columns, OperatorProgram, Operators, View
from sparkgraph.values.conversion import nullable

__all__ = ["find_cycles"]


@operation
def find_cycles(
    graph: Graph,
    *,
    max_length: int,
    min_length: int = 1,
    increasing: str | None = None,
    within: float | Decimal | datetime.timedelta | None = None,
    limit: int = 1_000_000,
) -> DataFrame:
    """Each cycle once: ``length``, ``vertices``, ``edges``.

    ``vertices`` lists its ids from the smallest on, and ``edges`` the edge that leaves each, as a
    struct of its columns. No vertex comes twice. A loop is a cycle of length 1, and each of
    several parallel edges makes a cycle of its own. An undirected edge is not used twice.

    Args:
        graph: The graph.
        max_length: The most edges that a cycle may have.
        min_length: The fewest.
        increasing: An edge column, such as a time. Only cycles along which it strictly rises
            count, and each is listed from its earliest edge on. A time that is text must be
            written from the year down, as in ``2024-01-31 09:30``.
        within: The most by which that column may rise from the first edge to the last: a number,
            or a ``timedelta`` for dates and timestamps.
        limit: More cycles than this are an error. The result is never cut short.

    Example:
        >>> payments = sg.testing.graph(spark, [("a", "b", 3), ("b", "c", 1), ("c", "a", 2)])
        >>> [ring] = sg.find_cycles(payments, max_length=3, increasing="weight").collect()
        >>> ring.vertices, ring.edges[0]
        (['b', 'c', 'a'], Row(src='b', dst='c', weight=1))
    """
    require_count("max_length", max_length, least=1, optional=False)
    require_count("limit", limit, least=0, optional=False)
    require_count("min_length", min_length, least=1, optional=False)
    if min_length > max_length:
        raise ArgumentError(f"min_length {min_length} is above max_length {max_length}. Swap them.")
    increasing = whole_edges.time_column(graph, increasing)
    within = None if within is None else _span(graph, increasing, within)
    search = Search(min_length, max_length, increasing, within, limit, graph.directed)
    return whole_edges.with_any_columns(graph, increasing, partial(_run, search))


def _span(graph: Graph, increasing: str | None, within: Any) -> Any:
    """The argument ``within``, as a difference of two values in the column ``increasing``."""
    if increasing is None:
        raise ArgumentError("within needs increasing, the column whose span it limits.")
    kind = graph.edge_schema[increasing].dataType
    if isinstance(kind, T.NumericType):
        rule = f"a number of at least 0, since column {increasing!r} has numbers"
        require_number("within", within, rule, lambda x: x >= 0)
        return Decimal(str(within)) if isinstance(kind, T.DecimalType) else within
    if not isinstance(kind, T.DateType | T.TimestampType | T.TimestampNTZType | T.StringType):
        raise ArgumentError(
            f"within needs differences of column {increasing!r}, which is of type "
            f"{kind.simpleString()}. Cast it to a timestamp or a number."
        )
    if not isinstance(within, datetime.timedelta) or within < datetime.timedelta():
        raise ArgumentError(
            f"within must be a timedelta of at least 0, since column {increasing!r} has times, not "
            f"{within!r}."
        )
    return min(within, datetime.timedelta(days=10_000 * 366))  # No two times are further apart.


def _run(search: Search, graph: Graph) -> DataFrame:
    edge, whole = graph.edge_schema, Whole(search.increasing, graph.directed)
    way = "out" if graph.directed else "undirected"
    schema = T.StructType().add("length", "long").add("vertices", T.ArrayType(graph.id_type))
    program = OperatorProgram(
        partial(_cycles, search),
        View(way, edge_columns=tuple(edge.names[2:]), refine=whole, rework=by_neighbor),
        schema=schema.add("edges", T.ArrayType(nullable(edge))),
        edge_bytes=56,
        spreads_hubs=False,
        resumable=False,  # A path names parallel edges by their order.
    )
    return graph.run(program).vertices


def _cycles(search: Search, g: Operators) -> Columns:
    block = g.block
    rank = block.by_local_index((block.out_degree + block.in_degree) * g.vertex_count + g.masters)
    g.sync_mirrors(rank)
    stack = single_vertices(block, search, rank)
    del rank
    open_paths.exhaust(g, stack, search.require_within_limit)
    found = stack.found()
    vertices, edges = open_paths.described(g, found)
    return {"length": found.sizes, "vertices": vertices, "edges": edges}
