"""Carries the edges, with all their columns, through a search for paths or cycles."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from sparkgraph.algorithms.paths.text_times import instants, sort_keys
from sparkgraph.arguments import require_column
from sparkgraph.errors import ArgumentError, GraphError
from sparkgraph.graph import Graph
from sparkgraph.programs.frames import Store
from sparkgraph.programs.operators import Adjacency, Chunk, Subgraph
from sparkgraph.values.arrays import Array
from sparkgraph.values.conversion import column, is_plain, is_scalar, show, to_numpy


@dataclass(frozen=True)
class Whole:
    """Gives each edge one column that holds all of it. Undirected edges lead from the smaller
    end, so that both ends see parallel ones in the same order."""

    increasing: str | None
    directed: bool

    def __call__(self, chunk: Chunk) -> Chunk:
        if self.increasing is not None:
            missing = pc.is_null(chunk.columns[self.increasing], nan_is_null=True).to_numpy(False)
            if missing.any():
                src, dst = (show(chunk.ids, end[np.argmax(missing)]) for end in chunk.keys)
                raise GraphError(
                    f"The edge from {src} to {dst} has no value in column {self.increasing!r}. "
                    "Fill it in, or filter such edges out."
                )
        edges = pa.StructArray.from_arrays(chunk.arrays(), ["src", "dst", *chunk.columns])
        keys = chunk.keys if self.directed else [np.minimum(*chunk.keys), np.maximum(*chunk.keys)]
        return Chunk(chunk.ids, keys, {"edge": edges})


def by_neighbor(edges: Adjacency) -> Adjacency:
    """Sorts each vertex's edges by their other end."""
    order = np.argsort(edges.keys(), kind="stable")
    columns = {"edge": edges.columns["edge"].take(order)}
    return replace(edges, targets=edges.targets[order], backward=False, columns=columns)


def time_column(graph: Graph, increasing: str | None) -> str | None:
    """The edge column that the argument ``increasing`` names."""
    if increasing is None:
        return None
    name = require_column(increasing, graph.edge_schema.names[2:], "edges")
    if not is_scalar(kind := graph.edge_schema[name].dataType):
        raise ArgumentError(
            f"Column {name!r} is of type {kind.simpleString()}. Name a number or a time."
        )
    return name


def times_of(block: Subgraph, name: str | None, subtracted: bool = False) -> Array:
    """Each edge's value in a column, in a form that compares, or is ``subtracted``, as times do."""

    def comparable() -> Array:
        times = block.edges.columns["edge"].field(name)
        if pa.types.is_string(times.type):
            times = (instants if subtracted else sort_keys)(times, str(name))
        return to_numpy(times)

    return np.empty(0) if name is None else block.memo(f"times {subtracted} {name}", comparable)


def with_any_columns(
    graph: Graph, needed: str | None, search: Callable[[Graph], DataFrame]
) -> DataFrame:
    """The result of a search, whose last column lists ``edges``.

    If they have a column that cannot pass through Python, such as a collated string, the search
    gets only their numbers and the column ``needed``, and a join gives the rest.
    """
    if is_plain(graph.edge_schema):
        return search(graph)
    names, kept = graph.edge_columns, [] if needed is None else [needed]
    number = "number".ljust(max(map(len, names)) + 1, "_")  # No column has so long a name.
    with Store.temporary(graph.spark, graph.settings) as store:
        edges = store.keep(graph.edges.withColumn(number, F.monotonically_increasing_id())).frame
        narrow = edges.select("src", "dst", *map(column, [*kept, number]))
        ids = graph.vertices.select("id")
        with Graph(ids, narrow, directed=graph.directed, settings=graph.settings) as numbered:
            found = search(numbered)
        numbers = F.transform("edges", lambda edge: edge[number]).alias("numbers")
        steps = found.select(*found.columns[:-1], numbers)
        steps = steps.select("*", F.posexplode("numbers").alias("step", "number"))
        used = store.publish(edges.join(steps.select("number").toDF(number), number, "left_semi"))
    whole = used.select(column(number), F.struct(*map(column, names))).toDF("number", "edge")
    listed = F.collect_list(F.struct("step", "edge"))
    in_order = F.array_sort(listed, lambda one, other: one["step"] - other["step"])
    grouped = steps.join(whole, "number", "inner").groupBy(*found.columns[:-1], "numbers")
    return grouped.agg(in_order["edge"].alias("edges")).drop("numbers")
