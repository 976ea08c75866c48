"""sparkgraph's side of a graph case. It gets a default session."""

from collections.abc import Callable
from pathlib import Path

import pandas as pd
from pyspark.sql import DataFrame

import sparkgraph as sg
from benchmarks.case import Contender
from benchmarks.peers import graph_frames
from benchmarks.trial import Trial
from sparkgraph.graphframes import GraphFrame

ENDS = ["src", "dst"]
WEIGHTED = [*ENDS, "weight"]


def ours(
    compute: Callable[[sg.Graph, Path], DataFrame],
    columns: list[str],
    reference: Callable[[Path], pd.DataFrame] | None,
    *,
    name: str = "sparkgraph",
    directed: bool = True,
    cached: bool = False,
    blocks: int | None = None,
    supersteps: int | None = None,
) -> Contender:
    """It starts where the peers do: from edges that are ``cached``, or else from the files.

    With ``supersteps``, in each of which every edge carries a message, those are counted.
    """

    def run(trial: Trial) -> pd.DataFrame:
        edges = (trial.cached if cached else trial.stored)(trial.data, *columns)
        if supersteps:
            trial.notes.update(messages=edges.count() * supersteps, cores=trial.cores)
        settings = sg.Settings(blocks=blocks and (min(blocks, 2) if trial.warming else blocks))

        def result() -> DataFrame:
            with sg.Graph.from_edges(edges, directed=directed, settings=settings) as graph:
                return compute(graph, trial.data)

        return trial.time_result(result)

    return Contender(name, run, reference)


def drop_in(
    compute: Callable[..., DataFrame],
    columns: list[str],
    reference: Callable[[Path], pd.DataFrame] | None,
    name: str = "sparkgraph/drop-in",
) -> Contender:
    """One of GraphFrames' programs, on our ``GraphFrame``.

    Those cache their vertices, so the session has as many shuffle partitions as GraphFrames' has.
    """

    def run(trial: Trial) -> pd.DataFrame:
        edges = trial.cached(trial.data, *columns)
        return trial.time_result(lambda: compute(edges, trial.data, GraphFrame))

    setting = "spark.sql.shuffle.partitions"
    return Contender(name, run, reference, lambda: {setting: graph_frames.BEST[setting]})
