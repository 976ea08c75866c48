"""The methods of a graph that convert it to and from GraphFrames and NetworkX."""

from __future__ import annotations

import importlib
import re
from collections.abc import Mapping, Sequence
from types import ModuleType
from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame, Row, SparkSession
from pyspark.sql import functions as F

from sparkgraph.arguments import require_count
from sparkgraph.errors import ArgumentError, GraphError, SparkGraphError
from sparkgraph.graph.protocol import GraphLike
from sparkgraph.session.failures import spark_message
from sparkgraph.session.local_frames import local_frame
from sparkgraph.values.conversion import MISFIT, is_frame

#: How a classic session, and a Spark Connect server, say that they do not know GraphFrames.
_NO_JAR = re.compile(r"ClassNotFoundException: org\.graphframes|No handler found for extension")


def frames_of_graphframe(frame: Any) -> tuple[DataFrame, DataFrame]:
    """The vertices and the edges of a GraphFrame."""
    if not all(is_frame(getattr(frame, name, None)) for name in ("vertices", "edges")):
        raise ArgumentError(f"frame must be a GraphFrame, not {type(frame).__name__}.")
    return frame.vertices, frame.edges


def to_graphframe(graph: GraphLike) -> Any:
    """The graph as a GraphFrame of GraphFrames itself, which needs that library and its jar.

    A GraphFrame is directed, so an undirected edge that is no loop becomes one each way.
    """
    edges = graph.edges
    if not graph.directed:
        turned = edges.toDF("dst", "src", *edges.columns[2:]).where(F.col("src") != F.col("dst"))
        edges = edges.unionByName(turned)
    vertices, graphframes = graph.vertices, _library("graphframes", "graphframes-py")
    try:
        frame = graphframes.GraphFrame(vertices, edges)
        _ = frame.triplets.schema  # Under Spark Connect, nothing has asked for the jar so far.
    except Exception as error:
        if not _NO_JAR.search(spark_message(error)):
            raise
        raise SparkGraphError(
            "GraphFrames' jar is missing from this Spark session. Start a new one with "
            f"spark.jars.packages set to {_jar(graph.spark)}. A Spark Connect server needs "
            "GraphFrames' plugin too."
        ) from error
    return frame


def _jar(spark: SparkSession) -> str:
    build = "spark3_2.12" if spark.version.startswith("3.") else "spark4_2.13"
    return f"io.graphframes:graphframes-{build}:VERSION, in the version of graphframes-py"


def frames_of_networkx(spark: SparkSession, network: Any) -> tuple[DataFrame, DataFrame]:
    """The vertices and the edges of a NetworkX graph, as DataFrames."""
    if not isinstance(network, _library("networkx", "networkx").Graph):
        raise ArgumentError(f"network must be a NetworkX graph, not {type(network).__name__}.")
    nodes, edges = list(network.nodes(data=True)), list(network.edges(data=True))
    ids = _column("The nodes", [_as_id(node) for node, _ in nodes] or pa.array([], pa.int64()))
    index = {node: number for number, (node, _) in enumerate(nodes)}
    src, dst = (ids.take(pa.array([index[edge[i]] for edge in edges], pa.int64())) for i in (0, 1))
    vertices = local_frame(spark, _table({"id": ids}, [row[-1] for row in nodes]))
    return vertices, local_frame(spark, _table({"src": src, "dst": dst}, [e[-1] for e in edges]))


def to_networkx(graph: GraphLike, *, limit: int = 1_000_000) -> Any:
    """The graph in NetworkX, on the driver: a multigraph if it has parallel edges.

    Columns become attributes, except where they are null. More than ``limit`` vertices and edges
    together are an error.

    Example:
        >>> sg.testing.graph(spark, [("a", "b", 2.5)]).to_networkx()["a"]["b"]
        {'weight': 2.5}
    """
    networkx = _library("networkx", "networkx")
    require_count("limit", limit, least=0, optional=False)
    if (size := graph.edge_count) > limit or (size := size + graph.vertex_count) > limit:
        raise GraphError(
            f"The graph has {size:,} or more vertices and edges, and NetworkX would hold them all "
            f"on the driver. Filter it, or raise limit from {limit:,}."
        )
    many = networkx.MultiDiGraph() if graph.directed else networkx.MultiGraph()
    many.add_nodes_from((_as_node(row[0]), _attributes(row, 1)) for row in graph.vertices.collect())
    rows = graph.edges.collect()
    many.add_edges_from((_as_node(row[0]), _as_node(row[1]), _attributes(row, 2)) for row in rows)
    single = (networkx.DiGraph if graph.directed else networkx.Graph)(many)
    return single if single.number_of_edges() == len(rows) else many


def _library(name: str, package: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise SparkGraphError(f"This needs {name}. Install it: pip install {package}") from error


def _as_id(node: Any) -> Any:
    if isinstance(node, tuple):
        names = getattr(node, "__fields__", [f"_{i + 1}" for i in range(len(node))])
        return dict(zip(names, map(_as_id, node), strict=True))
    return node


def _as_node(id: Any) -> Any:
    """Spark 3.5 gives binary values as bytearrays, which cannot be hashed."""
    if isinstance(id, Row):
        return Row(*id.__fields__)(*map(_as_node, id))
    return bytes(id) if isinstance(id, bytearray) else id


def _attributes(row: Row, keys: int) -> dict[str, Any]:
    return {name: value for name, value in list(row.asDict().items())[keys:] if value is not None}


def _table(keys: dict[str, pa.Array], attributes: Sequence[Mapping[Any, Any]]) -> pa.Table:
    names = dict.fromkeys(name for each in attributes for name in each)
    for name in names:
        if not isinstance(name, str) or name.lower() in keys:
            raise ArgumentError(f"The attribute {name!r} cannot name a column here. Rename it.")
    columns = {n: _column(f"The values of {n!r}", [a.get(n) for a in attributes]) for n in names}
    return pa.table(keys | columns)


def _column(what: str, values: Any) -> pa.Array:
    try:
        return pa.array(values)
    except MISFIT as error:
        raise ArgumentError(f"{what} must be of one type that Spark has: {error}") from None
