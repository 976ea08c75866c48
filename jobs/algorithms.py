"""The algorithms of the command line. A new one is a new row."""

from __future__ import annotations

import argparse
from typing import Any, NamedTuple

from sparkgraph.jobs.parser import number, number_or_name, span

_IDS = {"metavar": "ID", "action": "append"}
_NUMBERS = {"metavar": "X", "type": float, "nargs": "+"}
_SWITCH = {"action": "store_const", "const": True}

#: Each reaches the parameter of its name, or of that name's plural.
FLAGS: dict[str, dict[str, Any]] = {
    "weight": {"metavar": "COLUMN", "help": "the edge column that holds the weights"},
    "source": {**_IDS, "help": "a vertex to start from; repeatable"},
    "target": {**_IDS, "help": "a vertex to reach; repeatable"},
    "landmark": {**_IDS, "help": "a vertex to measure to; repeatable"},
    "iterations": {"metavar": "N", "type": int, "help": "stop after N, converged or not"},
    "threshold": {"metavar": "X", "type": number, "help": "the least weight that joins vertices"},
    "thresholds": {"metavar": "X", "type": number, "nargs": "+", "help": "the least weights"},
    "maximum": {**_SWITCH, "help": "the heaviest forest, and not the lightest"},
    "top_k": {"metavar": "N", "type": int, "help": "how many to keep for each"},
    "metric": {"metavar": "NAME", "help": "jaccard, cosine, overlap, common or adamic_adar"},
    "length": {"metavar": "N", "type": int, "help": "the steps of a walk"},
    "walks": {"metavar": "N", "type": int, "help": "from each vertex (default: 1)"},
    "p": {"metavar": "X", "type": float, "help": "above 1, walks seldom step back"},
    "q": {"metavar": "X", "type": float, "help": "above 1, walks stay near; below, they roam"},
    "dimensions": {"metavar": "N", "type": int, "help": "of an embedding (default: 128)"},
    "iteration_weights": {**_NUMBERS, "help": "of the neighbours 1, 2, ... hops away"},
    "self_influence": {"metavar": "X", "type": float, "help": "of a vertex's own vector"},
    "normalization_strength": {"metavar": "X", "type": float, "help": "a power of the degrees"},
    "alpha": {"metavar": "X", "type": float, "help": "what each step counts (default: 0.1)"},
    "beta": {"metavar": "X", "type": number_or_name, "help": "the base score, or its column"},
    "max_length": {"metavar": "N", "type": int, "help": "the most edges that one may have"},
    "min_length": {"metavar": "N", "type": int, "help": "the fewest (default: 1)"},
    "max_depth": {"metavar": "N", "type": int, "help": "leave deeper vertices without a depth"},
    "within": {"metavar": "SPAN", "type": span, "help": "the most that it may rise: 90 or 36h"},
    "limit": {"metavar": "N", "type": int, "help": "fail if there are more (default: 1000000)"},
    "pattern": {"metavar": "TEXT", "help": "such as '(a)-[e]->(b); !(b)-[]->(a)'"},
    "distinct": {**_SWITCH, "help": "different names stand for different vertices and edges"},
    "shortest": {**_SWITCH, "help": "only the paths with the fewest edges, for each pair"},
    "stop_at_target": {**_SWITCH, "help": "let no path go on through a target"},
    "direction": {"metavar": "WAY", "help": "of paths: out, in or all; of landmarks: to or from"},
    "damping": {"metavar": "X", "type": float, "help": "the chance to go on (default: 0.85)"},
    "tolerance": {"metavar": "X", "type": float, "help": "the error that is allowed"},
    "samples": {"metavar": "N", "type": int, "help": "estimate from so many random sources"},
    "normalized": {"action": argparse.BooleanOptionalAction, "help": "scale the scores"},
    "seed": {"metavar": "N", "type": int, "help": "for the random choices (default: 0)"},
    "seeds": {"metavar": "COLUMN", "help": "a vertex column of labels that stay"},
    "loops": {**_SWITCH, "help": "count a loop as two votes"},
    "multigraph": {"action": argparse.BooleanOptionalAction, "help": "count each parallel edge"},
    "resolution": {"metavar": "X", "type": float, "help": "above 1 favours smaller communities"},
    "to_src": {"metavar": "SQL", "help": "the message to an edge's source, of src, edge and dst"},
    "to_dst": {"metavar": "SQL", "help": "the message to its destination"},
    "combine": {"metavar": "NAME", "help": "an aggregate function of Spark, such as sum"},
    "increasing": {"metavar": "COLUMN", "help": "an edge column that must rise along each"},
    "previous": {"metavar": "LOCATION", "help": "an earlier output, to bring up to date"},
    "ids_from": {"metavar": "LOCATION", "help": "an earlier output, to take only the labels from"},
    "communities": {"metavar": "LOCATION", "help": "ids and their labels, as louvain writes them"},
    "labels": {"metavar": "LOCATION", "help": "ids and their clusters, as a command writes them"},
}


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
