"""Tables of one kind of vertex or edge, and how their keys become ids."""

from __future__ import annotations

from dataclasses import dataclass

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import NumericType

import sparkgraph as sg
from sparkgraph.graphframes.common import Expr, column, expression

GROUP = "property_group"


class InvalidPropertyGroupException(sg.ArgumentError):
    """A group names a column that its data lack, or a weight that is no number."""


@dataclass(eq=False)
class PropertyGroup:
    name: str
    data: DataFrame

    def _require(self, *names: str) -> None:
        for name in names:
            if name not in self.data.columns:
                raise InvalidPropertyGroupException(
                    f"The column {name!r} does not exist in the group {self.name!r}. Name one of: "
                    f"{', '.join(self.data.columns)}."
                )

    def _rows(self, condition: Expr | None) -> DataFrame:
        return self.data if condition is None else self.data.where(expression(condition))


@dataclass(eq=False)
class VertexPropertyGroup(PropertyGroup):
    """Vertices of one kind. A masked id has the group's name, so that no two groups share one."""

    primary_key_column: str = "id"
    apply_mask_on_id: bool = True

    def __post_init__(self) -> None:
        self._require(self.primary_key_column)

    def id_of(self, key: str) -> Column:
        """The id for the key in a column: its text, or the group's name and that text's SHA-256."""
        text = column(key).cast("string")
        return F.concat(F.lit(self.name), F.sha2(text, 256)) if self.apply_mask_on_id else text

    def get_data(self, filter_col: Expr | None = None) -> DataFrame:
        """``id`` and ``property_group``."""
        id = self.id_of(self.primary_key_column)
        return self._rows(filter_col).select(id.alias("id"), F.lit(self.name).alias(GROUP))


@dataclass(eq=False)
class EdgePropertyGroup(PropertyGroup):
    """Edges of one kind, between the keys of two groups. Without a weight, each has 1.0."""

    src_property_group: VertexPropertyGroup
    dst_property_group: VertexPropertyGroup
    is_directed: bool
    src_column_name: str
    dst_column_name: str
    weight_column_name: str | None = None

    def __post_init__(self) -> None:
        self._require(self.src_column_name, self.dst_column_name)
        if self.weight_column_name is None:
            self.data, self.weight_column_name = (
                self.data.withColumn("weight", F.lit(1.0)),
                "weight",
            )
        self._require(self.weight_column_name)
        if not isinstance(kind := self.data.schema[self.weight_column_name].dataType, NumericType):
            raise InvalidPropertyGroupException(
                f"The weight column {self.weight_column_name!r} must be numeric, and is of type "
                f"{kind.simpleString()}. Cast it."
            )

    def get_data(self, filter_col: Expr | None = None) -> DataFrame:
        """``src``, ``dst`` and ``weight``. An undirected edge comes both ways."""
        edges = self._rows(filter_col).select(
            self.src_property_group.id_of(self.src_column_name).alias("src"),
            self.dst_property_group.id_of(self.dst_column_name).alias("dst"),
            column(str(self.weight_column_name)).alias("weight"),
        )
        return edges if self.is_directed else edges.union(edges.select("dst", "src", "weight"))
