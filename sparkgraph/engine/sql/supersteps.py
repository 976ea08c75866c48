"""The supersteps of a Column program, on a state row for each vertex."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Protocol

from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from sparkgraph.engine import checks
from sparkgraph.engine.ingest.inputs import Inputs
from sparkgraph.engine.loop import Progress, Rules, Totals, during
from sparkgraph.engine.sql.gather import Gather
from sparkgraph.engine.sql.plan import Names, RowPlan, counters, literal
from sparkgraph.engine.state.checkpoints import Checkpoints, Saved
from sparkgraph.engine.state.store import Kept, Store, Summary
from sparkgraph.result import Result
from sparkgraph.session.activity import describe
from sparkgraph.values.conversion import column

#: Adds the superstep's number, the vertex count and the aggregates to a frame, as columns.
Constants = Callable[[DataFrame], DataFrame]


class Delivery(Protocol):
    """A way to get a Column program's messages to their receivers."""

    vertex_count: int

    def vertices(self) -> DataFrame:
        """``id``, the degrees, ``has_edges`` and the vertex columns, as programs read them."""

    def keep(self, state: DataFrame, summary: Summary) -> Kept:
        """Store a state in the form that :meth:`with_messages` is quickest on."""

    def with_messages(self, state: DataFrame, constants: Constants) -> DataFrame:
        """The state with ``message`` and ``has_message``, which are null if none came.

        A message for no vertex has a row of its own, with a null ``id`` and its ``recipient``.
        """

    def sized(self, rows: DataFrame) -> DataFrame:
        """Columns of a state, in a frame whose size Spark does not underestimate."""


def run(
    inputs: Inputs,
    plan: RowPlan,
    rules: Rules,
    program: object,
    deliver: Callable[[Store], Delivery],
) -> Result[DataFrame]:
    """Run a Column program. ``program``, the source of ``plan``, identifies its checkpoints."""
    graph = functools.partial(inputs.fingerprint, plan.vertex_columns, plan.edge_columns)
    checkpoints = Checkpoints.open(inputs.store, inputs.settings, graph, (program, plan, rules))

    def attempt(store: Store) -> tuple[Progress, DataFrame]:
        describe("reading the graph")
        progress = checkpoints.run(steps := RowSupersteps(plan, deliver(store), store), rules)
        describe("making the result")
        return progress, steps.finish()

    progress, vertices = checkpoints.with_recovery(attempt)
    return progress.result(vertices, rules)


class RowSupersteps:
    """Spark evaluates ``initial``, ``gather`` and the aggregates, however the messages travel.

    Beside the program's columns, ``has_edges`` marks vertices with edges to send along, ``changed``
    those that just changed, and ``missing`` holds a message's target that is no vertex.
    """

    _state: Kept
    _total_types: T.StructType
    _fixed: Sequence[str]

    def __init__(self, plan: RowPlan, delivery: Delivery, store: Store) -> None:
        self._plan, self._delivery, self._store = plan, delivery, store
        self._gather, self.vertex_count = Gather(plan), delivery.vertex_count
        self._summary = [
            F.count_if("changed").alias("changed"),
            F.min("missing").alias("missing"),
            *(each.alias(Names.total(name)) for name, each in plan.aggregates.items()),
        ]

    def start(self) -> Totals:
        plan, frame = self._plan, self._delivery.vertices()
        self._fixed = ["has_edges", *(name for name in frame.columns[1:] if name in plan.read)]
        with during("initial"):
            state = self._with_constants(0, {}, frame).select(
                "id",
                *map(column, self._fixed),
                *(value.alias(Names.state(name)) for name, value in plan.initial.items()),
                F.lit(True).alias("changed"),
                F.lit(None).alias("missing"),
            )
            return self._keep(state, 0)[1]

    def advance(self, number: int, totals: Totals, last: bool) -> tuple[int, Totals]:
        before, constants = self._state, functools.partial(self._with_constants, number, totals)
        with during("scatter or gather", number), self._store.scope() as meanwhile:
            joined = constants(self._delivery.with_messages(before.frame, constants))
            outcome = self._keep(self._gather.apply(joined, self._fixed, meanwhile), number)
        self._store.release(before)
        return outcome

    def save(self) -> tuple[DataFrame, Sequence[str]]:
        return self._state.frame, self._fixed

    def resume(self, saved: Saved) -> None:
        self._fixed = saved.notes
        self._keep(saved.rows, saved.progress.count)

    def finish(self) -> DataFrame:
        state = [column(Names.state(name)).alias(name) for name in self._plan.initial]
        rows = self._delivery.sized(self._state.frame.select("id", *state))
        return self._store.publish(rows, self.vertex_count)

    def _with_constants(self, number: int, totals: Totals, frame: DataFrame) -> DataFrame:
        frame = frame.selectExpr("*", *counters(number, self.vertex_count))
        named = {Names.total(name): value for name, value in totals.items()}
        read = [
            literal(value, self._total_types[name].dataType).alias(name)
            for name, value in named.items()
            if name in self._plan.read
        ]
        return frame.select("*", *read) if read else frame

    def _keep(self, state: DataFrame, number: int) -> tuple[int, Totals]:
        """Store a state. Aggregates come from the stored rows, so no retry counts twice."""
        plan = self._plan

        def summary(frame: DataFrame) -> DataFrame:
            totals = self._with_constants(number, {}, frame).agg(*self._summary)
            self._total_types = totals.schema
            return totals

        self._state = self._delivery.keep(state, summary)
        [(changed, missing, *values)] = self._state.summary
        if missing is not None:
            raise checks.missing_recipient(repr(missing))
        totals = zip(plan.aggregates, values, strict=True)
        return changed, {name: plan.zeros.get(name) if v is None else v for name, v in totals}
