"""Turns the blocks' last states into a result's vertices and edges.

The blocks give their vertices, and only the edges of those that were edited. All other edges are
the graph's own, which are not touched until somebody reads the result's.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T

from sparkgraph.engine.blocks.block import Block
from sparkgraph.engine.ingest.inputs import Inputs
from sparkgraph.errors import ProgramError
from sparkgraph.programs.classes.computations.partition import Partition
from sparkgraph.programs.classes.values import final_values
from sparkgraph.values.conversion import arrow_type, column, concat, from_python

_VALUE_REMEDY = "Pass the type of the results as value_type."
_EDGE_REMEDY = "Cast edge_value to the type of the results."


@dataclass(frozen=True)
class ResultRows:
    """The one table that blocks finish with.

    A row with a ``dst`` is an edge of ``id``. Any other says whether that vertex ``exists``, and
    whether it is ``edited``, so that those rows replace its edges in the graph.
    """

    id_type: T.DataType
    value_type: T.DataType
    #: The option that gave ``value_type``.
    option: str
    #: The result's column of edge values, if they have any.
    edge_value: T.StructField | None

    @property
    def schema(self) -> T.StructType:
        schema = T.StructType().add("id", self.id_type).add("value", self.value_type)
        schema.add("exists", T.BooleanType()).add("edited", T.BooleanType())
        schema.add("dst", self.id_type)
        return schema.add("edge", self.edge_value.dataType) if self.edge_value else schema

    def of_block(self, block: Block, partition: Partition) -> dict[str, pa.Array]:
        named, kinds = partition.all_ids(block), pa.schema(arrow_type(self.schema))
        slots = np.flatnonzero(partition.exists | partition.edited)
        owners, exists = named.take(slots), partition.exists[slots]
        values = partition.values.take(slots)
        for absent in np.flatnonzero(~exists).tolist():
            values[absent] = None
        if self.option == "value_type" and self.value_type == T.StringType():
            values = list(map(as_text, values))
        kind = kinds.field("value").type
        vertices = {
            "id": owners,
            "value": final_values(values, kind, owners, self.option, remedy=_VALUE_REMEDY),
            "exists": pa.array(exists),
            "edited": pa.array(partition.edited[slots]),
        }
        sources, targets, values = partition.edge_rows(block, np.flatnonzero(partition.edited))
        edges = {"id": named.take(sources), "dst": from_python(targets, named.type)}
        if self.edge_value is not None:
            kind, subject = kinds.field("edge").type, "An edge of vertex"
            edges["edge"] = final_values(
                values, kind, edges["id"], "edge_value", subject, _EDGE_REMEDY
            )
        return {
            each.name: concat(
                [p.get(each.name, pa.nulls(len(p["id"]), each.type)) for p in (vertices, edges)],
                each.type,
            )
            for each in kinds
        }

    def vertices(self, rows: DataFrame) -> DataFrame:
        return rows.where(F.col("exists")).select("id", "value")

    def edges(self, loaded: DataFrame, rows: DataFrame | None) -> DataFrame:
        """The ``loaded`` edges, with those of edited vertices replaced by the blocks' ``rows``."""
        if rows is None:
            return loaded
        edited = rows.where(F.col("edited")).select(F.col("id").alias("src"))
        new = rows.where(F.col("dst").isNotNull()).drop("value", "exists", "edited")
        return loaded.join(edited, "src", "left_anti").union(new)


def as_text(value: Any) -> str | None:
    """A value as ``value_type="string"`` asks for it."""
    kind: Any = type(value)
    if value is not None and (kind.__str__, kind.__repr__) == (object.__str__, object.__repr__):
        raise ProgramError(
            f"A vertex ended with a {kind.__name__}, which has no text. Give that class a __str__."
        )
    return None if value is None else str(value)


def loaded_edges(
    inputs: Inputs, value: Column | str | None, directed: bool
) -> Callable[[], DataFrame]:
    """Gives, when called, the edges that the vertices began with. They outlive the graph."""
    publish = inputs.edges.publish_later()

    def edges() -> DataFrame:
        frame = publish()
        values = [] if value is None else [column(value) if isinstance(value, str) else value]
        frame = frame.select("src", "dst", *values)
        if value is not None and not isinstance(value, str):
            frame = frame.toDF("src", "dst", "value")
        turned = frame.select("dst", "src", *map(column, frame.columns[2:]))
        return frame if directed else frame.union(turned)

    return edges
