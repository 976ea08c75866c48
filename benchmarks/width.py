"""Time every public algorithm on four kinds of graph, and list them by their time for each edge.

Each runs once, after a warm-up, from Parquet files to a result on disk. It finds cliffs. The
answers are checked by the tests, and by the cases of ``python -m benchmarks``.
"""

import argparse
import math
import multiprocessing
import os
import sys
import tempfile
import uuid
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow.dataset as ds
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

import sparkgraph as sg
from benchmarks import graphs
from benchmarks.trial import OutOfTime, Trial
from benchmarks.worker import start_session

SIZES = {"small": 1 << 14, "large": 1 << 21}
#: For about so many edges.
GRAPHS: dict[str, Callable[[int], Path]] = {
    "rmat": lambda edges: graphs.rmat(int(math.log2(edges)) - 4),
    "grid": lambda edges: graphs.grid(math.isqrt(edges // 4)),
    "planted": lambda edges: graphs.planted(int(math.log2(edges)) - 3),
    "strings": lambda edges: graphs.with_string_ids(GRAPHS["rmat"](edges)),
}


@dataclass
class Inputs:
    """What the algorithms are called with. Each is made once, before the time starts."""

    spark: SparkSession
    data: Path
    folder: Path

    @cached_property
    def edges(self) -> DataFrame:
        return self.spark.read.parquet(str(self.data))

    @cached_property
    def ids(self) -> list[Any]:
        """A hundred vertices with edges, from all over the first file."""
        ends = ds.dataset(self.data).head(1 << 20)["src"].unique()
        return ends[:: max(1, len(ends) // 100)].to_pylist()[:100]

    @cached_property
    def acyclic(self) -> DataFrame:
        return self._stored(self.edges.where("src < dst"))

    @cached_property
    def records(self) -> DataFrame:
        """A record for each edge, whose ends are its keys."""
        return self._stored(self.edges.withColumn("id", F.monotonically_increasing_id()))

    @cached_property
    def hierarchy(self) -> DataFrame:
        """A forest of four levels, so that the result stays near the size of the graph."""
        down = self.edges.where("pmod(hash(src), 4) + 1 = pmod(hash(dst), 4)")
        return self._stored(down.dropDuplicates(["dst"]))

    @cached_property
    def paths(self) -> DataFrame:
        """Of the graph without a hundredth of its edges, as are the ``components``."""
        return self._of_most(lambda graph: sg.shortest_paths(graph, self.ids[0]))

    @cached_property
    def components(self) -> DataFrame:
        return self._of_most(sg.connected_components)

    def _of_most(self, compute: Callable[[sg.Graph], DataFrame]) -> DataFrame:
        ends = self.edges.selectExpr("explode(array(src, dst)) AS id").distinct()
        with sg.Graph(ends, self.edges.where("weight < 0.99")) as graph:
            return self._stored(compute(graph))

    def _stored(self, frame: DataFrame) -> DataFrame:
        frame.write.parquet(path := str(self.folder / uuid.uuid4().hex))
        return self.spark.read.parquet(path)


class Call(NamedTuple):
    """An algorithm's arguments: a graph of ``edges``, if it takes one, and then the others."""

    edges: DataFrame | None
    arguments: tuple[Any, ...] = ()
    options: dict[str, Any] | None = None
    directed: bool = True


_ON_THE_GRAPH_ALONE = """
    bridges clustering_coefficient connected_components core_number degrees fast_rp hits
    label_propagation louvain maximal_independent_set pagerank strongly_connected_components
    triangle_count
"""
CALLS: dict[str, Callable[[Inputs], Call]] = {
    **dict.fromkeys(_ON_THE_GRAPH_ALONE.split(), lambda given: Call(given.edges)),
    "aggregate_messages": lambda given: Call(
        given.edges, (), {"to_dst": "edge.weight", "combine": F.sum}
    ),
    "betweenness_centrality": lambda given: Call(
        given.edges, (), {"samples": 8, "weight": "weight"}
    ),
    "breadth_first_search": lambda given: Call(given.edges, (given.ids[0],)),
    "cluster_changes": lambda given: Call(None, (given.components, given.components)),
    "cluster_metrics": lambda given: Call(given.edges, (given.components,)),
    "components_by_threshold": lambda given: Call(
        given.edges, (), {"weight": "weight", "thresholds": [0.1, 0.5, 0.9]}
    ),
    "eigenvector_centrality": lambda given: Call(given.edges, directed=False),
    "explode_hierarchy": lambda given: Call(given.hierarchy),
    "find_cycles": lambda given: Call(given.edges, (), {"max_length": 2, "limit": 10**9}),
    "harmonic_centrality": lambda given: Call(given.edges, (), {"samples": 64}),
    "katz_centrality": lambda given: Call(given.edges, (), {"alpha": 0.0001}),
    "landmark_distances": lambda given: Call(given.edges, (given.ids[:4],)),
    "link_records": lambda given: Call(
        None, (given.records,), {"keys": ["src", "dst"], "max_shared": 10**9}
    ),
    "minimum_spanning_forest": lambda given: Call(given.edges, (), {"weight": "weight"}),
    "modularity": lambda given: Call(given.edges, (given.components,)),
    "paths": lambda given: Call(given.edges, (given.ids[-5:], given.ids[5:10]), {"max_length": 3}),
    "personalized_pagerank": lambda given: Call(given.edges, (given.ids,), {"top_k": 10}),
    "random_walks": lambda given: Call(given.edges, (), {"length": 10, "q": 2}),
    "repair_shortest_paths": lambda given: Call(given.edges, (given.ids[0], given.paths)),
    "routes": lambda given: Call(None, (given.paths, given.ids)),
    "shortest_paths": lambda given: Call(given.edges, (given.ids[0],)),
    "similarity": lambda given: Call(given.edges, (), {"top_k": 10}),
    "stable_ids": lambda given: Call(None, (given.components, given.components)),
    "topological_levels": lambda given: Call(given.acyclic),
}


class Row(NamedTuple):
    """``remark`` says why a run did not end with a result, if it did not."""

    size: str
    mode: str
    graph: str
    algorithm: str
    edges: int
    seconds: float
    jobs: int
    remark: str

    def __str__(self) -> str:
        return (
            f"{self.size:7}{self.mode:11}{self.graph:9}{self.algorithm:31}{self.seconds:8.2f} s"
            f"{1e6 * self.seconds / self.edges:9.2f} µs an edge{self.jobs:5} jobs  {self.remark}"
        ).rstrip()


def _time(trial: Trial, algorithm: str, call: Call) -> tuple[float, int, str]:
    def work(*graph: sg.Graph) -> None:
        result = getattr(sg, algorithm)(*graph, *call.arguments, **call.options or {})
        result = result.edges if isinstance(result, sg.Graph) else result
        if isinstance(result, DataFrame):
            result.write.mode("overwrite").parquet(str(trial.folder / "result"))

    context, remark = trial.spark.sparkContext, ""
    jobs = context._jsc.sc().dagScheduler().numTotalJobs
    before = jobs()
    try:
        with trial.timed():
            if call.edges is None:
                work()
            else:
                with sg.Graph.from_edges(call.edges, directed=call.directed) as graph:
                    work(graph)
    except (OutOfTime, Exception) as error:
        context.cancelAllJobs()
        remark = "stopped" if trial.seconds >= trial.limit else f"failed: {error}".split("\n")[0]
    return trial.seconds, jobs() - before, remark


def _rows(mode: str, options: argparse.Namespace, folder: Path) -> Iterator[Row]:
    spark = start_session(mode, options.cores, options.memory, {}, folder)
    trial = Trial(None, folder, options.cores, lambda: spark, options.limit)
    names = [n for n in sorted(CALLS) if any(fnmatchcase(n, p) for p in options.algorithms)]
    warm_up = Inputs(spark, GRAPHS["rmat"](SIZES["small"] // 2), folder)
    for name in names:
        _time(trial, name, CALLS[name](warm_up))
    for size in options.size or SIZES:
        for graph in options.graph or GRAPHS:
            given = Inputs(spark, GRAPHS[graph](options.edges or SIZES[size]), folder)
            edges = ds.dataset(given.data).count_rows()
            for name in names:
                yield Row(size, mode, graph, name, edges, *_time(trial, name, CALLS[name](given)))
    spark.stop()


def _measure(mode: str, options: argparse.Namespace) -> list[Row]:
    os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
    os.environ["PYSPARK_PYTHON"], rows = sys.executable, []
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        for row in _rows(mode, options, Path(folder)):
            print(row, file=sys.stderr, flush=True)
            rows.append(row)
    return rows


def main() -> int:
    """The exit status is 1 if an algorithm failed."""
    command = argparse.ArgumentParser(prog="python -m benchmarks.width", description=__doc__)
    add = command.add_argument
    add("algorithms", nargs="*", default=["*"], metavar="NAME", help="or globs (default: all)")
    add("--mode", action="append", choices=["local", "executors"], help="(default: both)")
    add("--size", action="append", choices=SIZES, help="(default: both)")
    add("--graph", action="append", choices=GRAPHS, help="(default: all)")
    add("--edges", type=int, help="another size, as a power of two")
    add("--limit", type=int, default=60, metavar="SECONDS", help="stop a run that takes longer")
    add("--cores", type=int, default=2, help="cores, or executors of one core (default: 2)")
    add("--memory", default="8g", help="the heap in local mode (default: 8g)")
    options, rows = command.parse_args(), []
    for mode in options.mode or ["local", "executors"]:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            rows += process.submit(_measure, mode, options).result()
    print(*sorted(rows, key=lambda row: (row.size, -row.seconds / row.edges)), sep="\n")
    return int(any(row.remark.startswith("failed") for row in rows))


if __name__ == "__main__":
    sys.exit(main())
