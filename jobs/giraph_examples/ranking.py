"""The examples that rank vertices: two kinds of PageRank, and the random walk with restart."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from sparkgraph.adapters.giraph_keys import EXAMPLES_PACKAGE, setting
from sparkgraph.adapters.text import VertexValues
from sparkgraph.errors import ArgumentError
from sparkgraph.graph import Graph
from sparkgraph.io.read import read_vertices
from sparkgraph.jobs.giraph_examples.base import (
    Example,
    Run,
    Setup,
    existing,
    is_loaded,
    require_weights,
)
from sparkgraph.jobs.messages import counted, say
from sparkgraph.programs.aggregators import Sum
from sparkgraph.programs.arrays.program import ArrayProgram

SUPERSTEPS_KEY = f"{EXAMPLES_PACKAGE}RandomWalkComputation.maxSupersteps"
TELEPORTATION_KEY = f"{EXAMPLES_PACKAGE}RandomWalkComputation.teleportationProbability"
SOURCE_KEY = f"{EXAMPLES_PACKAGE}RandomWalkWithRestartComputation.sourceVertex"

SUPERSTEPS = 30
#: A walk ends once the values of all vertices together change by less.
TOLERANCE = 1e-5


def _evenly(v: Any) -> Any:
    return v.value / np.maximum(v.out_degree, 1)


def _by_weight(v: Any, edge: Any) -> Any:
    return v.value * edge.weight


def _exists(v: Any, creates: bool) -> Any:
    return v.exists | v.has_mail if creates else v.exists


class SimplePageRank(Example):
    def vertices(self, vertices: DataFrame, edges: DataFrame) -> DataFrame:
        return vertices.select("id", "listed", F.col("value").cast("double").alias("given"))

    def program(self, setup: Setup) -> ArrayProgram:
        creates = setup.create_on_message

        def gather(v: Any, received: Any) -> dict[str, Any]:
            restart = np.float32(0.15) / np.float32(v.totals["vertices"])  # Java's float constants.
            value = float(restart) + float(np.float32(0.85)) * received
            return {"value": value, "exists": _exists(v, creates)}

        return ArrayProgram(
            initial=lambda v: {"value": v.given, "exists": is_loaded(v)},
            scatter=_evenly,
            combine=np.add,
            gather=gather,
            active="all",
            aggregators={"vertices": Sum(lambda v: v.exists.astype(np.int64))},
        )

    def configured(self, setup: Setup) -> Run:
        program, supersteps = self.program(setup), setup.updates(SUPERSTEPS)
        return lambda graph: existing(graph.run(program, supersteps=supersteps).vertices)


@dataclass(frozen=True)
class Walk:
    """A random walk that jumps with the chance ``teleportation``, for at most ``supersteps``."""

    teleportation: float
    supersteps: int | None
    create_on_message: bool

    @classmethod
    def of(cls, setup: Setup) -> Walk:
        teleportation = setting(setup.conf, TELEPORTATION_KEY, _probability, 0.15)
        supersteps = setup.updates(setting(setup.conf, SUPERSTEPS_KEY, _positive, SUPERSTEPS))
        return cls(float(np.float32(teleportation)), supersteps, setup.create_on_message)

    def program(self, sources: Sequence[int] | None = None) -> ArrayProgram:
        """With ``sources`` it follows edges by weight and jumps to those; else both are even."""
        jump, creates = self.teleportation, self.create_on_message
        targets = np.unique(sources or [])

        def initial(v: Any) -> dict[str, Any]:
            exists, is_source = is_loaded(v), np.isin(v.id, targets)
            return {"value": exists * 1.0, "exists": exists, "change": 0.0, "is_source": is_source}

        def gather(v: Any, received: Any) -> dict[str, Any]:
            count, exists = v.totals["vertices"], _exists(v, creates)
            # Giraph starts from 1 / count, which initial does not know yet: it started from 1.
            scale = 1 / count if v.superstep == 1 else 1.0
            arrived = scale * (received + v.totals["dangling"] / count)
            restart = v.is_source * (jump / len(targets)) if len(targets) else jump / count
            value = exists * ((1 - jump) * arrived + restart) / (scale * v.totals["total"])
            return {"value": value, "exists": exists, "change": abs(value - scale * v.value)}

        return ArrayProgram(
            initial=initial,
            scatter=_by_weight if sources else _evenly,
            combine=np.add,
            gather=gather,
            active="all",
            aggregators={
                "vertices": Sum(lambda v: v.exists.astype(np.int64)),
                "sources": Sum(lambda v: (v.exists & v.is_source).astype(np.int64)),
                "total": Sum(lambda v: v.value),
                "dangling": Sum(lambda v: v.value * (v.out_degree == 0)),
                "change": Sum(lambda v: v.change),
            },
            until=lambda totals: totals["change"] < TOLERANCE,
            result=lambda v: {"value": v.value, "exists": v.exists},
            edge_columns=("weight",) if sources else (),
        )


class PageRank(Example):
    def configured(self, setup: Setup) -> Run:
        walk = Walk.of(setup)
        return lambda graph: existing(
            graph.run(walk.program(), supersteps=walk.supersteps).vertices
        )


class RandomWalkWithRestart(Example):
    reads_cache_file = True

    def configured(self, setup: Setup) -> Run:
        walk, source = Walk.of(setup), setting(setup.conf, SOURCE_KEY, int)
        if (source is None) == (setup.cache_file is None):
            raise ArgumentError(
                f"The walk needs its sources in one way: either -ca {SOURCE_KEY}=ID, or -cf and a "
                "file with an id on each line."
            )

        def run(graph: Graph) -> DataFrame:
            require_weights(graph, "A random walk with restart needs")
            sources = _ids_in(graph, setup.cache_file) if setup.cache_file else [source]
            result = graph.run(walk.program(sources), supersteps=walk.supersteps)
            if absent := len(sources) - result.aggregates["sources"]:
                lacking = counted(absent, "source is no vertex", "sources are no vertices")
                say(f"warning: {lacking}. As in Giraph, the jumps to such a source are lost.")
            return existing(result.vertices)

        return run


def _ids_in(graph: Graph, path: str) -> list[int]:
    rows = read_vertices(graph.spark, VertexValues(path, value_type=None)).collect()
    if not rows:
        raise ArgumentError(f"{path} names no source. Give it an id on each line.")
    return sorted({row.id for row in rows})


def _probability(text: str) -> float:
    if not 0 <= (chance := float(text.removesuffix("f"))) <= 1:  # Java reads 0.15f too.
        raise ValueError("it is not from 0 to 1")
    return chance


def _positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError("it is less than 1")
    return int(text)
