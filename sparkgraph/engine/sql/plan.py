"""A Column program as row joins take it: expressions over columns with agreed names."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from sparkgraph.values.conversion import nullable

MESSAGE = "message"


class Names:
    """The column names in row joins. Prefixes keep the user's columns from colliding."""

    BUILT_IN = ("id", "out_degree", "in_degree", "vertex_count", "superstep")

    vertex = "vertex_column_{}".format
    edge = "edge_{}".format
    state = "v_{}".format
    new = "new_{}".format
    total = "total_{}".format
    receiver = "receiver_{}".format


@dataclass(frozen=True)
class Send:
    """A message that a scatter returned. It goes along the edges unless ``to`` names an id."""

    value: Column
    to: Column | None


@dataclass(frozen=True)
class RowPlan:
    """The expressions of a Column program.

    ``read`` names the columns that supersteps use, and ``received`` those of a message's receiver.
    ``vertex_columns`` and ``edge_columns`` are those of the graph that anything reads.
    """

    direction: str
    directed: bool
    all_active: bool
    initial: dict[str, Column]
    sends: list[Send]
    per_edge: bool
    received: list[str]
    combine: Column
    gather: dict[str, Column]
    changed: Column | None
    aggregates: dict[str, Column]
    zeros: dict[str, Any]
    read: set[str]
    vertex_columns: tuple[str, ...]
    edge_columns: tuple[str, ...]

    @property
    def sends_to_ids(self) -> bool:
        """Whether a message may name its recipient, which need not be a vertex."""
        return any(send.to is not None for send in self.sends)

    def degrees(self, leaving: str = "out_degree", entering: str = "in_degree") -> dict[str, str]:
        """SQL for the degrees that the program sees and for ``has_edges``, from two counts."""
        ways = {"out": f"coalesce({leaving}, 0)", "in": f"coalesce({entering}, 0)"}
        ways["all"] = " + ".join(ways.values())
        seen = {f"{way}_degree": ways[way if self.directed else "all"] for way in ("out", "in")}
        return seen | {"has_edges": f"{ways[self.direction]} > 0"}

    def with_degrees(self, vertices: DataFrame) -> DataFrame:
        return vertices.withColumns({name: F.expr(sql) for name, sql in self.degrees().items()})


def counters(superstep: int, vertex_count: int) -> list[str]:
    """SQL for the two columns that are the same in every row."""
    return [f"{superstep:d} AS superstep", f"{vertex_count:d}L AS vertex_count"]


def literal(value: Any, kind: T.DataType) -> Column:
    """A collected value as a constant Column of its original type."""
    if value is None:
        made = F.lit(None)
    elif isinstance(kind, T.StructType):
        made = F.struct(
            [literal(v, f.dataType).alias(f.name) for v, f in zip(value, kind.fields, strict=True)]
        )
    elif isinstance(kind, T.ArrayType):
        made = F.array([literal(each, kind.elementType) for each in value])
    elif isinstance(kind, T.MapType):
        pairs = [(literal(k, kind.keyType), literal(v, kind.valueType)) for k, v in value.items()]
        made = F.create_map([each for pair in pairs for each in pair])
    else:
        made = F.lit(value)
    return made.cast(nullable(kind))


def comparable(value: Column, kind: T.DataType) -> Column:
    """The value in a form that ``<=>`` can compare, with maps as sorted arrays."""
    if isinstance(kind, T.MapType):
        entries = F.transform_values(value, lambda _, each: comparable(each, kind.valueType))
        return F.array_sort(F.map_entries(entries))
    if "map<" not in kind.simpleString():
        return value
    if isinstance(kind, T.ArrayType):
        return F.transform(value, lambda each: comparable(each, kind.elementType))
    assert isinstance(kind, T.StructType)
    fields = [comparable(value[f.name], f.dataType).alias(f.name) for f in kind.fields]
    return F.when(value.isNotNull(), F.struct(fields))
