"""Brings a per-vertex program's first values to its blocks, and its last ones into a column."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import pyarrow as pa
from pyspark.sql import Column
from pyspark.sql import functions as F

from sparkgraph.arguments import require_column
from sparkgraph.engine.blocks.block import Block
from sparkgraph.engine.blocks.view import View
from sparkgraph.engine.ingest.inputs import Inputs
from sparkgraph.errors import ArgumentError, ProgramError
from sparkgraph.values.conversion import (
    MISFIT,
    column,
    first_misfit,
    from_python,
    is_column,
    show,
    to_python,
)

#: The first values by id, or one number for all. With None, the vertex column ``value`` has them.
Given = Mapping[Any, Any] | float | None


def require_values(initial: object, edge_value: object) -> None:
    if not (isinstance(initial, str | int | float) or is_column(initial)):
        raise ArgumentError(
            f"initial must be a Column, a column's name or a number, not {initial!r}."
        )
    if not (isinstance(edge_value, str | None) or is_column(edge_value)):
        raise ArgumentError(f"edge_value must be a Column or a column's name, not {edge_value!r}.")


def vertex_column(given: Column | str | float, inputs: Inputs) -> Column:
    """A Column over the vertices, for a Column, the name of one of theirs, or a number."""
    if isinstance(given, int | float):
        return F.lit(given).cast("long") if type(given) is int else F.lit(given)
    if isinstance(given, str):
        names = ["id"] if inputs.listed is None else inputs.listed.schema.names
        return column(require_column(given, names, "vertices"))
    return given


@contextmanager
def with_values(
    inputs: Inputs, view: View, initial: Column | str | float, edge_value: Column | str | None
) -> Iterator[tuple[Inputs, View, float | None]]:
    """A graph and a view that have a program's values, and the number if ``initial`` stays one."""
    edge_columns: tuple[str, ...] = () if edge_value is None else ("value",)
    if isinstance(edge_value, str):
        edge_columns = (require_column(edge_value, inputs.edges.schema.names[2:], "edges"),)
        edge_value = None
    view = replace(view, edge_columns=edge_columns, neighbor_ids=True)
    if isinstance(initial, int | float) and edge_value is None:
        yield inputs, view, initial  # Nothing to compute first, so the graph's own blocks serve.
        return
    with inputs.store.scope(durable=True) as store:
        valued = inputs.with_values(vertex_column(initial, inputs), edge_value, store)
        yield valued, replace(view, vertex_columns=("value",)), None


def first_values(block: Block, given: Given) -> list[Any]:
    if given is None:
        return to_python(block.columns["value"])
    if isinstance(given, Mapping):
        return [given[name] for name in to_python(block.ids)]
    return [given] * len(block)


def final_values(
    values: list[Any],
    kind: pa.DataType,
    owners: pa.Array,
    option: str,
    subject: str = "Vertex",
    remedy: str = "Cast initial to the type of the results.",
) -> pa.Array:
    """Values as a column of the type that an ``option`` gave, or an error that names the owner."""
    try:
        return from_python(values, kind)
    except MISFIT:
        index = first_misfit(values, kind)
        raise ProgramError(
            f"{subject} {show(owners, index)} ended with the value {values[index]!r}, which does "
            f"not fit {kind}, the type of {option}. {remedy}"
        ) from None
