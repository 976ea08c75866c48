"""A graph as row joins need it: adjacency lists that stay in place, and degrees."""

from __future__ import annotations

import math
from collections.abc import Sequence

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from sparkgraph.engine.inputs import Inputs
from sparkgraph.engine.row_plan import Names
from sparkgraph.engine.store import count_rows
from sparkgraph.engine.values import column

#: Fewer edges than this are not worth a second task, and more are too many for one.
SMALL_PARTITION, LARGE_PARTITION = 50_000, 8_000_000
#: A hub's list is cut after this many edges, so that no row grows with a degree.
LIST_BITS = 22


def partitions(inputs: Inputs) -> int:
    if inputs.settings.blocks is not None:
        return inputs.settings.blocks
    rows = inputs.edge_count() + (inputs.listed.count() if inputs.listed else 0)
    if rows <= SMALL_PARTITION:
        return 1
    waves = math.ceil(rows / LARGE_PARTITION / inputs.cores)
    return min(waves * inputs.cores, math.ceil(rows / SMALL_PARTITION))


def adjacency(inputs: Inputs, direction: str, columns: Sequence[str], count: int) -> DataFrame:
    """``sender`` and a list ``edges``, partitioned by sender once for all runs that need it.

    The list holds the neighbours, or with ``columns``, structs of the neighbour and those.
    """

    def make() -> DataFrame:
        named = {name: F.col(name) for name in ("src", "dst")}
        named |= {Names.edge(name): column(name) for name in inputs.edges.schema.names[2:]}
        ways = {"out": [("src", "dst")], "in": [("dst", "src")]}
        sides = []
        for near, far in ways.get(direction, ways["out"] + ways["in"]):
            fields = [F.col(far).alias("neighbor"), *(named[name].alias(name) for name in columns)]
            edge = F.struct(fields) if columns else F.col(far)
            sides.append(
                inputs.edge_rows().frame.select(F.col(near).alias("sender"), edge.alias("edge"))
            )
        edges = sides[0] if len(sides) == 1 else sides[0].union(sides[1])
        lists = (
            edges.repartition(count, "sender")
            .withColumn("part", F.shiftright(F.monotonically_increasing_id(), LIST_BITS))
            .groupBy("sender", "part")
            .agg(F.collect_list("edge").alias("edges"))
            .select("sender", "edges")
        )
        return inputs.store.pin(lists, count, "sender", count_rows, cut=False).frame

    return inputs.prepared(("adjacency", direction, tuple(columns), count), make)


def degrees(inputs: Inputs, directed: bool, name: str) -> DataFrame:
    """``id`` and the named degree, for the vertices where it is not 0."""
    ends = ["src", "dst"] if not directed else ["src" if name == "out_degree" else "dst"]
    ids = inputs.edge_rows().frame.select(F.explode(F.array(*ends)).alias("id"))
    return ids.groupBy("id").agg(F.count("*").alias(name))
