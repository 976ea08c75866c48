"""Detects that some of the files of a write went to other machines' disks.

A local path is each executor's own disk, and Spark commits just the files that the driver sees.
"""

from __future__ import annotations

import re
import uuid
from collections.abc import Callable
from typing import Any

from pyspark.sql import DataFrame, Observation, SparkSession
from pyspark.sql import functions as F

from sparkgraph import storage
from sparkgraph.session import jvm

#: With version 2, files of an attempt that died while committing stay among the winners'.
SAFE_TASK_COMMITS = {"mapreduce.fileoutputcommitter.algorithm.version": "1"}


def may_be_several_disks(spark: SparkSession, directory: str) -> bool:
    """Whether a directory is a local path, in a session whose tasks may run on other machines."""
    is_local = directory.startswith("file:") and storage.portable(directory).atomic_rename
    return is_local and jvm.local_cores(spark) is None


def save_counted(
    rows: DataFrame, directory: str, save: Callable[[DataFrame, str], None]
) -> str | None:
    """Save through one of Spark's file sources, and say whose files are missing, if any are.

    Where tasks cannot be counted, a single one writes, so that all files are there or none.
    """
    spark = rows.sparkSession
    observation = new_observation(spark)
    if observation is None:
        save(rows if jvm.is_local(spark) else rows.coalesce(1), directory)
        return None
    # Spark writes a file for the first partition, and for each other one that has a first row.
    mark = f"sparkgraph_{uuid.uuid4().hex}"
    is_first_row = F.monotonically_increasing_id() % (1 << 33) == 0
    # This first observer keeps Spark from working the mark out on the driver, for local rows.
    marked = rows.observe(mark, F.count("*")).withColumn(
        mark, is_first_row & (F.spark_partition_id() > 0)
    )
    others = F.count(F.when(F.col(mark), True)).alias("others")
    save(marked.observe(observation, others).drop(mark), directory)
    names = storage.file_system(spark, directory).names(directory)
    seen = {found[0] for name in names if (found := re.match(r"part-\d+", name))}
    if len(seen) < (written := 1 + observation.get["others"]):
        return f"The files of {written - len(seen)} of the {written} tasks"
    return None


def new_observation(spark: SparkSession) -> Any:
    """An ``Observation`` for a write, or None if the session cannot observe one."""
    if jvm.gateway(spark) is not None:
        return Observation()
    try:
        from pyspark.sql.connect import observation
    except ImportError:  # Spark Connect 3.5 observes nothing of a write.
        return None
    return observation.Observation()
