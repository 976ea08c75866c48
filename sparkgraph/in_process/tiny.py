"""A graph of a few tuples, and its blocks in this process."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa

from sparkgraph.engine import loop
from sparkgraph.engine.blocks.builder import Builder
from sparkgraph.engine.blocks.chunks import Chunk
from sparkgraph.engine.blocks.partitioner import RangePartitioner
from sparkgraph.engine.bsp.building import build_blocks
from sparkgraph.engine.bsp.kernel import Kernel, freeze
from sparkgraph.engine.bsp.supersteps import BlockSupersteps
from sparkgraph.engine.checks import EDGE_KEYS, VERTEX_KEYS, null_ids
from sparkgraph.engine.ingest.packing import records_of
from sparkgraph.engine.shuffle.exchange import Exchange, InProcess
from sparkgraph.errors import ArgumentError
from sparkgraph.programs.base import Shape
from sparkgraph.values.conversion import MISFIT, spark_schema, to_python


def iterate(
    steps: BlockSupersteps, kernel: Kernel, rules: loop.Rules
) -> tuple[BlockSupersteps, loop.Progress]:
    freeze((kernel, rules), "The program")  # What would fail on Spark must fail here.
    kernel.mirror_bytes = sys.maxsize  # Here no block plan has to allow for wide states.
    return steps, loop.iterate(steps, rules, loop.begin(steps, rules))


def columns_of(table: pa.Table) -> list[list[Any]]:
    return [to_python(column.combine_chunks()) for column in table.columns]


@dataclass
class Tiny:
    """A small graph as two Arrow tables, from which blocks are built without Spark."""

    vertices: pa.Table
    edges: pa.Table

    @classmethod
    def of(
        cls, edges: Iterable[Sequence[Any]], vertices: Iterable[Any] | Mapping[Any, Any]
    ) -> Tiny:
        rows = [tuple(edge) for edge in edges]
        if {len(row) for row in rows} not in (set(), {2}, {3}):
            raise ArgumentError("Edges must all be (src, dst), or all be (src, dst, weight).")
        ends = [[row[i] for row in rows] for i in range(2)]
        for key, column in zip(EDGE_KEYS, ends, strict=True):
            if None in column:
                raise null_ids(key, column.count(None))
        names = list(dict.fromkeys([*vertices, *ends[0], *ends[1]]))
        values = vertices if isinstance(vertices, Mapping) else {}
        named = {id: v if isinstance(v, Mapping) else {"value": v} for id, v in values.items()}
        columns = dict.fromkeys(column for each in named.values() for column in each)
        try:
            known = pa.array(names) if names else pa.array([], pa.int64())
            vertex_table = {"id": known} | {
                c: [named.get(n, {}).get(c) for n in names] for c in columns
            }
            edge_table = {
                key: pa.array(c, known.type) for key, c in zip(EDGE_KEYS, ends, strict=True)
            }
            if rows and len(rows[0]) == 3:
                edge_table["weight"] = pa.array([row[2] for row in rows])
            return cls(pa.table(vertex_table), pa.table(edge_table))
        except MISFIT as error:
            raise ArgumentError(f"The ids, and each column, must be of one type: {error}") from None

    def ids(self) -> list[Any]:
        """The vertices that were listed, and then the edges' other ends."""
        return to_python(self.vertices["id"].combine_chunks())

    def shape(self, directed: bool) -> Shape:
        return Shape(spark_schema(self.vertices.schema), spark_schema(self.edges.schema), directed)

    def supersteps(
        self,
        kernel: Kernel,
        blocks: int,
        hubs: pa.Array | None = None,
        exchange: Exchange | None = None,
    ) -> BlockSupersteps:
        """Build so many blocks of about equal size, and give the supersteps of a kernel on them."""
        view, exchange = kernel.view, exchange or InProcess()
        vertices = Chunk.of(self.vertices.select([*VERTEX_KEYS, *view.vertex_columns]), VERTEX_KEYS)
        edges = Chunk.of(self.edges.select([*EDGE_KEYS, *view.edge_columns]), EDGE_KEYS)
        partitioner = RangePartitioner.of([], [(vertices.ids, 1.0)], vertices.ids.type, blocks, 1)
        partitioner = partitioner if hubs is None else replace(partitioner, hubs=hubs)
        types = [{name: c.type for name, c in chunk.columns.items()} for chunk in (vertices, edges)]
        builder = Builder(view, partitioner, types[0], types[1], strict=True)
        chunks = [*records_of(vertices, 0), *records_of(edges, 1)]
        return BlockSupersteps(exchange, build_blocks(exchange, builder, chunks, 0), kernel)
