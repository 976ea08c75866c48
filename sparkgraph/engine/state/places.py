"""Finds out where a session lets the engine keep state."""

from __future__ import annotations

import os
import tempfile
import weakref
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import pyarrow as pa
from pyspark.sql import SparkSession

from sparkgraph import storage
from sparkgraph.engine.state import scratch
from sparkgraph.engine.state.scratch import Scratch
from sparkgraph.errors import ArgumentError, StorageError
from sparkgraph.session import jvm
from sparkgraph.session.workers import Batches, in_python
from sparkgraph.settings import Settings
from sparkgraph.storage import paths
from sparkgraph.storage.local import LocalFileSystem

SCRATCH_VARIABLE = "SPARKGRAPH_SCRATCH"

# One task could land on the driver's own machine, and vouch for a disk that no other can see.
_PROBING_TASKS = 32

_shared: weakref.WeakKeyDictionary[SparkSession, dict[str, bool]] = weakref.WeakKeyDictionary()


@dataclass
class Places:
    """Where state is kept. ``files`` is a directory for it, or None for the executors' storage.

    On a cluster with checkpoints, ``durable`` is where the graph outlasts a lost executor.
    """

    spark: SparkSession
    files: Scratch | None = None
    durable: Scratch | None = None

    @classmethod
    def find(cls, spark: SparkSession, settings: Settings) -> Places:
        check_places(spark, settings)
        if root := _scratch_root(settings):
            return cls(spark, Scratch(spark, root))
        if (refusal := _refusal_to_cache(spark)) is None:
            places = cls(spark)
            if settings.checkpoint is not None and not places.on_one_machine:
                places.durable = Scratch(spark, settings.checkpoint)
            return places
        if settings.checkpoint is not None:
            return cls(spark, Scratch(spark, settings.checkpoint))
        if (disk := cls(spark).shared) is not None:
            return cls(spark, disk)
        raise ArgumentError(
            "This session cannot cache or checkpoint DataFrames, so state must be kept in files. "
            f"Set os.environ[{SCRATCH_VARIABLE!r}] = PATH, or give an sg.Graph "
            "Settings(scratch=PATH), with a directory that this process and the cluster can both "
            "write to. On Databricks that is a volume: /Volumes/CATALOG/SCHEMA/VOLUME/scratch."
        ) from refusal

    @cached_property
    def on_one_machine(self) -> bool:
        return jvm.is_local(self.spark)

    @cached_property
    def can_cache(self) -> bool:
        return self.files is None or _refusal_to_cache(self.spark) is None

    @cached_property
    def shared(self) -> Scratch | None:
        """A directory that this process and all Python tasks can open, if there is one."""
        if self.files is None and not self.on_one_machine:
            return None
        try:
            if (place := self.files) is None:
                storage.require_writable(
                    self.spark, root := _spill_directory(self.spark), "scratch"
                )
                place = Scratch(self.spark, root)
            return place if _is_shared(self.spark, place) else None
        except StorageError:  # As when the session's directory is on another machine.
            return None


def check_places(spark: SparkSession, settings: Settings) -> None:
    """Refuse a ``scratch`` or a ``checkpoint`` that cannot be written on Databricks."""
    for use, path in (("scratch", _scratch_root(settings)), ("checkpoint", settings.checkpoint)):
        if path:
            storage.require_writable(spark, path, use)


def _scratch_root(settings: Settings) -> str | os.PathLike[str] | None:
    return settings.scratch or os.environ.get(SCRATCH_VARIABLE)


def _refusal_to_cache(spark: SparkSession) -> Exception | None:
    """The error with which a session refuses to cache, as serverless ones do; or None.

    Spark Connect also has no checkpoints before 4.0.
    """
    try:
        if jvm.gateway(spark) is None:
            jvm.lazy_checkpoint(spark.range(1), replicate=False).cache().unpersist()
    except Exception as error:
        return error
    return None


def _spill_directory(spark: SparkSession) -> str:
    named = os.environ.get("SPARK_LOCAL_DIRS") or jvm.setting(spark, "spark.local.dir")
    return "file://" + Path(named.partition(",")[0] or tempfile.gettempdir()).absolute().as_posix()


def _is_shared(spark: SparkSession, place: Scratch) -> bool:
    """Whether Python tasks can write into a scratch directory. It is tried once, by a job."""
    known = _shared.setdefault(spark, {})
    files, root = place.files, place.root
    # Tasks open such a directory by Spark's spelling of it, which on DBFS is not Python's.
    is_plain = isinstance(files, LocalFileSystem) and files.native(root) == paths.split(root)[2]
    if is_plain and root not in known:
        directory = place.create()
        try:
            tasks = 1 if jvm.is_local(spark) else _PROBING_TASKS
            greet = partial(_greet, paths.split(directory)[2])
            in_python(spark.range(0, tasks, 1, tasks), greet, "id long").collect()
            greetings = {f"greeting-{task}" for task in range(tasks)}
            known[root] = greetings <= set(files.names(directory))
        finally:
            scratch.remove(directory)
    return known.get(root, False)


def _greet(directory: str, batches: Batches) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        if os.access(directory, os.W_OK):
            Path(directory, f"greeting-{batch.column(0)[0].as_py()}").touch()
        yield batch
