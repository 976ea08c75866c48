"""A graph whose edges a program computes from its vertices."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import StructType

from sparkgraph.engine.bsp import runner
from sparkgraph.engine.bsp.results import Finished
from sparkgraph.engine.ingest.guards import Guard
from sparkgraph.engine.ingest.inputs import Inputs
from sparkgraph.engine.state.store import Store
from sparkgraph.graph.core import Graph
from sparkgraph.programs.operators import OperatorProgram
from sparkgraph.settings import Settings

Report = Callable[[Mapping[str, Any]], None]


def with_computed_edges(
    vertices: DataFrame,
    added: Mapping[str, Column],
    program: OperatorProgram,
    settings: Settings | None,
    report: Report,
) -> Graph:
    """An undirected graph, with the program's result as its edges. ``report`` gets its aggregates.

    The program sees the ``added`` vertex columns too. It runs now, on the one evaluation of the
    vertices that the graph keeps, and again when the graph is used after it was closed.
    """
    assert program.schema is not None
    nulls = [F.lit(None).cast(each.dataType).alias(each.name) for each in program.schema]
    no_edges = vertices.sparkSession.range(0).select(nulls)
    graph = Graph(vertices, no_edges, directed=False, settings=settings)
    wide = Graph(vertices.withColumns(dict(added)), no_edges, settings=settings) if added else graph
    graph._open_inputs = partial(_open, wide._open_inputs, graph.vertex_schema, program, report)
    graph._inputs()
    return graph


def _open(
    open_wide: Callable[[Sequence[Guard]], Inputs],
    schema: StructType,
    program: OperatorProgram,
    report: Report,
    guards: Sequence[Guard],
) -> Inputs:
    wide = open_wide(guards)

    def as_edges(finished: Finished, _: Store, tasks: int) -> Inputs:
        return wide.with_result(schema, *finished.source(wide.spark, tasks))

    try:
        with wide.store.scope(durable=True) as store:  # The program's blocks serve nothing else.
            rules = program.rules(supersteps=None, max_supersteps=None)
            progress, inputs = runner.deliver(wide.within(store), program, rules, as_edges)
        report(progress.totals)
        return inputs
    except BaseException:
        wide.store.close()
        raise
