"""Connected components at several thresholds, from one spanning forest.

An edge's *level* is the number of thresholds that it reaches. A forest that prefers the higher
levels has the graph's components at every threshold, so each chunk, and then each block, keeps only
such a forest. One task finishes if those fit it. Otherwise the blocks find the components at the
lowest threshold together, and deal them out whole. Only one that is too large for that is split at
the next threshold in the same way.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql.types import NumericType

from sparkgraph.algorithms.components import dealing
from sparkgraph.algorithms.components.forests import renumbered, smallest_joined, smallest_linked
from sparkgraph.algorithms.components.thresholds import Thresholds, reaching
from sparkgraph.algorithms.computed_weights import computed
from sparkgraph.algorithms.neighbors import NONE
from sparkgraph.algorithms.weights import ANY, Weights
from sparkgraph.errors import ArgumentError
from sparkgraph.graph import Graph, operation
from sparkgraph.programs.operators import (
    ByBlock,
    Chunk,
    Columns,
    OperatorProgram,
    Operators,
    Subgraph,
    View,
    concatenated,
    local,
)
from sparkgraph.programs.operators.messages import address
from sparkgraph.values.arrays import Array, group
from sparkgraph.values.conversion import arrow_type

__all__ = ["components_by_threshold"]

#: What finishing takes for each edge, for each vertex, and for each vertex at each threshold.
EDGE_BYTES, VERTEX_BYTES, LABEL_BYTES = 64, 48, 16
#: The result has an id for each vertex at each threshold. One that is no number counts so much.
ID_BYTES = 48


@operation
@computed("weight")
def components_by_threshold(
    graph: Graph, *, weight: str | Column, thresholds: Iterable[float | Decimal]
) -> DataFrame:
    """The components at each of several thresholds: ``id``, ``threshold``, ``component``.

    The rows of one threshold are those of ``connected_components`` with that threshold, so every
    vertex has a row for each. The edges are read once, however many thresholds there are.

    Args:
        graph: The graph. The edges' direction is ignored.
        weight: An edge column of finite numbers. An edge joins its ends at every threshold that
            its weight reaches. Integers and decimals are compared exactly.
        thresholds: Numbers in any order. One that is repeated counts once. The column
            ``threshold`` has doubles if any is a float, and else integers or decimals.

    Example:
        >>> pairs = sg.testing.graph(spark, [("b", "a", 0.9), ("b", "c", 0.6)])
        >>> found = sg.components_by_threshold(pairs, weight="weight", thresholds=[0.5, 0.9])
        >>> sorted(map(tuple, found.where("id = 'c'").collect()))
        [('c', 0.5, 'a'), ('c', 0.9, 'c')]

    Gower and Ross, "Minimum Spanning Trees and Single Linkage Cluster Analysis", 1969.
    """
    weights = Weights.of(graph.edge_schema, weight, ANY)
    if weights is None:
        raise ArgumentError(
            "weight must name the edge column to compare with thresholds, not None."
        )
    given = Thresholds.of(thresholds, arrow_type(graph.edge_schema[weights.column].dataType))
    bounds = sorted(set(given.bounds.values()))
    names = {bound: f"component_{n}" for n, bound in enumerate(bounds)}
    cells = [f"CAST('{t}' AS {given.kind}), {names[bound]}" for t, bound in given.bounds.items()]
    rows = f"stack({len(cells)}, {', '.join(cells)}) AS (threshold, component)"
    return graph.run(_program(graph, weights, names)).vertices.selectExpr("id", rows)


def _program(graph: Graph, weights: Weights, names: dict[float, str]) -> OperatorProgram:
    """It gives a column of components for each of some ascending bounds, under its name."""
    columns, id_bytes = tuple(names.values()), ID_BYTES
    if isinstance(graph.id_type, NumericType):
        id_bytes = arrow_type(graph.id_type).bit_width // 8
    view = View(edge_columns=(weights.column,), refine=_Levelled(weights, tuple(names)))
    vertex_bytes = len(columns) * (LABEL_BYTES + id_bytes)
    return OperatorProgram(partial(_components, columns), view, columns, vertex_bytes=vertex_bytes)


class _Edges(NamedTuple):
    near: Array
    far: Array
    levels: Array


@dataclass(frozen=True)
class _Levelled:
    """Cuts a chunk of edges down to a forest, whose edges have a ``level``."""

    weights: Weights
    bounds: tuple[float, ...]

    def __call__(self, chunk: Chunk) -> Chunk:
        self.weights(chunk)  # It refuses a weight that is null or not finite.
        values, count = chunk.columns[self.weights.column], len(self.bounds)
        levels = np.zeros(len(values), np.min_scalar_type(count))
        for bound in self.bounds:
            levels += reaching(values, bound)
        near, far, levels = _forest(_Edges(*chunk.keys, levels), len(chunk.ids), count)
        return Chunk(chunk.ids, [near, far], {"level": pa.array(levels)})


def _components(names: tuple[str, ...], g: Operators) -> Columns:
    if g.blocks == 1:
        labels = _labels(_of_block(g.block), g.vertex_count, len(names))
    else:
        labels = _together(g, len(names))
    return {name: labels[n] for n, name in enumerate(names)}


def _together(g: Operators, count: int) -> Array:
    """For each threshold, the smallest position in the component of each master."""
    edges, labels = _forest_of_block(g.block, count), np.tile(g.masters, (count, 1))
    vertex_bytes = VERTEX_BYTES + LABEL_BYTES * count
    for lowest in range(count):
        left = g.iterate(edges.near)
        if last := g.fits(EDGE_BYTES * left + vertex_bytes * min(2 * left, g.vertex_count)):
            homes = np.zeros_like(edges.near)
        else:
            roots = smallest_linked(g, edges.near, edges.far)
            labels[lowest] = np.minimum(labels[lowest], roots)
            edges = _where(edges, edges.levels > lowest + 1)
            homes = dealing.homes(g, g.lookup(roots, edges.near), EDGE_BYTES + 2 * vertex_bytes)
        begin, dealt = lowest + (not last), homes != NONE
        inbox = g.exchange(address(g.block, homes[dealt], _where(edges, dealt))[0])
        edges = _where(edges, ~dealt)
        rows, found = g.send(*_finish(inbox, count))
        labels[begin:, rows] = found.T[begin:]
        del inbox, homes, dealt, rows, found
        if last:
            break
    return labels


def _roots_by_level(edges: _Edges, size: int, count: int) -> Iterator[tuple[int, Array]]:
    """From the highest level down, the smallest vertex that edges of at least it join each to."""
    first, order, far = group(edges.levels, count + 1, edges.far)
    roots = np.arange(size, dtype=np.int32)
    for level in range(count, 0, -1):
        part = slice(first[level], first[level + 1])
        a, b = roots.take(edges.near.take(order[part])), roots.take(far[part])
        if len(apart := np.flatnonzero(a != b)):
            roots = smallest_joined(a.take(apart), b.take(apart), size).take(roots)
        yield level, roots


def _forest(edges: _Edges, size: int, count: int) -> _Edges:
    """Fewer than ``size`` edges that give the same components at every level."""
    vertices = np.arange(size, dtype=np.int32)
    parents, levels = vertices.copy(), np.zeros(size, edges.levels.dtype)
    for level, roots in _roots_by_level(edges, size, count):
        joined = np.flatnonzero((roots != vertices) & (levels == 0))
        parents[joined], levels[joined] = roots[joined], level
    return _where(_Edges(vertices, parents, levels), levels > 0)


@local
def _labels(edges: _Edges, size: int, count: int) -> Array:
    labels = np.empty((count, size), np.int32)
    for level, roots in _roots_by_level(edges, size, count):
        labels[level - 1] = roots
    return labels


@local
def _of_block(block: Subgraph) -> _Edges:
    return _Edges(
        block.edges.senders(), block.edges.targets, block.edges.columns["level"].to_numpy()
    )


@local
def _forest_of_block(block: Subgraph, count: int) -> _Edges:
    near, far, levels = _forest(_of_block(block), block.size, count)
    return _Edges(block.positions[near], block.positions[far], levels)


@local
def _where(edges: _Edges, wanted: Array) -> _Edges:
    return _Edges(*(each[wanted] for each in edges))


@local
def _finish(inbox: ByBlock, count: int) -> tuple[Array, Array]:
    """The ends of the edges that a block was dealt, and a row of components for each."""
    near, far, levels = concatenated(inbox)
    near, far, known = renumbered(near, far)
    labels = _labels(_Edges(near, far, levels), len(known), count)
    return known, known[labels.T]
