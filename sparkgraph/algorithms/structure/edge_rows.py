"""Results that are some of a graph's edges, as they were given and with all their columns."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, cast

import numpy as np
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import StructType

from sparkgraph.algorithms.structure import links
from sparkgraph.graph import Graph
from sparkgraph.programs.frame_arguments import analyzed
from sparkgraph.programs.frames import Joins, Store
from sparkgraph.programs.operators import (
    Chunk,
    Columns,
    OperatorProgram,
    Operators,
    Subgraph,
    View,
    local,
)
from sparkgraph.values.arrays import Array
from sparkgraph.values.conversion import column, is_column, is_plain, nullable

#: What the searches for such edges hold for each vertex of a block, and for each mirror.
VERTEX_BYTES, MIRROR_BYTES = 64, 32

#: Gives some edges of a graph whose columns are all plain. It is told which column is the weight.
Search = Callable[[Graph, str | None], DataFrame]


def chosen_edges(
    graph: Graph, refine: Callable[[Chunk], Chunk], choose: Callable[[Operators], Array]
) -> DataFrame:
    """The edges whose indices each block chooses. ``refine`` applies ``links.from_smaller_end``."""
    schema = graph.edge_schema
    program = OperatorProgram(
        partial(_chosen, choose, schema.names),
        View(edge_columns=tuple(schema.names[2:]), refine=refine, neighbor_ids=True),
        schema=cast(StructType, nullable(schema)),
        edge_bytes=links.EDGE_BYTES,
        vertex_bytes=VERTEX_BYTES,
        mirror_bytes=MIRROR_BYTES,
        resumable=False,  # Its state names edges by their order.
    )
    return graph.run(program).vertices


def _chosen(choose: Callable[[Operators], Array], names: list[str], g: Operators) -> Columns:
    return _as_given(g.block, choose(g), names)


@local
def _as_given(block: Subgraph, rows: Array, names: list[str]) -> Columns:
    edges = block.edges
    ends = edges.senders()[rows], edges.targets[rows]
    turned = edges.columns["turned"].take(rows).to_numpy(zero_copy_only=False)
    src, dst = (edges.local_ids.take(each) for each in np.where(turned, ends[::-1], ends))
    others = [edges.columns[f"column {n}"].take(rows) for n in range(len(names) - 2)]
    return dict(zip(names, [src, dst, *others], strict=True))


def with_all_columns(graph: Graph, search: Search, weight: Any = None) -> DataFrame:
    """The result of a search, for a weight that may be an expression and columns of any type.

    If one cannot pass through Python, such as a collated string, the search gets a digest of each
    edge to break ties by, and a number by which a join finds the edge again.
    """
    if not is_column(weight) and is_plain(graph.edge_schema):
        return search(graph, weight)
    edges, names = graph.edges, graph.edge_columns
    if is_column(expression := weight):
        weight = _unused("weight", names)
        rule = f"weight must be an expression over the columns {', '.join(names)}"
        edges = analyzed(lambda: graph.edges.select("*", expression.alias(weight)), rule)
    whole = [column(name) for name in names]
    if is_plain(edges.schema):
        return _on_edges(graph, edges, search, weight).select(whole)
    number, digest = _unused("number", names), _unused("digest", names)
    with Store.temporary(graph.spark, graph.settings) as store:
        joins = Joins(store, graph.edge_count)
        edges = joins.keep(edges.withColumn(number, F.monotonically_increasing_id())).frame
        text = F.struct(*whole).cast("string")
        needed = ["src", "dst", *([weight] if weight else [])]
        narrow = edges.select(*map(column, needed), F.xxhash64(text).alias(digest), number)
        found = _on_edges(graph, narrow, search, weight).select(number)
        return joins.publish(joins.join(edges, found, number, "left_semi").select(whole))


def _on_edges(graph: Graph, edges: DataFrame, search: Search, weight: str | None) -> DataFrame:
    with Graph.from_edges(edges, directed=graph.directed, settings=graph.settings) as other:
        found = search(other, weight)
    graph._last_run = other.last_run
    return found


def _unused(name: str, names: list[str]) -> str:
    return _unused(name + "_", names) if name in map(str.lower, names) else name
