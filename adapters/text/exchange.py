"""The formats in which collections publish graphs: Matrix Market, DIMACS and Graphalytics."""

from __future__ import annotations

import os
import re

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F

from sparkgraph import storage
from sparkgraph.adapters.text.checks import Checked, content, once
from sparkgraph.adapters.text.delimited import EdgeList
from sparkgraph.adapters.text.lines import heads, literal, quoted, read_lines
from sparkgraph.adapters.text.tokens import VertexValues
from sparkgraph.errors import InputError
from sparkgraph.io.input_files import FileInput, InputFile, Paths, list_files
from sparkgraph.io.inputs import InputContext, Reading
from sparkgraph.io.read import both_ways

_BANNER = (
    r"%%?matrixmarket\s+matrix\s+coordinate\s+(real|double|integer|pattern)\s+"
    r"(general|symmetric|skew-symmetric)"
)


class _Counted(FileInput):
    """One file that says how many vertices and edges it has, and numbers the vertices from 1."""

    roles = ("edges",)

    def __init__(self, path: Paths, *, skip_bad_lines: bool = False) -> None:
        super().__init__(path)
        self.skip_bad_lines = skip_bad_lines

    def _open(self, spark: SparkSession) -> tuple[InputFile, list[str]]:
        files = list_files(spark, self.paths)
        if len(files) != 1:
            raise InputError(f"{self!r} reads one file that is not empty, but found {len(files)}.")
        return files[0], [line for line in heads(spark, files)[0] if line.strip()]

    def _check(self, lines: DataFrame, form: str, vertices: int, tag: str = "") -> Checked:
        """Check that each line is the tag, two vertices and, if the form has one, a weight."""
        tokens = F.regexp_extract_all("line", F.lit(r"[^ \t]+"), 0)
        start, width = bool(tag), len(form.split())
        lines = once(lines, "t", tokens).selectExpr(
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
        return Checked(lines, problem, self, self.skip_bad_lines, **self._aggregates())

    def _aggregates(self) -> dict[str, Column]:
        return {}

    def _reading(
        self,
        edges: DataFrame,
        checked: Checked,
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
        kind = "directed" if directed else "undirected"
        return Reading(
            edges,
            vertices=edges.sparkSession.range(1, vertices + 1),
            complete=True,
            directed=directed,
            notes=(f"{self}: {vertices:,} vertices and {found:,} {kind} edges.", *checked.notes),
            skipped=checked.skipped,
        )


class MatrixMarket(_Counted):
    """A square sparse matrix: each entry is an edge from its row to its column, with a ``weight``.

    The vertices are 1 to n, lone ones too. A symmetric matrix is an undirected graph, and a
    pattern has no weights.
    """

    def load(self, context: InputContext) -> Reading:
        file, head = self._open(context.spark)
        field, symmetry, size_line = _matrix_header(file, head)
        vertices, _, stated = sizes = list(map(int, size_line.split()))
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

    def _aggregates(self) -> dict[str, Column]:
        above, below = F.expr("bool_or(src < dst)"), F.expr("bool_or(src > dst)")
        return {"sizes": F.expr("count_if(is_size)"), "above": above, "below": below}


def _matrix_header(file: InputFile, head: list[str]) -> tuple[str, str, str]:
    """The type of the entries, the symmetry and the size line."""
    banner = re.fullmatch(_BANNER, head[0].strip().lower()) if head else None
    if not banner:
        raise InputError(
            f"{file} starts with {quoted(''.join(head[:1]))}, not with '%%MatrixMarket matrix "
            "coordinate', then real, integer or pattern, then general or (skew-)symmetric."
        )
    size_line = next((line for line in head if not line.lstrip().startswith("%")), "")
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
    undirected edges, ``e u v``. Lines that describe nodes are ignored.
    """

    def load(self, context: InputContext) -> Reading:
        file, head = self._open(context.spark)
        line = next((each for each in head if not re.match(r"(?i)\s*c", each)), "")
        problem = re.fullmatch(
            r"p\s+(sp|max|edges?|col)\s+([0-9]{1,18})\s+([0-9]+)", line.strip().lower()
        )
        if not problem:
            raise InputError(
                f"After its comments {file} has {quoted(line)}, not a line such as 'p sp 10 25': "
                "p, then sp, max, edge or col, then the numbers of vertices and of edges."
            )
        directed, vertices, stated = problem[1] in ("sp", "max"), int(problem[2]), int(problem[3])
        lines = content(read_lines(context.spark, [file]), r"[cC]|[nN]\s")
        lines = lines.where(F.col("line") != literal(line))
        form = "a source target weight" if directed else "e u v"
        checked = self._check(lines, form, vertices, form[0])
        edges = checked.good.select("src", "dst", *["weight"] * directed)
        # Some published undirected files count each edge once for each end.
        counts = [stated] if directed or stated % 2 else [stated, stated // 2]
        return self._reading(edges, checked, vertices, counts, checked.totals["lines"], directed)


class Graphalytics(FileInput):
    """An LDBC Graphalytics graph: the files ``NAME.v`` and ``NAME.e``.

    Args:
        path: ``NAME``, or either file.
        directed: By default what ``NAME.properties`` says, or without that file, true.
        skip_bad_lines: Leave out malformed lines and report their number, instead of failing.
    """

    roles = ("edges",)

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        directed: bool | None = None,
        skip_bad_lines: bool = False,
    ) -> None:
        super().__init__(re.sub(r"\.(v|e|properties)$", "", os.fspath(path)))
        self.directed, self.skip_bad_lines = directed, skip_bad_lines

    def load(self, context: InputContext) -> Reading:
        spark, name, skip = context.spark, self.paths[0], self.skip_bad_lines
        listing = VertexValues(f"{name}.v", value_type=None, skip_bad_lines=skip)
        vertices = listing.load(InputContext(spark, "vertices"))
        edges = EdgeList(f"{name}.e", id_type="long", skip_bad_lines=skip).load(context)
        return Reading(
            edges.frame,
            vertices=vertices.frame,
            complete=True,
            directed=_stated_direction(spark, name) if self.directed is None else self.directed,
            notes=vertices.notes + edges.notes,
            skipped=vertices.skipped + edges.skipped,
        )


def _stated_direction(spark: SparkSession, name: str) -> bool | None:
    system, path = storage.locate(spark, f"{name}.properties")
    text = system.read(path, 1 << 20) if system.exists(path) else b""
    stated = re.search(rb"(?im)^[^#!\n=]*\bdirected\s*[=:]\s*(true|false)", text)
    return stated[1].lower() == b"true" if stated else None
