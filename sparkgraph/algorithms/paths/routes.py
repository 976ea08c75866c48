"""Whole paths from a result of shortest paths, by joins that each double the steps walked."""

from __future__ import annotations

from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import StructType

from sparkgraph.algorithms import frames
from sparkgraph.arguments import listing
from sparkgraph.errors import ArgumentError
from sparkgraph.graph import operation
from sparkgraph.programs.frames import Kept, Store
from sparkgraph.programs.sources import Sources
from sparkgraph.settings import Settings
from sparkgraph.values.conversion import is_frame, nullable, to_python

__all__ = ["routes"]


@operation
def routes(paths: DataFrame, targets: Any, *, settings: Settings | None = None) -> DataFrame:
    """The whole path to each target: ``id``, ``distance`` or ``depth``, and ``path``.

    ``path`` lists the ids from the source to the target, and is null where none leads.

    Args:
        paths: A result of ``shortest_paths`` or ``breadth_first_search``.
        targets: An id, a list of ids, or a DataFrame with ``id``.
        settings: Where to keep state, as for a graph.

    Example:
        >>> roads = sg.testing.graph(spark, [("a", "b", 5), ("a", "c", 1), ("c", "b", 1)])
        >>> sg.routes(sg.shortest_paths(roads, "a"), "b").collect()
        [Row(id='b', distance=2.0, path=['a', 'c', 'b'])]
    """
    length = _length_column(paths.columns) if is_frame(paths) else "distance"
    paths = frames.columns_of(paths, "paths", ["id", length, "predecessor"])
    id_type = nullable(paths.schema["id"].dataType)
    if not is_frame(targets):
        named = to_python(Sources.of(targets, id_type, "target").ids)
        schema = StructType().add("id", id_type)
        targets = paths.sparkSession.createDataFrame([(each,) for each in named], schema)
    targets = frames.columns_of(targets, "targets", ["id"]).distinct()
    frames.require_like_ids(targets, "targets", id_type)
    with Store.temporary(paths.sparkSession, settings or Settings()) as store:
        tree, targets = frames.keep_keyed(store, paths, "paths"), store.keep(targets).frame
        chosen = tree.frame.join(targets, "id", "left_semi").select("id", length)
        visits = _walk(chosen.where(F.col(length).isNotNull()), tree, store)
        wanted = targets.union(visits.select("id"))
        if lost := frames.example(wanted.join(tree.frame, "id", "left_anti")):
            raise ArgumentError(
                f"paths has no row for {lost[0]!r}. Pass the whole result, and targets that are "
                "vertices."
            )
        steps = F.sort_array(F.collect_list(F.struct("back", "id")), asc=False)
        found = visits.groupBy("target").agg(steps["id"]).toDF("id", "path")
        return store.publish(chosen.join(found, "id", "left"))


def _length_column(columns: list[str]) -> str:
    """Whether a result has ``distance`` or ``depth``, if no column of the user's hides which."""
    lengths = [name for name in columns if name.lower() in ("distance", "depth")]
    for alike in (lengths, [name for name in columns if name.lower() == "predecessor"]):
        if len(alike) > 1:
            raise ArgumentError(
                f"paths has the columns {listing(alike)}, and only one can be the result's own. "
                "Pass the result as it was, and join other columns to the routes afterwards."
            )
    return lengths[0].lower() if lengths else "distance"


def _walk(targets: DataFrame, tree: Kept, store: Store) -> DataFrame:
    """For each ``target``, the ``id`` of each vertex on its path, and how far ``back`` it lies."""
    visits = targets.select(F.col("id").alias("target"), F.lit(0).cast("long").alias("back"), "id")
    jumps = store.keep(
        tree.frame.select("id", F.col("predecessor").alias("far")).dropna(), measured=True
    )
    for stride in (2**bit for bit in range(tree.rows.bit_length() + 1)):
        further = visits.join(jumps.frame, "id", "inner")
        more = store.keep(
            further.select("target", F.col("back") + stride, "far").toDF(*visits.columns),
            measured=True,
        )
        if not more.rows:
            return visits
        visits, before = visits.union(more.frame), jumps
        twice = jumps.frame.join(jumps.frame.toDF("far", "farther"), "far", "inner")
        jumps = store.keep(twice.select("id", F.col("farther").alias("far")), measured=True)
        store.release(before)
    raise ArgumentError("The predecessors in paths go round in a circle. Pass a result as it was.")
