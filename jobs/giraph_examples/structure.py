"""The examples whose answers follow from the edges alone, and need no loop of their own.

All but two send a message along every edge in superstep 0, which creates each missing target.
"""

from __future__ import annotations

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from sparkgraph.algorithms.components.strongly_connected_components import (
    strongly_connected_components,
)
from sparkgraph.errors import ArgumentError
from sparkgraph.graph import Graph
from sparkgraph.jobs.giraph_examples.base import Example, Run, Setup, with_loaded


def _loaded(graph: Graph) -> DataFrame:
    return with_loaded(graph.vertices, graph.edges).where("loaded").drop("loaded")


def _reached(graph: Graph, setup: Setup) -> DataFrame:
    """The ids that exist after a message has gone along every edge."""
    return (graph.vertices if setup.create_on_message else _loaded(graph)).select("id")


def _counts(vertices: DataFrame, edges: DataFrame, end: str) -> DataFrame:
    counts = edges.groupBy(F.col(end).alias("id")).agg(F.count("*").alias("value"))
    return vertices.join(counts, "id", "left").fillna({"value": 0})


class Identity(Example):
    """The input as Giraph loads it, whatever its types."""

    def vertices(self, vertices: DataFrame, edges: DataFrame) -> DataFrame:
        return vertices

    def configured(self, setup: Setup) -> Run:
        return _loaded


class OutDegreeCount(Example):
    def configured(self, setup: Setup) -> Run:
        def run(graph: Graph) -> DataFrame:
            counts = _counts(graph.vertices, graph.edges, "src")
            return counts.where("listed OR value > 0").select("id", "value")

        return run


class InDegreeCount(Example):
    def configured(self, setup: Setup) -> Run:
        return lambda graph: _counts(_reached(graph, setup), graph.edges, "dst")


class StrongComponents(Example):
    """Giraph names a component by its largest id."""

    def configured(self, setup: Setup) -> Run:
        if setup.limit:
            raise ArgumentError(
                "giraph.maxNumberOfSupersteps cannot be honoured: strong components are found in "
                "other steps than Giraph's, and always to the end. Leave it out."
            )

        def run(graph: Graph) -> DataFrame:
            components = strongly_connected_components(graph)
            largest = components.groupBy("component").agg(F.max("id").alias("value"))
            named = components.join(largest, "component", "inner").select("id", "value")
            return named if setup.create_on_message else named.join(_loaded(graph), "id", "semi")

        return run


class TriangleClosing(Example):
    """For each vertex, the ids that its in-neighbours point to twice or more, commonest first.

    Giraph's own code keeps only one of the ids that are equally common, and carries the counts of
    one vertex over to the next. Here all of those ids stay, in rising order.
    """

    def configured(self, setup: Setup) -> Run:
        def run(graph: Graph) -> DataFrame:
            repeats = _repeated_targets(graph.edges)
            counts = repeats.groupBy("id", "dst").agg((-F.count("*")).alias("rank"))
            ranked = F.sort_array(F.collect_list(F.struct("rank", "dst")))["dst"]
            lists = counts.groupBy("id").agg(ranked.cast("array<string>").alias("ids"))
            text = F.concat(F.lit("["), F.concat_ws(", ", "ids"), F.lit("]"))  # As Java's lists.
            return (
                _reached(graph, setup).join(lists, "id", "left").select("id", text.alias("value"))
            )

        return run


def _repeated_targets(edges: DataFrame) -> DataFrame:
    """A row of ``id`` and ``dst`` for each time after the first that an in-neighbour names dst.

    Most ids are named once. Sorting each vertex's list drops them far faster than grouping would.
    """
    lists = edges.groupBy("src").agg(F.collect_list("dst").alias("targets"))
    sent = lists.select(F.explode("targets").alias("id"), "targets")
    received = sent.groupBy("id").agg(
        F.sort_array(F.flatten(F.collect_list("targets"))).alias("dst")
    )
    shifted = received.withColumn("next", F.expr("slice(dst, 2, size(dst))"))
    return shifted.select("id", F.inline(F.arrays_zip("dst", "next"))).where("dst = next")
