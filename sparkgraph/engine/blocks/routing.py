"""Connects built blocks: each names its mirrors to their owners once, and learns their indices."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparkgraph.engine.blocks import hubs
from sparkgraph.engine.blocks.block import Adjacency, Block, Lengths, Sums
from sparkgraph.values import ids
from sparkgraph.values.arrays import Array, offsets


@dataclass(frozen=True)
class Outline:
    """The sizes that a new block reports to the driver, which makes the :class:`Layout` of them."""

    vertices: int
    local_indices: int
    edges: int
    hub_sums: Sums | None
    lengths: Lengths

    @classmethod
    def of(cls, block: Block, edges: Adjacency) -> Outline:
        parts = [("vertices", block.columns), ("edges", edges.columns)]
        parts += [("edges", edges.hubs.edges.columns)] if edges.hubs else []
        lengths: Lengths = {}
        for owner, columns in parts:
            for name, values in columns.items():
                if pa.types.is_list(values.type):
                    extremes = pc.min_max(values.value_lengths()).as_py().values()
                    lengths.setdefault((owner, name), set()).update({*extremes} - {None})
        count = len(edges.targets) + (len(edges.hubs.edges.targets) if edges.hubs else 0)
        sums = edges.hubs.sums if edges.hubs else None
        return cls(len(block), len(edges.reached), count, sums, lengths)


@dataclass(frozen=True)
class Layout:
    """What every block knows of the whole graph. ``starts`` and ``lengths`` are as in a Block.

    ``widest`` is the most local indices that any block has.
    """

    starts: Array
    widest: int
    edge_count: int
    hub_sums: Sums | None
    lengths: Lengths

    @classmethod
    def of(cls, blocks: Sequence[Outline]) -> Layout:
        return cls(
            offsets(np.array([each.vertices for each in blocks])),
            max(each.local_indices for each in blocks),
            sum(each.edges for each in blocks),
            hubs.add_up([each.hub_sums for each in blocks if each.hub_sums]),
            {
                key: set().union(*(each.lengths[key] for each in blocks))
                for key in blocks[0].lengths
            },
        )

    def connect(self, block: Block, edges: Adjacency | None, routes: Mapping[int, Any]) -> Block:
        """Place a block in its graph.

        ``routes`` holds its routing table under its own number, and under each other block's
        number the indices there of its mirrors.
        """
        block.starts, block.lengths = self.starts, self.lengths
        if edges is not None and not hasattr(block, "edges"):
            block.edges, edges.routing_table = edges, routes[block.number]
            edges.mirrors = {n: indices for n, indices in routes.items() if n != block.number}
            local = sorted({**edges.mirrors, block.number: np.arange(len(block))}.items())
            edges.positions = np.concatenate([each for _, each in local], dtype=np.int64)
            cuts = offsets(np.array([len(each) for _, each in local]))
            for (owner, _), begin, end in zip(local, cuts, cuts[1:], strict=False):
                edges.positions[begin:end] += self.starts[owner]
            if self.hub_sums is None:
                edges.hubs = None
            elif edges.hubs is not None:
                edges.hubs.edges.positions, edges.hubs.sums = edges.positions, self.hub_sums
        return block


def routing_table(block: Block, mirrors: Mapping[int, pa.Array]) -> dict[int, Array]:
    """For each block that has named its mirrors here, their indices in this one."""
    if not mirrors:
        return {}
    named = pa.concat_arrays([each.cast(block.ids.type) for each in mirrors.values()])
    cuts = np.cumsum([len(each) for each in mirrors.values()])[:-1]
    return dict(
        zip(mirrors, np.split(ids.find(named, block.ids).astype(np.int32), cuts), strict=True)
    )
