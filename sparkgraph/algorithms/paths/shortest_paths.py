"""Weighted shortest paths by Bellman and Ford's method, on the vertices that last improved."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
from pyspark.sql import DataFrame
from pyspark.sql.types import DoubleType, FloatType

from sparkgraph.algorithms.neighbors import NONE
from sparkgraph.algorithms.paths.path_bounds import BoundedSearch
from sparkgraph.algorithms.sums import Exact, Generous, summed
from sparkgraph.algorithms.weights import (
    ANY,
    UNWEIGHTED,
    Retry,
    Weights,
    as_distances,
    expected_column,
    retrying,
)
from sparkgraph.errors import GraphError
from sparkgraph.graph import Graph, operation
from sparkgraph.programs.sources import required

__all__ = ["shortest_paths"]


@operation
def shortest_paths(graph: Graph, source: Any, *, weight: str | None = None) -> DataFrame:
    """The shortest path from a source to each vertex: ``id``, ``distance``, ``predecessor``.

    Both are null where no path leads, and a source has no predecessor. Of equally short paths the
    one with the fewest edges wins, then the one with the smallest predecessor. Weights may be
    negative, but a negative cycle that a source reaches is an error; in an undirected graph every
    negative edge is such a cycle. A cycle that is negative only by the rounding of its weights,
    such as 0.3, -0.1 and -0.2, is none. Integers and decimals are added and compared exactly. A
    distance that does not fit a double is an error.

    Args:
        graph: The graph.
        source: An id, or a list of ids for the paths from the nearest of them.
        weight: An edge column of finite numbers. The default is the column ``weight``, or 1 for
            every edge if they have no numeric column.

    Example:
        >>> roads = sg.testing.graph(spark, [("a", "b", 5), ("a", "c", 1), ("c", "b", 1)])
        >>> sorted(map(tuple, sg.shortest_paths(roads, "a").collect()))
        [('a', 0.0, None), ('b', 2.0, 'c'), ('c', 1.0, 'a')]

    Bellman, "On a Routing Problem", 1958.
    """
    return retrying(partial(search, graph, source), lengths(graph, weight))


def search(graph: Graph, source: Any, weights: Weights | None) -> DataFrame:
    """The shortest paths in one arithmetic.

    Paths are chosen by ``distance``. Where that is generous, ``length`` is what they truly add to.
    """
    sums = weights or UNWEIGHTED
    reported = "length" if isinstance(weights, Generous) else "distance"

    def initial(v: Any) -> dict[str, Any]:
        first = np.where(v.source > 0, sums.zero, sums.infinity)
        return {"distance": first, "predecessor": NONE, "landmark": v.position, reported: first}

    def scatter(v: Any, edge: Any) -> tuple[Any, ...]:
        offer = sums.add(v.distance, edge.weight), v.position, v.landmark
        if reported == "distance":
            return offer
        return *offer, Exact.like(sums).add(v.length, edge.weight)

    def result(v: Any) -> dict[str, Any]:
        distances = as_distances(sums, v[reported], lambda row: f"to vertex {_shown(v, row)}")
        return {
            "distance": np.ma.masked_equal(distances, np.inf),
            "predecessor": np.ma.masked_equal(v.predecessor, NONE),
        }

    floats = weights and isinstance(graph.edge_schema[sums.column].dataType, FloatType | DoubleType)
    program = BoundedSearch(
        initial=initial,
        scatter=scatter if weights else lambda v: (v.distance + 1, v.position, v.landmark),
        combine=np.minimum,
        gather=partial(_relax, sums, bool(floats) and type(weights) is Exact),
        result=result,
        references=["predecessor"],
        sources=required(source),
        weights=weights,
        ceiling=sums.infinity,
    )
    return graph.run(program).vertices


def _relax(sums: Weights, doubts_cycles: bool, v: Any, offer: Any) -> dict[str, Any]:
    """Offers in superstep k are paths of k edges, so taking only better ones keeps the fewest.

    Each path carries a vertex that it passed, renewed whenever its length doubles. A path that
    improves that very vertex has gone round a negative cycle, which shows the cycle long before
    the sure sign: a path with as many edges as the graph has vertices. With ``doubts_cycles``, the
    weights' own rounding may be the cause, and a second search decides.
    """
    distance, predecessor, landmark, *length = offer
    better = distance < v.distance
    sums.check(distance, better)
    cyclic = better & ((landmark == v.position) | (v.superstep >= v.vertex_count))
    if cyclic.any():
        if doubts_cycles:
            raise Retry(Generous.like(sums))
        raise negative_cycle(_shown(v, int(np.argmax(cyclic))))
    renew = v.superstep & (v.superstep - 1) == 0
    return {
        "distance": np.where(better, distance, v.distance),
        "predecessor": np.where(better, predecessor, v.predecessor),
        "landmark": np.where(better, v.position if renew else landmark, v.landmark),
        **({"length": np.where(better, length[0], v.length)} if length else {}),
    }


def _shown(v: Any, row: int) -> str:
    return repr(v.id[row : row + 1].tolist()[0])


def lengths(graph: Graph, weight: str | None) -> Weights | None:
    """The lengths of edges on shortest paths: the named column, or else the expected one."""
    if weight is None:
        instead = "count edges with breadth-first search"
        weight = expected_column(graph.edge_schema, "weight", ["weight"], instead)
    return summed(graph.edge_schema, weight, ANY)


def negative_cycle(shown: str) -> GraphError:
    return GraphError(
        f"A negative cycle leads to vertex {shown}, so no path to it is shortest. Remove an edge "
        "of the cycle, or change the weights."
    )
