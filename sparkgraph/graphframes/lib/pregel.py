"""GraphFrames' builder of programs, whose rounds are joins of the vertices with the edges."""

from __future__ import annotations

import logging

from pyspark import StorageLevel
from pyspark.errors import AnalysisException
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

import sparkgraph as sg
from sparkgraph.graphframes.common import Expr, expression, others, require_count, whole
from sparkgraph.graphframes.structure import Structure

MESSAGE, ACTIVE = "_pregel_msg_", "_pregel_is_active"


class Pregel:
    """A program of Columns. Every setter gives the builder back, and :meth:`run` the vertices."""

    def __init__(self, graph: Structure) -> None:
        self._graph, self._rounds = graph, 10
        self._state: dict[str, tuple[Column, Column]] = {}
        self._messages: list[tuple[str, Column]] = []
        self._aggregate: Column | None = None
        self._first_flag = self._next_flag = F.lit(True)
        self._skips = self._stops_if_silent = self._stops_if_idle = False

    @staticmethod
    def msg() -> Column:
        return F.col(MESSAGE)

    @staticmethod
    def src(colName: str) -> Column:
        return F.col(f"src.{colName}")

    @staticmethod
    def dst(colName: str) -> Column:
        return F.col(f"dst.{colName}")

    @staticmethod
    def edge(colName: str) -> Column:
        return F.col(f"edge.{colName}")

    def withVertexColumn(
        self, colName: str, initialExpr: Expr, updateAfterAggMsgsExpr: Expr
    ) -> Pregel:
        """Add a state column. Its update reads the old row, and the aggregate or else null."""
        if colName.lower() in ("id", MESSAGE, ACTIVE):
            raise sg.ArgumentError(f"A state column cannot be named {colName!r}. Rename it.")
        self._state[colName] = expression(initialExpr), expression(updateAfterAggMsgsExpr)
        return self

    def sendMsgToSrc(self, msgExpr: Expr) -> Pregel:
        self._messages.append(("src", expression(msgExpr, "msgExpr")))
        return self

    def sendMsgToDst(self, msgExpr: Expr) -> Pregel:
        self._messages.append(("dst", expression(msgExpr, "msgExpr")))
        return self

    def aggMsgs(self, aggExpr: Expr) -> Pregel:
        self._aggregate = expression(aggExpr, "aggExpr")
        return self

    def setMaxIter(self, value: int) -> Pregel:
        self._rounds = value
        return self

    def setEarlyStopping(self, value: bool) -> Pregel:
        """Whether a round without messages ends the run, before any update."""
        self._stops_if_silent = value
        return self

    def setStopIfAllNonActiveVertices(self, value: bool) -> Pregel:
        self._stops_if_idle = value
        return self

    def setSkipMessagesFromNonActiveVertices(self, value: bool) -> Pregel:
        """Whether an edge needs an active end to send: its source, unless messages read ``dst``."""
        self._skips = value
        return self

    def setInitialActiveVertexExpression(self, value: Expr) -> Pregel:
        self._first_flag = expression(value)
        return self

    def setUpdateActiveVertexExpression(self, value: Expr) -> Pregel:
        self._next_flag = expression(value)
        return self

    def setCheckpointInterval(self, value: int) -> Pregel:
        """This and the other hints are ignored."""
        return self

    def setUseLocalCheckpoints(self, value: bool) -> Pregel:
        return self

    def setIntermediateStorageLevel(self, storage_level: StorageLevel) -> Pregel:
        return self

    def required_src_columns(self, col_name: str, *col_names: str) -> Pregel:
        return self

    required_dst_columns = required_edge_columns = required_src_columns

    def run(self) -> DataFrame:
        """The vertices' columns, ``_pregel_is_active``, and the state after the last round."""
        require_count("The number of rounds", self._rounds)
        if not (self._state and self._messages) or self._aggregate is None:
            raise sg.ArgumentError(
                "A program needs withVertexColumn, sendMsgToSrc or sendMsgToDst, and aggMsgs."
            )
        vertices, edges = self._graph.vertices, self._graph.edges
        fixed = others(vertices, ACTIVE, *self._state)
        first, following = (
            [pair[n].alias(name) for name, pair in self._state.items()] for n in (0, 1)
        )
        with sg.FrameStore(vertices.sparkSession) as store:
            edges = store.keep(edges)
            edges = edges.select(whole(edges).alias("edge"))
            rows = store.keep(vertices.select(*fixed, self._first_flag.alias(ACTIVE), *first))
            reads_dst, mail = self._reads_dst(rows, edges), None
            for _ in range(self._rounds):
                sent = self._sent(rows, edges, reads_dst)
                combined = sent.groupBy("id").agg(self._aggregate.alias(MESSAGE))
                if self._stops_if_silent:
                    combined = mail = store.keep(combined, replacing=mail)
                    if not store.count(mail):
                        break
                joined = rows.join(combined, "id", "left")
                updated = joined.select(*fixed, self._next_flag.alias(ACTIVE), *following)
                rows = store.keep(updated, replacing=rows)
                if self._stops_if_idle and rows.where(ACTIVE).isEmpty():
                    break
            return store.publish(rows)

    def _sent(self, rows: DataFrame, edges: DataFrame, reads_dst: bool) -> DataFrame:
        """The messages that are not null, each with its receiver's ``id``."""
        triplets = _triplets(
            rows, edges, reads_dst or any(end == "src" for end, _ in self._messages)
        )
        if self._skips:
            active = F.col("src")[ACTIVE]
            triplets = triplets.where(active | F.col("dst")[ACTIVE] if reads_dst else active)
        pairs = [
            F.struct(F.col(end)["id"].alias("id"), message.alias(MESSAGE))
            for end, message in self._messages
        ]
        return triplets.select(F.inline(F.array(*pairs))).where(F.col(MESSAGE).isNotNull())

    def _reads_dst(self, rows: DataFrame, edges: DataFrame) -> bool:
        """Whether a message reads more of the destination than its id."""
        bare = _triplets(rows, edges, joins_dst=False)
        level = logging.root.manager.disable
        logging.disable(logging.ERROR)  # PySpark logs such an error even if it is caught.
        try:
            _ = bare.select([message for _, message in self._messages]).schema
        except AnalysisException:
            return True
        finally:
            logging.disable(level)
        return False


def _triplets(rows: DataFrame, edges: DataFrame, joins_dst: bool) -> DataFrame:
    """Unless it ``joins_dst``, the destination is only an id, and need not be a vertex."""
    for end in ("src", "dst") if joins_dst else ("src",):
        ends = rows.select(whole(rows).alias(end))
        edges = edges.join(ends, F.col("edge")[end] == F.col(end)["id"], "inner")
    bare = F.struct(F.col("edge")["dst"].alias("id"))
    return edges if joins_dst else edges.withColumn("dst", bare)
