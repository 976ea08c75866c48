"""Mends a result of shortest paths after the graph has changed.

A vertex keeps its distance if every edge of its old path is still there, as long as it was; jumping
along predecessors shows that in as many steps as the path's length has bits. One look at the edges
then finds the offers that beat what is kept, and only the vertices that those improve send on.
"""

from __future__ import annotations

from dataclasses import replace
from operator import add
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from sparkgraph.algorithms import frames, neighbors
from sparkgraph.algorithms.neighbors import NONE
from sparkgraph.algorithms.paths.shortest_paths import lengths, negative_cycle, search
from sparkgraph.algorithms.sums import Exact
from sparkgraph.algorithms.weights import UNWEIGHTED, Weights, as_distances, retrying
from sparkgraph.graph import Graph, operation
from sparkgraph.programs.combine import Messages, combine, merge
from sparkgraph.programs.sources import Sources
from sparkgraph.programs.stages.base import Next
from sparkgraph.programs.stages.program import Staged
from sparkgraph.programs.stages.vertex_cut import Frontier, VertexCutStages
from sparkgraph.values import ids
from sparkgraph.values.arrays import Array, batches
from sparkgraph.values.conversion import show

__all__ = ["repair_shortest_paths"]

AT_SOURCE = -2
BATCH_EDGES = 1 << 20


@operation
def repair_shortest_paths(
    graph: Graph, source: Any, previous: DataFrame, *, weight: str | None = None
) -> DataFrame:
    """What ``shortest_paths`` gives on a changed graph, from its result before the change.

    Vertices and edges may have been added, removed or reweighted; it finds out which. It reads
    the graph once, and then takes supersteps only for the vertices whose paths change. The answer
    is right whatever ``previous`` holds. Where weights need more digits than the doubles in
    ``previous`` have, as negative fractions do, it searches afresh.

    Args:
        graph: The whole graph as it is now.
        source: As for ``shortest_paths``.
        previous: The earlier result.
        weight: As for ``shortest_paths``.

    Example:
        >>> roads = [("a", "b", 5), ("a", "c", 1), ("c", "b", 1)]
        >>> before = sg.shortest_paths(sg.testing.graph(spark, roads), "a")
        >>> after = sg.repair_shortest_paths(sg.testing.graph(spark, roads[:2]), "a", before)
        >>> sorted(map(tuple, after.collect()))
        [('a', 0.0, None), ('b', 5.0, 'a'), ('c', 1.0, 'a')]

    Ramalingam and Reps, "An Incremental Algorithm for a Generalization of the Shortest-Path
    Problem", 1996.
    """
    sources, first = Sources.of(source, graph.id_type), lengths(graph, weight)
    old = frames.columns_of(previous, "previous", ["id", "distance", "predecessor"])
    for name in ("id", "predecessor"):
        frames.require_like_ids(old.select(name), "previous", graph.id_type)
    vertices = graph.vertices.select("id")
    old = old.join(vertices.toDF("known"), F.col("predecessor") == F.col("known"), "inner")
    old = old.select("id", F.col("distance").cast("double"), F.col("known").alias("predecessor"))

    def run(weights: Weights | None) -> DataFrame:
        if isinstance(weights, Exact):
            return search(graph, source, weights)
        stages = Repair(sources, weights, graph.directed)
        return graph.run(Staged(stages, vertices.join(old, "id", "left"))).vertices

    return retrying(run, first)


