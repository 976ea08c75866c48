"""The program that runs an algorithm which is written on operators."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql.types import StructType

from sparkgraph.engine.blocks.block import Block
from sparkgraph.engine.blocks.view import View
from sparkgraph.engine.bsp.kernel import Gathered, Kernel, Scattered, Step
from sparkgraph.engine.bsp.supersteps import BlockSupersteps
from sparkgraph.engine.ingest.inputs import Inputs
from sparkgraph.engine.loop import Progress, Rules, Totals
from sparkgraph.programs import vertex_sets
from sparkgraph.programs.base import BlockProgram, Shape
from sparkgraph.programs.operators.lazy import Call
from sparkgraph.programs.operators.operators import Operators
from sparkgraph.programs.operators.run import BLOCK, CHANNELS, PLACE, Channels, Pause, Run
from sparkgraph.programs.operators.subgraph import Subgraph
from sparkgraph.programs.sources import Sources
from sparkgraph.result import Result
from sparkgraph.values import threads
from sparkgraph.values.conversion import from_numpy

#: What an algorithm gives: its result's columns by row, in NumPy or Arrow. Masked is null.
Columns = dict[str, Any]


@dataclass
class _State:
    """A block's variables, and what it has yet to send or to give as its result."""

    variables: dict[int, Any] = field(default_factory=dict)
    outbox: dict[int, Any] = field(default_factory=dict)
    result: Columns | None = None


class CallKernel(Kernel):
    """Makes in each block the calls that an algorithm has recorded for a superstep."""

    starts_empty = True

    def needs_block(self, step: Step | None) -> bool:
        return step is not None and any(BLOCK in call.reads for call in step.totals["calls"])

    def start(self, block: Block) -> Gathered:
        return Gathered(_State())

    def scatter(self, block: Block, state: _State, step: Step) -> Scattered:
        outbox, state.outbox = state.outbox, {}
        return Scattered({number: (block.number, batch) for number, batch in outbox.items()})

    def gather(self, block: Block, state: _State, batches: Sequence[Any], step: Step) -> Gathered:
        channels, subgraph = Channels(dict(batches), step.totals["totals"]), Subgraph(block)
        state.variables |= {BLOCK: subgraph, PLACE: subgraph, CHANNELS: channels}
        with threads.allowed(self.cores if subgraph.blocks == 1 else 1):
            _run(step.totals["calls"], state.variables, step.totals["kept"])
        state.outbox, state.result = channels.outbox, channels.result
        return Gathered(state, int(channels.active), channels.partials)

    @np.errstate(over="ignore")  # The algorithms look for infinite sums themselves.
    def merge(self, partials: Iterable[Totals]) -> Totals:
        totals: Totals = {}
        for partial in partials:
            for name, (merge, value) in partial.items():
                totals[name] = merge(totals[name], value) if name in totals else value
        return totals

    def finish(self, block: Block, state: _State) -> dict[str, pa.Array]:
        columns = (state.result or {}).items()
        return {name: from_numpy(c) if isinstance(c, np.ndarray) else c for name, c in columns}


@dataclass(eq=False)
class OperatorProgram(BlockProgram, CallKernel):
    """Runs ``algorithm(operators)``: on the driver, or, for a lone block, inside its task.

    ``sets`` are the sets of vertices that it looks for in its blocks. The other fields are
    as in a :class:`~sparkgraph.engine.bsp.kernel.Kernel`.
    """

    algorithm: Callable[[Operators], Columns]
    view: View = field(default_factory=View)
    references: tuple[str, ...] = ()
    schema: StructType | None = None
    edge_bytes: int = 0
    vertex_bytes: int = 0
    mirror_bytes: int = 0
    passes: float = 0
    spreads_hubs: bool = True
    resumable: bool = True
    sets: Sequence[Sources | None] = ()

    def with_vertices(self, vertices: DataFrame) -> BlockProgram:
        """The same on other vertices than the graph's: ``id`` and the view's vertex columns."""
        return _WithVertices(self, vertices)

    def rules(self, *, supersteps: int | None, max_supersteps: int | None) -> Rules:
        return Rules(master=self._drive)

    def kernel(self, shape: Shape) -> Kernel:
        return self

    def execute(self, inputs: Inputs, shape: Shape, rules: Rules) -> Result[DataFrame]:
        program = replace(self, view=vertex_sets.with_marks(self.view, self.sets))
        with vertex_sets.marked(inputs, self.sets) as marked:
            return BlockProgram.execute(
                program, marked, shape, replace(rules, master=program._drive)
            )

    def _drive(self, steps: BlockSupersteps, progress: Progress, deadline: float) -> None:
        drive(self.algorithm, steps, progress, deadline, self.room, self.cores)


def drive(
    algorithm: Callable[[Operators], Any],
    steps: BlockSupersteps,
    progress: Progress,
    deadline: float,
    room: int = 0,
    cores: int = 1,
) -> None:
    """Call an algorithm, until it returns or pauses at the first round's end after the deadline."""
    with suppress(Pause):
        run = Run(steps, progress, deadline, room, cores)
        run.finish(algorithm(Operators(run)))
        progress.done = progress.converged = True
        progress.notes = None


def _run(calls: Sequence[Call], variables: dict[int, Any], kept: set[int]) -> None:
    """Make the calls, and free each variable that is not to be kept after its last use."""
    last_use = {key: call for call in calls for key in (*call.reads, call.key)}
    kept = {key for key in kept if key >= 0}
    for key in variables.keys() - kept - last_use.keys():
        del variables[key]
    for call in calls:
        call.run(variables)
        for key in {*call.reads, call.key} - kept:
            if last_use[key] is call:
                del variables[key]


class _WithVertices(BlockProgram):
    def __init__(self, program: OperatorProgram, vertices: DataFrame) -> None:
        self.program, self.vertices = program, vertices

    def rules(self, **limits: int | None) -> Rules:
        return self.program.rules(**limits)

    def kernel(self, shape: Shape) -> Kernel:
        return self.program

    def execute(self, inputs: Inputs, shape: Shape, rules: Rules) -> Result[DataFrame]:
        with inputs.store.scope(durable=True) as store:
            return self.program.execute(inputs.with_vertices(self.vertices, store), shape, rules)
