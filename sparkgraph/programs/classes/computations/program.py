"""Programs in Giraph's form: a computation, a master, and the options of their run."""

from __future__ import annotations

import functools
import logging
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from typing import Any, TypeVar

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from sparkgraph.arguments import require_choice
from sparkgraph.engine.blocks.view import View
from sparkgraph.engine.bsp import runner
from sparkgraph.engine.bsp.kernel import freeze
from sparkgraph.engine.ingest.inputs import Inputs
from sparkgraph.engine.loop import Progress, Rules, during
from sparkgraph.errors import ArgumentError
from sparkgraph.programs.base import BaseProgram, Shape
from sparkgraph.programs.classes.computations import value_types
from sparkgraph.programs.classes.computations.computation import Computation, WorkerContext
from sparkgraph.programs.classes.computations.context import Conf, DriverContext, Globals
from sparkgraph.programs.classes.computations.kernel import ComputeKernel
from sparkgraph.programs.classes.computations.master import MasterCompute, MasterState
from sparkgraph.programs.classes.computations.reducers import as_combiner, fresh, require_kind
from sparkgraph.programs.classes.computations.results import ResultRows, loaded_edges
from sparkgraph.programs.classes.computations.supersteps import MasterLoop, Notes
from sparkgraph.programs.classes.context import attach
from sparkgraph.programs.classes.values import Given, require_values, vertex_column, with_values
from sparkgraph.result import Result
from sparkgraph.values.conversion import is_column

log = logging.getLogger("sparkgraph")

Vertices = TypeVar("Vertices")


class VertexCentric(BaseProgram):
    """A program in Giraph's form. Its result has the ``vertices`` that remain, and ``edges``.

    The vertices have ``id`` and ``value``. The edges have ``src``, ``dst`` and their value, under
    the name of its column, or as ``value`` for a Column. They include those whose target is no
    vertex. An undirected graph's edge is two edges here, one that leaves each end.

    Args:
        computation: A :class:`Computation`, as a class or an instance.
        initial: Each vertex's first value: a Column over the vertices, the name of one of their
            columns, or a number for all.
        master: A :class:`MasterCompute`, as a class or an instance.
        create_on_message: Whether a message creates a missing vertex. If not, it is dropped.
        edge_value: The edges' values: a Column over the edges, or the name of one of their columns.
        combiner: A :class:`MessageCombiner`, a function of two messages, or an aggregator such as
            ``Sum()``. A vertex then gets at most one message.
        worker_context: A :class:`WorkerContext`, as a class or an instance.
        conf: The mapping that ``get_conf()`` gives.
        default_value: The value of a vertex that a message or an added edge creates, or a function
            without arguments that makes it. By default the 0, false or empty of ``initial``'s type.
        value_type: The type of the result's ``value``, as a Spark type or a DDL string, if it is
            not that of ``initial``. With "string", each value is turned to text by ``str``.
        initially: A boolean Column over the vertices, or the name of one. Those for which it is
            false or null do not exist at the start, and neither do the edges that leave them.

    Example:
        >>> class Largest(sg.Computation):
        ...     def compute(self, vertex, messages):
        ...         if self.get_superstep() == 0 or max(messages) > vertex.value:
        ...             vertex.value = max([vertex.value, *messages])
        ...             self.send_message_to_all_edges(vertex, vertex.value)
        ...         vertex.vote_to_halt()
        >>> sg.testing.run(sg.VertexCentric(Largest, initial="id"), [(3, 1), (1, 2)]).vertices
        {1: 3, 2: 3, 3: 3}
    """

    def __init__(
        self,
        computation: type[Computation[Any, Any, Any, Any]] | Computation[Any, Any, Any, Any],
        *,
        initial: Column | str | float = "value",
        master: type[MasterCompute] | MasterCompute | None = None,
        create_on_message: bool = True,
        edge_value: Column | str | None = None,
        combiner: Any = None,
        worker_context: type[WorkerContext] | WorkerContext | None = None,
        conf: Mapping[str, Any] | None = None,
        default_value: Any = None,
        value_type: T.DataType | str | None = None,
        initially: Column | str | None = None,
    ) -> None:
        super().__init__()
        self.computation, self.master = computation, MasterCompute if master is None else master
        self.worker_context = WorkerContext if worker_context is None else worker_context
        require_kind("computation", computation, Computation)
        require_kind("master", self.master, MasterCompute)
        require_kind("worker_context", self.worker_context, WorkerContext)
        require_values(initial, edge_value)
        require_choice("create_on_message", create_on_message, (True, False))
        as_combiner(combiner)
        if not isinstance(conf, Mapping | None):
            raise ArgumentError(f"conf must be a dict, not {conf!r}.")
        if not isinstance(value_type, T.DataType | str | None):
            raise ArgumentError(f"value_type must be a Spark type or DDL, not {value_type!r}.")
        if not (isinstance(initially, str | None) or is_column(initially)):
            raise ArgumentError(f"initially must be a Column or its name, not {initially!r}.")
        self.initial, self.edge_value, self.initially = initial, edge_value, initially
        self.create_on_message, self.combiner = create_on_message, combiner
        self.default_value, self.value_type = default_value, value_type
        self.conf = Conf(conf or {})

    def execute(self, inputs: Inputs, shape: Shape, rules: Rules) -> Result[DataFrame]:
        initial = self.initial
        first = vertex_column(initial, inputs)
        first_type = value_types.of_column(inputs.spark, shape.vertices, first)
        if self.initially is not None:
            exists = vertex_column(self.initially, inputs)
            value_types.require_boolean(value_types.of_column(inputs.spark, shape.vertices, exists))
            initial = F.struct(first.alias("value"), exists.alias("exists"))
        rows = self._result_rows(inputs, shape, first_type)
        run = Run(self, rules)
        view = View(self.direction_in(shape), shape.directed)
        with with_values(inputs, view, initial, self.edge_value) as (valued, view, given):
            zero = value_types.zero_of(first_type)
            kernel = run.kernel(view, given, self.initially is not None, zero, rows)
            progress, frame = runner.complete(valued, kernel, run.rules)
        value = view.edge_columns[0] if isinstance(self.edge_value, str) else self.edge_value
        loaded = loaded_edges(inputs, value, shape.directed)
        edited = frame if progress.notes.is_edited else None
        return run.result(progress, rows.vertices(frame), lambda: rows.edges(loaded(), edited))

    def _result_rows(self, inputs: Inputs, shape: Shape, first_type: T.DataType) -> ResultRows:
        edge = value_types.of_edges(inputs.spark, shape.edges, self.edge_value)
        if self.value_type is None:
            return ResultRows(inputs.id_type, first_type, "initial", edge)
        kind = value_types.parse(inputs.spark, self.value_type)
        return ResultRows(inputs.id_type, kind, "value_type", edge)


