"""One program on GraphFrames with its jar and on our drop-in, and ``graph.find`` beside those.

Every side starts from the same cached vertices and edges.
"""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow.parquet as pq
from pyspark import StorageLevel
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

import sparkgraph as sg
from benchmarks.case import Case, Contender, Sizes, faster
from benchmarks.graphs import landmarks, rmat
from benchmarks.ours import ENDS
from benchmarks.peers import graph_frames
from benchmarks.peers import single_thread as plain
from benchmarks.trial import Trial
from sparkgraph.graphframes import GraphFrame

#: It gets a GraphFrame or a Graph, and the graph's folder.
Call = Callable[[Any, Path], DataFrame]
DROP_IN, NATIVE, PEER = "sparkgraph/drop-in", "sparkgraph", "graphframes"


def _vertices(edges: DataFrame) -> DataFrame:
    """The ends of the edges, cached in as many partitions as GraphFrames' session gives them."""
    conf, setting = edges.sparkSession.conf, "spark.sql.shuffle.partitions"
    own = conf.get(setting)
    conf.set(setting, graph_frames.BEST[setting])
    vertices = graph_frames.vertices_of(edges)
    vertices.count()
    conf.set(setting, own)
    return vertices


def _side(make: Callable[[DataFrame, DataFrame], Any], call: Call) -> Callable[[Trial], Any]:
    def run(trial: Trial) -> pd.DataFrame:
        edges = trial.cached(trial.data, *ENDS)
        vertices = _vertices(edges)
        if make is graph_frames.frame:
            trial.spark.sparkContext.setCheckpointDir(str(trial.folder / "checkpoints"))
        return trial.time_result(lambda: call(make(vertices, edges), trial.data))

    return run


def _case(
    name: str, title: str, scale: int, times: float, call: Call, native: Call | None = None
) -> Case:
    """Each answer must be that of the first side. Motifs suit GraphFrames best with broadcasts."""
    ours = {DROP_IN: _side(GraphFrame, call)}
    ours |= {NATIVE: _side(sg.Graph, native)} if native else {}
    contenders = [Contender(side, run) for side, run in ours.items()]
    theirs = _side(graph_frames.frame, call)
    best = graph_frames.running(theirs, None, "broadcast" if name.startswith("motif") else None)
    contenders.append(replace(best, name=PEER, variant=False))
    contenders += [graph_frames.running(theirs, None, each) for each in graph_frames.VARIANTS]
    sizes = Sizes(full=scale, quick=12, warm_up=min(scale - 4, 14))
    targets = [faster(side, PEER, times) for side in ours]
    return Case(name, title + " on R-MAT {size}", rmat, sizes, contenders, targets)


def _components(graph: Any, data: Path) -> DataFrame:
    hints = {"broadcastThreshold": -1, "use_local_checkpoints": True, "useLabelsAsComponents": True}
    return graph.connectedComponents("randomized_contraction", **hints).select("id", "component")


def _distances(graph: Any, data: Path) -> DataFrame:
    found = graph.shortestPaths(landmarks(data), use_local_checkpoints=True)
    return graph_frames.by_landmark(found, data)


def _triangles(graph: Any, data: Path) -> DataFrame:
    return graph.triangleCount(StorageLevel.MEMORY_AND_DISK_DESER).select("id", "count")


def _labels(graph: Any, data: Path) -> DataFrame:
    return graph.labelPropagation(plain.LABEL_ROUNDS, use_local_checkpoints=True)


def _usual(data: Path, end: str, count: int) -> list[int]:
    """Some vertices that are that end of as many edges as the mean vertex is."""
    counts = pq.read_table(data, columns=[end]).to_pandas()[end].value_counts().sort_index()
    return (counts - counts.mean()).abs().sort_values(kind="stable").index[:count].tolist()


def _motif(
    name: str, title: str, scale: int, times: float, pattern: str, from_one: bool = False
) -> Case:
    """The matches are many, so the result has their count and a checksum for each ``b``."""

    def call(graph: Any, data: Path) -> DataFrame:
        found = graph.find(pattern)
        if "!" in pattern and isinstance(graph, sg.Graph):
            found = found.distinct()  # As a negation does in GraphFrames.
        if from_one:
            found = found.where(F.col("a.id") == landmarks(data)[0])
        ids = [F.col(name)["id"] * (n + 1) for n, name in enumerate(found.columns)]
        return found.groupBy("b.id").agg(F.count("*").alias("n"), F.sum(sum(ids)).alias("sum"))

    return _case(f"motif-{name}", title, scale, times, call, call)


def _sets(data: Path) -> list[str]:
    """SQL for five starts and for five targets."""
    starts = _usual(data, "src", 5)
    targets = [id for id in _usual(data, "dst", 10) if id not in starts][:5]
    return [f"id IN {tuple(ids)}" for ids in (starts, targets)]


def _counted(paths: DataFrame, ids: str) -> DataFrame:
    """How many different lists of ids there are of each length."""
    return paths.select(ids).distinct().groupBy(F.size(ids).alias("size")).count()


def _all_paths(graph: Any, data: Path) -> DataFrame:
    found = graph.all_paths(*_sets(data), max_path_length=4, use_local_checkpoints=True)
    return _counted(found, "path")


def _paths(graph: sg.Graph, data: Path) -> DataFrame:
    """GraphFrames takes parallel edges for one."""
    options: dict[str, Any] = {"max_length": 4, "stop_at_target": True, "limit": 10**7}
    return _counted(sg.paths(graph.simplify(), *map(F.expr, _sets(data)), **options), "vertices")


def _bfs(graph: Any, data: Path) -> DataFrame:
    return graph.bfs(*_sets(data), maxPathLength=4).groupBy("to.id").count()


CASES = [
    _case("drop-in-components", "Connected components", 20, 5, _components),
    _case("drop-in-distances", "Hops to four landmarks", 20, 5, _distances),
    _case("drop-in-triangles", "Triangles at each vertex", 15, 5, _triangles),
    _case("drop-in-labels", "Label propagation, 5 iterations,", 19, 5, _labels),
    _motif(
        "triangles",
        "The motif of a directed triangle",
        16,
        2,
        "(a)-[]->(b); (b)-[]->(c); (c)-[]->(a)",
    ),
    _motif("chain", "The motif of two edges in a row", 15, 1, "(a)-[]->(b); (b)-[]->(c)"),
    _motif("negation", "A motif with a negation", 18, 1, "(a)-[]->(b); !(b)-[]->(a)"),
    _motif(
        "filtered",
        "Chains of three edges from one vertex",
        15,
        1,
        "(a)-[]->(b); (b)-[]->(c); (c)-[]->(d)",
        from_one=True,
    ),
    _case("paths", "All paths of up to 4 edges between two sets of 5", 14, 5, _all_paths, _paths),
    _case("paths-bfs", "The shortest paths between two sets of 5", 18, 5, _bfs),
]
