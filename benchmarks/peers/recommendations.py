"""Personalised PageRank in GraphFrames, similarity in Spark SQL, and tests of both in SciPy."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from pyspark.ml.functions import vector_to_array
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F
from scipy.sparse import diags

from benchmarks.case import Contender
from benchmarks.peers import graph_frames
from benchmarks.peers.single_thread import DAMPING, _read
from benchmarks.trial import Trial

TOP_K, TOLERANCE = 10, 0.01
#: GraphFrames' ranks on R-MAT are about 25% off after 10 iterations, 4% after 20 and 0.8% after 30.
ITERATIONS = 30
#: So many of an answer's lists are computed again.
CHECKED = 128


def sources_of(graph: Path, count: int) -> list[int]:
    """Random vertices with out-edges. Fewer are the first of more."""
    senders = np.unique(pd.read_parquet(graph, columns=["src"])["src"])
    return np.random.default_rng(1).permutation(senders)[:count].tolist()


def _top(rows: DataFrame, owner: str, other: str, value: str) -> DataFrame:
    place = F.row_number().over(Window.partitionBy(owner).orderBy(F.desc(value), other))
    return rows.withColumn("place", place).where(f"place <= {TOP_K}").select(owner, other, value)


def parallel_pagerank(edges: DataFrame, sources: list[int]) -> DataFrame:
    frame = graph_frames.frame(graph_frames.vertices_of(edges), edges)
    ranked = frame.parallelPersonalizedPageRank(1 - DAMPING, sources, ITERATIONS).vertices
    rows = ranked.select("id", F.posexplode(vector_to_array("pageranks")).alias("number", "rank"))
    top = _top(rows.where("rank > 0"), "number", "id", "rank")
    source = F.get(F.array(*map(F.lit, sources)), "number").cast("long")
    return top.select(source.alias("source"), "id", "rank")


def self_join(edges: DataFrame, way: str) -> DataFrame:
    """Jaccard's best. The ways are "shuffle", "half", which joins each pair once and then lists it
    both ways, and "broadcast", which counts each vertex's pairs where they arise."""
    sets = edges.distinct().cache()
    sizes = F.broadcast(sets.groupBy("src").count())
    left, right = sets.toDF("a", "neighbor"), sets.toDF("b", "neighbor")
    if way == "broadcast":
        left, right = left.repartition(64, "a").sortWithinPartitions("a"), F.broadcast(right)
    pairs = left.join(right, "neighbor", "inner").where("a < b" if way == "half" else "a != b")
    counted = pairs.groupBy("a", "b").agg(F.count("*").alias("common"))
    sized = counted.join(sizes.toDF("a", "ours"), "a").join(sizes.toDF("b", "theirs"), "b")
    scored = sized.selectExpr("a", "b", "common / (ours + theirs - common) AS similarity")
    if way == "half":
        scored = scored.selectExpr("stack(2, a, b, b, a) AS (a, b)", "similarity")
    return _top(scored, "a", "b", "similarity").toDF("src", "dst", "similarity")


def in_sql(way: str, variant: bool = True) -> Contender:
    def run(trial: Trial) -> pd.DataFrame:
        edges = trial.cached(trial.data, "src", "dst")
        return trial.time_result(lambda: self_join(edges, way))

    def config() -> dict[str, str]:
        return {**graph_frames.BEST, "spark.sql.shuffle.partitions": "64"}

    return Contender(f"sql/{way}" if variant else "sql", run, jaccard_test, config, variant)


def ranks_test(graph: Path) -> Callable[[pd.DataFrame], bool]:
    """Whether the lists of the first sources are within the tolerance, and leave out no vertex
    that is clearly better."""
    ids, edges = _read(graph)
    steps = (diags(DAMPING / np.maximum(edges.sum(axis=1), 1)) @ edges.tocsr()).T
    sources = sources_of(graph, CHECKED)
    starts = (ids[:, None] == sources).astype(float)
    ranks = starts
    for _ in range(40):  # Walks on R-MAT mix within a few steps.
        ranks = steps @ ranks
        ranks += starts * (1 - ranks.sum(axis=0))

    def holds(listed: pd.DataFrame, exact: np.ndarray) -> bool:
        rows = ids.searchsorted(listed["id"])
        return (
            len(set(rows)) == len(rows) == min(TOP_K, np.count_nonzero(exact))
            and np.allclose(listed["rank"], exact[rows], rtol=TOLERANCE, atol=0)
            and np.delete(exact, rows).max() <= (1 + TOLERANCE) * exact[rows].min()
        )

    def test(answer: pd.DataFrame) -> bool:
        lists = dict(list(answer.groupby("source")))
        return set(lists) == set(sources_of(graph, len(lists))) and all(
            holds(lists[source], ranks[:, n]) for n, source in enumerate(sources[: len(lists)])
        )

    return test


def jaccard_test(graph: Path) -> Callable[[pd.DataFrame], bool]:
    """Whether every vertex that shares a neighbour has a list, and some lists are exact."""
    ids, edges = _read(graph)
    sets = (edges.tocsr() > 0).astype(float)
    sizes, sharing = sets.sum(axis=1), ids[sets @ (sets.sum(axis=0) > 1) > 0]

    def expected(row: int) -> list[tuple[int, float]]:
        common = sets @ sets[[row]].toarray()[0]
        others = np.setdiff1d(np.flatnonzero(common), [row])
        values = common[others] / (sizes[row] + sizes[others] - common[others])
        best = np.lexsort((others, -values))[:TOP_K]
        return sorted(zip(ids[others[best]], values[best], strict=True))

    def test(answer: pd.DataFrame) -> bool:
        lists = answer.groupby("src")[["dst", "similarity"]]
        return np.array_equal(np.unique(answer["src"]), sharing) and all(
            sorted(lists.get_group(ids[row]).itertuples(index=False)) == expected(row)
            for row in ids.searchsorted(sharing[:: len(sharing) // CHECKED + 1])
        )

    return test
