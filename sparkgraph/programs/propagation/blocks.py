"""Gives rows of vertices their combined messages through a graph's blocks, with no join."""

from __future__ import annotations

import logging
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TypeVar

import pyarrow as pa
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T
from pyspark.sql.pandas.types import from_arrow_type

from sparkgraph.engine.blocks.view import View
from sparkgraph.engine.bsp import runner
from sparkgraph.engine.bsp.kernel import Demands
from sparkgraph.engine.bsp.plan import BlockPlan
from sparkgraph.engine.ingest.inputs import Inputs
from sparkgraph.engine.shuffle.records import Kind
from sparkgraph.engine.shuffle.stages import Output, Source
from sparkgraph.engine.state.recovery import is_recoverable
from sparkgraph.engine.state.store import Store
from sparkgraph.programs.propagation import tasks
from sparkgraph.programs.propagation.arithmetic import Arithmetic
from sparkgraph.programs.propagation.separation import NeedsJoins, Route, Separation
from sparkgraph.session.failures import root_cause, spark_message
from sparkgraph.values.conversion import arrow_type, column, is_plain, nullable, quoted

log = logging.getLogger("sparkgraph")

Made = TypeVar("Made")

#: How many edges leave a vertex, and how many enter it.
LEAVING, ENTERING = "sparkgraph_leaving", "sparkgraph_entering"
#: Turning rows into Arrow and back is the main cost, and is worth a block for each core early.
_PASSES = 50
#: What a task holds for a cell of a row, with its copies.
_CELL_BYTES = 48
_FAILED_TASK = re.compile(r"Job aborted due to stage failure|SQLSTATE|Traceback|^\[[A-Z_.]+\]")

#: What rounds on rows of one schema share: the columns for Python, its tasks, and what they give.
_Round = tuple[list[Column], tasks.Propagation, T.StructType]


