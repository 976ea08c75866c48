"""Label propagation and Louvain."""

from collections import Counter
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest

import sparkgraph as sg
from sparkgraph.algorithms import tallies
from sparkgraph.algorithms.communities import (
    label_propagation,
    local_moves,
    loose_vertices,
)
from sparkgraph.programs.operators import run
from sparkgraph.values import threads
from sparkgraph.values.hashes import scramble
from tests.algorithms.conftest import random_cases
from tests.graphs import LocalGraph, by_id, groups, jobs_of

pytestmark = pytest.mark.oldest


def votes(twin, labels, weight):
    counted = {id: Counter() for id in twin}
    for a, b, amount in twin.edges(data="weight"):
        for near, far in [(a, b), (b, a)] if a != b else []:
            if labels[far] is not None and (amount or not weight):
                counted[near][labels[far]] += amount if weight else 1
    return counted


def by_the_rules(twin, weight, iterations=None, seeds=None):
    """The documented rounds, one vertex at a time."""
    ids = sorted(twin)
    labels = {id: seeds.get(id) if seeds else id for id in ids}
    for number in range(1, (iterations or 10**6) + 1):
        wanted = {
            id: min(each, key=lambda label: (-each[label], label))
            for id, each in votes(twin, labels, weight).items()
            if each and id not in (seeds or ())
            if iterations or each[labels[id]] < max(each.values())
        }
        if not wanted:
            break
        tails = dict(zip(ids, scramble(np.arange(len(ids)), number) % 2, strict=True))
        for id, label in wanted.items():
            if iterations or number <= 4 or labels[id] is None or not tails[id]:
                labels[id] = label
    return labels


def towns(count, size, seed=1):
    return nx.planted_partition_graph(count, size, 7 / size, 1 / (count * size), seed)


@pytest.mark.parametrize("iterations", [None, 6])
@pytest.mark.usefixtures("meets_a_hub")
def test_labels_follow_the_rules_on_any_blocks(monkeypatch, iterations):
    monkeypatch.setattr(tallies, "BATCH_EDGES", 40)
    for number, (graph, twin) in enumerate(random_cases(24)):
        weight = "weight" if number % 4 < 2 else None
        found = by_id(sg.label_propagation(graph, iterations=iterations, weight=weight))
        assert found == by_the_rules(twin, weight, iterations)


@pytest.mark.parametrize("blocks", [1, 2])
def test_a_pair_ends_with_one_label_and_cliques_keep_theirs(blocks):
    pair = LocalGraph([("a", "b")], directed=False, blocks=blocks)
    assert len(set(by_id(sg.label_propagation(pair)).values())) == 1
    ring = LocalGraph(list(nx.ring_of_cliques(6, 5).edges), directed=False, blocks=blocks)
    assert groups(sg.label_propagation(ring)) == [set(range(n, n + 5)) for n in range(0, 30, 5)]


def test_seeds_stay_and_spread_as_far_as_edges_lead():
    """Spark's numbers for the labels can be far apart."""
    for step, (graph, twin) in zip([1, 2**33, 2**48] * 5, random_cases(15), strict=True):
        seeds = {id: (10 - number) * step for number, id in enumerate(list(twin)[::6])}
        graph = replace(graph, vertices={id: {"seed": seeds.get(id, 0)} for id in twin})
        found = by_id(
            graph.run(label_propagation._program(None, None, loops=False, seeded=True)).vertices
        )
        assert found == {id: n or 0 for id, n in by_the_rules(twin, None, seeds=seeds).items()}


@pytest.mark.parametrize(("weight", "hubs"), [(None, ()), ("weight", (0, 1, 300))])
def test_one_task_finishes_the_labels_that_can_still_change(weight, hubs):
    twin = towns(12, 40)
    nx.set_edge_attributes(twin, {(a, b): 2 + (a + b) % 2 for a, b in twin.edges}, "weight")
    graph = LocalGraph(list(twin.edges(data="weight")), list(twin), False, 3, hubs, room=0)
    expected, all_rounds = by_id(sg.label_propagation(graph, weight=weight)), graph.last.supersteps
    graph.room = (
        loose_vertices.EDGE_BYTES * 2 * len(graph.edges)
    )  # Too little for the vertices too.
    assert by_id(sg.label_propagation(graph, weight=weight)) == expected
    assert expected == by_the_rules(twin, weight)
    assert 8 < graph.last.supersteps < all_rounds


