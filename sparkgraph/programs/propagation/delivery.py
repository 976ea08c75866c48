"""Chooses blocks or row joins for a Column program, and delivers its messages on blocks."""

from __future__ import annotations

import logging
from dataclasses import dataclass, replace

from pyspark.sql import Column, DataFrame
from pyspark.sql import types as T

from sparkgraph.engine.blocks.view import View
from sparkgraph.engine.checks import EDGE_KEYS
from sparkgraph.engine.ingest.inputs import Inputs
from sparkgraph.engine.loop import during
from sparkgraph.engine.sql import adjacency
from sparkgraph.engine.sql.joins import RowJoins
from sparkgraph.engine.sql.plan import MESSAGE, Names, RowPlan, counters
from sparkgraph.engine.sql.supersteps import Constants, Delivery
from sparkgraph.engine.state.small_frames import SMALL_GRAPH_ROWS, fits_driver
from sparkgraph.engine.state.store import Kept, Store, Summary
from sparkgraph.programs.propagation.blocks import (
    ENTERING,
    LEAVING,
    Blocks,
    leaving_failures_to_joins,
    require_plain,
    try_blocks,
)
from sparkgraph.programs.propagation.separation import NeedsJoins, Route, Separation
from sparkgraph.session import estimates
from sparkgraph.session.activity import describe
from sparkgraph.session.expressions import are_same, blank
from sparkgraph.values.conversion import column

log = logging.getLogger("sparkgraph")

#: The columns of a state that need not pass through Python.
_KNOWN_TO_BLOCKS = ("out_degree", "in_degree", "has_edges", "changed", "missing")


@dataclass(frozen=True)
class Choice:
    """Which way a program runs on a graph, and why. Row joins have no ``separation``."""

    explanation: str
    separation: Separation | None = None

    def open(self, inputs: Inputs, plan: RowPlan, store: Store) -> Delivery:
        log.info("%s", self.explanation)
        separation = self.separation
        blocks = separation and try_blocks(lambda: OnBlocks(inputs, plan, separation, store))
        return blocks or RowJoins(inputs, plan, store)


def choose(inputs: Inputs, plan: RowPlan) -> Choice:
    """Decide how a program runs. It reads the graph only if the program would suit blocks."""
    try:
        separation = _separation(inputs, plan)
        describe("reading the graph")
        with inputs.lock, leaving_failures_to_joins():
            is_small = adjacency.is_small(inputs)
    except NeedsJoins as reason:
        return Choice(f"The program runs on row joins, because {reason}.")
    forms = dict.fromkeys(_FORMS[each.operator] for each in separation.parts)
    why = f"a message is {' or '.join(forms)}, and they are combined by {separation.combiner}"
    if is_small:
        return Choice(
            f"The program runs on row joins in one task, because the graph has at most "
            f"{SMALL_GRAPH_ROWS:,} rows. On a larger one it runs on blocks: {why}."
        )
    return Choice(f"The program runs on blocks, because {why}.", separation)


_FORMS = {
    None: "a value of the sender",
    "+": "a value of the sender plus one of the edge",
    "*": "a value of the sender times one of the edge",
}


def _separation(inputs: Inputs, plan: RowPlan) -> Separation:
    if plan.sends_to_ids:
        raise NeedsJoins("it sends to ids, with Message")
    if plan.received or "neighbor" in plan.read:
        raise NeedsJoins("a message reads its receiver, or edge.neighbor")
    vertices = _vertex_schema(inputs, plan)
    if T.NullType() in [each.dataType for each in vertices]:
        raise NeedsJoins("it reads a vertex column that has no type")
    given = plan.with_degrees(blank(inputs.spark, vertices)).selectExpr("*", *counters(0, 0))
    totals = [each.alias(Names.total(name)) for name, each in plan.aggregates.items()]
    with during("initial"):
        state = given.select("*", *(c.alias(Names.state(n)) for n, c in plan.initial.items()))
        senders = state.crossJoin(state.agg(*totals)) if totals else state
        require_plain(T.StructType(senders.schema.fields[: len(state.columns)]))
    edges = _named(blank(inputs.spark, inputs.edges.schema), plan)
    return Separation.of([s.value for s in plan.sends], plan.combine, MESSAGE, senders, edges)


