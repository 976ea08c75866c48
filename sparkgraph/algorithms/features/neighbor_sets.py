"""The most similar pairs between two lists of sets, by a sparse product in batches of rows.

A list of sets is a SciPy matrix in CSR form, with a row for each vertex and a column for each
neighbour. Those of the *queries* hold what a common neighbour adds, and the *candidates* hold ones.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from sparkgraph.algorithms.features import top_k
from sparkgraph.algorithms.features.top_k import ROUNDING, Pairs
from sparkgraph.values import threads
from sparkgraph.values.arrays import Array, batches, by_row

#: A batch multiplies about so many pairs of entries, whose results stay in the processor's cache.
BATCH_PAIRS = 1 << 18

#: From what two sets have in common and their sizes. Each has one division of whole numbers, so
#: equal fractions give equal doubles. None falls with the first or rises with the last.
METRICS: dict[str, Callable[[Array, Array, Array], Array] | None] = {
    "jaccard": lambda common, ours, theirs: common / (ours + theirs - common),
    "cosine": lambda common, ours, theirs: np.sqrt(common * common / (ours * theirs)),
    "overlap": lambda common, ours, theirs: common / np.minimum(ours, theirs),
    "common": None,
    "adamic_adar": None,
}


@dataclass
class Sets:
    """The ``sizes`` are those of the whole sets, of which ``matrix`` may have only a part."""

    matrix: Any
    sizes: Array

    def take(self, rows: Array) -> Sets:
        return Sets(self.matrix[rows], self.sizes[rows])


def tie(metric: str) -> float:
    """The share by which equal similarities can differ. Only sums of logarithms are rounded."""
    return ROUNDING if metric == "adamic_adar" else 0.0


def most_similar(
    queries: Sets,
    candidates: Sets,
    metric: str,
    k: int,
    rest: Callable[[Array, Array], Array] | None = None,
) -> Pairs:
    """For each query, the best ``k`` candidates among those that share a column with it.

    ``rest`` gives what some pairs of rows have in common beyond the columns of the matrices.
    """
    holders, formula = candidates.matrix.T.tocsr(), METRICS[metric]
    lengths = np.diff(holders.indptr).astype(np.int64)
    work = by_row(np.add, queries.matrix.indptr, lengths[queries.matrix.indices])

    def search(rows: slice) -> Pairs:
        shared = queries.matrix[rows] @ holders
        first, others, values = shared.indptr, shared.indices.astype(np.intp), shared.data
        counts = np.diff(first)
        if rest is not None:
            values += rest(np.repeat(np.arange(len(counts)) + rows.start, counts), others)
        if formula is not None:
            ours = np.repeat(queries.sizes[rows], counts)
            values = formula(values, ours, candidates.sizes.take(others))
        owners, others, values = top_k.best_in_rows(first, others, values, k, tie(metric))
        return Pairs(owners + rows.start, others, values)

    # SciPy clears a table of all candidates for each product, which a batch must make up for.
    return Pairs.joined(threads.each(search, batches(work, max(BATCH_PAIRS, holders.shape[1]))))
