"""Checks the DataFrames of values by vertex that algorithms take as arguments."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial, reduce
from typing import Any

from pyspark.errors import PySparkException
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import DoubleType, FloatType, StringType, StructType

from sparkgraph.arguments import require_column
from sparkgraph.errors import ArgumentError
from sparkgraph.graph import Graph
from sparkgraph.programs.frame_arguments import columns_of, label_column, require_like_ids
from sparkgraph.programs.frames import Joins, Kept, Store
from sparkgraph.programs.operators import Columns, OperatorProgram, Operators, View
from sparkgraph.programs.sources import named_ids
from sparkgraph.session.failures import surfacing
from sparkgraph.values.conversion import column, is_plain, nullable, to_python
from sparkgraph.values.given import plain


def join_by_id(joins: Joins, frames: Mapping[str, DataFrame], errors: Mapping[str, Column]) -> Kept:
    """Evaluate arguments of an id and a label once, and check them in that pass.

    Gives a row for each ``id``. For each argument it has the label, in the column of that name,
    and 1 or 0 in ``in_`` and that name. ``errors`` has more conditions that no row may meet, each
    under its message, in which ``{!r}`` stands for the id.
    """
    parts, columns, checks = [], [], {}
    for name, frame in frames.items():
        parts.append(frame.toDF("id", name).withColumn(count := f"in_{name}", F.lit(1)))
        columns += [F.first(name, ignorenulls=True).alias(name), F.count(count).alias(count)]
        advice = "Give it one row for each vertex."
        checks[f"{name} has a null id. {advice}"] = F.col("id").isNull() & (F.col(count) > 0)
        checks[f"{name} has more than one row for {{!r}}. {advice}"] = F.col(count) > 1
    checks |= errors
    examples = [F.min(F.when(condition, F.struct("id"))) for condition in checks.values()]
    rows = reduce(lambda a, b: a.unionByName(b, allowMissingColumns=True), parts)
    rows = joins.compact(rows).groupBy("id").agg(*columns)
    kept = joins.keep(rows, lambda stored: stored.agg(F.count("*").alias("rows"), *examples))
    for message, found in zip(checks, kept.summary[0][1:], strict=True):
        if found:
            raise ArgumentError(message.format(*found))
    return kept


def unlabelled(*names: str) -> dict[str, Column]:
    """For :func:`join_by_id`, the errors of arguments in which no label may be null."""
    message = "{} has no label for {{!r}}. Give it one, or leave it out."
    return {message.format(n): F.col(n).isNull() & (F.col(f"in_{n}") > 0) for n in names}


def by_smallest_id(joins: Joins, labels: DataFrame) -> DataFrame:
    """Rows of an id and a label as ``id`` and ``label``, which is now the smallest id with it."""
    labels = joins.compact(labels.toDF("id", "given"))
    smallest = labels.groupBy("given").agg(F.min("id").alias("label"))
    return joins.join(labels, smallest, "given", "left").select("id", "label")


def example(frame: DataFrame, condition: Column | bool = True) -> tuple[Any] | None:
    """The smallest ``id`` of the rows that meet a condition, in a tuple; None if none does."""
    with surfacing():
        [(count, smallest)] = frame.where(F.lit(condition)).agg(F.count("*"), F.min("id")).collect()
    return (smallest,) if count else None


def labels_and_joins(graph: Graph, given: Any, name: str, store: Store) -> tuple[DataFrame, Joins]:
    """``id`` and ``label`` of every vertex, and the joins for frames of no more rows than that.

    They come as a vertex column's name, a DataFrame or a dict. NaN is no label, as it is no id.
    """
    if isinstance(given, str):
        labels = vertex_column(graph, require_column(given, graph.vertex_columns, "vertices"))
        joins = Joins.over(store, labels)
    else:
        given = _frame_of(graph, given, name) if isinstance(given, Mapping) else given
        frame = columns_of(given, name, ["id", label_column(given, name)])
        require_like_ids(frame, name, graph.id_type)
        vertices = vertex_column(graph, "id").select("id", F.lit(True))
        unknown = f"{name} names {{!r}}, which is not a vertex. Leave it out."
        errors = {unknown: F.col("in_graph") == 0}
        kept = join_by_id(Joins(store), {name: frame, "graph": vertices}, errors)
        labels = kept.frame.select(F.col("id").cast(graph.id_type), name).toDF("id", "label")
        joins = Joins(store, kept.rows)
    return joins.compact(without_nan(labels, "label")), joins


def vertex_column(graph: Graph, name: str) -> DataFrame:
    """``id``, and a column as ``label``. A run takes fewer jobs than ``graph.vertices`` does."""
    kind = nullable(graph.vertex_schema[name].dataType)
    if not is_plain(kind):
        return graph.vertices.select("id", column(name).alias("label"))
    view = View("none", vertex_columns=() if name == "id" else (name,))
    schema = StructType().add("id", graph.id_type).add("label", kind)
    program = OperatorProgram(partial(_column, name), view, schema=schema, resumable=False)
    return graph.run(program).vertices


def _column(name: str, g: Operators) -> Columns:
    return {"id": g.block.ids, "label": g.block.ids if name == "id" else g.block.columns[name]}


def without_nan(frame: DataFrame, name: str) -> DataFrame:
    """The frame with null in place of NaN in one column."""
    if not isinstance(frame.schema[name].dataType, FloatType | DoubleType):
        return frame
    return frame.withColumn(name, F.when(~F.isnan(name), F.col(name)))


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
