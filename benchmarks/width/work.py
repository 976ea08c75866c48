"""What a row of the benchmark times."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from pyspark.sql import DataFrame, SparkSession

import sparkgraph as sg
from benchmarks.width.inputs import Inputs


class Run(NamedTuple):
    """The same work as a call in Python, and as the arguments of the ``sparkgraph`` command."""

    python: Callable[[], Any]
    command: list[Any]


class Work(NamedTuple):
    """``prepare`` gets an empty folder for the output, and is not timed.

    ``without`` names the interfaces, sizes and kinds of graph for which the work does not exist.
    """

    name: str
    kind: str
    prepare: Callable[[SparkSession, Inputs, Path], Run]
    without: tuple[str, ...] = ()


def edges_flags(edges: Path) -> list[Any]:
    return ["--edges", edges, "--edge-format", "parquet"]


def on_graph(
    spark: SparkSession,
    edges: Path | None,
    compute: Callable[..., Any],
    command: list[Any],
    folder: Path,
    *,
    directed: bool = True,
) -> Run:
    """From Parquet files to a result in Parquet. Without ``edges``, ``compute`` takes no graph."""
    output = folder / "result.parquet"

    def save(result: Any) -> None:
        result = result.edges if isinstance(result, sg.Graph) else result
        if isinstance(result, DataFrame):
            result.write.parquet(str(output))

    def python() -> None:
        if edges is None:
            return save(compute())
        with sg.Graph.from_edges(spark.read.parquet(str(edges)), directed=directed) as graph:
            return save(compute(graph))

    inputs = edges_flags(edges) + ["--undirected"] * (not directed) if edges else []
    return Run(python, [*command, *inputs, "--output", output])
