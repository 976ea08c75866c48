"""GraphFrames. Spark fetches its jars from Maven Central on first use."""

from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd
from pyspark import StorageLevel
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from benchmarks.case import Contender
from benchmarks.graphs import hub, landmarks
from benchmarks.peers.single_thread import DAMPING, ITERATIONS, LABEL_ROUNDS
from benchmarks.trial import Trial

Compute = Callable[[DataFrame, Path], DataFrame]
#: Makes a GraphFrame of vertices and edges. By default it is one of GraphFrames' own.
Make = Callable[[DataFrame, DataFrame], Any]

BEST = {
    "spark.sql.shuffle.partitions": "2",
    "spark.sql.join.preferSortMergeJoin": "false",
    "spark.serializer": "org.apache.spark.serializer.KryoSerializer",
    "spark.driver.extraJavaOptions": "-XX:+UseParallelGC",
}
VARIANTS = {
    "more-partitions": {"spark.sql.shuffle.partitions": "8"},
    "sort-merge": {"spark.sql.join.preferSortMergeJoin": "true"},
    "broadcast": {"spark.sql.autoBroadcastJoinThreshold": "256m"},
    "not-adaptive": {"spark.sql.adaptive.enabled": "false"},
}


def contender(
    compute: Compute,
    columns: list[str],
    reference: Callable[[Path], pd.DataFrame],
    variant: str | None = None,
) -> Contender:
    def run(trial: Trial) -> pd.DataFrame:
        edges = trial.cached(trial.data, *columns)
        trial.spark.sparkContext.setCheckpointDir(str(trial.folder / "checkpoints"))
        return trial.time_result(lambda: compute(edges, trial.data))

    return running(run, reference, variant)


def running(
    run: Callable[[Trial], Any], reference: Callable[[Path], Any] | None, variant: str | None
) -> Contender:
    """A contender whose session has the jar."""

    def config() -> dict[str, str]:
        jar = f"io.graphframes:graphframes-spark4_2.13:{version('graphframes-py')}"
        return {"spark.jars.packages": jar, **BEST, **VARIANTS.get(variant or "", {})}

    name = f"graphframes/{variant}" if variant else "graphframes"
    return Contender(name, run, reference, config, variant=bool(variant))


def contenders(
    compute: Compute, columns: list[str], reference: Callable[[Path], pd.DataFrame]
) -> list[Contender]:
    """GraphFrames at its best, then under other settings."""
    return [contender(compute, columns, reference, variant) for variant in [None, *VARIANTS]]


def pagerank(edges: DataFrame, graph: Path, make: Make | None = None) -> DataFrame:
    ranked = _frame(edges, make=make).pageRank(resetProbability=1 - DAMPING, maxIter=ITERATIONS)
    return ranked.vertices.select("id", "pagerank")


def pregel_pagerank(edges: DataFrame, graph: Path, make: Make | None = None) -> DataFrame:
    ends = edges.selectExpr("stack(2, src, 1, dst, 0) AS (id, leaves)")
    vertices = ends.groupBy("id").agg(F.sum("leaves").alias("degree")).cache()
    count = vertices.count()
    pregel = _pregel(edges, vertices, make).setMaxIter(ITERATIONS)
    rank = (1 - DAMPING) / count + DAMPING * F.coalesce(pregel.msg(), F.lit(0.0))
    pregel.withVertexColumn("rank", F.lit(1 / count), rank).aggMsgs(F.sum(pregel.msg()))
    pregel.sendMsgToDst(pregel.src("rank") / pregel.src("degree"))
    return pregel.required_src_columns("rank", "degree").run().select("id", "rank")


def components(algorithm: str) -> Compute:
    def compute(edges: DataFrame, graph: Path) -> DataFrame:
        found = _frame(edges).connectedComponents(
            algorithm, broadcastThreshold=-1, use_local_checkpoints=True, useLabelsAsComponents=True
        )
        return found.select("id", "component")

    return compute


def shortest_paths(edges: DataFrame, graph: Path, make: Make | None = None) -> DataFrame:
    """GraphFrames' own shortest paths take no weights, so this is written on its Pregel."""
    pregel = _pregel(edges, vertices_of(edges), make).setMaxIter(2**31 - 2)
    is_source = F.col("id") == hub(graph)
    nearer = F.coalesce(pregel.msg() < F.col("distance"), pregel.msg().isNotNull())
    pregel.withVertexColumn("distance", F.when(is_source, 0.0), F.least("distance", pregel.msg()))
    pregel.setInitialActiveVertexExpression(is_source).setUpdateActiveVertexExpression(nearer)
    pregel.setSkipMessagesFromNonActiveVertices(True).setStopIfAllNonActiveVertices(True)
    pregel.sendMsgToDst(pregel.src("distance") + pregel.edge("weight")).aggMsgs(F.min(pregel.msg()))
    return pregel.required_edge_columns("weight").run().select("id", "distance")


