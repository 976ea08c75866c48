"""Any frame as Parquet files, and back.

Columns are stored by number, since Parquet takes neither every name nor the type void.
"""

from __future__ import annotations

from contextlib import suppress

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T

from sparkgraph.errors import StorageError
from sparkgraph.storage import FileSystem, dbio, paths
from sparkgraph.storage.space import needing_space
from sparkgraph.storage.strict_reader import strict_reader
from sparkgraph.storage.task_files import SAFE_TASK_COMMITS, may_be_several_disks, save_counted
from sparkgraph.values.conversion import column

# One row can be megabytes, and Parquet would otherwise look at its sizes only every 100 rows.
_WRITING = {"parquet.page.size.row.check.min": "1", "parquet.block.size": str(32 << 20)}


def write(frame: DataFrame, files: FileSystem, path: str, setting: str) -> None:
    """Store a frame at ``path``. Errors name the ``setting`` that chose that place."""
    rows = frame.select([column(f.name).alias(name) for name, f in _stored(frame.schema).items()])
    remedy = f"Make room there and in Spark's local directories, or name another {setting}=."
    with needing_space(StorageError, f"Cannot keep the run's state in {path}", remedy):
        if may_be_several_disks(frame.sparkSession, path):
            missing = save_counted(rows, path, _save)
        else:
            missing = None
            _save(rows, path)
    if missing or not (names := files.names(path)):
        raise StorageError(
            f"{missing or 'The files of the tasks'} that wrote to {path} cannot be seen from here. "
            f"{setting} must be a place that this process and the cluster share."
        )
    # The markers stay: by them Databricks also leaves out an attempt that finishes later still.
    with suppress(dbio.UnreadableMarker):
        for stray in dbio.uncommitted(None, files, {path: names}):
            files.delete(stray)


def _save(rows: DataFrame, path: str) -> None:
    rows.write.options(**_WRITING, **SAFE_TASK_COMMITS).parquet(path)


def read(spark: SparkSession, path: str, schema: T.StructType) -> DataFrame:
    stored = _stored(schema)
    reader = strict_reader(spark)
    reader = reader.schema(T.StructType([T.StructField(n, f.dataType) for n, f in stored.items()]))
    columns = [F.col(f"c{i}") if f"c{i}" in stored else F.lit(None) for i in range(len(schema))]
    return reader.parquet(paths.escape_glob(path)).select(columns).toDF(*schema.names)


def _stored(schema: T.StructType) -> dict[str, T.StructField]:
    return {f"c{i}": f for i, f in enumerate(schema.fields) if f.dataType != T.NullType()}
