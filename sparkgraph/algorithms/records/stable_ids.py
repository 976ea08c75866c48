"""Carries the ids of clusters from one result to the next."""

from __future__ import annotations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F
from pyspark.sql import types as T

from sparkgraph.algorithms import frames
from sparkgraph.algorithms.records import overlaps
from sparkgraph.algorithms.records.made_up_ids import made_up, marked, salt_of
from sparkgraph.algorithms.records.overlaps import Pairs, is_null
from sparkgraph.errors import ArgumentError
from sparkgraph.graph import operation
from sparkgraph.programs.combine import reduce
from sparkgraph.programs.frames import INTEGERS, Joins, Store, can_be_id
from sparkgraph.programs.operators import Columns, Operators, Subgraph, local
from sparkgraph.settings import Settings
from sparkgraph.values import ids
from sparkgraph.values.arrays import Array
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
        settings: How to execute, as for a graph.

    Example:
        >>> old = spark.createDataFrame([("b", "b"), ("c", "b")], "id string, component string")
        >>> new = sg.connected_components(sg.testing.graph(spark, [("a", "b"), ("b", "c")]))
        >>> sorted(map(tuple, sg.stable_ids(new, old).collect()))
        [('a', 'b'), ('b', 'b'), ('c', 'b')]
    """
    name = frames.label_column(new, "new")
    new, old = overlaps.labelling(new, "new"), overlaps.labelling(old, "old")
    id_type, kind = nullable(new.schema[0].dataType), old.schema[1].dataType
    widest = frames.require_like_ids(old, "old", id_type)
    if kind != T.StringType() and kind not in INTEGERS:
        raise ArgumentError(
            f"The labels of old are of type {kind.simpleString()}. Cast them to a long or a "
            "string, in which new ones can be made up."
        )
    if not can_be_id(new.schema[1].dataType):  # Only Spark knows which of those are equal.
        smallest = F.min("id").over(Window.partitionBy("new"))
        new = new.withColumn("new", F.when(F.col("new").isNotNull(), smallest))
    schema = T.StructType().add("id", widest).add("old", kind)
    schema.add("new", nullable(new.schema[1].dataType))
    result = overlaps.compare(marked(new), marked(old), inherited, schema, settings)
    with Store.temporary(new.sparkSession, settings or Settings()) as store:
        joins, salt = Joins(store, result.aggregates["rows"]), salt_of(result.aggregates["sums"])
        label = F.coalesce("old", made_up(joins, result.vertices, salt))
    found = result.vertices.where(F.col("id").isNotNull())
    return found.select(F.col("id").cast(id_type), label.alias(name))


def inherited(g: Operators) -> Columns:
    """Each ``id`` with the label ``old`` that its cluster takes over, or else with its label
    ``new``. Rows without an id list the old labels that some member has lost.

    It publishes the ``sums`` of both labellings' marks, and a bound on the result's ``rows``.
    """
    pairs = overlaps.by_old_label(g, *overlaps.labels(g.block))
    g.publish(sums=g.aggregate(np.add, _sums(g.block)), rows=2 * g.vertex_count)
    heir, label, members = _offers(overlaps.merged(pairs))
    offers = overlaps.send(g, heir, None, heir, label, members)
    del pairs, heir, label, members
    clusters, slots, owners = _clusters(g.block)
    taken = g.request(owners, [clusters], _taken, *offers)
    del clusters, owners, offers
    return _rows(g.block, taken.take(slots))


@local
def _sums(block: Subgraph) -> Array:
    """The number of new marks, their exact sum, and the same of the old ones."""
    found = []
    for marks in (block.columns["mark"].drop_null(), block.edges.columns["mark"]):
        numbers = marks.to_numpy()
        total = (int((numbers >> 32).sum()) << 32) + int((numbers & 0xFFFFFFFF).sum())
        found += [len(numbers), total]
    return np.array(found, object)


@local
def _clusters(block: Subgraph) -> tuple[pa.Array, Array, Array]:
    """The different new labels, where each row with one finds it, and each label's block."""
    slots, clusters = ids.rank(block.columns["new"].drop_null())
    return clusters, slots, block.owners(overlaps.home(clusters, None, block.vertex_count))


@local
def _offers(pairs: Pairs) -> tuple[pa.Array, pa.Array, Array]:
    """Each old label with its heir: the new label, the old one, and the members that they share."""
    pairs = pairs.take(np.flatnonzero(~is_null(pairs.new) & ~is_null(pairs.old)))
    offers = pairs.take(_best(ids.rank_with_nulls(pairs.old) - 1, pairs.members, pairs.first))
    return offers.new, offers.old, offers.members


def _taken(heir: pa.Array, label: pa.Array, members: Array, asked: pa.Array) -> pa.Array:
    """The label that each of some clusters takes of those offered to it, or null."""
    (offered, wanted), known = ids.rank_together([heir, asked])
    best, chosen = _best(offered, members, ids.rank_with_nulls(label)), np.full(len(known), -1)
    chosen[offered[best]] = best
    return label.take(pa.array(chosen[wanted], mask=chosen[wanted] < 0))


def _best(groups: Array, members: Array, ties: Array) -> Array:
    """The row of each group that has most members, and of those the smallest of ``ties``."""
    fewest, first = reduce(np.minimum, groups, [-members, ties], groups.max(initial=0) + 1)
    return np.flatnonzero((-members == fewest[groups]) & (ties == first[groups]))


@local
def _rows(block: Subgraph, taken: pa.Array) -> Columns:
    """``taken`` has the label that each row with a new one inherits."""
    named, (new, old) = block.ids, overlaps.labels(block)
    rows = np.flatnonzero(~is_null(new))
    is_kept = np.zeros(len(old), bool)
    is_kept[rows] = pc.equal(old.take(rows), taken).fill_null(False).to_numpy(zero_copy_only=False)
    lost = old.filter(pa.array(~is_kept)).drop_null().unique()
    unnamed = new.take(pa.array(rows, mask=~is_null(taken)))
    return {
        "id": pa.concat_arrays([named.take(rows), pa.nulls(len(lost), named.type)]),
        "old": pa.concat_arrays([taken, lost]),
        "new": pa.concat_arrays([unnamed, pa.nulls(len(lost), new.type)]),
    }