class Blocks:
    """The blocks of one view, and the messages that go along their edges in each round.

    A frame that a method gives can be read until the next one is called.
    """

    def __init__(
        self,
        inputs: Inputs,
        view: View,
        store: Store,
        separation: Separation,
        routes: Sequence[Route],
        columns: int,
    ) -> None:
        """Build blocks with the ``routes``' edge columns. A row has about so many ``columns``."""
        work = Demands()
        work.view = replace(view, edge_columns=tuple({r.column: None for r in routes if r.column}))
        work.spreads_hubs, work.passes = True, _PASSES
        work.edge_bytes, work.vertex_bytes = 8, _CELL_BYTES * columns
        plan = BlockPlan.of(inputs, work)
        if not inputs.row_count():
            raise NeedsJoins("there is nothing to build blocks of")
        exchange, self._layout = runner.built_blocks(inputs, plan)
        self._exchange, self._partitioner = replace(exchange, store=store), plan.builder.partitioner
        self._separation, self._routes, self._spark = separation, routes, inputs.spark
        self._rounds: dict[tuple[str, ...], _Round] = {}
        self._output: Output | None = None
        self.tasks = exchange.tasks
        self.vertex_count = int(self._layout.starts[-1])

    def vertices(self, schema: T.StructType) -> DataFrame:
        """The id, the out-degree, the in-degree and the view's columns, under these names."""
        visits = self._exchange.stored.select(kind=[Kind.VISIT])
        output = self._replace(self._exchange.run(tasks.vertices_of, visits, [Kind.BLOCK]))
        source = output.records.select(kind=[Kind.RESULT]).source(self._spark, self._exchange.tasks)
        return source.map(tasks.as_rows, _numbered([f.dataType for f in schema])).toDF(
            *schema.names
        )

    def with_messages(
        self, senders: DataFrame, names: Sequence[str], sending: Sequence[str], message: str
    ) -> DataFrame:
        """The columns ``names``, of which the id is first, ``LEAVING``, ``ENTERING`` and a message.

        ``sending`` says for each message, in SQL, which rows send it.
        """
        carried = [name for name in names if senders.schema[name].dataType != T.NullType()]
        if (key := (senders.schema.simpleString(), *names, *sending)) not in self._rounds:
            self._rounds[key] = self._prepare(senders, carried, sending)
        exchange, (columns, work, schema) = self._exchange, self._rounds[key]
        sent = exchange.send(tasks.forward, _Rows(senders.select(columns), work))
        try:
            output = self._replace(exchange.run(work.send, sent.records, tasks.STORED))
        finally:
            sent.release()
        records = output.records.select(kind=[Kind.RESULT, Kind.MESSAGES])
        rows = records.source(self._spark, exchange.tasks, regroup=True).map(work.to_rows, schema)
        made = dict(zip([*carried, LEAVING, ENTERING, message], schema.names, strict=True))
        named = [
            f"{made.get(n, 'NULL')} AS {quoted(n)}" for n in (*names, LEAVING, ENTERING, message)
        ]
        return rows.selectExpr(*named)

    def _prepare(
        self, senders: DataFrame, carried: Sequence[str], sending: Sequence[str]
    ) -> _Round:
        separation = self._separation
        kind = arrow_type(separation.message_type(senders))
        parts = [
            F.when(F.expr(s), p.sender) for p, s in zip(separation.parts, sending, strict=True)
        ]
        columns = [each.alias(f"c{n}") for n, each in enumerate([*map(column, carried), *parts])]
        given = _numbered([each.dataType for each in senders.select(columns).schema])
        require_plain(own := T.StructType(given.fields[: len(carried)]))
        arithmetic = Arithmetic(kind, separation.combiner, self._layout.edge_count * len(parts))
        work = tasks.Propagation(
            pa.schema(arrow_type(given)), self._routes, arithmetic, self._partitioner, self._layout
        )
        added = T.LongType(), T.LongType(), from_arrow_type(arithmetic.combined_type)
        return columns, work, _numbered([*(each.dataType for each in own), *added])

    def _replace(self, output: Output) -> Output:
        if self._output is not None:
            self._output.release()
        self._output = output
        return output


@dataclass(frozen=True)
class _Rows:
    """Rows that tasks read as records, where they lie: ``coalesce`` would forget their executor."""

    frame: DataFrame
    work: tasks.Propagation

    def source(self, spark: SparkSession, count: int) -> Source:
        return Source(self.frame, self.work.to_blocks)


def _numbered(kinds: Sequence[T.DataType]) -> T.StructType:
    """A schema with plain names, since ``mapInArrow`` stumbles over dots."""
    return T.StructType([T.StructField(f"c{n}", nullable(kind)) for n, kind in enumerate(kinds)])


def require_plain(schema: T.StructType) -> None:
    for field in schema:
        if not (is_plain(field.dataType) or field.dataType == T.NullType()):
            kind = field.dataType.simpleString()
            raise NeedsJoins(
                f"the vertices carry a column of type {kind}, which Python cannot hold"
            )


def try_blocks(work: Callable[[], Made]) -> Made | None:
    """What some work on blocks gives, or None if joins have to do it. The log then says why."""
    try:
        with leaving_failures_to_joins():
            return work()
    except NeedsJoins as reason:
        log.info("Going on with row joins, because %s", reason)
        return None


@contextmanager
def leaving_failures_to_joins() -> Iterator[None]:
    """A context that turns a failed task into ``NeedsJoins``.

    Blocks evaluate a part even for edges that carry nothing, so only joins may fail a run. Joins
    also do without Python, which the executors may lack. A loss, a lack of memory and a cancelled
    job are raised as they are.
    """
    try:
        yield
    except Exception as error:
        text = spark_message(error)
        if is_recoverable(error) or "cancelled" in text.lower() or not _FAILED_TASK.search(text):
            raise
        raise NeedsJoins(f"a task for the blocks failed ({root_cause(error)})") from error
