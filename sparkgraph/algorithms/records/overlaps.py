"""Counts the members that each cluster of one labelling shares with each cluster of another.

Both labellings become one graph, whose blocks then hold each id's two labels: the new one is a
vertex column, and the old one a column of a loop. Pairs of labels meet at the block that a hash of
one of them picks.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import StructType

from sparkgraph.algorithms import frames
from sparkgraph.errors import GraphError
from sparkgraph.graph import Graph
from sparkgraph.programs.frames import Joins, Store, normal
from sparkgraph.programs.operators import Columns, OperatorProgram, Operators, Subgraph, View, local
from sparkgraph.result import Result
from sparkgraph.settings import Settings
from sparkgraph.values import ids
from sparkgraph.values.arrays import Array, begins_run
from sparkgraph.values.conversion import nullable
from sparkgraph.values.hashes import hashes, spread

#: What the pairs take for each id, besides the labels themselves.
PAIR_BYTES = 64


class Pairs(NamedTuple):
    """Pairs of labels, with the number of ids that have both, and the first one's position.

    A label is null for ids that only the other labelling has.
    """

    new: pa.Array
    old: pa.Array
    members: Array
    first: Array

    def take(self, rows: Array) -> Pairs:
        return Pairs(*(each.take(rows) for each in self))


def labelling(frame: DataFrame, name: str) -> DataFrame:
    """The argument ``name`` as the columns ``id`` and that name."""
    frame = frames.columns_of(frame, name, ["id", frames.label_column(frame, name)])
    frame = frame.toDF("id", name)
    kinds = {each.name: nullable(each.dataType) for each in frame.schema}
    return frame.withColumns({each: normal(F.col(each), kind) for each, kind in kinds.items()})


def compare(
    new: DataFrame,
    old: DataFrame,
    algorithm: Callable[[Operators], Columns],
    schema: StructType,
    settings: Settings | None,
) -> Result[DataFrame]:
    """Run an algorithm on two labellings. Each has a third column, ``mark``, that is never null."""
    loops = old.select(F.col("id").alias("src"), F.col("id").alias("dst"), "old", "mark")
    with Graph(new, loops, missing="create", settings=settings) as graph:
        try:
            return graph.run(comparing(algorithm, schema))
        except GraphError:  # Slower joins say what is wrong in the words of the arguments.
            both = {"new": new.drop("mark"), "old": old.drop("mark")}
            with Store.temporary(graph.spark, graph.settings) as store:
                frames.join_by_id(Joins(store), both, frames.unlabelled("new", "old"))
            raise


def comparing(algorithm: Callable[[Operators], Columns], schema: StructType) -> OperatorProgram:
    view = View(vertex_columns=("new", "mark"), edge_columns=("old", "mark"))
    return OperatorProgram(
        algorithm, view, schema=schema, vertex_bytes=PAIR_BYTES, spreads_hubs=False, resumable=False
    )


@local
def labels(block: Subgraph) -> tuple[pa.Array, pa.Array]:
    """By row, the new label and the old one."""
    new, edges = block.columns["new"], block.edges
    counts, old = np.diff(edges.first), edges.columns["old"]
    if new.null_count > block.columns["mark"].null_count or old.null_count or (counts > 1).any():
        raise GraphError("An id has no label, or several.")
    return new, old.take(pa.array(edges.first[:-1], mask=counts == 0))


def by_old_label(g: Operators, new: pa.Array, old: pa.Array) -> Pairs:
    """Each pair once, at the block of its old label or, if it has none, of its new one."""
    pairs = merged(Pairs(new, old, np.ones_like(g.masters, np.int32), g.masters))
    return Pairs(*send(g, pairs.old, pairs.new, pairs[0], pairs[1], pairs[2], pairs[3]))


def send(g: Operators, label: pa.Array, or_else: pa.Array | None, *fields: object) -> tuple:
    """Send rows of fields to the block of a label, or where that is null, of another."""
    return g.send(home(label, or_else, g.vertex_count), *fields)[1:]


@local
def home(label: pa.Array, or_else: pa.Array | None, vertex_count: int) -> Array:
    """A position for each label, whose block is the label's."""
    hashed = hashes(label)
    if or_else is not None and label.null_count:
        absent = np.flatnonzero(is_null(label))
        hashed[absent] = hashes(or_else.take(absent))
    return spread(hashed, vertex_count)


@local
def merged(pairs: Pairs) -> Pairs:
    """Each pair once, in the order of the old labels and then of the new, with nulls first."""
    new, old = ids.rank_with_nulls(pairs.new), ids.rank_with_nulls(pairs.old)
    keys = old * np.int64(new.max(initial=0) + 1) + new
    order = np.argsort(keys)
    begins = np.flatnonzero(begins_run(keys[order]))
    members = np.add.reduceat(pairs.members[order], begins, dtype=np.int64)
    first = np.minimum.reduceat(pairs.first[order], begins)
    return Pairs(pairs.new.take(order[begins]), pairs.old.take(order[begins]), members, first)


def is_null(labels: pa.Array) -> Array:
    return np.asarray(labels.is_null().to_numpy(zero_copy_only=False))
