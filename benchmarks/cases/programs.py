"""Users' own programs: the Pregel paper's PageRank, as Gelly's classes."""

from pathlib import Path
from typing import Any

from pyspark.sql import DataFrame

import sparkgraph as sg
from benchmarks.case import Case, Contender, Measurement, Sizes, Target
from benchmarks.graphs import rmat
from benchmarks.ours import ENDS, ours
from benchmarks.peers.single_thread import DAMPING, ITERATIONS, leaking_pagerank
from sparkgraph.gelly import RankMessenger, VertexRankUpdater


class _ToAllNeighbors(sg.ScatterFunction):
    def send_messages(self, vertex: Any) -> None:
        first = self.get_superstep_number() == 1
        rank = 1 / self.get_number_of_vertices() if first else vertex.value
        self.send_message_to_all_neighbors(rank / max(self.get_out_degree(), 1))


def _classes(name: str, scatter: sg.ScatterFunction) -> Contender:
    def compute(graph: sg.Graph, data: Path) -> DataFrame:
        program = sg.ScatterGather(scatter, VertexRankUpdater(DAMPING), initial=0.0, active="all")
        return graph.run(program, supersteps=ITERATIONS).vertices

    # Two blocks, so that both of the cores by which the rate is divided have work.
    return ours(compute, ENDS, leaking_pagerank, name=name, blocks=2, supersteps=ITERATIONS)


def _rate(name: str) -> Target:
    def judge(measured: Measurement) -> tuple[str, bool]:
        rate = measured.notes["messages"] / measured.median / measured.notes["cores"]
        return f"{rate / 1e6:.2f} million", rate >= 1e6

    return Target(f"{name} at least a million edge messages a second a core", [name], judge)


CLASSES = [
    _classes("sparkgraph/edge-by-edge", RankMessenger()),
    _classes("sparkgraph/all-neighbors", _ToAllNeighbors()),
]
CASES = [
    Case(
        "classes",
        "PageRank as Gelly's classes, without a combiner, 10 supersteps, on R-MAT {size}",
        rmat,
        Sizes(full=19, quick=15, warm_up=13),
        CLASSES,
        [_rate(each.name) for each in CLASSES],
    ),
]
