"""Cycles up to a length, by extending paths, the longest first and a bounded number at a time.

A cycle is followed from its vertex with the most edges, so it is found once, and paths from small
vertices never branch at a hub.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from operator import add
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import types as T

from sparkgraph.algorithms.paths.cycle_edges import Whole, by_neighbor, join_edges_back
from sparkgraph.algorithms.paths.text_times import sort_keys
from sparkgraph.arguments import require_column, require_count
from sparkgraph.errors import ArgumentError, GraphError
from sparkgraph.graph import Graph, operation
from sparkgraph.programs.operators import View
from sparkgraph.programs.stages.base import Next, Stages
from sparkgraph.programs.stages.program import Staged
from sparkgraph.values.arrays import Array, batches, offsets, ranges
from sparkgraph.values.conversion import is_plain, is_scalar, nullable, to_numpy

__all__ = ["find_cycles"]

#: A block extends paths of about this many vertices in all in one superstep.
BATCH_VERTICES = 1 << 21


@operation
def find_cycles(
    graph: Graph, *, max_length: int, increasing: str | None = None, limit: int = 1_000_000
) -> DataFrame:
    """Each cycle once: ``length``, ``vertices``, ``edges``.

    ``vertices`` lists its ids from the smallest on, and ``edges`` the edge that leaves each, as a
    struct of its columns. No vertex comes twice. A loop is a cycle of length 1, and each of
    several parallel edges makes a cycle of its own. An undirected edge is not used twice.

    Args:
        graph: The graph.
        max_length: The most edges that a cycle may have.
        increasing: An edge column, such as a time. Only cycles along which it strictly rises
            count, and each is listed from its earliest edge on. A time that is text must be
            written from the year down, as in ``2024-01-31 09:30``.
        limit: More cycles than this are an error. The result is never cut short.

    Example:
        >>> payments = sg.testing.graph(spark, [("a", "b", 3), ("b", "c", 1), ("c", "a", 2)])
        >>> [ring] = sg.find_cycles(payments, max_length=3, increasing="weight").collect()
        >>> ring.vertices, ring.edges[0]
        (['b', 'c', 'a'], Row(src='b', dst='c', weight=1))
    """
    require_count("max_length", max_length, least=1, optional=False)
    require_count("limit", limit, least=0, optional=False)
    if increasing is not None:
        increasing = require_column(increasing, graph.edge_schema.names[2:], "edges")
        if not is_scalar(kind := graph.edge_schema[increasing].dataType):
            raise ArgumentError(
                f"Column {increasing!r} is of type {kind.simpleString()}. Name a number or a time."
            )
    stages = _Cycles(max_length, increasing, limit, graph.directed)
    if is_plain(graph.edge_schema):
        return _search(stages, graph)
    return join_edges_back(graph, increasing, partial(_search, stages))


def _search(stages: _Cycles, graph: Graph) -> DataFrame:
    edge, whole = graph.edge_schema, Whole(stages.increasing, graph.directed)
    way = "out" if graph.directed else "undirected"
    stages.view = View(way, edge_columns=tuple(edge.names[2:]), refine=whole, rework=by_neighbor)
    stages.schema = T.StructType().add("length", "long").add("vertices", T.ArrayType(graph.id_type))
    stages.schema.add("edges", T.ArrayType(nullable(edge)))
    return graph.run(Staged(stages)).vertices


class _Paths(NamedTuple):
    """Paths of one length, a row each.

    ``edges`` are rows in the blocks of ``vertices``, ``twins`` says which of several parallel edges
    each is, and ``rank`` is that of the first vertex.
    """

    rank: Array
    vertices: Array
    edges: Array
    twins: Array
    times: Array

    def select(self, rows: Array | slice) -> _Paths:
        return _Paths(*(field[rows] for field in self))


@dataclass
class _Cycles(Stages):
    """Extends a batch of the longest paths in each superstep, and keeps those that close."""

    longest: int
    increasing: str | None
    limit: int
    directed: bool

    edge_bytes = 56
    resumable = False  # A path names parallel edges by their order.

    def begin(self) -> Next:
        block, positions = self.block, self.positions
        rank = (block.out_degree + block.in_degree) * block.vertex_count + positions
        none = np.empty((len(block), 0), np.int32)
        times = np.empty(none.shape, self._times().dtype)
        self.stack = {1: _Paths(rank, positions[:, None], none, none, times)}
        self.found: list[tuple[Array, Array]] = []
        self.rank, self.count = self.by_local_index(rank), 0
        self.sync_mirrors(self.everyone, "rank")
        self.aggregate(max, longest=1, cycles=0)
        return self.extend

    def extend(self) -> Next:
        self._require_within_limit(self.aggregates["cycles"])
        if (received := self.messages) and len(received[0]):
            self.stack[received[2].shape[1]] = _Paths(*received[1:])
        length, sent = self.aggregates["longest"], 0
        if not length:
            return self._describe()
        if length in self.stack:
            paths = self.stack.pop(length)
            rows = paths.vertices[:, -1] - self.block.start
            counts = self.edges.counts(rows) * (length < self.longest)
            part = next(batches(counts + 1, BATCH_VERTICES // (length + 2)))
            if part.stop is not None:
                self.stack[length] = paths.select(slice(part.stop, None))
            self._close(paths.select(part), rows[part])
            sent = self._lengthen(paths.select(part), rows[part], counts[part])
        self.aggregate(max, longest=length + 1 if sent else max(self.stack, default=0))
        self.aggregate(add, cycles=self.count)
        return self.extend

    def _lengthen(self, paths: _Paths, rows: Array, counts: Array) -> int:
        which, edges = np.repeat(np.arange(len(rows)), counts), self.edges.indices(rows, counts)
        lower = self.rank[self.edges.targets[edges]] < paths.rank[which]
        which, edges = which[lower], edges[lower]
        paths, to = (
            self._with(paths.select(which), edges),
            self.edges.positions[self.edges.targets[edges]],
        )
        fine = (paths.vertices != to[:, None]).all(axis=1) & (_falls(paths.times) <= 1)
        paths = paths._replace(vertices=np.column_stack([paths.vertices, to])).select(fine)
        self.send(to[fine], *paths)
        return len(paths.rank)

    def _close(self, paths: _Paths, rows: Array) -> None:
        """Keep the cycles that an edge back to the first vertex makes of these paths."""
        positions, first = self.edges.positions, paths.vertices[:, 0]
        home = positions.searchsorted(first).clip(max=len(positions) - 1)
        begins, ends = (self._keys().searchsorted((rows << 31 | home) + step) for step in (0, 1))
        counts = (ends - begins) * (positions[home] == first)
        for part in batches(counts, BATCH_VERTICES // paths.vertices.shape[1]):
            which = np.repeat(np.arange(len(rows))[part], counts[part])
            self._keep(self._with(paths.select(which), ranges(begins[part], counts[part])))

    def _keep(self, cycles: _Paths) -> None:
        length, times = cycles.vertices.shape[1], cycles.times
        if self.increasing is not None:  # Once round, it falls only from the last to the first.
            cycles = cycles.select(_falls(np.column_stack([times, times[:, :1]])) == 1)
        if not self.directed and length == 2:
            cycles = cycles.select(cycles.twins[:, 0] < cycles.twins[:, 1])
        elif not self.directed and length > 2 and self.increasing is None:
            cycles = cycles.select(cycles.vertices[:, 1] < cycles.vertices[:, -1])
        self.count += len(cycles.rank)
        self._require_within_limit(self.count)
        leading = (cycles.vertices if self.increasing is None else cycles.times).argmin(axis=1)
        turned = np.arange(len(leading))[:, None], (leading[:, None] + np.arange(length)) % length
        self.found.append((cycles.vertices[turned], cycles.edges[turned]))

    def _with(self, paths: _Paths, edges: Array) -> _Paths:
        """The paths, each with one more edge."""
        paths = paths._replace(edges=np.column_stack([paths.edges, edges.astype(np.int32)]))
        if not self.directed and paths.twins.shape[1] < 2:
            twins = edges - self._keys().searchsorted(self._keys()[edges])
            paths = paths._replace(twins=np.column_stack([paths.twins, twins]))
        if self.increasing is not None:
            paths = paths._replace(times=np.column_stack([paths.times, self._times()[edges]]))
        return paths

    def _describe(self) -> Next:
        """Request the ids and the edges of the cycles found, from the blocks that own them."""
        none = [np.empty(0, np.int64)]
        vertices, edges = (
            np.concatenate(none + [f[i].ravel() for f in self.found]) for i in (0, 1)
        )
        self.lengths = np.concatenate(none + [np.full(len(v), v.shape[1]) for v, _ in self.found])
        del self.found
        return self.request(
            self.owners(vertices), vertices, edges, answer=self._look_up, then=self._end
        )

    def _look_up(self, vertices: Array, edges: Array) -> pa.Array:
        named = self.block.ids.take(vertices - self.block.start)
        return pa.StructArray.from_arrays(
            [named, self.edges.columns["edge"].take(edges)], ["id", "edge"]
        )

    def _end(self, steps: pa.Array) -> None:
        self.steps = steps

    def result(self) -> dict[str, Any]:
        first = offsets(self.lengths).astype(np.int32)
        vertices, edges = (pa.ListArray.from_arrays(first, each) for each in self.steps.flatten())
        return {"length": self.lengths, "vertices": vertices, "edges": edges}

    def _require_within_limit(self, count: int) -> None:
        if count > self.limit:
            raise GraphError(
                f"The graph has more than {self.limit:,} cycles of up to {self.longest} edges. "
                "Lower max_length, filter the edges, or raise limit."
            )

    def _keys(self) -> Array:
        return self.block.memo("keys", self.edges.keys)

    def _times(self) -> Array:
        if self.increasing is None:
            return np.empty(0)
        column = self.edges.columns["edge"].field(self.increasing)
        return self.block.memo("times", partial(_comparable, column, self.increasing))


def _comparable(times: pa.Array, column: str) -> Array:
    return to_numpy(sort_keys(times, column) if pa.types.is_string(times.type) else times)


def _falls(times: Array) -> Array:
    return np.asarray((times[:, 1:] <= times[:, :-1]).sum(axis=1))