@pytest.mark.usefixtures("meets_a_hub")
def test_louvain_finds_connected_communities_as_good_as_networkx(monkeypatch):
    ours = theirs = 0
    for number, (graph, twin) in enumerate(random_cases(12, weights=[0, 0.5, 1, 3])):
        monkeypatch.setattr(local_moves, "SMALL", 10 if number in (1, 5, 6) else 1000)
        options = {"weight": "weight", "resolution": [1, 1, 0.5, 2][number % 4]}
        result = sg.louvain(graph, seed=number, **options)
        assert by_id(result) == {id: min(group) for group in groups(result) for id in group}
        assert all(nx.is_connected(nx.Graph(twin.subgraph(group))) for group in groups(result))
        ours += nx.community.modularity(twin, groups(result), **options)
        found = nx.community.louvain_communities(twin, seed=number, **options)
        theirs += nx.community.modularity(twin, found, **options)
    assert ours >= 0.99 * theirs


def test_louvain_repeats_for_a_seed_and_follows_the_resolution():
    grid = nx.convert_node_labels_to_integers(nx.grid_2d_graph(9, 9))
    graph = LocalGraph(list(grid.edges), directed=False, blocks=2, room=25_000)
    first, again, other = (groups(sg.louvain(graph, seed=seed)) for seed in (1, 1, 2))
    assert first == again != other
    coarse, fine = (groups(sg.louvain(graph, resolution=value)) for value in (0, 4))
    assert 1 == len(coarse) < len(first) < len(fine)


def test_louvain_is_the_same_on_any_number_of_threads(monkeypatch):
    monkeypatch.setattr(tallies, "BATCH_EDGES", 100)
    monkeypatch.setattr(local_moves, "SMALL", 500)
    graph = LocalGraph([(a, b, 0.1 + a % 7) for a, b in towns(12, 40).edges], blocks=1)
    on_two = by_id(sg.louvain(graph, weight="weight"))
    monkeypatch.setattr(threads, "MOST_THREADS", 1)
    assert by_id(sg.louvain(graph, weight="weight")) == on_two


def test_louvain_shrinks_a_graph_and_finishes_it_in_one_task():
    twin = towns(12, 40)
    graph = LocalGraph(list(twin.edges), list(twin), False, blocks=4, room=150_000)
    found = nx.community.modularity(twin, groups(sg.louvain(graph)))
    assert found >= 0.99 * nx.community.modularity(twin, twin.graph["partition"])
    assert 20 < graph.last.supersteps <= 50


@pytest.fixture
def most_received(monkeypatch):
    """For each exchange and block, the entries of the longest field that came, from all senders."""
    counts, receive = [], run.Channels.receive

    def longest(value):
        if isinstance(value, tuple | list):
            return max(map(longest, value), default=0)
        return len(value) if isinstance(value, np.ndarray) else 0

    def counting(self, channel):
        inbox = receive(self, channel)
        counts.append(sum(map(longest, inbox.values())))
        return inbox

    monkeypatch.setattr(run.Channels, "receive", counting)
    return counts


@pytest.mark.parametrize("algorithm", [sg.label_propagation, sg.louvain])
def test_no_block_gets_all_the_neighbours_or_labels_around_a_hub(algorithm, most_received):
    """Each pair stays a community, so the hub is one on every level, and after every round."""
    pairs, blocks = 1200, 6
    edges = [(n, n + 1, 9000.0) for n in range(1, 2 * pairs, 2)]
    edges += [(0, n, 1.0) for n in range(1, 2 * pairs + 1)]
    graph = LocalGraph(edges, directed=False, blocks=blocks, hubs=[0], room=0)
    found = groups(algorithm(graph, weight="weight"))
    assert {frozenset(group - {0}) for group in found} == {frozenset(e[:2]) for e in edges[:pairs]}
    assert graph.hub_edges == 2 * pairs
    assert pairs / blocks < max(most_received) < pairs * 3.5 / blocks


@pytest.mark.classic
@pytest.mark.usefixtures("by_reference")
@pytest.mark.parametrize("seeds", ["value", {0: "b", 5: "a"}], ids=["column", "dict"])
def test_seeds_on_ten_vertices_take_few_jobs(spark, seeds):
    found, kinds = {}, dict.fromkeys(range(10)) | {0: "b", 5: "a"}

    def work():
        with sg.testing.graph(spark, [(n, n + 1) for n in range(9)], kinds) as graph:
            found.update(by_id(sg.label_propagation(graph, seeds=seeds)))

    assert jobs_of(work) <= (12 if spark.version.startswith("3.") else 10)
    assert found == {n: "b" if n < 3 else "a" for n in range(10)}


@pytest.mark.usefixtures("meets_a_hub")
def test_a_loop_may_be_two_votes():
    for graph, twin in random_cases():
        labels = {id: id for id in twin}
        for _ in range(3):
            votes = {id: [] for id in twin}
            for a, b, _ in graph.edges:
                votes[a].append(labels[b])
                votes[b].append(labels[a])
            labels = {
                id: max(sorted(v), key=v.count, default=labels[id]) for id, v in votes.items()
            }
        assert by_id(sg.label_propagation(graph, iterations=3, loops=True)) == labels
