"""Turns a graph or a DataFrame into the rows that an output format writes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import pyarrow as pa
from pyspark.sql import DataFrame, Row
from pyspark.sql import functions as F
from pyspark.sql.types import StructType

from sparkgraph.arguments import require_choice
from sparkgraph.errors import OutputError
from sparkgraph.graph import Graph
from sparkgraph.io.read import both_ways
from sparkgraph.session.failures import carrying
from sparkgraph.session.workers import Batches, Task, in_python
from sparkgraph.values.conversion import column, to_python

Data = Graph | DataFrame


def check_part(of: str) -> str:
    require_choice("of", of, ("vertices", "edges"))
    return of


def part(data: Data, of: str) -> DataFrame:
    """A graph's vertices or edges, or a DataFrame as it is."""
    if isinstance(data, Graph):
        return data.edges if of == "edges" else data.vertices
    return data


def require(names: Sequence[str], wanted: Sequence[str], user: str) -> None:
    """Raise unless each ``wanted`` column occurs once. ``user`` names the format in the message."""
    for name in wanted:
        if names.count(name) != 1:
            raise OutputError(
                f"{user} needs one column named {name!r}, and the data has: {', '.join(names)}. "
                "Select or rename the columns first."
            )


def vertices(data: Data, user: str, with_edges: bool) -> DataFrame:
    """The rows of a vertex output, with each vertex's out-edges in ``edges`` if asked."""
    rows = part(data, "vertices")
    require(rows.columns, ["id"], user)
    if not with_edges:
        return rows
    graph = _graph(data, rows, user, "edges")
    out = graph.edges if graph.directed else both_ways(graph.edges, loops=False)
    values = [column(name) for name in out.columns if name not in ("src", "dst")]
    lists = out.groupBy(F.col("src").alias("id")).agg(
        F.collect_list(F.struct("dst", *values)).alias("edges")
    )
    none = F.array().cast(lists.schema["edges"].dataType)
    return rows.join(lists, "id", "left").withColumn("edges", F.coalesce("edges", none))


def edges(data: Data, user: str, with_source: bool) -> DataFrame:
    """The rows of an edge output, with each edge's source vertex in ``source`` if asked."""
    rows = part(data, "edges")
    require(rows.columns, ["src", "dst"], user)
    if not with_source:
        return rows
    graph = _graph(data, rows, user, "source")
    sources = graph.vertices.select(F.col("id").alias("src"), F.struct("*").alias("source"))
    return rows.join(sources, "src", "inner")


def _graph(data: Data, rows: DataFrame, user: str, added: str) -> Graph:
    if not isinstance(data, Graph):
        raise OutputError(
            f"{user} writes vertices together with their edges, so it needs a graph, not a "
            "DataFrame. Write sg.Graph(result, graph.edges)."
        )
    if added in map(str.lower, rows.columns):
        raise OutputError(f"{user} adds a column named {added!r}. Rename the one in the data.")
    return data


def single(names: Sequence[str], given: str | None, option: str, user: str) -> str | None:
    """The column for a format's one value: as given, or the only one, or that named ``option``."""
    if given is not None:
        require(names, [given], user)
        return given
    if len(names) > 1 and option not in names:
        raise OutputError(
            f"{user} writes one {option}, and the data has: {', '.join(names)}. Choose one with "
            f"{option}=."
        )
    return option if len(names) > 1 else next(iter(names), None)


def records(batch: pa.RecordBatch) -> list[Row]:
    """A batch as the rows that Spark would give."""
    return to_python(pa.StructArray.from_arrays(batch.columns, batch.schema.names))


def through_python(rows: DataFrame, task: Task, schema: StructType | str) -> DataFrame:
    """Run a task on each partition's batches, whatever the columns are called."""
    names = rows.columns

    def named(batches: Batches) -> Iterator[pa.RecordBatch]:
        return task(pa.RecordBatch.from_arrays(batch.columns, names) for batch in batches)

    numbered = rows.toDF(*(f"c{i}" for i in range(len(names))))  # mapInArrow trips over dots.
    return in_python(numbered, carrying(named), schema)
