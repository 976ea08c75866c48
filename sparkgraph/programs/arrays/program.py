"""Programs of NumPy functions, each of which sees many vertices or edges at once."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from pyspark.sql import DataFrame
from pyspark.sql.types import StructField

from sparkgraph.arguments import require_column
from sparkgraph.engine.blocks.view import View
from sparkgraph.engine.bsp.kernel import Kernel
from sparkgraph.engine.ingest.inputs import Inputs
from sparkgraph.engine.loop import Rules, Totals
from sparkgraph.errors import ArgumentError
from sparkgraph.programs import vertex_sets
from sparkgraph.programs.aggregators import Aggregator
from sparkgraph.programs.arrays.kernel import ArrayKernel
from sparkgraph.programs.base import (
    Active,
    BlockProgram,
    Direction,
    Shape,
    State,
    require_functions,
    scatter_arguments,
)
from sparkgraph.programs.combine import require_combiner
from sparkgraph.programs.sources import Sources
from sparkgraph.result import Result
from sparkgraph.values.conversion import is_plain


class ArrayProgram(BlockProgram):
    """A program of NumPy functions over a block's arrays: the fastest kind.

    ``v`` has an array for each state column and vertex column, ``id``, ``out_degree``,
    ``in_degree`` and ``position``, which is the id's rank among all ids. ``v.superstep`` and
    ``v.vertex_count`` are numbers, and ``v.totals`` holds the aggregates. ``edge`` has the edge
    columns, ``src``, ``dst`` and ``neighbor``. A column of arrays of numbers has two dimensions.
    A function may be called for any subset of the vertices, so it must treat each entry by itself.

    Args:
        initial: ``initial(v)`` gives the state: a dict of arrays, or of one value for all.
        scatter: ``scatter(v, edge)`` gives the message for each edge, with ``v`` as its sender.
            ``scatter(v)`` gives one for each vertex, for all its edges, and is faster. A message
            is an array or a tuple of arrays. Masked entries are not sent. ``Message`` sends to
            any position. An id in its place is an error.
        combine: A NumPy ufunc such as ``np.add`` or ``np.minimum``. Minimum and maximum compare
            tuples field by field, as Python does; the others combine each field by itself.
        gather: ``gather(v, message)`` gives the state columns that it updates. With
            ``active="all"``, a vertex without messages gets the neutral one, such as 0 for a sum
            and infinity for a minimum, and ``v.has_mail`` is false.
        direction: Follow edges "out", "in", or "all" for both.
        active: With "changed", only changed vertices send and only recipients gather.
        aggregators: By name, such as ``{"largest": Max(lambda v: v.rank)}``.
        until: ``until(totals)`` ends the run when it is true after a superstep.
        changed: ``changed(old, new)`` says which vertices count as changed.
        result: ``result(v)`` gives the result's columns, by default the state. Masked is null.
        references: The result columns that hold values of ``v.position``. They come back as ids.
        sources: An id, a list of ids, a dict of weights by id, a DataFrame with ``id``, or a
            Column that picks vertices. Only these send in superstep 1, unless all are active.
            ``v.source`` is each one's share, and 0 for other vertices.
        vertex_columns: The vertex columns that the program reads, if not all are worth moving.
        edge_columns: Likewise for the edges.

    Example:
        >>> smallest = sg.ArrayProgram(
        ...     initial=lambda v: {"label": v.position},
        ...     scatter=lambda v: v.label,
        ...     combine=np.minimum,
        ...     gather=lambda v, offer: {"label": np.minimum(v.label, offer)},
        ...     references=["label"],
        ... )
        >>> sg.testing.run(smallest, [("a", "b")]).vertices
        {'a': Row(label='a'), 'b': Row(label='a')}
    """

    def __init__(
        self,
        *,
        initial: Callable[[Any], State],
        scatter: Callable[..., Any],
        combine: np.ufunc,
        gather: Callable[[Any, Any], State],
        direction: Direction = "out",
        active: Active = "changed",
        aggregators: Mapping[str, Aggregator] | None = None,
        until: Callable[[Totals], bool] | None = None,
        changed: Callable[[Any, Any], Any] | None = None,
        result: Callable[[Any], State] | None = None,
        references: Sequence[str] = (),
        sources: Any = None,
        vertex_columns: Sequence[str] | None = None,
        edge_columns: Sequence[str] | None = None,
    ) -> None:
        super().__init__(direction, active, aggregators, until)
        require_functions(initial=initial, scatter=scatter, gather=gather)
        require_functions(changed=changed, result=result, optional=True)
        require_combiner(combine)
        for name, aggregator in self.aggregators.items():
            if not isinstance(aggregator, Aggregator) or aggregator.of is None:
                raise ArgumentError(
                    f"Aggregator {name!r} must say what to aggregate, as in Sum(lambda v: v.rank)."
                )
        self.initial, self.scatter, self.combine, self.gather = initial, scatter, combine, gather
        self.per_edge = scatter_arguments(scatter, most=2) == 2
        self.changed, self.result = changed, result
        self.references, self.sources = _names(references), sources
        self.vertex_columns, self.edge_columns = vertex_columns, edge_columns

    def view(self, shape: Shape) -> View:
        """The part of a graph that this program needs."""
        return View(
            self.direction_in(shape),
            shape.directed,
            wanted_columns(self.vertex_columns, shape.vertices.fields[1:], "vertices"),
            wanted_columns(self.edge_columns, shape.edges.fields[2:], "edges"),
            neighbor_ids=True,
        )

    def kernel(self, shape: Shape) -> Kernel:
        id_type = shape.vertices["id"].dataType
        sources = None if self.sources is None else Sources.of(self.sources, id_type)
        return ArrayKernel(self, vertex_sets.with_marks(self.view(shape), [sources]), sources)

    def execute(self, inputs: Inputs, shape: Shape, rules: Rules) -> Result[DataFrame]:
        if self.sources is None:
            return super().execute(inputs, shape, rules)
        known = copy.copy(self)
        known.sources = vertex_sets.evaluated(inputs, self.sources)
        with vertex_sets.marked(inputs, [known.sources]) as marked:
            return BlockProgram.execute(known, marked, shape, rules)


def _names(names: Sequence[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)


def wanted_columns(
    wanted: Sequence[str] | None, fields: list[StructField], owner: str
) -> tuple[str, ...]:
    """The columns that a program names, or else all whose values can pass through Python."""
    if wanted is None:
        return tuple(field.name for field in fields if is_plain(field.dataType))
    return tuple(require_column(name, [f.name for f in fields], owner) for name in _names(wanted))
