"""Algorithms against GraphX and GraphFrames. Every side starts from the same cached edges."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from pyspark.sql import DataFrame

import sparkgraph as sg
from benchmarks import column_programs as programs
from benchmarks.case import Case, Contender, Sizes, faster
from benchmarks.graphs import grid, hub, landmarks, records, rmat
from benchmarks.ours import ENDS, WEIGHTED, drop_in, ours
from benchmarks.peers import graph_frames as frames
from benchmarks.peers import graphx
from benchmarks.peers import single_thread as plain

GOALS = {"graphx": 10, "graphframes": 20}

_ours = partial(ours, cached=True)
_program = partial(_ours, name="sparkgraph/program")


def pagerank(graph: sg.Graph, data: Path) -> DataFrame:
    return sg.pagerank(graph, iterations=plain.ITERATIONS)


def components(graph: sg.Graph, data: Path) -> DataFrame:
    return sg.connected_components(graph)


def distances(graph: sg.Graph, data: Path) -> DataFrame:
    return sg.shortest_paths(graph, hub(data)).select("id", "distance")


def _depths(graph: sg.Graph, data: Path) -> DataFrame:
    return sg.breadth_first_search(graph, hub(data)).select("id", "depth")


def _landmarks(graph: sg.Graph, data: Path) -> DataFrame:
    return frames.by_landmark(sg.landmark_distances(graph, landmarks(data)), data)


def _labels(graph: sg.Graph, data: Path) -> DataFrame:
    return sg.label_propagation(graph, iterations=plain.LABEL_ROUNDS)


def _pair(
    compute: Callable[[sg.Graph], DataFrame], peer: frames.Compute, reference: Callable | None
) -> list[Contender]:
    own = _ours(lambda graph, _: compute(graph), ENDS, reference)
    return [own, *frames.contenders(peer, ENDS, reference)]


PAGERANK = [
    _ours(pagerank, ENDS, plain.pagerank),
    drop_in(frames.pagerank, ENDS, plain.rescaled_pagerank),
    _program(programs.pagerank, ENDS, plain.leaking_pagerank),
    drop_in(frames.pregel_pagerank, ENDS, plain.leaking_pagerank, "sparkgraph/pregel"),
    *graphx.contenders(
        lambda peer, _: peer.pagerank(plain.ITERATIONS), ENDS, plain.rescaled_pagerank
    ),
    *frames.contenders(frames.pregel_pagerank, ENDS, plain.leaking_pagerank),
    frames.contender(frames.pagerank, ENDS, plain.rescaled_pagerank, "builtin"),
]
COMPONENTS = [
    _ours(components, ENDS, plain.components),
    _program(programs.smallest_label, ENDS, plain.components),
    drop_in(frames.smallest_label, ENDS, plain.components, "sparkgraph/pregel"),
    *graphx.contenders(lambda peer, _: peer.components(), ENDS, plain.components),
    *frames.contenders(frames.components("randomized_contraction"), ENDS, plain.components),
    *(
        frames.contender(frames.components(way), ENDS, plain.components, way)
        for way in ("two_phase", "graphx")
    ),
]
SHORTEST_PATHS = [
    _ours(distances, WEIGHTED, plain.shortest_paths),
    _program(programs.shortest_paths, WEIGHTED, plain.shortest_paths),
    drop_in(frames.shortest_paths, WEIGHTED, plain.shortest_paths, "sparkgraph/pregel"),
    *graphx.contenders(
        lambda peer, data: peer.shortestPaths(hub(data)), WEIGHTED, plain.shortest_paths
    ),
    *frames.contenders(frames.shortest_paths, WEIGHTED, plain.shortest_paths),
]
SEARCH = [
    _ours(_depths, ENDS, plain.breadth_first_search),
    *graphx.contenders(
        lambda peer, data: peer.breadthFirstSearch(hub(data)), ENDS, plain.breadth_first_search
    ),
    *frames.contenders(frames.breadth_first_search, ENDS, plain.breadth_first_search),
]
LANDMARKS = [
    _ours(_landmarks, ENDS, plain.landmark_distances),
    *frames.contenders(frames.landmark_distances("graphx"), ENDS, plain.landmark_distances),
    frames.contender(
        frames.landmark_distances("graphframes"), ENDS, plain.landmark_distances, "pregel"
    ),
]
LABELS = [
    _ours(_labels, ENDS, plain.label_propagation),
    *frames.contenders(frames.label_propagation("graphx"), ENDS, plain.any_labels),
    frames.contender(frames.label_propagation("graphframes"), ENDS, plain.any_labels, "pregel"),
]
TRIANGLES = [
    *_pair(sg.triangle_count, frames.triangles, None),
    *graphx.contenders(lambda peer, _: peer.triangles(), ENDS, None),
]
STRONG = _pair(sg.strongly_connected_components, frames.strong_components, plain.strong_components)
DEGREES = _pair(lambda graph: sg.degrees(graph).select("id", "degree"), frames.degrees, None)
SMOOTHING = [
    _program(programs.smoothing, ENDS, None),
    *frames.contenders(frames.smoothing, ENDS, None),
]


def _case(name: str, title: str, contenders: list[Contender], scale: int = 20) -> Case:
    sizes = Sizes(full=scale, quick=scale - 5, warm_up=scale - 6)
    targets = [faster(contenders[0].name, peer, times) for peer, times in GOALS.items()]
    return Case(name, title + " on R-MAT {size}", rmat, sizes, contenders, targets)


def _grid(name: str, title: str, contenders: list[Contender]) -> Case:
    return replace(
        _case(f"grid-{name}", title, contenders),
        title=title + " on a grid of side {size:,}",
        data=grid,
        sizes=Sizes(full=1000, quick=30, warm_up=4),
    )


def _string_keys(case: Case) -> Case:
    """GraphX takes only integer ids."""
    return replace(
        case,
        name="string-components",
        title="Connected components of {size:,} string ids",
        data=records,
        sizes=Sizes(full=5_000_000, quick=100_000, warm_up=100_000),
        contenders=[each for each in case.contenders if not each.name.startswith("graphx")],
    )


CASES = [
    _case("pagerank", "PageRank", PAGERANK),
    _case("components", "Connected components", COMPONENTS),
    _case("shortest-paths", "Weighted shortest paths", SHORTEST_PATHS),
    _case("search", "Breadth-first search", SEARCH),
    _case("landmarks", "Hops to four landmarks", LANDMARKS),
    _case("strong-components", "Strongly connected components", STRONG, 19),
    _case("label-propagation", "Label propagation", LABELS, 19),
    _case("triangles", "Triangles at each vertex", TRIANGLES, 18),
    _case("cores", "Core numbers", _pair(sg.core_number, frames.cores, None), 17),
    _case("degrees", "Degrees", DEGREES),
    _case("smoothing", "Ten rounds of a mean over neighbours", SMOOTHING),
    _string_keys(_case("components", "", COMPONENTS)),
    _grid("components", "Connected components", COMPONENTS),
    _grid("shortest-paths", "Weighted shortest paths", SHORTEST_PATHS),
]
