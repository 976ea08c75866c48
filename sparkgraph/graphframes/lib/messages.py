"""The messages of a Pregel round: on blocks where that gives the same, and else by joins."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from functools import cached_property

from pyspark.errors import AnalysisException
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

import sparkgraph as sg
from sparkgraph.graphframes.common import whole

MESSAGE, ACTIVE = "_pregel_msg_", "_pregel_is_active"


class Messages:
    """Delivers each round's messages.

    ``sends`` pairs each message with the end that gets it. With ``skips``, an edge needs an active
    end in order to send.
    """

    def __init__(
        self,
        store: sg.FrameStore,
        rows: DataFrame,
        edges: DataFrame,
        sends: Sequence[tuple[str, Column]],
        aggregate: Column,
        skips: bool,
    ) -> None:
        self._store, self._edges, self._aggregate = store, edges, aggregate
        reads_dst = _reads_dst(rows, edges, [message for _, message in sends])
        self._joins_dst = reads_dst or any(end == "src" for end, _ in sends)
        active = F.col("src")[ACTIVE]
        self._active = (active | F.col("dst")[ACTIVE] if reads_dst else active) if skips else None
        self._sends = sends
        self._last_kept: DataFrame | None = None
        if self._active is not None:
            sends = [(end, F.when(self._active, message)) for end, message in sends]
        to_src, to_dst = ([each for to, each in sends if to == end] for end in ("src", "dst"))
        self._on_blocks = store.propagation(
            rows, edges, to_src=to_src, to_dst=to_dst, combine=aggregate, message=MESSAGE
        )

    def deliver(self, rows: DataFrame, stops_if_silent: bool) -> DataFrame | None:
        """The rows with their aggregated messages, or None for a silent round that ends the run."""
        if (joined := self._on_blocks(rows)) is None:
            sent = self._sent(rows, self._stored_edges)
            combined = sent.groupBy("id").agg(self._aggregate.alias(MESSAGE))
            if stops_if_silent and not self._store.count(combined := self._keep(combined)):
                return None
            return rows.join(combined, "id", "left")
        if stops_if_silent and (joined := self._keep(joined)).where(_IS_SENT).isEmpty():
            # A message to an id that is no vertex keeps the run going too.
            return None if self._sent(rows, self._edges).isEmpty() else joined
        return joined

    @cached_property
    def _stored_edges(self) -> DataFrame:
        return self._store.keep(self._edges)

    def _keep(self, messages: DataFrame) -> DataFrame:
        self._last_kept = kept = self._store.keep(messages, replacing=self._last_kept)
        return kept

    def _sent(self, rows: DataFrame, edges: DataFrame) -> DataFrame:
        """The messages that are not null, each with its receiver's ``id``."""
        triplets = _triplets(rows, edges, self._joins_dst)
        if self._active is not None:
            triplets = triplets.where(self._active)
        pairs = [
            F.struct(F.col(end)["id"].alias("id"), message.alias(MESSAGE))
            for end, message in self._sends
        ]
        return triplets.select(F.inline(F.array(*pairs))).where(_IS_SENT)


_IS_SENT = f"{MESSAGE} IS NOT NULL"


def _reads_dst(rows: DataFrame, edges: DataFrame, messages: list[Column]) -> bool:
    """Whether a message reads more of the destination than its id."""
    bare = _triplets(rows, edges, joins_dst=False)
    level = logging.root.manager.disable
    logging.disable(logging.ERROR)  # PySpark logs such an error even if it is caught.
    try:
        _ = bare.select(messages).schema
    except AnalysisException:
        return True
    finally:
        logging.disable(level)
    return False


def _triplets(rows: DataFrame, edges: DataFrame, joins_dst: bool) -> DataFrame:
    """Unless it ``joins_dst``, the destination is only an id, and need not be a vertex."""
    edges = edges.select(whole(edges).alias("edge"))
    for end in ("src", "dst") if joins_dst else ("src",):
        ends = rows.select(whole(rows).alias(end))
        edges = edges.join(ends, F.col("edge")[end] == F.col(end)["id"], "inner")
    bare = F.struct(F.col("edge")["dst"].alias("id"))
    return edges if joins_dst else edges.withColumn("dst", bare)
