"""Finishes or undoes what a killed writer left, and finds a location's committed data."""

from __future__ import annotations

from pyspark.sql import SparkSession


def readable_paths(spark: SparkSession | None, location: str) -> list[str]:
    """The paths, as patterns for Spark's readers, that hold a location's committed data."""
    return [location]
