"""The matches of a pattern, as a lazy DataFrame."""

from __future__ import annotations

from functools import reduce

from pyspark.sql import DataFrame

from sparkgraph.patterns.joins import Joins
from sparkgraph.patterns.motif import Motif, motifs
from sparkgraph.patterns.tables import Tables


def find(vertices: DataFrame, edges: DataFrame, pattern: str) -> DataFrame:
    """The matches of a pattern in two frames as they are, with GraphFrames' rows.

    Unlike :meth:`sparkgraph.Graph.find`, it neither checks nor stores the frames, so a filter
    reaches their scans. A negated term also removes repeated rows from the terms before it.

    Example:
        >>> people, follows = spark.range(3), spark.sql("SELECT 1L AS src, 2L AS dst")
        >>> sg.patterns.find(people, follows, "(a)-[]->(b)").collect()
        [Row(a=Row(id=1), b=Row(id=2))]
    """
    return matches(Tables(vertices, edges), motifs(pattern, directed=True))


def matches(tables: Tables, wanted: list[Motif], distinct: bool = False) -> DataFrame:
    if not wanted[0].columns:
        return tables.edges.limit(0).select()
    found = (Joins(tables, motif, distinct).result() for motif in wanted)
    return reduce(lambda a, b: a.unionByName(b, allowMissingColumns=True), found)
