"""Looks at the outermost operation of a Column, and asks Spark what a Column would be on a frame.

Nothing here starts a job.
"""

from __future__ import annotations

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from pyspark.errors import AnalysisException
from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T

from sparkgraph.session import jvm

#: By the class of an expression.
_OPERATORS = {"Add": "+", "Multiply": "*", "CaseWhen": "when"}
#: The classes of functions that are not resolved yet. A UDF may have any other name.
_UNRESOLVED, _FUNCTIONS = "UnresolvedFunction", {"+": "Add", "*": "Multiply"}


def operation(spark: SparkSession, column: Column) -> tuple[str | None, list[Column]]:
    """``"+"``, ``"*"`` or ``"when"`` and its operands, or None for any other Column.

    No public call gives these, so where Spark is built otherwise than expected the answer is None.
    """
    with suppress(Exception):
        name, operands = (
            _on_client(column) if jvm.gateway(spark) is None else _in_jvm(spark, column)
        )
        return _OPERATORS[name], [type(column)(each) for each in operands]
    return None, []


def _on_client(column: Any) -> tuple[str, list[Any]]:
    node = column._expr
    if type(node).__name__ == "CaseWhen":
        operands = [*(each for branch in node._branches for each in branch), node._else_value]
        return "CaseWhen", [each for each in operands if each is not None]
    return _FUNCTIONS[node._name] if type(node).__name__ == _UNRESOLVED else "", node._args


def _in_jvm(spark: SparkSession, column: Any) -> tuple[str, list[Any]]:
    sql = jvm.gateway(spark).org.apache.spark.sql
    if spark.version.startswith("3."):
        node, wrap = column._jc.expr(), sql.Column
    else:
        node, wrap = spark._jsparkSession.expression(column._jc), sql.classic.ExpressionUtils.column
    kind, children = node.getClass().getSimpleName(), node.children()
    kind = _FUNCTIONS[node.prettyName().strip("`")] if kind == _UNRESOLVED else kind
    return kind, [wrap(children.apply(n)) for n in range(children.size())]


def blank(spark: SparkSession, schema: T.StructType) -> DataFrame:
    """A frame to try Columns on. Spark's optimizer does not know that all its cells are null."""
    # Spark 3.5 would take the name "id" for the column of that name among the cells.
    first = F.col("sparkgraph_row").cast("int")
    cells = (F.get(F.array(F.lit(None).cast(f.dataType)), first).alias(f.name) for f in schema)
    return spark.range(1).toDF("sparkgraph_row").select(*cells)


def type_on(frame: DataFrame, column: Column) -> T.DataType | None:
    """A Column's type, if it is a function of a row of this frame alone, with nothing random."""
    with _quiet(), suppress(AnalysisException):
        return frame.agg(F.first(column)).schema[0].dataType
    return None


def are_same(frame: DataFrame, one: Column, other: Column) -> bool:
    """Whether Spark takes two Columns, or two aggregates, for the same on a frame."""
    with _quiet(), suppress(AnalysisException):
        return frame.select(one.alias("c")).sameSemantics(frame.select(other.alias("c")))
    return False


@contextmanager
def _quiet() -> Iterator[None]:
    """PySpark logs an error of analysis even if it is caught."""
    level = logging.root.manager.disable
    logging.disable(max(level, logging.ERROR))
    try:
        yield
    finally:
        logging.disable(level)
