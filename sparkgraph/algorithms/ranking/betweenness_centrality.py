"""Betweenness, from batches of sources.

Where the graph fits a task, every block gets all of it and a share of the sources. Otherwise the
blocks search from each batch together.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from pyspark.sql import DataFrame

from sparkgraph.algorithms import neighbors
from sparkgraph.algorithms.computed_weights import Weight, computed
from sparkgraph.algorithms.paths.sweep import DIJKSTRA_EDGE_BYTES
from sparkgraph.algorithms.ranking.brandes import ENTRY_BYTES, dependencies
from sparkgraph.algorithms.sums import summed
from sparkgraph.algorithms.weights import POSITIVE, Weights, retrying
from sparkgraph.arguments import require_choice, require_count
from sparkgraph.graph import Graph, operation
from sparkgraph.programs.operators import (
    Alone,
    Columns,
    OperatorProgram,
    Operators,
    Subgraph,
    local,
    whole_graph,
)
from sparkgraph.values import threads
from sparkgraph.values.arrays import Array

__all__ = ["betweenness_centrality"]

#: A task that has the whole graph searches from so many sources at once, or from more if its
#: tables then have no more than ``TABLE_ENTRIES``. The tables may take ``SPARE_BYTES`` in any case.
WIDTH, TABLE_ENTRIES, SPARE_BYTES = 32, 1 << 21, 16 << 20
#: What such a task holds for each edge and each weight, while it gets them; and for each vertex.
EDGE_BYTES, WEIGHT_BYTES, VERTEX_BYTES = 10, 32, 96
#: What it takes for each edge to put the hubs' edges in their places.
HUB_EDGE_BYTES = 16
#: Between two reports of progress, it visits about so many edges and vertices.
ROUND_VISITS = 1 << 26


@operation
@computed("weight")
def betweenness_centrality(
    graph: Graph,
    *,
    weight: Weight = None,
    normalized: bool = True,
    samples: int | None = None,
    seed: int = 0,
) -> DataFrame:
    """How much each vertex lies on the shortest paths between others: ``id``, ``betweenness``.

    Each pair of other vertices adds the share of its shortest paths that pass the vertex. A path
    is a series of vertices, as in NetworkX, so parallel edges and loops add none. The exact
    values cost a search from every vertex; on a large graph, use ``samples``. Paths of integers or
    decimals tie when they are exactly as long, and paths of doubles when their sums are equal.

    Args:
        graph: The graph.
        weight: An edge column of lengths above 0. Without it every edge counts 1.
        normalized: Divide by the number of pairs, so that values lie between 0 and 1.
        samples: Search from only this many random vertices, for an unbiased estimate.
        seed: Chooses those vertices.

    Example:
        >>> chain = sg.testing.graph(spark, [(1, 2), (2, 3)], directed=False)
        >>> sorted(map(tuple, sg.betweenness_centrality(chain).collect()))
        [(1, 0.0), (2, 1.0), (3, 0.0)]

    Brandes, "A Faster Algorithm for Betweenness Centrality", 2001.
    """
    require_choice("normalized", normalized, (True, False))
    require_count("samples", samples, least=1)
    require_count("seed", seed, least=0, optional=False)

    def run(weights: Weights | None) -> DataFrame:
        algorithm = _Betweenness(samples, seed, normalized, graph.directed, weights)
        program = OperatorProgram(
            algorithm,
            neighbors.simple_view("out" if graph.directed else "all", weights),
            edge_bytes=0 if weights is None else DIJKSTRA_EDGE_BYTES,
            mirror_bytes=algorithm.entry_bytes,
            passes=samples or math.inf,
        )
        return graph.run(program).vertices

    return retrying(run, summed(graph.edge_schema, weight, POSITIVE))


@dataclass(frozen=True)
class _Betweenness:
    """The algorithm, with its options."""

    samples: int | None
    seed: int
    normalized: bool
    directed: bool
    sums: Weights | None

    @property
    def entry_bytes(self) -> int:
        return ENTRY_BYTES + (0 if self.sums is None else self.sums.extra_bytes)

    def __call__(self, g: Operators) -> Columns:
        n, total = g.vertex_count, min(self.samples or g.vertex_count, g.vertex_count)
        each = EDGE_BYTES + WEIGHT_BYTES * (self.sums is not None) + HUB_EDGE_BYTES * g.has_hubs
        whole = each * g.edge_count + VERTEX_BYTES * n
        if g.fits(whole + n * self.entry_bytes):
            score = self._dealt_out(g, total, max(g.room - whole, SPARE_BYTES))
        else:
            score = self._together(g, total, max(g.room // 2, SPARE_BYTES))
        pairs = max((n - 1) * (n - 2), 1) if self.normalized else 1 if self.directed else 2
        return {"betweenness": score * (n / max(total, 1) / pairs)}

    def _dealt_out(self, g: Operators, total: int, room: int) -> Array:
        """The masters' scores, where each block searches the whole graph from its own sources."""
        whole = whole_graph(g)
        sources = np.array_split(_sources(whole, total, self.seed), g.blocks)[g.block.number]
        step = max(ROUND_VISITS // (g.edge_count + g.vertex_count + 1), WIDTH)
        score = whole.full(0.0)
        for done in range(0, math.ceil(total / g.blocks), step):
            if done:
                g.iterate(sources[done:])
            score += _alone(self, whole, sources[done : done + step], room)
        rows, parts = g.send(whole.masters, score)
        del whole, score
        return np.bincount(rows, parts)

    def _together(self, g: Operators, total: int, room: int) -> Array:
        """The masters' scores, where all blocks take part in each search."""
        score, width = g.block.full(0.0), max(room // self.entry_bytes // max(g.widest, 1), 1)
        for done in range(0, total, width):
            sources = _sources(g.block, total, self.seed)[done : done + width].copy()
            score += dependencies(g, sources, min(width, total - done), self.sums)
        if g.has_hubs:
            g.reduce_to_masters(np.add, score, g.block.hubs)
        return score[g.block.own]


@local
def _sources(block: Subgraph, total: int, seed: int) -> Array:
    """The positions to search from, in order."""
    if total == block.vertex_count:
        return np.arange(total)
    return np.sort(np.random.default_rng(seed).choice(block.vertex_count, total, replace=False))


@local
def _alone(options: _Betweenness, whole: Subgraph, sources: Array, room: int) -> Array:
    """The betweenness from some sources, in batches that together keep within ``room`` bytes."""
    column = whole.size * options.entry_bytes
    copy = 0 if options.sums is None else DIJKSTRA_EDGE_BYTES * len(whole.edges.targets)
    workers = min(threads.count(), max(room // (column + copy), 1))
    fitting = max((room // workers - copy) // column, 1)
    width = min(fitting, max(WIDTH, TABLE_ENTRIES // whole.size))
    score = whole.full(0.0)

    def search(some: Array) -> Array:
        return dependencies(Alone(whole), some, len(some), options.sums, not options.directed)

    count = workers * math.ceil(len(sources) / width / workers)
    with threads.allowed(workers):
        for part in threads.each(search, filter(len, np.array_split(sources, count or 1))):
            score += part
    return score
