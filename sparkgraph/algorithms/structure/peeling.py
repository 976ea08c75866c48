"""Removes vertices in the order of their remaining degrees, in time that follows the edges."""

from __future__ import annotations

import numpy as np

from sparkgraph.values.arrays import DENSE_SHARE, Array, batches, ranges

#: Edges are followed in batches of about this many.
BATCH_EDGES = 1 << 18
#: Python follows up to so many edges sooner than NumPy's calls would.
FEW_EDGES = 128


def peel(first: Array, targets: Array, degree: Array) -> Array:
    """Turn degrees into core numbers, in place.

    A vertex that leaves takes one from the degree of each of its targets, which are in CSR form.
    """
    left = np.arange(len(degree))
    while len(left):
        level = int((remaining := degree[left]).min())
        leaving = left[remaining == level]
        while len(leaving := _remove_few(first, targets, degree, level, leaving)):
            leaving = _remove(first, targets, degree, level, leaving)
        left = left[degree[left] > level]
    return degree


def _remove(first: Array, targets: Array, degree: Array, level: int, leaving: Array) -> Array:
    """Remove some vertices at once. Gives those whose degree thus falls to the level."""
    counts, fallen = first[leaving + 1] - first[leaving], []
    for part in batches(counts, BATCH_EDGES):
        touched = targets.take(ranges(first[leaving[part]], counts[part]))
        touched = touched.compress(degree.take(touched) > level)
        if len(touched) < len(degree) * DENSE_SHARE:
            touched, losses = np.unique(touched, return_counts=True)
        else:
            losses = np.bincount(touched)
            losses = losses[touched := np.flatnonzero(losses > 0)]
        degree[touched] = remaining = np.maximum(degree[touched] - losses, level)
        fallen.append(touched[remaining == level])
    return np.concatenate(fallen)


def _remove_few(first: Array, targets: Array, degree: Array, level: int, leaving: Array) -> Array:
    """Remove vertices one by one while few edges wait, as in a chain. Gives those that wait."""
    if len(leaving) > FEW_EDGES:
        return leaving
    begins, ends, degrees = first.data, targets.data, degree.data
    queue, done = leaving.tolist(), 0
    waiting = sum(begins[vertex + 1] - begins[vertex] for vertex in queue)
    while done < len(queue) and waiting <= FEW_EDGES:
        vertex = queue[done]
        around = ends[begins[vertex] : begins[vertex + 1]]
        done, waiting = done + 1, waiting - len(around)
        for other in around:
            if degrees[other] > level:
                degrees[other] -= 1
                if degrees[other] == level:
                    queue.append(other)
                    waiting += begins[other + 1] - begins[other]
    return np.array(queue[done:], np.intp)
