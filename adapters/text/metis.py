"""The graph files of METIS, in which a line's number is its vertex."""

from __future__ import annotations

import itertools
import re
from dataclasses import dataclass

from pyspark.sql import Column, DataFrame, SparkSession, Window
from pyspark.sql import functions as F

from sparkgraph.adapters.text.checks import CheckedLines, imbalance, once, words
from sparkgraph.adapters.text.graph_file import GraphFile
from sparkgraph.adapters.text.line_limit import ADJACENCY_LIMIT
from sparkgraph.adapters.text.lines import first_lines, quoted, read_lines
from sparkgraph.errors import InputError
from sparkgraph.io.input_files import InputFile, reading
from sparkgraph.io.inputs import InputContext, Reading
from sparkgraph.session.failures import failure

_COMMENT = r"\A[ \t]*%"
_HEADER = r"([0-9]{1,18})\s+([0-9]{1,18})(?:\s+0*([01]{1,3})(?:\s+([0-9]{1,6}))?)?"
_ROW_BITS = 33  # Those of monotonically_increasing_id that count within a partition.


@dataclass(frozen=True)
class _Header:
    """``n m [fmt [ncon]]``. ``position`` counts the lines down to it, without the comments."""

    line: str
    position: int
    vertices: int
    edges: int
    has_sizes: bool
    vertex_weights: int
    has_edge_weights: bool

    @property
    def first_neighbor(self) -> int:
        return self.has_sizes + self.vertex_weights


class Metis(GraphFile):
    """An undirected graph in the format of METIS and the 10th DIMACS challenge.

    After ``n m [fmt [ncon]]``, line i lists the neighbours of vertex i, and is empty for a lone
    one. Edges have a ``weight`` if ``fmt`` says so. Vertices likewise have a ``size``, and a
    ``weight`` or, if there are several, the array ``weights``. The counts must be right, and each
    edge must be listed at both ends. No line can be skipped.
    """

    def load(self, context: InputContext) -> Reading:
        file = self._file(context.spark)
        header = _header(file)
        lines = _numbered(context.spark, file, header.position)
        lines = once(lines, "t", words(F.col("line")))
        lines = lines.where((F.col("id") <= header.vertices) | (F.size("t") > 0))
        lines = once(lines, "edges", _edges(header))
        totals = CheckedLines(
            lines,
            _problem(header),
            self,
            skip=None,
            ends=F.sum(F.size("edges")),
            last=F.max("id"),
            whole=F.expr("bool_and(forall(edges, e -> e.integer IS NOT NULL))"),
            imbalance=imbalance("id", "edges", header.has_edge_weights),
        ).totals
        _require_counts(file, header, totals["last"] or 0, totals["ends"] or 0)
        edges = lines.select(F.col("id").alias("src"), F.inline("edges"))
        if totals["imbalance"]:
            raise _one_sided(file, edges)
        weight = "weight" if totals["whole"] is False else "integer AS weight"
        return Reading(
            edges.where("src < dst").selectExpr("src", "dst", *[weight] * header.has_edge_weights),
            vertices=_vertices(lines, header),
            complete=True,
            directed=False,
            notes=(self._summary(header.vertices, header.edges, directed=False),),
        )


def _header(file: InputFile) -> _Header:
    lines = (line for line in first_lines(file, ADJACENCY_LIMIT) if not re.match(_COMMENT, line))
    filled = (each for each in zip(itertools.count(1), lines) if each[1].strip())
    position, line = next(filled, (0, ""))
    if not (found := re.fullmatch(_HEADER, line.strip())):
        raise InputError(
            f"After its comments {file} has {quoted(line)}, not the numbers of vertices and of "
            "edges, and perhaps fmt and ncon, as a METIS file does. If it lists edges, read it "
            "with EdgeList, or with --edge-format edge-list."
        )
    sizes, weights, edge_weights = (digit == "1" for digit in (found[3] or "").zfill(3))
    ncon = int(found[4] or 0)
    if ncon > 1 and not weights:
        raise InputError(
            f"The line {quoted(line)} in {file} states {ncon} weights for each vertex, but its fmt "
            "says that there are none. Correct one of the two."
        )
    counts = int(found[1]), int(found[2])
    return _Header(line, position, *counts, sizes, (ncon or 1) * weights, edge_weights)


