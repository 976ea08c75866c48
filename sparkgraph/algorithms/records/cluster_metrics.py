"""How well each cluster holds together: its size, density, largest degree and bridges."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import DataType, StructType

from sparkgraph.algorithms import frames
from sparkgraph.algorithms.neighbors import NONE
from sparkgraph.algorithms.structure import edge_rows, links
from sparkgraph.algorithms.structure.bridge_search import are_bridges, two_forests
from sparkgraph.arguments import require_column
from sparkgraph.errors import ArgumentError
from sparkgraph.graph import Graph, operation
from sparkgraph.programs.combine import Messages, combine
from sparkgraph.programs.frame_arguments import analyzed, label_column
from sparkgraph.programs.frames import Store
from sparkgraph.programs.operators import Columns, OperatorProgram, Operators, Subgraph, View, local
from sparkgraph.values.arrays import Array
from sparkgraph.values.conversion import is_plain, nullable

__all__ = ["cluster_metrics"]

METRICS = {
    "size": "long",
    "edges": "long",
    "density": "double",
    "max_degree": "long",
    "bridges": "long",
}


@operation
def cluster_metrics(
    graph: Graph, labels: str | DataFrame | Mapping[Any, Any], *, multigraph: bool | None = None
) -> DataFrame:
    """For each cluster its label, ``size``, ``edges``, ``density``, ``max_degree``, ``bridges``.

    Only edges between two different members count, whatever their direction. ``density`` is their
    number over that of the pairs of members, and null for a single vertex. ``max_degree`` is the
    most that one member has, and ``bridges`` counts those without which their ends would not be
    connected inside the cluster. To judge clusters by the edges that made them, filter out the
    weaker ones first.

    Args:
        graph: The graph.
        labels: A result such as that of ``connected_components``, a vertex column's name, or a dict
            by id. The result's first column has the name of that column, or ``label``. A vertex
            with a null label, or with none, is in no cluster.
        multigraph: How several edges between two vertices count, as in ``bridges``. By default
            each does, but a pair that a directed graph lists both ways counts once. With False
            every pair counts once, and only then is ``density`` sure to be at most 1.

    Example:
        >>> pairs = sg.testing.graph(spark, [(1, 2), (2, 3), (3, 1), (3, 4)], [5])
        >>> metrics = sg.cluster_metrics(pairs, sg.connected_components(pairs))
        >>> metrics.where("size > 1").drop("density").collect()
        [Row(component=1, size=4, edges=4, max_degree=3, bridges=1)]
    """
    count, name = links.counting(multigraph, graph.directed), _name_of(graph, labels)
    with Store.temporary(graph.spark, graph.settings) as store:
        given, joins = frames.labels_and_joins(graph, labels, "labels", store)
        smallest = given.groupBy("label").agg(F.min("id").alias("first"))
        rule = "labels must be of a type that Spark can group by"
        members = analyzed(lambda: joins.join(given, smallest, "label", "left"), rule)
        # A label that cannot pass through Python is found again by its first member's id.
        plain = is_plain(kind := given.schema["label"].dataType)
        label = F.when(F.col("id") == F.col("first"), F.col("label" if plain else "id"))
        program = _program(count, kind if plain else graph.id_type)
        vertices = members.select("id", "first", label.alias("label"))
        found = graph.run(program.with_vertices(vertices)).vertices
        if not plain:
            found = joins.join(found.withColumnRenamed("label", "id"), given, "id", "inner")
            found = joins.publish(found.select("label", *METRICS))
    return found.toDF(name, *METRICS)


def _name_of(graph: Graph, labels: Any) -> str:
    if isinstance(labels, Mapping):
        return "label"
    if isinstance(labels, str):
        name = require_column(labels, graph.vertex_columns, "vertices")
    else:
        name = label_column(labels, "labels")
    if name.lower() in METRICS:
        raise ArgumentError(
            f"The labels are in a column {name!r}, as one of the metrics will be. Rename it."
        )
    return name


def _program(count: np.ufunc, label_type: DataType) -> OperatorProgram:
    """The program. Each vertex has its cluster's ``first`` id, and that vertex the ``label``."""
    schema = StructType().add("label", nullable(label_type))
    for name, kind in METRICS.items():
        schema.add(name, kind)
    return OperatorProgram(
        partial(_metrics, count),
        View(vertex_columns=("first", "label"), refine=links.from_smaller_end),
        schema=schema,
        edge_bytes=links.EDGE_BYTES,
        vertex_bytes=edge_rows.VERTEX_BYTES,
        mirror_bytes=edge_rows.MIRROR_BYTES + 24,
        resumable=False,
    )


def _metrics(count: np.ufunc, g: Operators) -> Columns:
    block, firsts = g.block, g.block.columns["first"]
    labelled, cluster = firsts.is_valid().to_numpy(zero_copy_only=False), block.full(NONE)
    cluster[block.own.start + np.flatnonzero(labelled)] = g.locate(firsts.drop_null())
    g.sync_mirrors(cluster)
    inside = links.links_of(g, _inside(block, cluster))
    counts = count(inside.forward, inside.backward)
    degree = _sums(block, inside.near, counts) + _sums(block, inside.far, counts)
    kept = two_forests(block, inside)
    del inside, counts, labelled  # Or the blocks would store them with every superstep.
    found = are_bridges(g, kept, cluster[kept.near]) & (count(kept.forward, kept.backward) == 1)
    bridges = _sums(block, kept.near, found)
    g.reduce_to_masters(np.add, (degree, bridges))
    shares = _by_cluster(cluster[block.own], degree[block.own], bridges[block.own])
    return _rows(block, *g.send(*shares))


@local
def _inside(block: Subgraph, cluster: Array) -> Array:
    near = np.repeat(cluster, np.diff(block.edges.first))
    return np.asarray((near == cluster[block.edges.targets]) & (near != NONE))


@local
def _sums(block: Subgraph, vertices: Array, values: Array) -> Array:
    return np.bincount(vertices, values, block.size).astype(np.int64)


@local
def _by_cluster(cluster: Array, degree: Array, bridges: Array) -> tuple[Array, Array, Array]:
    """The clusters of a block's masters; their members, degrees and bridges; the largest degree."""
    members = np.flatnonzero(cluster != NONE)
    counts = np.column_stack([np.ones_like(degree), degree, bridges])
    return _merged(cluster[members], counts[members], degree[members])


def _merged(clusters: Array, counts: Array, degrees: Array) -> tuple[Array, Array, Array]:
    size = int(clusters.max(initial=0)) + 1
    distinct, sums = combine(np.add, Messages(clusters, tuple(counts.T)), size)
    [largest] = combine(np.maximum, Messages(clusters, (degrees,)), size).fields
    return distinct, np.column_stack(sums), largest


@local
def _rows(block: Subgraph, rows: Array, counts: Array, degrees: Array) -> Columns:
    rows, counts, max_degree = _merged(rows, counts, degrees)
    size, ends, bridges = counts.T
    density = np.ma.masked_array(ends / np.maximum(size * (size - 1.0), 1), size == 1)
    columns = size, ends // 2, density, max_degree, bridges
    return {"label": block.columns["label"].take(rows), **dict(zip(METRICS, columns, strict=True))}
