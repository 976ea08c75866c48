"""Delivers a Column program's messages by joining vertex rows with adjacency lists, in the JVM."""

from __future__ import annotations

import functools

from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from sparkgraph.engine import checks
from sparkgraph.engine.ingest.inputs import Inputs
from sparkgraph.engine.sql import adjacency
from sparkgraph.engine.sql.plan import MESSAGE, Names, RowPlan, Send
from sparkgraph.engine.sql.supersteps import Constants
from sparkgraph.engine.state.small_frames import single
from sparkgraph.engine.state.store import Kept, Store, Summary
from sparkgraph.errors import ProgramError
from sparkgraph.values.conversion import column


class RowJoins:
    """Delivers messages by joins. Unlike blocks, that serves any Column program.

    On a small graph every frame has one partition, so that a superstep is one task of one job.
    """

    def __init__(self, inputs: Inputs, plan: RowPlan, store: Store) -> None:
        self._inputs, self._plan, self._store = inputs, plan, store
        ends = inputs.degree_rows()
        self.vertex_count = ends.rows if inputs.listed is None else inputs.vertex_count()
        self._partitions = adjacency.partitions(inputs)  # Not sooner: chunks would take Python.
        self._is_small = adjacency.is_small(inputs)
        # Where every edge carries a message, receivers can pull them.
        self._dense = plan.all_active and [send.to is None for send in plan.sends] == [True]
        self._dense &= not self._is_small and adjacency.hubs(inputs) is None

    def vertices(self) -> DataFrame:
        inputs, plan = self._inputs, self._plan
        frame = self._whole(inputs.degree_rows().frame)
        if inputs.listed is not None:
            listed = inputs.vertex_rows().frame.select("id", *map(column, plan.vertex_columns))
            listed = self._whole(listed.toDF("id", *map(Names.vertex, plan.vertex_columns)))
            frame = listed.join(frame.hint("shuffle_hash"), "id", "left")
        if self._dense:  # The senders that are looked up most then lie together in memory.
            ways = ("out", "in") if plan.direction == "all" else (plan.direction,)
            degree = F.expr(" + ".join(f"{way}_degree" for way in ways))
            frame = frame.repartition(self._partitions, "id").sortWithinPartitions(degree.desc())
        return plan.with_degrees(frame)

    def keep(self, state: DataFrame, summary: Summary) -> Kept:
        if not self._is_small:
            return self._store.pin(state, self._partitions, "id", summary, cut=True)
        kept = self._store.keep(state, lambda rows: summary(rows.coalesce(1)))
        kept.frame = self._whole(kept.frame)
        return kept

    def sized(self, rows: DataFrame) -> DataFrame:
        return rows

    def with_messages(self, state: DataFrame, constants: Constants) -> DataFrame:
        messages = self._combined(state, constants).withColumnRenamed("id", "recipient")
        how = "full" if self._plan.sends_to_ids else "left"
        return state.join(messages.hint("shuffle_hash"), F.col("id") == F.col("recipient"), how)

    def _combined(self, state: DataFrame, constants: Constants) -> DataFrame:
        """``id`` and the combined ``message`` of each recipient."""
        plan, state = self._plan, constants(state)
        senders = state if plan.all_active else state.where("changed")
        theirs = [column(name).alias(Names.receiver(name)) for name in plan.received]
        receivers = state.select(F.col("id").alias("neighbor"), *theirs)
        sent = [self._sent(senders, receivers, send) for send in plan.sends]
        messages = functools.reduce(lambda a, b: a.union(b), (frame for frame, _ in sent))
        messages = messages.coalesce(1) if self._is_small else messages
        messages = messages.groupBy("id").agg(plan.combine.alias("combined"))
        messages = messages.toDF("id", MESSAGE).select("*", F.lit(True).alias("has_message"))
        if self._is_small or sent[0][1]:
            return self._whole(messages)
        return messages.repartition(self._partitions, "id")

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
            sent = follow(self._inputs, senders, plan.direction, plan.edge_columns)
            if plan.received:
                sent = single(sent, 2 * self._inputs.edges.count()) if self._is_small else sent
                sent = sent.join(receivers.hint("shuffle_hash"), "neighbor", "inner")
            sent = sent.select(to.alias("id"), value.alias(MESSAGE))
        if send.to is not None:
            self._require_ids(sent.schema["id"].dataType)
            sent = sent.where(F.col("id").isNotNull())
        return sent.where(F.col(MESSAGE).isNotNull()), pulled

    def _whole(self, frame: DataFrame) -> DataFrame:
        """A frame with a row for each vertex, in one partition if the graph is small.

        There is room for one more, so that a message to no vertex cannot go unnoticed.
        """
        return single(frame, self.vertex_count + 1) if self._is_small else frame

    def _require_ids(self, kind: T.DataType) -> None:
        ids = self._inputs.id_type
        whole_numbers = kind in checks.INTEGERS and ids in checks.INTEGERS
        if kind.simpleString() != ids.simpleString() and not whole_numbers:
            raise ProgramError(
                f"Message.to is of type {kind.simpleString()}, but the ids are of type "
                f"{ids.simpleString()}. Cast it."
            )
