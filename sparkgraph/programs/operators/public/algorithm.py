"""The program that runs a user's function on operators."""

from __future__ import annotations

import pickle
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql.types import DataType, StructField, StructType

from sparkgraph.arguments import require_choice
from sparkgraph.engine import loop
from sparkgraph.engine.blocks.block import Block
from sparkgraph.engine.blocks.view import View
from sparkgraph.engine.bsp import runner
from sparkgraph.engine.bsp.kernel import Kernel, freeze
from sparkgraph.engine.bsp.results import Finished
from sparkgraph.engine.ingest.inputs import Inputs
from sparkgraph.engine.loop import Rules
from sparkgraph.engine.state.store import Store
from sparkgraph.errors import ArgumentError, NotConverged, ProgramError
from sparkgraph.programs.arrays.program import wanted_columns
from sparkgraph.programs.base import (
    BlockProgram,
    Direction,
    Shape,
    require_distinct,
    require_functions,
)
from sparkgraph.programs.operators.operators import Operators
from sparkgraph.programs.operators.program import CallKernel, drive
from sparkgraph.programs.operators.public import row_work
from sparkgraph.programs.operators.public.block_graph import BlockGraph
from sparkgraph.programs.operators.public.lazy_array import LazyArray, recorded, rows_of
from sparkgraph.programs.operators.run import LimitReached
from sparkgraph.result import Result
from sparkgraph.values.conversion import arrow_type, spark_schema

T = TypeVar("T")


class Algorithm(BlockProgram):
    """A program that is one function with an ordinary loop, for ``Graph.run``.

    Args:
        function: ``function(g)`` gets a :class:`BlockGraph`, and returns the result's columns: a
            dict of lazy arrays of the same rows. They become the run's ``vertices``. Arrays of the
            vertices get ``id`` in front, and other rows come as they are. The function may be
            called several times in a run, and must take the same course each time.
        direction: Follow edges "out", "in", or "all" for both, as in any undirected graph. With
            "all", each edge has a row for each direction, and so a loop has two.
        simple: Whether to drop loops, and keep one edge from a vertex to each neighbour. The edges
            then have no columns.
        vertex_columns: The vertex columns that the function reads, if not all are worth moving.
        edge_columns: Likewise for the edges.

    Example:
        >>> from sparkgraph.operators import Algorithm
        >>> def followers(g):
        ...     return {"followers": g.edge_map(np.add, 1)}
        >>> graph = sg.testing.graph(spark, [("a", "c"), ("b", "c")])
        >>> sorted(map(tuple, graph.run(Algorithm(followers)).vertices.collect()))
        [('a', 0), ('b', 0), ('c', 2)]
    """

    def __init__(
        self,
        function: Callable[[BlockGraph], Mapping[str, Any]],
        *,
        direction: Direction = "out",
        simple: bool = False,
        vertex_columns: Sequence[str] | None = None,
        edge_columns: Sequence[str] | None = None,
    ) -> None:
        super().__init__(direction)
        require_functions(function=function)
        require_choice("simple", simple, (True, False))
        if simple and edge_columns:
            raise ArgumentError(
                f"simple=True merges parallel edges, so it cannot keep {edge_columns!r}. Leave it "
                "out, and merge the edges before you build the graph."
            )
        self._function, self._simple = function, simple
        self._vertex_columns, self._edge_columns = vertex_columns, () if simple else edge_columns

    def rules(self, *, supersteps: int | None, max_supersteps: int | None) -> Rules:
        """:meta private:"""
        if supersteps is not None:
            raise ArgumentError(
                f"An Algorithm has no result before its function returns, so supersteps="
                f"{supersteps!r} cannot cut it short. Count the rounds in its own loop."
            )
        master = partial(drive, partial(_call, self._function, max_supersteps))
        return _Rules(max_supersteps=max_supersteps, master=master)

    def kernel(self, shape: Shape) -> Kernel:
        """:meta private:"""
        vertices, edges = shape.vertices.fields[1:], shape.edges.fields[2:]
        view = View(
            self.direction_in(shape),
            vertex_columns=wanted_columns(self._vertex_columns, vertices, "vertices"),
            edge_columns=wanted_columns(self._edge_columns, edges, "edges"),
            simple=self._simple,
        )
        return _Kernel(view)

    def execute(self, inputs: Inputs, shape: Shape, rules: Rules) -> Result[DataFrame]:
        """:meta private:"""

        def publish(finished: Finished, store: Store, tasks: int) -> DataFrame:
            return finished.publish(store, tasks, _in_spark(finished.schema, inputs.id_type))

        progress, rows = runner.deliver(inputs, self.kernel(shape), rules, publish)
        return progress.result(rows, rules)


class _Kernel(CallKernel):
    #: Room for about a dozen arrays of the edges, and as many of the vertices.
    edge_bytes, vertex_bytes, mirror_bytes, spreads_hubs = 96, 96, 32, True

    def __init__(self, view: View) -> None:
        #: Only a simple view has its edges in the same order when the graph is read again.
        self.view, self.resumable = view, view.simple

    def during(self, phase: str, superstep: int) -> AbstractContextManager[None]:
        return loop.during("a block", superstep)

    def finish(self, block: Block, state: Any) -> pa.Table:
        return state.result


@dataclass(frozen=True)
class _Rules(Rules):
    def accept(self, result: Result[T]) -> Result[T]:
        if self.max_supersteps is not None and result.supersteps > self.max_supersteps:
            raise NotConverged(
                replace(result, vertices=None, converged=False),  # type: ignore[arg-type]
                f"The algorithm had not returned after {self.max_supersteps} supersteps, so it has "
                "no result. Raise max_supersteps, or check that its loop ends.",
            )
        return result


def _call(function: Callable[[BlockGraph], Any], limit: int | None, operators: Operators) -> Any:
    """Call a copy, so that what one call does to the function's variables misleads no later one."""
    g, operators.run.limit = BlockGraph(operators), limit
    with suppress(LimitReached):
        return _table(g, pickle.loads(freeze(function, "The program"))(g))
    return _table(g, {"id": g.ids()})  # The rules refuse it.


def _table(g: BlockGraph, columns: object) -> Any:
    if not (isinstance(columns, Mapping) and columns and all(type(n) is str for n in columns)):
        raise ProgramError(
            "An algorithm must return a dict of lazy arrays by column name, such as "
            f"{{'rank': rank}}, not {columns!r}."
        )
    if rows_of("The result", columns.values()) is g.positions._rows:
        columns = {"id": g.ids(), **columns}
    require_distinct(columns, "result's columns")
    arrays = {name: each for name, each in columns.items() if isinstance(each, LazyArray)}
    for name in (name for name, each in arrays.items() if each._positions):
        raise ProgramError(
            f"The result's column {name!r} holds positions, which could be mistaken for ids. "
            "Return g.ids(values), or values.astype(int) if you mean the numbers."
        )
    lazies = {name: each._lazy for name, each in arrays.items()}
    count = recorded(len, next(iter(arrays.values())))
    return recorded(row_work.table, g._block, count, {**columns, **lazies})


def _in_spark(schema: pa.Schema, id_type: DataType) -> StructType:
    """Ids keep their type, of which Arrow's does not tell everything."""
    kinds = zip(schema.types, spark_schema(schema).fields, strict=True)
    as_id = arrow_type(id_type)
    return StructType([StructField(f.name, id_type) if k == as_id else f for k, f in kinds])
