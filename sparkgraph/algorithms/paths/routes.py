"""Whole paths from a result of shortest paths, by pointer jumping in the tree of predecessors.

The paths can far outgrow the tree. So they are measured first, and dealt out to enough blocks.
"""

from __future__ import annotations

import math
from dataclasses import replace
from functools import partial
from operator import add
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import ArrayType, StructType

from sparkgraph.algorithms import frames
from sparkgraph.arguments import listing
from sparkgraph.errors import ArgumentError
from sparkgraph.graph import Graph, operation
from sparkgraph.programs.frames import common_type
from sparkgraph.programs.operators import Columns, OperatorProgram, Operators, Subgraph, View, local
from sparkgraph.programs.sources import Sources
from sparkgraph.programs.vertex_sets import picked
from sparkgraph.session.failures import failure, surfacing
from sparkgraph.settings import Settings
from sparkgraph.values.arrays import Array, offsets, ranges
from sparkgraph.values.conversion import is_column, is_frame, nullable, show, to_python
from sparkgraph.values.hashes import scramble

__all__ = ["routes"]

#: What a task takes for each vertex of a path, and how many copies of that vertex's id.
STEP_BYTES, ID_COPIES = 64, 3


class _TooFewBlocks(Exception):
    """The paths need as many blocks as this exception's argument."""


@operation
def routes(paths: DataFrame, targets: Any, *, settings: Settings | None = None) -> DataFrame:
    """The whole path to each target: ``id``, ``distance`` or ``depth``, and ``path``.

    ``path`` lists the ids from the source to the target, and is null where none leads.

    Args:
        paths: A result of ``shortest_paths`` or ``breadth_first_search``.
        targets: An id, a list of ids, a DataFrame with ``id``, or a Column that picks rows of
            ``paths``.
        settings: How to execute, as for a graph.

    Example:
        >>> roads = sg.testing.graph(spark, [("a", "b", 5), ("a", "c", 1), ("c", "b", 1)])
        >>> sg.routes(sg.shortest_paths(roads, "a"), "b").collect()
        [Row(id='b', distance=2.0, path=['a', 'c', 'b'])]
    """
    length = _length_column(paths.columns) if is_frame(paths) else "distance"
    if is_column(targets) and is_frame(paths):
        targets = picked(paths, targets, "target")
    paths = frames.columns_of(paths, "paths", ["id", length, "predecessor"])
    id_type = nullable(paths.schema["id"].dataType)
    if not is_frame(targets):
        named = to_python(Sources.of(targets, id_type, "target").ids)
        schema = StructType().add("id", id_type)
        targets = paths.sparkSession.createDataFrame([(each,) for each in named], schema)
    targets = frames.columns_of(targets, "targets", ["id"])
    frames.require_like_ids(targets, "targets", id_type)
    common_type({name: nullable(paths.schema[name].dataType) for name in ("id", "predecessor")})
    try:
        return _run(paths, targets, settings or Settings())
    except _TooFewBlocks as error:
        return _run(paths, targets, replace(settings or Settings(), blocks=error.args[0]))


def _length_column(columns: list[str]) -> str:
    """Whether a result has ``distance`` or ``depth``, if no column of the user's hides which."""
    lengths = [name for name in columns if name.lower() in ("distance", "depth")]
    for alike in (lengths, [name for name in columns if name.lower() == "predecessor"]):
        if len(alike) > 1:
            raise ArgumentError(
                f"paths has the columns {listing(alike)}, and only one can be the result's own. "
                "Pass the result as it was, and join other columns to the routes afterwards."
            )
    return lengths[0].lower() if lengths else "distance"


def _run(paths: DataFrame, targets: DataFrame, settings: Settings) -> DataFrame:
    """Run on a graph that lists the targets, and has an edge for each row of ``paths``.

    Blocks that the settings fix are kept to, however long the paths are.
    """
    id_type, length = nullable(paths.schema["id"].dataType), paths.schema[1]
    tree = frames.without_nan(paths, "predecessor").select(
        _id("paths").alias("src"),
        F.coalesce("predecessor", _id("paths")).alias("dst"),
        F.col(length.name).alias("length"),
        F.col("predecessor").isNotNull().cast("byte").alias("hops"),
    )
    targets = targets.select(_id("targets").alias("id"), F.lit(True).alias("target")).distinct()
    schema = StructType().add("id", id_type).add(length.name, length.dataType)
    program = OperatorProgram(
        partial(_routes, length.name, settings.blocks is None),
        View(vertex_columns=("target",), edge_columns=("length", "hops")),
        schema=schema.add("path", ArrayType(id_type)),
        vertex_bytes=64,
        spreads_hubs=False,
        resumable=False,
    )
    with surfacing(), Graph(targets, tree, missing="create", settings=settings) as graph:
        return graph.run(program).vertices


