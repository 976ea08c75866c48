"""Sets of vertices that are given as a DataFrame of ids, or as a Column over the vertices.

A few ids are collected, and then go the way of a list. Many stay in Spark, and reach the blocks
as a vertex column that marks them.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from sparkgraph.engine.blocks.view import View
from sparkgraph.engine.ingest.inputs import Inputs
from sparkgraph.errors import ArgumentError
from sparkgraph.programs.frame_arguments import analyzed, columns_of, require_like_ids
from sparkgraph.programs.sources import Block, Sources, no_vertex, required
from sparkgraph.session.failures import surfacing
from sparkgraph.values.arrays import Array
from sparkgraph.values.conversion import arrow_type, is_column, is_frame

#: Up to so many ids pass through the driver.
FEW_IDS = 10_000


@dataclass
class Marked(Sources):
    """Sources that are too many to list. ``frame`` has their ids, and stays on the driver."""

    count: int
    frame: DataFrame

    @property
    def mark(self) -> str:
        return f"sparkgraph_is_{self.role}"

    def __len__(self) -> int:
        return self.count

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "frame": None}

    def find(self, block: Block) -> tuple[Array, Array]:
        """The block's marked rows. Each gets index 0, since all have the same weight."""
        rows = np.flatnonzero(block.columns[self.mark].is_valid().to_numpy(zero_copy_only=False))
        return np.zeros(len(rows), np.intp), rows


def vertex_set(graph: Any, given: Any, role: str = "source", may_be_empty: bool = False) -> Sources:
    """The vertices of a graph that an argument names, in any form."""
    if is_frame(given) or is_column(given):
        return evaluated(graph._inputs(), given, role, may_be_empty)
    return Sources.of(required(given), graph.id_type, role)


def picked(rows: DataFrame, condition: Column | str, role: str) -> DataFrame:
    """The rows that meet a condition. One that Spark cannot apply is an error that names it."""
    rule = f"The {role} must be a condition on the columns {', '.join(rows.columns)}"
    return analyzed(lambda: rows.where(condition), rule)


def evaluated(inputs: Inputs, given: Any, role: str = "source", may_be_empty: bool = False) -> Any:
    """The sources of a DataFrame or a Column, which is evaluated once. Anything else stays."""
    if is_column(given):
        given = picked(inputs.vertex_rows().frame, given, role)
    if not is_frame(given):
        return given
    frame = columns_of(given, role, ["id"])
    require_like_ids(frame, role, inputs.id_type)
    nothing = pa.array([], arrow_type(inputs.id_type))
    with inputs.store.scope() as store, surfacing():
        kept = store.keep(frame, lambda rows: rows.agg(F.count("*").alias("rows")))
        if kept.rows > FEW_IDS:
            kept = store.keep(kept.frame.distinct())
        if kept.rows > FEW_IDS:
            return Marked(nothing, np.array([1 / kept.rows]), role, kept.rows, store.publish(kept))
        if ids := [id for (id,) in kept.frame.collect()]:
            return Sources.of(ids, inputs.id_type, role)
    if may_be_empty:
        return Sources(nothing, np.empty(0), role)
    raise ArgumentError(f"The set of {role}s is empty. Name at least one vertex.")


def with_marks(view: View, sets: Sequence[Sources | None]) -> View:
    marks = [each.mark for each in sets if isinstance(each, Marked)]
    return replace(view, vertex_columns=(*view.vertex_columns, *marks))


@contextmanager
def marked(inputs: Inputs, sets: Sequence[Sources | None]) -> Iterator[Inputs]:
    """The graph with the vertex columns that :func:`with_marks` asks for."""
    if not (large := [each for each in sets if isinstance(each, Marked)]):
        yield inputs
        return
    vertices = listed = inputs.vertex_rows().frame
    for each in large:
        with surfacing():
            for (stray,) in each.frame.join(listed, "id", "left_anti").orderBy("id").take(1):
                raise no_vertex(each.role, repr(stray))
        ids = each.frame.select(F.col("id").cast(inputs.id_type), F.lit(True).alias(each.mark))
        vertices = vertices.join(ids, "id", "left")
    with inputs.store.scope(durable=True) as store:
        yield inputs.with_vertices(vertices, store)
