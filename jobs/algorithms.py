"""The algorithms of the command line. A new one is a new row."""

from __future__ import annotations

from typing import NamedTuple


class Algorithm(NamedTuple):
    """A function of the package: graph first, a DataFrame back.

    ``flags`` names the options that reach it besides ``--set``; one that ends in ``!`` is required.
    ``order`` is the column by which its leading rows are chosen, descending after a ``-``.
    ``weight`` is the edge column that it uses without being told to.
    """

    function: str
    summary: str
    flags: tuple[str, ...] = ()
    order: str = "id"
    weight: str | None = None


ALGORITHMS = {
    "pagerank": Algorithm(
        "sparkgraph:pagerank",
        "rank the vertices; the ranks sum to 1",
        ("weight", "source", "iterations"),
        order="-rank",
    ),
    "connected-components": Algorithm(
        "sparkgraph:connected_components",
        "label each vertex with the smallest id that it is joined to",
        order="component",
    ),
    "shortest-paths": Algorithm(
        "sparkgraph:shortest_paths",
        "find each vertex's distance from a source, and its predecessor",
        ("weight", "source!"),
        order="distance",
        weight="weight",
    ),
    "breadth-first-search": Algorithm(
        "sparkgraph:breadth_first_search",
        "find each vertex's depth below a source, and its predecessor",
        ("source!",),
        order="depth",
    ),
}


def algorithm(command: str) -> Algorithm:
    """A built-in algorithm, or a user's ``module:name``."""
    own = Algorithm(command, "run your own program or function", ("weight", "source", "iterations"))
    return ALGORITHMS.get(command, own)
