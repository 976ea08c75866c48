"""GraphFrames' builder of programs, with a state row for each vertex."""

from __future__ import annotations

from pyspark import StorageLevel
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

import sparkgraph as sg
from sparkgraph.graphframes.common import Expr, column, expression, others, require_count
from sparkgraph.graphframes.lib.messages import ACTIVE, MESSAGE, Messages
from sparkgraph.graphframes.structure import Structure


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
        vertices = self._graph.vertices
        fixed = others(vertices, ACTIVE, *self._state)
        first, following = (
            [pair[n].alias(name) for name, pair in self._state.items()] for n in (0, 1)
        )
        with sg.FrameStore(vertices.sparkSession) as store:
            rows = store.keep(vertices.select(*fixed, self._first_flag.alias(ACTIVE), *first))
            names = rows.columns
            edges, sends = self._graph.edges, self._messages
            messages = Messages(store, rows, edges, sends, self._aggregate, self._skips)
            for _ in range(self._rounds):
                joined = messages.deliver(rows, self._stops_if_silent)
                if joined is None:
                    break
                added = others(joined, *names, MESSAGE)
                updated = joined.select(*fixed, self._next_flag.alias(ACTIVE), *following, *added)
                rows = store.keep(updated, replacing=rows)
                if self._stops_if_idle and rows.where(ACTIVE).isEmpty():
                    break
            return store.publish(
                rows if rows.columns == names else rows.select(*map(column, names))
            )
