"""Reads only the splits that can hold edges out of the vertices that a query finds."""

from __future__ import annotations

import bisect
import functools
import threading
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from sparkgraph.errors import InputError
from sparkgraph.io.grouping import SplitGrouper
from sparkgraph.io.initialization import Setup, initialize, stage_frame
from sparkgraph.io.initializer import (
    FINAL_STATES,
    InputInitializerContext,
    InputInitializerEvent,
    Stage,
    VertexStateUpdate,
)
from sparkgraph.io.inputs import InputContext, InputFormat, Reading
from sparkgraph.io.read import Input, common_id_type, load
from sparkgraph.io.records import parse_schema
from sparkgraph.io.split_inputs import EdgeInputFormat
from sparkgraph.values.conversion import to_python

_STAGE = "vertex query"


class Pruned(InputFormat):
    """The edges whose source is among some vertices, read from as few splits as can hold them.

    An ``EdgeInputFormat`` says which ids a split can hold with ``InputSplit.first`` and ``last``,
    or with a method ``may_hold(split, ids)``, which gets the ids in order. Other inputs are read
    whole and filtered. The edges are the same either way.

    Args:
        edges: The edge input.
        by: The vertices, with a column ``id``: a DataFrame, an input format, or by default the
            vertex input of the same ``read_graph`` call.
        where: A condition on those vertices, as a Column or in SQL.
        max_event_size: If a task finds more bytes of ids than this, all splits are read.
        timeout: The seconds that the query may take.

    Example:
        ``read_graph(spark, vertices=people, edges=Pruned(calls, where="city = 'York'"))``
    """

    roles = ("edges",)

    def __init__(
        self,
        edges: Input,
        by: Input | str = "vertices",
        *,
        where: Column | str | None = None,
        max_event_size: int = 1 << 20,
        timeout: float | None = None,
    ) -> None:
        self.edges, self.by, self.where = edges, by, where
        self.max_event_size, self.timeout = max_event_size, timeout

    def load(self, context: InputContext) -> Reading:
        vertices = stage_frame(Stage(self.by), context)
        if "id" not in vertices.columns:
            raise InputError(f"The vertices to prune by have no 'id', only {vertices.columns}.")
        ids = (vertices if self.where is None else vertices.where(self.where)).select("id")
        if isinstance(self.edges, EdgeInputFormat):
            reading, ids = self._read_some(self.edges, ids, context)
        else:
            reading = load(self.edges, context)
        kind = common_id_type({"vertices": [ids], "edges": [reading.frame]})
        wanted = ids.select(F.col("id").cast(kind).alias("wanted"))
        frame = reading.frame
        return replace(
            reading, frame=frame.join(wanted, frame.src.cast(kind) == wanted.wanted, "semi")
        )

    def _read_some(
        self, edges: EdgeInputFormat, ids: DataFrame, context: InputContext
    ) -> tuple[Reading, DataFrame]:
        """The edges of the splits that matter, and the ids that chose them."""
        spark, limit = context.spark, self.max_event_size
        schema = parse_schema(spark, edges.schema, type(edges).__name__)
        kind = schema["src"].dataType
        if ids.schema["id"].dataType != kind:  # Splits' bounds are of the edges' type.
            shared = common_id_type(
                {"vertices": [ids], "edges": [spark.createDataFrame([], schema)]}
            )
            own = F.expr(f"try_cast(id AS {kind.simpleString()})")
            ids = ids.where(own.cast(shared) == F.col("id").cast(shared)).select(own.alias("id"))
        send = functools.partial(_send_ids, limit)
        stage = Stage(ids.dropna().distinct(), send=send, max_event_size=limit + (1 << 16))
        setup = Setup(VertexPruner, stages={_STAGE: stage}, timeout=self.timeout)
        assignment = initialize(edges, setup, context)
        assert isinstance(assignment.initializer, VertexPruner)
        found = assignment.initializer.ids
        if found is not None:
            ids = F.broadcast(spark.createDataFrame([(each,) for each in found], ids.schema))
        return edges.read_assigned(assignment, context), ids


def _send_ids(limit: int, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.Array | None]:
    """The ids that one task of the query found, or None if they are too many to prune by."""
    arrays, size = [], 0
    for batch in batches:
        size += batch.nbytes
        if size <= limit:
            arrays.append(batch.column(0))
    if size:
        yield pa.concat_arrays(arrays) if size <= limit else None


class VertexPruner(SplitGrouper):
    """Waits for the ids of a stage, leaves out the splits that hold none, and groups the rest."""

    def __init__(self, context: InputInitializerContext) -> None:
        super().__init__(context)
        self.ids: list[Any] | None = []
        self._ended = threading.Event()
        context.register_for_vertex_state_updates(_STAGE, FINAL_STATES)

    def handle_input_initializer_event(self, events: list[InputInitializerEvent]) -> None:
        if self.ids is None or any(event.payload is None for event in events):
            self.ids = None
        else:
            self.ids += [each for event in events for each in to_python(event.payload)]

    def on_vertex_state_updated(self, update: VertexStateUpdate) -> None:
        self._ended.set()

    def get_splits(self) -> list[Any]:
        splits = super().get_splits()
        self._ended.wait()
        if self.ids is None:
            return splits
        ids = sorted(self.ids)
        may_hold = getattr(self.context.input_format, "may_hold", _within_bounds)
        kept = [split for split in splits if ids and may_hold(split, ids)]
        self.context.add_counters({"pruned splits": len(splits) - len(kept)})
        return kept


def _within_bounds(split: Any, ids: Sequence[Any]) -> bool:
    # Strings order by code point here and by UTF-8 bytes in Spark, which is the same.
    first, last = getattr(split, "first", None), getattr(split, "last", None)
    at = 0 if first is None else bisect.bisect_left(ids, first)
    return at < len(ids) and (last is None or bool(ids[at] <= last))
