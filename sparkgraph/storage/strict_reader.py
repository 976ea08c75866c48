"""The reader with which sparkgraph has Spark read any file."""

from __future__ import annotations

from pyspark.sql import DataFrameReader, SparkSession


def strict_reader(spark: SparkSession) -> DataFrameReader:
    """A reader that loses no file in silence, whatever the session's settings."""
    return spark.read.options(ignoreCorruptFiles="false", ignoreMissingFiles="false")