def smallest_label(edges: DataFrame, graph: Path, make: Make | None = None) -> DataFrame:
    """With each edge listed both ways, only the vertices that changed send."""
    both = edges.union(edges.select("dst", "src"))
    pregel = _pregel(both, vertices_of(edges), make).setMaxIter(2**31 - 2)
    pregel.withVertexColumn("label", F.col("id"), F.least("label", pregel.msg()))
    pregel.setUpdateActiveVertexExpression(F.coalesce(pregel.msg() < F.col("label"), F.lit(False)))
    pregel.setSkipMessagesFromNonActiveVertices(True).setStopIfAllNonActiveVertices(True)
    pregel.sendMsgToDst(pregel.src("label")).aggMsgs(F.min(pregel.msg()))
    return pregel.run().select("id", "label")


def smoothing(edges: DataFrame, graph: Path, make: Make | None = None) -> DataFrame:
    """Each vertex moves halfway to the mean of those that point to it."""
    pregel = _pregel(edges, vertices_of(edges), make).setMaxIter(ITERATIONS)
    halfway = F.coalesce((F.col("x") + pregel.msg()) / 2, "x")
    pregel.withVertexColumn("x", F.col("id").cast("double"), halfway)
    pregel.sendMsgToDst(pregel.src("x")).aggMsgs(F.avg(pregel.msg()))
    return pregel.required_src_columns("x").run().select("id", "x")


def breadth_first_search(edges: DataFrame, graph: Path) -> DataFrame:
    """GraphFrames measures the way to a landmark, so the edges are turned round."""
    turned = edges.selectExpr("dst AS src", "src AS dst")
    found = _frame(turned).shortestPaths([hub(graph)], use_local_checkpoints=True)
    return found.select("id", F.try_element_at("distances", F.lit(hub(graph)).cast("long")))


def strong_components(edges: DataFrame, graph: Path) -> DataFrame:
    return _frame(edges).stronglyConnectedComponents(2**31 - 2).select("id", "component")


def label_propagation(algorithm: str) -> Compute:
    def compute(edges: DataFrame, graph: Path) -> DataFrame:
        found = _frame(edges).labelPropagation(LABEL_ROUNDS, algorithm, use_local_checkpoints=True)
        return found.select("id", "label")

    return compute


def landmark_distances(algorithm: str) -> Compute:
    def compute(edges: DataFrame, graph: Path) -> DataFrame:
        found = _frame(edges).shortestPaths(landmarks(graph), algorithm, use_local_checkpoints=True)
        return by_landmark(found, graph)

    return compute


def by_landmark(found: DataFrame, graph: Path) -> DataFrame:
    keys = {f"to_{id}": F.lit(id).cast("long") for id in landmarks(graph)}
    return found.select("id", *(F.try_element_at("distances", k).alias(n) for n, k in keys.items()))


def triangles(edges: DataFrame, graph: Path) -> DataFrame:
    return _frame(edges).triangleCount(StorageLevel.MEMORY_AND_DISK_DESER).select("id", "count")


def cores(edges: DataFrame, graph: Path) -> DataFrame:
    """GraphFrames would count loops and repeated edges, so they are removed."""
    ends = edges.where("src != dst").selectExpr("least(src, dst) src", "greatest(src, dst) dst")
    found = _frame(ends.distinct().cache(), vertices_of(edges)).k_core(use_local_checkpoints=True)
    return found.select("id", F.coalesce("kcore", F.lit(0)))


def degrees(edges: DataFrame, graph: Path) -> DataFrame:
    return _frame(edges).degrees


def vertices_of(edges: DataFrame) -> DataFrame:
    return edges.select(F.explode(F.array("src", "dst")).alias("id")).distinct().cache()


def frame(vertices: DataFrame, edges: DataFrame) -> Any:
    from graphframes import GraphFrame

    return GraphFrame(vertices, edges)


def _frame(edges: DataFrame, vertices: DataFrame | None = None, make: Make | None = None) -> Any:
    return (make or frame)(vertices_of(edges) if vertices is None else vertices, edges)


def _pregel(edges: DataFrame, vertices: DataFrame, make: Make | None) -> Any:
    pregel = _frame(edges, vertices, make).pregel.setUseLocalCheckpoints(True)
    return pregel.setIntermediateStorageLevel(StorageLevel.MEMORY_AND_DISK_DESER)
