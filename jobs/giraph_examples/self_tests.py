"""The examples that try out a master and the requests that change a graph, as classes."""

from __future__ import annotations

from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from sparkgraph.errors import ProgramError
from sparkgraph.giraph import DoubleOverwriteAggregator, Edge, Vertex
from sparkgraph.graph import Graph
from sparkgraph.jobs.giraph_examples.base import Example, Run, Setup, require_weights, with_loaded
from sparkgraph.programs.classes.computations.computation import Computation
from sparkgraph.programs.classes.computations.master import MasterCompute
from sparkgraph.programs.classes.computations.program import VertexCentric

_TERM = "simplemastercompute.aggregator"

#: What is added to a vertex's id to give that of its copy by message, and by request.
BY_MESSAGE = (2**63 - 1) // 100
BY_REQUEST = 3 * BY_MESSAGE


class Terms(MasterCompute):
    """Hands out n / 2 + 1 in each superstep n, and ends the run before superstep 10."""

    def initialize(self) -> None:
        self.register_aggregator(_TERM, DoubleOverwriteAggregator)

    def compute(self) -> None:
        self.set_aggregated_value(_TERM, self.get_superstep() / 2 + 1)
        if self.get_superstep() == 10:
            self.halt_computation()


class AddTerms(Computation[int, float, float, float]):
    def pre_superstep(self) -> None:
        self.term = self.get_aggregated_value(_TERM)

    def compute(self, vertex: Vertex[int, float, float], messages: list[float]) -> None:
        vertex.value += self.term


class Mutate(Computation[int, float, float, float]):
    """Copies the vertices by message and by request, and removes the copies again.

    Those made by message are sent another as they are removed, which brings them back.
    """

    def compute(self, vertex: Vertex[int, float, float], messages: list[float]) -> None:
        superstep, id = self.get_superstep(), vertex.id
        if superstep in (1, 9) and id < BY_MESSAGE:
            self.send_message(BY_MESSAGE + id, 0.0)
        elif superstep == 3:
            self.add_vertex_request(BY_REQUEST + id, 0.0)
            self.add_edge_request(BY_REQUEST + id, Edge(id, 0.0))
        elif superstep == 5:
            self.remove_edges_request(BY_REQUEST + id, id)
        elif superstep == 9 or (superstep == 6 and id >= BY_REQUEST):
            self.remove_vertex_request(id)
        elif superstep > 11:
            vertex.vote_to_halt()


class CheckCounts(MasterCompute):
    """Checks the graph's size two supersteps after each change, when the counts show it."""

    def compute(self) -> None:
        superstep = self.get_superstep()
        found = self.get_total_num_vertices(), self.get_total_num_edges()
        if superstep == 0:
            self.first = found
        n, m = self.first
        due = {3: (2 * n, m), 5: (4 * n, m + 2 * n), 7: (4 * n, m), 8: (2 * n, m), 11: (2 * n, m)}
        if found != due.get(superstep, found):
            raise ProgramError(
                f"The self-test failed: the numbers of vertices and edges are {found}, not "
                f"{due[superstep]}. It needs messages to create vertices, and ids from 0 to "
                f"{BY_MESSAGE - 1}."
            )


class MasterExample(Example):
    def vertices(self, vertices: DataFrame, edges: DataFrame) -> DataFrame:
        return with_loaded(vertices.select("id", "listed"), edges)

    def program(self, setup: Setup) -> VertexCentric:
        return VertexCentric(AddTerms, initial=0.0, master=Terms, initially="loaded")

    def configured(self, setup: Setup) -> Run:
        return lambda graph: graph.run(self.program(setup), supersteps=setup.limit).vertices


class MutationExample(Example):
    def vertices(self, vertices: DataFrame, edges: DataFrame) -> DataFrame:
        casts = {"id": F.col("id").cast("long"), "value": F.col("value").cast("double")}
        return with_loaded(vertices, edges).withColumns(casts)

    def program(self, setup: Setup) -> VertexCentric:
        return VertexCentric(
            Mutate,
            master=CheckCounts,
            edge_value="weight",
            create_on_message=setup.create_on_message,
            initially="loaded",
        )

    def configured(self, setup: Setup) -> Run:
        def run(graph: Graph) -> Any:
            require_weights(graph, "SimpleMutateGraphComputation needs")
            return graph.run(self.program(setup), supersteps=setup.limit)

        return run
