"""The edge weights that an algorithm reads, checked as the edges are prepared."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql.types import NumericType, StructType

from sparkgraph.arguments import require_column
from sparkgraph.engine.chunks import Chunk
from sparkgraph.engine.layout import View
from sparkgraph.engine.values import show
from sparkgraph.errors import ArgumentError, GraphError
from sparkgraph.programs.arrays import ArrayProgram
from sparkgraph.programs.base import Shape


@dataclass(frozen=True)
class Weights:
    """Makes an edge column into finite doubles named ``weight``, or names an edge that has none."""

    column: str
    negative: bool

    @classmethod
    def of(cls, edges: StructType, name: str | None, *, negative: bool) -> Weights | None:
        if name is None:
            return None
        field = edges[require_column(name, edges.names[2:], "edges")]
        if not isinstance(field.dataType, NumericType):
            raise ArgumentError(
                f"The weight column {field.name!r} is of type {field.dataType.simpleString()}. "
                "Cast it to a number."
            )
        return cls(field.name, negative)

    def __call__(self, chunk: Chunk) -> Chunk:
        given = chunk.columns[self.column]
        weights = given.cast(pa.float64(), safe=False)
        numbers = weights.to_numpy(zero_copy_only=False)
        usable = np.isfinite(numbers) if self.negative else (numbers >= 0) & (numbers < np.inf)
        if not usable.all():
            row = int(np.argmin(usable))
            src, dst = (show(chunk.ids, end[row]) for end in chunk.keys)
            found = show(given, row) if given[row].is_valid else "null"
            rule = "finite" if self.negative else "finite and not negative"
            raise GraphError(
                f"The edge from {src} to {dst} has the weight {found.replace('nan', 'NaN')} in "
                f"column {self.column!r}. Weights must be {rule}: fill them in, or filter such "
                "edges out."
            )
        return replace(chunk, columns={"weight": weights})


class Algorithm(ArrayProgram):
    """An array program that reads no column of the graph but ``edge.weight``.

    With ``loops_once``, a loop in an undirected graph is one edge, and not one in each direction.
    """

    def __init__(
        self, *, weights: Weights | None = None, loops_once: bool = False, **parts: Any
    ) -> None:
        super().__init__(**parts)
        self.weights, self.loops_once = weights, loops_once

    def view(self, shape: Shape) -> View:
        both_ways = "undirected" if self.loops_once else "all"
        return View(
            self.direction if shape.directed else both_ways,
            shape.directed,
            edge_columns=() if self.weights is None else (self.weights.column,),
            refine=self.weights,
        )
