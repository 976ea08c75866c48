"""Supersteps as joins of vertex rows with adjacency lists, all inside the JVM."""

from __future__ import annotations

import functools

from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from sparkgraph.engine import checks
from sparkgraph.engine.ingest.inputs import Inputs
from sparkgraph.engine.loop import Progress, Rules, Totals, during
from sparkgraph.engine.sql import adjacency
from sparkgraph.engine.sql.gather import Gather
from sparkgraph.engine.sql.plan import MESSAGE, Names, RowPlan, Send, literal
from sparkgraph.engine.state.checkpoints import Checkpoints, Saved
from sparkgraph.engine.state.store import Kept, Store
from sparkgraph.errors import ProgramError
from sparkgraph.result import Result
from sparkgraph.session.activity import describe
from sparkgraph.values.conversion import column


def run(inputs: Inputs, plan: RowPlan, rules: Rules, program: object) -> Result[DataFrame]:
    """Run a Column program. ``program``, the source of ``plan``, identifies its checkpoints."""
    describe("reading the graph")
    listed = inputs.listed.schema.names[1:] if inputs.listed else []
    graph = functools.partial(
        inputs.fingerprint, listed, RowJoins(inputs, plan, inputs.store).edge_columns
    )
    checkpoints = Checkpoints.open(inputs.store, inputs.settings, graph, (program, plan, rules))

    def attempt(store: Store) -> tuple[Progress, DataFrame]:
        progress = checkpoints.run(steps := RowJoins(inputs, plan, store), rules)
        describe("making the result")
        return progress, steps.finish()

    progress, vertices = checkpoints.persevere(attempt)
    return progress.result(vertices, rules)


