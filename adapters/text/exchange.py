"""The formats in which collections publish graphs: Matrix Market and DIMACS."""

from __future__ import annotations

import re

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from sparkgraph.adapters.text.checks import CheckedLines, content, imbalance, once, words
from sparkgraph.adapters.text.graph_file import (
    LONE_VERTEX_LIMIT,
    GraphFile,
    first_statement,
    require_believable,
)
from sparkgraph.adapters.text.lines import first_lines, literal, quoted, read_lines
from sparkgraph.errors import InputError
from sparkgraph.io.input_files import InputFile, Paths, reading
from sparkgraph.io.inputs import InputContext, Reading
from sparkgraph.io.read import both_ways

_BANNER = (
    r"%%?matrixmarket\s+matrix\s+coordinate\s+(real|double|integer|pattern)\s+"
    r"(general|symmetric|skew-symmetric)"
)


class _Counted(GraphFile):
    """One file that says how many vertices and edges it has, and numbers the vertices from 1."""

    def __init__(
        self, path: Paths, *, lone_vertices: bool | None = None, skip_bad_lines: bool = False
    ) -> None:
        super().__init__(path)
        self.lone_vertices, self.skip_bad_lines = lone_vertices, skip_bad_lines

    def _check_size(self, file: InputFile, line: str, vertices: int, edges: int) -> None:
        if self.lone_vertices is None:
            require_believable(file, line, vertices - 2 * edges, LONE_VERTEX_LIMIT)

    def _check(
        self, lines: DataFrame, form: str, vertices: int, tag: str = "", **aggregates: Column
    ) -> CheckedLines:
        """Check that each line is the tag, two vertices and, if the form has one, a weight."""
        start, width = bool(tag), len(form.split())
        lines = once(lines, "t", words(F.col("line"))).selectExpr(
            "*",
            f"try_cast(get(t, {start:d}) AS long) AS src",
            f"try_cast(get(t, {start + 1}) AS long) AS dst",
            f"try_cast(get(t, {start + 2}) AS double) AS weight",
        )
        formed = (F.size("t") == width) & F.col("src").isNotNull() & F.col("dst").isNotNull()
        if tag:
            formed &= F.lower(F.get("t", 0)) == tag
        if width - start == 3:
            formed &= F.col("weight").isNotNull()
        within = F.col("src").between(1, vertices) & F.col("dst").between(1, vertices)
        problem = F.when(~formed, f"it is not of the form '{form}'").when(
            ~within, f"the vertices are numbered from 1 to {vertices}"
        )
        aggregates["largest"] = F.max(F.abs("weight"))
        skip, headers = self.skip_bad_lines, int(not tag)  # A size line is among untagged ones.
        checked = CheckedLines(lines, problem, self, skip, headers, **aggregates)
        if (checked.totals["largest"] or 0) >= 2**53:  # Doubles would round integers this large.
            exact = checked.good.withColumn(
                "weight", F.expr(f"try_cast(get(t, {start + 2}) AS long)")
            )
            with reading(self):
                checked.good = exact if exact.where("weight IS NULL").isEmpty() else checked.good
        return checked

    def _reading(
        self,
        edges: DataFrame,
        checked: CheckedLines,
        vertices: int,
        stated: list[int],
        found: int,
        directed: bool,
    ) -> Reading:
        if not any(found <= count <= found + checked.skipped for count in stated):
            raise InputError(
                f"{self} states {stated[0]:,} edges but has {found:,}. If it was cut short, copy "
                "it again; if it was edited, correct that number."
            )
        listed = None if self.lone_vertices is False else vertices
        return Reading(
            edges,
            vertices=None if listed is None else edges.sparkSession.range(1, listed + 1),
            complete=listed is not None,
            checked=vertices > 0,
            directed=directed,
            notes=(self._summary(listed, found, directed), *checked.notes),
            skipped=checked.skipped,
        )


