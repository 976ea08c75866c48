"""A command on a graph: check the outputs, read the graph, compute, deliver the result."""

from __future__ import annotations

import textwrap
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pyspark.sql import DataFrame, SparkSession

from sparkgraph.errors import ProgramError
from sparkgraph.graph import Graph
from sparkgraph.io.output_rows import Data
from sparkgraph.jobs.delivery import Delivery, WithEdges
from sparkgraph.jobs.messages import counted
from sparkgraph.result import Result
from sparkgraph.session.failures import surfacing
from sparkgraph.storage.space import spilling
from sparkgraph.values.conversion import is_frame


@dataclass(frozen=True)
class Job:
    """``compute`` takes the graph that ``read`` gives, and returns a DataFrame or a ``Result``."""

    read: Callable[[SparkSession], Graph]
    compute: Callable[[Graph], Any]
    delivery: Delivery

    def run(self, spark: SparkSession) -> None:
        started = time.monotonic()
        if not self.delivery.check(spark):
            return
        with spilling(), self.read(spark) as graph, surfacing():
            self.delivery.report(_description(graph))
            self.delivery.deliver(self._data(self.compute(graph), graph), started)

    def _data(self, returned: Any, graph: Graph) -> Data:
        """What the outputs are given. The edges are the graph's, unless the run has its own."""
        result = self._vertices(returned)
        if not self.delivery.wants_edges:
            return result
        if isinstance(returned, Result) and returned.edges is not None:
            return WithEdges(result, returned.edges, directed=True)
        return WithEdges(result, graph.edges, graph.directed)

    def _vertices(self, returned: Any) -> DataFrame:
        if isinstance(returned, Result):
            report = self.delivery.report
            ending = "converged" if returned.converged else "stopped"
            report(f"The run {ending} after {counted(returned.supersteps, 'superstep')}.")
            for name, value in returned.aggregates.items():
                report(f"Aggregate {name}: {textwrap.shorten(str(value), 500)}")
            returned = returned.vertices
        if not is_frame(returned) or (self.delivery.per_vertex and "id" not in returned.columns):
            raise ProgramError(
                f"The function returned {returned!r}. Return a DataFrame with the column id."
            )
        return returned


def _description(graph: Graph) -> str:
    edges = counted(graph.edge_count, "directed edge" if graph.directed else "undirected edge")
    vertices = counted(graph.vertex_count, "vertex", "vertices")
    return f"{vertices} with {graph.id_type.typeName()} ids; {edges}."
