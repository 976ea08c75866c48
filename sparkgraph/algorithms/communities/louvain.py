"""Communities of high modularity, by moving vertices between them and merging them, in levels.

While a level is large, all blocks move their nodes in rounds, and its communities become the nodes
of the next, each in the block of its position. A level that is small goes to one block, which
finishes it with more care. Last, communities that are not connected are split, which only gains.
"""

from __future__ import annotations

from operator import add
from typing import Any

import numpy as np
from pyspark.sql import DataFrame
from scipy import sparse

from sparkgraph.algorithms import neighbors
from sparkgraph.algorithms.communities.local_moves import Mover, contracted
from sparkgraph.algorithms.components.forests import smallest_joined
from sparkgraph.algorithms.scaling import require_usual_scale
from sparkgraph.algorithms.weights import NOT_NEGATIVE, Weights, retrying
from sparkgraph.arguments import require_count, require_number
from sparkgraph.graph import Graph, operation
from sparkgraph.programs.stages.base import Next, Stages
from sparkgraph.programs.stages.program import Staged
from sparkgraph.values.arrays import Array, offsets

__all__ = ["louvain"]

#: A level with at most this many links goes to one block.
SMALL_LEVEL = 2_000_000
#: Blocks move nodes for at most this many rounds on a level, or until fewer than this share move.
ROUNDS, FEW = 16, 0.002
#: A resolution above this counts as this, so that its products with weights fit a double.
HIGHEST_RESOLUTION = 1e100


@operation
def louvain(
    graph: Graph, *, weight: str | None = None, resolution: float = 1.0, seed: int = 0
) -> DataFrame:
    """Groups with more weight inside them than chance would give: ``id``, ``community``.

    A community is connected, and is named by its smallest id. What is raised is
    :func:`modularity`, which takes direction into account. The same edges in the same order,
    with the same seed and number of blocks, give the same result.

    Args:
        graph: The graph.
        weight: An edge column of finite numbers, none negative. Without it every edge counts 1.
        resolution: Above 1 gives smaller communities, and below 1 larger ones.
        seed: Chooses the order in which vertices move.

    Example:
        >>> triangles = [(1, 2), (2, 3), (3, 1), (4, 5), (5, 6), (6, 4), (3, 4)]
        >>> found = sg.louvain(sg.testing.graph(spark, triangles, directed=False))
        >>> [community for _, community in sorted(found.collect())]
        [1, 1, 1, 4, 4, 4]

    Blondel, Guillaume, Lambiotte and Lefebvre, "Fast Unfolding of Communities in Large Networks",
    2008.
    """
    require_number("resolution", resolution, "a finite number, at least 0", lambda x: x >= 0)
    require_count("seed", seed, least=0, optional=False)

    def run(weights: Weights | None) -> DataFrame:
        stages = _Louvain(min(float(resolution), HIGHEST_RESOLUTION), seed, graph.directed, weights)
        return graph.run(Staged(stages)).vertices

    return retrying(run, Weights.of(graph.edge_schema, weight, NOT_NEGATIVE))


