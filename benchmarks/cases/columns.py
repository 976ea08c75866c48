"""Programs of Columns: as a ``Program``, on the drop-in's Pregel builder, and on GraphFrames' own.

Every side starts from the same cached edges, and finds the vertices in its own time.
"""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

import sparkgraph as sg
from benchmarks.case import Case, Contender, Sizes, faster
from benchmarks.graphs import hub, rmat
from benchmarks.ours import ENDS, ours
from benchmarks.peers import graph_frames
from benchmarks.peers import single_thread as plain
from benchmarks.peers.single_thread import DAMPING, ITERATIONS
from benchmarks.trial import Trial
from sparkgraph.graphframes import GraphFrame


def _pagerank(graph: sg.Graph, data: Path) -> DataFrame:
    program = sg.Program(
        initial=lambda v: {"rank": 1 / v.vertex_count},
        scatter=lambda v: v.rank / v.out_degree,
        combine=F.sum,
        gather=lambda v, received: {
            "rank": (1 - DAMPING) / v.vertex_count + DAMPING * F.coalesce(received, F.lit(0.0))
        },
        active="all",
    )
    return graph.run(program, supersteps=ITERATIONS).vertices


def _shortest_paths(graph: sg.Graph, data: Path) -> DataFrame:
    program = sg.Program(
        initial=lambda v: {"distance": F.when(v.id == hub(data), 0.0)},
        scatter=lambda v, edge: v.distance + edge.weight,
        combine=F.min,
        gather=lambda v, offer: {"distance": F.least(v.distance, offer)},
    )
    return graph.run(program).vertices


def _smallest_label(graph: sg.Graph, data: Path) -> DataFrame:
    program = sg.Program(
        initial=lambda v: {"label": v.id},
        scatter=lambda v: v.label,
        combine=F.min,
        gather=lambda v, offer: {"label": F.least(v.label, offer)},
        direction="all",
    )
    return graph.run(program).vertices


def _smoothing(graph: sg.Graph, data: Path) -> DataFrame:
    program = sg.Program(
        initial=lambda v: {"x": v.id.cast("double")},
        scatter=lambda v: v.x,
        combine=F.avg,
        gather=lambda v, mean: {"x": F.coalesce((v.x + mean) / 2, v.x)},
        active="all",
    )
    return graph.run(program, supersteps=ITERATIONS).vertices


def _case(
    name: str,
    title: str,
    program: Callable[[sg.Graph, Path], DataFrame],
    pregel: Callable[..., DataFrame],
    reference: Any,
    goals: tuple[float, float] = (3, 2),
    columns: list[str] = ENDS,
) -> Case:
    def drop_in(trial: Trial) -> Any:
        edges = trial.cached(trial.data, *columns)
        return trial.time_result(lambda: pregel(edges, trial.data, GraphFrame))

    peer, *variants = graph_frames.contenders(pregel, columns, reference)
    # The Pregel program caches its vertices, in as many partitions as the peer's session has.
    sides = [
        ours(program, columns, reference, cached=True),
        Contender("sparkgraph/drop-in", drop_in, reference, lambda: _PARTITIONS),
        peer,
    ]
    far = [replace(each, name=f"{each.name}/executors", mode="executors") for each in sides]
    targets = [
        faster(side.name, group[-1].name, times)
        for group in (sides, far)
        for side, times in zip(group, goals, strict=False)
    ]
    sizes, contenders = Sizes(full=20, quick=14, warm_up=15), [*sides, *far, *variants]
    return Case(f"program-{name}", title + " on R-MAT {size}", rmat, sizes, contenders, targets)


_PARTITIONS = {"spark.sql.shuffle.partitions": graph_frames.BEST["spark.sql.shuffle.partitions"]}
CASES = [
    _case(
        "pagerank",
        "PageRank of Columns, 10 supersteps,",
        _pagerank,
        graph_frames.pregel_pagerank,
        plain.leaking_pagerank,
    ),
    _case(
        "shortest-paths",
        "Weighted shortest paths of Columns",
        _shortest_paths,
        graph_frames.shortest_paths,
        plain.shortest_paths,
        columns=[*ENDS, "weight"],
    ),
    _case(
        "smallest-label",
        "The smallest label in each component, of Columns,",
        _smallest_label,
        graph_frames.smallest_label,
        plain.components,
    ),
    _case(
        "joins",
        "Smoothing by a mean, which stays on row joins, 10 supersteps,",
        _smoothing,
        graph_frames.smoothing,
        None,
        goals=(1, 1),
    ),
]
