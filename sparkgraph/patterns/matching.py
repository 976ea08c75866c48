"""Finds a motif by joins on ids, in a plan that Spark can push a later filter into.

Until the last ``select`` every value is a flat column, so Spark drops those that nobody reads. A
vertex's simple columns join the first edge that reaches it, where a filter on them prunes early.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, reduce

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F
from pyspark.sql import types as T

from sparkgraph.patterns.motif import DIRECTION, PATTERN, VERTEX, Motif, Step, Variable, motifs
from sparkgraph.values.conversion import column, is_scalar

#: With at most so many edges of integer ids, every task gets their ends, to test for an edge.
BROADCAST_EDGES = 2_000_000


def find(vertices: DataFrame, edges: DataFrame, pattern: str) -> DataFrame:
    """The matches of a pattern in two frames as they are, with GraphFrames' rows.

    Unlike :meth:`sparkgraph.Graph.find`, it neither checks nor stores the frames, so a filter
    reaches their scans. A negated term also removes repeated rows from the terms before it.

    Example:
        >>> people, follows = spark.range(3), spark.sql("SELECT 1L AS src, 2L AS dst")
        >>> sg.patterns.find(people, follows, "(a)-[]->(b)").collect()
        [Row(a=Row(id=1), b=Row(id=2))]
    """
    return Tables(vertices, edges).match(motifs(pattern, directed=True))


@dataclass
class Tables:
    """The frames to search. With an ``edge_count`` they are a graph's, and so checked."""

    vertices: DataFrame
    edges: DataFrame
    directed: bool = True
    edge_count: int | None = None

    def match(self, wanted: list[Motif], distinct: bool = False) -> DataFrame:
        if not wanted[0].columns:
            return self.edges.limit(0).select()
        found = (_Join(self, motif, distinct).result() for motif in wanted)
        return reduce(lambda a, b: a.unionByName(b, allowMissingColumns=True), found)

    @property
    def checked(self) -> bool:
        return self.edge_count is not None

    @cached_property
    def wide(self) -> list[str]:
        """The vertex columns that are attached last. That takes ids that do not repeat."""
        fields = self.vertices.schema.fields[1:] if self.checked else []
        return [f.name for f in fields if not is_scalar(f.dataType) or f.dataType == T.BinaryType()]

    def for_lookup(self, ends: DataFrame) -> DataFrame:
        """A frame of edges' ends, broadcast if it is known to be small: matches are far more."""
        small = self.edge_count is not None and self.edge_count <= BROADCAST_EDGES
        is_small = small and isinstance(self.edges.schema["src"].dataType, T.IntegralType)
        return ends.hint("broadcast") if is_small else ends


