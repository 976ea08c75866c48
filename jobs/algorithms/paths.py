"""The commands that follow edges: to distances, paths, cycles, patterns and hierarchies."""

from __future__ import annotations

from dataclasses import replace

from sparkgraph.jobs.algorithms.options import (
    PREVIOUS,
    SOURCE,
    WEIGHT,
    Algorithm,
    Option,
    Switch,
    VertexIds,
    required,
)
from sparkgraph.jobs.parser import span

TARGET = VertexIds("target", "a vertex to reach; repeatable")
MAX_LENGTH = Option("max_length", "the most edges that one may have", "N", int)
INCREASING = Option("increasing", "an edge column that must rise along each", "COLUMN")
LIMIT = Option("limit", "fail if there are more (default: 1000000)", "N", int)

_DISTANCES = "id long, distance double, predecessor long"
_PATH = "length long, vertices array<long>, edges array<struct<src:long,dst:long>>"

COMMANDS = {
    "shortest-paths": Algorithm(
        "sparkgraph:shortest_paths",
        "find each vertex's distance from a source, and its predecessor",
        [WEIGHT, required(SOURCE)],
        columns=_DISTANCES,
        order="distance",
        weights=["weight"],
    ),
    "repair-shortest-paths": Algorithm(
        "sparkgraph:repair_shortest_paths",
        "mend the output of shortest-paths for a changed graph",
        [
            WEIGHT,
            required(SOURCE),
            required(replace(PREVIOUS, columns=("distance", "predecessor"), leaves_out=True)),
        ],
        columns=_DISTANCES,
        order="distance",
        weights=["weight"],
    ),
    "routes": Algorithm(
        "sparkgraph.jobs.compositions:routes",
        "list the shortest path from a source to each target",
        [WEIGHT, required(SOURCE), required(TARGET)],
        columns="id long, distance double, path array<long>",
        order="distance",
        weights=["weight"],
    ),
    "breadth-first-search": Algorithm(
        "sparkgraph:breadth_first_search",
        "find each vertex's depth below a source, and its predecessor",
        [required(SOURCE), Option("max_depth", "leave deeper vertices without a depth", "N", int)],
        columns="id long, depth long, predecessor long",
        order="depth",
    ),
    "landmark-distances": Algorithm(
        "sparkgraph:landmark_distances",
        "find each vertex's distance to some landmarks",
        [
            WEIGHT,
            required(VertexIds("landmark", "a vertex to measure to; repeatable")),
            Option("direction", "to or from the landmarks", "WAY"),
        ],
        columns="id long, distances map<long,double>",
    ),
    "find-cycles": Algorithm(
        "sparkgraph:find_cycles",
        "list the cycles",
        [
            required(MAX_LENGTH),
            Option("min_length", "the fewest (default: 1)", "N", int),
            INCREASING,
            Option("within", "the most that it may rise: 90 or 36h", "SPAN", span),
            LIMIT,
        ],
        columns=_PATH,
        order="length",
        per_vertex=False,
    ),
    "paths": Algorithm(
        "sparkgraph:paths",
        "list the simple paths from some vertices",
        [
            required(SOURCE),
            TARGET,
            MAX_LENGTH,
            Switch("shortest", "only the paths with the fewest edges, for each pair"),
            Switch("stop_at_target", "let no path go on through a target"),
            Option("direction", "the edges to follow: out, in or all", "WAY"),
            INCREASING,
            LIMIT,
        ],
        columns=f"source long, target long, {_PATH}",
        order="length",
        per_vertex=False,
    ),
    "find": Algorithm(
        "sparkgraph.jobs.compositions:find",
        "list the matches of a pattern",
        [
            required(Option("pattern", "such as '(a)-[e]->(b); !(b)-[]->(a)'", "TEXT")),
            Switch("distinct", "different names stand for different vertices and edges"),
        ],
        order="",
        per_vertex=False,
        filters_matches=True,
    ),
    "aggregate-messages": Algorithm(
        "sparkgraph.jobs.compositions:aggregate_messages",
        "combine what each vertex's edges send it",
        [
            Option("to_src", "the message to an edge's source, of src, edge and dst", "SQL"),
            Option("to_dst", "the message to its destination", "SQL"),
            required(Option("combine", "an aggregate function of Spark, such as sum", "NAME")),
        ],
    ),
    "topological-levels": Algorithm(
        "sparkgraph:topological_levels",
        "order a graph without cycles in levels",
        columns="id long, level long",
        order="level",
    ),
    "explode-hierarchy": Algorithm(
        "sparkgraph.jobs.compositions:explode_hierarchy",
        "list every ancestor and descendant, with depth and quantity",
        [WEIGHT],
        columns="ancestor long, descendant long, depth long, quantity double",
        order="ancestor",
        per_vertex=False,
        weights=["quantity", "weight"],
    ),
}
