"""Modularity: how much better than chance a partition into communities is."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from operator import add
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql.types import StructType

from sparkgraph.algorithms import frames, neighbors
from sparkgraph.algorithms.computed_weights import Weight, computed
from sparkgraph.algorithms.weights import NOT_NEGATIVE, Weights
from sparkgraph.arguments import require_number
from sparkgraph.errors import ArgumentError
from sparkgraph.graph import Graph, operation
from sparkgraph.programs.frames import Store
from sparkgraph.programs.operators import Columns, OperatorProgram, Operators, Subgraph, local
from sparkgraph.values.arrays import Array
from sparkgraph.values.conversion import show

__all__ = ["modularity"]


@operation
@computed("weight")
def modularity(
    graph: Graph,
    communities: str | DataFrame | Mapping[Any, Any],
    *,
    weight: Weight = None,
    resolution: float = 1.0,
) -> float:
    """The share of the weight that lies within communities, less the share that chance would give.

    Chance keeps each vertex's degrees, and in a directed graph tells in from out, as NetworkX
    does. Parallel edges count each. A graph without any weight has modularity 0.

    Args:
        graph: The graph.
        communities: A label for every vertex: a result such as that of ``louvain``, a vertex
            column's name, or a dict by id.
        weight: An edge column of finite numbers, none negative. Without it every edge counts 1.
        resolution: What the share by chance is multiplied by.

    Example:
        >>> pairs = sg.testing.graph(spark, [(1, 2), (3, 4)], directed=False)
        >>> sg.modularity(pairs, {1: "a", 2: "a", 3: "b", 4: "b"})
        0.5

    Leicht and Newman, "Community Structure in Directed Networks", 2008.
    """
    require_number("resolution", resolution, "a finite number, at least 0", lambda x: x >= 0)
    program = _program(graph, weight, float(resolution))
    with Store.temporary(graph.spark, graph.settings) as store:
        labels, joins = frames.labels_and_joins(graph, communities, "communities", store)
        labelled = program.with_vertices(frames.by_smallest_id(joins, labels))
        return float(graph.run(labelled).vertices.collect()[0][0])


def _program(graph: Graph, weight: Weight, resolution: float) -> OperatorProgram:
    weights = Weights.of(graph.edge_schema, weight, NOT_NEGATIVE)
    return OperatorProgram(
        partial(_modularity, graph.directed, resolution),
        replace(neighbors.view("out", weights), vertex_columns=("label",)),
        schema=StructType().add("modularity", "double"),
        edge_bytes=24,
        mirror_bytes=64,
        resumable=False,
    )


def _modularity(directed: bool, resolution: float, g: Operators) -> Columns:
    """Each vertex's ``label`` is the id of a vertex. Every block gives a row with the answer."""
    block = g.block
    community = block.by_local_index(g.locate(_labels(block)))
    g.sync_mirrors(community)
    exponent = math.frexp(g.aggregate(max, _largest_weight(block)))[1]
    inside, communities, leaving, entering = _tally(block, community, exponent)
    sums = _sums(directed, *g.send(communities, leaving, entering))
    inside, total, expected = g.aggregate(add, inside, *sums)
    value = inside / total - resolution * (expected / total**2) if total else 0.0
    return {"modularity": np.array([value])}


@local
def _labels(block: Subgraph) -> pa.Array:
    labels = block.columns["label"]
    if labels.null_count:
        bare = show(block.ids.filter(labels.is_null()), 0)
        raise ArgumentError(f"communities has no label for {bare}. Give every vertex one.")
    return labels


@local
def _largest_weight(block: Subgraph) -> float:
    return neighbors.largest_weight(block.edges)


@local
def _tally(block: Subgraph, community: Array, exponent: int) -> tuple[float, Array, Array, Array]:
    """The weight within communities; and those here, with the weight that leaves and enters each.

    Weights are divided by ``2**exponent``, so that the product of two sums fits a double.
    """
    communities, number = np.unique(community, return_inverse=True)
    near, far = (number.astype(np.int32)[e] for e in (block.edges.senders(), block.edges.targets))
    weights = np.ldexp(neighbors.weights_of(block.edges), -exponent)
    leaving, entering = (np.bincount(end, weights, len(communities)) for end in (near, far))
    return float(weights.sum(where=near == far)), communities, leaving, entering


@local
def _sums(directed: bool, rows: Array, leaving: Array, entering: Array) -> tuple[float, float]:
    """Of a block's communities, the weight; and what chance puts within them, times all weight."""
    leaving, entering = np.bincount(rows, leaving), np.bincount(rows, entering)
    chance = leaving * entering if directed else ((leaving + entering) / 2) ** 2
    return float(leaving.sum()), float(chance.sum())