def _vertex_schema(inputs: Inputs, plan: RowPlan) -> T.StructType:
    schema = T.StructType().add("id", inputs.id_type).add("out_degree", "long")
    schema.add("in_degree", "long")
    for name in plan.vertex_columns:
        assert inputs.listed is not None
        schema.add(Names.vertex(name), inputs.listed.schema[name].dataType)
    return schema


def _named(edges: DataFrame, plan: RowPlan, *others: str) -> DataFrame:
    """The edge columns under the names that the program's Columns have for them."""
    return edges.select(*others, *(column(n).alias(Names.edge(n)) for n in plan.edge_columns))


class OnBlocks:
    """The ``Delivery`` of a program whose messages separate.

    From the first superstep in which blocks cannot vouch for their answer, row joins take over.
    """

    def __init__(self, inputs: Inputs, plan: RowPlan, separation: Separation, store: Store) -> None:
        self._inputs, self._plan, self._store = inputs, plan, store
        self._schema = _vertex_schema(inputs, plan)
        self._joins: RowJoins | None = None
        inputs, routes = self._with_edge_parts(separation)
        view = View(plan.direction, vertex_columns=plan.vertex_columns)
        columns = len(self._schema) + len(plan.initial)
        self._blocks = Blocks(inputs, view, store, separation, routes, columns)
        self.vertex_count = self._blocks.vertex_count

    def _with_edge_parts(self, separation: Separation) -> tuple[Inputs, list[Route]]:
        """The graph with a column for each edge's part. Its own serve, if the parts are those."""
        inputs, plan = self._inputs, self._plan
        own = [name for name in plan.edge_columns if name not in EDGE_KEYS]
        routes, computed = separation.routes()

        def stored(part: Column) -> str | None:
            same = (n for n in own if are_same(separation.edges, part, column(Names.edge(n))))
            return next(same, None)

        names = [None if each.edge is None else stored(each.edge) for each in separation.parts]
        if sum(name is not None for name in names) == len(computed):
            return inputs, [replace(r, column=n) for r, n in zip(routes, names, strict=True)]
        with inputs.lock:
            edges = _named(inputs.edges.frame(own), plan, *EDGE_KEYS)
        return inputs.with_edges(edges.select(*EDGE_KEYS, *computed), self._store), routes

    def vertices(self) -> DataFrame:
        return self._plan.with_degrees(self._blocks.vertices(self._schema))

    def keep(self, state: DataFrame, summary: Summary) -> Kept:
        return self._joins.keep(state, summary) if self._joins else self._store.keep(state, summary)

    def sized(self, rows: DataFrame) -> DataFrame:
        if self._joins or fits_driver(self._store.spark, rows.schema, self.vertex_count):
            return rows
        return estimates.of_size(rows, self.vertex_count)

    def with_messages(self, state: DataFrame, constants: Constants) -> DataFrame:
        if self._joins is None:
            if (rows := try_blocks(lambda: self._propagated(state, constants))) is not None:
                return rows
            self._joins = RowJoins(self._inputs, self._plan, self._store)
        return self._joins.with_messages(state, constants)

    def _propagated(self, state: DataFrame, constants: Constants) -> DataFrame:
        plan, names = self._plan, [name for name in state.columns if name not in _KNOWN_TO_BLOCKS]
        sending = ["has_edges" if plan.all_active else "has_edges AND changed"] * len(plan.sends)
        return self._blocks.with_messages(constants(state), names, sending, MESSAGE).selectExpr(
            "*",
            *(f"{sql} AS {name}" for name, sql in plan.degrees(LEAVING, ENTERING).items()),
            f"CASE WHEN {MESSAGE} IS NOT NULL THEN true END AS has_message",
            "NULL AS recipient",
        )
