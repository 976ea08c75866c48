"""The methods of a graph that make another graph of it. The original stays as it is."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import NumericType

from sparkgraph.arguments import match_column, require_column, require_count
from sparkgraph.engine.checks import EDGE_KEYS, VERTEX_KEYS
from sparkgraph.engine.ingest.known import Known, known_of, with_known
from sparkgraph.errors import ArgumentError
from sparkgraph.graph import by_vertex
from sparkgraph.graph.protocol import AnyGraph
from sparkgraph.programs.arrays.program import ArrayProgram
from sparkgraph.programs.base import Direction
from sparkgraph.programs.frame_arguments import columns_of, label_column
from sparkgraph.programs.sources import required
from sparkgraph.values.conversion import column, is_column


def reverse(graph: AnyGraph) -> AnyGraph:
    """The graph with every edge turned round.

    Example:
        >>> sg.testing.graph(spark, [(1, 2)]).reverse().edges.collect()
        [Row(src=2, dst=1)]
    """
    turned = graph.edges.toDF("dst", "src", *graph.edge_columns[2:])
    return _like(graph, graph.vertices, with_known(turned, known_of(graph.edges, EDGE_KEYS)))


def filter_vertices(graph: AnyGraph, condition: Column | str) -> AnyGraph:
    """The vertices that meet a condition, a Column or SQL, and the edges between them.

    Example:
        >>> sg.testing.graph(spark, [(1, 2), (2, 3)]).filter_vertices("id > 1").edges.collect()
        [Row(src=2, dst=3)]
    """
    return _among(graph, graph.vertices.where(condition))


def filter_edges(graph: AnyGraph, condition: Column | str) -> AnyGraph:
    """The edges that meet a condition, a Column or SQL, and all the vertices.

    Example:
        >>> sg.testing.graph(spark, [(1, 2, 5), (2, 3, 9)]).filter_edges("weight > 5").edge_count
        1
    """
    return _with_edges(graph, graph.edges.where(condition))


def drop_lone_vertices(graph: AnyGraph) -> AnyGraph:
    """The graph without the vertices that have no edge. A loop is an edge.

    Example:
        >>> sg.testing.graph(spark, [(1, 1)], [2]).drop_lone_vertices().vertices.collect()
        [Row(id=1)]
    """
    ends = graph.edges.select(F.explode(F.array("src", "dst")).alias("id")).distinct()
    vertices, ids = graph.vertices.join(ends, "id", "left_semi"), object()
    edges = with_known(graph.edges.select("*"), replace(known_of(graph.edges, EDGE_KEYS), ids=ids))
    return _like(graph, with_known(vertices, Known(VERTEX_KEYS, ids, distinct=True)), edges)


def simplify(graph: AnyGraph, columns: Mapping[str, Column] | None = None) -> AnyGraph:
    """The graph without loops, and with one edge in place of parallel ones.

    In an undirected graph that edge leads from the smaller id to the larger.

    Args:
        graph: The graph.
        columns: The new edges' columns, as aggregates over the old ones. They have no others.

    Example:
        >>> calls = sg.testing.graph(spark, [(1, 2, 5), (1, 2, 7), (2, 2, 1)])
        >>> calls.simplify({"weight": F.sum("weight")}).edges.collect()
        [Row(src=1, dst=2, weight=12)]
    """
    columns = columns or {}
    if not isinstance(columns, Mapping) or not all(map(is_column, columns.values())):
        raise ArgumentError(
            f"columns must be aggregates by name, as in {{'weight': F.sum('weight')}}, not "
            f"{columns!r}."
        )
    edges = graph.edges.where(F.col("src") != F.col("dst"))
    if not graph.directed:
        edges = edges.withColumns({"src": F.least("src", "dst"), "dst": F.greatest("src", "dst")})
    merged = edges.groupBy("src", "dst").agg(F.count("*"), *columns.values())
    merged = merged.toDF("src", "dst", "sparkgraph_count", *columns).drop("sparkgraph_count")
    return _with_edges(graph, merged)


def with_vertices(graph: AnyGraph, frame: DataFrame) -> AnyGraph:
    """The graph with the columns of a frame, such as a result, joined to its vertices by ``id``.

    They replace columns of the same names, and are null for the vertices that the frame lacks. An
    id that is no vertex is an error when the new graph is used, and so is one that is repeated.

    Example:
        >>> pair = sg.testing.graph(spark, [(1, 2)])
        >>> pair.with_vertices(sg.degrees(pair)).filter_vertices("in_degree > 0").vertex_count
        1
    """
    vertices = by_vertex.attached(graph, frame, "frame")
    known = Known(VERTEX_KEYS, known_of(graph.vertices, VERTEX_KEYS).ids)
    return _like(graph, with_known(vertices, known), graph.edges)


def contract(graph: AnyGraph, labels: str | DataFrame) -> AnyGraph:
    """A graph with a vertex for each label, and an edge for each pair of labels that is linked.

    A vertex has the ``size`` of its group. An edge has the ``count`` of those that it stands for,
    and the sum of their ``weight`` if they have that column. The edges within a group make a loop.
    In an undirected graph an edge leads from the smaller label to the larger.

    Args:
        graph: The graph.
        labels: A label for every vertex: a result such as that of ``louvain``, or a vertex
            column's name.

    Example:
        >>> calls = sg.testing.graph(spark, [(1, 3, 5), (2, 3, 7)], {1: "a", 2: "a", 3: "b"})
        >>> calls.contract("value").edges.collect()
        [Row(src='a', dst='b', count=2, weight=12)]
    """
    edges = graph.edges
    if isinstance(labels, str):
        name, vertices = require_column(labels, graph.vertex_columns, "vertices"), graph.vertices
    else:  # A graph of the labels evaluates them once, and refuses a repeated id.
        name = label_column(labels, "labels")
        given = by_vertex.attached(graph, columns_of(labels, "labels", ["id", name]), "labels")
        vertices = _like(graph, given, edges.limit(0)).vertices
    labelled = by_vertex.labels(vertices, name)
    weight = match_column("weight", graph.edge_columns[2:])
    if weight and not isinstance(kind := edges.schema[weight].dataType, NumericType):
        raise ArgumentError(
            f"The weight column {weight!r} is of type {kind.simpleString()}. Cast it to a number."
        )
    edges = edges.select("src", "dst", *([column(weight).alias("weight")] if weight else []))
    for end in ("src", "dst"):
        edges = edges.join(labelled.toDF(end, f"{end}_label"), end, "inner")
    ends = F.col("src_label"), F.col("dst_label")
    ends = ends if graph.directed else (F.least(*ends), F.greatest(*ends))
    sums = [F.count("*").alias("count"), *([F.sum("weight").alias("weight")] if weight else [])]
    groups = labelled.groupBy(F.col("label").alias("id")).agg(F.count("*").alias("size"))
    links = edges.groupBy(ends[0].alias("src"), ends[1].alias("dst")).agg(*sums)
    return _like(graph, groups, links)


def neighborhood(
    graph: AnyGraph, source: Any, *, hops: int = 1, direction: Direction = "all"
) -> AnyGraph:
    """The vertices within some hops of a source, and all edges between them.

    Args:
        graph: The graph.
        source: An id, a list of ids, a DataFrame with ``id``, or a Column that picks vertices.
        hops: The most edges on the way to a vertex.
        direction: Follow edges "out", "in", or "all" for both.

    Example:
        >>> chain = sg.testing.graph(spark, [(1, 2), (2, 3), (3, 4)])
        >>> sorted(map(tuple, chain.neighborhood(2).edges.collect()))
        [(1, 2), (2, 3)]
    """
    require_count("hops", hops, least=0, optional=False)
    search = ArrayProgram(
        initial=lambda v: {"near": v.source > 0},
        scatter=lambda v: hops > 0,
        combine=np.logical_or,
        gather=lambda v, reached: {"near": v.near | reached},
        direction=direction,
        sources=required(source),
        vertex_columns=(),
        edge_columns=(),
    )
    near = graph.run(search, supersteps=max(hops, 1)).vertices.where("near").select("id")
    return _among(graph, graph.vertices.join(near, "id", "left_semi"))


def _among(graph: AnyGraph, some: DataFrame) -> AnyGraph:
    """Some of the graph's vertices, and the edges between them."""
    vertices = with_known(some, Known(VERTEX_KEYS, distinct=True))
    return _like(graph, vertices, graph.edges, missing="drop")


def _with_edges(graph: AnyGraph, edges: DataFrame) -> AnyGraph:
    """The graph's vertices with other edges, which end at them and so need no check."""
    known = Known(EDGE_KEYS, known_of(graph.vertices, VERTEX_KEYS).ids)
    return _like(graph, graph.vertices, with_known(edges, known))


def _like(
    graph: AnyGraph, vertices: DataFrame, edges: DataFrame, missing: str = "error"
) -> AnyGraph:
    """A graph of other frames, with the class, the direction and the settings of ``graph``."""
    make: Callable[..., AnyGraph] = type(graph)
    return make(vertices, edges, directed=graph.directed, missing=missing, settings=graph.settings)
