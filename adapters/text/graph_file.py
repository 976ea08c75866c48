"""The base of the formats in which one file holds a whole graph, and declares its vertices."""

from __future__ import annotations

import re
from collections.abc import Iterator

from pyspark.sql import SparkSession

from sparkgraph.adapters.text.lines import quoted
from sparkgraph.errors import InputError
from sparkgraph.io.input_files import FileInput, InputFile, list_files

#: The most vertices that a file may declare beyond those that its edges could reach.
LONE_VERTEX_LIMIT = 50_000_000


class GraphFile(FileInput):
    """A whole graph in one file. It is passed as edges, and brings its vertices along."""

    roles = ("edges",)

    def _file(self, spark: SparkSession) -> InputFile:
        files = list_files(spark, self.paths)
        if len(files) != 1:
            raise InputError(f"{self!r} reads one file that is not empty, but found {len(files)}.")
        return files[0]

    def _summary(self, vertices: int | None, edges: int, directed: bool) -> str:
        listed = "" if vertices is None else f"{vertices:,} vertices and "
        return f"{self}: {listed}{edges:,} {'directed' if directed else 'undirected'} edges."


def first_statement(lines: Iterator[str], comment: str) -> str:
    """The first line that is not blank and does not start with a comment's pattern."""
    return next((line for line in lines if not re.match(rf"\s*(?:$|{comment})", line)), "")


def require_believable(file: InputFile, line: str, lone: int, limit: int) -> None:
    """Refuse a stated size that would have more than ``limit`` lone vertices made up."""
    if lone > limit:
        raise InputError(
            f"The line {quoted(line)} in {file} declares at least {lone:,} vertices without an "
            f"edge, and the limit is {limit:,}. Pass lone_vertices=False to read only the vertices "
            "that have edges, or lone_vertices=True to have them all."
        )
