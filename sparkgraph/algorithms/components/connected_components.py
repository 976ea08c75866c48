"""Connected components: of all edges, of the strong ones, or of new ones on top of old."""

from __future__ import annotations

from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

from pyspark.sql import DataFrame

from sparkgraph.algorithms.components.forests import smallest_connected, spanning_forest
from sparkgraph.algorithms.components.merge_components import merge_components
from sparkgraph.algorithms.components.thresholds import at_least
from sparkgraph.algorithms.computed_weights import Weight, computed
from sparkgraph.algorithms.frames import columns_of, require_like_ids
from sparkgraph.algorithms.weights import ANY, Weights
from sparkgraph.arguments import require_number
from sparkgraph.errors import ArgumentError
from sparkgraph.graph import Graph, operation
from sparkgraph.programs.operators import Chunk, Columns, OperatorProgram, Operators, View

__all__ = ["connected_components"]


@operation
@computed("weight")
def connected_components(
    graph: Graph,
    *,
    weight: Weight = None,
    threshold: float | Decimal | None = None,
    previous: DataFrame | None = None,
) -> DataFrame:
    """The vertices that paths join, whatever the edges' direction: ``id``, ``component``.

    A component is named by its smallest id, so its name does not depend on the rest of the graph.
    A vertex without edges is a component of its own.

    Args:
        graph: The graph.
        weight: An edge column of finite numbers, to compare with ``threshold``.
        threshold: Follow only the edges that weigh at least this much. Every vertex stays.
            Integers and decimals are compared exactly.
        previous: An earlier result, of this function or of ``stable_ids``. The graph then holds
            only what is new, and the result is that of old and new together. The old labels may
            be of any type, and only say which vertices belong together.

    Example:
        >>> pairs = sg.testing.graph(spark, [("b", "a", 0.9), ("b", "c", 0.4)])
        >>> strong = sg.connected_components(pairs, weight="weight", threshold=0.5)
        >>> sorted(map(tuple, strong.collect()))
        [('a', 'a'), ('b', 'a'), ('c', 'c')]

    Lattanzi, Moseley, Suri and Vassilvitskii, "Filtering: A Method for Solving Graph Problems in
    MapReduce", 2011.
    """
    if (weight is None) != (threshold is None):
        raise ArgumentError(
            "weight and threshold go together: name the edge column, and the least value in it "
            f"that joins two vertices. Got weight={weight!r} and threshold={threshold!r}."
        )
    program = OperatorProgram(_components, View(refine=spanning_forest), ("component",))
    if weights := Weights.of(graph.edge_schema, weight, ANY):
        require_number("threshold", threshold, "a finite number", lambda _: True)
        program.view = View(edge_columns=(weights.column,), refine=_Strong(weights, threshold))
    if previous is None:
        return graph.run(program).vertices
    previous = columns_of(previous, "previous", ["id", "component"])
    require_like_ids(previous, "previous", graph.id_type)
    return merge_components(
        previous, graph.run(program).vertices, graph.settings, connected_components
    )


def _components(g: Operators) -> Columns:
    return {"component": smallest_connected(g)}


@dataclass(frozen=True)
class _Strong:
    """Cuts a chunk of edges down to a forest of those that reach the threshold."""

    weights: Weights
    threshold: Any

    def __call__(self, chunk: Chunk) -> Chunk:
        self.weights(chunk)  # It refuses a weight that is null or not finite.
        strong = at_least(chunk.columns[self.weights.column], self.threshold)
        return spanning_forest(replace(chunk, columns={}).select(strong))
