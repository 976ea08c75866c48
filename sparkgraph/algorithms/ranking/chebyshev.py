"""A polynomial of a symmetric matrix: it has the same leading eigenvector, and a far wider gap.

On a mesh or a road network Lanczos' method takes thousands of rounds, and keeping its basis costs
several times what the products do. On the polynomial it needs about as many products, but only a
round for each ``DEGREE`` of them.

Zhou and Saad, "A Chebyshev-Davidson Algorithm for Large Symmetric Eigenproblems", 2007.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from operator import add

from sparkgraph.programs.operators import Operators
from sparkgraph.values.arrays import Array

#: It is odd, so the most negative eigenvalue of a bipartite graph stays negative.
DEGREE = 15

#: Gives a vector's image at masters and hubs, and the inner product of the two in all blocks.
Map = Callable[[Operators, Array], tuple[Array, float]]


@dataclass(frozen=True)
class Chebyshev:
    """The ``Map`` of the polynomial, for a graph of one block.

    ``value`` is near the matrix's largest eigenvalue, and not above it. A ``semidefinite`` matrix
    has none below 0. The polynomial stays between -1 and 1 up to a little below ``value``, and
    rises from there on.
    """

    image_of: Map
    value: float
    semidefinite: bool

    @property
    def gain(self) -> float:
        """By what it multiplies the share by which two eigenvalues near ``value`` differ."""
        return DEGREE**2 * math.tanh(1) * (1 + self.semidefinite)

    def __call__(self, g: Operators, vector: Array) -> tuple[Array, float]:
        scale = 2 * (math.cosh(1 / DEGREE) + self.semidefinite) / self.value

        def doubled(term: Array) -> Array:
            """Twice the image under the matrix, once its eigenvalues are scaled and shifted."""
            image = self.image_of(g, term)[0]
            image *= scale
            if self.semidefinite:
                image -= 2 * term
            return image

        before, term = vector, doubled(vector) / 2
        for _ in range(DEGREE - 1):
            following = doubled(term)
            following -= before
            before, term = term, following
        return term, g.all_reduce(add, vector @ term)
