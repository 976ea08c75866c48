"""The only module that reaches into the JVM, for the things that Spark Connect has no call for."""

from __future__ import annotations

from typing import Any

from pyspark.sql import DataFrame, SparkSession


def gateway(spark: SparkSession) -> Any | None:
    """The session's view of the JVM, or None under Spark Connect."""
    return vars(spark).get("_jvm")


def hadoop_configuration(spark: SparkSession) -> Any:
    """The Hadoop configuration that a classic session's own reads and writes use."""
    return spark._jsparkSession.sessionState().newHadoopConf()


def release_checkpoint(frame: DataFrame) -> None:
    """Free the blocks behind a frame that ``localCheckpoint`` returned.

    Under Spark Connect the server frees them, some time after the frame is collected.
    """
    if gateway(frame.sparkSession) is not None:
        frame._jdf.logicalPlan().rdd().unpersist(False)
