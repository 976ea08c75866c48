"""Joins a frame of values by id to a graph's vertices. Bad rows fail when it is evaluated."""

from __future__ import annotations

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from sparkgraph.errors import ArgumentError
from sparkgraph.graph.protocol import GraphLike
from sparkgraph.programs.frame_arguments import columns_of, require_like_ids
from sparkgraph.session.failures import failure
from sparkgraph.values.conversion import column


def attached(graph: GraphLike, frame: DataFrame, name: str) -> DataFrame:
    """The vertices with the columns of the argument ``name``, in place of any of their names."""
    require_like_ids(columns_of(frame, name, ["id"]), name, graph.id_type)
    added = [each for each in frame.columns if each.lower() != "id"]
    given = columns_of(frame, name, ["id", *added])
    kept = [n for n in graph.vertex_columns[1:] if n.lower() not in map(str.lower, added)]
    ours = graph.vertices.select("id", *map(column, kept))
    numbers = [f"c{n}" for n in range(len(kept) + len(added))]
    ours, given = ours.toDF("id", *numbers[: len(kept)]), given.toDF("given", *numbers[len(kept) :])
    stray = _refusal(f"{name} names ", "given", ", which is not a vertex. Leave it out.")
    joined = ours.join(given, F.col("id") == F.col("given"), "full")
    return joined.select(F.coalesce("id", stray), *numbers).toDF("id", *kept, *added)


def labels(vertices: DataFrame, name: str) -> DataFrame:
    """The vertices as ``id`` and ``label``, from the column ``name``. A null there is an error."""
    bare = _refusal("labels has no label for ", "id", ". Give every vertex one.")
    return vertices.select("id", F.coalesce(column(name), bare).alias("label"))


def _refusal(before: str, id: str, after: str) -> Column:
    shown = F.coalesce(F.col(id).cast("string"), F.lit("null"))
    return failure(ArgumentError, F.concat(F.lit(before), shown, F.lit(after)))
