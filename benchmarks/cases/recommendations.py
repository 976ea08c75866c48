"""The best ten for each of many vertices, from cached edges to a result on disk."""

from collections.abc import Callable

import pandas as pd
from pyspark.sql import DataFrame

import sparkgraph as sg
from benchmarks.case import Case, Contender, Sizes, faster
from benchmarks.graphs import rmat
from benchmarks.ours import ENDS, ours
from benchmarks.peers import graph_frames
from benchmarks.peers import recommendations as peers
from benchmarks.peers.recommendations import TOP_K
from benchmarks.trial import Trial

SOURCES = 256


def _from_sources(
    rank: Callable[[DataFrame, list[int]], DataFrame],
) -> Callable[[Trial], pd.DataFrame]:
    def run(trial: Trial) -> pd.DataFrame:
        edges, sources = trial.cached(trial.data, *ENDS), peers.sources_of(trial.data, SOURCES)
        return trial.time_result(lambda: rank(edges, sources))

    return run


def _rankings(edges: DataFrame, sources: list[int]) -> DataFrame:
    with sg.Graph.from_edges(edges) as graph:
        return sg.personalized_pagerank(graph, sources, top_k=TOP_K)


_JACCARD = ours(
    lambda graph, _: sg.similarity(graph, top_k=TOP_K), ENDS, peers.jaccard_test, cached=True
)

CASES = [
    Case(
        "personalized-pagerank",
        f"Personalised PageRank from {SOURCES} sources on R-MAT {{size}}",
        rmat,
        Sizes(full=16, quick=11, warm_up=11),
        [
            Contender("sparkgraph", _from_sources(_rankings), peers.ranks_test),
            graph_frames.running(_from_sources(peers.parallel_pagerank), peers.ranks_test, None),
        ],
        [faster("sparkgraph", "graphframes", 20)],
    ),
    Case(
        "similarity",
        "Jaccard similarity, the top 10 for each vertex, on R-MAT {size}",
        rmat,
        Sizes(full=17, quick=12, warm_up=12),
        [
            _JACCARD,
            peers.in_sql("broadcast", variant=False),
            peers.in_sql("shuffle"),
            peers.in_sql("half"),
        ],
        [faster("sparkgraph", "sql", 5)],
    ),
]
