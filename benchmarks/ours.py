"""sparkgraph's side of a graph case. It gets a default session."""

from collections.abc import Callable
from pathlib import Path

import pandas as pd
from pyspark.sql import DataFrame

import sparkgraph as sg
from benchmarks.case import Contender
from benchmarks.trial import Trial

ENDS = ["src", "dst"]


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
    prepare: Callable[[DataFrame], DataFrame] = lambda edges: edges,
) -> Contender:
    """It reads the Parquet files in its own time, unless they are ``cached`` as for the peers.

    With ``supersteps``, in each of which every edge carries a message, those are counted.
    """

    def run(trial: Trial) -> pd.DataFrame:
        edges = (trial.cached if cached else trial.stored)(trial.data, *columns)
        if supersteps:
            trial.notes.update(messages=edges.count() * supersteps, cores=trial.cores)
        settings = sg.Settings(blocks=blocks and (min(blocks, 2) if trial.warming else blocks))

        def result() -> DataFrame:
            with sg.Graph.from_edges(prepare(edges), directed=directed, settings=settings) as graph:
                return compute(graph, trial.data)

        return trial.time_result(result)

    return Contender(name, run, reference)
