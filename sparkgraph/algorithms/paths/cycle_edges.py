"""Carries the edges, with all their columns, through the search for cycles."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from sparkgraph.errors import GraphError
from sparkgraph.graph import Graph
from sparkgraph.programs.frames import Store
from sparkgraph.programs.operators import Adjacency, Chunk
from sparkgraph.values.conversion import column, show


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


def join_edges_back(
    graph: Graph, needed: str | None, search: Callable[[Graph], DataFrame]
) -> DataFrame:
    """For edges with a column that cannot pass through Python, such as a collated string.

    The search gets only their numbers and the column ``needed``, and a join gives the rest.
    """
    names, kept = graph.edge_columns, [] if needed is None else [needed]
    number = "number".ljust(max(map(len, names)) + 1, "_")  # No column has so long a name.
    with Store.temporary(graph.spark, graph.settings) as store:
        edges = store.keep(graph.edges.withColumn(number, F.monotonically_increasing_id())).frame
        narrow = edges.select("src", "dst", *map(column, [*kept, number]))
        with Graph.from_edges(narrow, directed=graph.directed, settings=graph.settings) as numbered:
            cycles = search(numbered)
        numbers = F.transform("edges", lambda edge: edge[number]).alias("numbers")
        steps = cycles.select("length", "vertices", numbers)
        steps = steps.select("*", F.posexplode("numbers").alias("step", "number"))
        used = store.publish(edges.join(steps.select("number").toDF(number), number, "left_semi"))
    whole = used.select(column(number), F.struct(*map(column, names))).toDF("number", "edge")
    found = F.collect_list(F.struct("step", "edge"))
    in_order = F.array_sort(found, lambda one, other: one["step"] - other["step"])
    grouped = steps.join(whole, "number", "inner").groupBy("length", "vertices", "numbers")
    return grouped.agg(in_order["edge"].alias("edges")).drop("numbers")
