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
    reference: Callable[[Path], pd.DataFrame],
    *,
    name: str = "sparkgraph",
    blocks: int | None = None,
    supersteps: int | None = None,
) -> Contender:
    """With ``supersteps``, in each of which every edge carries a message, those are counted."""

    def run(trial: Trial) -> pd.DataFrame:
        edges = trial.cached(trial.data, *columns)
        if supersteps:
            trial.notes.update(messages=edges.count() * supersteps, cores=trial.cores)

        def result() -> DataFrame:
            with sg.Graph.from_edges(edges, settings=sg.Settings(blocks=blocks)) as graph:
                return compute(graph, trial.data)

        return trial.time_result(result)

    return Contender(name, run, reference)
