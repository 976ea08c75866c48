"""Triangles at each vertex, and the clustering coefficient.

Each vertex lists its neighbours of smaller rank, which have the higher degrees. That keeps all
lists short, and those of hubs shortest. The block of a triangle's middle corner finds it in the
list of its last corner. In each round a block searches as many blocks' lists as fit its task.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np
from pyspark.sql import DataFrame

from sparkgraph.algorithms.structure import ranked_lists
from sparkgraph.algorithms.structure.closing import count_triangles
from sparkgraph.algorithms.structure.ranked_lists import ENTRY_BYTES, LIST_BYTES
from sparkgraph.graph import Graph, operation
from sparkgraph.programs.operators import Columns, EdgeList, OperatorProgram, Operators, local
from sparkgraph.values.arrays import Array, batches

__all__ = ["clustering_coefficient", "triangle_count"]


@operation
def triangle_count(graph: Graph) -> DataFrame:
    """How many triangles each vertex is a corner of: ``id``, ``triangles``.

    Direction, parallel edges and loops are ignored. The column sums to three times the number of
    triangles in the graph.

    Example:
        >>> kite = sg.testing.graph(spark, [(1, 2), (2, 1), (2, 3), (3, 1), (3, 4)])
        >>> sorted(map(tuple, sg.triangle_count(kite).collect()))
        [(1, 1), (2, 1), (3, 1), (4, 0)]

    Schank and Wagner, "Finding, Counting and Listing All Triangles in Large Graphs", 2005.
    """
    return _run(graph, _triangle_count)


@operation
def clustering_coefficient(graph: Graph) -> DataFrame:
    """The share of possible edges that exist among a vertex's neighbours: ``id``, ``clustering``.

    Neighbours are joined to the vertex in either direction. Among ``k`` of them, ``k * (k - 1)``
    directed edges are possible, and an undirected edge counts as two. With fewer than two
    neighbours the value is 0. Parallel edges and loops are ignored. This is LDBC Graphalytics'
    definition; on a directed graph it is not NetworkX's.

    Example:
        >>> kite = sg.testing.graph(spark, [(1, 2), (2, 3), (3, 1), (3, 4)], directed=False)
        >>> [round(value, 2) for _, value in sorted(sg.clustering_coefficient(kite).collect())]
        [1.0, 1.0, 0.33, 0.0]

    Watts and Strogatz, "Collective Dynamics of 'Small-World' Networks", 1998.
    """
    return _run(graph, partial(_clustering, graph.directed))


def _run(graph: Graph, algorithm: Callable[[Operators], Columns]) -> DataFrame:
    return graph.run(
        OperatorProgram(algorithm, edge_bytes=12, vertex_bytes=128, passes=16)
    ).vertices


def _triangle_count(g: Operators) -> Columns:
    places, own = ranked_lists.make(g, directed=False)
    return {"triangles": _triangles(g, own)[places]}


def _clustering(directed: bool, g: Operators) -> Columns:
    places, own = ranked_lists.make(g, directed)
    as_entry = g.send(*ranked_lists.occurrences(g.block, own))
    closed = _triangles(g, own) * (1 if directed else 2)
    degree = _add(own.counts.astype(float), *as_entry)
    return {"clustering": (closed / np.maximum(degree * (degree - 1), 1))[places]}


def _triangles(g: Operators, own: EdgeList) -> Array:
    """The triangles at each master, by place. One counts twice where it faces edges both ways."""
    block, found, rounds = g.block, np.zeros_like(g.masters), [slice(None)]
    if not g.fits(ENTRY_BYTES * g.edge_count + LIST_BYTES * g.vertex_count):
        sizes = g.aggregate(np.maximum, ranked_lists.sizes(block, own))
        rounds = list(batches(sizes, max(1, g.room - sizes.max())))
    credits = g.masters[:0], found[:0]
    for shifts in (range(g.blocks)[part] for part in rounds):
        inbox = g.exchange(ranked_lists.wanted(block, own, shifts))
        g.iterate(g.masters)
        _add(found, *credits)
        credits = g.send(*count_triangles(block, own, inbox, with_own=0 in shifts))
    return _add(found, *credits)


@local
def _add(totals: Array, places: Array, counts: Array) -> Array:
    np.add.at(totals, places, counts.astype(totals.dtype))
    return totals
