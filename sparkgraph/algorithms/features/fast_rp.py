"""Embeddings by fast random projection.

Until they are scaled to length 1, the vectors' columns do not depend on each other. So where the
graph fits a task, a few blocks get all of it and a share of the columns. Otherwise the blocks work
together on as many columns at a time as their mirrors have room for.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame

from sparkgraph.algorithms import neighbors, replication
from sparkgraph.algorithms.computed_weights import Weight, computed
from sparkgraph.algorithms.features.averaging import Links, links_of, means, out_weights
from sparkgraph.algorithms.features.random_vectors import GROUP, keys_of, random_vectors
from sparkgraph.algorithms.features.sorted_edges import sort_edges
from sparkgraph.algorithms.scaling import require_usual_scale
from sparkgraph.algorithms.weights import NOT_NEGATIVE, Weights, retrying
from sparkgraph.arguments import require_count, require_number
from sparkgraph.errors import ArgumentError
from sparkgraph.graph import Graph, operation
from sparkgraph.programs.operators import (
    ByBlock,
    Columns,
    OperatorProgram,
    Operators,
    concatenated,
    local,
)
from sparkgraph.values.arrays import Array, offsets
from sparkgraph.values.conversion import from_numpy

__all__ = ["fast_rp"]

#: What a task that gets the whole graph holds for each vertex.
VERTEX_BYTES = 64
#: It takes at least so many columns if they fit, since half as many would not take half the time.
WIDTH = 64
#: What a column takes for each local index: its floats before and after a round, and as messages.
MIRROR_BYTES = 16
#: The result is made in chunks of about so many floats, which stay in the processor's cache.
CHUNK_FLOATS = 1 << 18
#: For some columns, the masters' vectors after each round that counts.
Terms = list[Array]


@operation
@computed("weight")
def fast_rp(
    graph: Graph,
    *,
    dimensions: int = 128,
    weight: Weight = None,
    iteration_weights: Sequence[float] = (0, 1, 1),
    self_influence: float = 0,
    normalization_strength: float = 0,
    seed: int = 0,
) -> DataFrame:
    """A vector for each vertex, alike for those in like surroundings: ``id``, ``embedding``.

    Each vertex starts with a random vector, which depends only on its id and the seed. In each
    iteration it takes the weighted mean of the vectors that its out-edges lead to. The embedding,
    an array of floats, is a weighted sum of those means, each scaled to length 1. Compare
    embeddings by cosine.

    A vertex without out-edges, or with weights of zero only, has means of zero. Since that spreads
    backward, most uses call for an undirected graph. Parallel edges count each; a loop in an
    undirected graph counts once.

    Args:
        graph: The graph.
        dimensions: The number of floats in an embedding.
        weight: An edge column of finite numbers, none negative. Without it every edge counts 1.
        iteration_weights: How much the means of each iteration count. By default the vertices two
            and three steps away count equally.
        self_influence: How much a vertex's own random vector counts, scaled to length 1.
        normalization_strength: Each random vector is multiplied by its vertex's number of
            out-edges, if it has any, to this power. Below 0, that makes hubs count less.
        seed: Chooses the random vectors.

    Example:
        >>> likes = [("ann", "jazz"), ("bob", "jazz"), ("cy", "folk")]
        >>> found = dict(sg.fast_rp(sg.testing.graph(spark, likes, directed=False)).collect())
        >>> len(found["ann"]), found["ann"] == found["bob"], found["ann"] == found["cy"]
        (128, True, False)

    Chen, Sultan, Tian, Chen and Skiena, "Fast and Accurate Network Embeddings via Very Sparse
    Random Projection", 2019.
    """
    require_count("dimensions", dimensions, least=1, optional=False)
    strength = normalization_strength
    require_number("normalization_strength", strength, "from -2 to 2", lambda x: abs(x) <= 2)
    require_count("seed", seed, least=0, optional=False)
    factors = _factors(self_influence, iteration_weights)

    def run(weights: Weights | None) -> DataFrame:
        algorithm = _FastRP(int(dimensions), factors, float(strength), int(seed), weights)
        view = neighbors.view("out" if graph.directed else "undirected", weights)
        program = OperatorProgram(
            algorithm,
            replace(view, rework=sort_edges),
            # The other half is messages, for which a plan leaves as much room as for the block.
            vertex_bytes=algorithm.dimensions * algorithm.column_bytes // 2,
            mirror_bytes=MIRROR_BYTES * min(algorithm.dimensions, GROUP),
            passes=algorithm.dimensions * len(factors) / GROUP,
        )
        return graph.run(program).vertices

    return retrying(run, Weights.of(graph.edge_schema, weight, NOT_NEGATIVE))


def _factors(own: float, later: Iterable[float]) -> tuple[float, ...]:
    """How much the vectors count after 0, 1, 2... iterations, up to the last that does."""
    rule = "a number from -1e30 to 1e30"
    require_number("self_influence", own, rule, lambda x: abs(x) <= 1e30)
    if not isinstance(later, Iterable) or isinstance(later, str):
        raise ArgumentError(f"iteration_weights must be a list, such as [0, 1, 1], not {later!r}.")
    for each in (later := list(later)):
        require_number("Each of iteration_weights", each, rule, lambda x: abs(x) <= 1e30)
    factors = [float(each) for each in (own, *later)]
    if not any(factors):
        raise ArgumentError(
            f"With iteration_weights={later!r} and self_influence=0, every embedding would be all "
            "zeros. Give one of them another value."
        )
    return tuple(factors[: np.flatnonzero(factors)[-1] + 1])


@dataclass(frozen=True)
class _FastRP:
    """The algorithm, with its options."""

    dimensions: int
    factors: tuple[float, ...]
    strength: float
    seed: int
    weights: Weights | None

    @property
    def column_bytes(self) -> int:
        """What a column takes for each vertex: a float for each term, and one that is in work."""
        return 4 * (sum(map(bool, self.factors)) + 1)

    def __call__(self, g: Operators) -> Columns:
        if self.weights is not None:
            largest = g.aggregate(max, local(neighbors.largest_weight)(g.block.edges))
            require_usual_scale(self.weights, largest)
        n, weighted = max(g.vertex_count, 1), self.weights is not None
        whole = replication.edges_bytes(g, weighted) + VERTEX_BYTES * n
        fitting = (g.room - whole) // n // self.column_bytes
        keys, least = keys_of(g.block.ids, self.seed), -(-self.dimensions // g.blocks)
        if g.blocks == 1:
            terms = _terms(self, links_of(g.block), keys, 0, self.dimensions, g.block.starts)
        elif fitting >= least:
            terms = self._dealt_out(g, keys, max(least, min(fitting, WIDTH)))
        else:
            terms = self._together(g, keys)
        return {"embedding": _embeddings(terms, [each for each in self.factors if each])}

    def _dealt_out(self, g: Operators, keys: Array, width: int) -> ByBlock:
        """The masters' terms in parts, where some blocks each make columns for all vertices."""
        workers = -(-self.dimensions // width)
        edges = g.block.edge_list(values=links_of(g.block).weights)
        inbox = g.exchange(dict.fromkeys(range(workers), (edges, keys)))
        del edges
        outbox = _share(self, inbox, g.block.number, workers, g.block.starts)
        del inbox
        return g.exchange(outbox)

    def _together(self, g: Operators, keys: Array) -> ByBlock:
        """The masters' terms in parts, where all blocks take part in making each."""
        block, parts = g.block, {}
        degrees, totals = out_weights(links_of(block))
        if g.has_hubs:
            g.reduce_to_masters(np.add, (degrees, totals), block.hubs)
        g.sync_mirrors((keys := block.by_local_index(keys), degrees))
        width = max(g.room // 3 // MIRROR_BYTES // max(g.widest, 1), GROUP)
        for begin in range(0, self.dimensions, width):
            vectors = _start(
                keys, degrees, self.strength, begin, min(begin + width, self.dimensions)
            )
            terms = parts[begin] = [vectors[block.own].copy()] if self.factors[0] else []
            for number, factor in enumerate(self.factors[1:]):
                if number:
                    g.sync_mirrors(vectors)
                vectors = means(links_of(block), totals, vectors)
                if g.has_hubs:
                    g.reduce_to_masters(np.add, vectors, block.hubs)
                if factor:
                    terms.append(vectors[block.own].copy())
            del vectors
            g.iterate(max(self.dimensions - begin - width, 0))
        return parts


@local
def _start(keys: Array, degrees: Array, strength: float, begin: int, end: int) -> Array:
    """Some columns of the vectors before the first iteration."""
    vectors = random_vectors(keys, begin, end)
    if strength:
        vectors *= (np.maximum(degrees, 1) ** strength).astype(np.float32)[:, None]
    return vectors


@local
def _share(options: _FastRP, inbox: ByBlock, number: int, workers: int, starts: Array) -> ByBlock:
    """:func:`_terms` in the columns of the block ``number``, if it has got all edges and keys."""
    if not inbox:
        return {}
    edges, keys = concatenated(inbox)
    inbox.clear()
    edges = edges.by_sender()
    first = offsets(np.bincount(edges.senders, edges.counts, len(keys)).astype(np.int64))
    begin, end = (options.dimensions * n // workers for n in (number, number + 1))
    return _terms(options, Links(first, edges.targets, edges.values), keys, begin, end, starts)


@local
def _terms(
    options: _FastRP, whole: Links, keys: Array, begin: int, end: int, starts: Array
) -> ByBlock:
    """For each block, some columns of its masters' terms, from all the graph's edges."""
    degrees, totals = out_weights(whole)
    vectors = _start(keys, degrees, options.strength, begin, end)
    terms = [vectors] if options.factors[0] else []
    for factor in options.factors[1:]:
        vectors = means(whole, totals, vectors)
        terms += [vectors] if factor else []
    return {n: [each[a:b] for each in terms] for n, (a, b) in enumerate(pairwise(starts))}


@local
def _embeddings(parts: dict[int, Terms], factors: list[float]) -> pa.ChunkedArray:
    """The weighted sum of the terms' rows at length 1. ``parts`` has their columns side by side."""
    terms = list(zip(*(parts[number] for number in sorted(parts)), strict=True))
    step, chunks = CHUNK_FLOATS // sum(each.shape[1] for each in terms[0]) + 1, []
    for row in range(0, len(terms[0][0]) or 1, step):
        rows = (np.hstack([each[row : row + step] for each in term]) for term in terms)
        chunks.append(from_numpy(np.asarray(sum(map(_at_length, rows, factors)))))
    return pa.chunked_array(chunks)


def _at_length(vectors: Array, length: float) -> Array:
    """The rows scaled to a length, apart from those of zeros."""
    doubles = vectors.astype(float)
    norms = np.sqrt(np.einsum("ij,ij->i", doubles, doubles))
    doubles *= (length / np.where(norms > 0, norms, 1))[:, None]
    return doubles.astype(np.float32)
