"""The part of a GraphFrame that is plain DataFrame work, on the frames as they were given."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from pyspark import StorageLevel
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

import sparkgraph as sg
from sparkgraph.graphframes.common import Expr, column, expression, others

ID, SRC, DST, EDGE, WEIGHT = "id", "src", "dst", "edge", "weight"
#: The default of the arguments that choose a storage level. All of those are ignored.
LEVEL = StorageLevel.MEMORY_AND_DISK_DESER

Self = TypeVar("Self", bound="Structure")


class Structure:
    ID, SRC, DST, EDGE, WEIGHT = ID, SRC, DST, EDGE, WEIGHT

    def __init__(self, v: DataFrame, e: DataFrame) -> None:
        for frame, owner, name in ((v, "vertices", ID), (e, "edges", SRC), (e, "edges", DST)):
            if name not in frame.columns:
                raise sg.ArgumentError(
                    f"The {owner} need a column {name!r}, and have: {', '.join(frame.columns)}. "
                    "Rename one with withColumnRenamed."
                )
        self._vertices, self._edges = v, e

    @property
    def vertices(self) -> DataFrame:
        return self._vertices

    nodes = vertices

    @property
    def edges(self) -> DataFrame:
        return self._edges

    def __repr__(self) -> str:
        def listed(frame: DataFrame, keys: list[str]) -> str:
            fields = sorted(frame.dtypes, key=lambda field: [*keys, field[0]].index(field[0]))
            shown = [f"{name}: {kind}" for name, kind in fields]
            more = f" ... {len(shown) - 2} more field{'s' * (len(shown) > 3)}" * (len(shown) > 2)
            return f"[{', '.join(shown[:2])}{more}]"

        return f"GraphFrame(v:{listed(self.vertices, [ID])}, e:{listed(self.edges, [SRC, DST])})"

    def cache(self: Self) -> Self:
        """Cache both frames. On serverless compute, which has no cache, this does nothing."""
        return self._caching(lambda frame: frame.cache())

    def persist(self: Self, storageLevel: StorageLevel = StorageLevel.MEMORY_ONLY) -> Self:
        return self._caching(lambda frame: frame.persist(storageLevel))

    def unpersist(self: Self, blocking: bool = False) -> Self:
        return self._caching(lambda frame: frame.unpersist(blocking))

    def _caching(self: Self, call: Callable[[DataFrame], DataFrame]) -> Self:
        """Apply a method of the cache to both frames, unless the platform forbids caching."""
        try:
            return type(self)(call(self.vertices), call(self.edges))
        except Exception as error:
            if "NOT_SUPPORTED_WITH_SERVERLESS" in str(error):
                return self
            raise

    @property
    def degrees(self) -> DataFrame:
        """``id`` and ``degree`` of each end of an edge. A loop counts twice."""
        return self._ends(SRC, DST).groupBy(ID).agg(F.count("*").alias("degree"))

    @property
    def inDegrees(self) -> DataFrame:
        return self._ends(DST).groupBy(ID).agg(F.count("*").alias("inDegree"))

    @property
    def outDegrees(self) -> DataFrame:
        return self._ends(SRC).groupBy(ID).agg(F.count("*").alias("outDegree"))

    def type_degree(self, edge_type_col: str, edge_types: list[Any] | None = None) -> DataFrame:
        """``id``, and the struct ``degrees`` with a count for each value of an edge column."""
        return _by_type(self._ends(SRC, DST, kind=edge_type_col), edge_types, "degrees")

    def type_in_degree(self, edge_type_col: str, edge_types: list[Any] | None = None) -> DataFrame:
        return _by_type(self._ends(DST, kind=edge_type_col), edge_types, "inDegrees")

    def type_out_degree(self, edge_type_col: str, edge_types: list[Any] | None = None) -> DataFrame:
        return _by_type(self._ends(SRC, kind=edge_type_col), edge_types, "outDegrees")

    @property
    def triplets(self) -> DataFrame:
        """Each edge between two vertices, as the structs ``src``, ``edge`` and ``dst``."""
        return self.find("(src)-[edge]->(dst)")

    def find(self, pattern: str) -> DataFrame:
        """The matches of a motif, with a struct for each name."""
        return sg.patterns.find(self.vertices, self.edges, pattern)

    def filterVertices(self: Self, condition: Expr) -> Self:
        """The vertices that meet a condition, and the edges between them."""
        vertices = self.vertices.where(expression(condition, "condition"))
        return type(self)(vertices, between(self.edges, vertices))

    def filterEdges(self: Self, condition: Expr) -> Self:
        return type(self)(self.vertices, self.edges.where(expression(condition, "condition")))

    def dropIsolatedVertices(self: Self) -> Self:
        linked = self.vertices.join(self._ends(SRC, DST).distinct(), ID, "left_semi")
        return type(self)(linked.select(ID, *others(linked, ID)), self.edges)

    def as_reversed(self: Self) -> Self:
        return type(self)(self.vertices, turned(self.edges))

    def as_undirected(self: Self) -> Self:
        """The graph with every edge and its reverse. Nothing is merged."""
        return type(self)(self.vertices, both_ways(self.edges))

    def validate(
        self, check_vertices: bool = True, intermediate_storage_level: StorageLevel = LEVEL
    ) -> None:
        """Raises ``ValueError`` for a null or repeated id, or for an end that is no vertex."""
        counts = self.vertices.groupBy(ID).count()
        for id, _ in counts.where(F.col(ID).isNull() | (F.col("count") > 1)).take(1):
            raise sg.ArgumentError(
                f"The graph has duplicate vertices or null ids, such as {id!r}. Keep one row for "
                "each id."
            )
        if check_vertices:
            for (id,) in self._ends(SRC, DST).join(self.vertices, ID, "left_anti").take(1):
                raise sg.ArgumentError(
                    f"An edge ends at {id!r}, which is not among the vertices. Add it, or leave "
                    "such edges out."
                )

    def _ends(self, *ends: str, kind: str | None = None) -> DataFrame:
        id = F.explode(F.array(*ends)) if len(ends) > 1 else F.col(ends[0])
        return self.edges.select(id.alias(ID), *([F.col(kind).alias("kind")] if kind else []))


def turned(edges: DataFrame) -> DataFrame:
    return edges.select(F.col(DST).alias(SRC), F.col(SRC).alias(DST), *others(edges, SRC, DST))


def both_ways(edges: DataFrame) -> DataFrame:
    return edges.select(SRC, DST, *others(edges, SRC, DST)).union(turned(edges))


def between(edges: DataFrame, vertices: DataFrame) -> DataFrame:
    """The edges of which both ends are vertices."""
    kept = edges
    for end in (SRC, DST):
        kept = kept.join(vertices.select(F.col(ID).alias(end)), end, "left_semi")
    return kept.select(*map(column, edges.columns))


def _by_type(ends: DataFrame, types: list[Any] | None, name: str) -> DataFrame:
    counts = ends.groupBy(ID).pivot("kind", types).count()
    kinds = counts.columns[1:]
    counts = counts.toDF(ID, *(f"c{n}" for n in range(len(kinds))))
    fields = [F.coalesce(f"c{n}", F.lit(0)).cast("int").alias(kind) for n, kind in enumerate(kinds)]
    return counts.select(ID, F.struct(fields).alias(name))
