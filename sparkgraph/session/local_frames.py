"""Makes frames of small tables that are in this process, in the way that the client has."""

from __future__ import annotations

import weakref

import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from sparkgraph.session.activity import require_running
from sparkgraph.values.conversion import spark_schema, to_python

_arrow_tables: weakref.WeakKeyDictionary[SparkSession, bool] = weakref.WeakKeyDictionary()


def local_frame(spark: SparkSession, table: pa.Table) -> DataFrame:
    """A small table as a frame. Where the client takes Arrow tables, no Python worker reads it."""
    require_running(spark)
    if has_arrow_tables(spark):  # Spark Connect takes no types from an empty one.
        return spark.createDataFrame(table, None if len(table) else spark_schema(table.schema))
    rows = zip(*(to_python(each.combine_chunks()) for each in table.columns), strict=True)
    return spark.createDataFrame(list(rows), spark_schema(table.schema)).coalesce(1)


def has_arrow_tables(spark: SparkSession) -> bool:
    """Whether frames convert to and from Arrow tables. It is tried once, and starts no job.

    That is up to the client, while ``spark.version`` is the server's.
    """
    if spark not in _arrow_tables:
        try:
            frame = spark.createDataFrame(pa.table({"id": [0]}))
            _arrow_tables[spark] = hasattr(type(frame), "toArrow")
        except Exception:  # Each client refuses in its own way, and rows work in all of them.
            _arrow_tables[spark] = False
    return _arrow_tables[spark]
