"""The commands that are more than one call of the package, or that name its parameters anew."""

from __future__ import annotations

from contextlib import suppress
from decimal import Decimal
from functools import partial
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import IntegralType

import sparkgraph as sg
from sparkgraph.adapters.text.printing import Value
from sparkgraph.programs.frame_arguments import label_column
from sparkgraph.programs.vertex_sets import picked


def with_edges(graph: sg.Graph, where: str) -> sg.Graph:
    """The graph with only the edges that meet the condition of ``--where``."""
    edges = picked(graph.edges, where, "option --where")
    return sg.Graph(graph.vertices, edges, directed=graph.directed, settings=graph.settings)


def find(
    graph: sg.Graph, pattern: str, *, distinct: bool = False, where: str | None = None
) -> DataFrame:
    """Find a pattern. ``where`` filters the edges if it reads only them, and else the matches."""
    if where is not None:
        with suppress(sg.ArgumentError):
            graph, where = with_edges(graph, where), None
    matches = graph.find(pattern, distinct=distinct)
    return matches if where is None else picked(matches, where, "option --where")


def aggregate_messages(
    graph: sg.Graph, combine: str, *, to_src: str | None = None, to_dst: str | None = None
) -> DataFrame:
    if not combine.isidentifier():
        raise sg.ArgumentError(f"--combine must name a function such as sum, not {combine!r}.")
    aggregate = partial(F.call_function, combine)
    return sg.aggregate_messages(graph, to_src=to_src, to_dst=to_dst, combine=aggregate)


def routes(graph: sg.Graph, source: Any, targets: Any, *, weight: str | None = None) -> DataFrame:
    paths = sg.shortest_paths(graph, source, weight=weight)
    return sg.routes(paths, targets, settings=graph.settings)


def personalized_pagerank(
    graph: sg.Graph,
    *,
    sources: Any = None,
    top_k: int,
    weight: str | None = None,
    damping: float = 0.85,
    tolerance: float = 0.01,
) -> DataFrame:
    """``sg.personalized_pagerank``, from every vertex unless ``sources`` are given."""
    sources = F.lit(True) if sources is None else sources
    options: dict[str, Any] = {"weight": weight, "damping": damping, "tolerance": tolerance}
    return sg.personalized_pagerank(graph, sources, top_k=top_k, **options)


def stable_ids(
    graph: sg.Graph,
    *,
    previous: DataFrame | None = None,
    ids_from: DataFrame | None = None,
    weight: str | None = None,
    threshold: float | Decimal | None = None,
) -> DataFrame:
    """Find the components of the graph added to ``previous``, and keep their earlier labels.

    The labels are those of ``ids_from``, or else of ``previous``.
    """
    found = sg.connected_components(graph, weight=weight, threshold=threshold, previous=previous)
    old = previous if ids_from is None else ids_from
    assert old is not None
    return sg.stable_ids(found, as_published(old), settings=graph.settings)


def as_published(frame: DataFrame) -> DataFrame:
    """``id`` and its label as a long or as text: the types in which new labels can be made up."""
    label = Value.of(frame, name := label_column(frame, "the earlier output"))
    value = label.column.cast("long") if isinstance(label.type, IntegralType) else label.text()
    return frame.select("id", value.alias(name))


def modularity(
    graph: sg.Graph, communities: DataFrame, *, weight: str | None = None, resolution: float = 1.0
) -> DataFrame:
    value = sg.modularity(graph, communities, weight=weight, resolution=resolution)
    return graph.spark.range(1).select(F.lit(value).alias("modularity"))


def explode_hierarchy(graph: sg.Graph, *, weight: str | None = None) -> DataFrame:
    return sg.explode_hierarchy(graph, quantity=weight)
