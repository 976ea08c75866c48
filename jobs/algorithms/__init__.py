"""The commands that run an algorithm on a graph. A new one is one entry in one of these tables."""

from __future__ import annotations

from sparkgraph.jobs.algorithms import clusters, paths, scores
from sparkgraph.jobs.algorithms.options import ITERATIONS, SOURCE, WEIGHT, Algorithm

ALGORITHMS = scores.COMMANDS | clusters.COMMANDS | paths.COMMANDS


def algorithm(command: str) -> Algorithm:
    """A built-in algorithm, or a user's ``module:name``."""
    own = Algorithm(command, "run your own program or function", [WEIGHT, SOURCE, ITERATIONS])
    return ALGORITHMS.get(command, own)
