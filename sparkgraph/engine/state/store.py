"""The one place where state is kept and released: executor storage, or files under scratch."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from dataclasses import dataclass, field

from pyspark.sql import DataFrame, Row, SparkSession
from pyspark.sql import functions as F

from sparkgraph.engine.state import row_files, scratch
from sparkgraph.engine.state.places import Places
from sparkgraph.engine.state.scratch import Scratch
from sparkgraph.engine.state.small_frames import FEW_ROWS, single, to_driver
from sparkgraph.session import jvm
from sparkgraph.session.activity import interruptible
from sparkgraph.session.failures import surfacing
from sparkgraph.settings import Settings
from sparkgraph.storage import paths

log = logging.getLogger("sparkgraph")


#: A query that reads every partition of a frame and gives few rows.
Summary = Callable[[DataFrame], DataFrame]
#: Makes a frame whose tasks may spill values to a directory, which lasts as long as it is kept.
Spilling = Callable[[str | None], DataFrame]


def count_rows(frame: DataFrame) -> DataFrame:
    return frame.agg(F.count("*").alias("rows"))


def _no_rows(frame: DataFrame) -> DataFrame:
    """A summary that takes no shuffle, and that Spark cannot optimize away."""
    return frame.where("spark_partition_id() < 0")


@dataclass(eq=False)
class Kept:
    """A frame that is computed and stored, and the summary that was taken of it meanwhile."""

    frame: DataFrame = field(init=False)
    summary: list[Row] = field(default_factory=list)
    releases: list[Callable[[], object]] = field(default_factory=list)
    #: It is stored as a published frame must be, so publishing it takes no copy.
    lasts: bool = False

    @property
    def rows(self) -> int:
        """The number of rows, if the summary counted them."""
        return sum(row["rows"] for row in self.summary)


class Store:
    """Owns stored frames until they are released, published, or the store is closed.

    A ``durable`` one keeps them where they outlast an executor, if the settings name such a place.
    """

    def __init__(self, places: Places, durable: bool = False) -> None:
        self.spark, self._places, self._durable = places.spark, places, durable
        self._files = places.files or (places.durable if durable else None)
        self._owned: list[Kept] = []
        #: The owners whose call of :meth:`close` is still to come, besides the first.
        self._sharers: list[object] = []

    @classmethod
    def temporary(cls, spark: SparkSession, settings: Settings) -> AbstractContextManager[Store]:
        """A store for one computation of joins."""
        return cls(Places.find(spark, settings)).scope()

    @contextmanager
    def scope(self, durable: bool = False) -> Iterator[Store]:
        """A store for one run, which is closed however the run ends."""
        with closing(Store(self._places, durable)) as store:
            yield store

    @contextmanager
    def part(self) -> Iterator[Store]:
        """A store that is closed with this one, or at once if what is being made in it fails."""
        store = Store(self._places, self._durable)
        self._owned.append(kept := Kept(releases=[store.close]))
        try:
            yield store
        except BaseException:
            self.release(kept)
            raise

    @property
    def is_shared(self) -> bool:
        """Whether all tasks share a directory, in which they can spill values."""
        return self._places.shared is not None

    @property
    def in_files(self) -> bool:
        return self._files is not None

    @property
    def publishes_files(self) -> bool:
        return self._places.files is not None

    @property
    def _replicates(self) -> bool:
        """Whether what is published needs a copy on a second executor."""
        return not self.publishes_files and not self._places.on_one_machine

    @property
    def can_cache(self) -> bool:
        return self._places.can_cache

    def keep(
        self,
        frame: DataFrame | Spilling,
        summary: Summary | None = count_rows,
        measured: bool = False,
        to_publish: bool = False,
    ) -> Kept:
        """Evaluate a frame once, and cut it off from the plan that made it.

        Spark learns the true size of a ``measured`` one, which a frame in a loop of joins needs.
        Without a summary, it may be left to the first job that reads the frame.
        """
        with self._keeping(frame, summary) as kept:
            kept.lasts = to_publish and not self.in_files
            self._cut(kept, kept.lasts and self._replicates)
            if measured:
                self._cache(kept)
        return kept

    def measure(self, kept: Kept) -> None:
        """Let Spark know the size of a frame that is kept and counted. Few rows take no job."""
        if kept.rows <= FEW_ROWS:
            kept.frame = single(kept.frame, kept.rows)
        elif self._places.files is None:
            with interruptible(), surfacing():
                self._cache(kept)
                _no_rows(kept.frame).collect()

    def collect(self, frame: Spilling) -> Kept:
        """Evaluate a frame of references. Its rows are the summary, and its ``frame`` is spent."""
        with self._keeping(frame, lambda all_of_it: all_of_it) as kept:
            return kept

    def cache(self, frame: DataFrame) -> Kept:
        """Cache a frame that Spark can make again, even where state is kept in files."""
        with self._keeping(frame, _no_rows) as kept:
            kept.frame = frame.cache()
            kept.releases.append(frame.unpersist)
        return kept

    def pin(
        self,
        frame: DataFrame,
        partitions: int,
        key: str,
        summary: Summary,
        *,
        cut: bool,
    ) -> Kept:
        """Keep a frame so partitioned that joins on ``key`` need not shuffle it again.

        Only a cache remembers its partitioning, and only a cache has its size measured: estimates
        would multiply from join to join. Only a checkpoint ends the plan, which ``cut`` asks for.
        Files do the last two, but forget their partitioning.
        """
        with self._keeping(frame, summary) as kept:
            if cut or self._places.files is not None:
                self._cut(kept)
            kept.frame = kept.frame.repartition(partitions, key)
            self._cache(kept)
        return kept

    def publish(self, frame: DataFrame | Kept, rows: int | None = None) -> DataFrame:
        """The same rows in a frame that outlives the store, and any one executor.

        Spark frees a large one when nothing refers to it; its files last until the process exits.
        ``rows`` is their number, or more.
        """
        source = frame.frame if isinstance(frame, Kept) else frame
        replicate = self._replicates
        kept = frame if isinstance(frame, Kept) and (frame.lasts or not replicate) else None
        if rows is None and isinstance(frame, Kept):
            rows = frame.rows
        if rows is not None and (local := to_driver(source, rows)) is not None:
            return local
        if kept is None:
            with self._keeping(source, count_rows if rows is None else _no_rows) as kept:
                self._cut(kept, replicate)
            if rows is None and (local := to_driver(kept.frame, kept.rows)) is not None:
                return local
        kept.releases.clear()
        return kept.frame

    def release(self, kept: Kept) -> None:
        self._owned.remove(kept)
        for release in reversed(kept.releases):
            try:
                release()
            except Exception:  # As when the session has stopped. It must not hide another error.
                log.debug("Could not release stored state", exc_info=True)

    def share(self) -> Callable[[], None]:
        """Add an owner. The store stays open until the function that this gives is called too."""
        self._sharers.append(None)
        return self.close

    def close(self) -> None:
        with suppress(IndexError):  # One step, since the owners may be in different threads.
            self._sharers.pop()
            return
        while self._owned:
            self.release(self._owned[-1])
        if self._files is not None:
            with suppress(Exception):  # As in release.
                self._files.sweep()

    @contextmanager
    def _keeping(self, frame: DataFrame | Spilling, summary: Summary | None) -> Iterator[Kept]:
        kept = Kept()
        self._owned.append(kept)
        try:
            # Interrupted jobs end before the release, or they would go on storing.
            with interruptible(), surfacing():
                kept.frame = frame(self._spill_directory(kept)) if callable(frame) else frame
                yield kept
                kept.summary = summary(kept.frame).collect() if summary else []
        except BaseException:
            self.release(kept)
            raise

    def _spill_directory(self, kept: Kept) -> str | None:
        shared = self._places.shared
        return None if shared is None else paths.split(_directory(kept, shared))[2]

    def _cache(self, kept: Kept) -> None:
        if self._places.files is None:
            kept.frame = kept.frame.cache()
            kept.releases.append(kept.frame.unpersist)

    def _cut(self, kept: Kept, replicate: bool = False) -> None:
        if (place := self._files) is None or replicate:
            # The job that takes the summary fills the checkpoint too.
            kept.frame = checkpoint = jvm.lazy_checkpoint(kept.frame, replicate)
            kept.releases.append(lambda: jvm.release_checkpoint(checkpoint))
            return
        path = paths.join(_directory(kept, place), "rows")
        setting = "checkpoint" if place is self._places.durable else "scratch"
        row_files.write(kept.frame, place.files, path, setting)
        kept.frame = row_files.read(self.spark, path, kept.frame.schema)


def _directory(kept: Kept, place: Scratch) -> str:
    directory = place.create()
    kept.releases.append(lambda: scratch.remove(directory))
    return directory
