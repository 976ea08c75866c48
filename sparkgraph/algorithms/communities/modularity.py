"""Modularity: how much better than chance a partition into communities is."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from sparkgraph.algorithms import frames
from sparkgraph.algorithms.weights import NOT_NEGATIVE, Weights
from sparkgraph.arguments import require_number
from sparkgraph.errors import ArgumentError
from sparkgraph.graph import Graph, operation
from sparkgraph.programs.frames import Store
from sparkgraph.values.conversion import column

__all__ = ["modularity"]


@operation
def modularity(
    graph: Graph,
    communities: str | DataFrame | Mapping[Any, Any],
    *,
    weight: str | None = None,
    resolution: float = 1.0,
) -> float:
    """The share of the weight that lies within communities, less the share that chance would give.

    Chance keeps each vertex's degrees, and in a directed graph tells in from out, as NetworkX
    does. Parallel edges count each. A graph without any weight has modularity 0.

    Args:
        graph: The graph.
        communities: A label for every vertex: a result such as that of ``louvain``, a vertex
            column's name, or a dict by id.
        weight: An edge column of finite numbers, none negative. Without it every edge counts 1.
        resolution: What the share by chance is multiplied by.

    Example:
        >>> pairs = sg.testing.graph(spark, [(1, 2), (3, 4)], directed=False)
        >>> sg.modularity(pairs, {1: "a", 2: "a", 3: "b", 4: "b"})
        0.5

    Leicht and Newman, "Community Structure in Directed Networks", 2008.
    """
    require_number("resolution", resolution, "a finite number, at least 0", lambda x: x >= 0)
    weights = Weights.of(graph.edge_schema, weight, NOT_NEGATIVE)
    amount = (column(weights.column) if weights else F.lit(1)).cast("double").alias("weight")
    edges = graph.edges.select("src", "dst", amount)
    if weights:
        edges = _scaled(edges, weights)
    with Store.temporary(graph.spark, graph.settings) as store:
        labels = frames.labels_by_vertex(graph, communities, "communities", store)
        if bare := frames.example(labels, F.col("label").isNull()):
            raise ArgumentError(f"communities has no label for {bare[0]!r}. Give every vertex one.")
        for end in ("src", "dst"):
            edges = edges.join(labels.toDF(end, f"at_{end}"), end, "inner")
        ends = edges.selectExpr(
            "stack(2, at_src, weight, 0D, at_dst, 0D, weight) AS (label, leaving, entering)",
            "IF(at_src = at_dst, weight / 2, 0) AS inside",
        )
        sums = ends.groupBy("label").agg(*(F.sum(name).alias(name) for name in ends.columns[1:]))
        leaving, entering = F.col("leaving"), F.col("entering")
        chance = leaving * entering if graph.directed else ((leaving + entering) / 2) ** 2
        [(total, inside, expected)] = sums.agg(
            F.sum(leaving), F.sum("inside"), F.sum(chance)
        ).collect()
    return float(inside / total - float(resolution) * (expected / total**2)) if total else 0.0


def _scaled(edges: DataFrame, weights: Weights) -> DataFrame:
    """Check the weights, and multiply them by a power of two that brings the largest near 1."""
    weight = F.col("weight")
    usable = F.coalesce((weight >= 0) & (weight < float("inf")), F.lit(False))
    first = edges.orderBy(usable, weight.desc()).head()
    if first is None:
        return edges
    if first.weight is None or not 0 <= first.weight < math.inf:
        raise weights.unusable(repr(first.src), repr(first.dst), first.weight)
    exponent = max(math.frexp(first.weight)[1], -1000)  # The factor itself must fit a double.
    return edges.withColumn("weight", weight * math.ldexp(1, -exponent))
