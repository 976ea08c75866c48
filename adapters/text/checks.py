"""The checking pass of the formats whose lines have a fixed grammar."""

from __future__ import annotations

from typing import Any

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from sparkgraph.adapters.text.lines import NOT_TEXT, account_for, describe, example, is_text
from sparkgraph.io.input_files import reading


class CheckedLines:
    """Checks every line. ``problem`` says why a line is bad, or is null.

    ``skip`` is as for ``account_for``. ``headers`` counts the lines that hold no record.

    Attributes:
        good: The lines without a problem.
        totals: Their number, as ``lines``, and the further aggregates over them, by name.
    """

    def __init__(
        self,
        lines: DataFrame,
        problem: Column,
        where: object,
        skip: bool | None,
        headers: int = 0,
        **aggregates: Column,
    ) -> None:
        problem = F.when(~is_text(F.col("line")), NOT_TEXT).otherwise(problem)
        judged = lines.withColumns(
            {"position": F.monotonically_increasing_id(), "problem": problem}
        )
        is_bad = F.col("problem").isNotNull()
        summary = judged.groupBy(is_bad.alias("bad")).agg(
            F.count("*").alias("lines"), *(value.alias(name) for name, value in aggregates.items())
        )
        with reading(where):
            found = {each.bad: each.asDict() for each in summary.collect()}
        self.totals: dict[str, Any] = found.get(False, dict.fromkeys(aggregates) | {"lines": 0})
        self.good, self.skipped = lines, 0
        self.notes: tuple[str, ...] = ()
        if bad := found.get(True):
            with reading(where):  # Among the aggregates above, it would have Spark sort all lines.
                [[first]] = judged.agg(example(is_bad, F.col("problem"))).collect()
            self.good, self.skipped = lines.where(problem.isNull()), bad["lines"]
            good = self.totals["lines"] - headers
            self.notes = account_for(self.skipped, describe(first), first.problem, skip, good)


def imbalance(own: str, edges: str, weighted: bool) -> Column:
    """An aggregate that is 0 if each edge is listed at both its ends, since the two cancel out.

    ``own`` is SQL for a line's vertex, and ``edges`` for its array of ``dst`` and ``weight``.
    """
    weight = ", e.weight" * weighted
    term = f"hash({own}, e.dst{weight}) + 0L - hash(e.dst, {own}{weight})"
    total = f"aggregate({edges}, 0L, (total, e) -> total + {term})"
    return F.sum(F.expr(f"cast({total} AS decimal(28))"))


def once(lines: DataFrame, name: str, value: Column) -> DataFrame:
    """Add a costly column. As a generator's output, it is not copied into each of its uses."""
    return lines.select("*", F.explode(F.array(value)).alias(name))


def words(line: Column) -> Column:
    """The tokens between spaces and tabs. A regular expression would take longer."""
    return F.array_remove(F.split(F.replace(line, F.lit("\t"), F.lit(" ")), " "), "")


def content(lines: DataFrame, comment: str | None = None) -> DataFrame:
    """The lines that are neither blank nor start with a comment's pattern, without their BOM."""
    skipped = r"\A[\s\ufeff]*+(?:\z" + (f"|{comment})" if comment else ")")
    line = F.col("line")
    bare = F.when(line.startswith("\ufeff"), F.expr("substring(line, 2)")).otherwise(line)
    return lines.where(~line.rlike(skipped)).withColumn("line", bare)
