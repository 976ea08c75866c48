"""Distances between every vertex and some chosen ones, in one run."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import types as T

from sparkgraph.algorithms import neighbors
from sparkgraph.algorithms.computed_weights import Weight, computed
from sparkgraph.algorithms.paths import sweep
from sparkgraph.algorithms.sums import summed
from sparkgraph.algorithms.weights import NOT_NEGATIVE, UNWEIGHTED, Weights, as_distances, retrying
from sparkgraph.arguments import require_choice
from sparkgraph.errors import ArgumentError
from sparkgraph.graph import Graph, operation
from sparkgraph.programs.operators import Columns, OperatorProgram, Operators, Subgraph, local
from sparkgraph.programs.sources import Sources
from sparkgraph.programs.vertex_sets import FEW_IDS, Marked, vertex_set
from sparkgraph.values.arrays import Array, offsets
from sparkgraph.values.conversion import show

__all__ = ["landmark_distances"]

#: A batch has at least so many landmarks, and its search may take this memory in any case.
LEAST_BATCH, SPARE_BYTES = 4, 16 << 20
#: At the peak of a search from one landmark: a master's distance and its place in the frontier,
#: and a mirror's distance and its message, at either end.
_MASTER_BYTES, _MIRROR_BYTES = 32, 56
#: What sorting an edge took while its block was built, and is free afterwards. A lone block, which
#: may fill its task, leaves that for Dijkstra's copy of the edges.
_FREED_EDGE_BYTES = 12
#: The result is built for so many pairs of a vertex and a landmark at a time.
RESULT_PAIRS = 1 << 17


@operation
@computed("weight")
def landmark_distances(
    graph: Graph, landmarks: Any, *, weight: Weight = None, direction: str = "to"
) -> DataFrame:
    """The distance from each vertex to each landmark: ``id``, ``distances``.

    ``distances`` is a map by landmark, which leaves out those that no path leads to. A distance
    that does not fit a double is an error. Many landmarks are searched from in batches, so that
    tasks stay within their memory.

    Args:
        graph: The graph.
        landmarks: An id, a list of ids, a DataFrame with ``id``, or a Column that picks vertices.
        weight: An edge column of finite numbers, none negative. Without it every edge counts 1.
        direction: "to" follows edges from the vertex to the landmark, as GraphFrames does, and
            "from" from the landmark to the vertex.

    Example:
        >>> chain = sg.testing.graph(spark, [("a", "b"), ("b", "c")])
        >>> found = dict(sg.landmark_distances(chain, ["b", "c"]).collect())
        >>> sorted(found["a"].items()), found["c"]
        ([('b', 1.0), ('c', 2.0)], {'c': 0.0})
    """
    require_choice("direction", direction, ("to", "from"))
    sources = vertex_set(graph, landmarks, "landmark")
    if isinstance(sources, Marked):
        raise ArgumentError(
            f"There are {len(sources):,} landmarks, and each vertex would get a map of them all. "
            f"Choose at most {FEW_IDS:,}, or get the distance to the nearest from shortest_paths."
        )
    way = {"to": "in", "from": "out"}[direction] if graph.directed else "all"
    distances = T.MapType(graph.id_type, T.DoubleType())

    def run(weights: Weights | None) -> DataFrame:
        sums = weights or UNWEIGHTED
        program = OperatorProgram(
            partial(_landmarks, sources, sums),
            neighbors.view(way, weights),
            schema=T.StructType().add("id", graph.id_type).add("distances", distances),
            vertex_bytes=8 * len(sources.ids) + _search_bytes(sources, sums),
        )
        return graph.run(program).vertices

    return retrying(run, summed(graph.edge_schema, weight, NOT_NEGATIVE))


def _landmarks(landmarks: Sources, sums: Weights, g: Operators) -> Columns:
    block, count, batch, found = g.block, len(landmarks.ids), LEAST_BATCH, []
    which, vertices = _find(block, landmarks)
    if count > batch:
        batch = max(batch, g.aggregate(min, _fitting(block, _search_bytes(landmarks, sums), sums)))
    for done in range(0, count, batch):
        if done and g.blocks == 1:  # A lone block cannot pause within a search.
            g.iterate(count - done)
        width = min(batch, count - done)
        keys = (vertices * width + which - done)[(which >= done) & (which < done + width)]
        distance = sweep.distances(g, keys, width, sums)
        found.append(_as_doubles(block, distance, landmarks.ids[done : done + width], sums))
        del distance
    return {"id": block.ids, "distances": _maps(found, landmarks.ids)}


def _search_bytes(landmarks: Sources, sums: Weights) -> int:
    """What a search may take for each vertex.

    The result has an id and a double for each landmark, and is copied on its way to Spark. It is
    made after the last search, so a search may use as much.
    """
    count = len(landmarks.ids)
    result = 2 * (landmarks.ids.nbytes + 8 * count)
    return int(max(result, min(count, LEAST_BATCH) * (_MASTER_BYTES + sums.extra_bytes)))


@local
def _find(block: Subgraph, landmarks: Sources) -> tuple[Array, Array]:
    """The numbers of the block's own landmarks, and their local indices."""
    which, rows = landmarks.find(block)
    return which, rows.astype(np.intp) + block.own.start


@local
def _fitting(block: Subgraph, search_bytes: int, sums: Weights) -> int:
    """From how many landmarks a block can search at once, in the memory planned for it."""
    masters, blocks = block.master_count, block.blocks
    mirrors = max(block.size - masters, sum(map(len, block.edges.routing_table.values())))
    each = masters * _MASTER_BYTES + mirrors * _MIRROR_BYTES
    each += (masters + mirrors) * sums.extra_bytes
    room = SPARE_BYTES + block.vertex_count // blocks * search_bytes
    freed = len(block.edges.targets) * _FREED_EDGE_BYTES if blocks > 1 else 0
    return (room + freed) // max(each, 1)


@local
def _as_doubles(block: Subgraph, distance: Array, names: pa.Array, sums: Weights) -> Array:
    """The masters' rows of a table of distances, for the landmarks with some ``names``."""

    def ends(entry: int) -> str:
        row, which = divmod(entry, len(names))
        return f"between vertex {show(block.ids, row)} and landmark {show(names, which)}"

    return as_distances(sums, distance[block.own], ends).copy()


@local
def _maps(found: list[Array], names: pa.Array) -> pa.ChunkedArray:
    """For each row of some tables side by side, its finite entries by their columns' names."""
    step, maps = max(1, RESULT_PAIRS // len(names)), []
    for row in range(0, len(found[0]) or 1, step):
        distances = np.hstack([batch[row : row + step] for batch in found])
        reached = np.isfinite(distances)
        first = offsets(reached.sum(axis=1)).astype(np.int32)
        keys = names.take(np.nonzero(reached)[1])
        maps.append(pa.MapArray.from_arrays(first, keys, pa.array(distances[reached])))
    return pa.chunked_array(maps)