class _Louvain(Stages):
    """Louvain's levels. Each has a row for each master, and a column for each of ``known``.

    ``node`` says where each vertex is on this level, and ``community`` where each node belongs.
    ``links`` is None on the first level, which is the block itself.
    """

    references = ("community",)
    edge_bytes = 72
    links: Any

    def __init__(
        self, resolution: float, seed: int, directed: bool, weights: Weights | None
    ) -> None:
        self.weights, self.view = weights, neighbors.view("all", weights)
        self.resolution, self.seed, self.directed = resolution, seed, directed
        self.merged = self.polishing = False

    def begin(self) -> Next:
        self.random = np.random.default_rng([self.seed, self.block.number])
        self._first_level()
        self.node = self.positions
        with np.errstate(over="ignore"):
            self.aggregate(add, weight=self.degrees[:, 0].sum(), links=self._links().nnz)
        self.aggregate(max, largest=neighbors.largest_weight(self.edges))
        return self.check_scale

    def check_scale(self) -> Next:
        require_usual_scale(self.weights, self.aggregates["largest"])
        return self.open_level()

    def _first_level(self) -> None:
        senders, weights = self.edges.senders(), neighbors.weights_of(self.edges)
        entering = self.edges.backward if self.directed else 0.5
        sums = (
            np.bincount(senders, weights * share, len(self.block))
            for share in (1 - entering, entering)
        )
        self.degrees, self.links, self.known = (
            np.column_stack(list(sums)),
            None,
            self.edges.positions,
        )

    def _links(self) -> Any:
        def of_block() -> Any:
            edges, shape = self.edges, (len(self.block), len(self.known))
            weights = neighbors.weights_of(edges) * (
                edges.senders() + self.own.start != edges.targets
            )
            links = sparse.csr_matrix((weights, edges.targets.copy(), edges.first.copy()), shape)
            links.sum_duplicates()
            links.eliminate_zeros()
            return links

        return self.block.memo("links", of_block) if self.links is None else self.links

    def _mover(self) -> Mover:
        return Mover(self.resolution / (self.aggregates["weight"] or 1), self.random)

    def open_level(self) -> Next:
        self.community, self.round = self.positions, 0
        if len(self.block.starts) > 2 and self.aggregates["links"] > SMALL_LEVEL:
            return self.lookup("community", self.known, self.weigh)
        links = self._links()
        rows = np.flatnonzero(counts := np.diff(links.indptr))
        level = rows + self.block.start, self.degrees[rows], counts[rows], self.known[links.indices]
        self.send_to_block(0, *level, links.data)
        return self.solve

    def solve(self) -> Next:
        nodes, degrees, counts, far, weights = self.messages
        first = offsets(counts)
        links = sparse.csr_matrix((weights, nodes.searchsorted(far), first), (len(nodes),) * 2)
        self.send(nodes, nodes[self._mover().solve(links, degrees)])
        return self.adopt

    def adopt(self) -> Next:
        rows, community = self.messages
        self.community[rows] = community
        return self.lookup("community", self.node, self.descend)

    def weigh(self, community: Array) -> Next:
        """Find the degrees of the known nodes' communities, and of those named after own nodes."""
        self.around, rows = community, self._own_columns()
        degrees = np.zeros((len(community) + len(self.block), 2))
        degrees[rows] = self.degrees
        return self.reduce_by_key(
            np.add, np.concatenate([community, self.known[rows]]), degrees, self.move
        )

    def move(self, totals: Array) -> Next:
        settled = self.round and self.aggregates["moves"] <= FEW * self.aggregates["nodes"]
        if settled or self.round == ROUNDS:
            return self.connect() if self.polishing else self.merge(totals[len(self.around) :])
        names, examples, community = np.unique(self.around, return_index=True, return_inverse=True)
        nodes, rows = np.flatnonzero(np.diff(self._links().indptr)), self._own_columns()
        half = nodes[self.random.random(len(nodes)) < 0.5]
        moves = self._mover().move(
            self._links(), self.degrees, community, totals[examples], half, rows.start
        )
        self.community, self.round = names[community[rows]], self.round + 1
        self.aggregate(add, moves=moves, nodes=len(nodes))
        return self.lookup("community", self.known, self.weigh)

    def merge(self, degrees: Array) -> Next:
        names, groups = np.unique(self.around, return_inverse=True)
        links = contracted(self._links(), groups[self._own_columns()], groups, len(names)).tocoo()
        self.degrees, self.merged, self.before = degrees, True, self.aggregates["links"]
        self.send(names[links.row], names[links.col], links.data)
        return self.ascend

    def ascend(self) -> Next:
        rows, far, weights = self.messages
        self.known = np.union1d(far, self.positions)
        shape = len(self.block), len(self.known)
        self.links = sparse.csr_matrix((weights, (rows, self.known.searchsorted(far))), shape)
        self.aggregate(add, links=self.links.nnz)
        return self.lookup("community", self.node, self.arrive)

    def arrive(self, node: Array) -> Next:
        self.node = node
        return self.open_level() if self.aggregates["links"] < self.before else self.descend(node)

    def descend(self, community: Array) -> Next:
        """Go back to the vertices. If blocks merged them, each may now find a better place."""
        self.community, self.round, self.polishing = community, 0, True
        if not self.merged:
            return self.connect()
        self._first_level()
        return self.lookup("community", self.known, self.weigh)

    def connect(self) -> Next:
        self.around, self.smallest = (
            self.by_local_index(self.community),
            self.edges.positions.copy(),
        )
        self.links = None
        self.sync_mirrors(self.everyone, "around")
        return self.propagate

    def propagate(self) -> Next:
        """Find the smallest position that edges within its community join each vertex to."""
        if self.quiet:
            return None
        near, far = self.edges.senders() + self.own.start, self.edges.targets
        inside = self.around[near] == self.around[far]
        groups = smallest_joined(near[inside], far[inside], len(self.around))
        lowest = self.smallest.copy()
        np.minimum.at(lowest, groups, self.smallest)
        lowered = np.flatnonzero((lowest[groups] < self.smallest)[self.own])
        self.smallest = lowest[groups]
        self.sync_mirrors(lowered, "smallest")
        return self.propagate

    def result(self) -> dict[str, Any]:
        return {"community": self.smallest[self.own]}

    def _own_columns(self) -> slice:
        first = int(self.known.searchsorted(self.block.start))
        return slice(first, first + len(self.block))