class RowJoins:
    """The supersteps of a Column program, on a state row for each vertex.

    Beside the program's columns, ``has_edges`` marks vertices with edges to send along, ``changed``
    those that just changed, and ``missing`` holds a message's target that is no vertex.
    """

    _state: Kept
    _total_types: T.StructType

    def __init__(self, inputs: Inputs, plan: RowPlan, store: Store) -> None:
        self._inputs, self._plan, self._store = inputs, plan, store
        self._gather = Gather(plan)
        self.edge_columns = tuple(
            n for n in inputs.edges.schema.names if Names.edge(n) in plan.read
        )
        # Where every edge carries a message, receivers can pull them.
        self._dense = plan.all_active and [send.to is None for send in plan.sends] == [True]
        ends = inputs.degree_rows()
        self._dense &= adjacency.hubs(inputs) is None
        self._vertices, self.vertex_count = ends.frame, ends.rows
        if inputs.listed is not None:
            listed = inputs.vertex_rows().frame
            listed = listed.toDF("id", *map(Names.vertex, listed.columns[1:]))
            self._vertices = listed.join(ends.frame.hint("shuffle_hash"), "id", "left")
            self.vertex_count = inputs.vertex_count()
        self._partitions = adjacency.partitions(inputs)  # Last: chunks would take Python.

    def start(self) -> Totals:
        plan = self._plan
        leaving, entering = (F.coalesce(name, F.lit(0)) for name in ("out_degree", "in_degree"))
        degrees = {"out": leaving, "in": entering, "all": leaving + entering}
        frame = self._vertices.withColumns(
            {f"{way}_degree": degrees[way if plan.directed else "all"] for way in ("out", "in")}
            | {"has_edges": degrees[plan.direction] > 0}
        )
        if self._dense:  # The senders that are looked up most then lie together in memory.
            frame = frame.repartition(self._partitions, "id")
            frame = frame.sortWithinPartitions(degrees[plan.direction].desc())
        self._fixed = ["has_edges", *(name for name in frame.columns[1:] if name in plan.read)]
        with during("initial"):
            state = self._with_constants(frame, 0, {}).select(
                "id",
                *map(column, self._fixed),
                *(value.alias(Names.state(name)) for name, value in plan.initial.items()),
                F.lit(True).alias("changed"),
                F.lit(None).alias("missing"),
            )
            return self._keep(state, 0)[1]

    def advance(self, number: int, totals: Totals, last: bool) -> tuple[int, Totals]:
        before = self._state
        with during("scatter or gather", number), self._store.scope() as meanwhile:
            joined = self._with_constants(self._with_messages(number, totals), number, totals)
            outcome = self._keep(self._gather.apply(joined, self._fixed, meanwhile), number)
        self._store.release(before)
        return outcome

    def save(self) -> tuple[DataFrame, list[str]]:
        return self._state.frame, self._fixed

    def resume(self, saved: Saved) -> None:
        self._fixed = saved.notes
        self._keep(saved.rows, saved.progress.count)

    def finish(self) -> DataFrame:
        state = [column(Names.state(name)).alias(name) for name in self._plan.initial]
        return self._store.publish(self._state.frame.select("id", *state), self.vertex_count)

    def _combined_messages(self, number: int, totals: Totals) -> DataFrame:
        """``id`` and the combined ``message`` of each recipient."""
        plan, senders = self._plan, self._state.frame
        if not plan.all_active:
            senders = senders.where("changed")
        senders = self._with_constants(senders, number, totals)
        theirs = [column(name).alias(Names.receiver(name)) for name in plan.received]
        receivers = self._with_constants(self._state.frame, number, {}) if theirs else senders
        receivers = receivers.select(F.col("id").alias("neighbor"), *theirs)
        sent = [self._sent(senders, receivers, send) for send in plan.sends]
        messages = functools.reduce(lambda a, b: a.union(b), (frame for frame, _ in sent))
        messages = messages.groupBy("id").agg(plan.combine.alias("combined"))
        messages = messages.toDF("id", MESSAGE).select("*", F.lit(True).alias("has_message"))
        return messages if sent[0][1] else messages.repartition(self._partitions, "id")

    def _sent(self, senders: DataFrame, receivers: DataFrame, send: Send) -> tuple[DataFrame, bool]:
        """The messages of one ``Send``, and whether they are partitioned by recipient already."""
        plan, pulled = self._plan, False
        if send.to is not None and not plan.per_edge:
            sent = senders.select(send.to.alias("id"), send.value.alias(MESSAGE))
        else:
            # Without this test Spark would evaluate messages before the join, for vertices
            # without edges too, and v.rank / v.out_degree would divide by zero.
            value, to = F.when(F.col("has_edges"), send.value), F.col("neighbor")
            if send.to is not None:
                to = F.when(F.col("has_edges"), send.to)
            senders = senders.where("has_edges").drop("missing")
            if not plan.per_edge:
                senders, value = senders.select("id", value.alias(MESSAGE)), F.col(MESSAGE)
            pulled = self._dense and adjacency.fit_broadcast(self._inputs, senders.schema)
            follow = adjacency.pull if pulled else adjacency.push
            sent = follow(self._inputs, senders, plan.direction, self.edge_columns)
            if plan.received:
                sent = sent.join(receivers.hint("shuffle_hash"), "neighbor", "inner")
            sent = sent.select(to.alias("id"), value.alias(MESSAGE))
        if send.to is not None:
            self._require_ids(sent.schema["id"].dataType)
            sent = sent.where(F.col("id").isNotNull())
        return sent.where(F.col(MESSAGE).isNotNull()), pulled

    def _require_ids(self, kind: T.DataType) -> None:
        ids = self._inputs.id_type
        whole_numbers = kind in checks.INTEGERS and ids in checks.INTEGERS
        if kind.simpleString() != ids.simpleString() and not whole_numbers:
            raise ProgramError(
                f"Message.to is of type {kind.simpleString()}, but the ids are of type "
                f"{ids.simpleString()}. Cast it."
            )

    def _with_messages(self, number: int, totals: Totals) -> DataFrame:
        """The state joined with the messages. One that is for no vertex has a null ``id``."""
        messages = self._combined_messages(number, totals).withColumnRenamed("id", "recipient")
        how = "full" if self._plan.sends_to_ids else "left"
        return self._state.frame.join(
            messages.hint("shuffle_hash"), F.col("id") == F.col("recipient"), how
        )

    def _with_constants(self, frame: DataFrame, number: int, totals: Totals) -> DataFrame:
        constants = [
            F.lit(number).alias("superstep"),
            F.lit(self.vertex_count).cast("long").alias("vertex_count"),
        ]
        for name, value in totals.items():
            if Names.total(name) in self._plan.read:
                kind = self._total_types[Names.total(name)].dataType
                constants.append(literal(value, kind).alias(Names.total(name)))
        return frame.select("*", *constants)

    def _keep(self, state: DataFrame, number: int) -> tuple[int, Totals]:
        """Store a state. Aggregates come from the stored rows, so no retry counts twice."""
        plan = self._plan

        def summary(frame: DataFrame) -> DataFrame:
            totals = self._with_constants(frame, number, {}).agg(
                F.count_if("changed").alias("changed"),
                F.min("missing").alias("missing"),
                *(each.alias(Names.total(name)) for name, each in plan.aggregates.items()),
            )
            self._total_types = totals.schema
            return totals

        self._state = self._store.pin(state, self._partitions, "id", summary, cut=True)
        [(changed, missing, *values)] = self._state.summary
        if missing is not None:
            raise checks.missing_recipient(repr(missing))
        totals = zip(plan.aggregates, values, strict=True)
        return changed, {name: plan.zeros.get(name) if v is None else v for name, v in totals}
