"""A GraphFrame's methods that list paths, walks and cycles."""

from __future__ import annotations

from functools import reduce
from typing import Any

from pyspark import StorageLevel
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

import sparkgraph as sg
from sparkgraph.graphframes.bfs import shortest_paths
from sparkgraph.graphframes.common import (
    Expr,
    column,
    expression,
    on_graph,
    require_count,
    with_id_type,
)
from sparkgraph.graphframes.structure import LEVEL, Structure, both_ways


class AggregateNeighbors:
    """The Columns that the expressions of ``aggregate_neighbors`` read."""

    @staticmethod
    def src_attr(colName: str) -> Column:
        return F.col("src_attributes")[colName]

    @staticmethod
    def dst_attr(colName: str) -> Column:
        return F.col("dst_attributes")[colName]

    @staticmethod
    def edge_attr(colName: str) -> Column:
        return F.col("edge_attributes")[colName]


class Traversals(Structure):
    def bfs(
        self, fromExpr: Expr, toExpr: Expr, edgeFilter: Expr | None = None, maxPathLength: int = 10
    ) -> DataFrame:
        """Every path of the least length that joins any start to any target.

        The columns are the structs ``from``, ``e0``, ``v1``, ..., ``to``. Without a path there are
        no rows, and the vertices' columns.
        """
        require_count("maxPathLength", maxPathLength, least=0)
        vertices, edges = self.vertices, _filtered(self.edges, edgeFilter)
        starts, targets = (vertices.where(expression(each)) for each in (fromExpr, toExpr))
        found = shortest_paths(vertices, edges, starts, targets, maxPathLength)
        return vertices.limit(0) if found is None else found

    def all_paths(
        self,
        from_expr: Expr,
        to_expr: Expr,
        edge_filter: Expr | None = None,
        max_path_length: int = 5,
        is_directed: bool = True,
        checkpoint_interval: int = 2,
        use_local_checkpoints: bool = False,
        storage_level: StorageLevel = LEVEL,
        limit: int = 10_000_000,
    ) -> DataFrame:
        """``path`` and ``len`` of each simple path from a start to the first target that it meets.

        A start that is a target also gets its cycles. Parallel edges give one path. More than
        ``limit`` paths are an error.
        """
        require_count("max_path_length", max_path_length)
        vertices, to = self.vertices, expression(to_expr, "to_expr")
        starts, targets = vertices.where(expression(from_expr, "from_expr")), vertices.where(to)
        edges = _filtered(self.edges if is_directed else both_ways(self.edges), edge_filter)
        edges = with_id_type(edges.select("src", "dst").distinct(), vertices)
        path = F.col("vertices")
        if not (both := starts.where(to).select("id")).isEmpty():
            vertices, edges, starts, targets = _with_copies(vertices, edges, starts, targets, both)
            path = path["id"]

        def search(graph: sg.Graph) -> DataFrame:
            options: dict[str, Any] = {"max_length": max_path_length, "limit": limit}
            return sg.paths(graph, starts, targets, stop_at_target=True, **options)

        found = on_graph(vertices, edges, search)
        return found.select(
            self._as_ids(path).alias("path"), F.col("length").cast("int").alias("len")
        )

    def detectingCycles(
        self,
        checkpoint_interval: int = 2,
        use_local_checkpoints: bool = False,
        storage_level: StorageLevel = LEVEL,
        max_length: int | None = None,
        limit: int = 1_000_000,
    ) -> DataFrame:
        """``found_cycles``: each directed cycle from its smallest id, with that again at the end.

        It finds those of any length, unless ``max_length`` is given. More than ``limit`` are an
        error.
        """

        def search(graph: sg.Graph) -> DataFrame:
            most = max(1, graph.vertex_count) if max_length is None else max_length
            return sg.find_cycles(graph, max_length=most, limit=limit)

        found = on_graph(self.vertices, self.edges.select("src", "dst").distinct(), search)
        closed = self._as_ids(F.concat("vertices", F.slice("vertices", 1, 1)))
        keyed = found.select(F.col("vertices")[0].alias("id"), closed.alias("found_cycles"))
        return keyed.select("found_cycles")  # Programs sort this by the id that it has left out.

    def aggregate_neighbors(
        self,
        starting_vertices: Expr,
        accumulator_names: list[str],
        accumulator_inits: list[Expr],
        accumulator_updates: list[Expr],
        max_hops: int = 3,
        stopping_condition: Expr | None = None,
        target_condition: Expr | None = None,
        required_vertex_attributes: list[str] | None = None,
        required_edge_attributes: list[str] | None = None,
        edge_filter: Expr | None = None,
        remove_loops: bool = False,
        checkpoint_interval: int = 2,
        use_local_checkpoints: bool = False,
        storage_level: StorageLevel = LEVEL,
    ) -> DataFrame:
        """The walks that end by a condition: their accumulators, last ``id`` and ``hop`` count."""
        require_count("max_hops", max_hops)
        names = list(accumulator_names)
        if not 0 < len(names) == len(accumulator_inits) == len(accumulator_updates):
            raise sg.ArgumentError(
                "Give at least one accumulator, each with an init and an update."
            )
        given = [each for each in (target_condition, stopping_condition) if each is not None]
        if not (ends := [F.coalesce(expression(each), F.lit(False)) for each in given]):
            raise sg.ArgumentError(
                "No walk would end. Give stopping_condition or target_condition."
            )
        steps = self.find("(src_attributes)-[edge_attributes]->(dst_attributes)").select(
            F.col("src_attributes.id").alias("src"), F.col("dst_attributes.id").alias("dst"), "*"
        )
        steps = steps.where("src != dst") if remove_loops else steps
        inits = [
            expression(each).alias(n) for n, each in zip(names, accumulator_inits, strict=True)
        ]
        updates = [expression(e).alias(n) for n, e in zip(names, accumulator_updates, strict=True)]
        walks = self.vertices.where(expression(starting_vertices, "starting_vertices"))
        walks, reported = walks.select(*inits, F.col("id").alias("src"), F.lit(0).alias("hop")), []
        with sg.FrameStore(self.vertices.sparkSession) as store:
            for _ in range(max_hops):
                longer = _filtered(walks.join(steps, "src", "inner"), edge_filter).select(
                    *updates,
                    F.col("dst").alias("id"),
                    (F.col("hop") + 1).alias("hop"),
                    ends[0].alias("_reported"),
                    (ends[0] | ends[-1]).alias("_ended"),
                )
                longer = store.keep(longer)
                reported.append(longer.where("_reported").drop("_reported", "_ended"))
                walks = longer.where("NOT _ended").select(
                    *map(column, names), F.col("id").alias("src"), "hop"
                )
                if not store.count(longer):
                    break
            return store.publish(reduce(lambda a, b: a.union(b), reported))

    def _as_ids(self, ids: Column) -> Column:
        kind = self.vertices.schema["id"].dataType
        return F.transform(ids, lambda id: id.cast(kind))


def _filtered(edges: DataFrame, condition: Expr | None) -> DataFrame:
    return edges if condition is None else edges.where(expression(condition, "The edge filter"))


def _with_copies(
    vertices: DataFrame, edges: DataFrame, starts: DataFrame, targets: DataFrame, both: DataFrame
) -> tuple[DataFrame, DataFrame, DataFrame, DataFrame]:
    """The same search, in which the starts that are targets ``both`` hand their edges to a copy.

    A cycle is then a path from the copy to the vertex. Ids become structs that tell the two apart.
    """
    kind, copied = vertices.schema["id"].dataType, both.select("id", F.lit(True).alias("copy"))

    def tagged(name: str, copy: Column) -> Column:
        tag = F.coalesce(copy, F.lit(False)).alias("copy")
        return F.struct(F.col(name).cast(kind).alias("id"), tag).alias(name)

    plain, marked = tagged("id", F.lit(False)), tagged("id", F.col("copy"))
    edges = edges.join(copied.toDF("src", "copy"), "src", "left")
    return (
        vertices.select(plain).union(copied.select(marked)),
        edges.select(tagged("src", F.col("copy")), tagged("dst", F.lit(False))),
        starts.select("id").join(copied, "id", "left").select(marked),
        targets.select(plain),
    )