def _id(argument: str) -> Column:
    message = f"{argument} has a null id. Leave that row out."
    return F.coalesce("id", failure(ArgumentError, F.lit(message)))


def _routes(length: str, may_add_blocks: bool, g: Operators) -> Columns:
    parent, hops, targets, lengths, reached = _tree(g.block)
    root, hops = _climb(g, parent, hops, targets[reached])
    _require_rows(g.block, *g.send(np.where(reached, root[targets], g.masters[targets])))
    sizes = (hops[targets] + 1) * reached
    blocks = math.ceil(2 * _bytes_of_paths(g, sizes) / g.room)
    if may_add_blocks and blocks > g.blocks:
        raise _TooFewBlocks(blocks)
    ends, names = g.masters[targets], g.block.ids.take(targets)
    _, ends, sizes, names, lengths = g.send(_dealt(g.block, ends), ends, sizes, names, lengths)
    steps = g.lookup(g.block.ids, _walk(g, parent, ends, sizes))
    return {"id": names, length: lengths, "path": _lists(steps, sizes)}


def _climb(g: Operators, jump: Array, hops: Array, rows: Array) -> tuple[Array, Array]:
    """By row, the root and the edges on the way to it. That holds at least for the given rows."""
    for _ in range(g.vertex_count.bit_length() + 1):
        found = g.lookup((hops, jump), jump)
        further, jump = found[0], found[1]
        hops = hops + further
        if not g.iterate(further[rows] > 0):
            return jump, hops
    raise ArgumentError("The predecessors in paths go round in a circle. Pass a result as it was.")


def _walk(g: Operators, jump: Array, ends: Array, sizes: Array) -> Array:
    """The positions on paths of known sizes, path by path. Each round doubles the known part."""
    steps, stride = np.repeat(ends, sizes), 1
    while g.iterate(known := _with_step_before(sizes, stride)):
        before, jump = g.lookup(jump, steps[known]), g.lookup(jump, jump)
        steps[known - stride] = before
        stride *= 2
    return steps


def _bytes_of_paths(g: Operators, sizes: Array) -> float:
    steps, id_bytes = g.aggregate(add, sizes.sum(), g.block.ids.nbytes)
    return float(steps) * (STEP_BYTES + ID_COPIES * float(id_bytes) / max(g.vertex_count, 1))


@local
def _tree(block: Subgraph) -> tuple[Array, Array, Array, pa.Array, Array]:
    """Each master's parent and hops to it; and the targets' rows, lengths, and which have one.

    A root is its own parent, at 0 hops.
    """
    if (repeated := block.out_degree > 1).any():
        raise ArgumentError(
            f"paths has more than one row for {show(block.ids, repeated.argmax())}. Give it one "
            "row for each vertex."
        )
    edges, listed = block.edges, block.out_degree > 0
    parent, hops = block.masters, np.zeros(block.master_count, np.int64)
    parent[listed], hops[listed] = block.positions[edges.targets], edges.columns["hops"].to_numpy()
    targets = np.flatnonzero(block.columns["target"].is_valid().to_numpy(zero_copy_only=False))
    own_edges = pa.array(edges.first[block.own][targets], mask=~listed[targets])
    lengths = edges.columns["length"].take(own_edges)
    return parent, hops, targets, lengths, lengths.is_valid().to_numpy(zero_copy_only=False)


@local
def _require_rows(block: Subgraph, rows: Array) -> None:
    if len(lost := rows[block.out_degree[rows] == 0]):
        raise ArgumentError(
            f"paths has no row for {show(block.ids, lost.min())}. Pass the whole result, and "
            "targets that are vertices."
        )


@local
def _dealt(block: Subgraph, positions: Array) -> Array:
    """A random position for each, since the deep vertices of a tree often share a block."""
    return scramble(positions, 0) % max(block.vertex_count, 1)


@local
def _with_step_before(sizes: Array, stride: int) -> Array:
    """Those of each path's last ``stride`` steps that have another so far before them."""
    counts = np.clip(sizes - stride, 0, stride)
    return ranges(np.cumsum(sizes) - counts, counts)


@local
def _lists(steps: pa.Array, sizes: Array) -> pa.Array:
    bounds = pa.array(offsets(sizes), pa.int32())
    return pa.ListArray.from_arrays(bounds, steps, mask=pa.array(sizes == 0))
