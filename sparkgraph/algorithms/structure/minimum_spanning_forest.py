"""The minimum spanning forest. Each chunk of edges is cut down to its own forest as it is read."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np
from pyspark.sql import Column, DataFrame

from sparkgraph.algorithms.structure import edge_rows, links
from sparkgraph.algorithms.structure.sort_keys import number_keys
from sparkgraph.algorithms.structure.spanning import in_lightest_forest, lightest_forest
from sparkgraph.algorithms.weights import ANY, Weights
from sparkgraph.arguments import require_choice, require_column
from sparkgraph.errors import ArgumentError
from sparkgraph.graph import Graph, operation
from sparkgraph.programs.operators import Adjacency, Chunk, Operators, local
from sparkgraph.values.arrays import Array
from sparkgraph.values.conversion import is_column

__all__ = ["minimum_spanning_forest"]


@operation
def minimum_spanning_forest(
    graph: Graph, *, weight: str | Column, maximum: bool = False
) -> DataFrame:
    """The edges of least total weight that keep each component connected, with all their columns.

    Direction is ignored, and ``src`` and ``dst`` are as they were given. The forest has no loop,
    and at most one of several parallel edges. Of equal weights, the edge whose smaller end has the
    smaller id wins, and then the other end decides. Of parallel edges that tie, one from the
    smaller id wins, and then the other columns decide. So the order of the edges does not matter.

    Args:
        graph: The graph.
        weight: An edge column of finite numbers, which may be zero or negative. They are compared
            exactly, whatever their type. An expression adds no column to the result.
        maximum: Give the greatest total weight instead, as suits scores of similarity.

    Example:
        >>> roads = sg.testing.graph(spark, [("a", "b", 5), ("c", "a", 1), ("c", "b", 0)])
        >>> sorted(map(tuple, sg.minimum_spanning_forest(roads, weight="weight").collect()))
        [('c', 'a', 1), ('c', 'b', 0)]

    Lattanzi, Moseley, Suri and Vassilvitskii, "Filtering: A Method for Solving Graph Problems in
    MapReduce", 2011.
    """
    require_choice("maximum", maximum, (True, False))
    if weight is None:
        raise ArgumentError("weight must name an edge column or be a Column, not None.")
    if not is_column(weight):
        weight = require_column(weight, graph.edge_schema.names[2:], "edges")
    return edge_rows.with_all_columns(graph, partial(_search, maximum), weight)


def _search(maximum: bool, graph: Graph, weight: str | None) -> DataFrame:
    weights = Weights.of(graph.edge_schema, weight, ANY)
    assert weights is not None
    return edge_rows.chosen_edges(graph, _Filter(weights, maximum), _forest)


@dataclass(frozen=True)
class _Filter:
    """Cuts a chunk of edges down to its own forest."""

    weights: Weights
    maximum: bool

    def __call__(self, chunk: Chunk) -> Chunk:
        self.weights(chunk)  # It refuses a weight that is null or not finite.
        keys = number_keys(chunk.columns[self.weights.column])
        chunk = links.from_smaller_end(chunk, [~key for key in keys] if self.maximum else keys)
        near, far = chunk.keys
        pairs = near.astype(np.int64) * len(chunk.ids) + far
        rows, _ = links.least_of_each(pairs, chunk.columns.values())
        keys = [*_weights(chunk, rows), pairs[rows]]
        kept = np.zeros(len(near), bool)
        kept[rows[lightest_forest(near[rows], far[rows], keys, len(chunk.ids))]] = True
        return chunk.select(kept)


def _forest(g: Operators) -> Array:
    block, found = g.block, links.links_of(g)
    edges, near, far = found.edges.copy(), block.positions[found.near], block.positions[found.far]
    del found  # Or the blocks would store it with every superstep.
    return edges[in_lightest_forest(g, near, far, _weights(block.edges, edges))]


@local
def _weights(edges: Chunk | Adjacency, rows: Array) -> list[Array]:
    return [c.to_numpy()[rows] for name, c in edges.columns.items() if name.startswith("weight")]
