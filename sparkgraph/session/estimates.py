"""Keeps Spark from taking what Python makes for something small.

Spark estimates the output of ``mapInArrow`` from its input, which here is a few task numbers or
addresses. A join would then broadcast it, however large, and the driver would run out of memory.
"""

from __future__ import annotations

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

#: A task that reads by itself is taken to give this many rows. Counting them takes a millisecond.
TASK_ROWS = 1 << 21


def reading_tasks(spark: SparkSession, count: int) -> DataFrame:
    """A partition for each task, which holds its number in ``id``."""
    rows = spark.range(0, count * TASK_ROWS, 1, max(count, 1)).where(f"id % {TASK_ROWS} = 0")
    return rows.selectExpr(f"id DIV {TASK_ROWS} AS id")


def of_size(frame: DataFrame, rows: int) -> DataFrame:
    """The same rows, which Spark takes for that many. Only a checkpoint or a file keeps that."""
    none = frame.sparkSession.range(0, rows, 1, 1).where("id < 0")
    return frame.union(none.select([F.lit(None).cast(field.dataType) for field in frame.schema]))
