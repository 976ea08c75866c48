"""Work on real executors, of one core and 4 GB each, with a driver of 2 GB."""

from pathlib import Path

import pandas as pd
from pyspark.sql import DataFrame

import sparkgraph as sg
from benchmarks.case import Case, Contender, Sizes, faster, on_executors, within
from benchmarks.cases.algorithms import PAGERANK, WEIGHTED, among, components, distances, pagerank
from benchmarks.graphs import rmat
from benchmarks.ours import ENDS, ours
from benchmarks.peers import single_thread as plain
from benchmarks.trial import Trial
from tests.servers import hdfs


def _as_rows(edges: DataFrame) -> DataFrame:
    """An ordinary DataFrame: with a filter, which keeps every edge, it is no plain Parquet."""
    return edges.where("src >= 0")


def _ranks(name: str, blocks: int | None = None) -> Contender:
    return ours(pagerank, ENDS, plain.pagerank, name=name, blocks=blocks, prepare=_as_rows)


def _from_hdfs(trial: Trial) -> pd.DataFrame:
    data: Path = trial.data
    with hdfs.start(trial.folder) as server:
        folder = server.folder()
        path = trial.spark._jvm.org.apache.hadoop.fs.Path
        files = path(folder).getFileSystem(trial.spark._jsc.hadoopConfiguration())
        for file in data.glob("*.parquet"):
            files.copyFromLocalFile(path(file.as_uri()), path(f"{folder}/{file.name}"))
        edges = trial.spark.read.parquet(folder).select(ENDS)

        def result() -> DataFrame:
            with sg.Graph.from_edges(edges) as graph:
                return pagerank(graph, data)

        return trial.time_result(result)


CASES = [
    Case(
        "executors",
        "PageRank, 10 iterations, components and weighted paths on R-MAT {size}, on executors",
        rmat,
        Sizes(full=22, quick=16, warm_up=15),
        on_executors(
            _ranks("sparkgraph"),
            ours(
                components, ENDS, plain.components, name="sparkgraph/components", prepare=_as_rows
            ),
            ours(
                distances, WEIGHTED, plain.shortest_paths, name="sparkgraph/paths", prepare=_as_rows
            ),
            Contender("sparkgraph/hdfs", _from_hdfs, plain.pagerank),
        ),
        [faster("sparkgraph/hdfs", "sparkgraph", 1)],
    ),
    Case(
        "executors-blocks",
        "PageRank, 10 iterations, on R-MAT {size} in 2 and in 8 blocks, on executors",
        rmat,
        Sizes(full=20, quick=16, warm_up=15),
        on_executors(
            _ranks("sparkgraph/2-blocks", 2),
            _ranks("sparkgraph/8-blocks", 8),
            *among(PAGERANK, "graphx")[1:],
        ),
        [
            within("sparkgraph/8-blocks", "sparkgraph/2-blocks", 1.6),
            faster("sparkgraph/2-blocks", "graphx", 3.5),
        ],
    ),
]
