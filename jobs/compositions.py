"""The commands that are more than one call of the package, or that name its parameters anew."""

from __future__ import annotations

from decimal import Decimal
from typing import Any

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import IntegralType

import sparkgraph as sg
from sparkgraph.adapters.text.printing import Value
from sparkgraph.programs.frame_arguments import label_column


def routes(graph: sg.Graph, source: Any, targets: Any, *, weight: str | None = None) -> DataFrame:
    paths = sg.shortest_paths(graph, source, weight=weight)
    return sg.routes(paths, targets, settings=graph.settings)


def stable_ids(
    graph: sg.Graph,
    *,
    previous: DataFrame | None = None,
    ids_from: DataFrame | None = None,
    weight: str | None = None,
    threshold: float | Decimal | None = None,
) -> DataFrame:
    """The graph is added to ``previous``. The labels are those of ``ids_from``, or else its own."""
    found = sg.connected_components(graph, weight=weight, threshold=threshold, previous=previous)
    old = previous if ids_from is None else ids_from
    assert old is not None
    old = old.select("id", _as_published(old, label_column(old, "the earlier output")))
    return sg.stable_ids(found, old, settings=graph.settings)


def _as_published(frame: DataFrame, name: str) -> Column:
    """Labels as integers or as text, in which new ones can be made up."""
    label = Value.of(frame, name)
    return (label.column if isinstance(label.type, IntegralType) else label.text()).alias(name)


def modularity(
    graph: sg.Graph, communities: DataFrame, *, weight: str | None = None, resolution: float = 1.0
) -> DataFrame:
    value = sg.modularity(graph, communities, weight=weight, resolution=resolution)
    return graph.spark.range(1).select(F.lit(value).alias("modularity"))


def explode_hierarchy(graph: sg.Graph, *, weight: str | None = None) -> DataFrame:
    return sg.explode_hierarchy(graph, quantity=weight)