class Run:
    """One run of a program, on the driver: it initializes copies of the master and the context."""

    def __init__(self, program: VertexCentric, rules: Rules) -> None:
        for name in ("computation", "master", "worker_context", "combiner", "conf"):
            freeze(getattr(program, name), f"The {name}")
        first = Globals(computation=program.computation, outgoing=as_combiner(program.combiner))
        state = MasterState(first, program.conf, program.combiner)
        master: MasterCompute = attach(fresh(program.master), state)
        with during("the master's initialize"):
            master.initialize()
        state.totals |= first.aggregates
        (notes := Notes(master, state)).require_picklable()
        self._program, self.rules = program, replace(rules, master=MasterLoop(notes))
        self._worker: WorkerContext = fresh(program.worker_context)
        self._call_worker("pre_application", first)
        freeze(self._worker, f"The worker context {type(self._worker).__name__}")

    def _call_worker(self, hook: str, shared: Globals) -> None:
        attach(self._worker, DriverContext(shared, self._program.conf))
        with during(hook):
            getattr(self._worker, hook)()
        del vars(self._worker)["_sparkgraph"]

    def kernel(
        self,
        view: View,
        given: Given,
        initially: Collection[Any] | bool,
        zero: Any,
        rows: ResultRows | None = None,
    ) -> ComputeKernel:
        """The kernel for this run. A created vertex gets ``zero``, or the program's default."""
        program = self._program
        default = zero if program.default_value is None else program.default_value
        options = program.create_on_message, program.edge_value is not None
        return ComputeKernel(
            view, given, initially, default, *options, self._worker, program.conf, rows
        )

    def result(
        self, progress: Progress, vertices: Vertices, edges: Callable[[], Any]
    ) -> Result[Vertices]:
        master, state = progress.notes.master, progress.notes.state
        if state.ignored_requests:
            log.warning(
                "Ignored requests to add a vertex that existed: %d",
                state.ignored_requests,
            )
        totals = {name: state.totals[name] for name in state.aggregators}
        self._call_worker("post_application", replace(state.globals, aggregates=totals))
        history = tuple(replace(each, number=each.number - 1) for each in progress.history)
        result = Result(
            vertices,
            progress.count,
            progress.converged,
            progress.totals,
            history,
            None if self._program.master is MasterCompute else master,
            None if self._program.worker_context is WorkerContext else self._worker,
        )
        return self.rules.accept(result._with_edges(functools.cache(edges)))
