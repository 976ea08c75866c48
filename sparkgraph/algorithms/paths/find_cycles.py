"""Cycles up to a length, by extending paths, the longest first and a bounded number at a time.

A cycle is followed from its vertex with the most edges, so it is found once, and paths from small
vertices never branch at a hub.
"""

from __future__ import annotations

from functools import partial
from operator import add

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import types as T

from sparkgraph.algorithms.paths.cycle_edges import Whole, by_neighbor, join_edges_back
from sparkgraph.algorithms.paths.open_paths import Found, Search, single_vertices
from sparkgraph.arguments import require_column, require_count
from sparkgraph.errors import ArgumentError
from sparkgraph.graph import Graph, operation
from sparkgraph.programs.operators import (
    Columns,
    OperatorProgram,
    Operators,
    Subgraph,
    View,
    local,
)
from sparkgraph.values.arrays import Array, offsets
from sparkgraph.values.conversion import is_plain, is_scalar, nullable

__all__ = ["find_cycles"]


@operation
def find_cycles(
    graph: Graph, *, max_length: int, increasing: str | None = None, limit: int = 1_000_000
) -> DataFrame:
    """Each cycle once: ``length``, ``vertices``, ``edges``.

    ``vertices`` lists its ids from the smallest on, and ``edges`` the edge that leaves each, as a
    struct of its columns. No vertex comes twice. A loop is a cycle of length 1, and each of
    several parallel edges makes a cycle of its own. An undirected edge is not used twice.

    Args:
        graph: The graph.
        max_length: The most edges that a cycle may have.
        increasing: An edge column, such as a time. Only cycles along which it strictly rises
            count, and each is listed from its earliest edge on. A time that is text must be
            written from the year down, as in ``2024-01-31 09:30``.
        limit: More cycles than this are an error. The result is never cut short.

    Example:
        >>> payments = sg.testing.graph(spark, [("a", "b", 3), ("b", "c", 1), ("c", "a", 2)])
        >>> [ring] = sg.find_cycles(payments, max_length=3, increasing="weight").collect()
        >>> ring.vertices, ring.edges[0]
        (['b', 'c', 'a'], Row(src='b', dst='c', weight=1))
    """
    require_count("max_length", max_length, least=1, optional=False)
    require_count("limit", limit, least=0, optional=False)
    if increasing is not None:
        increasing = require_column(increasing, graph.edge_schema.names[2:], "edges")
        if not is_scalar(kind := graph.edge_schema[increasing].dataType):
            raise ArgumentError(
                f"Column {increasing!r} is of type {kind.simpleString()}. Name a number or a time."
            )
    search = Search(max_length, increasing, limit, graph.directed)
    if is_plain(graph.edge_schema):
        return _run(search, graph)
    return join_edges_back(graph, increasing, partial(_run, search))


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
    stack, length = single_vertices(block, search, rank), 1
    g.sync_mirrors(rank)
    while g.iterate(length):
        longer = stack.extend(block, rank, length)
        _, arrived = g.send(longer.vertices[:, -1], longer)
        length, count = g.aggregate((max, add), stack.longest, stack.count)
        search.require_within_limit(count)
        stack.push(arrived)
    return _described(g, stack.found())


def _described(g: Operators, found: Found) -> Columns:
    """Ask the blocks that own them for the cycles' ids and edges."""
    owners = g.block.owners(found.vertices)
    steps = g.request(owners, [found.vertices, found.edges], _look_up, g.block)
    vertices, edges = _as_lists(found.lengths, steps)
    return {"length": found.lengths, "vertices": vertices, "edges": edges}


def _look_up(block: Subgraph, vertices: Array, edges: Array) -> pa.Array:
    columns = [block.ids.take(vertices - block.start), block.edges.columns["edge"].take(edges)]
    return pa.StructArray.from_arrays(columns, ["id", "edge"])


@local
def _as_lists(lengths: Array, steps: pa.Array) -> tuple[pa.Array, pa.Array]:
    first = offsets(lengths).astype(np.int32)
    vertices, edges = (pa.ListArray.from_arrays(first, each) for each in steps.flatten())
    return vertices, edges
