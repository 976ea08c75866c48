"""The columns that the commands give, so that an output can be refused before the graph is read.

Ids stand as longs, and numbers as doubles or longs, which every output takes.
"""

from __future__ import annotations

_PATHS = "id long, distance double, predecessor long"

RESULT_COLUMNS = {
    "hits": "id long, hub double, authority double",
    "degrees": "id long, degree long, in_degree long, out_degree long",
    "personalized-pagerank": "source long, id long, rank double",
    "similarity": "src long, dst long, similarity double",
    "random-walks": "id long, walk array<string>",
    "fast-rp": "id long, embedding array<float>",
    "components-by-threshold": "id long, threshold double, component long",
    "cluster-metrics": "component long, size long, edges long, density double, max_degree long, "
    "bridges long",
    "modularity": "modularity double",
    "shortest-paths": _PATHS,
    "repair-shortest-paths": _PATHS,
    "routes": "id long, distance double, path array<long>",
    "breadth-first-search": "id long, depth long, predecessor long",
    "landmark-distances": "id long, distances map<long,double>",
    "find-cycles": "length long, vertices array<long>, edges array<struct<src:long,dst:long>>",
    "paths": "source long, target long, length long, vertices array<long>, "
    "edges array<struct<src:long,dst:long>>",
    "explode-hierarchy": "ancestor long, descendant long, depth long, quantity double",
}

#: The other commands give an id and this one simple value, which fit every output.
VALUE_COLUMN = {
    "pagerank": "rank",
    "betweenness-centrality": "betweenness",
    "harmonic-centrality": "harmonic",
    "eigenvector-centrality": "eigenvector",
    "katz-centrality": "katz",
    "connected-components": "component",
    "stable-ids": "component",
    "strongly-connected-components": "component",
    "label-propagation": "label",
    "louvain": "community",
    "triangle-count": "triangles",
    "clustering-coefficient": "clustering",
    "core-number": "core",
    "maximal-independent-set": "member",
    "topological-levels": "level",
}


def result_schema(command: str, *, always: bool) -> str | None:
    """A command's columns, if some output could refuse them, or ``always`` if they are known."""
    if always and command in VALUE_COLUMN:
        return f"id long, {VALUE_COLUMN[command]} long"
    return RESULT_COLUMNS.get(command)
