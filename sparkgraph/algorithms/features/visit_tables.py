"""How often walkers from a batch of sources visit each vertex before they first restart.

A table has a row for each local index and a column for each source. It is a sparse matrix while
the walkers are at few vertices, and an array after that. A *front* is the table of one step.

Fronts shrink by the damping at each step, but usually take their final shape much sooner. So the
steps to come are estimated as a geometric series. With ``A`` for a step, fronts ``r0, r1, r2`` in a
row, and ``q = sum(r2) / sum(r0)``, the visits from ``r0`` on are exactly::

    (r0 + r1) / (1 - q)  +  e (I + A + A^2 + ...),      where  e = (r2 - q r0) / (1 - q).

The first term is the estimate. It spans two steps, so that it also suits bipartite graphs. The
entries of ``e`` sum to 0, and one walker makes at most ``1 / (1 - damping)`` visits. So neither a
vertex's visits nor their total are off by more than ``sum(|e|) / 2 / (1 - damping)``: the *error*.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import sparse

from sparkgraph.algorithms import neighbors
from sparkgraph.algorithms.features import top_k
from sparkgraph.algorithms.features.top_k import ROUNDING, Pairs
from sparkgraph.algorithms.paths import tables
from sparkgraph.programs.operators import Alone, ByBlock, Operators, Subgraph, local
from sparkgraph.values.arrays import Array

#: An array, or a SciPy matrix in CSC form.
Table = Any
#: At the peak of a step, for each entry of a dense table and of a sparse one.
DENSE_BYTES, SPARSE_BYTES = 56, 96


class Visits:
    """One block's tables. What its methods count is for its masters, and adds up over blocks."""

    def __init__(self, front: Table) -> None:
        #: The last one to three fronts, and the sum of all before them.
        self.fronts, self.past = [front], sparse.csc_matrix(front.shape)

    def keep(self, columns: Array) -> None:
        self.past, *self.fronts = (_columns(each, columns) for each in (self.past, *self.fronts))

    def make_dense(self) -> None:
        self.past, *self.fronts = (each.toarray("C") for each in (self.past, *self.fronts))

    def sizes(self, block: Subgraph) -> Array:
        """For each source of sparse tables, the edges that a step follows and the entries held."""
        front, width = self.fronts[-1], self.past.shape[1]
        followed = np.bincount(_column_of(front), block.edges.counts(front.indices), width)
        return np.array([followed, np.diff(self.past.indptr) + np.diff(front.indptr)])

    def spread(self, steps: Any) -> Table:
        """What the block's edges add to the next front."""
        return steps @ self.fronts[-1]

    def append(self, front: Table) -> None:
        self.fronts.append(front)

    def masses(self, block: Subgraph) -> Array:
        """The sums of the first and the last of three fronts."""
        return np.array([_sums(_own(block, each)) for each in self.fronts[::2]])

    def drift(self, block: Subgraph, masses: Array) -> Array:
        """``sum(|e|)``, given all blocks' masses."""
        ratio = _ratio(masses)
        change = _scaled(_own(block, self.fronts[0]), ratio)
        change -= _own(block, self.fronts[2])
        return np.asarray(_sums(abs(change)) / (1 - ratio))

    def estimate(
        self, block: Subgraph, masses: Array, columns: Array, k: int
    ) -> tuple[Pairs, Array, Array]:
        """For some sources: the most visited positions, all visits, and the vertices newly met."""
        past, first, second, third = (
            _columns(_own(block, each), columns) for each in (self.past, *self.fronts)
        )
        visits = past + _scaled(first + second, 1 / (1 - _ratio(masses)[columns]))
        owners, rows, values = _highest(visits, k)
        new = _sums((third > 0) > (visits > 0))
        return Pairs(owners, rows + np.int64(block.start), values), _sums(visits), new

    def fold(self) -> None:
        """Move the first two of three fronts into the past."""
        first, second, *self.fronts = self.fronts
        first += second
        self.past += first


@local
def start(block: Subgraph, sources: Array) -> Visits:
    """A walker at each of some positions."""
    rows = block.positions.searchsorted(sources)
    is_master = block.owners(sources) == block.number
    here = np.flatnonzero(is_master | np.isin(sources, block.positions[block.hubs]))
    entries = np.ones(len(here)), (rows[here], here)
    return Visits(sparse.csc_matrix(entries, (block.size, len(sources))))


def delivered(g: Operators | Alone, front: Table, width: int, dense: bool) -> Table:
    """Add up the blocks' parts of a front. The sum holds at masters and hubs."""
    if isinstance(g, Alone):
        return front
    if dense:
        g.reduce_to_masters(np.add, front)
        return front
    return _received(g.block, g.exchange(_addressed(g.block, front)), width)


