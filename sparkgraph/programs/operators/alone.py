"""Runs a loop that is written for many blocks on a whole graph, inside one task."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from sparkgraph.engine.blocks.block import Adjacency, Block
from sparkgraph.programs.operators import messages
from sparkgraph.programs.operators.lazy import local
from sparkgraph.programs.operators.messages import ByBlock
from sparkgraph.programs.operators.operators import Operators
from sparkgraph.programs.operators.subgraph import EdgeList, Subgraph
from sparkgraph.values.arrays import Array, offsets


@dataclass
class Alone:
    """Stands in for :class:`Operators` in a ``@local`` function. Its values are plain."""

    block: Subgraph

    blocks = 1

    def iterate(self, *active: Any) -> int:
        return sum(map(messages.count, active))

    def aggregate(self, merge: Any, *values: Any) -> Any:
        return values[0] if len(values) == 1 else values

    def exchange(self, outbox: ByBlock) -> ByBlock:
        return outbox

    def request(
        self, owners: Array, fields: Sequence[Any], answer: Callable[..., Any], *given: Any
    ) -> Any:
        return answer(*given, *fields)

    def sync_mirrors(self, values: Any) -> None:
        """There are none."""


def whole_graph(g: Operators) -> Subgraph:
    """Give every block all the edges, with their ``weight``, as one block without ids."""
    if g.blocks == 1:
        return g.block
    edges, weights = g.all_gather(g.block.edge_list(), g.block.edges.columns.get("weight"))
    return _as_block(edges, weights, g.vertex_count)


@local
def _as_block(edges: EdgeList, weights: pa.Array | None, size: int) -> Subgraph:
    senders, counts, targets, weights = edges._replace(values=weights).by_sender()
    first = offsets(np.bincount(senders, counts, size)).astype(np.int32)
    columns = {} if weights is None else {"weight": weights}
    block = Block.blank(0, starts := np.array([0, size]))
    block.edges = Adjacency(first, targets, False, columns, block.ids, np.ones(size, bool))
    block.starts, block.edges.positions = starts, np.arange(size)
    return Subgraph(block)
