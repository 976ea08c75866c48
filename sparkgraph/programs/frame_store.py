"""Stores the DataFrames of a loop of joins that a user writes, as the engine stores its own."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from pyspark.sql import Column, DataFrame, SparkSession

from sparkgraph.engine.state.places import Places
from sparkgraph.engine.state.store import Kept, Store
from sparkgraph.errors import ArgumentError
from sparkgraph.programs.propagation.rounds import Rounds
from sparkgraph.settings import Settings


class FrameStore:
    """Keeps a loop of joins from growing ever longer plans, with no checkpoint directory.

    It works in any session, serverless ones included. Closing it releases all that it has kept.

    Example:
        >>> with sg.FrameStore(spark) as store:
        ...     numbers = store.keep(spark.range(3))
        ...     for _ in range(2):
        ...         numbers = store.keep(numbers.selectExpr("2 * id AS id"), replacing=numbers)
        ...     result = store.publish(numbers)
        >>> sorted(id for (id,) in result.collect())
        [0, 4, 8]
    """

    def __init__(self, spark: SparkSession, settings: Settings | None = None) -> None:
        self._settings = settings or Settings()
        self._store = Store(Places.find(spark, self._settings))
        self._kept: dict[int, Kept] = {}

    def keep(self, frame: DataFrame, *, replacing: DataFrame | None = None) -> DataFrame:
        """Evaluate a frame once, and give its rows. ``replacing``, a kept one, is then released."""
        old = None if replacing is None else self._find(replacing)
        self._store.measure(kept := self._store.keep(frame))
        self._kept[id(kept.frame)] = kept
        if old is not None:
            self._store.release(self._kept.pop(id(old.frame)))
        return kept.frame

    def propagation(
        self,
        vertices: DataFrame,
        edges: DataFrame,
        *,
        to_src: Sequence[Column] = (),
        to_dst: Sequence[Column] = (),
        combine: Column,
        message: str = "message",
    ) -> Callable[[DataFrame], DataFrame | None]:
        """Prepare to send the same messages in many rounds, on blocks and with no join.

        Args:
            vertices: A kept frame with ``id``, like those that the rounds will send from.
            edges: With ``src`` and ``dst``. An edge with an end that is no vertex carries nothing.
            to_src: Messages to an edge's source, as Columns over the structs ``dst`` and ``edge``.
            to_dst: Messages to its destination, over ``src`` and ``edge``.
            combine: An aggregate of the column that ``message`` names.
            message: The name of the combined message.

        Returns:
            A function that gives a frame of vertices their message, or null, in a frame that lasts
            until its next call. It adds two more columns, which spare that call a pass if they are
            left in place. It gives None where you have to join, as a ``Program`` would.
        """
        sends = [("src", each) for each in to_dst] + [("dst", each) for each in to_src]
        count = self.count(vertices)
        return Rounds(self._store, self._settings, edges, sends, combine, message, count)

    def count(self, frame: DataFrame) -> int:
        """The rows of a kept frame, which takes no Spark job."""
        return self._find(frame).rows

    def publish(self, frame: DataFrame) -> DataFrame:
        """The rows of any frame, in one that outlives the store."""
        return self._store.publish(frame, self.count(frame) if id(frame) in self._kept else None)

    def close(self) -> None:
        self._kept.clear()
        self._store.close()

    def __enter__(self) -> FrameStore:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _find(self, frame: DataFrame) -> Kept:
        if id(frame) not in self._kept:
            raise ArgumentError("The store does not hold this frame. Pass one that keep has given.")
        return self._kept[id(frame)]
