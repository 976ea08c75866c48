"""The rows that a pattern's vertices and edges can stand for, in flat columns.

Until the last ``select`` of a search no value is in a struct, so Spark drops those that nobody
reads, and pushes a later filter down to the table that it is about.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property, reduce

from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F
from pyspark.sql import types as T

from sparkgraph.patterns.motif import DIRECTION, Step, Variable
from sparkgraph.session import jvm
from sparkgraph.values.conversion import column, exact_json, is_scalar

#: A task may hold the integer ends of so many edges in a hash table, to test for an edge.
TASK_EDGES = 2_000_000


@dataclass
class Tables:
    """The frames to search. With an ``edge_count`` they are a graph's, and so checked.

    Unless filters are to ``prune`` the search, all vertex columns are attached last.
    """

    vertices: DataFrame
    edges: DataFrame
    directed: bool = True
    edge_count: int | None = None
    prune: bool = True
    _numbers: dict[object, int] = field(default_factory=dict)

    @property
    def checked(self) -> bool:
        return self.edge_count is not None

    @cached_property
    def wide(self) -> list[str]:
        """The vertex columns that are attached last. That takes ids that do not repeat."""
        fields = self.vertices.schema.fields[1:] if self.checked else []
        small = [f for f in fields if is_scalar(f.dataType) and f.dataType != T.BinaryType()]
        return [f.name for f in fields if not (self.prune and f in small)]

    @cached_property
    def narrow(self) -> list[str]:
        return [name for name in self.vertices.columns if name not in self.wide]

    def flat(self, *meaning: object) -> str:
        """A column name that holds none of the user's text. A variable alone names its id."""
        return f"c{self._numbers.setdefault(meaning, len(self._numbers))}"

    def ids(self, variables: Iterable[Variable]) -> list[str]:
        return sorted(map(self.flat, variables))

    def vertex(self, name: str, fields: list[str]) -> DataFrame:
        values = [column(each).alias(self.flat(name, each)) for each in fields]
        return self.vertices.select(F.col("id").alias(self.flat(name)), *values)

    def edge(
        self, step: Step, kept: set[Variable], shown: bool = False, numbered: bool = False
    ) -> DataFrame:
        """The edges that a step can take, with the ids of the ``kept`` ends.

        ``shown`` adds whether it is taken backwards, and ``numbered`` which of several parallel
        edges it is.
        """
        edges, fields = self.edges, self.edges.columns if step.name else []
        values = [column(name).alias(self.flat(step.name, name)) for name in fields]
        if numbered:
            order = exact_json(F.struct(*map(column, fields)))
            number = F.row_number().over(Window.partitionBy("src", "dst").orderBy(order))
            edges = edges.select("*", number.alias(unused := "_" * (1 + max(map(len, fields)))))
            values.append(F.col(unused).alias(self.flat(step)))
        sides = []
        for way, (near, far) in enumerate([("src", "dst"), ("dst", "src")]):
            if way and self.directed and not step.either_way:
                break
            rows = edges.where("src = dst") if step.src == step.dst else edges
            rows = rows.where("src != dst") if way and not self.directed else rows
            ends = {step.src: near, step.dst: far}
            ids = [F.col(ends[end]).alias(self.flat(end)) for end in ends if end in kept]
            turned = [F.lit(bool(way)).alias(self.flat(step, DIRECTION))] * shown
            sides.append(rows.select(*ids, *values, *turned))
        return reduce(lambda a, b: a.union(b), sides)

    def walks(self, steps: list[Step], named: set[str]) -> DataFrame:
        """The ids of the ``named`` ends of each walk along some steps."""
        rows = self.edge(steps[0], steps[0].ends)
        for step in steps[1:]:
            shared = [id for id in self.ids(step.ends) if id in rows.columns]
            rows = rows.join(self.edge(step, step.ends), shared, "inner")
        rows = rows.select(self.ids(named))
        return self.hashed(rows) if len(steps) == 1 else rows

    def hashed(self, edges: DataFrame) -> DataFrame:
        """Some edges' ends, to be joined without sorting the other side, and at best unmoved.

        A hash table cannot spill, so that takes edges which are known to fit.
        """
        return edges if self._join_hint is None else edges.hint(self._join_hint)

    @cached_property
    def _join_hint(self) -> str | None:
        count = self.edge_count if self.checked else jvm.known_rows(self.edges)
        if count is None or not isinstance(self.edges.schema["src"].dataType, T.IntegralType):
            return None
        if count <= TASK_EDGES:
            return "broadcast"
        tasks = jvm.setting(self.edges.sparkSession, "spark.sql.shuffle.partitions")
        return "shuffle_hash" if tasks.isdigit() and count <= TASK_EDGES * int(tasks) else None
