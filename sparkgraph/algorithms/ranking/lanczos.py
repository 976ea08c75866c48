"""The leading eigenvector of a symmetric matrix whose rows are spread over the blocks.

Power iteration cannot tell a slow drift from rest, and when two eigenvalues are close it needs
millions of rounds. Lanczos' method takes the best mix of the vectors that it has seen, which
reaches the limit of doubles in about as many rounds as power iteration needs for six digits.

Wu and Simon, "Thick-Restart Lanczos Method for Large Symmetric Eigenvalue Problems", 2000.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from sparkgraph.algorithms.ranking.chebyshev import DEGREE, Chebyshev, Map
from sparkgraph.programs.operators import Operators, Subgraph, local
from sparkgraph.values.arrays import Array

#: A basis of this many vectors is cut back to the best few, and the best of the round before.
MOST, KEPT = 8, 3
#: The residual is brought low enough for an unseen eigenvalue this close to the largest.
UNSEEN_GAP = 1e-8
#: A search gives up after this many rounds.
ROUNDS = 5000
#: In one block, a search that takes more rounds starts again on a polynomial of the matrix.
SLOW_ROUNDS = 150
_EPSILON = 2.0**-52


def leading(
    g: Operators,
    vector: Array,
    image_of: Map,
    tolerance: float,
    terms: int,
    semidefinite: bool = False,
) -> Array:
    """The leading eigenvector at the masters, from a start. It publishes whether it ``settled``.

    Vectors are by local index. ``terms`` is as for :class:`Lanczos`. A ``semidefinite`` matrix has
    no negative eigenvalue.
    """
    # Between blocks each product takes a superstep, beside which the basis costs nothing.
    rounds = min(ROUNDS, SLOW_ROUNDS) if g.blocks == 1 else ROUNDS
    search = _search(g.block, tolerance, terms, 1.0)
    if not _run(g, search, vector.copy(), image_of, rounds) and rounds < ROUNDS:
        polynomial = Chebyshev(image_of, g.aggregate(max, search.value), semidefinite)
        del search
        search = _search(g.block, tolerance, terms, polynomial.gain)
        _run(g, search, vector.copy(), polynomial, 2 * ROUNDS // DEGREE)
    vector[g.block.own] = np.maximum(search.vector(), 0)
    g.publish(settled=g.aggregate(min, search.settled))
    return vector


def _run(g: Operators, search: Lanczos, vector: Array, image_of: Map, rounds: int) -> bool:
    """Whether the search has ended within so many rounds."""
    own = g.block.own
    for _ in range(rounds + 1):
        report = g.all_reduce(Lanczos.merge, search.report(vector[own]))
        g.sync_mirrors(vector)
        vector, square = image_of(g, vector / search.accept(report))
        if not g.iterate(search.active):
            return True
        vector[own] = search.extend(vector[own], square)
    return False


@local
def _search(block: Subgraph, tolerance: float, terms: int, gain: float) -> Lanczos:
    return Lanczos(block.master_count, tolerance, terms, gain)


def rounding(terms: int) -> float:
    """The share by which rounding may change an image whose entries add up so many terms."""
    return (terms + 32) * _EPSILON


class Projection(NamedTuple):
    """The ``matrix`` projected onto a basis, and the ``sums`` of the basis vectors' entries.

    ``best`` is the mix of them that is nearest to the eigenvector, and ``gap`` the share of its
    eigenvalue by which the next falls short. ``kept`` has the mixes that replace a full basis.
    """

    matrix: Array
    sums: Array
    best: Array
    gap: float = 1.0
    kept: Array | None = None


#: Inner products with a new vector, and the projection that all blocks are to go on with.
Report = tuple[Array, Projection]


class Lanczos:
    """One block's entries of an orthonormal ``basis``, and of its ``images`` under the matrix.

    A round has three steps: each block makes a :meth:`report` on a new vector, all
    :meth:`accept` the merged one, and all :meth:`extend` the basis with that vector's image.
    """

    ENTRY_BYTES = 8 * (2 * MOST + 9)

    def __init__(self, size: int, tolerance: float, terms: int, gain: float = 1.0) -> None:
        """``terms`` is the most that one entry of an image adds up, which bounds its rounding.

        A polynomial's ``gain`` widens gaps, residuals and rounding alike, and is divided out.
        """
        self.tolerance, self.rounding, self.gain = tolerance, rounding(terms), gain
        #: The basis and its images, in the first ``size`` rows. All is changed in place.
        self._rows, self.size = np.zeros((2, MOST, size)), 0
        self.projection = Projection(np.empty((0, 0)), np.empty(0), np.empty(0))
        self.finished = self.settled = False

    def __getstate__(self) -> dict[str, Any]:
        """Only the rows in use are stored between supersteps."""
        return vars(self) | {"_rows": (self.basis, self.images)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _rows=np.zeros((2, MOST, state["_rows"][0].shape[1])))
        self.basis[:], self.images[:] = state["_rows"]

    @property
    def basis(self) -> Array:
        return self._rows[0, : self.size]

    @property
    def images(self) -> Array:
        return self._rows[1, : self.size]

    @property
    def value(self) -> float:
        """The largest eigenvalue so far, which is never above the true one."""
        return float(self.projection.best @ self.projection.matrix @ self.projection.best)

    def report(self, new: Array) -> Report:
        """The block's partial inner products with a new vector, and its projection."""
        self.new = new.copy()
        products = np.concatenate([self.basis @ new, self.images @ new, [new.sum(), new @ new]])
        return products, self.projection

    @staticmethod
    def merge(first: Report, second: Report) -> Report:
        """Processors differ in their rounding, so all blocks take the first one's projection."""
        return first[0] + second[0], first[1]

    @property
    def active(self) -> int:
        """How many of the block's entries are still being searched for."""
        return 0 if self.finished else len(self.new)

    def accept(self, merged: Report) -> float:
        """Decide whether the search has ended, and give the length of the new vector."""
        products, self.projection = merged
        size, length = len(self.basis), math.sqrt(products[-1]) or 1.0
        self._judge(math.sqrt(products[-1]), math.sqrt(math.fsum(products[:size] ** 2)))
        self.new /= length
        self.sum = products[-2] / length
        self.overlaps, self.couplings = np.split(products[:-2] / length, 2)
        matrix, sums, best, gap, kept = self.projection
        if kept is not None:
            for rows in self._rows:
                rows[: len(kept)] = kept @ rows
            self.size = len(kept)
            self.overlaps, self.couplings = kept @ self.overlaps, kept @ self.couplings
            self.projection = Projection(kept @ matrix @ kept.T, kept @ sums, kept @ best, gap)
        return length

    def _judge(self, residual: float, noise: float) -> None:
        """Decide whether the search has converged. The error is about the residual over the gap.

        ``noise`` is the residual's part within the basis, which only rounding puts there. To go on
        when that is much of it would ruin the basis.
        """
        gap, residual, noise = (each / self.gain for each in (self.projection.gap, residual, noise))
        enough = min(max(self.tolerance * UNSEEN_GAP, self.rounding), self.tolerance * gap)
        floor = max(4 * noise, 16 * _EPSILON)
        self.finished = residual <= (max(enough, floor) if len(self.basis) else 0)
        error = max(residual, _EPSILON) / gap if gap > self.rounding else math.inf
        self.settled = self.finished and error <= max(self.tolerance, 1e-6)

    def extend(self, image: Array, square: float) -> Array:
        """Add the new vector, given its image and its inner product with that. Gives the next."""
        overlaps, old = self.overlaps, self.projection
        outside = math.sqrt(1 - overlaps @ overlaps)  # The length of its part outside the basis.
        sums = np.append(old.sums, (self.sum - overlaps @ old.sums) / outside)
        column = (self.couplings - old.matrix @ overlaps) / outside
        corner = square - 2 * overlaps @ self.couplings + overlaps @ old.matrix @ overlaps
        matrix = np.block([[old.matrix, column[:, None]], [column, corner / outside**2]])
        values, vectors = np.linalg.eigh(matrix)
        best, kept = vectors[:, -1] * math.copysign(1, vectors[:, -1] @ sums), None
        if len(values) == MOST:
            kept = np.linalg.qr(np.column_stack([vectors[:, -KEPT:], np.append(old.best, 0)]))[0].T
        gap = 1 - values[-2] / values[-1] if len(values) > 1 else 1.0
        self.projection = Projection(matrix, sums, best, gap, kept)
        for rows, added in zip(self._rows, (self.new, image), strict=True):
            row = np.subtract(added, overlaps @ rows[: self.size], out=rows[self.size])
            row /= outside
        self.size += 1
        residual: Array = best / values[-1] @ self.images
        residual -= self.vector()
        return residual

    def vector(self) -> Array:
        """The block's entries of the eigenvector so far. All entries add up to more than 0."""
        return np.asarray(self.projection.best @ self.basis)
