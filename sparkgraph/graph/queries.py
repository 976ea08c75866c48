"""The methods of a graph that give its parts as a lazy DataFrame of structs."""

from __future__ import annotations

from pyspark.sql import DataFrame

from sparkgraph.arguments import require_choice
from sparkgraph.graph.protocol import GraphLike
from sparkgraph.patterns.matching import matches
from sparkgraph.patterns.motif import motifs
from sparkgraph.patterns.tables import Tables


def find(graph: GraphLike, pattern: str, *, distinct: bool = False) -> DataFrame:
    """The matches of a pattern, with a struct of a vertex's or an edge's columns for each name.

    There is a row for every choice of edges, so parallel edges and the rotations of a ring each
    make their own. The result is lazy, and a filter on it runs before the joins. In an undirected
    graph every edge matches both ways.

    Args:
        graph: The graph.
        pattern: Terms such as ``(a)-[e]->(b)`` or ``!(b)-[]->(a)``, with ``;`` between them.
        distinct: Whether different names must stand for different vertices and edges.

    Example:
        >>> follows = sg.testing.graph(spark, [(1, 2), (2, 1), (2, 3)])
        >>> follows.find("(a)-[]->(b); !(b)-[]->(a)").collect()
        [Row(a=Row(id=2), b=Row(id=3))]
    """
    require_choice("distinct", distinct, (True, False))
    wanted = motifs(pattern, graph.directed)
    tables = Tables(graph.vertices, graph.edges, graph.directed, graph.edge_count)
    return matches(tables, wanted, distinct)


def triplets(graph: GraphLike) -> DataFrame:
    """Each edge with both its vertices, as three structs: ``src``, ``edge``, ``dst``.

    Example:
        >>> pair = sg.testing.graph(spark, [(1, 2)], {1: "Ann", 2: "Bo"})
        >>> pair.triplets().select("src.value", "dst.id").collect()
        [Row(value='Ann', id=2)]
    """
    return joined_to_ends(graph, prune=True)


def joined_to_ends(graph: GraphLike, *, prune: bool) -> DataFrame:
    """The triplets. Unless filters are to ``prune``, Spark skips an end that nothing reads."""
    tables = Tables(graph.vertices, graph.edges, edge_count=graph.edge_count, prune=prune)
    return matches(tables, motifs("(src)-[edge]->(dst)", directed=True))
