"""Brings the vertices of some matches, paths or cycles to the driver, to be drawn."""

from __future__ import annotations

from typing import Any

from pyspark.sql import DataFrame, Row
from pyspark.sql import functions as F
from pyspark.sql.types import StructType

from sparkgraph.display.sample import Sample, names_of
from sparkgraph.errors import ArgumentError
from sparkgraph.graph import Graph
from sparkgraph.session.failures import surfacing
from sparkgraph.values.conversion import is_frame


def are_given(given: Any) -> bool:
    """Whether ``color`` holds matches, paths or cycles, and not a value for each vertex."""
    if not is_frame(given) or "id" in map(str.lower, given.columns):
        return isinstance(given, Row)
    return "vertices" in given.columns or any(
        kind.startswith("struct<") for _, kind in given.dtypes
    )


def take(graph: Graph, given: Any, names: DataFrame | None, limit: int) -> Sample:
    """The vertices of some matches or paths, each valued by its role in the first that has it.

    Paths bring their own edges. For matches, all the edges between their vertices are drawn.
    """
    with surfacing():
        rows = [given] if isinstance(given, Row) else given.take(limit + 1)
        parts: dict[str, tuple[Any, str]] = {}
        for id, part in (each for row in rows for each in _parts(graph, row.asDict())):
            parts.setdefault(repr(id), (id, part))  # Binary may not be hashable.
        if max(len(rows), len(parts)) > limit:
            raise ArgumentError(
                f"There are more than {limit:,} rows or vertices to draw. Pass fewer, as with "
                ".limit(5), or raise limit."
            )
        ids, index = [id for id, _ in parts.values()], {key: n for n, key in enumerate(parts)}
        schema = StructType().add("id", graph.id_type)
        vertices = graph.spark.createDataFrame([(id,) for id in ids], schema)
        edges = [edge for row in rows for edge in _edges(row.asDict())]
        if not edges:
            between = graph.edges.select("src", "dst")
            for end in ("src", "dst"):
                between = between.join(F.broadcast(vertices.toDF(end)), end, "left_semi")
            edges = between.distinct().collect()
        pairs = {(index[repr(edge["src"])], index[repr(edge["dst"])]) for edge in edges}
        named = names_of(ids, vertices, names)
    return Sample(ids, [part for _, part in parts.values()], named, sorted(pairs))


def _parts(graph: Graph, row: dict[str, Any]) -> list[tuple[Any, str]]:
    """The ids in a row, each with its role there: a name of the pattern, or an end of a path."""
    if isinstance(ids := row.get("vertices"), list):
        ends = [(row[end], end) for end in ("source", "target") if end in row]
        return ends + [(id, "between" if ends else "cycle") for id in ids]
    structs = {name: value for name, value in row.items() if isinstance(value, Row)}
    found = [(v["id"], n) for n, v in structs.items() if list(v.asDict()) == graph.vertex_columns]
    edges = [(e, n) for n, e in structs.items() if list(e.asDict()) == graph.edge_columns]
    if not (found or edges):
        raise ArgumentError("The row has no vertex of this graph. Pass one of find or of paths.")
    return found + [(edge[end], f"end of {name}") for edge, name in edges for end in ("src", "dst")]


def _edges(row: dict[str, Any]) -> list[Row]:
    return row["edges"] if isinstance(row.get("edges"), list) else []
