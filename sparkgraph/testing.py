"""Helpers for testing your own programs: a quick session, tiny graphs, and runs without Spark.

For the ``spark`` fixture, put ``pytest_plugins = ["sparkgraph.testing"]`` in ``conftest.py``.
"""

from __future__ import annotations

import importlib.util
import os
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from pyspark.sql import Row, SparkSession

from sparkgraph.arguments import require_count
from sparkgraph.errors import ArgumentError
from sparkgraph.graph import Graph
from sparkgraph.in_process.classes import run_computation, run_scatter_gather
from sparkgraph.in_process.tiny import Tiny as _Tiny
from sparkgraph.in_process.tiny import columns_of as _columns
from sparkgraph.in_process.tiny import iterate as _iterate
from sparkgraph.programs.base import BlockProgram
from sparkgraph.programs.classes.computations.program import VertexCentric
from sparkgraph.programs.classes.program import ScatterGather
from sparkgraph.programs.operators.public.algorithm import Algorithm
from sparkgraph.result import Result
from sparkgraph.session.local_frames import local_frame
from sparkgraph.settings import Settings

__all__ = ["graph", "local_session", "run"]


def local_session(cores: int = 2) -> SparkSession:
    """A local session that is quick on tiny data, or the session that is already running."""
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    return (
        SparkSession.getActiveSession()
        or SparkSession.builder.master(f"local[{cores}]")
        .config("spark.ui.enabled", "false")
        .config("spark.ui.showConsoleProgress", "false")
        .config("spark.driver.host", "127.0.0.1")
        .config("spark.sql.shuffle.partitions", str(cores))
        .getOrCreate()
    )


if importlib.util.find_spec("pytest"):
    import pytest

    @pytest.fixture(scope="session")
    def spark() -> Iterator[SparkSession]:
        """One :func:`local_session` for the whole test run."""
        running = SparkSession.getActiveSession()
        session = local_session()
        yield session
        if running is None:
            session.stop()


def graph(
    spark: SparkSession,
    edges: Iterable[Sequence[Any]],
    vertices: Iterable[Any] | Mapping[Any, Any] = (),
    *,
    directed: bool = True,
    blocks: int | None = None,
) -> Graph:
    """A graph from a few tuples.

    Args:
        spark: The session.
        edges: Tuples of ``src`` and ``dst``, or of those and a ``weight``.
        vertices: Ids to add to the edges' ends. A dict by id also gives each a column ``value``,
            or several columns if its values are dicts.
        directed: As for ``Graph``.
        blocks: As for ``Settings``.

    Example:
        >>> sg.testing.graph(spark, [("a", "b", 2.5)], ["c"]).vertex_count
        3
    """
    tiny = _Tiny.of(edges, vertices)
    vertex_frame, edge_frame = (local_frame(spark, table) for table in (tiny.vertices, tiny.edges))
    return Graph(vertex_frame, edge_frame, directed=directed, settings=Settings(blocks=blocks))


def run(
    program: BlockProgram | ScatterGather | VertexCentric,
    edges: Iterable[Sequence[Any]],
    values: Iterable[Any] | Mapping[Any, Any] = (),
    *,
    directed: bool = True,
    blocks: int = 2,
    supersteps: int | None = None,
    max_supersteps: int | None = None,
) -> Result[Any]:
    """Run a program in this process, with no JVM, so that breakpoints in it work.

    It runs on the engine's own blocks: two by default, to show up code that assumes there is one.

    Args:
        program: A ``ScatterGather``, a ``VertexCentric``, an ``ArrayProgram`` or an ``Algorithm``.
        edges: As for :func:`graph`. The third entry is ``edge.value`` or ``edge.weight``.
        values: Initial values by id. They take the place of a class program's ``initial``, and an
            ``ArrayProgram`` reads them as :func:`graph` lays them out. For a ``VertexCentric``
            with ``initially``, these ids are the vertices that exist at the start.
        directed: As for ``Graph``.
        blocks: How many blocks to run on.
        supersteps: As for ``Graph.run``.
        max_supersteps: As for ``Graph.run``.

    Returns:
        A result whose ``vertices`` is a dict by id: of values, or of an array program's Rows.
        For an ``Algorithm``, whose rows need not be vertices, it is a list of Rows.
        A ``VertexCentric``'s ``edges`` are a list of tuples, in the order of their sources.

    Example:
        >>> from sparkgraph.gelly import ConnectedComponents
        >>> sg.testing.run(ConnectedComponents(), [(1, 2), (3, 4)]).vertices
        {1: 1, 2: 1, 3: 3, 4: 3}
    """
    require_count("blocks", blocks, least=1, optional=False)
    if not isinstance(program, BlockProgram | ScatterGather | VertexCentric):
        raise ArgumentError(
            "Only a VertexCentric, a ScatterGather, an ArrayProgram or an Algorithm runs without "
            f"Spark, not {program!r}. Run a Program on sparkgraph.testing.graph(spark, edges)."
        )
    rules = program.rules(supersteps=supersteps, max_supersteps=max_supersteps)
    if isinstance(program, ScatterGather):
        return run_scatter_gather(program, edges, values, directed, blocks, rules)
    if isinstance(program, VertexCentric):
        return run_computation(program, edges, values, directed, blocks, rules)
    tiny = _Tiny.of(edges, values)
    kernel = program.kernel(tiny.shape(directed))
    steps, progress = _iterate(tiny.supersteps(kernel, blocks), kernel, rules)
    table = steps.finish().table()
    if isinstance(program, Algorithm):
        return progress.result(list(map(Row(*table.column_names), *_columns(table))), rules)
    names, *columns = _columns(table)
    row = Row(*table.column_names[1:])
    return progress.result(
        {name: row(*(c[i] for c in columns)) for i, name in enumerate(names)}, rules
    )
