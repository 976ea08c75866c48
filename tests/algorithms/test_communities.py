"""Label propagation and Louvain, without Spark."""

from collections import Counter

import networkx as nx
import pytest

import sparkgraph as sg
from sparkgraph.algorithms.communities import label_propagation, louvain
from sparkgraph.programs.stages.program import Staged
from tests.algorithms.conftest import random_cases
from tests.graphs import LocalGraph, by_id, groups

pytestmark = pytest.mark.oldest


def votes(twin, labels, weight):
    counted = {id: Counter() for id in twin}
    for a, b, amount in twin.edges(data="weight"):
        for near, far in [(a, b), (b, a)] if a != b else []:
            if labels[far] is not None and (amount or not weight):
                counted[near][labels[far]] += amount if weight else 1
    return counted


@pytest.mark.parametrize("weight", [None, "weight"])
def test_fixed_iterations_follow_the_rule(monkeypatch, weight):
    monkeypatch.setattr(label_propagation, "BATCH_EDGES", 20)
    for graph, twin in random_cases():
        labels = {id: id for id in twin}
        for _ in range(6):
            labels = {
                id: min(each, key=lambda label: (-each[label], label), default=labels[id])
                for id, each in votes(twin, labels, weight).items()
            }
        assert by_id(sg.label_propagation(graph, iterations=6, weight=weight)) == labels


@pytest.mark.parametrize("weight", [None, "weight"])
def test_by_default_labels_settle_the_same_on_any_blocks(weight):
    for graph, twin in random_cases():
        labels = by_id(sg.label_propagation(graph, weight=weight))
        for id, each in votes(twin, labels, weight).items():
            assert each[labels[id]] == max(each.values(), default=0)
        graph.blocks = 7
        assert by_id(sg.label_propagation(graph, weight=weight)) == labels


@pytest.mark.parametrize("blocks", [1, 2])
def test_a_pair_ends_with_one_label_and_cliques_keep_theirs(blocks):
    pair = LocalGraph([("a", "b")], directed=False, blocks=blocks)
    assert len(set(by_id(sg.label_propagation(pair)).values())) == 1
    ring = LocalGraph(list(nx.ring_of_cliques(6, 5).edges), directed=False, blocks=blocks)
    assert groups(sg.label_propagation(ring)) == [set(range(n, n + 5)) for n in range(0, 30, 5)]


def test_seeds_stay_and_spread_as_far_as_edges_lead():
    for graph, twin in random_cases():
        seeds = {id: 10 - number for number, id in enumerate(list(twin)[::6])}
        given = {id: {"seed": seeds.get(id)} for id in twin}
        seeded = LocalGraph(graph.edges, given, graph.directed, graph.blocks)
        labels = by_id(seeded.run(Staged(label_propagation.Voting(None, None, True))).vertices)
        for id, each in votes(twin, labels, None).items():
            if id in seeds:
                assert labels[id] == seeds[id]
            else:
                assert each[labels[id]] == max(each.values(), default=0)
                assert (labels[id] is None) == (not each)


@pytest.mark.parametrize("small_level", [0, 30, louvain.SMALL_LEVEL])
def test_louvain_finds_connected_communities_as_good_as_networkx(monkeypatch, small_level):
    monkeypatch.setattr(louvain, "SMALL_LEVEL", small_level)
    ours = theirs = 0
    for number, (graph, twin) in enumerate(random_cases(12, weights=[0, 0.5, 1, 3])):
        options = {"weight": "weight", "resolution": [1, 1, 0.5, 2][number % 4]}
        result = sg.louvain(graph, seed=number, **options)
        assert by_id(result) == {id: min(group) for group in groups(result) for id in group}
        assert all(nx.is_connected(nx.Graph(twin.subgraph(group))) for group in groups(result))
        ours += nx.community.modularity(twin, groups(result), **options)
        found = nx.community.louvain_communities(twin, seed=number, **options)
        theirs += nx.community.modularity(twin, found, **options)
    assert ours >= 0.99 * theirs


def test_louvain_repeats_for_a_seed_and_follows_the_resolution(monkeypatch):
    monkeypatch.setattr(louvain, "SMALL_LEVEL", 100)
    grid = nx.convert_node_labels_to_integers(nx.grid_2d_graph(9, 9))
    graph = LocalGraph(list(grid.edges), directed=False, blocks=3)
    first, again, other = (groups(sg.louvain(graph, seed=seed)) for seed in (1, 1, 2))
    assert first == again != other
    coarse, fine = (groups(sg.louvain(graph, resolution=value)) for value in (0, 4))
    assert 1 == len(coarse) < len(first) < len(fine)
