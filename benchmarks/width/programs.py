"""Every form of program, and the graph's own methods. The command runs each as ``MODULE:NAME``.

The programs all spread influence: a vertex takes the most that an edge offers it, which is the
sender's influence times the edge's weight.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F

import sparkgraph as sg
from benchmarks.width.inputs import Inputs
from benchmarks.width.work import Run, Work, on_graph
from sparkgraph.graphframes import GraphFrame

SUPERSTEPS = 3


def _of_columns(graph: sg.Graph, combine: Callable[[Column], Column]) -> DataFrame:
    program = sg.Program(
        initial=lambda v: {"influence": F.lit(1.0)},
        scatter=lambda v, edge: v.influence * edge.weight,
        combine=combine,
        gather=lambda v, offer: {"influence": F.coalesce(offer, v.influence)},
        active="all",
    )
    return graph.run(program, supersteps=SUPERSTEPS).vertices


def columns_on_blocks(graph: sg.Graph) -> DataFrame:
    return _of_columns(graph, F.max)


def columns_on_joins(graph: sg.Graph) -> DataFrame:
    """It takes the mean offer, which blocks do not compute."""
    return _of_columns(graph, F.avg)


def array_program(graph: sg.Graph) -> DataFrame:
    program = sg.ArrayProgram(
        initial=lambda v: {"influence": np.ones(len(v.id))},
        scatter=lambda v, edge: v.influence * edge.weight,
        combine=np.maximum,
        gather=lambda v, offer: {"influence": np.where(offer > 0, offer, v.influence)},
        active="all",
    )
    return graph.run(program, supersteps=SUPERSTEPS).vertices


class _Offer(sg.ScatterFunction):
    def send_messages(self, vertex: Any) -> None:
        for edge in self.get_edges():
            self.send_message_to(edge.neighbor, vertex.value * edge.value)


class _TakeMost(sg.GatherFunction):
    def update_vertex(self, vertex: Any, messages: Any) -> None:
        self.set_new_vertex_value(max(messages, default=vertex.value))


def scatter_gather(graph: sg.Graph) -> DataFrame:
    program = sg.ScatterGather(_Offer(), _TakeMost(), initial=1.0, edge_value="weight")
    return graph.run(program, supersteps=SUPERSTEPS).vertices


class _Influence(sg.Computation):
    def compute(self, vertex: Any, messages: list[float]) -> None:
        vertex.set_value(influence := max(messages, default=vertex.value))
        for edge in vertex.get_edges() if self.get_superstep() < SUPERSTEPS else ():
            self.send_message(edge.get_target_vertex_id(), influence * edge.value)


def vertex_centric(graph: sg.Graph) -> DataFrame:
    program = sg.VertexCentric(_Influence, initial=1.0, edge_value="weight")
    return graph.run(program, supersteps=SUPERSTEPS + 1).vertices


def drop_in_pregel(graph: sg.Graph) -> DataFrame:
    pregel = GraphFrame(graph.vertices, graph.edges).pregel.setMaxIter(SUPERSTEPS)
    pregel.withVertexColumn("influence", F.lit(1.0), F.coalesce(pregel.msg(), F.col("influence")))
    pregel.sendMsgToDst(pregel.src("influence") * pregel.edge("weight"))
    return pregel.aggMsgs(F.max(pregel.msg())).run()


def find(graph: sg.Graph) -> DataFrame:
    """The edges that have none back."""
    return graph.find("(a)-[e]->(b); !(b)-[]->(a)").select("a.id", "e.dst", "e.weight")


def triplets(graph: sg.Graph) -> DataFrame:
    return graph.triplets().select("src.id", "edge", "dst")


def edge_rows(graph: sg.Graph) -> DataFrame:
    """The edges, with ``src`` called ``id``, since the command wants that column of a result."""
    return graph.edges.withColumnRenamed("src", "id")


def listed_vertices(graph: sg.Graph) -> DataFrame:
    """Checks the edges against a list of vertices."""
    return edge_rows(sg.Graph(graph.vertices, graph.edges.where("weight > 0")))


def reverse(graph: sg.Graph) -> DataFrame:
    return edge_rows(graph.reverse())


def filter_vertices(graph: sg.Graph) -> DataFrame:
    return edge_rows(graph.filter_vertices("pmod(hash(id), 4) > 0"))


def filter_edges(graph: sg.Graph) -> DataFrame:
    return edge_rows(graph.filter_edges("weight > 0.25"))


def drop_lone_vertices(graph: sg.Graph) -> DataFrame:
    return graph.drop_lone_vertices().vertices


def simplify(graph: sg.Graph) -> DataFrame:
    return edge_rows(graph.simplify({"weight": F.sum("weight")}))


def neighborhood(graph: sg.Graph) -> DataFrame:
    return edge_rows(graph.neighborhood(F.expr("pmod(hash(id), 1000) = 0"), hops=2))


def _groups(graph: sg.Graph) -> DataFrame:
    return graph.vertices.selectExpr("id", "pmod(hash(id), 1000) AS label")


def with_vertices(graph: sg.Graph) -> DataFrame:
    return graph.with_vertices(_groups(graph)).vertices


def contract(graph: sg.Graph) -> DataFrame:
    return edge_rows(graph.contract(_groups(graph)))


def _prepare(program: Callable[..., Any], spark: SparkSession, given: Inputs, folder: Path) -> Run:
    return on_graph(spark, given.edges, program, [f"{__name__}:{program.__name__}"], folder)


PROGRAMS = [
    Work(each.__name__, "program", partial(_prepare, each))
    for each in [
        *(columns_on_blocks, columns_on_joins, array_program, scatter_gather, vertex_centric),
        *(drop_in_pregel, find, triplets, listed_vertices, reverse, filter_vertices, filter_edges),
        *(drop_lone_vertices, simplify, neighborhood, with_vertices, contract),
    ]
]
