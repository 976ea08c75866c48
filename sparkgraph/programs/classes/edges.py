"""Makes the edge objects of a per-vertex program, for a few senders at a time."""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from typing import Any

import numpy as np

from sparkgraph.engine.blocks.block import Block
from sparkgraph.programs.classes.functions import Edge
from sparkgraph.programs.classes.vertex_ids import local_ids
from sparkgraph.values.arrays import Array
from sparkgraph.values.conversion import to_python

#: So many edges, and their messages, stay in the processor's cache as Python objects.
BATCH_EDGES = 2048


class EdgeBatch:
    """The edge objects of some senders, which are made when a sender first reads its edges."""

    #: The named tuple that an edge is.
    kind: Any = Edge
    local_indices: Array

    def __init__(self, block: Block, senders: Array, counts: Array) -> None:
        self._block, self._senders, self._counts = block, senders, counts
        self.neighbors: list[Any] = []
        self._edges: list[Any] = []
        self._spans: dict[int, slice] = {}

    def of(self, vertex: int) -> list[Any]:
        if not self._spans:
            self._make()
        return self._edges[self._spans[vertex]]

    def _make(self) -> None:
        edges, ends = self._block.edges, np.cumsum(self._counts).tolist()
        self._spans = dict(zip(self._senders.tolist(), map(slice, [0, *ends], ends), strict=True))
        rows = edges.indices(self._senders, self._counts)
        self.local_indices = edges.targets[rows]
        far = local_ids(self._block, self.local_indices)
        self.neighbors = far.tolist()
        values: Iterable[Any] = itertools.repeat(None)
        for column in edges.columns.values():
            values = to_python(column.take(rows))
        # This makes them without a Python call for each.
        fields = self._fields(rows, far, values)
        self._edges = list(map(tuple.__new__, itertools.repeat(self.kind), fields))

    def _fields(self, rows: Array, far: Array, values: Iterable[Any]) -> Iterable[tuple[Any, ...]]:
        """Each edge's fields, from its row in the block, the id at its far end, and its value."""
        block, backward = self._block, self._block.edges.backward
        near = local_ids(block, self._senders + block.first_master).astype(object)
        near = np.repeat(near, self._counts)
        if isinstance(backward, bool):
            pair = [near.tolist(), self.neighbors][:: -1 if backward else 1]
        else:
            pair = np.where(backward[rows], [far, near], [near, far]).tolist()
        return zip(*pair, values, self.neighbors, strict=False)
