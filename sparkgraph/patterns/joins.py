"""Finds a motif by joins on ids, an edge at a time.

A vertex's simple columns join the first edge that reaches it, where a filter on them prunes early.
A cycle has far fewer matches than the paths that lead to them, so two things keep those few. Its
last vertex is reached from the neighbour with fewer edges, as in a worst-case optimal join (Ngo,
Ré and Rudra, "Skew Strikes Back", 2013). And parallel edges without a name are one row until the
end.
"""

from __future__ import annotations

import itertools
from functools import reduce

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from sparkgraph.patterns.motif import DIRECTION, PATTERN, VERTEX, Motif, Step, Variable
from sparkgraph.patterns.tables import Tables
from sparkgraph.values.conversion import exact_json

#: So many vertices of a motif are reached from either neighbour. Each doubles the plan.
MOST_CHOICES = 2


class Joins:
    """The joins of one motif. Each variable's id is in a column that the joins share."""

    def __init__(self, tables: Tables, motif: Motif, distinct: bool) -> None:
        self._tables, self._motif, self._distinct, self._flat = tables, motif, distinct, tables.flat
        self._rows, self._is_empty, self._choices = tables.edges, True, 0
        self._bound: set[Variable] = set()
        self._absent = list(motif.absent)
        self._shown = [step for step in motif.steps if step.either_way][-1:]
        self._numbered = {step for pair in self._confusable() for step in pair if distinct}
        #: The steps whose repeated rows are removed, and those whose are counted.
        self._merged = [] if tables.checked else motif.steps[: motif.before_negation]
        unnamed = [step for step in motif.steps[len(self._merged) :] if not step.name]
        self._counted = unnamed if motif.has_long_cycle else []
        hidden = [end for step in motif.steps for end in step.ends if isinstance(end, int)]
        self._needed = {*motif.names(VERTEX), *(end for end in hidden if hidden.count(end) > 1)}

    def result(self) -> DataFrame:
        motif, tables = self._motif, self._tables
        self._add_steps(self._merged)
        if hidden := [each for each in self._bound if isinstance(each, int)]:
            self._rows = _without_repeats(self._rows.drop(*tables.ids(hidden)))
        self._add_steps(motif.steps[len(self._merged) :])
        for name in motif.names(VERTEX):
            if name not in self._bound:
                self._add(tables.vertex(name, tables.narrow), {name})
        rows = self._rows.where(self._all_differ()) if self._distinct else self._rows
        for name in motif.names(VERTEX) if tables.wide else ():
            # Spark leaves out a left join to distinct keys if nothing reads its columns.
            wide = tables.vertex(name, tables.wide).dropDuplicates([self._flat(name)])
            rows = rows.join(wide, self._flat(name), "left")
        for step in self._counted:
            copies = F.array_repeat(F.lit(True), F.col(self._flat(step, "count")).cast("int"))
            rows = rows.select("*", F.explode(copies).alias(self._flat(step, "copy")))
        return rows.select([self._value(name).alias(name) for name in motif.columns])

    def _add_steps(self, steps: list[Step]) -> None:
        """Join those first that close a cycle, and those last that share no vertex."""
        while steps:
            step = max(steps, key=lambda s: (s.ends <= self._bound, bool(s.ends & self._bound)))
            pair = None if step.ends <= self._bound else self._two_ways_to_a_vertex(steps)
            if pair and self._choices < MOST_CHOICES:
                self._add_from_either(*pair)
            else:
                self._add_step(*(pair := (step,)))
            steps = [other for other in steps if other not in pair]

    def _two_ways_to_a_vertex(self, steps: list[Step]) -> tuple[Step, ...] | None:
        onward = [step for step in steps if len(step.ends) == 2 and step.ends & self._bound]
        for one, other in itertools.combinations(onward, 2):
            if one.ends != other.ends and one.ends - self._bound == other.ends - self._bound:
                return one, other
        return None

    def _add_from_either(self, one: Step, other: Step) -> None:
        """Let each row follow the step that gives it fewer edges, and then test the other."""
        rows, bound, absent, sides = self._rows, self._bound, self._absent, []
        degrees = [self._flat(step, "degree") for step in (one, other)]
        for step, degree in zip((one, other), degrees, strict=True):
            end = self._tables.ids(step.ends & bound)
            rows = rows.join(self._edges(step).groupBy(end).agg(F.count("*").alias(degree)), end)
        fewer = F.col(degrees[0]) <= F.col(degrees[1])
        for chosen, steps in ((fewer, (one, other)), (~fewer, (other, one))):
            self._rows = rows.where(chosen).drop(*degrees)
            self._bound, self._absent = set(bound), list(absent)
            for step in steps:
                self._add_step(step)
            sides.append(self._rows)
        self._rows, self._choices = sides[0].unionByName(sides[1]), self._choices + 1

    def _add_step(self, step: Step) -> None:
        tables, rows, kept = self._tables, self._edges(step), step.ends & self._needed
        for name in sorted(end for end in kept - self._bound if isinstance(end, str)):
            if not tables.checked or len(tables.narrow) > 1:
                rows = rows.join(tables.vertex(name, tables.narrow), self._flat(name), "inner")
        closes = len(kept) == 2 and kept <= self._bound and self._motif.has_long_cycle
        if closes and not step.name:  # The paths far outnumber the edges.
            rows = tables.hashed(rows)
        self._add(rows, kept)

    def _edges(self, step: Step) -> DataFrame:
        kept = step.ends & self._needed
        rows = self._tables.edge(step, kept, step in self._shown, step in self._numbered)
        if step in self._counted:
            return rows.groupBy(rows.columns).agg(F.count("*").alias(self._flat(step, "count")))
        return _without_repeats(rows) if step in self._merged else rows

    def _add(self, rows: DataFrame, variables: set[Variable]) -> None:
        """Join more rows, and then apply the negations whose vertices are all bound."""
        tables = self._tables
        if keys := tables.ids(variables & self._bound):
            rows = self._rows.join(rows, keys, "inner")
        elif not self._is_empty:
            rows = self._rows.crossJoin(rows)
        self._bound |= variables
        for walk in list(self._absent):
            named = {end for step in walk for end in step.ends if isinstance(end, str)}
            if named <= self._bound:
                self._absent.remove(walk)
                rows = rows.join(tables.walks(walk, named), tables.ids(named), "left_anti")
        self._rows, self._is_empty = rows, False

    def _value(self, name: str) -> Column:
        motif, tables, kind = self._motif, self._tables, self._motif.columns[name]
        if name in motif.constants:
            return F.lit(motif.constants[name])
        if not kind:
            [step] = self._shown
            texts = step.either_way if name == PATTERN else None
            forward, backward = texts or ("out", "in")
            return F.when(F.col(self._flat(step, DIRECTION)), backward).otherwise(forward)
        names = (tables.vertices if kind == VERTEX else tables.edges).columns
        flat = {each: self._flat(name, each) for each in names}
        if kind == VERTEX and tables.checked:
            flat["id"] = self._flat(name)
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

        ids = itertools.combinations(map(self._flat, self._motif.names(VERTEX)), 2)
        tests = [F.expr(" AND ".join(["true", *(f"{a} != {b}" for a, b in ids)]))]
        tests += [identity(a) != identity(b) for a, b in self._confusable()]
        return reduce(lambda a, b: a & b, tests)


def _without_repeats(rows: DataFrame) -> DataFrame:
    """The distinct rows. Spark cannot compare maps and variants, so those are compared as JSON."""
    keys = [
        exact_json(F.struct(name)).alias(f"{name}_key")
        for name, kind in rows.dtypes
        if "map<" in kind or "variant" in kind
    ]
    if not keys:
        return rows.distinct()
    keyed = rows.select("*", *keys)
    compared = [name for name in keyed.columns if f"{name}_key" not in keyed.columns]
    return keyed.dropDuplicates(compared).select(rows.columns)
