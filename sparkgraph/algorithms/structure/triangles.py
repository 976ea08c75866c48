"""Triangles at each vertex, and the clustering coefficient.

Vertices are ranked by degree, and each lists its neighbours of higher rank, which keeps the lists
short even at hubs. The block of a triangle's middle corner finds it, as an entry that follows
that corner in the lowest corner's list and is in its own list too. A block gets the lists of one
other block in each superstep, so it never holds more than two blocks' worth.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from pyspark.sql import DataFrame

from sparkgraph.algorithms import neighbors
from sparkgraph.algorithms.structure.closing import Closing, Lists
from sparkgraph.graph import Graph, operation
from sparkgraph.programs.stages.base import Next, Stages
from sparkgraph.programs.stages.program import Staged
from sparkgraph.values.arrays import ranges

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
    return graph.run(Staged(_Triangles(clustering=False, directed=False))).vertices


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
    return graph.run(Staged(_Triangles(clustering=True, directed=graph.directed))).vertices


class _Triangles(Stages):
    """Counts triangles. If ``directed``, one counts twice at a corner that faces a mutual edge."""

    view = neighbors.simple_view("all")
    edge_bytes = 12

    def __init__(self, clustering: bool, directed: bool) -> None:
        self.clustering, self.directed, self.round = clustering, directed, 0

    def begin(self) -> Next:
        self.degree = self.by_local_index(np.diff(self.edges.first))
        self.found = np.zeros(len(self.degree), np.int64)
        self.sync_mirrors(self.everyone, "degree")
        return self.count

    def count(self) -> Next:
        own, positions, blocks = self._own_lists(), self.edges.positions, len(self.block.starts) - 1
        lists = self._received_lists() if self.round else own
        self.found += Closing(lists, own, self.own.start, len(self.found), self.directed).count()
        self.round += 1
        if self.round == blocks:
            self.send(positions[self.found > 0], self.found[self.found > 0])
            return self.add_up
        to = (self.block.number + self.round) % blocks
        wanted = self.edges.routing_table.get(to, self.everyone[:0])
        wanted = wanted[own.counts[wanted] > 1]
        rows = ranges((np.cumsum(own.counts) - own.counts)[wanted], own.counts[wanted])
        sent = positions[own.lowest[wanted]], own.counts[wanted], positions[own.entries[rows]]
        self.send_to_block(to, *sent, own.mutual[rows])
        return self.count

    def add_up(self) -> None:
        self.found = np.zeros(len(self.block), np.int64)
        np.add.at(self.found, *self.messages)

    def result(self) -> dict[str, Any]:
        if not self.clustering:
            return {"triangles": self.found}
        k = self.degree[self.own].astype(float)
        return {"clustering": self.found * (1 if self.directed else 2) / np.maximum(k * (k - 1), 1)}

    def _own_lists(self) -> Lists:
        order = np.argsort(self.degree, kind="stable")
        rank = np.empty(len(order), np.int32)
        rank[order] = np.arange(len(order))
        senders, above = self.edges.senders(), rank[self.edges.targets]
        upward = above > rank[self.own][senders]
        mutual = self.edges.columns["mutual"].to_numpy(zero_copy_only=False)[upward]
        keys = np.sort(
            senders[upward].astype(np.int64) << 32 | above[upward].astype(np.int64) << 1 | mutual
        )
        counts = np.bincount(keys >> 32, minlength=len(self.block))
        entries = order[keys >> 1 & (2**31 - 1)]
        return Lists(self.everyone + self.own.start, counts, entries, (keys & 1).astype(bool))

    def _received_lists(self) -> Lists:
        """Another block's lists, less the entries with no local index, which close nothing here."""
        lowest, counts, entries, mutual = self.messages
        positions = self.edges.positions
        local = positions.searchsorted(entries).clip(max=len(positions) - 1)
        known = positions[local] == entries
        counts = np.bincount(
            np.repeat(np.arange(len(counts)), counts)[known], minlength=len(counts)
        )
        return Lists(positions.searchsorted(lowest), counts, local[known], mutual[known])
