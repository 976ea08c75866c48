"""Adjacency lists as cached rows, and the joins that send messages along them.

A row has a vertex ``near`` and its ``edges``: each a ``far`` end, or a struct with edge columns.
"""

from __future__ import annotations

import functools
import math

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from sparkgraph.engine.blocks.hubs import HUB_EDGES
from sparkgraph.engine.ingest.inputs import Inputs
from sparkgraph.engine.sql.plan import Names
from sparkgraph.engine.state import memory
from sparkgraph.engine.state.small_frames import SMALL_GRAPH_ROWS, single
from sparkgraph.engine.state.store import count_rows
from sparkgraph.values.conversion import column, is_scalar

#: More edges than this are too many for one task. Each partition combines its messages by itself,
#: so fewer partitions shuffle less.
LARGE_PARTITION = 16_000_000

#: Senders of up to this size are broadcast. It has to suit a driver with the default 1 GB.
BROADCAST_BYTES = 48 << 20
_ROW_BYTES, _FIELD_BYTES = 32, 16

#: The near and the far end, for each direction.
_ENDS = {"out": [("src", "dst")], "in": [("dst", "src")], "all": [("src", "dst"), ("dst", "src")]}
_OPPOSITE = {"out": "in", "in": "out", "all": "all"}


def partitions(inputs: Inputs) -> int:
    """How many partitions the adjacency lists and the state have."""
    if inputs.settings.blocks is not None:
        return inputs.settings.blocks
    if (rows := inputs.row_count()) <= SMALL_GRAPH_ROWS:
        return memory.finer()
    waves = math.ceil(rows / LARGE_PARTITION / inputs.cores)
    return min(waves * inputs.cores, math.ceil(rows / SMALL_GRAPH_ROWS)) * memory.finer()


def is_small(inputs: Inputs) -> bool:
    """Whether one task does best with all of a graph, and may have it."""
    return inputs.row_count() <= SMALL_GRAPH_ROWS and partitions(inputs) == 1


def hubs(inputs: Inputs) -> DataFrame | None:
    """The ``id`` of the vertices that have too many edges for one list, if there are any."""
    degrees = inputs.degree_rows()
    if degrees.summary[0]["largest"] <= HUB_EDGES:
        return None
    found = degrees.frame.where(F.col("out_degree") + F.col("in_degree") > HUB_EDGES)
    return found.select(F.col("id").alias("hub")).hint("broadcast")


def adjacency(
    inputs: Inputs, direction: str, columns: tuple[str, ...]
) -> tuple[DataFrame, DataFrame | None]:
    """The cached lists, partitioned by ``near``, and any hubs' edges, which stay a row each."""

    def make() -> tuple[DataFrame, DataFrame | None]:
        rows = inputs.edges.rows().frame
        values = [column(name).alias(Names.edge(name)) for name in columns]
        sides = (
            rows.select(F.col(near).alias("near"), F.col(far).alias("far"), *values)
            for near, far in _ENDS[direction]
        )
        edges, hub_edges = functools.reduce(lambda a, b: a.union(b), sides), None
        if (large := hubs(inputs)) is not None:
            at_hub = F.col("near") == F.col("hub")
            hub_edges = inputs.store.keep(edges.join(large, at_hub, "left_semi")).frame
            edges = edges.join(large, at_hub, "left_anti")
        # Each task makes lists of its own rows first, which is far cheaper than shuffling them.
        element = F.struct(*map(column, edges.columns[1:])) if columns else F.col("far")
        edges = edges.coalesce(1) if is_small(inputs) else edges
        lists = edges.groupBy("near").agg(F.collect_list(element).alias("edges"))
        if is_small(inputs):  # The first superstep's job stores them.
            return single(
                inputs.store.keep(lists, None).frame, inputs.degree_rows().rows
            ), hub_edges
        kept = inputs.store.pin(lists, partitions(inputs), "near", count_rows, cut=False)
        return kept.frame, hub_edges

    return inputs.prepared(("adjacency", direction, columns, partitions(inputs)), make)


def push(inputs: Inputs, senders: DataFrame, direction: str, columns: tuple[str, ...]) -> DataFrame:
    """A row for each edge of the senders, with ``neighbor``."""
    lists, hub_edges = adjacency(inputs, direction, columns)
    at_sender = F.col("near") == F.col("id")
    sent = lists.join(senders.hint("shuffle_hash"), at_sender, "inner")
    sent = sent.select("*", _explode(columns)).drop("edges")
    if hub_edges is not None and (large := hubs(inputs)) is not None:
        senders = senders.join(large, F.col("id") == F.col("hub"), "left_semi")
        sent = sent.unionByName(hub_edges.join(senders.hint("broadcast"), at_sender, "inner"))
    return sent.withColumnRenamed("far", "neighbor")


def pull(inputs: Inputs, senders: DataFrame, direction: str, columns: tuple[str, ...]) -> DataFrame:
    """The rows of :func:`push`, made in the neighbour's partition so that none is shuffled.

    It looks at every edge, and every task gets all the senders. The graph must have no hubs.
    """
    edges, _ = adjacency(inputs, _OPPOSITE[direction], columns)
    edges = edges.select(F.col("near").alias("neighbor"), _explode(columns))
    return edges.join(senders.hint("broadcast"), F.col("far") == F.col("id"), "inner")


def _explode(columns: tuple[str, ...]) -> Column:
    return F.inline("edges") if columns else F.explode("edges").alias("far")


def fit_broadcast(inputs: Inputs, senders: T.StructType) -> bool:
    """Whether a row of this schema for each vertex is sure to be small enough to broadcast."""
    fields = sum(_size(field.dataType) for field in senders if field.name != "id")
    ends = inputs.degree_rows().summary[0]
    return bool(ends["rows"] * (_ROW_BYTES + fields) + ends["id_bytes"] <= BROADCAST_BYTES)


def _size(kind: T.DataType) -> float:
    if isinstance(kind, T.StructType):
        return _FIELD_BYTES + sum(_size(field.dataType) for field in kind.fields)
    fixed = is_scalar(kind) and not isinstance(kind, T.StringType | T.BinaryType)
    return _FIELD_BYTES if fixed or kind == T.NullType() else math.inf
