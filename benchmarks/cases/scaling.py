"""How time and memory follow the size of a graph, its hubs and its block count."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.dataset as ds
from pyspark.sql import DataFrame

import sparkgraph as sg
from benchmarks.cache import remembered
from benchmarks.case import Case, Contender, Measurement, Sizes, Target, within
from benchmarks.cases.algorithms import components, pagerank
from benchmarks.graphs import EDGES_PER_VERTEX, rmat, star
from benchmarks.ours import ENDS, ours
from benchmarks.peers import single_thread as plain
from benchmarks.trial import Trial

WORK = {"pagerank": (pagerank, plain.pagerank), "components": (components, plain.components)}
LEAVES = Sizes(full=30_000_000, quick=100_000, warm_up=100_000)


def _small_tasks(name: str) -> Target:
    def judge(measured: Measurement) -> tuple[str, bool]:
        return f"{measured.task_bytes / 1e9:.2f} GB", 0 < measured.task_bytes < 1e9

    return Target(f"{name} with every Python worker under 1 GB", [name], judge)


def _tenfold(scale: int) -> tuple[Path, Path]:
    return rmat(scale), rmat(scale + 3, edges=10 * EDGES_PER_VERTEX << scale)


def _on_one(
    index: int, name: str, compute: Callable[..., DataFrame], reference: Callable[[Path], Any]
) -> Contender:
    """On one of the two graphs, with blocks of the same size."""
    whole = ours(compute, ENDS, reference, name=name, blocks=2 * 10**index)

    def run(trial: Trial) -> Any:
        trial.data = trial.data[index]
        return whole.run(trial)

    return replace(whole, run=run, reference=lambda data: remembered(reference, data[index]))


def _growth(work: str) -> Case:
    return Case(
        f"tenfold-{work}",
        work + " on R-MAT {size} in 2 blocks, and on ten times the edges in 20",
        _tenfold,
        Sizes(full=20, quick=14, warm_up=12),
        [_on_one(index, name, *WORK[work]) for index, name in enumerate(["once", "tenfold"])],
        [within("tenfold", "once", 13), _small_tasks("tenfold")],
    )


def _star(work: str) -> Case:
    return Case(
        f"star-{work}",
        work + " on a star of {size:,} leaves",
        star,
        LEAVES,
        [ours(WORK[work][0], ENDS, WORK[work][1])],
        [_small_tasks("sparkgraph")],
    )


def _hub(name: str, compute: Callable[[sg.Graph], DataFrame], apart: int = 0) -> Contender:
    """In a star all vertices get one value, but for the hub if it stands ``apart``."""

    def groups(graph: sg.Graph, data: Path) -> DataFrame:
        return compute(graph).toDF("id", "value").groupBy("value").count().select("count")

    def expected(data: Path) -> pd.DataFrame:
        vertices = ds.dataset(data).count_rows() + 1
        return pd.DataFrame({"count": [1] * apart + [vertices - apart]})

    return ours(groups, ENDS, expected, name=name, directed=False)


def _hubs(*contenders: Contender) -> Case:
    title = "What looks at a vertex's neighbours together, on a star of {size:,} leaves"
    targets = [_small_tasks(each.name) for each in contenders]
    return Case("star-neighbors", title, star, LEAVES, contenders, targets)


def _supersteps(trial: Trial) -> int:
    """One message in each, along a path that has been prepared."""
    edges = trial.spark.range(2 * trial.data).selectExpr("id AS src", "id + 1 AS dst")
    relay = sg.ArrayProgram(
        initial=lambda v: {"reached": v.source > 0},
        scatter=lambda v: True,
        combine=np.logical_or,
        gather=lambda v, message: {"reached": message},
        sources=0,
    )
    with sg.Graph.from_edges(edges, settings=sg.Settings(blocks=2)) as graph:
        graph.run(relay, supersteps=1)
        with trial.timed():
            return graph.run(relay, supersteps=trial.data).supersteps


def _empty_jobs(trial: Trial) -> int:
    def nothing(batches: Iterable[Any]) -> Iterator[Any]:
        yield from (batch[:0] for batch in batches)

    spark = trial.spark
    with trial.timed():
        jobs = range(trial.data)
        return len([spark.range(0, 2, 1, 2).mapInArrow(nothing, "id long").collect() for _ in jobs])


CASES = [
    *map(_growth, WORK),
    *map(_star, WORK),
    _hubs(
        _hub("labels", sg.label_propagation),
        _hub("louvain", sg.louvain),
        _hub("cores", sg.core_number),
        _hub("triangles", sg.triangle_count),
        _hub("clustering", sg.clustering_coefficient),
        _hub("betweenness", lambda graph: sg.betweenness_centrality(graph, samples=2), apart=1),
    ),
    Case(
        "many-blocks",
        "PageRank, 10 iterations, on {size:,} edges in 200 blocks",
        lambda edges: rmat(13, edges=edges),
        Sizes(full=50_000, quick=5_000, warm_up=50_000),
        [ours(pagerank, ENDS, plain.pagerank, blocks=200)],
        [_small_tasks("sparkgraph")],
    ),
    Case(
        "superstep",
        "{size} supersteps with one message each on two blocks, and as many empty mapInArrow jobs",
        int,
        Sizes(full=40, quick=10, warm_up=20),
        [Contender("sparkgraph", _supersteps), Contender("empty", _empty_jobs)],
        [within("sparkgraph", "empty", 2)],
    ),
]
