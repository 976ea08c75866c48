"""Carries the ids of clusters from one result to the next."""

from __future__ import annotations

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from sparkgraph.algorithms import frames
from sparkgraph.errors import ArgumentError
from sparkgraph.graph import operation
from sparkgraph.programs.frames import INTEGERS, Joins, Kept, Store, digest_of_rows
from sparkgraph.settings import Settings
from sparkgraph.values.conversion import nullable

__all__ = ["stable_ids"]


@operation
def stable_ids(new: DataFrame, old: DataFrame, *, settings: Settings | None = None) -> DataFrame:
    """The clusters of ``new`` under the ids of ``old``: ``id`` and the label column of ``new``.

    1. An old id is offered to the new cluster with most of its members; on a tie, to the one with
       the smallest of them. So in a split the largest part keeps the id.
    2. A new cluster takes the offer that brings it most members; on a tie, the smallest id. So in
       a merge the largest part gives the id, and the others retire.
    3. Any other cluster gets a made-up id, since its label may have retired on an earlier day:
       that label with ``#`` and a hash, or among numbers the hash alone. The hash covers all of
       ``new`` and ``old``, so only the same two arguments give that id again.

    Args:
        new: ``id`` and a label, such as a result of ``connected_components``.
        old: The same for the time before: a first result, or this function's last. Its labels
            are integers or strings, and the result's are longs or strings likewise.
        settings: Where to keep state, as for a graph.

    Example:
        >>> old = spark.createDataFrame([("b", "b"), ("c", "b")], "id string, component string")
        >>> new = sg.connected_components(sg.testing.graph(spark, [("a", "b"), ("b", "c")]))
        >>> sorted(map(tuple, sg.stable_ids(new, old).collect()))
        [('a', 'b'), ('b', 'b'), ('c', 'b')]
    """
    name = frames.label_column(new, "new")
    new = frames.columns_of(new, "new", ["id", name])
    old = frames.columns_of(old, "old", ["id", frames.label_column(old, "old")])
    (id_type, given), kind = (nullable(f.dataType) for f in new.schema), old.schema[1].dataType
    frames.require_like_ids(old, "old", id_type)
    if kind != T.StringType() and kind not in INTEGERS:
        raise ArgumentError(
            f"The labels of old are of type {kind.simpleString()}. Cast them to a long or a "
            "string, in which new ones can be made up."
        )
    with Store.temporary(new.sparkSession, settings or Settings()) as store:
        errors = frames.unlabelled("new", "old")
        kept = frames.join_by_id(Joins(store), {"new": new, "old": old}, errors)
        joins = Joins(store, 2 * kept.rows)  # Each id brings at most two labels.
        both = joins.compact(kept.frame)
        new, old = (both.where(f"in_{each} > 0").select("id", each) for each in ("new", "old"))
        named, salt = _keep(joins, _inherited(joins, both)), ""
        while named.summary[0]["unnamed"]:
            salt = f"{salt}+" if salt else _digest(new, old)  # Only a collision takes a second try.
            label = _made_up(given, kind, salt)
            named = _keep(joins, _with_free_labels(joins, named.frame, label, old))
        label = F.col("old").cast("long" if kind in INTEGERS else kind).alias(name)
        found = joins.join(new, named.frame, "new", "inner")
        return store.publish(found.select(F.col("id").cast(id_type), label), kept.rows)


def _keep(joins: Joins, named: DataFrame) -> Kept:
    """Store the clusters' labels, and count the clusters that are still ``unnamed``."""
    unnamed = F.count_if(F.col("old").isNull()).alias("unnamed")
    return joins.keep(named, lambda stored: stored.agg(unnamed), measured=True)


def _inherited(joins: Joins, both: DataFrame) -> DataFrame:
    """Each label ``new``, and the label ``old`` that it takes over, or null."""
    pairs = both.where("in_new > 0 AND in_old > 0").groupBy("new", "old")
    overlaps = pairs.agg((-F.count("*")).alias("fewer"), F.min("id").alias("id"))
    offers = overlaps.groupBy("old").agg(F.min(F.struct("fewer", "id", "new")).alias("heir"))
    taken = offers.groupBy(F.col("heir.new")).agg(
        F.min(F.struct("heir.fewer", "old")).old.alias("old")
    )
    return joins.join(both.where("in_new > 0").select("new").distinct(), taken, "new", "left")


def _digest(*labellings: DataFrame) -> str:
    """A hash of the labellings that does not depend on the order of their rows."""
    rows = (
        each.select([_portable(f.name, f.dataType) for f in each.schema]) for each in labellings
    )
    return repr(tuple(value for each in rows for value in digest_of_rows(each).collect()[0]))


def _portable(name: str, kind: T.DataType) -> Column:
    """An integer as text, so that its hash is the same in any width and after a text file."""
    return F.col(name).cast("string").alias(name) if kind in INTEGERS else F.col(name)


def _made_up(given: T.DataType, kind: T.DataType, salt: str) -> Column:
    """An id of type ``kind`` for the cluster whose label ``new`` is of type ``given``."""
    number = F.shiftrightunsigned(F.xxhash64(F.lit(salt), _portable("new", given)), 1)
    if kind != T.StringType():
        return number
    text = F.hex("new") if given == T.BinaryType() else F.col("new").cast("string")
    return F.concat(text, F.format_string("#%016x", number))


def _with_free_labels(joins: Joins, named: DataFrame, label: Column, old: DataFrame) -> DataFrame:
    """Give ``label`` to the clusters without one, except where it is or was another's."""
    used = old.select("old").union(named.select("old"))
    wanted = named.where(F.col("old").isNull()).select("new", label.alias("old"))
    free = joins.join(wanted, used, "old", "left_anti")
    free = free.groupBy("old").agg(F.min("new").alias("new"))
    joined = joins.join(named, free.toDF("free", "new"), "new", "left")
    return joined.select("new", F.coalesce("old", "free").alias("old"))
