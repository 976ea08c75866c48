"""Conventions that all of GraphFrames' methods share."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from numbers import Integral
from typing import Any, Literal, TypeVar

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import IntegralType

import sparkgraph as sg

#: A Column, or SQL for one.
Expr = Column | str
T = TypeVar("T")


def expression(given: Expr, name: str = "An expression") -> Column:
    if not (isinstance(given, str) or hasattr(type(given), "isNotNull")):
        raise TypeError(f"{name} must be a Column or SQL, not {given!r}.")
    return F.expr(given) if isinstance(given, str) else given


def column(name: str) -> Column:
    """The column of exactly this name, whatever dots or backticks it holds."""
    return F.col("`" + name.replace("`", "``") + "`")


def whole(frame: DataFrame) -> Column:
    """A struct of all a frame's columns."""
    return F.struct([column(name) for name in frame.columns])


def others(frame: DataFrame, *names: str) -> list[Column]:
    """A frame's columns but for some, whose case does not matter."""
    return [column(n) for n in frame.columns if n.lower() not in map(str.lower, names)]


def require_count(name: str, value: Any, least: Literal[0, 1] = 1) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        kind = "a positive integer" if least else "an integer of at least 0"
        raise sg.ArgumentError(f"{name} must be {kind}, not {value!r}.")


def require_algorithm(given: Any, known: Iterable[str]) -> None:
    if given not in known:
        raise sg.ArgumentError(f"algorithm must be one of {', '.join(known)}, not {given!r}.")


def is_integral(frame: DataFrame, name: str = "id") -> bool:
    return isinstance(frame.schema[name].dataType, IntegralType)


def with_id_type(edges: DataFrame, vertices: DataFrame) -> DataFrame:
    """The edges with ends that a ``Graph`` takes for ids: of their type, or integers too."""
    kind = vertices.schema["id"].dataType
    for end in ("src", "dst"):
        alike = edges.schema[end].dataType.simpleString() == kind.simpleString()
        if not (alike or (is_integral(vertices) and is_integral(edges, end))):
            edges = edges.withColumn(end, F.col(end).cast(kind))
    return edges


def on_graph(
    vertices: DataFrame, edges: DataFrame, compute: Callable[[sg.Graph], T], directed: bool = True
) -> T:
    """Compute on the graph of some frames, less the edges with an end that is no vertex.

    To leave those out takes two joins, while a run notices them for free. So it is done only then.
    """
    frames = vertices.select("id"), with_id_type(edges, vertices)
    try:
        with sg.Graph(*frames, directed=directed) as graph:
            return compute(graph)
    except sg.MissingVertex:
        with sg.Graph(*frames, directed=directed, missing="drop") as graph:
            return compute(graph)


def keyed_like(result: DataFrame, vertices: DataFrame) -> DataFrame:
    """A result with ids of the vertices' own type, which a graph may have widened."""
    return result.withColumn("id", F.col("id").cast(vertices.schema["id"].dataType))


def beside(vertices: DataFrame, result: DataFrame) -> DataFrame:
    """The vertices' columns and then a result's, which replace any of their names."""
    result, added = keyed_like(result, vertices), result.columns[1:]
    kept = [n for n in vertices.columns if n.lower() not in map(str.lower, added)]
    if kept == ["id"]:
        return result
    joined = vertices.select(*map(column, kept)).join(result, "id", "inner")
    return joined.select(*map(column, [*kept, *added]))
