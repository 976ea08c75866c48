"""The Spark types of a computation's values, found without running a job, and their zeros."""

from __future__ import annotations

from decimal import Decimal
from typing import Any

from pyspark.errors import PySparkException
from pyspark.sql import Column, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T

from sparkgraph.arguments import require_column
from sparkgraph.errors import ArgumentError
from sparkgraph.session.expressions import blank
from sparkgraph.values.conversion import is_plain, nullable

#: The Python types whose empty value a created vertex gets, by the Spark type that they stand for.
ZEROS: dict[type, type] = {
    T.BooleanType: bool,
    T.IntegralType: int,
    T.DecimalType: Decimal,
    T.FractionalType: float,
    T.StringType: str,
    T.BinaryType: bytes,
    T.ArrayType: list,
    T.MapType: dict,
}


def zero_of(kind: T.DataType) -> Any:
    """0, false or empty. A type that has no such value, as a date or a struct, gives None."""
    return next((make() for spark, make in ZEROS.items() if isinstance(kind, spark)), None)


def of_column(spark: SparkSession, schema: T.StructType, value: Column) -> T.DataType:
    """The type of a Column over rows of a schema."""
    return nullable(blank(spark, schema).select(value).schema[0].dataType)


def of_edges(
    spark: SparkSession, schema: T.StructType, value: Column | str | None
) -> T.StructField | None:
    """The column that holds the edges' values."""
    if isinstance(value, str):
        name = require_column(value, schema.names[2:], "edges")
        return T.StructField(name, nullable(schema[name].dataType))
    return None if value is None else T.StructField("value", of_column(spark, schema, value))


def parse(spark: SparkSession, given: T.DataType | str) -> T.DataType:
    """``value_type`` as a type."""
    try:
        kind = of_column(spark, T.StructType(), F.lit(None).cast(given))
    except PySparkException:
        raise ArgumentError(
            f"value_type must be a type such as 'string' or 'array<long>', not {given!r}."
        ) from None
    if not is_plain(kind):
        raise ArgumentError(
            f"Python cannot give values of the value_type {kind.simpleString()}. Choose another, "
            "and cast the result."
        )
    return kind


def require_boolean(kind: T.DataType) -> None:
    if kind != T.BooleanType():
        raise ArgumentError(f"initially must be boolean, not {kind.simpleString()}.")