class MatrixMarket(_Counted):
    """A square sparse matrix: each entry is an edge from its row to its column, with a ``weight``.

    The vertices are 1 to n, lone ones too. A symmetric matrix is an undirected graph, and a
    pattern has no weights.

    Args:
        path: One file, which may be compressed.
        lone_vertices: False gives only the vertices that have edges. By default all are kept,
            unless over 50 million cannot have one; True lifts that limit.
        skip_bad_lines: Leave out malformed lines and report their number, instead of failing.
    """

    def load(self, context: InputContext) -> Reading:
        file = self._file(context.spark)
        field, symmetry, size_line = _matrix_header(file)
        vertices, _, stated = sizes = list(map(int, size_line.split()))
        self._check_size(file, size_line, vertices, stated)
        lines = content(read_lines(context.spark, [file]), "%")
        is_size = F.col("line") == literal(size_line)
        form = "row column" + " value" * (field != "pattern")
        # The size line can also be an entry, such as 3 3 3, so it is counted and put back.
        lines = lines.withColumn("is_size", is_size)
        stand_in = F.lit("1 1" + " 1" * (field != "pattern"))
        checked = self._check(
            lines.withColumn("line", F.when(is_size, stand_in).otherwise(F.col("line"))),
            form,
            max(vertices, 1),
            sizes=F.expr("count_if(is_size)"),
            above=F.expr("bool_or(src < dst)"),
            below=F.expr("bool_or(src > dst)"),
        )
        totals = checked.totals
        edges = checked.good.where("NOT is_size").select("src", "dst", "weight")
        if totals["sizes"] > 1:
            again = context.spark.range(totals["sizes"] - 1)
            edges = edges.union(again.select(*map(F.lit, sizes)))
        if symmetry != "general" and totals["above"] and totals["below"]:
            raise InputError(
                f"{file} is {symmetry}, so it should list one triangle, but it has entries on both "
                "sides of the diagonal. If it lists them all, call it general."
            )
        if symmetry == "skew-symmetric":
            edges = both_ways(edges.withColumn("own", F.col("src")), loops=False)
            edges = edges.selectExpr("src", "dst", "if(src = own, weight, -weight) AS weight")
        edges = edges.drop("weight") if field == "pattern" else edges
        found = totals["lines"] - 1
        return self._reading(edges, checked, vertices, [stated], found, symmetry != "symmetric")


def _matrix_header(file: InputFile) -> tuple[str, str, str]:
    """The type of the entries, the symmetry and the size line."""
    lines = first_lines(file)
    first = next(filter(str.strip, lines), "")
    banner = re.fullmatch(_BANNER, first.strip().lower())
    if not banner:
        raise InputError(
            f"{file} starts with {quoted(first)}, not with '%%MatrixMarket matrix "
            "coordinate', then real, integer or pattern, then general or (skew-)symmetric."
        )
    size_line = first_statement(lines, "%")
    sizes = re.fullmatch(r"\s*([0-9]{1,18})\s+([0-9]{1,18})\s+[0-9]{1,18}\s*", size_line)
    if not sizes or int(sizes[1]) != int(sizes[2]):
        raise InputError(
            f"The size line of {file} is {quoted(size_line)}, not 'n n entries'. Only a square "
            "matrix is a graph, since its rows and its columns are the same vertices."
        )
    return banner[1], banner[2], size_line


class Dimacs(_Counted):
    """A DIMACS graph, whose vertices are 1 to n.

    ``p sp`` and ``p max`` have arcs, ``a source target weight``. ``p edge`` and ``p col`` have
    undirected edges, ``e u v``; if every one is listed in both directions, it is kept once. Lines
    that describe nodes are ignored. The options are those of :class:`MatrixMarket`.
    """

    def load(self, context: InputContext) -> Reading:
        file = self._file(context.spark)
        line = first_statement(first_lines(file), "[cC]")
        problem = re.fullmatch(
            r"p\s+(sp|max|edges?|col)\s+([0-9]{1,18})\s+([0-9]+)", line.strip().lower()
        )
        if not problem:
            raise InputError(
                f"After its comments {file} has {quoted(line)}, not a line such as 'p sp 10 25': "
                "p, then sp, max, edge or col, then the numbers of vertices and of edges."
            )
        directed, vertices, stated = problem[1] in ("sp", "max"), int(problem[2]), int(problem[3])
        self._check_size(file, line, vertices, stated)
        lines = content(read_lines(context.spark, [file]), r"[cC]|[nN]\s")
        lines = lines.where(F.col("line") != literal(line))
        form = "a source target weight" if directed else "e u v"
        mirrored = (imbalance("src", "array(struct(dst))", False) == 0) & F.bool_or(
            F.col("src") != F.col("dst")
        )
        aggregates = {} if directed else {"mirrored": mirrored}
        checked = self._check(lines, form, vertices, form[0], **aggregates)
        edges = checked.good.select("src", "dst", *["weight"] * directed)
        if checked.totals.get("mirrored"):
            edges = edges.where("src <= dst")
            checked.notes += ("Each edge is listed in both directions, and is kept once.",)
        # Some published undirected files count each edge once for each end.
        counts = [stated] if directed or stated % 2 else [stated, stated // 2]
        counts += [2 * stated] * bool(checked.totals.get("mirrored"))
        return self._reading(edges, checked, vertices, counts, checked.totals["lines"], directed)
