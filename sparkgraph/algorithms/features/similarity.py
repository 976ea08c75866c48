"""For each vertex, the others with the most similar sets of out-neighbours.

Each block compares its own sets with those of as many blocks at a time as fit its task, and keeps
the best so far. Where the graph fits a task, that takes one round.
"""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np
from pyspark.sql import DataFrame
from scipy import sparse

from sparkgraph.algorithms.features import popular_neighbors
from sparkgraph.algorithms.features import top_k as lists
from sparkgraph.algorithms.features.neighbor_sets import METRICS, Sets, tie
from sparkgraph.algorithms.features.top_k import Pairs
from sparkgraph.arguments import require_choice, require_count
from sparkgraph.graph import Graph, operation
from sparkgraph.programs.operators import (
    Adjacency,
    ByBlock,
    Columns,
    EdgeList,
    OperatorProgram,
    Operators,
    Subgraph,
    View,
    concatenated,
    local,
)
from sparkgraph.values.arrays import Array, offsets

__all__ = ["similarity"]

#: What a task holds for each edge and each vertex of one side of a comparison.
EDGE_BYTES, VERTEX_BYTES = 48, 96


@operation
def similarity(graph: Graph, *, metric: str = "jaccard", top_k: int) -> DataFrame:
    """Each vertex's most similar others, by their neighbours: ``src``, ``dst``, ``similarity``.

    The neighbours of a vertex are the set of those that its edges lead to: parallel edges count
    once, and a loop makes it its own neighbour. Only vertices that share a neighbour are paired,
    so a list can be shorter than ``top_k``, or absent. The result is exact. Of equally similar
    vertices, the smallest id comes first. To compare in-neighbours, pass ``graph.reverse()``.

    Args:
        graph: The graph.
        metric: For sets of sizes ``a`` and ``b`` with ``c`` neighbours in common, "jaccard" is
            ``c / (a + b - c)``, "cosine" ``c / sqrt(a * b)``, "overlap" ``c / min(a, b)`` and
            "common" ``c``. "adamic_adar" sums ``1 / ln(n)`` over the common neighbours, where ``n``
            vertices have that neighbour.
        top_k: The most others to list for each vertex.

    Example:
        >>> bought = [("ann", "tea"), ("ann", "jam"), ("bob", "tea"), ("cy", "tea"), ("cy", "jam")]
        >>> alike = sg.similarity(sg.testing.graph(spark, bought), top_k=1)
        >>> sorted(map(tuple, alike.collect()))
        [('ann', 'cy', 1.0), ('bob', 'ann', 0.5), ('cy', 'ann', 1.0)]

    Liben-Nowell and Kleinberg, "The Link-Prediction Problem for Social Networks", 2007.
    """
    require_choice("metric", metric, METRICS)
    require_count("top_k", top_k, least=1, optional=False)
    program = OperatorProgram(
        partial(_similarity, metric, int(top_k)),
        View("out" if graph.directed else "undirected", rework=_as_sets),
        schema=lists.schema(graph.id_type, "src", "dst", "similarity"),
        edge_bytes=2 * EDGE_BYTES,
        vertex_bytes=2 * VERTEX_BYTES + lists.list_bytes(graph.id_type, int(top_k)),
        mirror_bytes=64,
        passes=100,
        spreads_hubs=False,
    )
    return graph.run(program).vertices


def _as_sets(edges: Adjacency) -> Adjacency:
    """One edge to each neighbour, in id order. Loops stay."""
    entries = np.ones(len(edges.targets), bool), edges.targets, edges.first
    matrix = sparse.csr_matrix(entries, (len(edges.first) - 1, len(edges.reached)), copy=True)
    matrix.sum_duplicates()
    return replace(edges, first=matrix.indptr, targets=matrix.indices, backward=False)


def _similarity(metric: str, k: int, g: Operators) -> Columns:
    block, k, holders, step = g.block, min(k, g.vertex_count), None, g.blocks
    if metric == "adamic_adar":
        holders = np.bincount(block.edges.targets, minlength=block.size)
        g.reduce_to_masters(np.add, holders)
        g.sync_mirrors(holders)
    if not g.fits(2 * (EDGE_BYTES * g.edge_count + VERTEX_BYTES * g.vertex_count)):
        step = max(g.room // 2 // g.aggregate(max, _bytes(block)), 1)
    found = Pairs.joined([])
    for done in range(0, g.blocks, step):
        if done:
            g.iterate(g.blocks - done)
        inbox = g.exchange(_passed_on(block, range(g.blocks)[done : done + step]))
        found = _compared(block, inbox, holders, found, metric, k)
        del inbox
    src, dst = block.ids.take(found.owners), lists.ids_at(g, found.others)
    return {"src": src, "dst": dst, "similarity": found.values}


@local
def _bytes(block: Subgraph) -> int:
    return EDGE_BYTES * len(block.edges.targets) + VERTEX_BYTES * block.master_count + 1


@local
def _passed_on(block: Subgraph, shifts: range) -> ByBlock:
    """The block's sets, for the blocks that come so many after it."""
    blocks = block.blocks
    return dict.fromkeys([(block.number + each) % blocks for each in shifts], block.edge_list())


@local
def _compared(
    block: Subgraph, inbox: ByBlock, holders: Array | None, found: Pairs, metric: str, k: int
) -> Pairs:
    """The best pairs of a row and a position, among those ``found`` and with the sets that came."""
    theirs: EdgeList = concatenated({number: inbox.pop(number) for number in sorted(inbox)})
    # A neighbour that only one vertex has counts for nothing but that vertex's pair with itself.
    adds = None if holders is None else 1 / np.log(np.maximum(holders, 2))[block.edges.targets]
    ours = block.matrix(adds)[block.own]
    queries = Sets(ours, np.diff(ours.indptr).astype(float))
    new = popular_neighbors.most_similar(queries, _sets(block, theirs), metric, k + 1)
    new = new._replace(others=theirs.senders[new.others])
    new = new.take(np.flatnonzero(new.owners + block.start != new.others))
    if len(found.owners):
        return lists.best(Pairs.joined([found, new]), k, tie(metric))
    return new.take(np.flatnonzero(lists.places(new.owners) < k))


def _sets(block: Subgraph, edges: EdgeList) -> Sets:
    """Sets by position as sets by local index, without the neighbours that have none."""
    first, targets = offsets(edges.counts), edges.targets
    if block.size < block.vertex_count:
        indices = block.positions.searchsorted(targets)
        known = np.flatnonzero(np.append(block.positions, -1)[indices] == targets)
        first, targets = known.searchsorted(first), indices[known]
    entries = np.ones(len(targets)), targets, first
    matrix = sparse.csr_matrix(entries, (len(edges.counts), block.size))
    return Sets(matrix, edges.counts.astype(float))
