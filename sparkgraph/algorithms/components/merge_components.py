"""Joins the components of new edges to an earlier result, and searches only those they touch."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import StringType

from sparkgraph.algorithms import frames
from sparkgraph.graph import Graph
from sparkgraph.programs.frames import INTEGERS, Joins, Kept, Store
from sparkgraph.settings import Settings
from sparkgraph.values.conversion import nullable

#: With no more new vertices than this, they are broadcast.
FEW_VERTICES = 500_000


def merge_components(
    old: DataFrame, new: DataFrame, settings: Settings, components: Callable[[Graph], DataFrame]
) -> DataFrame:
    """Two labellings as one, by smallest id. Components that share a vertex are joined.

    The labels of ``new`` are smallest ids. Those of ``old`` only say what belongs together.
    """
    kind = frames.require_like_ids(old, "previous", new.schema["id"].dataType)
    old = old.withColumn("id", F.col("id").cast(kind))
    new = new.select([F.col(name).cast(kind) for name in new.columns])
    with Store.temporary(old.sparkSession, settings) as store:
        kept = store.keep(old, partial(_summary, new))
        [(old_rows, new_rows, irregular)] = kept.summary
        joins = Joins(store, old_rows + new_rows)
        if irregular:
            kept = _by_smallest_id(joins, kept)

        def join(large: DataFrame, small: DataFrame, on: str, how: str) -> DataFrame:
            broadcast = new_rows <= FEW_VERTICES and not joins.few
            return joins.join(large, F.broadcast(small) if broadcast else small, on, how)

        earlier = F.col("component").cast(kind)
        touched = join(kept.frame, new.toDF("id", "dst"), "id", "inner")
        shared = joins.keep(touched.select("id", earlier.alias("src"), "dst")).frame
        with Graph.from_edges(shared.select("src", "dst"), settings=settings) as links:
            renamed = components(links).toDF("component", "renamed")
        added = join(new, shared, "id", "left").where("src IS NULL").select(new.columns)
        old = kept.frame
        if not joins.few:  # Publishing the result itself would store the old rows a second time.
            old, added = store.publish(kept), store.publish(added)
        both = old.select("id", earlier.alias("component")).union(added)
        both = join(both, renamed, "component", "left")
        merged = both.select("id", F.coalesce("renamed", "component").alias("component"))
        return joins.publish(merged) if joins.few else merged


def _by_smallest_id(joins: Joins, old: Kept) -> Kept:
    """The rows, checked and stored, with each component's smallest id in place of its label."""
    checked = frames.join_by_id(joins, {"previous": old.frame}, frames.unlabelled("previous"))
    named = frames.by_smallest_id(joins, checked.frame.select("id", "previous"))
    return joins.keep(named.toDF("id", "component"))


def _summary(new: DataFrame, old: DataFrame) -> DataFrame:
    """The numbers of old ``rows``, of new ones, and of labels that may not be smallest ids.

    It shuffles only counts, and text as a hash, which is much quicker than finding each minimum.
    """
    ids, labels = (nullable(old.schema[name].dataType) for name in ("id", "component"))
    counts = old.selectExpr("1 AS rows", "0 AS new", "true AS irregular")
    if ids == labels or (ids in INTEGERS and labels in INTEGERS):
        id, label = F.col("id"), F.col("component")
        # The sum is 1 only if one member has the label for its id, and all others lie above it.
        score = F.when(label < id, 0).when(label == id, 1).otherwise(2)
        groups = old.groupBy(F.xxhash64(label) if ids == StringType() else label)
        scores = groups.agg(F.count("*").alias("rows"), F.sum(score).alias("score"))
        counts = scores.selectExpr("rows", "0 AS new", "score != 1 AS irregular")
    sums = [F.coalesce(F.sum(name), F.lit(0)).alias(name) for name in ("rows", "new")]
    return counts.union(new.selectExpr("0", "1", "false")).agg(*sums, F.count_if("irregular"))