@local
def _addressed(block: Subgraph, front: Table) -> ByBlock:
    entries, width = front.tocsr().tocoo(), front.shape[1]
    keys = entries.row.astype(np.int64) * width + entries.col
    return tables.address(block, keys, entries.data, width, to_masters=True)


@local
def _received(block: Subgraph, inbox: ByBlock, width: int) -> Table:
    parts = tables.receive(block, inbox, width, to_masters=True)
    keys, sums = tables.add_up(parts, block.size * width)
    return sparse.csc_matrix((sums, np.divmod(keys, width)), (block.size, width))


def hub_weights(g: Operators) -> tuple[Array, Array] | None:
    """For each hub, its largest weight, and the sum of its weights as multiples of that."""
    if not g.has_hubs:
        return None
    block = g.block
    largest = g.aggregate(np.maximum, _of_hubs(block, None))
    return largest, g.aggregate(np.add, _of_hubs(block, largest))


@local
def _of_hubs(block: Subgraph, largest: Array | None) -> Array:
    if largest is None:
        return np.asarray(_by_sender(np.maximum, block, _weights(block))[block.hubs])
    return np.asarray(_by_sender(np.add, block, _weights_over(block, largest))[block.hubs])


@local
def step_matrix(block: Subgraph, damping: float, hubs: tuple[Array, Array] | None) -> Any:
    """In row ``v`` and column ``u``, the chance that a walker at ``u`` goes to ``v`` next."""

    def make() -> Any:
        shares = _weights_over(block, None if hubs is None else hubs[0])
        totals = _by_sender(np.add, block, shares)
        if hubs is not None:
            totals[block.hubs] = hubs[1]
        shares *= np.repeat(damping / np.maximum(totals, 1), np.diff(block.edges.first))
        return block.matrix(shares).T

    return block.memo(("steps", damping), make)


def _weights(block: Subgraph) -> Array:
    return neighbors.weights_of(block.edges)


def _weights_over(block: Subgraph, of_hubs: Array | None) -> Array:
    """Each weight over the largest of its sender's, so that no sum overflows."""
    largest = _by_sender(np.maximum, block, weights := _weights(block))
    if of_hubs is not None:
        largest[block.hubs] = of_hubs
    divisors = np.repeat(np.where(largest > 0, largest, 1), np.diff(block.edges.first))
    return np.asarray(np.divide(weights, divisors, out=divisors))


def _by_sender(ufunc: np.ufunc, block: Subgraph, values: Array) -> Array:
    first, reduced = block.edges.first, np.zeros(block.size)
    senders = np.flatnonzero(np.diff(first))
    reduced[senders] = ufunc.reduceat(values, first[senders])
    return reduced


def _ratio(masses: Array) -> Array:
    """``q``. It is 0 for fronts so small that they have lost their digits."""
    return np.asarray(np.where(masses[0] > 1e-300, masses[1], 0) / np.maximum(masses[0], 1e-300))


def _highest(visits: Table, k: int) -> Pairs:
    """The ``k`` highest entries of each column that are above 0."""
    if not sparse.issparse(visits):
        by_source, size = np.ascontiguousarray(visits.T), len(visits)
        floors = np.partition(by_source, size - k)[:, size - k, None] if k < size else 0
        keys = np.flatnonzero(by_source > floors * (1 - 2 * ROUNDING))
        first = keys.searchsorted(np.arange(len(by_source) + 1) * size)
        return top_k.best_in_rows(first, keys % max(size, 1), by_source.ravel()[keys], k, ROUNDING)
    visits.eliminate_zeros()
    return top_k.best_in_rows(visits.indptr, visits.indices, visits.data, k, ROUNDING)


def _own(block: Subgraph, table: Table) -> Table:
    return table if block.size == block.master_count else table[block.own]


def _columns(table: Table, columns: Array) -> Table:
    if len(columns) == table.shape[1]:
        return table
    return table[:, columns] if sparse.issparse(table) else table.take(columns, axis=1)


def _column_of(table: Table) -> Array:
    """The column of each entry of a sparse table."""
    return np.repeat(np.arange(table.shape[1]), np.diff(table.indptr))


def _sums(table: Table) -> Array:
    if sparse.issparse(table):
        return np.bincount(_column_of(table), table.data, table.shape[1])
    return np.asarray(np.einsum("ij->j", table, dtype=float))


def _scaled(table: Table, factors: Array) -> Table:
    """A copy with each column multiplied by its factor."""
    if not sparse.issparse(table):
        return table * factors
    scaled = table.copy()
    scaled.data *= np.repeat(factors, np.diff(table.indptr))
    return scaled
