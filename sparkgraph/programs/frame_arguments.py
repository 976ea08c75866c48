"""Checks the columns of the DataFrames that functions take as arguments."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame
from pyspark.sql.types import DataType

from sparkgraph.arguments import listing, match_column, require_column
from sparkgraph.engine.checks import common_type
from sparkgraph.errors import ArgumentError
from sparkgraph.session.failures import spark_message
from sparkgraph.values.conversion import column, is_frame, nullable


def columns_of(frame: Any, name: str, wanted: Sequence[str]) -> DataFrame:
    """The wanted columns of the argument ``name``, under exactly those names."""
    if not is_frame(frame):
        raise ArgumentError(f"{name} must be a DataFrame, not {type(frame).__name__}.")
    found = [require_column(each, frame.columns, f"rows of {name}") for each in wanted]
    for each in found:  # As after a join with the vertices, which have a column of that name too.
        if len(alike := [other for other in frame.columns if other.lower() == each.lower()]) > 1:
            raise ArgumentError(
                f"{name} has the columns {listing(alike)}, and nothing tells which is meant. Drop "
                "or rename all but one before the join."
            )
    selected: DataFrame = frame.select([column(each) for each in found]).toDF(*wanted)
    return selected


def label_column(frame: Any, name: str) -> str:
    """The column beside ``id`` that holds a label: the only one, or one with a usual name."""
    columns_of(frame, name, ["id"])
    others = [each for each in frame.columns if each.lower() != "id"]
    usual = [match_column(each, others) for each in ("community", "component", "label")]
    found = others if len(others) == 1 else [each for each in usual if each]
    if len(found) != 1:
        raise ArgumentError(
            f"{name} must have id and one column of labels, and has {listing(frame.columns)}. "
            "Select the two."
        )
    return str(found[0])


def require_like_ids(frame: DataFrame, name: str, id_type: DataType) -> DataType:
    """The type that an argument's ids share with others. Only integers may differ, in width."""
    return common_type(
        {"a vertex id": id_type, f"id in {name}": nullable(frame.schema[0].dataType)}
    )


def analyzed(make: Callable[[], DataFrame], rule: str) -> DataFrame:
    """A frame made with a user's expression. If Spark refuses that, the error states the rule."""
    try:
        frame = make()
        _ = frame.select("*").schema  # Spark Connect does not ask the server for a filter's own.
    except AnalysisException as error:
        raise ArgumentError(f"{rule}: {spark_message(error).splitlines()[0]}") from None
    return frame
