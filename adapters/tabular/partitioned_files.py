"""Writes rows into ``key=value`` directories, through Spark's writer."""

from __future__ import annotations

import re
import uuid
from collections.abc import Callable, Sequence

from pyspark.errors import AnalysisException
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from sparkgraph import storage
from sparkgraph.adapters.tabular.partitioning import checked_value
from sparkgraph.adapters.text.printing import Value
from sparkgraph.io.commit.staged_files import unseen
from sparkgraph.io.commit.target import SUCCESS
from sparkgraph.session import jvm
from sparkgraph.storage import paths
from sparkgraph.storage.task_files import may_be_several_disks, new_observation
from sparkgraph.values.conversion import quoted

#: Writes rows into a new directory, partitioned by some columns.
Save = Callable[[DataFrame, str, Sequence[str]], None]

_PART = re.compile(r"part-\d+")
_PLACEHOLDERS = {
    "string": "none",
    "boolean": "false",
    "date": "1970-01-01",
    **dict.fromkeys(("timestamp", "timestamp_ntz"), "1970-01-01 00%3A00%3A00"),
}


def directory_value(rows: DataFrame, name: str) -> Column:
    """A partition column, as text where Spark would give two values one directory."""
    value = Value.of(rows, name)
    if isinstance(value.type, T.TimestampType | T.FloatType | T.DoubleType):
        return value.text().alias(name)
    return checked_value(rows, name).alias(name)


def save_partitions(
    rows: DataFrame, names: Sequence[str], directory: str, save: Save, target: str
) -> list[str]:
    """Save the rows, and give the part files, of which there are none if there are no rows."""
    spark, rows = rows.sparkSession, _rebalanced(rows, names)
    is_doubtful = may_be_several_disks(spark, directory)
    observation = new_observation(spark) if is_doubtful else None
    if observation:
        # The first observer keeps Spark from numbering local rows' tasks on the driver.
        task = f"sparkgraph_{uuid.uuid4().hex}"
        numbered = rows.observe(task, F.count("*")).withColumn(task, F.spark_partition_id())
        rows = numbered.observe(observation, F.size(F.collect_set(task)).alias("tasks")).drop(task)
    elif is_doubtful := is_doubtful and not jvm.is_local(spark):
        rows = rows.coalesce(1)  # Then all the files are there, or none.
    save(rows, directory, names)
    parts = _parts(rows, directory)
    if is_doubtful:
        seen = len({found[0] for part in parts if (found := _PART.match(paths.name(part)))})
        tasks = observation.get["tasks"] if observation else seen or int(not rows.isEmpty())
        if seen < tasks:
            raise unseen(f"The files of {tasks - seen} of the {tasks} tasks", target)
    return parts


def _rebalanced(rows: DataFrame, names: Sequence[str]) -> DataFrame:
    """Gather each partition's rows, or else every task writes a file into every partition.

    Only adaptive execution splits a large partition again, and only Spark 4 takes these names.
    """
    if jvm.setting(rows.sparkSession, "spark.sql.adaptive.enabled").lower() == "false":
        return rows
    try:
        hinted = rows.hint("rebalance", *map(quoted, names))
        hinted.schema  # noqa: B018 (Spark Connect analyses nothing until it is asked.)
    except AnalysisException:
        return rows
    return hinted


def placeholder(columns: Sequence[T.StructField]) -> str:
    """The path of a partition for no rows. From a null one, readers could not tell the types."""
    return "/".join(f"{f.name}={_PLACEHOLDERS.get(f.dataType.typeName(), 0)}" for f in columns)


def save_empty(rows: DataFrame, directory: str, save: Save, target: str) -> list[str]:
    """Leave a file without rows in a partition's directory, so that readers find the columns."""
    save(rows.limit(0), directory, ())
    system = storage.file_system(rows.sparkSession, directory)
    for name in (SUCCESS, f".{SUCCESS}.crc"):
        system.delete(paths.join(directory, name))
    if not (parts := _parts(rows, directory)):
        raise unseen("The files of a task", target)
    return parts


def _parts(rows: DataFrame, directory: str) -> list[str]:
    files = storage.file_system(rows.sparkSession, directory).walk(directory)
    return [
        f.path
        for f in files
        if _PART.match(f.name) and "/_temporary/" not in f.path[len(directory) :]
    ]
