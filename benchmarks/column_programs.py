"""Users' own programs of Columns. ``peers.graph_frames`` has each for GraphFrames' Pregel."""

from pathlib import Path

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

import sparkgraph as sg
from benchmarks.graphs import hub
from benchmarks.peers.single_thread import DAMPING, ITERATIONS


def pagerank(graph: sg.Graph, data: Path) -> DataFrame:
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


def shortest_paths(graph: sg.Graph, data: Path) -> DataFrame:
    program = sg.Program(
        initial=lambda v: {"distance": F.when(v.id == hub(data), 0.0)},
        scatter=lambda v, edge: v.distance + edge.weight,
        combine=F.min,
        gather=lambda v, offer: {"distance": F.least(v.distance, offer)},
    )
    return graph.run(program).vertices


def smallest_label(graph: sg.Graph, data: Path) -> DataFrame:
    program = sg.Program(
        initial=lambda v: {"label": v.id},
        scatter=lambda v: v.label,
        combine=F.min,
        gather=lambda v, offer: {"label": F.least(v.label, offer)},
        direction="all",
    )
    return graph.run(program).vertices


def smoothing(graph: sg.Graph, data: Path) -> DataFrame:
    program = sg.Program(
        initial=lambda v: {"x": v.id.cast("double")},
        scatter=lambda v: v.x,
        combine=F.avg,
        gather=lambda v, mean: {"x": F.coalesce((v.x + mean) / 2, v.x)},
        active="all",
    )
    return graph.run(program, supersteps=ITERATIONS).vertices
