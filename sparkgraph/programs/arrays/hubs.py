"""Lets every block of an array program send along its share of the hubs' edges."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from sparkgraph.engine.blocks.block import Block, Hubs
from sparkgraph.values.arrays import Array


@dataclass
class HubState:
    """All that a scatter can read of some hubs, and which of them send."""

    ids: pa.Array
    columns: dict[str, pa.Array]
    degrees: Array
    arrays: dict[str, Array]
    sending: Array

    @classmethod
    def of(
        cls, block: Block, arrays: Mapping[str, Array], senders: Array | None
    ) -> HubState | None:
        """The state of the hubs that a block owns, or None if it owns none."""
        if block.edges.hubs is None or not len(rows := block.edges.hubs.rows):
            return None
        return cls(
            block.ids.take(rows),
            {name: values.take(rows) for name, values in block.columns.items()},
            np.stack([block.out_degree[rows], block.in_degree[rows]]),
            {name: values[rows] for name, values in arrays.items()},
            np.ones(len(rows), bool) if senders is None else np.isin(rows, senders),
        )


def stand_in(
    block: Block, hubs: Hubs, states: Sequence[HubState]
) -> tuple[Block, dict[str, Array], Array]:
    """A block of all hubs with their edges in this one, its state, and its senders."""
    first = states[0]
    columns = {name: pa.concat_arrays([s.columns[name] for s in states]) for name in first.columns}
    arrays = {name: np.concatenate([s.arrays[name] for s in states]) for name in first.arrays}
    leaving, entering = np.hstack([s.degrees for s in states])
    named = pa.concat_arrays([s.ids for s in states])
    made = Block(block.number, named, columns, leaving, entering, block.bounds)
    made.starts, made.lengths, made.edges = block.starts, block.lengths, hubs.edges
    made.remember("positions", block.edges.positions[hubs.local_indices])
    for name, sums in hubs.sums.items():
        made.remember(("sums", name), sums)
    return made, arrays, np.flatnonzero(np.concatenate([s.sending for s in states]))
