"""The only module that reaches into the JVM, for the things that Spark Connect has no call for."""

from __future__ import annotations

import copy
import inspect
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from pyspark import StorageLevel
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from sparkgraph.session.releases import when_collected

try:
    from py4j.protocol import Py4JError
    from py4j.protocol import Py4JJavaError as Py4JJavaError
except ImportError:  # A client that has only Spark Connect lacks Py4J, so nothing raises these.
    Py4JError = Py4JJavaError = type("Py4JError", (Exception,), {})

#: The pauses between attempts to reach a JVM that is closing its connections.
RECONNECT_SECONDS = (0.01, 0.1, 0.5)


def gateway(spark: SparkSession) -> Any:
    """The session's view of the JVM, or None under Spark Connect."""
    return vars(spark).get("_jvm")


def has_stopped(spark: SparkSession) -> bool:
    """Whether the session was stopped, from Python or from within, or its JVM has ended."""
    if gateway(spark) is None:
        return bool(spark.client.is_closed)
    for pause in RECONNECT_SECONDS:
        with suppress(Py4JError, OSError):  # See plain_interrupts.
            return bool(spark._jsc.sc().isStopped())
        time.sleep(pause)
    return True


def hadoop_configuration(spark: SparkSession) -> Any:
    """The Hadoop configuration that a classic session's own reads and writes use."""
    return spark._jsparkSession.sessionState().newHadoopConf()


def task_slots(spark: SparkSession) -> int:
    """The default parallelism. Under Spark Connect it shows in how many partitions a range gets."""
    if gateway(spark) is not None:
        return spark.sparkContext.defaultParallelism
    partitions = spark.range(1 << 16).select(F.spark_partition_id().alias("number"))
    return int(partitions.agg(F.max("number")).collect()[0][0]) + 1


def setting(spark: SparkSession, name: str) -> str:
    """A session's setting, or "". Some platforms raise for every one that they do not list."""
    try:
        return spark.conf.get(name, None) or ""
    except Exception:
        return ""


def settings(spark: SparkSession) -> dict[str, str]:
    """All that is set, secrets included. Older clients of Spark Connect cannot list them."""
    started = {} if gateway(spark) is None else dict(spark.sparkContext.getConf().getAll())
    return started | getattr(spark.conf, "getAll", {})


def is_local(spark: SparkSession) -> bool:
    """Whether the tasks run inside the session's own JVM."""
    return setting(spark, "spark.master").partition("[")[0] == "local"


def local_cores(spark: SparkSession) -> int | None:
    """The number of task threads of a classic session in local mode; None for any other."""
    if gateway(spark) is None or not is_local(spark):
        return None
    return int(spark._jsc.sc().taskScheduler().backend().totalCores())


def physical_plan(frame: DataFrame) -> str:
    """What ``explain`` would print."""
    if gateway(frame.sparkSession) is None:
        return str(frame._explain_string())  # type: ignore[operator]
    return str(frame._jdf.queryExecution().simpleString())


def known_rows(frame: DataFrame) -> int | None:
    """The rows that Spark's statistics give, as for a filled cache. It starts no job."""
    if gateway(frame.sparkSession) is None:
        return None
    # A frame keeps its first plan, which may be older than its cache.
    rows = frame.alias("rows")._jdf.queryExecution().optimizedPlan().stats().rowCount()
    return int(str(rows.get())) if rows.isDefined() else None


def takes_storage_level(frame: DataFrame) -> bool:
    """Whether this client's ``localCheckpoint`` does. No version number settles that."""
    return "storageLevel" in inspect.signature(frame.localCheckpoint).parameters


def lazy_checkpoint(frame: DataFrame, replicate: bool) -> DataFrame:
    """``localCheckpoint``, on two executors if asked and if the session has a way to do that."""
    spark, twice = frame.sparkSession, StorageLevel.MEMORY_AND_DISK_2
    if replicate and takes_storage_level(frame):
        frame = frame.localCheckpoint(eager=False, storageLevel=twice)
    else:
        frame = frame.localCheckpoint(eager=False)
        if replicate and gateway(spark) is not None:
            frame._jdf.logicalPlan().rdd().persist(spark.sparkContext._getJavaStorageLevel(twice))
    if gateway(spark) is None:
        _defer_destructor(frame._plan)
    return frame


def _defer_destructor(relation: Any) -> None:
    """Keep a checkpoint of Spark Connect from calling the server when it is collected, or at exit.

    The client's destructor makes that call unless the relation has no session. So it loses its
    session, and a copy that has one is made and dropped where a call is safe.
    """
    spark, relation._spark_session = relation._spark_session, None
    twin = copy.copy(relation)
    when_collected(relation, lambda: setattr(copy.copy(twin), "_spark_session", spark))


def release_checkpoint(frame: DataFrame) -> None:
    """Free the blocks behind a frame that ``localCheckpoint`` returned.

    Under Spark Connect the server frees them, some time after the frame is collected.
    """
    spark = frame.sparkSession
    if gateway(spark) is not None:
        # The RDD's own unpersist would log a warning every time.
        spark._jsc.sc().unpersistRDD(frame._jdf.logicalPlan().rdd().id(), False)


def describe_jobs(spark: SparkSession, text: str | None) -> None:
    """Set what Spark's UI shows for this thread's jobs. Spark Connect has only tags for that."""
    if gateway(spark) is not None:
        spark._jsc.setJobDescription(text)


@contextmanager
def labelled(spark: SparkSession, tag: str, description: str) -> Iterator[None]:
    """Describe and tag this thread's jobs for a while."""
    if gateway(spark) is None:
        add, remove, before = spark.addTag, spark.removeTag, None
    else:
        add, remove = spark.sparkContext.addJobTag, spark.sparkContext.removeJobTag
        before = spark.sparkContext.getLocalProperty("spark.job.description")
    add(tag)
    describe_jobs(spark, description)
    try:
        yield
    finally:
        with suppress(Exception):  # The session may have stopped.
            remove(tag)
            describe_jobs(spark, before)


@contextmanager
def plain_interrupts() -> Iterator[None]:
    """Raise an interrupt as itself, even if a call to the JVM fails while it unwinds.

    On an interrupt py4j has the JVM close all of its connections, and does not wait for that. So
    the connection that the next call opens may be closed with them.
    """
    earlier = sys.exc_info()[1]
    try:
        yield
    except (Py4JError, OSError) as error:
        cause: BaseException | None = error
        while isinstance(cause, Py4JError | OSError):
            cause = cause.__context__
        if isinstance(cause, KeyboardInterrupt) and cause is not earlier:
            raise cause from None
        raise


def cancel_jobs(spark: SparkSession, tag: str) -> None:
    if gateway(spark) is None:
        spark.interruptTag(tag)
        return
    for pause in RECONNECT_SECONDS:
        with suppress(Py4JError, OSError):  # See plain_interrupts.
            spark.sparkContext.cancelJobsWithTag(tag)
            return
        time.sleep(pause)
    spark.sparkContext.cancelJobsWithTag(tag)
