"""Where a command's result goes: to its outputs in one commit, or else to the terminal."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from pyspark.sql import DataFrame, Row, SparkSession
from pyspark.sql import functions as F

from sparkgraph.adapters.text import IdWithValue
from sparkgraph.errors import GraphError, OutputError
from sparkgraph.graph import Graph
from sparkgraph.io.output import OutputFormat
from sparkgraph.io.output_rows import Data
from sparkgraph.io.write import check_outputs, write
from sparkgraph.jobs.messages import printable, say

LEADING_ROWS = 20


@dataclass(frozen=True)
class Delivery:
    """The outputs of a command. Without any, the result's leading rows are printed.

    ``location`` names the outputs in messages. ``order``, ``per_vertex`` and ``columns`` describe
    the result, as they do in the declaration of an ``Algorithm``.
    """

    outputs: Sequence[OutputFormat]
    location: str | None
    mode: str = "error"
    order: str = "id"
    per_vertex: bool = True
    columns: str | None = None
    report: Callable[[str], object] = say

    @property
    def wants_edges(self) -> bool:
        return any(o.of == "edges" or getattr(o, "with_edges", False) for o in self.outputs)

    def check(self, spark: SparkSession) -> bool:
        """Refuse unfit outputs before any work. False means that the mode asks to leave them."""
        if self.outputs and not check_outputs(spark, *self.outputs, mode=self.mode):
            self.report(f"{self.location} exists, and is left as it is.")
            return False
        for output in filter(self._may_refuse_columns, self.outputs):
            self._check_columns(spark, output)
        return True

    def deliver(self, result: Data, started: float) -> None:
        """Write or print the result. ``started`` is the job's start, by ``time.monotonic``."""
        if not self.outputs:
            _print_leading(result, self.order)
        elif write(self._named(result), *self.outputs, mode=self.mode):
            self.report(f"Wrote {self.location}. It took {time.monotonic() - started:.1f} s.")
        else:
            self.report(f"{self.location} has appeared meanwhile, and is left as it is.")

    def _named(self, result: Any) -> Data:
        """The default output needs an ``id`` but writes no names, so any first column will do."""
        if not self.per_vertex and isinstance(self.outputs[0], IdWithValue):
            return result.toDF("id", *result.columns[1:])
        return result

    def _may_refuse_columns(self, output: OutputFormat) -> bool:
        # The edges' columns are unknown as yet, and a user's own format may depend on them.
        is_ours = type(output).__module__.startswith("sparkgraph.")
        if not self.columns or output.of == "edges" or not is_ours:
            return False
        # An id and one simple value fit every output, unless it is to be partitioned by others.
        is_simple = self.per_vertex and self.columns.count(",") == 1 and "<" not in self.columns
        return not is_simple or bool(getattr(output, "partition_by", None))

    def _check_columns(self, spark: SparkSession, output: OutputFormat) -> None:
        """Show an output an empty result, which it refuses if it cannot hold the real one."""
        weight = getattr(output, "weight", None) or "weight"
        edges = spark.range(0).select(*(F.col("id").alias(n) for n in ("src", "dst", weight)))
        try:
            empty = spark.createDataFrame([], self.columns)
            output.select(WithEdges(empty, edges, True) if self.wants_edges else self._named(empty))
        except (OutputError, GraphError) as error:
            raise OutputError(
                f"{self.location} cannot hold the result. {error} The formats "
                "id-with-value, csv, json and parquet hold any result."
            ) from None


class WithEdges(Graph):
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


def _print_leading(result: Any, order: str) -> None:
    """Print the first rows. Without an ``order`` any will do, which spares computing them all."""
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
