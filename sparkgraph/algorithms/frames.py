"""Checks the DataFrames of values by vertex that algorithms take as arguments."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from pyspark.errors import PySparkException
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import DataType, DoubleType, FloatType, StringType, StructType

from sparkgraph.arguments import listing, match_column, require_column
from sparkgraph.errors import ArgumentError
from sparkgraph.graph import Graph
from sparkgraph.programs.frames import Kept, Store, common_type
from sparkgraph.programs.sources import named_ids
from sparkgraph.session.failures import surfacing
from sparkgraph.values.conversion import column, is_frame, nullable, to_python
from sparkgraph.values.given import plain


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


def keep_keyed(store: Store, frame: DataFrame, name: str) -> Kept:
    """Evaluate an argument once, and check that it has one row for each of its ids."""
    kept = store.keep(frame)
    counts = kept.frame.groupBy("id").count()
    if bad := example(counts, (F.col("count") > 1) | F.col("id").isNull()):
        problem = "a null id" if bad[0] is None else f"more than one row for {bad[0]!r}"
        raise ArgumentError(f"{name} has {problem}. Give it one row for each vertex.")
    return kept


def example(frame: DataFrame, condition: Column | bool = True) -> tuple[Any] | None:
    """The smallest ``id`` of the rows that meet a condition, in a tuple; None if none does."""
    with surfacing():
        [(count, smallest)] = frame.where(F.lit(condition)).agg(F.count("*"), F.min("id")).collect()
    return (smallest,) if count else None


def require_like_ids(frame: DataFrame, name: str, id_type: DataType) -> DataType:
    """The type that an argument's ids share with others. Only integers may differ, in width."""
    return common_type(
        {"a vertex id": id_type, f"id in {name}": nullable(frame.schema[0].dataType)}
    )


def labels_by_vertex(graph: Graph, given: Any, name: str, store: Store) -> DataFrame:
    """``id`` and ``label`` of every vertex, from a vertex column's name, a DataFrame or a dict.

    NaN is no label, as it is no id.
    """
    vertices = graph.vertices
    if isinstance(given, str):
        found = require_column(given, vertices.columns, "vertices")
        return _without_nan(vertices.select("id", column(found).alias("label")))
    if isinstance(given, Mapping):
        given = _frame_of(graph, given, name)
    frame = columns_of(given, name, ["id", label_column(given, name)]).toDF("id", "label")
    require_like_ids(frame, name, graph.id_type)
    frame = keep_keyed(store, frame, name).frame
    if unknown := example(frame.join(vertices, "id", "left_anti")):
        raise ArgumentError(f"{name} names {unknown[0]!r}, which is not a vertex. Leave it out.")
    return _without_nan(vertices.select("id").join(frame, "id", "left"))


def _without_nan(labels: DataFrame) -> DataFrame:
    if not isinstance(labels.schema["label"].dataType, FloatType | DoubleType):
        return labels
    return labels.withColumn("label", F.when(~F.isnan("label"), F.col("label")))


def _frame_of(graph: Graph, given: Mapping[Any, Any], name: str) -> DataFrame:
    if not given:
        raise ArgumentError(f"{name} is empty. Give at least one vertex a label.")
    ids = to_python(named_ids(list(given), graph.id_type, "labelled id"))
    labels = _of_one_type([plain(label) for label in given.values()], name)
    schema = StructType().add("id", graph.id_type)
    try:
        if present := [(label,) for label in labels if label is not None]:
            schema.add(graph.spark.createDataFrame(present, ["label"]).schema[0])
        else:
            schema.add("label", StringType())
        return graph.spark.createDataFrame(list(zip(ids, labels, strict=True)), schema)
    except (PySparkException, TypeError, ValueError) as error:
        raise ArgumentError(f"The labels in {name} must be of one Spark type: {error}") from None


def _of_one_type(labels: list[Any], name: str) -> list[Any]:
    """Labels of several types as text or as floats, unless that makes two of them one."""
    kinds = {type(label) for label in labels if label is not None}
    common = str if str in kinds else float if kinds == {int, float} else None
    if common is None or len(kinds) == 1:
        return labels
    made = [None if label is None else common(label) for label in labels]
    first: dict[Any, Any] = {}
    for label, new in zip(labels, made, strict=True):
        if first.setdefault(new, label) != label:
            raise ArgumentError(
                f"{name} has the labels {first[new]!r} and {label!r}, which one column cannot "
                "tell apart. Give labels of one type."
            )
    return made
