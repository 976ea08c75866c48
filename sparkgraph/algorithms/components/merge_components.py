"""Joins the components of new edges to an earlier result, and searches only those they touch."""

from __future__ import annotations

from collections.abc import Callable

from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import StringType

from sparkgraph.algorithms import frames
from sparkgraph.errors import ArgumentError
from sparkgraph.graph import Graph
from sparkgraph.programs.frames import INTEGERS, Kept, Store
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
    few = F.broadcast if new.count() <= FEW_VERTICES else lambda frame: frame
    with Store.temporary(old.sparkSession, settings) as store:
        kept = _by_smallest_id(old.join(few(new.toDF("id", "dst")), "id", "left"), store)
        earlier = F.col("component").cast(kind)
        touched = kept.frame.where("dst IS NOT NULL").select("id", earlier.alias("src"), "dst")
        shared = store.keep(touched).frame
        with Graph.from_edges(shared.select("src", "dst"), settings=settings) as links:
            renamed = components(links).toDF("component", "renamed")
        added = store.publish(new.join(few(shared), "id", "left_anti"))
        joined = store.publish(kept).select("id", earlier.alias("component")).union(added)
        joined = joined.join(few(renamed), "component", "left")
        return joined.select("id", F.coalesce("renamed", "component").alias("component"))


def _by_smallest_id(old: DataFrame, store: Store) -> Kept:
    """The rows, stored, with the smallest id of each ``component`` in place of its label."""
    ids, labels = (nullable(old.schema[name].dataType) for name in ("id", "component"))
    if ids == labels or (ids in INTEGERS and labels in INTEGERS):
        kept = store.keep(old, _summary)
        if not kept.summary[0]["irregular"]:
            return kept
        old = kept.frame
    old = frames.keep_keyed(store, old, "previous").frame
    if bare := frames.example(old, F.col("component").isNull()):
        raise ArgumentError(f"previous has no label for {bare[0]!r}. Give it one, or leave it out.")
    smallest = old.groupBy("component").agg(F.min("id").alias("smallest"))
    named = old.join(smallest, "component", "inner")
    return store.keep(named.select("id", F.col("smallest").alias("component"), "dst"))


def _summary(old: DataFrame) -> DataFrame:
    """``rows``, and the number of labels that are ``irregular``: not their smallest member's id.

    It shuffles only counts, and text as a hash, which is much quicker than finding each minimum.
    """
    id, label = F.col("id"), F.col("component")
    key = F.xxhash64(label) if old.schema["id"].dataType == StringType() else label
    # The sum is 1 only if one member has the label for its id, and all others lie above it.
    score = F.when(label < id, 0).when(label == id, 1).otherwise(2)
    labels = old.groupBy(key).agg(F.count("*").alias("rows"), F.sum(score).alias("score"))
    rows = F.coalesce(F.sum("rows"), F.lit(0)).alias("rows")
    return labels.agg(rows, F.count_if(F.col("score") != 1).alias("irregular"))
