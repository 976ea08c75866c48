"""The algorithms of the command line. A new one is a new row."""

from __future__ import annotations

from typing import Any, NamedTuple


class Algorithm(NamedTuple):
    """A function that takes the graph first and gives a DataFrame back.

    ``flags`` names the options that reach it besides ``--set``; one that ends in ``!`` is required.
    ``order`` is the column by which its leading rows are chosen, descending after a ``-``.
    ``weights`` are the edge columns that it uses without being told to, and ``reads`` the columns
    after ``id`` of the earlier output that it takes. ``leaves_out`` names the flag of an earlier
    output whose records are kept only if they are vertices of the graph.
    """

    function: str
    summary: str
    flags: tuple[str, ...] = ()
    order: str = "id"
    weights: tuple[str, ...] = ()
    reads: tuple[str, ...] = ()
    leaves_out: str | None = None
    per_vertex: bool = True


def _row(command: str, summary: str, flags: str = "", order: str = "id", **rest: Any) -> Algorithm:
    module = "sparkgraph.jobs.compositions" if rest.pop("composed", False) else "sparkgraph"
    function = f"{module}:{command.replace('-', '_')}"
    return Algorithm(function, summary, tuple(flags.split()), order, **rest)


_ROWS = [
    _row(
        "pagerank",
        "rank the vertices; the ranks sum to 1",
        "weight source iterations tolerance damping",
        "-rank",
    ),
    _row(
        "hits",
        "score the vertices as hubs and authorities",
        "weight iterations tolerance",
        "-authority",
    ),
    _row(
        "betweenness-centrality",
        "score by shortest paths passed",
        "weight samples seed normalized",
        "-betweenness",
    ),
    _row("harmonic-centrality", "score by nearness", "weight samples seed", "-harmonic"),
    _row("eigenvector-centrality", "score by neighbours", "weight tolerance", "-eigenvector"),
    _row(
        "katz-centrality",
        "score by the walks that arrive",
        "weight alpha beta tolerance normalized",
        "-katz",
    ),
    _row(
        "personalized-pagerank",
        "rank the vertices from each source in turn",
        "source top_k! weight damping tolerance",
        "-rank",
        composed=True,
        per_vertex=False,
    ),
    _row(
        "similarity",
        "list each vertex's most similar others",
        "metric top_k!",
        "-similarity",
        per_vertex=False,
    ),
    _row("random-walks", "walk at random from every vertex", "length! walks weight p q seed"),
    _row(
        "fast-rp",
        "embed the vertices as vectors",
        "dimensions weight iteration_weights self_influence normalization_strength seed",
    ),
    _row("degrees", "count each vertex's edges", order="-degree"),
    _row(
        "connected-components",
        "label each vertex with the smallest id that it is joined to",
        "weight threshold previous",
        "component",
        reads=("component",),
    ),
    _row(
        "stable-ids",
        "find the connected components, and keep the labels that they had before",
        "previous ids_from weight threshold",
        "component",
        reads=("component",),
        leaves_out="ids_from",
        composed=True,
    ),
    _row(
        "components-by-threshold",
        "find the connected components at each of several thresholds",
        "weight! thresholds!",
    ),
    _row(
        "cluster-metrics",
        "measure each cluster's size, density and bridges",
        "labels! multigraph",
        "-size",
        reads=("component",),
        per_vertex=False,
    ),
    _row(
        "bridges",
        "list the edges that hold clusters together",
        "multigraph",
        "src",
        per_vertex=False,
    ),
    _row(
        "minimum-spanning-forest",
        "list the lightest edges that keep all joined",
        "weight! maximum",
        "src",
        per_vertex=False,
    ),
    _row("strongly-connected-components", "group what can reach one another", order="component"),
    _row(
        "label-propagation", "find communities by voting", "weight iterations seeds loops", "label"
    ),
    _row("louvain", "find communities of high modularity", "weight resolution seed", "community"),
    _row(
        "modularity",
        "score a division into communities",
        "communities! weight resolution",
        "modularity",
        reads=("community",),
        per_vertex=False,
        composed=True,
    ),
    _row("triangle-count", "count the triangles at each vertex", order="-triangles"),
    _row("clustering-coefficient", "say how linked a vertex's neighbours are", order="-clustering"),
    _row("core-number", "find the densest core that holds each vertex", "multigraph", "-core"),
    _row("maximal-independent-set", "choose vertices that are no neighbours", "seed", "-member"),
    _row(
        "shortest-paths",
        "find each vertex's distance from a source, and its predecessor",
        "weight source!",
        "distance",
        weights=("weight",),
    ),
    _row(
        "repair-shortest-paths",
        "mend the output of shortest-paths for a changed graph",
        "weight source! previous!",
        "distance",
        weights=("weight",),
        reads=("distance", "predecessor"),
        leaves_out="previous",
    ),
    _row(
        "routes",
        "list the shortest path from a source to each target",
        "weight source! target!",
        "distance",
        weights=("weight",),
        composed=True,
    ),
    _row(
        "breadth-first-search",
        "find each vertex's depth below a source, and its predecessor",
        "source! max_depth",
        "depth",
    ),
    _row(
        "landmark-distances",
        "find each vertex's distance to some landmarks",
        "weight landmark! direction",
    ),
    _row(
        "find-cycles",
        "list the cycles",
        "max_length! min_length increasing within limit",
        "length",
        per_vertex=False,
    ),
    _row(
        "paths",
        "list the simple paths from some vertices",
        "source! target max_length shortest stop_at_target direction increasing limit",
        "length",
        per_vertex=False,
    ),
    _row(
        "find",
        "list the matches of a pattern",
        "pattern! distinct",
        "",
        per_vertex=False,
        composed=True,
    ),
    _row(
        "aggregate-messages",
        "combine what each vertex's edges send it",
        "to_src to_dst combine!",
        composed=True,
    ),
    _row("topological-levels", "order a graph without cycles in levels", order="level"),
    _row(
        "explode-hierarchy",
        "list every ancestor and descendant, with depth and quantity",
        "weight",
        "ancestor",
        weights=("quantity", "weight"),
        per_vertex=False,
        composed=True,
    ),
]
ALGORITHMS = {row.function.partition(":")[2].replace("_", "-"): row for row in _ROWS}


def algorithm(command: str) -> Algorithm:
    """A built-in algorithm, or a user's ``module:name``."""
    own = Algorithm(command, "run your own program or function", ("weight", "source", "iterations"))
    return ALGORITHMS.get(command, own)
