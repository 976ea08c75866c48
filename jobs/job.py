"""A job as the command runs it: check the outputs, read, compute, publish."""

from __future__ import annotations

import textwrap
import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

from pyspark.sql import DataFrame, Row, SparkSession
from pyspark.sql import functions as F

from sparkgraph.adapters.text import IdWithValue
from sparkgraph.errors import GraphError, OutputError, ProgramError
from sparkgraph.graph import Graph
from sparkgraph.io.output import OutputFormat
from sparkgraph.io.output_rows import Data
from sparkgraph.io.write import check_outputs, write
from sparkgraph.jobs.messages import counted, printable, say
from sparkgraph.result import Result
from sparkgraph.session.failures import surfacing
from sparkgraph.storage.space import spilling

LEADING_ROWS = 20


@dataclass(frozen=True)
class Job:
    """``compute`` gives the vertices, or a run's result. Without outputs, some are printed.

    ``columns`` is the result's schema, if it is known beforehand. Without ``read`` there is no
    graph, and ``compute`` takes the session.
    """

    read: Callable[[SparkSession], Graph] | None
    compute: Callable[[Any], Any]
    outputs: Sequence[OutputFormat]
    destination: str | None
    mode: str = "error"
    order: str = "id"
    report: Callable[[str], object] = say
    per_vertex: bool = True
    columns: str | None = None

    def run(self, spark: SparkSession) -> None:
        start = time.monotonic()
        if self.outputs and not check_outputs(spark, *self.outputs, mode=self.mode):
            self.report(f"{self.destination} exists, and is left as it is.")
            return
        self._check_columns(spark)
        with spilling(), self.read(spark) if self.read else nullcontext() as graph, surfacing():
            if graph is not None:
                self.report(_description(graph))
            returned = self.compute(spark if graph is None else graph)
            result = self._vertices(returned)
            if not self.outputs:
                _print_leading(result, self.order)
                return
            if write(self._data(result, graph, returned), *self.outputs, mode=self.mode):
                self.report(f"Wrote {self.destination}. It took {time.monotonic() - start:.1f} s.")
            else:
                self.report(f"{self.destination} has appeared meanwhile, and is left as it is.")

    def _data(self, result: DataFrame, graph: Graph | None, returned: Any = None) -> Data:
        """What the outputs are given. The edges are the graph's, unless the run has its own."""
        if not self.per_vertex and isinstance(self.outputs[0], IdWithValue):
            result = result.toDF("id", *result.columns[1:])  # It writes no names.
        wants_edges = any(o.of == "edges" or getattr(o, "with_edges", False) for o in self.outputs)
        if graph is None or not wants_edges:
            return result
        if isinstance(returned, Result) and returned.edges is not None:
            return _Answer(result, returned.edges, directed=True)
        return _Answer(result, graph.edges, graph.directed)

    def _check_columns(self, spark: SparkSession) -> None:
        """Show each output an empty result, which it refuses if it cannot hold the real one."""
        for output in self.outputs if self.columns else ():
            # The edges' columns are unknown as yet, and a user's own format may depend on them.
            if output.of == "edges" or not type(output).__module__.startswith("sparkgraph."):
                continue
            weight = getattr(output, "weight", None) or "weight"
            edges = spark.range(0).select(*(F.col("id").alias(n) for n in ("src", "dst", weight)))
            try:
                result = spark.createDataFrame([], self.columns)
                output.select(self._data(result, _Answer(spark.range(0), edges, True)))
            except (OutputError, GraphError) as error:
                raise OutputError(
                    f"{self.destination} cannot hold the result. {error} The formats "
                    "id-with-value, csv, json and parquet hold any result."
                ) from None

    def _vertices(self, returned: Any) -> DataFrame:
        if isinstance(returned, Result):
            ending = "converged" if returned.converged else "stopped"
            self.report(f"The run {ending} after {counted(returned.supersteps, 'superstep')}.")
            for name, value in returned.aggregates.items():
                self.report(f"Aggregate {name}: {textwrap.shorten(str(value), 500)}")
            returned = returned.vertices
        if not hasattr(returned, "sparkSession") or (
            self.per_vertex and "id" not in returned.columns
        ):
            raise ProgramError(
                f"The function returned {returned!r}. Return a DataFrame with the column id."
            )
        return returned


class _Answer(Graph):
    """A result with its graph's edges, for an output. It may lack vertices that edges lead to."""

    def __init__(self, result: DataFrame, edges: DataFrame, directed: bool) -> None:
        super().__init__(result, edges, directed=directed)
        self._frames = result, edges

    @property
    def vertices(self) -> DataFrame:
        return self._frames[0]

    @property
    def edges(self) -> DataFrame:
        return self._frames[1]


def _description(graph: Graph) -> str:
    edges = counted(graph.edge_count, "directed edge" if graph.directed else "undirected edge")
    vertices = counted(graph.vertex_count, "vertex", "vertices")
    return f"{vertices} with {graph.id_type.typeName()} ids; {edges}."


def _print_leading(result: DataFrame, order: str) -> None:
    """Without an ``order`` any rows will do, so that a lazy result need not be made whole."""
    if order:
        first = F.desc_nulls_last(order[1:]) if order[0] == "-" else F.asc_nulls_last(order)
        result = result.orderBy(first, *result.columns[: 1 if "id" in result.columns else 2])
    rows = result.limit(LEADING_ROWS + 1).collect()
    for row in [result.columns, *rows[:LEADING_ROWS]]:
        fields = ("" if value is None else printable(str(_plain(value))) for value in row)
        print(*fields, sep="\t", flush=True)
    if len(rows) > LEADING_ROWS:
        say(f"These are the first {LEADING_ROWS} rows. Name an output to get them all.")


def _plain(value: Any) -> Any:
    if isinstance(value, Row):
        return value.asDict(recursive=True)
    return list(map(_plain, value)) if isinstance(value, list) else value
