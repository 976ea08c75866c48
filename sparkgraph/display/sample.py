"""Brings a graph to the driver, or a part of it whose size does not depend on the graph's.

Vertices are chosen by a hash of their ids, so that no id has to travel back into a query.
"""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from sparkgraph.engine.state.small_frames import FEW_ROWS, compact
from sparkgraph.errors import ArgumentError
from sparkgraph.graph import Graph
from sparkgraph.session.failures import surfacing

#: The share of the limit that the sample has reached after each round.
ROUNDS = (0.05, 0.25, 0.6, 1.0)


@dataclass
class Sample:
    """Vertices in id order with a value and a name each, and their distinct edges, by index."""

    ids: list[Any]
    values: list[Any]
    names: list[Any]
    edges: list[tuple[int, int]]


def take(
    graph: Graph, values: DataFrame | None, names: DataFrame | None, limit: int, seed: int
) -> Sample:
    """Collect a sample of at most ``limit`` vertices. Both frames have ``id`` and ``value``."""
    edges, vertices = graph.edges.select("src", "dst"), graph.vertices.select("id")
    with surfacing():
        if graph.vertex_count > limit:
            chosen = _grow(vertices, edges, limit, seed)
            vertices = vertices.where(_among("id", chosen))
            edges = edges.where(_among("src", chosen) & _among("dst", chosen))
        ids = [id for (id,) in compact(vertices, graph.vertex_count).orderBy("id").collect()]
        index = {repr(id): number for number, id in enumerate(ids)}  # Binary may not be hashable.
        edges = edges if graph.edge_count <= FEW_ROWS else edges.distinct()
        pairs = {(index[repr(src)], index[repr(dst)]) for src, dst in edges.collect()}
        found = {} if values is None else _values_of(vertices, values, len(ids))
        named = names_of(ids, vertices, names)
    return Sample(ids, [found.get(key) for key in index], named, sorted(pairs))


def names_of(ids: list[Any], vertices: DataFrame, names: DataFrame | None) -> list[Any]:
    """What to write beside some vertices: their ``names``, or else their ids."""
    found = {} if names is None else _values_of(vertices, names, len(ids))
    return [id if (name := found.get(repr(id))) is None else name for id in ids]


def _grow(vertices: DataFrame, edges: DataFrame, limit: int, seed: int) -> set[int]:
    """Choose the hashes of ``limit`` vertices, by adding neighbours to a few random edges.

    Vertices that were all drawn at random would share no edge.
    """
    chosen: set[int] = set()
    for number, share in enumerate(ROUNDS):
        size = max(round(limit * share), min(limit, 2))
        near, far = _among("src", chosen), _among("dst", chosen)
        order = (~(near | far)).cast("int"), F.xxhash64("src", "dst", F.lit(seed), F.lit(number))
        offered = edges.where(~(near & far)).orderBy(*order).limit(4 * limit)
        for ends in offered.select(F.xxhash64("src"), F.xxhash64("dst")).collect():
            if len(grown := chosen.union(ends)) <= size:
                chosen = grown
    if room := limit - len(chosen):
        others = vertices.where(~_among("id", chosen)).orderBy(F.xxhash64("id", F.lit(seed)))
        chosen.update(key for (key,) in others.limit(room).select(F.xxhash64("id")).collect())
    return chosen


def _among(name: str, hashes: Collection[int]) -> Column:
    # One expression costs one call to the JVM, where isin makes one for each number.
    listed = ", ".join(f"{each}L" for each in sorted(hashes))
    return F.expr(f"xxhash64({name}) IN ({listed})") if hashes else F.lit(False)


def _values_of(vertices: DataFrame, values: DataFrame, count: int) -> dict[str, Any]:
    drawn = F.broadcast(vertices.toDF("vertex"))
    joined = values.join(drawn, F.col("id") == F.col("vertex"), "inner")
    found: dict[str, Any] = {}
    for id, value in joined.select("vertex", "value").orderBy("vertex").limit(count + 1).collect():
        if repr(id) in found:
            raise ArgumentError(f"color has several rows for {id!r}. Give it one for each vertex.")
        found[repr(id)] = value
    return found
