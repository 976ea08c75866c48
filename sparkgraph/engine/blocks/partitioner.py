"""Cuts the ids into ranges of equal load, one for each block, and finds the hubs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from sparkgraph.engine.blocks.chunks import Sample
from sparkgraph.values import ids


@dataclass(frozen=True)
class RangePartitioner:
    """The id at which each block but the first begins, and the ids of the hubs, both in order."""

    bounds: pa.Array
    hubs: pa.Array

    @classmethod
    def of(
        cls,
        edges: Sequence[Sample],
        vertices: Sequence[Sample],
        kind: pa.DataType,
        blocks: int,
        hub_edges: int,
    ) -> RangePartitioner:
        """Choose the ranges from the chunks' samples. A hub has over ``hub_edges`` edges."""
        none = pa.array([], kind)
        if blocks == 1:
            return cls(none, none)
        ranks, distinct = ids.rank(pa.concat_arrays([none, *(s[0] for s in [*edges, *vertices])]))
        if not len(distinct):  # An empty graph is one block.
            return cls(none, none)
        weights = np.concatenate([[], *(np.full(len(s[0]), s[1]) for s in [*edges, *vertices])])
        ends = slice(sum(len(drawn) for drawn, _ in edges))
        degrees = np.bincount(ranks[ends], weights[ends], len(distinct))
        load = np.bincount(ranks, weights, len(distinct)) - np.maximum(degrees - hub_edges, 0)
        hubs = distinct.take(np.flatnonzero(degrees > hub_edges))
        middles = np.cumsum(load) - load / 2
        firsts = np.searchsorted(middles, np.arange(1, blocks) * load.sum() / blocks)
        return cls(distinct.take(np.minimum(firsts, len(distinct) - 1)), hubs)

    @property
    def blocks(self) -> int:
        return len(self.bounds) + 1

    @property
    def key(self) -> str:
        """A text that is equal for equal partitioners, under which their blocks are kept."""
        return repr([self.bounds.to_pylist(), self.hubs.to_pylist()])
