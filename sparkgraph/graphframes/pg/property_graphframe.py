"""A property graph, and the GraphFrames that can be made of its groups."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import ClassVar, TypeVar

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

import sparkgraph as sg
from sparkgraph.graphframes.common import Expr, column
from sparkgraph.graphframes.graphframe import GraphFrame
from sparkgraph.graphframes.pg.property_groups import (
    GROUP,
    EdgePropertyGroup,
    PropertyGroup,
    VertexPropertyGroup,
)

Group = TypeVar("Group", bound=PropertyGroup)


@dataclass(eq=False)
class PropertyGraphFrame:
    """Named groups of vertices and of edges."""

    vertex_property_groups: Sequence[VertexPropertyGroup]
    edges_property_groups: Sequence[EdgePropertyGroup]

    PROPERTY_GROUP_COL_NAME: ClassVar = GROUP
    EXTERNAL_ID: ClassVar = "external_id"

    def __post_init__(self) -> None:
        self.vertex_property_groups = _all_of(VertexPropertyGroup, self.vertex_property_groups)
        self.edges_property_groups = _all_of(EdgePropertyGroup, self.edges_property_groups)

    def to_graphframe(
        self,
        vertex_property_groups: Sequence[str],
        edge_property_groups: Sequence[str],
        edge_group_filters: Mapping[str, Expr] | None = None,
        vertex_group_filters: Mapping[str, Expr] | None = None,
    ) -> GraphFrame:
        """The union of the named groups, each behind its filter."""
        vertices = _named(self.vertex_property_groups, vertex_property_groups, "vertex")
        edges = _named(self.edges_property_groups, edge_property_groups, "edge")
        return GraphFrame(
            _union(each.get_data((vertex_group_filters or {}).get(each.name)) for each in vertices),
            _union(each.get_data((edge_group_filters or {}).get(each.name)) for each in edges),
        )

    def projection_by(
        self,
        left_bi_graph_part: str,
        right_bi_graph_part: str,
        edge_group: str,
        new_edge_weight: Callable[[Column, Column], Column] | None = None,
    ) -> PropertyGraphFrame:
        """Without the right group: two left vertices get an edge for each that they shared."""
        [old] = _named(self.edges_property_groups, [edge_group], "edge")
        parts = [left_bi_graph_part, right_bi_graph_part]
        left, right = _named(self.vertex_property_groups, parts, "vertex")
        if (ends := [old.src_property_group.name, old.dst_property_group.name]) != parts:
            raise sg.ArgumentError(
                f"The edges of {edge_group!r} lead from {ends[0]!r} to {ends[1]!r}. Name those as "
                "the left and the right part."
            )
        names = old.src_column_name, old.dst_column_name, str(old.weight_column_name)
        links = old.data.select(*map(column, names))
        pairs = links.toDF("src", "shared", "a").join(links.toDF("dst", "shared", "b"), "shared")
        weight = F.lit(1.0) if new_edge_weight is None else new_edge_weight(F.col("a"), F.col("b"))
        edges = pairs.where("src < dst").select("src", "dst", weight.alias("weight"))
        new = EdgePropertyGroup(f"projected_{edge_group}", edges, left, left, False, *edges.columns)
        return PropertyGraphFrame(
            [each for each in self.vertex_property_groups if each is not right],
            [*(each for each in self.edges_property_groups if each is not old), new],
        )

    def join_vertices(self, vertices_data: DataFrame, vertex_groups: Sequence[str]) -> DataFrame:
        """Each key of the named groups as ``external_id``, with a result's other columns.

        The keys are text if those of the groups differ in type, or one's ids are not masked.
        """
        groups, parts = _named(self.vertex_property_groups, vertex_groups, "vertex"), []
        kinds = {each.data.schema[each.primary_key_column].dataType for each in groups}
        keep_type = len(kinds) == 1 and all(each.apply_mask_on_id for each in groups)
        for group in groups:
            key, id = column(group.primary_key_column), group.id_of(group.primary_key_column)
            key = key if keep_type else key.cast("string")
            keys = group.data.select(key.alias(self.EXTERNAL_ID), id.alias("id"))
            theirs = vertices_data.where(F.col(GROUP) == group.name)
            parts.append(keys.join(theirs, "id", "left").drop("id"))
        return _union(parts)


def _all_of(kind: type[Group], groups: Iterable[Group]) -> list[Group]:
    for group in (groups := list(groups)):
        if not isinstance(group, kind):
            raise TypeError(f"Each group must be a {kind.__name__}, not {type(group).__name__}.")
    return groups


def _named(groups: Sequence[Group], names: Sequence[str], kind: str) -> list[Group]:
    by_name = {group.name: group for group in groups}
    if not names:
        raise sg.ArgumentError(f"Name at least one {kind} property group.")
    for name in names:
        if name not in by_name:
            raise sg.ArgumentError(
                f"The {kind} property group {name!r} does not exist. Name one of: "
                f"{', '.join(by_name)}."
            )
    return [by_name[name] for name in names]


def _union(frames: Iterable[DataFrame]) -> DataFrame:
    return reduce(lambda a, b: a.union(b), frames)
