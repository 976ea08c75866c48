"""Connected components at several thresholds, from one reading of the edges."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from functools import partial, reduce

import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql.types import NumericType

from sparkgraph.algorithms.components.levels import LABEL_BYTES, Edges, forest, smallest_by_level
from sparkgraph.algorithms.components.thresholds import Thresholds, reaching
from sparkgraph.algorithms.computed_weights import computed
from sparkgraph.algorithms.weights import ANY, Weights
from sparkgraph.errors import ArgumentError
from sparkgraph.graph import Graph, operation
from sparkgraph.programs.operators import Chunk, Columns, OperatorProgram, Operators, View
from sparkgraph.values.conversion import arrow_type

__all__ = ["components_by_threshold"]

#: The result has an id for each vertex at each threshold. One that is no number counts so much.
ID_BYTES = 48
#: The result is a union of at most so many parts, which keeps its plan small.
MOST_PARTS = 8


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
    cells = [(f"CAST('{t}' AS {given.kind})", names[bound]) for t, bound in given.bounds.items()]
    return _stacked(graph.run(_program(graph, weights, names)).vertices, cells)


def _stacked(wide: DataFrame, cells: list[tuple[str, str]]) -> DataFrame:
    """A row for each id and each of some pairs of SQL expressions.

    Spark reads the parts of a union side by side, and skips those that a filter rules out.
    """
    parts = []
    for some in filter(None, (cells[n::MOST_PARTS] for n in range(MOST_PARTS))):
        rows = [f"stack({len(some)}, {', '.join(each for cell in some for each in cell)})"]
        parts.append(wide.selectExpr("id", *(rows if len(some) > 1 else some[0])))
    return reduce(lambda a, b: a.union(b), parts).toDF("id", "threshold", "component")


def _program(graph: Graph, weights: Weights, names: dict[float, str]) -> OperatorProgram:
    """The program that gives a column of components for each ascending bound in ``names``."""
    columns, id_bytes = tuple(names.values()), ID_BYTES
    if isinstance(graph.id_type, NumericType):
        id_bytes = arrow_type(graph.id_type).bit_width // 8
    refine = _Levelled(weights, tuple(names))
    return OperatorProgram(
        partial(_components, columns),
        View(edge_columns=(weights.column,), refine=refine, refined_bytes=1),
        references=columns,
        vertex_bytes=len(columns) * (LABEL_BYTES + id_bytes),
    )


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
        src, dst = chunk.keys
        near, far, levels = forest(Edges(src, dst, levels), len(chunk.ids), count)
        return Chunk(chunk.ids, [near, far], {"level": pa.array(levels)})


def _components(names: tuple[str, ...], g: Operators) -> Columns:
    labels = smallest_by_level(g, len(names))
    return {name: labels[n] for n, name in enumerate(names)}
