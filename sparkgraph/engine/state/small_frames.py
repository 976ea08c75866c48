"""Spares frames of few rows the Spark jobs and the storage that only large ones need."""

from __future__ import annotations

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T

from sparkgraph.session.failures import surfacing
from sparkgraph.session.local_frames import has_arrow_tables
from sparkgraph.values.conversion import column, is_scalar

#: A result of at most this many rows and bytes goes back to the driver, and so holds on to nothing.
SMALL_RESULT_ROWS, SMALL_RESULT_BYTES = 10_000, 8 << 20
#: One task processes this many rows in less time than Spark takes to shuffle them.
FEW_ROWS = 10_000
#: A graph of at most so many edges and listed vertices is not worth a second task.
SMALL_GRAPH_ROWS = 50_000


def compact(frame: DataFrame, rows: int, few: int = FEW_ROWS) -> DataFrame:
    """The frame in one partition if it has few ``rows``, so that grouping it takes no shuffle."""
    return frame.coalesce(1) if rows <= few else frame


def single(frame: DataFrame, rows: int) -> DataFrame:
    """A frame of at most so many rows in one partition, which Spark joins with no shuffle.

    Spark must know that it is small, and the limit tells it.
    """
    return frame.coalesce(1).limit(max(1, rows))


def fits_driver(spark: SparkSession, schema: T.StructType, rows: int) -> bool:
    """Whether a result is small enough to go to the driver, provided its texts are short."""
    flat = all(is_scalar(each.dataType) for each in schema.fields)
    return rows <= SMALL_RESULT_ROWS and flat and has_arrow_tables(spark)


def to_driver(frame: DataFrame, rows: int) -> DataFrame | None:
    """Copy a result of at most so many ``rows`` into a local frame; None if it is too large.

    A text that exceeds its share of ``SMALL_RESULT_BYTES`` is never fetched.
    """
    if not fits_driver(frame.sparkSession, frame.schema, rows):
        return None
    texts = [f.name for f in frame.schema if isinstance(f.dataType, T.StringType | T.BinaryType)]
    size = sum(
        (F.coalesce(F.octet_length(column(name)), F.lit(0)) for name in texts),
        F.lit(0).cast("long"),
    )
    fits = size * rows <= SMALL_RESULT_BYTES
    cells = [F.when(fits, column(n)) if n in texts else column(n) for n in frame.columns]
    with surfacing():
        table = frame.select(fits, *cells).toDF("sparkgraph_fits", *frame.columns).toArrow()
    if not all(table[0].to_pylist()):
        return None
    return frame.sparkSession.createDataFrame(table.remove_column(0), frame.schema)