def _numbered(spark: SparkSession, file: InputFile, skipped: int) -> DataFrame:
    """The lines that are no comments, after the first ``skipped``, with their number as ``id``.

    That is a line's place in its split, plus the lines of the earlier splits. Those are counted
    in the same query, because how Spark splits a file follows the cluster's size at the time.
    """

    def scan() -> DataFrame:
        lines = read_lines(spark, [file], limit=ADJACENCY_LIMIT, splits=True)
        row = F.monotonically_increasing_id() % 2**_ROW_BITS
        return lines.where(~F.col("line").rlike(_COMMENT)).withColumn("row", row)

    splits = scan().groupBy("file", "start", "length")
    counts = splits.agg(F.count("*").alias("lines"), F.min("row").alias("first"))
    so_far = F.sum("lines").over(Window.partitionBy("file").orderBy("start"))
    shift = so_far - F.col("lines") - F.col("first") + 1 - skipped
    shifts = counts.select("start", "length", shift.alias("shift"))
    resplit = F.lit(f"Spark changed how it splits {file} while reading it. Try again.")
    number = F.coalesce(F.col("row") + F.col("shift"), failure(InputError, resplit))
    joined = scan().join(F.broadcast(shifts), ["start", "length"], "left")
    return joined.select("line", "file", number.alias("id")).where("id > 0")


def _edges(header: _Header) -> Column:
    """An array with ``dst``, and the weight both as a double and as an integer."""
    first, step = header.first_neighbor, 1 + header.has_edge_weights
    weight = "get(t, i + 1)" if header.has_edge_weights else "1"
    edge = (
        f"struct(try_cast(t[i] AS long) AS dst, try_cast({weight} AS double) AS weight, "
        f"try_cast({weight} AS long) AS integer)"
    )
    positions = f"if(size(t) > {first}, sequence({first}, size(t) - 1, {step}), array())"
    return F.expr(f"transform({positions}, i -> {edge})")


def _problem(header: _Header) -> Column:
    first, stated = header.first_neighbor, quoted(header.line)
    problems = {
        f"size(t) < {first} OR exists(slice(t, 1, {first}), x -> try_cast(x AS long) IS NULL)": (
            f"it should start with {first} integers for the vertex, as {stated} says"
        ),
        f"exists(edges, e -> e.dst IS NULL OR e.dst NOT BETWEEN 1 AND {header.vertices})": (
            f"a neighbour is not a number from 1 to {header.vertices}, as {stated} requires"
        ),
        "exists(edges, e -> e.weight IS NULL)": "a neighbour has no number as its weight",
        "exists(edges, e -> e.dst = id)": "the vertex is its own neighbour, which METIS forbids",
    }
    # A line too many is left to the count, which explains it better.
    cases = F.when(F.col("id") > header.vertices, F.lit(None).cast("string"))
    for condition, problem in problems.items():
        cases = cases.when(F.expr(condition), problem)
    return cases


def _require_counts(file: InputFile, header: _Header, lines: int, ends: int) -> None:
    # The empty line of a last, lone vertex cannot be told from the end of the line before it.
    fewest = header.vertices - (not header.first_neighbor)
    if not fewest <= lines <= header.vertices or ends != 2 * header.edges:
        raise InputError(
            f"The line {quoted(header.line)} in {file} calls for {header.vertices:,} lines with "
            f"{2 * header.edges:,} neighbours in all, but there are {lines:,} with {ends:,}. An "
            "empty line is a vertex too. If the file was cut short, copy it again; if it lists "
            "edges, read it with EdgeList, or with --edge-format edge-list."
        )


def _one_sided(file: InputFile, edges: DataFrame) -> InputError:
    pairs = edges.groupBy(F.least("src", "dst"), F.greatest("src", "dst"), "weight")
    surplus = pairs.agg(F.expr("sum(if(src < dst, 1, -1)) AS surplus")).where("surplus != 0")
    with reading(file):
        [(low, high, _, count)] = surplus.take(1)
    vertex, neighbor = (low, high) if count > 0 else (high, low)
    return InputError(
        f"In {file}, vertex {vertex} lists {neighbor}, but {neighbor} does not list {vertex} as "
        "often and with the same weight. METIS has each edge at both ends. Correct the file, and "
        "mind that an empty line is a vertex too."
    )


def _vertices(lines: DataFrame, header: _Header) -> DataFrame:
    if not header.first_neighbor:
        return lines.sparkSession.range(1, header.vertices + 1)
    columns = ["id", *["try_cast(get(t, 0) AS long) AS size"] * header.has_sizes]
    tokens = f"slice(t, {header.has_sizes + 1}, {header.vertex_weights})"
    weights = f"transform({tokens}, x -> try_cast(x AS long))"
    if header.vertex_weights:
        several = header.vertex_weights > 1
        columns.append(f"{weights} AS weights" if several else f"get({weights}, 0) AS weight")
    return lines.selectExpr(*columns)
