"""The options of the command line's algorithms. Several algorithms may share one."""

from __future__ import annotations

import argparse
from typing import Any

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
