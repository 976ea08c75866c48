"""Loads a graph by Giraph's rules, in which every vertex has a value."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import BooleanType, DataType, NumericType, StringType

from sparkgraph.engine.sql.plan import literal
from sparkgraph.errors import ArgumentError
from sparkgraph.graph import Graph
from sparkgraph.io.inputs import InputContext, InputFormat, Reading
from sparkgraph.io.read import load, read_graph
from sparkgraph.programs.classes.computations.value_types import zero_of
from sparkgraph.settings import Settings


@dataclass(frozen=True)
class Default:
    """The value of a vertex that has none in the input.

    Attributes:
        kind: Its type where the input has no values at all. With None there are then none.
        value: By default the type's zero: 0, false or empty.
    """

    kind: str | None = None
    value: Any = None

    def filled(self, vertices: DataFrame) -> DataFrame:
        if "value" not in vertices.columns:
            if self.kind is None:
                return vertices
            vertices = vertices.withColumn("value", F.lit(None).cast(self.kind))
        default = self._column(vertices.schema["value"].dataType)
        return vertices.withColumn("value", F.coalesce("value", default))

    def _column(self, kind: DataType) -> Column:
        if self.value is None:
            return literal(zero_of(kind), kind)
        fitting = {bool: BooleanType, str: StringType}.get(type(self.value), NumericType)
        if not isinstance(kind, fitting):
            raise ArgumentError(
                f"The default value {self.value!r} does not suit the vertices' values, which are "
                f"of type {kind.simpleString()}. Have the class after -vvf return such a value."
            )
        return F.lit(self.value)


@dataclass(frozen=True)
class Loader:
    """Reads the inputs into a graph whose vertices are those listed and all ends of edges.

    Attributes:
        columns: Gives the graph's vertices, from the edges and from the vertices with ``id``,
            ``value`` and ``listed``, which says whether an input has a record of one.
        create_sources: If false, the edges from a vertex without a record are dropped.
    """

    vertices: Sequence[InputFormat]
    edges: Sequence[InputFormat]
    default: Default
    columns: Callable[[DataFrame, DataFrame], DataFrame]
    create_sources: bool
    settings: Settings
    report: Callable[[str], object]

    def read(self, spark: SparkSession) -> Graph:
        with read_graph(
            spark,
            vertices=[_Listed(each) for each in self.vertices] or None,
            edges=self.edges or None,
            missing="create",
            settings=self.settings,
            report=self.report,
        ) as raw:
            vertices, edges = raw.vertices, raw.edges
        listed = F.col("listed").isNotNull() if self.vertices else F.lit(False)
        vertices = self.default.filled(vertices.withColumn("listed", listed))
        if self.edges and not self.create_sources:
            vertices, edges = _without_unlisted_sources(vertices, edges)
        vertices = self.columns(vertices, edges)
        return Graph(vertices, edges, directed=raw.directed, settings=self.settings)


def _without_unlisted_sources(vertices: DataFrame, edges: DataFrame) -> tuple[DataFrame, DataFrame]:
    listed = vertices.where("listed")
    edges = edges.join(listed.select(F.col("id").alias("src")), "src", "semi")
    targets = edges.select(F.col("dst").alias("id"))
    return listed.unionByName(vertices.where("NOT listed").join(targets, "id", "semi")), edges


class _Listed(InputFormat):
    """Marks the vertices of an input, to tell them from those that only edges name."""

    def __init__(self, source: InputFormat) -> None:
        self.source = source

    def load(self, context: InputContext) -> Reading:
        reading = load(self.source, context)
        return replace(reading, frame=reading.frame.withColumn("listed", F.lit(True)))
