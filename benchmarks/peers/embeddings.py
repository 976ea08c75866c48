"""Random walks in Spark SQL and FastRP in SciPy, as a careful user would write them."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from benchmarks.case import Contender
from benchmarks.peers.single_thread import _read
from benchmarks.trial import Trial
from sparkgraph.algorithms.features.random_vectors import keys_of, random_vectors

STEPS, DIMENSIONS = 20, 128


def joins(name: str, *, broadcast: bool) -> Contender:
    """A join for each step, with a cached table of each vertex's neighbours.

    With ``broadcast`` every executor gets that table, and all steps run in one stage. Otherwise it
    is partitioned by vertex, and only the walkers are shuffled.
    """

    def run(trial: Trial) -> pd.DataFrame:
        edges = trial.stored(trial.data, "src", "dst")
        trial.spark.conf.set("spark.sql.shuffle.partitions", trial.cores)
        return trial.time_result(
            lambda: _walks(edges, "broadcast" if broadcast else "shuffle_hash")
        )

    return Contender(name, run, any_walks)


def _walks(edges: DataFrame, hint: str) -> DataFrame:
    lists = edges.groupBy(F.col("src").alias("at")).agg(F.collect_list("dst").alias("next")).cache()
    vertices = edges.select(F.explode(F.array("src", "dst")).alias("id")).distinct()
    walks, names = vertices.withColumn("at", F.col("id")), []
    for step in range(STEPS):
        chosen = F.expr(f"next[int(rand({step}) * size(next))]")
        joined = walks.withColumn(f"v{step}", F.col("at")).join(lists.hint(hint), "at", "left")
        names.append(f"v{step}")
        walks = joined.select("id", *names, chosen.alias("at"))
    return walks.select(
        "id", F.array_compact(F.array(*names, "at")).cast("array<string>").alias("walk")
    )


def any_walks(graph: Path) -> Callable[[pd.DataFrame], bool]:
    """Tests for a walk from each vertex, along edges chosen evenly, to its length or to a sink."""
    ids, edges = _read(graph)
    links, degrees = edges.tocsr(), np.bincount(edges.row, minlength=len(ids))
    links.sort_indices()
    ends = np.cumsum(links.data)
    keys = np.repeat(np.arange(len(ids)), np.diff(links.indptr)) * len(ids) + links.indices

    def holds(found: pd.DataFrame) -> bool:
        walks = pa.array(found["walk"])
        at = ids.searchsorted(walks.flatten().cast(pa.int64()).to_numpy())
        first, sizes = walks.offsets.to_numpy(), walks.value_lengths().to_numpy()
        src, dst = np.delete(at, first[1:] - 1), np.delete(at, first[:-1])
        used = keys.searchsorted(src * len(ids) + dst).clip(max=len(keys) - 1)
        places = (
            ends[used] - links.data[used] / 2 - (np.cumsum(degrees) - degrees)[src]
        ) / degrees[src]
        return bool(
            np.array_equal(np.sort(found["id"]), ids)
            and np.array_equal(ids[at[first[:-1]]], found["id"])
            and np.array_equal(keys[used], src * len(ids) + dst)
            and ((sizes == STEPS + 1) | (sizes <= STEPS) & (degrees[at[first[1:] - 1]] == 0)).all()
            and abs(places.mean() - 0.5) < 2 / np.sqrt(len(places))
        )

    return holds


def scipy(trial: Trial) -> pd.DataFrame:
    """It writes its matrix through Arrow with no copy, and with no dictionary, which is quicker."""
    with trial.timed():
        ids, vectors = fast_rp(trial.data)
        lists = pa.FixedSizeListArray.from_arrays(vectors.reshape(-1), DIMENSIONS)
        table = pa.table({"id": ids, "embedding": lists})
        pq.write_table(table, trial.folder / "result", use_dictionary=False)
    return pd.read_parquet(trial.folder / "result")


def fast_rp(graph: Path) -> tuple[np.ndarray, np.ndarray]:
    """The ids and their embeddings, in single precision and from sparkgraph's random vectors."""
    ids, edges = _read(graph)
    edges.data = (1 / np.bincount(edges.row).clip(1)).astype(np.float32)[edges.row]
    means = edges.tocsr()
    second = means @ (means @ random_vectors(keys_of(pa.array(ids), 0), 0, DIMENSIONS))
    third = means @ second
    for vectors in second, third:
        norms = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
        vectors /= np.where(norms > 0, norms, 1)[:, None]
    second += third
    return ids, second


def like_fast_rp(graph: Path) -> Callable[[pd.DataFrame], bool]:
    ids, vectors = fast_rp(graph)

    def holds(found: pd.DataFrame) -> bool:
        found = found.sort_values("id")
        return np.array_equal(found["id"], ids) and np.allclose(
            np.stack(found["embedding"]), vectors, rtol=0, atol=1e-4
        )

    return holds
