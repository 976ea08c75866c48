"""Says what became of each cluster from one result to the next."""

from __future__ import annotations

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import StructType

from sparkgraph.algorithms.frames import require_like_ids
from sparkgraph.algorithms.records import overlaps
from sparkgraph.algorithms.records.overlaps import Pairs, is_null
from sparkgraph.errors import ArgumentError
from sparkgraph.graph import operation
from sparkgraph.programs.frames import can_be_id
from sparkgraph.programs.operators import Columns, Operators, local
from sparkgraph.settings import Settings
from sparkgraph.values import ids
from sparkgraph.values.arrays import Array
from sparkgraph.values.conversion import nullable

__all__ = ["cluster_changes"]


@operation
def cluster_changes(
    new: DataFrame, old: DataFrame, *, settings: Settings | None = None
) -> DataFrame:
    """What became of the clusters of ``old`` in ``new``: ``old``, ``new``, ``members``, ``change``.

    There is a row for each old and new cluster that share members, with their number. A cluster
    that shares none has one row, with its size and with null for the other label. The first of
    these that holds is the ``change``:

    ========= ====================================================================================
    new       There is no old cluster.
    retired   There is no new cluster.
    split     The old cluster's members are now in several. Each part has a row.
    merged    The new cluster has members of several. All that is left of this old one is in it.
    same      Both have exactly the same members, whatever their labels.
    shrank    The new cluster has fewer members.
    grew      It has members that the old one lacked, and at least as many.
    ========= ====================================================================================

    Args:
        new: ``id`` and a label, such as a result of ``stable_ids``.
        old: The same for the time before.
        settings: How to execute, as for a graph.

    Example:
        >>> old = spark.createDataFrame([(1, "a"), (2, "b"), (3, "c")], "id long, component string")
        >>> new = spark.createDataFrame([(1, "a"), (2, "a")], "id long, component string")
        >>> [tuple(row) for row in sg.cluster_changes(new, old).orderBy("old").collect()]
        [('a', 'a', 1, 'merged'), ('b', 'a', 1, 'merged'), ('c', None, 1, 'retired')]
    """
    new, old = overlaps.labelling(new, "new"), overlaps.labelling(old, "old")
    require_like_ids(old, "old", nullable(new.schema[0].dataType))
    schema = StructType()
    for label in (old.schema[1], new.schema[1]):
        if not can_be_id(kind := nullable(label.dataType)):
            raise ArgumentError(
                f"The labels of {label.name} are of type {kind.simpleString()}. Cast them to a "
                "type that ids can have, such as a long or a plain string."
            )
        schema.add(label.name, kind)
    schema.add("members", "long").add("change", "string")
    new, old = (each.withColumn("mark", F.lit(True)) for each in (new, old))
    return overlaps.compare(new, old, changes, schema, settings).vertices


def changes(g: Operators) -> Columns:
    pairs = overlaps.by_old_label(g, *overlaps.labels(g.block))
    new, old, members, old_size, parts = _with_old_clusters(overlaps.merged(pairs))
    del pairs
    return _classified(*overlaps.send(g, new, old, new, old, members, old_size, parts))


@local
def _with_old_clusters(pairs: Pairs) -> tuple[pa.Array, pa.Array, Array, Array, Array]:
    """The pairs, with the size of the old cluster and the number of its parts."""
    kept, size, parts = _totals(pairs.old, pairs.new, pairs.members)
    return pairs.new.take(kept), pairs.old.take(kept), pairs.members[kept], size, parts


def _totals(label: pa.Array, other: pa.Array, members: Array) -> tuple[Array, Array, Array]:
    """The rows to keep; and for each, its label's members and how many other labels they have.

    The row of a label's members that have no other label is kept only if it is the label's last.
    """
    places, has_other = ids.rank_with_nulls(label), ~is_null(other)
    size, others = (np.bincount(places, w).astype(np.int64)[places] for w in (members, has_other))
    kept = np.flatnonzero(has_other | (others == 0))
    return kept, size[kept], others[kept]


@local
def _classified(
    new: pa.Array, old: pa.Array, members: Array, old_size: Array, parts: Array
) -> Columns:
    kept, size, origins = _totals(new, old, members)
    new, old, members, old_size = (each.take(kept) for each in (new, old, members, old_size))
    rules = {
        "new": is_null(old),
        "retired": is_null(new),
        "split": parts[kept] > 1,
        "merged": origins > 1,
        "same": (size == members) & (old_size == members),
        "shrank": size < old_size,
        "grew": size >= old_size,
    }
    change = pa.array(list(rules)).take(np.argmax(list(rules.values()), axis=0))
    return {"old": old, "new": new, "members": members, "change": change}
