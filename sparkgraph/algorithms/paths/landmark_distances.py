"""Distances between every vertex and some chosen ones, in one run."""

from __future__ import annotations

from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import types as T

from sparkgraph.algorithms import neighbors
from sparkgraph.algorithms.paths.sweep import Sweep
from sparkgraph.algorithms.sums import summed
from sparkgraph.algorithms.weights import NOT_NEGATIVE, UNWEIGHTED, Weights, as_distances, retrying
from sparkgraph.arguments import require_choice
from sparkgraph.graph import Graph, operation
from sparkgraph.programs.sources import Sources
from sparkgraph.programs.stages.base import Next
from sparkgraph.programs.stages.program import Staged
from sparkgraph.values.arrays import Array, offsets
from sparkgraph.values.conversion import show

__all__ = ["landmark_distances"]

#: A batch has at least so many landmarks, and its search may take this memory in any case.
LEAST_BATCH, SPARE_BYTES = 4, 16 << 20
#: At the peak of a search from one landmark: a master's distance and its place in the frontier,
#: and a mirror's distance and its message, at either end.
_MASTER_BYTES, _MIRROR_BYTES = 32, 56
#: What sorting an edge took while its block was built, and is free afterwards.
_FREED_EDGE_BYTES = 12
#: The result is built for so many pairs of a vertex and a landmark at a time.
RESULT_PAIRS = 1 << 17


@operation
def landmark_distances(
    graph: Graph, landmarks: Any, *, weight: str | None = None, direction: str = "to"
) -> DataFrame:
    """The distance from each vertex to each landmark: ``id``, ``distances``.

    ``distances`` is a map by landmark, which leaves out those that no path leads to. A distance
    that does not fit a double is an error. Many landmarks are searched from in batches, so that
    tasks stay within their memory.

    Args:
        graph: The graph.
        landmarks: An id, or a list of ids.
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
    sources = Sources.of(landmarks, graph.id_type, "landmark")
    way = {"to": "in", "from": "out"}[direction] if graph.directed else "all"
    distances = T.MapType(graph.id_type, T.DoubleType())

    def run(weights: Weights | None) -> DataFrame:
        stages = _Landmarks(sources, weights or UNWEIGHTED)
        stages.view = neighbors.view(way, weights)
        stages.schema = T.StructType().add("id", graph.id_type).add("distances", distances)
        return graph.run(Staged(stages)).vertices

    return retrying(run, summed(graph.edge_schema, weight, NOT_NEGATIVE))


class _Landmarks(Sweep):
    """Searches from a batch of landmarks at a time, and keeps the distances in ``found``."""

    def __init__(self, landmarks: Sources, sums: Weights) -> None:
        self.landmarks, self.sums, self.count = landmarks, sums, len(landmarks.ids)
        # The result has an id and a double for each landmark, and is copied on its way to Spark.
        # It is made after the last search, so a search may use as much.
        result = 2 * (landmarks.ids.nbytes + 8 * self.count)
        search = min(self.count, LEAST_BATCH) * (_MASTER_BYTES + sums.extra_bytes)
        self.search_bytes = max(result, search)
        self.vertex_bytes = 8 * self.count + self.search_bytes

    def begin(self) -> Next:
        self.sources = self.landmarks.find(self.block)
        self.found: list[Array] = []
        self.done, self.batch = 0, max(LEAST_BATCH, self._fitting())
        if self.count <= LEAST_BATCH or len(self.block.starts) == 2:
            return self._search()
        self.aggregate(min, batch=self.batch)
        return self._agree

    def _fitting(self) -> int:
        """From how many landmarks this block can search at once, in the memory planned for it."""
        masters, blocks = len(self.block), len(self.block.starts) - 1
        mirrored = sum(map(len, self.edges.routing_table.values()))
        mirrors = max(len(self.edges.positions) - masters, mirrored)
        each = masters * _MASTER_BYTES + mirrors * _MIRROR_BYTES
        each += (masters + mirrors) * self.sums.extra_bytes
        room = SPARE_BYTES + self.block.vertex_count // blocks * self.search_bytes
        return (room + len(self.edges.targets) * _FREED_EDGE_BYTES) // max(each, 1)

    def _agree(self) -> Next:
        self.batch = self.aggregates["batch"]
        return self._search()

    def _search(self) -> Next:
        (which, rows), count = self.sources, min(self.batch, self.count - self.done)
        chosen = (which >= self.done) & (which < self.done + count)
        return self.set_out(count, which[chosen] - self.done, rows[chosen])

    def arrived(self) -> Next:
        own = self.distance[:, self.own].T
        self.found.append(np.ascontiguousarray(as_distances(self.sums, own, self._ends)))
        self.done += len(self.distance)
        del own, self.distance
        return self._search() if self.done < self.count else None

    def _ends(self, entry: int) -> str:
        row, which = divmod(entry, len(self.distance))
        vertex, landmark = show(self.block.ids, row), show(self.landmarks.ids, self.done + which)
        return f"between vertex {vertex} and landmark {landmark}"

    def result(self) -> dict[str, Any]:
        step = max(1, RESULT_PAIRS // self.count)
        maps = [self._maps(slice(row, row + step)) for row in range(0, len(self.block) or 1, step)]
        return {"id": self.block.ids, "distances": pa.chunked_array(maps)}

    def _maps(self, rows: slice) -> pa.Array:
        distances = np.hstack([batch[rows] for batch in self.found])
        reached = np.isfinite(distances)
        first = offsets(reached.sum(axis=1)).astype(np.int32)
        names = self.landmarks.ids.take(np.nonzero(reached)[1])
        return pa.MapArray.from_arrays(first, names, pa.array(distances[reached]))