class _Join:
    """The joins of one motif. Each variable's id is in a column that the joins share."""

    def __init__(self, tables: Tables, motif: Motif, distinct: bool) -> None:
        self._tables, self._motif, self._distinct = tables, motif, distinct
        self._numbers: dict[object, int] = {}
        self._bound: set[Variable] = set()
        self._absent, self._rows, self._is_empty = list(motif.absent), tables.edges, True
        self._twinned: set[Step] = set()
        if distinct:
            self._twinned = {step for pair in self._confusable() for step in pair}

    def result(self) -> DataFrame:
        motif, merged = self._motif, 0 if self._tables.checked else self._motif.before_negation
        self._add_steps(motif.steps[:merged], merge=True)
        self._add_steps(motif.steps[merged:], merge=False)
        for name in motif.names(VERTEX):
            if name not in self._bound:
                self._add(self._vertex(name), {name})
        rows = self._rows.where(self._all_differ()) if self._distinct else self._rows
        for name in motif.names(VERTEX) if self._tables.wide else ():
            # Spark leaves out a left join to distinct keys if nothing reads its columns.
            wide = self._vertex(name, self._tables.wide).dropDuplicates([self._id(name)])
            rows = rows.join(wide, self._id(name), "left")
        return rows.select([self._value(name).alias(name) for name in motif.columns])

    def _add_steps(self, steps: list[Step], merge: bool) -> None:
        """Join those first that close a cycle, and those last that share no vertex."""
        shown = [step for step in steps if step.either_way][-1:]
        hidden = [end for step in steps for end in step.ends if isinstance(end, int)]
        shared = {end for end in hidden if hidden.count(end) > 1}
        while steps:
            step = max(steps, key=lambda s: (s.ends <= self._bound, bool(s.ends & self._bound)))
            steps = [other for other in steps if other is not step]
            kept = {end for end in step.ends if isinstance(end, str) or end in shared}
            rows = self._edge(step, kept, step in shown)
            rows = _without_repeats(rows) if merge else rows
            for name in sorted(end for end in kept - self._bound if isinstance(end, str)):
                if not self._tables.checked or len(self._narrow) > 1:
                    rows = rows.join(self._vertex(name), self._id(name), "inner")
            closes = len(kept) == 2 and kept <= self._bound and not step.name
            self._add(self._tables.for_lookup(rows) if closes else rows, kept)
        if merge and shared:
            self._rows = _without_repeats(self._rows.drop(*map(self._id, shared)))

    def _add(self, rows: DataFrame, variables: set[Variable]) -> None:
        """Join more rows, and then apply the negations whose vertices are all bound."""
        if keys := self._ids(variables & self._bound):
            rows = self._rows.join(rows, keys, "inner")
        elif not self._is_empty:
            rows = self._rows.crossJoin(rows)
        self._bound |= variables
        for walk in list(self._absent):
            named = {end for step in walk for end in step.ends if isinstance(end, str)}
            if named <= self._bound:
                self._absent.remove(walk)
                rows = rows.join(self._walks(walk, named), self._ids(named), "left_anti")
        self._rows, self._is_empty = rows, False

    def _walks(self, walk: list[Step], named: set[str]) -> DataFrame:
        rows = self._edge(walk[0], walk[0].ends)
        for step in walk[1:]:
            rows = rows.join(self._edge(step, step.ends), self._ids(self._among(rows, step)))
        rows = rows.select(self._ids(named))
        return self._tables.for_lookup(rows) if len(walk) == 1 else rows

    def _among(self, rows: DataFrame, step: Step) -> set[Variable]:
        return {end for end in step.ends if self._id(end) in rows.columns}

    def _edge(self, step: Step, kept: set[Variable], shown: bool = False) -> DataFrame:
        """The edges that a step can take, with the ids of the ``kept`` ends."""
        edges, directed = self._tables.edges, self._tables.directed
        fields = edges.columns if step.name else []
        values = [column(name).alias(self._flat(step.name, name)) for name in fields]
        if step in self._twinned:  # Its number among parallel edges tells it from those.
            order = F.to_json(F.struct(*map(column, fields)))
            twin = F.row_number().over(Window.partitionBy("src", "dst").orderBy(order))
            edges = edges.select("*", twin.alias(twins := "_" * (1 + max(map(len, fields)))))
            values.append(F.col(twins).alias(self._flat(step)))
        sides = []
        for way, (near, far) in enumerate([("src", "dst"), ("dst", "src")]):
            if way and directed and not step.either_way:
                break
            rows = edges.where("src = dst") if step.src == step.dst else edges
            rows = rows.where("src != dst") if way and not directed else rows
            ends = {step.src: near, step.dst: far}
            ids = [F.col(ends[end]).alias(self._id(end)) for end in ends if end in kept]
            turned = [F.lit(bool(way)).alias(self._flat(step, DIRECTION))] * shown
            sides.append(rows.select(*ids, *values, *turned))
        return reduce(lambda a, b: a.union(b), sides)

    @cached_property
    def _narrow(self) -> list[str]:
        return [name for name in self._tables.vertices.columns if name not in self._tables.wide]

    def _vertex(self, name: str, fields: list[str] | None = None) -> DataFrame:
        values = [column(each).alias(self._flat(name, each)) for each in fields or self._narrow]
        return self._tables.vertices.select(F.col("id").alias(self._id(name)), *values)

    def _value(self, name: str) -> Column:
        motif, tables, kind = self._motif, self._tables, self._motif.columns[name]
        if name in motif.constants:
            return F.lit(motif.constants[name])
        if not kind:
            step = [step for step in motif.steps if step.either_way][-1]
            texts = step.either_way if name == PATTERN else None
            forward, backward = texts or ("out", "in")
            return F.when(F.col(self._flat(step, DIRECTION)), backward).otherwise(forward)
        names = (tables.vertices if kind == VERTEX else tables.edges).columns
        flat = {each: self._flat(name, each) for each in names}
        if kind == VERTEX and tables.checked:
            flat["id"] = self._id(name)
        return F.struct([F.col(source).alias(each) for each, source in flat.items()])

    def _confusable(self) -> list[tuple[Step, Step]]:
        """The pairs of named steps that could take one edge, although named vertices differ."""

        def may_meet(a: Variable, b: Variable) -> bool:
            return a == b or isinstance(a, int) or isinstance(b, int)

        def may_share(a: Step, b: Step) -> bool:
            turns = a.either_way or b.either_way or not self._tables.directed
            alike = may_meet(a.src, b.src) and may_meet(a.dst, b.dst)
            return alike or bool(turns and may_meet(a.src, b.dst) and may_meet(a.dst, b.src))

        named = [step for step in self._motif.steps if step.name]
        return [pair for pair in itertools.combinations(named, 2) if may_share(*pair)]

    def _all_differ(self) -> Column:
        def identity(step: Step) -> Column:
            parts = self._flat(step.name, "src"), self._flat(step.name, "dst"), self._flat(step)
            return F.struct([F.col(part).alias(str(n)) for n, part in enumerate(parts)])

        ids = itertools.combinations(map(self._id, self._motif.names(VERTEX)), 2)
        tests = [F.expr(" AND ".join(["true", *(f"{a} != {b}" for a, b in ids)]))]
        tests += [identity(a) != identity(b) for a, b in self._confusable()]
        return reduce(lambda a, b: a & b, tests)

    def _ids(self, variables: Iterable[Variable]) -> list[str]:
        return sorted(map(self._id, variables))

    def _id(self, variable: Variable) -> str:
        return self._flat(variable)

    def _flat(self, *meaning: object) -> str:
        """A column name that holds none of the user's text."""
        return f"c{self._numbers.setdefault(meaning, len(self._numbers))}"


def _without_repeats(rows: DataFrame) -> DataFrame:
    """The distinct rows. Spark cannot compare maps and variants, so those are compared as JSON."""
    keys = [
        F.to_json(F.struct(name)).alias(f"{name}_key")
        for name, kind in rows.dtypes
        if "map<" in kind or "variant" in kind
    ]
    if not keys:
        return rows.distinct()
    keyed = rows.select("*", *keys)
    compared = [name for name in keyed.columns if f"{name}_key" not in keyed.columns]
    return keyed.dropDuplicates(compared).select(rows.columns)
