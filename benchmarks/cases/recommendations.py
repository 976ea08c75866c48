"""The best ten for each of many vertices, from Parquet edges to a result on disk."""

from collections.abc import Callable
from dataclasses import replace

import pandas as pd
from pyspark.sql import DataFrame

import sparkgraph as sg
from benchmarks.case import Case, Contender, Measurement, Sizes, Target, faster, on_executors
from benchmarks.graphs import rmat
from benchmarks.ours import ENDS, ours
from benchmarks.peers import graph_frames
from benchmarks.peers import recommendations as peers
from benchmarks.peers.recommendations import TOP_K
from benchmarks.trial import Trial


def _from_sources(
    count: int, rank: Callable[[DataFrame, list[int]], DataFrame], cached: bool
) -> Callable[[Trial], pd.DataFrame]:
    def run(trial: Trial) -> pd.DataFrame:
        edges = (trial.cached if cached else trial.stored)(trial.data, *ENDS)
        sources = peers.sources_of(trial.data, count)
        trial.notes.update(sources=len(sources))
        return trial.time_result(lambda: rank(edges, sources))

    return run


def _rankings(edges: DataFrame, sources: list[int]) -> DataFrame:
    with sg.Graph.from_edges(edges) as graph:
        return sg.personalized_pagerank(graph, sources, top_k=TOP_K)


def _ours(name: str, count: int) -> Contender:
    return Contender(name, _from_sources(count, _rankings, cached=False), peers.ranks_test)


def _theirs(count: int, variant: str | None = None) -> Contender:
    run = _from_sources(count, peers.parallel_pagerank, cached=True)
    return graph_frames.running(run, peers.ranks_test, variant)


def _faster_for_each_source(ours: str, peer: str, times: float) -> Target:
    def judge(a: Measurement, b: Measurement) -> tuple[str, bool]:
        if a.stopped or b.stopped:
            return "unfinished", False
        ratio = (b.median / b.notes["sources"]) / (a.median / a.notes["sources"])
        return f"{ratio:.2f} times", ratio >= times

    promise = f"{ours} at least {times:g} times as fast as {peer} for each source"
    return Target(promise, [ours, peer], judge)


_JACCARD = ours(lambda graph, _: sg.similarity(graph, top_k=TOP_K), ENDS, peers.jaccard_test)

CASES = [
    Case(
        "personalized-pagerank",
        "Personalised PageRank, the top 10 for each of 1,000 sources, on R-MAT {size}",
        rmat,
        Sizes(full=16, quick=11, warm_up=11),
        [
            _ours("sparkgraph", 1_000),
            *on_executors(_ours("sparkgraph/executors", 1_000)),
            _ours("sparkgraph/10000-sources", 10_000),
            _theirs(256),
            *(_theirs(count, f"{count}-sources") for count in (64, 1_000)),
        ],
        [_faster_for_each_source("sparkgraph", "graphframes", 20)],
    ),
    Case(
        "similarity",
        "Jaccard similarity, the top 10 for each vertex, on R-MAT {size}",
        rmat,
        Sizes(full=17, quick=12, warm_up=12),
        [
            _JACCARD,
            *on_executors(replace(_JACCARD, name="sparkgraph/executors")),
            peers.in_sql("broadcast", variant=False),
            peers.in_sql("shuffle"),
            peers.in_sql("half"),
        ],
        [faster("sparkgraph", "sql", 5)],
    ),
]
