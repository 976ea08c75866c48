"""Makes up ids for new clusters, from a hash of both labellings and of the cluster's own label."""

from __future__ import annotations

from collections.abc import Sequence

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from sparkgraph.programs.frames import INTEGERS, Joins, hash_of_row

#: The ids of no more clusters than this are broadcast.
FEW_CLUSTERS = 500_000


def marked(labelling: DataFrame) -> DataFrame:
    """Add a hash of each row as ``mark``. The marks' sum does not depend on the rows' order."""
    values = [(_portable(f.name, f.dataType), f.dataType) for f in labelling.schema]
    return labelling.withColumn("mark", hash_of_row(values))


def salt_of(sums: Sequence[int]) -> str:
    """Text that stands for both labellings, given the rows and the sum of the marks of each."""
    pairs = zip(sums[::2], sums[1::2], strict=True)
    return repr(tuple(v for rows, total in pairs for v in (rows, str(total) if rows else None)))


def made_up(joins: Joins, clusters: DataFrame, salt: str) -> Column:
    """An id for each label ``new``, which no other gets and which is not among those of ``old``."""
    given, kind = (clusters.schema[name].dataType for name in ("new", "old"))
    clusters = joins.compact(clusters)
    unnamed = joins.store.keep(clusters.select("new").where("new IS NOT NULL").distinct())
    while True:
        label = _hashed(given, kind, salt)
        wanted = joins.compact(unnamed.frame).select(label.alias("old"))
        if not unnamed.rows or _are_free(joins, wanted, clusters, unnamed.rows):
            return label
        salt += "+"


def _are_free(joins: Joins, wanted: DataFrame, used: DataFrame, count: int) -> bool:
    small = F.broadcast(wanted) if count <= FEW_CLUSTERS and not joins.few else wanted
    taken = joins.join(used.select("old"), small, "old", "left_semi")
    uses = joins.compact(wanted.union(taken)).groupBy("old").count()
    return uses.where("count > 1").isEmpty()


def _portable(name: str, kind: T.DataType) -> Column:
    """An integer as text, so that its hash is the same in any width and after a text file."""
    return F.col(name).cast("string") if kind in INTEGERS else F.col(name)


def _hashed(given: T.DataType, kind: T.DataType, salt: str) -> Column:
    """An id of type ``kind`` for the cluster whose label ``new`` is of type ``given``."""
    number = F.shiftrightunsigned(F.xxhash64(F.lit(salt), _portable("new", given)), 1)
    if kind != T.StringType():
        return number
    text = F.hex("new") if given == T.BinaryType() else F.col("new").cast("string")
    return F.concat(text, F.format_string("#%016x", number))
