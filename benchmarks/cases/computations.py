"""Giraph's computations: PageRank beside Gelly's classes, and nearly idle supersteps."""

import statistics
from dataclasses import replace
from pathlib import Path
from typing import Any

from pyspark.sql import DataFrame

import sparkgraph as sg
from benchmarks.case import Case, Contender, Sizes, within
from benchmarks.cases.programs import CLASSES
from benchmarks.graphs import rmat
from benchmarks.ours import ENDS, ours
from benchmarks.peers.single_thread import DAMPING, ITERATIONS, leaking_pagerank
from benchmarks.trial import Trial

HOPS = 30


class _ToAllEdges(sg.Computation):
    def compute(self, vertex: Any, messages: list[float]) -> None:
        superstep, count = self.get_superstep(), self.get_total_num_vertices()
        rank = DAMPING * sum(messages) + (1 - DAMPING) / count if superstep else 1 / count
        vertex.set_value(rank)
        if superstep < ITERATIONS:
            self.send(vertex, rank / max(vertex.get_num_edges(), 1))

    def send(self, vertex: Any, share: float) -> None:
        self.send_message_to_all_edges(vertex, share)


class _EdgeByEdge(_ToAllEdges):
    def send(self, vertex: Any, share: float) -> None:
        for edge in vertex.get_edges():
            weight = 1.0 if edge.value is None else edge.value
            self.send_message(edge.get_target_vertex_id(), share * weight)


def _pagerank(name: str, computation: type[sg.Computation]) -> Contender:
    def compute(graph: sg.Graph, data: Path) -> DataFrame:
        program = sg.VertexCentric(computation, initial=0.0)
        return graph.run(program, supersteps=ITERATIONS + 1).vertices

    return ours(compute, ENDS, leaking_pagerank, name=name, blocks=2, supersteps=ITERATIONS)


class _Walk(sg.Computation):
    """After superstep 0 one vertex runs. It adds an edge and a vertex, and wakes that vertex."""

    def compute(self, vertex: Any, messages: list[None]) -> None:
        superstep = self.get_superstep()
        if superstep < HOPS and (messages or vertex.id == self.get_conf()["first"]):
            vertex.add_edge(sg.giraph.Edge(-1 - superstep))
            self.add_vertex_request(-1 - superstep, superstep)
            self.send_message(-1 - superstep, None)
        vertex.vote_to_halt()


def _sparse(blocks: int) -> Contender:
    def run(trial: Trial) -> int:
        edges, settings = trial.stored(trial.data, *ENDS), sg.Settings(blocks=blocks)
        program = sg.VertexCentric(_Walk, initial=0, conf={"first": edges.first()[0]})
        with trial.timed(), sg.Graph.from_edges(edges, settings=settings) as graph:
            history = graph.run(program).history
        trial.notes.update(
            dense_ms=round(1000 * history[0].seconds),
            sparse_ms=round(1000 * statistics.median(step.seconds for step in history[1:]), 1),
        )
        return sum(step.changed for step in history)

    return Contender(f"sparkgraph/blocks-{blocks}", run)


PAIRS = [
    (
        _pagerank(f"computation/{way}", computation),
        replace(classes, name=f"scatter-gather/{way}"),
    )
    for way, computation, classes in zip(
        ["edge-by-edge", "all-edges"], [_EdgeByEdge, _ToAllEdges], CLASSES, strict=True
    )
]
CASES = [
    Case(
        "computations",
        "PageRank as Giraph's Computation and as Gelly's classes, 10 updates, on R-MAT {size}",
        rmat,
        Sizes(full=18, quick=15, warm_up=13),
        [each for pair in PAIRS for each in pair],
        [within(computation.name, classes.name, 1.25) for computation, classes in PAIRS],
    ),
    Case(
        "sparse-supersteps",
        f"{HOPS} supersteps in which one vertex runs and changes the graph, on R-MAT {{size}}",
        rmat,
        Sizes(full=18, quick=15, warm_up=13),
        [_sparse(1), _sparse(2)],
    ),
]
