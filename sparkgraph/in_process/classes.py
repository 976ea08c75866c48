"""Runs programs of classes in this process, where their values stay Python objects."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from pyspark.sql.types import StringType

from sparkgraph.arguments import require_column
from sparkgraph.engine.blocks.block import Block
from sparkgraph.engine.blocks.view import View
from sparkgraph.engine.bsp.supersteps import BlockSupersteps
from sparkgraph.engine.checks import EDGE_KEYS
from sparkgraph.engine.loop import Rules
from sparkgraph.engine.shuffle.records import Kind
from sparkgraph.engine.shuffle.stages import entries_of
from sparkgraph.errors import ArgumentError
from sparkgraph.in_process.tiny import Tiny, iterate
from sparkgraph.programs.classes.computations.program import Run, VertexCentric
from sparkgraph.programs.classes.computations.results import as_text
from sparkgraph.programs.classes.computations.value_types import ZEROS
from sparkgraph.programs.classes.program import ScatterGather
from sparkgraph.result import Result
from sparkgraph.values import ids
from sparkgraph.values.conversion import to_python

Edges = Iterable[Sequence[Any]]
Values = Iterable[Any] | Mapping[Any, Any]


def run_scatter_gather(
    program: ScatterGather, edges: Edges, values: Values, directed: bool, blocks: int, rules: Rules
) -> Result[dict[Any, Any]]:
    tiny = Tiny.of(edges, list(values))
    first = {name: _initial(program, name, values) for name in tiny.ids()}
    kernel = program.kernel_for(_view(program, tiny, directed), first)
    steps, progress = iterate(tiny.supersteps(kernel, blocks), kernel, rules)
    vertices: dict[Any, Any] = {}
    for block, state in _states(steps):
        vertices.update(zip(to_python(block.ids), state.values, strict=True))
    return progress.result(vertices, rules)


def run_computation(
    program: VertexCentric, edges: Edges, values: Values, directed: bool, blocks: int, rules: Rules
) -> Result[dict[Any, Any]]:
    tiny = Tiny.of(edges, listed := list(values))
    existing = tiny.ids() if program.initially is None else tiny.ids()[: len(set(listed))]
    first = {name: _initial(program, name, values) for name in existing}
    run, view = Run(program, rules), _view(program, tiny, directed)
    zero = _zero([*first.values(), None if isinstance(program.initial, str) else program.initial])
    kernel = run.kernel(view, dict.fromkeys(tiny.ids()) | first, set(existing), zero)
    steps, progress = iterate(tiny.supersteps(kernel, blocks), kernel, run.rules)
    vertices: dict[Any, Any] = {}
    rows: list[tuple[Any, ...]] = []
    for block, partition in _states(steps):
        named = partition.all_ids(block)
        slots = np.argsort(ids.rank(named)[0])
        slots = slots[partition.exists[slots]]
        vertices.update(
            zip(to_python(named.take(slots)), partition.values.take(slots), strict=True)
        )
        sources, *others = partition.edge_rows(block, slots)
        columns = [to_python(named.take(sources)), *others]
        rows += zip(*columns[: 2 if program.edge_value is None else 3], strict=True)
    if program.value_type in ("string", StringType()):
        vertices = {name: as_text(value) for name, value in vertices.items()}
    return run.result(progress, vertices, lambda: rows)


def _view(program: ScatterGather | VertexCentric, tiny: Tiny, directed: bool) -> View:
    weighted = "weight" in tiny.edges.column_names
    if program.edge_value is not None and len(tiny.edges) and not weighted:
        require_column("weight", EDGE_KEYS, "edges")
    return View(
        program.direction_in(tiny.shape(directed)),
        directed,
        edge_columns=("weight",) if weighted and program.edge_value is not None else (),
        neighbor_ids=True,
    )


def _initial(program: ScatterGather | VertexCentric, name: Any, values: Values) -> Any:
    if isinstance(values, Mapping) and name in values:
        return values[name]
    if isinstance(program.initial, int | float):
        return program.initial
    if isinstance(program.initial, str) and program.initial == "id":
        return name
    raise ArgumentError(
        f"Vertex {name!r} has no initial value. Without Spark, pass one for each vertex in values."
    )


def _zero(values: Iterable[Any]) -> Any:
    """What a created vertex would get on Spark, if the vertices had such values."""
    return next((type(each)() for each in values if type(each) in ZEROS.values()), None)


def _states(steps: BlockSupersteps) -> Iterator[tuple[Block, Any]]:
    """Each block with its state after the run."""
    states = entries_of(steps.output.records.select(kind=[Kind.STATE]))
    return ((steps.block(state.block), state.value) for state in states)
