"""The examples in which each vertex keeps the best value that it is offered, and passes it on."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import IntegralType

from sparkgraph.adapters.giraph_keys import setting
from sparkgraph.errors import ArgumentError
from sparkgraph.graph import Graph
from sparkgraph.jobs.giraph_examples.base import (
    Example,
    Run,
    Setup,
    existing,
    is_loaded,
    require_weights,
)
from sparkgraph.jobs.messages import counted, say
from sparkgraph.programs.arrays.program import ArrayProgram

UNREACHED = sys.float_info.max
SOURCE_KEY = "SimpleShortestPathsVertex.sourceId"


def _keeping(
    setup: Setup, *, start: Callable[[Any], Any], scatter: Callable[..., Any], largest: bool = False
) -> ArrayProgram:
    """Each vertex keeps the smallest or largest value offered, and then tells its neighbours."""
    best, is_better = (np.fmax, np.greater) if largest else (np.fmin, np.less)
    creates = setup.create_on_message
    return ArrayProgram(
        initial=lambda v: {"value": start(v), "exists": is_loaded(v)},
        scatter=scatter,
        combine=np.maximum if largest else np.minimum,
        gather=lambda v, offer: {"value": best(v.value, offer), "exists": v.exists | creates},
        changed=lambda old, new: is_better(new.value, old.value),
        result=lambda v: {"value": v.value, "exists": v.exists, "loaded": is_loaded(v)},
    )


def _warn_of(unrecorded: DataFrame, harm: str, better: str) -> None:
    if count := unrecorded.count():
        say(
            f"warning: the input has no record of {counted(count, 'vertex', 'vertices')}. As in "
            f"Giraph, such a vertex {harm}. List every vertex, or use sparkgraph {better}."
        )


def _require_integers(vertices: DataFrame, who_starts: str) -> None:
    if not isinstance(vertices.schema["value"].dataType, IntegralType):
        raise ArgumentError(
            f"{who_starts} from integer values. Use an input format that has them, such as "
            "IntIntNullTextInputFormat."
        )


class ShortestPaths(Example):
    def program(self, setup: Setup, source: int) -> ArrayProgram:
        return _keeping(
            setup,
            start=lambda v: np.where(is_loaded(v) & (v.id != source), UNREACHED, 0.0),
            scatter=lambda v, edge: np.ma.masked_where(v.value == UNREACHED, v.value + edge.weight),
        )

    def configured(self, setup: Setup) -> Run:
        source = setting(setup.conf, SOURCE_KEY, int, 1)

        def run(graph: Graph) -> DataFrame:
            require_weights(graph, "Shortest paths need")
            result = graph.run(self.program(setup, source), supersteps=setup.updates()).vertices
            if result.where(
                F.col("loaded") & (F.col("id").cast("string") == str(source))
            ).isEmpty():
                say(f"warning: the source, {source}, is no vertex. Set it with -ca {SOURCE_KEY}=.")
            harm = "is left out" + setup.create_on_message * (
                " or, if it is reached, gets the distance 0"
            )
            _warn_of(result.where("NOT loaded"), harm, "shortest-paths")
            return existing(result)

        return run


class ConnectedComponents(Example):
    def vertices(self, vertices: DataFrame, edges: DataFrame) -> DataFrame:
        _require_integers(vertices, "Components start")
        nearest = edges.groupBy(F.col("src").alias("id")).agg(F.min("dst").alias("neighbor"))
        first = F.least("value", "neighbor").alias("first")
        lowered = (F.least("value", "neighbor") < F.col("value")).alias("lowered")
        return vertices.join(nearest, "id", "left").select("id", "listed", first, lowered)

    def program(self, setup: Setup) -> ArrayProgram:
        def scatter(v: Any, edge: Any) -> Any:
            if v.superstep > 1:
                return v.value
            return np.ma.masked_where(~v.lowered | (edge.dst <= v.value), v.value)

        return _keeping(setup, start=lambda v: v.first, scatter=scatter)

    def configured(self, setup: Setup) -> Run:
        def run(graph: Graph) -> DataFrame:
            result = graph.run(self.program(setup), supersteps=setup.updates()).vertices
            harm = "starts with the label 0, whatever its component"
            _warn_of(graph.vertices.where("NOT listed"), harm, "connected-components")
            return existing(result)

        return run


class Max(Example):
    def vertices(self, vertices: DataFrame, edges: DataFrame) -> DataFrame:
        _require_integers(vertices, "MaxComputation starts")
        return vertices.select("id", "listed", F.col("value").alias("given"))

    def program(self, setup: Setup) -> ArrayProgram:
        return _keeping(setup, start=lambda v: v.given, scatter=lambda v: v.value, largest=True)

    def configured(self, setup: Setup) -> Run:
        program = self.program(setup)
        return lambda graph: existing(graph.run(program, supersteps=setup.updates()).vertices)
