"""Communities by label propagation: each vertex takes the label that most neighbours have."""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from operator import add
from typing import Any

import numpy as np
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from sparkgraph.algorithms import neighbors
from sparkgraph.algorithms.communities import loose_vertices
from sparkgraph.algorithms.communities.voting import Voting, voters_around
from sparkgraph.algorithms.computed_weights import Weight, computed
from sparkgraph.algorithms.frames import labels_and_joins
from sparkgraph.algorithms.sums import summed
from sparkgraph.algorithms.tallies import Links, added_up, deal_out, first_best
from sparkgraph.algorithms.weights import NOT_NEGATIVE, UNWEIGHTED, Weights, retrying
from sparkgraph.arguments import require_choice, require_count
from sparkgraph.graph import Graph, operation
from sparkgraph.programs.frames import Store
from sparkgraph.programs.operators import (
    Columns,
    OperatorProgram,
    Operators,
    Subgraph,
    local,
)
from sparkgraph.values.arrays import Array

__all__ = ["label_propagation"]


@operation
@computed("weight")
def label_propagation(
    graph: Graph,
    *,
    iterations: int | None = None,
    weight: Weight = None,
    seeds: str | DataFrame | Mapping[Any, Any] | None = None,
    loops: bool = False,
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
        loops: Whether a loop is two votes for its vertex's own label, as in GraphX.

    Example:
        >>> chain = sg.testing.graph(spark, [(1, 2), (2, 3), (3, 4)])
        >>> sorted(map(tuple, sg.label_propagation(chain, seeds={1: "left", 4: "right"}).collect()))
        [(1, 'left'), (2, 'left'), (3, 'right'), (4, 'right')]

    Raghavan, Albert and Kumara, "Near Linear Time Algorithm to Detect Community Structures in
    Large-Scale Networks", 2007.
    """
    require_count("iterations", iterations, least=1)
    require_choice("loops", loops, (True, False))
    first = summed(graph.edge_schema, weight, NOT_NEGATIVE)

    def run(given: DataFrame | None, weights: Weights | None) -> DataFrame:
        program = _program(iterations, weights, loops, seeded=given is not None)
        return graph.run(program if given is None else program.with_vertices(given)).vertices

    if seeds is None:
        return retrying(partial(run, None), first)
    with Store.temporary(graph.spark, graph.settings) as store:
        given, joins = labels_and_joins(graph, seeds, "seeds", store)
        given = joins.keep(_numbered(given)).frame
        found = retrying(partial(run, given.select("id", "seed")), first).toDF("id", "seed")
        labels = given.where(F.col("seed") == F.col("row")).select("seed", "label")
        return joins.publish(joins.join(found, labels, "seed", "left").select("id", "label"))


def _numbered(labels: DataFrame) -> DataFrame:
    """Number the labels. ``row`` grows with the label; ``seed`` is its first row, or 0 for null."""
    keys = "label", "unlabelled"  # The second keeps the nulls from filling one partition.
    rows = labels.withColumn("unlabelled", F.when(F.isnull("label"), F.hash("id")))
    rows = rows.orderBy(*keys).withColumn("row", F.monotonically_increasing_id() + 1)
    seed = F.when(F.isnull("label"), 0).otherwise(F.min("row").over(Window.partitionBy(*keys)))
    return rows.select("id", "label", "row", seed.alias("seed"))


def _program(
    iterations: int | None, weights: Weights | None, loops: bool, seeded: bool
) -> OperatorProgram:
    """The program, whose labels are positions or, if ``seeded``, the vertex column ``seed``."""
    sums, view = weights or UNWEIGHTED, neighbors.view("all", weights, loops=loops)
    program = partial(OperatorProgram, edge_bytes=sums.extra_bytes)
    if seeded:
        view = replace(view, vertex_columns=("seed",))
        return program(partial(_from_seeds, Voting(iterations, sums, no_label=0)), view)
    return program(partial(_from_ids, Voting(iterations, sums, no_label=-1)), view, ("label",))


def _from_ids(voting: Voting, g: Operators) -> Columns:
    label = g.block.positions.astype(np.int32 if g.vertex_count < 2**31 else np.int64)
    _propagate(g, voting, label, g.block.full(True))
    return {"label": label[g.block.own]}


def _from_seeds(voting: Voting, g: Operators) -> Columns:
    g.sync_mirrors(label := g.block.by_local_index(g.block.columns["seed"].to_numpy()))
    _propagate(g, voting, label, label == voting.no_label)
    return {"label": label[g.block.own]}


def _propagate(g: Operators, voting: Voting, label: Array, free: Array) -> None:
    """Change the labels of the ``free`` vertices, in place. Both are by local index."""
    block, loose = g.block, g.block.full(False)
    changed = waiting = np.flatnonzero(free)
    ballots = _deal_out_ballots(g, voting, label, free)
    for number in itertools.count(1):
        leading = g.all_gather(*_leading(block, voting, label, ballots)) if ballots else ()
        ballots = ()  # Or the blocks would store them.
        peeled = loose_vertices.peel(g, voting, label, free, loose) if g.blocks > 1 else ()
        moved, waiting = _vote(block, voting, number, label, free, changed, waiting, leading)
        ballots = _deal_out_ballots(g, voting, label, free)
        changed = g.sync_mirrors(label, moved)
        if not peeled or number % 2:
            if not g.iterate(moved, waiting) or number == voting.iterations:
                break
            continue
        # Every other round ends in this in place of ``iterate``, which saves a superstep.
        unstable, peeling, size = g.aggregate(add, moved.size + waiting.size, *peeled)
        if not unstable or number == voting.iterations:
            break
        if not g.fits(size):
            loose = block.full(False)
        elif not peeling:
            loose_vertices.finish(g, voting, number, label, loose)
            break


def _deal_out_ballots(g: Operators, voting: Voting, label: Array, free: Array) -> tuple[Array, ...]:
    """Spread the votes at hubs over the blocks, to be added up there.

    A hub's edges lie with their other ends, so no mirror need be up to date.
    """
    return deal_out(g, *_hubs_votes(g.block, voting, label, free)) if g.has_hubs else ()


@local
def _vote(
    block: Subgraph,
    voting: Voting,
    number: int,
    label: Array,
    free: Array,
    changed: Array,
    waiting: Array,
    leading: tuple[Array, ...],
) -> tuple[Array, Array]:
    """A round in one block. Gives the vertices that have moved, and those that would have."""
    links, hubs = Links.in_block(block), block.hubs
    voters = voters_around(links, label, changed, waiting, two_way=block.blocks == 1)
    voters = voters[free[voters] & block.is_master(voters) & ~np.isin(voters, hubs)]
    unstable, wanted = voting.unstable(links, label, voters)
    if leading:
        rows, theirs = voting.choose(label[hubs], *added_up(*leading))
        unstable, wanted = np.append(unstable, hubs[rows]), np.append(wanted, theirs)
    return voting.move(number, block.positions, label, unstable, wanted)


@local
def _hubs_votes(
    block: Subgraph, voting: Voting, label: Array, free: Array
) -> tuple[Array, Array, Array]:
    """The block's votes for each label at each hub, which is named by its number."""
    numbers = np.flatnonzero(free[block.hubs])
    rows, labels, votes = voting.count(Links.in_block(block), label, block.hubs[numbers])
    return numbers[rows], labels, votes


@local
def _leading(
    block: Subgraph, voting: Voting, label: Array, ballots: tuple[Array, ...]
) -> tuple[Array, Array, Array]:
    """Of the labels that were dealt to this block, each hub's best and its own, with the votes."""
    hubs, labels, votes = added_up(*ballots)
    kept = labels == label[block.hubs][hubs]
    kept[first_best(hubs, votes)] = True
    return hubs[kept], labels[kept], votes[kept]
