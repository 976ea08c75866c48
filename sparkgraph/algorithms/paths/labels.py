"""What a search knows of the best path to each vertex."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from sparkgraph.algorithms.neighbors import NONE
from sparkgraph.algorithms.weights import Weights
from sparkgraph.values.arrays import Array


class Labels:
    """Arrays by local index. Of these, only the ``stored`` parts outlast a superstep.

    A block may have several times as many mirrors as masters, and their distances only spare it
    some messages. Where weights are ``signed``, each path also has its number of ``hops``, and
    the position of a vertex that it has ``passed``, which is renewed whenever that number doubles.
    """

    def __init__(
        self, size: int, sums: Weights, signed: bool, stored: Sequence[Array | slice] = ()
    ) -> None:
        self.sums, self.signed, self._stored = sums, signed, stored
        self.distance = np.full(size, sums.infinity)
        self.arrays: tuple[Array, ...] = (self.distance,)
        if signed:
            self.hops, self.passed = np.zeros(size, np.int64), np.full(size, NONE)
            self.arrays += self.hops, self.passed

    def __getitem__(self, vertices: Array | slice) -> tuple[Array, ...]:
        return tuple(each[vertices] for each in self.arrays)

    def __setitem__(self, vertices: Array | slice, values: Sequence[Array]) -> None:
        for each, new in zip(self.arrays, values, strict=True):
            each[vertices] = new

    def __reduce__(self) -> tuple[Any, ...]:
        arguments = len(self.distance), self.sums, self.signed, self._stored
        return Labels, arguments, [self[part] for part in self._stored]

    def __setstate__(self, parts: Sequence[Sequence[Array]]) -> None:
        for part, values in zip(self._stored, parts, strict=True):
            self[part] = values

    def went_round(self, vertices: Array | slice, positions: Array, vertex_count: int) -> Array:
        """Which of some masters or hubs have a path that is shorter for going round a cycle.

        A path that improves the very vertex that it passed shows this long before the sure sign: as
        many edges as the graph has vertices.
        """
        _, hops, passed = self[vertices]
        return np.asarray((passed == positions[vertices]) | (hops >= vertex_count))