class Repair(VertexCutStages):
    """Keeps the old ``distance`` and ``predecessor`` where the path holds, and relaxes the rest."""

    references = ("predecessor",)
    vertex_bytes = 48

    def __init__(self, sources: Sources, weights: Weights | None, directed: bool) -> None:
        view = neighbors.view("out" if directed else "all", weights)
        self.view = replace(view, vertex_columns=("distance", "predecessor"))
        self.sources, self.sums = sources, weights or UNWEIGHTED

    def begin(self) -> Next:
        named = self.block.columns["predecessor"].drop_null()
        return self.request(
            ids.owners(named, self.block.bounds), named, answer=self._locate, then=self.load
        )

    def _locate(self, named: pa.Array) -> Array:
        return ids.find(named, self.block.ids) + self.block.start

    def load(self, positions: Array) -> Next:
        old, self.roots = self.block.columns, self.sources.find(self.block)[1]
        distances = old["distance"].fill_null(np.inf).to_numpy()
        self.distance = self.by_local_index(self.sums.from_doubles(distances))
        self.predecessor = self.by_local_index(np.full(len(self.block), NONE))
        self.predecessor[self.own][old["predecessor"].is_valid().to_numpy(False)] = positions
        self.distance[self.own][self.roots], self.predecessor[self.own][self.roots] = 0, NONE
        self.sync_mirrors(self.everyone, "distance", "predecessor")
        return self.confirm

    def confirm(self) -> Next:
        """Send a message to each vertex whose old path still has its last edge."""
        held = []
        for frontier in self.frontiers(self.everyone):
            near, far = frontier.ends()
            rows = np.flatnonzero(self.predecessor[far] == self.edges.positions[near])
            offers = self.distance[near[rows]] + neighbors.weights_of(frontier.edges, rows)
            held.append(far[rows[offers == self.distance[far[rows]]]])
        self.send(self.edges.positions[np.concatenate(held)])
        return self.link

    def link(self) -> Next:
        """Start pointer jumping: ``jumps`` has an earlier vertex on each path, and how far back."""
        [held], self.round = self.messages, 0
        self.jumps = np.tile([NONE, 1], (len(self.block), 1))
        self.jumps[held, 0] = self.predecessor[self.own][held]
        self.jumps[self.roots] = AT_SOURCE, 0
        return self.look_back()

    def look_back(self) -> Next:
        pointers = self.jumps[self.jumps[:, 0] >= 0, 0]
        self.aggregate(add, open=len(pointers))
        return self.lookup("jumps", pointers, self.jump)

    def jump(self, earlier: Array) -> Next:
        rows, self.round = np.flatnonzero(self.jumps[:, 0] >= 0), self.round + 1
        self.jumps[rows, 0] = earlier[:, 0]
        self.jumps[rows, 1] += earlier[:, 1]
        if self.aggregates["open"] and self.round <= self.block.vertex_count.bit_length():
            return self.look_back()
        broken = self.jumps[:, 0] != AT_SOURCE
        self.distance[self.own][broken], self.predecessor[self.own][broken] = np.inf, NONE
        self.sums.check(self.distance[self.own], ~broken)
        self.hops, self.passed = self.by_local_index(self.jumps[:, 1]), self.edges.positions.copy()
        del self.jumps
        self.sync_mirrors(self.everyone, "distance", "hops", "predecessor")
        return self.look_around

    def look_around(self) -> Next:
        return self._offer(np.flatnonzero(np.isfinite(self.distance[self.own])))

    def relax(self) -> Next:
        if self.quiet:
            return None
        rows, *fields = self.messages
        offers = combine(np.minimum, Messages(rows + self.own.start, tuple(fields)), len(self.hops))
        local, (distance, hops, predecessor, passed) = offers.select(self._beats(offers))
        rows, shorter = local - self.own.start, distance < self.distance[local]
        self.sums.check(distance)
        if (
            cyclic := shorter
            & ((passed == rows + self.block.start) | (hops >= self.block.vertex_count))
        ).any():
            raise negative_cycle(show(self.block.ids, rows[np.argmax(cyclic)]))
        moved = shorter | (hops < self.hops[local])
        self.distance[local], self.hops[local] = distance, hops
        self.predecessor[local] = predecessor
        self.passed[local] = np.where(hops & (hops - 1) == 0, rows + self.block.start, passed)
        return self._offer(rows[moved])

    def _offer(self, senders: Array) -> Next:
        return self.expand(senders, self._follow, "distance", "hops", "predecessor", "passed")

    def _follow(self, frontiers: list[Frontier]) -> Next:
        parts = []
        for edges, senders, local in frontiers:
            counts = edges.counts(senders)
            for part in batches(counts, BATCH_EDGES):
                rows = edges.indices(senders[part], counts[part])
                near, far = np.repeat(local[part], counts[part]), edges.targets[rows]
                distance = self.distance[near] + neighbors.weights_of(edges, rows)
                good = np.flatnonzero(distance <= self.distance[far])
                near = near[good]
                fields = distance[good], self.hops[near] + 1, self.edges.positions[near]
                offers = Messages(far[good], (*fields, self.passed[near]))
                parts.append(
                    combine(np.minimum, offers.select(self._beats(offers)), len(self.hops))
                )
        local, best = merge(np.minimum, parts, len(self.hops))
        self.send(self.edges.positions[local], *best)
        return self.relax

    def _beats(self, offers: Messages) -> Array:
        """Where an offer is shorter; or as short, and wins by its edges and then its sender."""
        better, tied = np.zeros(len(offers.to), bool), np.ones(len(offers.to), bool)
        for new, known in zip(
            offers.fields, (self.distance, self.hops, self.predecessor), strict=False
        ):
            better |= tied & (new < known[offers.to])
            tied &= new == known[offers.to]
        return better

    def result(self) -> dict[str, Any]:
        distances = as_distances(
            self.sums, self.distance[self.own], lambda row: f"to vertex {show(self.block.ids, row)}"
        )
        return {
            "distance": np.ma.masked_equal(distances, np.inf),
            "predecessor": np.ma.masked_equal(self.predecessor[self.own], NONE),
        }
