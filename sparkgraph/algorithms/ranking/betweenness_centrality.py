"""Betweenness by Brandes' method, for a batch of sources at a time.

It finds the distances, counts paths forward along the edges that shortest paths use, and passes
credit back along them, from the vertices that most such edges lead up to.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from pyspark.sql import DataFrame

from sparkgraph.algorithms import neighbors
from sparkgraph.algorithms.paths.sweep import Sweep
from sparkgraph.algorithms.sums import Exact, summed
from sparkgraph.algorithms.weights import POSITIVE, UNWEIGHTED, Retry, Weights, retrying
from sparkgraph.arguments import require_choice, require_count
from sparkgraph.errors import GraphError
from sparkgraph.graph import Graph, operation
from sparkgraph.programs.combine import Messages, combine
from sparkgraph.programs.stages.base import Next
from sparkgraph.programs.stages.program import Staged
from sparkgraph.values.arrays import Array, distinct

__all__ = ["betweenness_centrality"]

#: A batch has as many sources as keep a block's tables at about this many entries.
TABLE_ENTRIES = 1 << 21


@operation
def betweenness_centrality(
    graph: Graph,
    *,
    weight: str | None = None,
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
        stages = _Brandes(samples, seed, normalized, graph.directed, weights or UNWEIGHTED)
        stages.view = neighbors.simple_view("out" if graph.directed else "all", weights)
        return graph.run(Staged(stages)).vertices

    return retrying(run, summed(graph.edge_schema, weight, POSITIVE))


@dataclass
class _Brandes(Sweep):
    """For each batch of sources: find distances, count paths forward, and pass credit back."""

    samples: int | None
    seed: int
    normalized: bool
    directed: bool
    sums: Weights

    edge_bytes, vertex_bytes = 12, 48
    spreads_hubs = False  # Parallel edges are merged within their sender's block.

    def begin(self) -> Next:
        n = self.block.vertex_count
        self.score, self.done, self.total = np.zeros(len(self.block)), 0, min(self.samples or n, n)
        self.aggregate(max, width=len(self.edges.positions))
        return self.take_sources

    def take_sources(self) -> Next:
        if self.done == self.total:
            return None
        entries = TABLE_ENTRIES // (1 + self.sums.extra_bytes // 32)
        count = min(max(entries // self.aggregates["width"], 1), self.total - self.done)
        sources = np.arange(self.done, self.done + count)
        if self.total < (n := self.block.vertex_count):
            sources = np.random.default_rng(self.seed).choice(n, self.total, replace=False)[sources]
        self.done += count
        which = np.flatnonzero(self.owners(sources) == self.block.number)
        self.sources = which, sources[which] - self.block.start
        return self.set_out(count, *self.sources)

    def arrived(self) -> Next:
        self.sync_mirrors(self.everyone, "distance")
        self.may_absorb = self._may_absorb()
        self.paths, self.hops = np.zeros(self.distance.size), np.zeros(self.distance.size, np.int32)
        self.levels: list[Array] = []
        which, rows = self.sources
        self.forward(self.keys(rows, which), np.ones(len(rows)))
        return self.count_paths

    def _may_absorb(self) -> bool:
        """Whether some weight is so small that adding it might leave a distance as it was."""
        if "weight" not in self.edges.columns or not self.sums.rounds:
            return False
        own = self.distance[:, self.own]
        farthest = own.max(initial=0, where=own < np.inf)
        return bool(neighbors.weights_of(self.edges).min(initial=np.inf) <= np.spacing(farthest))

    def count_paths(self) -> Next:
        """Add up the shortest paths that arrive with one more edge, and send the counts on."""
        if self.quiet:
            self.credit = np.zeros(self.distance.shape)
            return self.give_credit()
        (rows, which, sent), table = self.messages, self.distance.reshape(-1)
        keys, [new] = combine(np.add, Messages(self.keys(rows, which), (sent,)), table.size)
        with np.errstate(over="ignore"):
            self.paths[keys] += new
        if np.isinf(self.paths[keys]).any():
            raise GraphError(
                "The shortest paths are too many to count in a double. Pass weights that tell the "
                "paths apart."
            )
        self.hops[keys] = len(self.levels)
        self.levels.append(keys)
        parts = []
        for part, counts, targets, offers in self.follow(keys):
            used = np.flatnonzero(offers == table[targets])
            if self.may_absorb and (np.repeat(table[keys[part]], counts) == offers)[used].any():
                raise Retry(Exact.like(self.sums))  # Such an edge could close a circle of ties.
            parts.append((targets[used], np.repeat(new[part], counts)[used]))
        targets, sent = map(np.concatenate, zip(*parts, strict=True))
        keys, [sent] = combine(np.add, Messages(targets, (sent,)), table.size)
        self.forward(keys, sent)
        return self.count_paths

    def give_credit(self) -> Next:
        """Go back one level. ``credit`` is what one path to a vertex earns there and beyond."""
        keys = self.levels.pop()
        if not self.levels:
            return self.take_sources()
        keys = keys[self.hops[keys] == len(self.levels)]
        beyond, credit = np.zeros(len(keys)), self.credit.reshape(-1)
        for part, counts, targets, offers in self.follow(keys):
            used = np.flatnonzero(offers == self.distance.reshape(-1)[targets])
            senders = np.repeat(np.arange(len(counts)), counts)[used]
            beyond[part] = np.bincount(senders, credit[targets[used]], len(counts))
        credit[keys] = 1 / self.paths[keys] + beyond
        rows = keys % self.distance.shape[1] - self.own.start
        np.add.at(self.score, rows, self.paths[keys] * beyond)
        self.sync_mirrors(distinct(rows, len(self.block)), "credit")
        return self.give_credit

    def result(self) -> dict[str, Any]:
        n = self.block.vertex_count
        pairs = max((n - 1) * (n - 2), 1) if self.normalized else 1 if self.directed else 2
        return {"betweenness": self.score * (n / max(self.total, 1) / pairs)}
