"""Programs of a scatter class and a gather class, which see one vertex at a time."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from pyspark.sql import Column, DataFrame

from sparkgraph.engine.blocks.view import View
from sparkgraph.engine.bsp import runner
from sparkgraph.engine.bsp.kernel import freeze
from sparkgraph.engine.ingest.inputs import Inputs
from sparkgraph.engine.loop import Rules, Totals
from sparkgraph.errors import ArgumentError
from sparkgraph.programs.aggregators import Aggregator
from sparkgraph.programs.base import Active, BaseProgram, Direction, Shape, require_functions
from sparkgraph.programs.classes.functions import GatherFunction, ScatterFunction
from sparkgraph.programs.classes.kernel import ClassKernel
from sparkgraph.programs.classes.messages import Combiner
from sparkgraph.programs.classes.values import Given, require_values, with_values
from sparkgraph.result import Result
from sparkgraph.values.conversion import is_frame

#: Every task gets the whole of a broadcast set, in each superstep.
MAX_BROADCAST_SET = 1_000_000

BroadcastSets = Mapping[str, DataFrame | Iterable[Any]]


class ScatterGather(BaseProgram):
    """A program in Flink Gelly's form. Its result has ``id`` and a ``value`` of ``initial``'s type.

    Args:
        scatter: A :class:`ScatterFunction`.
        gather: A :class:`GatherFunction`.
        initial: Each vertex's first value: a Column over the vertices, the name of one of their
            columns, or a number for all.
        edge_value: ``edge.value``: a Column over the edges, or the name of one of their columns.
        combiner: Makes one message of two for the same vertex, which then gets just one. It must
            be associative and commutative. It shrinks the shuffle between blocks.
        direction: Follow edges "out", "in", or "all" for both.
        active: With "changed", only vertices whose value was set send, and only recipients gather.
        aggregators: By name, such as ``{"moved": Sum()}``.
        until: ``until(totals)`` ends the run when it is true after a superstep.
        broadcast_sets: Collections or DataFrames by name, for both functions, of up to a million
            elements each. A DataFrame gives its Rows, or its values if it has one column.
        scatter_sets: Broadcast sets that only the scatter function sees.
        gather_sets: Broadcast sets that only the gather function sees.

    Example:
        >>> class Greet(sg.ScatterFunction):
        ...     def send_messages(self, vertex):
        ...         self.send_message_to_all_neighbors(1)
        >>> class Count(sg.GatherFunction):
        ...     def update_vertex(self, vertex, messages):
        ...         self.set_new_vertex_value(sum(messages))
        >>> in_degree = sg.ScatterGather(Greet(), Count(), initial=0)
        >>> sg.testing.run(in_degree, [(1, 3), (2, 3)], supersteps=1).vertices
        {1: 0, 2: 0, 3: 2}
    """

    #: Lets a ready-made program derive a vertex's first value from its id and ``initial``.
    _first_value: Callable[[Any, Any], Any] | None = None

    def __init__(
        self,
        scatter: ScatterFunction[Any, Any, Any, Any],
        gather: GatherFunction[Any, Any, Any],
        *,
        initial: Column | str | float = "value",
        edge_value: Column | str | None = None,
        combiner: Callable[[Any, Any], Any] | None = None,
        direction: Direction = "out",
        active: Active = "changed",
        aggregators: Mapping[str, Aggregator] | None = None,
        until: Callable[[Totals], bool] | None = None,
        broadcast_sets: BroadcastSets | None = None,
        scatter_sets: BroadcastSets | None = None,
        gather_sets: BroadcastSets | None = None,
    ) -> None:
        super().__init__(direction, active, aggregators, until)
        for name, given, kind in (
            ("scatter", scatter, ScatterFunction),
            ("gather", gather, GatherFunction),
        ):
            if not isinstance(given, kind):
                raise ArgumentError(
                    f"{name} must be an instance of a {kind.__name__}, not {given!r}."
                )
        require_values(initial, edge_value)
        require_functions(combiner=combiner, optional=True)
        for name, aggregator in self.aggregators.items():
            if not isinstance(aggregator, Aggregator) or aggregator.of is not None:
                raise ArgumentError(
                    f"Aggregator {name!r} must be one such as Sum(), with no function of v: the "
                    "scatter and gather functions contribute through get_iteration_aggregator."
                )
        self.scatter, self.gather, self.combiner = scatter, gather, combiner
        self.initial, self.edge_value = initial, edge_value
        self._sets = [
            _materialized(each or {}) for each in (broadcast_sets, scatter_sets, gather_sets)
        ]

    def kernel_for(self, view: View, values: Given = None) -> ClassKernel:
        freeze(self.scatter, f"The scatter function {type(self.scatter).__name__}")
        freeze(self.gather, f"The gather function {type(self.gather).__name__}")
        freeze(
            (self.combiner, self.aggregators, self.until), "The combiner, an aggregator or until"
        )
        both, scatter, gather = (
            {n: _collect(n, s) for n, s in sets.items()} for sets in self._sets
        )
        return ClassKernel(
            view,
            self.scatter,
            self.gather,
            None if self.combiner is None else Combiner(self.combiner),
            self.active == "all",
            self.aggregators,
            both | scatter,
            both | gather,
            self._first_value,
            values,
        )

    def execute(self, inputs: Inputs, shape: Shape, rules: Rules) -> Result[DataFrame]:
        view = View(self.direction_in(shape), shape.directed)
        with with_values(inputs, view, self.initial, self.edge_value) as (valued, view, given):
            return runner.run(valued, self.kernel_for(view, given), rules)


def _materialized(sets: BroadcastSets) -> dict[str, Any]:
    """Broadcast sets with iterables read into tuples, since an iterator would serve one run."""
    for name, given in sets.items():
        if not is_frame(given) and (
            isinstance(given, str | Mapping) or not isinstance(given, Iterable)
        ):
            raise ArgumentError(
                f"Broadcast set {name!r} must be a DataFrame or a collection, not a "
                f"{type(given).__name__}. Of a dict, pass its items()."
            )
    return {
        name: given if is_frame(given) else tuple(itertools.islice(given, MAX_BROADCAST_SET + 1))  # type: ignore[arg-type]
        for name, given in sets.items()
    }


def _collect(name: str, given: Any) -> Sequence[Any]:
    elements = given
    if is_frame(given):
        rows = given.limit(MAX_BROADCAST_SET + 1).collect()
        elements = tuple(row[0] for row in rows) if len(given.columns) == 1 else tuple(rows)
    if len(elements) > MAX_BROADCAST_SET:
        raise ArgumentError(
            f"Broadcast set {name!r} has more than {MAX_BROADCAST_SET:,} elements. Join such data "
            "to the vertices or the edges."
        )
    return tuple(elements)
