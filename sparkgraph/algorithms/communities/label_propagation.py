"""Communities by label propagation: each vertex takes the label that most neighbours have."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from operator import add
from typing import Any

import numpy as np
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from sparkgraph.algorithms import neighbors
from sparkgraph.algorithms.frames import labels_by_vertex
from sparkgraph.algorithms.neighbors import NONE
from sparkgraph.algorithms.sums import summed
from sparkgraph.algorithms.weights import NOT_NEGATIVE, UNWEIGHTED, Weights, retrying
from sparkgraph.arguments import require_count
from sparkgraph.graph import Graph, operation
from sparkgraph.programs.frames import Store
from sparkgraph.programs.stages.base import Next, Stages
from sparkgraph.programs.stages.program import Staged
from sparkgraph.values.arrays import Array, batches, distinct

__all__ = ["label_propagation"]

#: Rounds in which all vertices move at once. They keep a small id from crossing a lone edge.
OPENING_ROUNDS = 4
BATCH_EDGES = 1 << 20


@operation
def label_propagation(
    graph: Graph,
    *,
    iterations: int | None = None,
    weight: str | None = None,
    seeds: str | DataFrame | Mapping[Any, Any] | None = None,
) -> DataFrame:
    """Groups in which most of a vertex's neighbours share its label: ``id``, ``label``.

    Each vertex starts with its id as its label. Every edge is a vote in both directions, and a
    loop is none; of labels with equal votes the smallest wins. By default it runs until every
    vertex has a label with the most votes. To get there, a vertex keeps its label on a tie, and
    after the first rounds only a random half may move. The result is the same in every run.

    Args:
        graph: The graph.
        iterations: Run this many in which all move at once, as LDBC Graphalytics defines it.
            Labels may then flip for ever.
        weight: An edge column of votes: finite numbers, none negative. Integers and decimals
            are counted exactly.
        seeds: Labels of any type for some vertices, which keep them: a vertex column's name, a
            DataFrame of ``id`` and a label, or a dict by id. The other vertices start without
            one, and those that no label reaches end with null.

    Example:
        >>> chain = sg.testing.graph(spark, [(1, 2), (2, 3), (3, 4)])
        >>> sorted(map(tuple, sg.label_propagation(chain, seeds={1: "left", 4: "right"}).collect()))
        [(1, 'left'), (2, 'left'), (3, 'right'), (4, 'right')]

    Raghavan, Albert and Kumara, "Near Linear Time Algorithm to Detect Community Structures in
    Large-Scale Networks", 2007.
    """
    require_count("iterations", iterations, least=1)
    first = summed(graph.edge_schema, weight, NOT_NEGATIVE)

    def run(given: DataFrame | None, weights: Weights | None) -> DataFrame:
        return graph.run(Staged(Voting(iterations, weights, given is not None), given)).vertices

    if seeds is None:
        return retrying(partial(run, None), first)
    with Store.temporary(graph.spark, graph.settings) as store:
        given = labels_by_vertex(graph, seeds, "seeds", store)
        labels = given.select("label").dropna().distinct().orderBy("label")
        numbers = store.keep(labels.withColumn("seed", F.monotonically_increasing_id())).frame
        given = given.join(numbers, "label", "left").select("id", "seed")
        found = retrying(partial(run, given), first).toDF("id", "seed")
        return store.publish(found.join(numbers, "seed", "left").select("id", "label"))


class Voting(Stages):
    """The rounds of label propagation. A label is a position, or a number in column ``seed``."""

    def __init__(self, iterations: int | None, weights: Weights | None, seeded: bool) -> None:
        self.iterations, self.seeded, self.round = iterations, seeded, 0
        self.sums = weights or UNWEIGHTED
        self.edge_bytes = self.sums.extra_bytes
        view = neighbors.view("all", weights, loops=False)
        self.view = replace(view, vertex_columns=("seed",) if seeded else ())
        self.references = () if seeded else ("label",)

    def begin(self) -> Next:
        self.label, self.free = self.edges.positions.copy(), np.ones(len(self.block), bool)
        self.waiting = self.everyone
        if not self.seeded:
            return self.vote()
        self.label[self.own] = self.block.columns["seed"].fill_null(NONE).to_numpy()
        self.free = self.label[self.own] == NONE
        self.sync_mirrors(self.everyone, "label")
        return self.vote

    def vote(self) -> Next:
        if self.round and not self.aggregates["unstable"]:
            return None
        self.round += 1
        size, label = len(self.block), self.label[self.own]
        voters = self.everyone
        if len(self.synced) < size / 4:
            touched = np.concatenate([neighbors.adjacent(self.block, self.synced), self.waiting])
            voters = distinct(touched, size)
        voters = voters[self.free[voters]]
        parts = batches(self.edges.counts(voters), BATCH_EDGES)
        unstable, wanted = map(
            np.concatenate, zip(*(self._best_labels(voters[p]) for p in parts), strict=True)
        )
        moves = np.ones(len(unstable), bool)
        if self.iterations is None and self.round > OPENING_ROUNDS:
            coins = neighbors.scramble(unstable + self.block.start, self.round) % 2 == 0
            moves = coins | (label[unstable] == NONE)
        label[unstable[moves]], self.waiting = wanted[moves], unstable[~moves]
        self.sync_mirrors(unstable[moves], "label")
        self.aggregate(add, unstable=len(unstable))
        return None if self.round == self.iterations else self.vote

    def _best_labels(self, voters: Array) -> tuple[Array, Array]:
        """The voters that would change their label, and the label that each would take."""
        counts = self.edges.counts(voters)
        edges = self.edges.indices(voters, counts)
        offered = self.label[self.edges.targets[edges]]
        weights = self.sums.terms(neighbors.weights_of(self.edges, edges))
        weights[offered == NONE] = self.sums.zero
        rows, labels, votes = neighbors.tally(counts, np.maximum(offered, 0), weights)
        best, held = neighbors.first_best(rows, votes), self.label[self.own][voters]
        self.sums.check(votes[best])
        to_beat = np.full(len(voters), self.sums.zero)
        if self.iterations is None:
            own = labels == held[rows]
            # A margin for rounding, so that every move is a true gain.
            to_beat[rows[own]] = votes[own] * (1 + 1e-12) if self.sums.rounds else votes[own]
        best = best[(votes[best] > to_beat[rows[best]]) & (labels[best] != held[rows[best]])]
        return voters[rows[best]], labels[best]

    def result(self) -> dict[str, Any]:
        return {"label": np.ma.masked_equal(self.label[self.own], NONE)}
