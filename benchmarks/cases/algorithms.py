"""PageRank, components and paths against all peers, from Parquet edges to a result on disk."""

from dataclasses import replace
from pathlib import Path

from pyspark.sql import DataFrame

import sparkgraph as sg
from benchmarks.case import Case, Contender, Sizes, Target, faster, under, within
from benchmarks.graphs import grid, hub, rmat
from benchmarks.ours import ENDS, ours
from benchmarks.peers import graph_frames, graphx
from benchmarks.peers import single_thread as plain

WEIGHTED = [*ENDS, "weight"]


def pagerank(graph: sg.Graph, data: Path) -> DataFrame:
    return sg.pagerank(graph, iterations=plain.ITERATIONS)


def components(graph: sg.Graph, data: Path) -> DataFrame:
    return sg.connected_components(graph)


def distances(graph: sg.Graph, data: Path) -> DataFrame:
    return sg.shortest_paths(graph, hub(data)).select("id", "distance")


def _depths(graph: sg.Graph, data: Path) -> DataFrame:
    return sg.breadth_first_search(graph, hub(data)).select("id", "depth")


PAGERANK = [
    ours(pagerank, ENDS, plain.pagerank),
    *graphx.contenders(
        lambda peer, _: peer.pagerank(plain.ITERATIONS), ENDS, plain.rescaled_pagerank
    ),
    *graph_frames.contenders(graph_frames.pregel_pagerank, ENDS, plain.leaking_pagerank),
    graph_frames.contender(graph_frames.pagerank, ENDS, plain.rescaled_pagerank, "builtin"),
    plain.contender(plain.pagerank),
]
COMPONENTS = [
    ours(components, ENDS, plain.components),
    *graphx.contenders(lambda peer, _: peer.components(), ENDS, plain.components),
    *graph_frames.contenders(
        graph_frames.components("randomized_contraction"), ENDS, plain.components
    ),
    *(
        graph_frames.contender(graph_frames.components(way), ENDS, plain.components, way)
        for way in ("two_phase", "graphx")
    ),
    plain.contender(plain.components),
]
SHORTEST_PATHS = [
    ours(distances, WEIGHTED, plain.shortest_paths),
    *graphx.contenders(
        lambda peer, data: peer.shortestPaths(hub(data)), WEIGHTED, plain.shortest_paths
    ),
    *graph_frames.contenders(graph_frames.shortest_paths, WEIGHTED, plain.shortest_paths),
    plain.contender(plain.shortest_paths),
]
SEARCH = [
    ours(_depths, ENDS, plain.breadth_first_search),
    *graphx.contenders(
        lambda peer, data: peer.breadthFirstSearch(hub(data)), ENDS, plain.breadth_first_search
    ),
    *graph_frames.contenders(graph_frames.breadth_first_search, ENDS, plain.breadth_first_search),
    plain.contender(plain.breadth_first_search),
]
WORK = {
    "pagerank": ("PageRank, 10 iterations,", PAGERANK),
    "components": ("Connected components", COMPONENTS),
    "shortest-paths": ("Weighted shortest paths", SHORTEST_PATHS),
    "search": ("Breadth-first search", SEARCH),
}


def among(contenders: list[Contender], *peers: str) -> list[Contender]:
    """Ours, and some peers with their variants."""
    return [each for each in contenders if each.name.partition("/")[0] in ("sparkgraph", *peers)]


def _usual(work: str, goals: dict[str, float], *more: tuple[Contender, Target | None]) -> Case:
    title, contenders = WORK[work]
    chosen = among(contenders, "scipy", *goals)
    targets = [faster("sparkgraph", peer, times) for peer, times in goals.items()]
    targets += [within("sparkgraph", "scipy", 1.25), *(goal for _, goal in more if goal)]
    sizes = Sizes(full=20, quick=15, warm_up=15)
    return Case(
        work, title + " on R-MAT {size}", rmat, sizes, [*chosen, *(c for c, _ in more)], targets
    )


def _large(work: str, times: float) -> Case:
    title, contenders = WORK[work]
    sizes, target = Sizes(full=22, quick=16, warm_up=15), faster("sparkgraph", "graphx", times)
    title += " on R-MAT {size}, which takes several blocks"
    return Case(f"large-{work}", title, rmat, sizes, among(contenders, "graphx"), [target])


def _grid(work: str) -> Case:
    title, contenders = WORK[work]
    targets = [faster("sparkgraph", peer, 20) for peer in ("graphx", "graphframes")]
    chosen, sizes = (
        among(contenders, "graphx", "graphframes"),
        Sizes(full=1000, quick=30, warm_up=8),
    )
    return Case(f"grid-{work}", title + " on a grid of side {size:,}", grid, sizes, chosen, targets)


def _small(work: str, times: float) -> Case:
    title, contenders = WORK[work]
    return Case(
        f"small-{work}",
        title + " on {size:,} edges",
        lambda edges: rmat(13, edges=edges),
        Sizes(full=50_000, quick=50_000, warm_up=50_000),
        among(contenders, "graphframes"),
        [under("sparkgraph", 2), faster("sparkgraph", "graphframes", times)],
    )


CASES = [
    _usual(
        "pagerank",
        {"graphx": 4, "graphframes": 10},
        (ours(pagerank, ENDS, plain.pagerank, name="sparkgraph/cached", cached=True), None),
        (
            replace(PAGERANK[0], name="sparkgraph/connect", mode="connect"),
            within("sparkgraph/connect", "sparkgraph", 1.25),
        ),
    ),
    _usual("components", {"graphx": 4, "graphframes": 10}),
    _usual("shortest-paths", {"graphx": 4}),
    _usual("search", {"graphframes": 10}),
    _large("pagerank", 3),
    _large("components", 3),
    _large("shortest-paths", 2),
    _grid("components"),
    _grid("shortest-paths"),
    _small("pagerank", 10),
    _small("components", 10),
    _small("shortest-paths", 3),
]
