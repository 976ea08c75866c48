"""The inputs of Giraph's example jobs, which differ from plain adjacency lists in their weights."""

from __future__ import annotations

from pyspark.sql import functions as F

from sparkgraph.adapters.text.adjacency import AdjacencyList
from sparkgraph.adapters.text.tokens import misfit, typed
from sparkgraph.arguments import require_count
from sparkgraph.io.input_files import Paths
from sparkgraph.io.inputs import InputContext, InputFormat, Reading


class Targets(AdjacencyList):
    """Lines of ``id target*``. Each vertex has the value 0.0."""

    def _columns(self) -> list[str]:
        vertex, edges = super()._columns()
        return [vertex, "0D AS value", edges]


class UniformTargets(Targets):
    """Lines of ``id target*``. Each edge's weight is 1 / out-degree, rounded to 32 bits."""

    def _edges(self) -> str:
        weight = "double(float(1 / (size(t) - 1)))"
        target = typed("get(t, i)", self.id_type)
        return self._each_edge(f"struct({target} AS dst, {weight} AS weight)")


class WeightedTargets(Targets):
    """Lines of ``id (target:weight)*``.

    The weights are floats. With ``normalized`` they are doubles, each divided by its line's sum,
    which Giraph adds up in 32 bits.
    """

    _has_bare_targets = False
    _TARGET, _WEIGHT = (f"substring_index(get(t, i), ':', {side})" for side in (1, -1))

    def __init__(self, path: Paths, *, normalized: bool = False) -> None:
        super().__init__(path)
        self.normalized = normalized
        self._weight_type = "double" if normalized else "float"

    def _sum(self) -> str:
        weights = self._each_edge(typed(self._WEIGHT, "double"))
        return f"aggregate({weights}, float(0), (total, weight) -> float(total + weight))"

    def _problems(self) -> list[str]:
        shown = "concat('\"', left(coalesce(get(t, i), ''), 50), '\" is not target:weight')"
        is_weight = f"{typed(self._WEIGHT, self._weight_type)} IS NOT NULL"
        form = f"if(get(t, i) RLIKE '^[^:]+:[^:]+$' AND {is_weight}, NULL, {shown})"
        edge = f"coalesce({form}, {misfit(self._TARGET, self.id_type, is_id=True)})"
        problems = [self._bad_id(0), f"array_min({self._each_edge(edge)})"]
        if self.normalized:
            zero = "'its weights add up to 0, and cannot be scaled to 1'"
            problems.append(f"if(size(t) > 1 AND {self._sum()} = 0, {zero}, NULL)")
        return problems

    def _edges(self) -> str:
        target, weight = typed(self._TARGET, self.id_type), typed(self._WEIGHT, self._weight_type)
        if not self.normalized:
            return self._each_edge(f"struct({target} AS dst, {weight} AS weight)")
        edges = self._each_edge(f"struct({target} AS dst, {weight} / total AS weight)")
        return f"transform(array({self._sum()}), total -> {edges})[0]"  # Added up once a line.


class Ring(InputFormat):
    """A ring of ``splits * per_split`` vertices from 0, each with an edge to the next.

    A vertex's value is 10 times its id, and its edge's weight 100 times.
    """

    roles = ("vertices",)
    adjacency = True

    def __init__(self, *, per_split: int = 10, splits: int = 1) -> None:
        require_count("GeneratedVertexReader.reader_vertices", per_split, least=1)
        self.count, self.splits = per_split * splits, splits

    def load(self, context: InputContext) -> Reading:
        vertex = F.col("id")
        weight = (vertex.cast("float") * 100).cast("float")
        edge = F.struct(((vertex + 1) % self.count).alias("dst"), weight.alias("weight"))
        ids = context.spark.range(self.count, numPartitions=self.splits)
        return Reading(
            ids.select("id", (vertex * 10.0).alias("value"), F.array(edge).alias("edges"))
        )
