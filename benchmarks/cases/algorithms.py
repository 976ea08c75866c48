"""The built-in algorithms, from a cached edge DataFrame to a result on disk."""

from pathlib import Path

from pyspark.sql import DataFrame

import sparkgraph as sg
from benchmarks.case import Case, Contender, Sizes, faster, under
from benchmarks.graphs import hub, rmat
from benchmarks.ours import ENDS, ours
from benchmarks.peers import graph_frames, graphx, single_thread
from benchmarks.peers.single_thread import ITERATIONS

WEIGHTED = [*ENDS, "weight"]
LARGE = Sizes(full=20, quick=15, warm_up=15)
SMALL = Sizes(full=50_000, quick=50_000, warm_up=50_000)


def _pagerank(graph: sg.Graph, data: Path) -> DataFrame:
    return sg.pagerank(graph, iterations=ITERATIONS)


def _components(graph: sg.Graph, data: Path) -> DataFrame:
    return sg.connected_components(graph)


def _distances(graph: sg.Graph, data: Path) -> DataFrame:
    return sg.shortest_paths(graph, hub(data)).select("id", "distance")


def _depths(graph: sg.Graph, data: Path) -> DataFrame:
    return sg.breadth_first_search(graph, hub(data)).select("id", "depth")


PAGERANK = [
    ours(_pagerank, ENDS, single_thread.pagerank),
    *graphx.contenders(
        lambda peer, _: peer.pagerank(ITERATIONS), ENDS, single_thread.rescaled_pagerank
    ),
    *graph_frames.contenders(graph_frames.pregel_pagerank, ENDS, single_thread.leaking_pagerank),
    graph_frames.contender(graph_frames.pagerank, ENDS, single_thread.rescaled_pagerank, "builtin"),
    single_thread.contender(single_thread.pagerank),
]
COMPONENTS = [
    ours(_components, ENDS, single_thread.components),
    *graphx.contenders(lambda peer, _: peer.components(), ENDS, single_thread.components),
    *graph_frames.contenders(
        graph_frames.components("randomized_contraction"), ENDS, single_thread.components
    ),
    *(
        graph_frames.contender(graph_frames.components(way), ENDS, single_thread.components, way)
        for way in ("two_phase", "graphx")
    ),
    single_thread.contender(single_thread.components),
]
SHORTEST_PATHS = [
    ours(_distances, WEIGHTED, single_thread.shortest_paths),
    *graphx.contenders(
        lambda peer, data: peer.shortestPaths(hub(data)), WEIGHTED, single_thread.shortest_paths
    ),
    *graph_frames.contenders(graph_frames.shortest_paths, WEIGHTED, single_thread.shortest_paths),
    single_thread.contender(single_thread.shortest_paths),
]
SEARCH = [
    ours(_depths, ENDS, single_thread.breadth_first_search),
    *graphx.contenders(
        lambda peer, data: peer.breadthFirstSearch(hub(data)),
        ENDS,
        single_thread.breadth_first_search,
    ),
    *graph_frames.contenders(
        graph_frames.breadth_first_search, ENDS, single_thread.breadth_first_search
    ),
    single_thread.contender(single_thread.breadth_first_search),
]


def _small(name: str, title: str, contenders: list[Contender]) -> Case:
    return Case(
        f"small-{name}",
        title + " on {size:,} edges",
        lambda edges: rmat(13, edges=edges),
        SMALL,
        contenders,
        [under("sparkgraph", 2)],
    )


CASES = [
    Case(
        "pagerank",
        "PageRank, 10 iterations, on R-MAT {size}",
        rmat,
        LARGE,
        [
            PAGERANK[0],
            ours(_pagerank, ENDS, single_thread.pagerank, name="sparkgraph/blocks=2", blocks=2),
            *PAGERANK[1:],
        ],
        [faster("sparkgraph", "graphx", 3), faster("sparkgraph/blocks=2", "graphx", 1.5)],
    ),
    Case(
        "components",
        "Connected components on R-MAT {size}",
        rmat,
        LARGE,
        COMPONENTS,
        [faster("sparkgraph", "graphx", 3)],
    ),
    Case("shortest-paths", "Weighted shortest paths on R-MAT {size}", rmat, LARGE, SHORTEST_PATHS),
    _small("pagerank", "PageRank, 10 iterations,", PAGERANK),
    _small("components", "Connected components", COMPONENTS),
    _small("shortest-paths", "Weighted shortest paths", SHORTEST_PATHS),
    _small("search", "Breadth-first search", SEARCH),
]
