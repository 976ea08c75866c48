"""A graph as row joins need it: adjacency lists that stay in place, and degrees."""

from __future__ import annotations

import math
from dataclasses import dataclass

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from sparkgraph.engine.inputs import Inputs
from sparkgraph.engine.row_plan import Names
from sparkgraph.engine.store import count_rows
from sparkgraph.engine.values import column

#: Fewer edges than this are not worth a second task, and more are too many for one. Each
#: partition combines its messages by itself, so fewer partitions shuffle less.
SMALL_PARTITION, LARGE_PARTITION = 50_000, 16_000_000


def partitions(inputs: Inputs) -> int:
    if inputs.settings.blocks is not None:
        return inputs.settings.blocks
    rows = inputs.edges.count() + (inputs.listed.count() if inputs.listed else 0)
    if rows <= SMALL_PARTITION:
        return 1
    waves = math.ceil(rows / LARGE_PARTITION / inputs.cores)
    return min(waves * inputs.cores, math.ceil(rows / SMALL_PARTITION))


@dataclass(frozen=True)
class Lists:
    """``sender`` and a list ``edges``: of neighbours, or of structs of one and edge columns."""

    lists: DataFrame
    direction: str
    structs: bool

    def each(self) -> Column:
        """Makes a row for each edge, with ``neighbor`` and the edge columns."""
        return F.inline("edges") if self.structs else F.explode("edges").alias("neighbor")

    def ends(self) -> DataFrame:
        """A column ``id`` that names every end of an edge, in half the rows that the edges take."""
        senders = self.lists.select(F.col("sender").alias("id"))
        if self.direction == "all":
            return senders
        return senders.union(self.lists.select(self.each()).select("neighbor"))


def adjacency(inputs: Inputs, direction: str, columns: tuple[str, ...], count: int) -> Lists:
    """The edges, partitioned by sender once for all runs that need them so."""

    def make() -> DataFrame:
        named = {name: F.col(name) for name in ("src", "dst")}
        named |= {Names.edge(name): column(name) for name in inputs.edges.schema.names[2:]}
        ways = {"out": [("src", "dst")], "in": [("dst", "src")]}
        rows, sides = inputs.edges.rows().frame, []
        for near, far in ways.get(direction, ways["out"] + ways["in"]):
            fields = [F.col(far).alias("neighbor"), *(named[name].alias(name) for name in columns)]
            edge = F.struct(fields) if columns else F.col(far)
            sides.append(rows.select(F.col(near).alias("sender"), edge.alias("edge")))
        edges = sides[0] if len(sides) == 1 else sides[0].union(sides[1])
        by_sender = edges.repartition(count, "sender").groupBy("sender")
        lists = by_sender.agg(F.collect_list("edge").alias("edges"))
        return inputs.store.pin(lists, count, "sender", count_rows, cut=False, placed=True).frame

    lists = inputs.prepared(("adjacency", direction, columns, count), make)
    return Lists(lists, direction, bool(columns))


def degrees(inputs: Inputs, edges: Lists, directed: bool, name: str) -> DataFrame:
    """``id`` and the named degree, for the vertices where it is not 0."""
    if not directed or name == f"{edges.direction}_degree":
        return edges.lists.select(
            F.col("sender").alias("id"), F.size("edges").cast("long").alias(name)
        )
    end = F.col("src" if name == "out_degree" else "dst")
    return inputs.edges.rows().frame.groupBy(end.alias("id")).agg(F.count("*").alias(name))
