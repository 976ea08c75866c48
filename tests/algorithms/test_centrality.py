"""Betweenness and HITS, without Spark."""

import random
import tracemalloc
from decimal import Decimal

import networkx as nx
import numpy as np
import pytest

import sparkgraph as sg
from sparkgraph.algorithms import replication
from sparkgraph.algorithms.paths import tables
from sparkgraph.algorithms.ranking import all_sources, brandes, lanczos
from sparkgraph.engine import loop
from tests.algorithms.conftest import random_cases
from tests.graphs import LocalGraph, by_id, network, random_graph

pytestmark = pytest.mark.oldest


@pytest.mark.parametrize(
    ("weight", "small", "dense"),
    [(None, False, 0), (None, True, 10**6), ("weight", False, 0), ("weight", True, 0)],
)
@pytest.mark.usefixtures("meets_a_hub")
def test_betweenness(monkeypatch, weight, small, dense):
    monkeypatch.setattr(tables, "DENSE_COLUMNS", dense)
    if small:
        monkeypatch.setattr(replication, "SPARE_BYTES", 15_000)
        monkeypatch.setattr(tables, "BATCH_EDGES", 5)
    for number, (graph, twin) in enumerate(random_cases(10, weights=[0.1, 0.2, 0.3, 1, 2])):
        options = {"weight": weight, "normalized": number % 2 == 0}
        expected = nx.betweenness_centrality(twin, **options)
        assert by_id(sg.betweenness_centrality(graph, **options)) == pytest.approx(expected)


def weighted(shape, lengths):
    """The shape with numbered vertices, and its edges with weights that take turns."""
    shape = nx.convert_node_labels_to_integers(shape)
    edges = [(a, b, lengths[n % len(lengths)]) for n, (a, b) in enumerate(shape.edges)]
    shape.add_weighted_edges_from(edges)
    return shape, edges


@pytest.mark.parametrize("weight", [None, "weight"])
@pytest.mark.parametrize(
    "shape",
    [nx.lollipop_graph(30, 3), nx.barabasi_albert_graph(50, 8, 1), nx.grid_2d_graph(2, 25)],
    ids=["lollipop", "dense", "ladder"],
)
def test_betweenness_of_dense_and_deep_graphs_in_one_task(shape, weight):
    twin, edges = weighted(shape, [1, 2, 3])
    graph = LocalGraph(edges, directed=False, blocks=1, hubs=[0])
    found = by_id(sg.betweenness_centrality(graph, weight=weight))
    assert found == pytest.approx(nx.betweenness_centrality(twin, weight=weight))


@pytest.mark.parametrize("weight", [None, "weight"])
def test_betweenness_that_goes_as_far_as_possible_in_each_block(monkeypatch, weight):
    monkeypatch.setattr(brandes, "FEW_MIRRORS", 100)
    test_betweenness(monkeypatch, weight, small=False, dense=False)


@pytest.mark.parametrize("weights", [None, [1, 2], [0.3, 0.71, 1.9], [Decimal("0.1"), 2**60]])
def test_betweenness_takes_a_superstep_for_each_border_and_not_for_each_hop(weights):
    ladder, draw = nx.convert_node_labels_to_integers(nx.grid_2d_graph(40, 2)), random.Random(0)
    kind = type(weights[0]) if weights else int
    edges = [(*edge, kind(draw.choice(weights or [1]))) for edge in ladder.edges]
    graph, weight = LocalGraph(edges, directed=False, blocks=3, room=0), weights and "weight"
    expected = nx.betweenness_centrality(network((), edges, kind=nx.Graph), weight="weight")
    assert by_id(sg.betweenness_centrality(graph, weight=weight)) == pytest.approx(expected)
    assert graph.last.supersteps < 30


def test_betweenness_where_paths_of_many_different_hops_tie():
    edges = [(a, a + step, step) for a in range(30) for step in (1, 2, 3)]
    found = by_id(sg.betweenness_centrality(LocalGraph(edges), weight="weight"))
    assert found == pytest.approx(nx.betweenness_centrality(network([], edges), weight="weight"))


def test_betweenness_refuses_more_paths_than_a_double_counts():
    layers = [(8 * n + a, 8 * n + 8 + b) for n in range(350) for a in range(8) for b in range(8)]
    with pytest.raises(sg.GraphError, match="too many to count"):
        sg.betweenness_centrality(LocalGraph(layers, blocks=1))


class Interrupted(LocalGraph):
    """Pauses after every round, and counts the pauses."""

    def iterate(self, kernel, rules):
        steps, self.pauses = self.supersteps(kernel), 0
        progress = loop.begin(steps, rules)
        while not loop.iterate(steps, rules, progress, 0).done:
            self.pauses += 1
        return steps, progress


@pytest.mark.parametrize(("blocks", "pauses"), [(1, 8), (3, 2)])
def test_betweenness_can_pause_between_batches(monkeypatch, blocks, pauses):
    monkeypatch.setattr(all_sources, "ROUND_VISITS", 0)
    monkeypatch.setattr(all_sources, "WIDTH", 4)
    club = nx.karate_club_graph()
    graph = Interrupted(list(club.edges), directed=False, blocks=blocks)
    assert by_id(sg.betweenness_centrality(graph)) == pytest.approx(nx.betweenness_centrality(club))
    assert graph.pauses == pauses


@pytest.mark.parametrize(("room", "supersteps"), [(1 << 30, 3), (0, 9)])
def test_betweenness_spreads_a_hub_and_takes_few_supersteps(room, supersteps):
    star = [(0, leaf) for leaf in range(1, 400)]
    graph = LocalGraph(star * 2, directed=False, blocks=4, hubs=[0], room=room)
    assert by_id(sg.betweenness_centrality(graph)) == pytest.approx(
        {0: 1} | dict.fromkeys(range(1, 400), 0)
    )
    assert graph.hub_edges == len(star)
    assert graph.last.supersteps <= supersteps


@pytest.mark.parametrize("weight", [None, "weight"])
def test_betweenness_keeps_within_its_room(monkeypatch, weight):
    monkeypatch.setattr(replication, "SPARE_BYTES", 0)
    monkeypatch.setattr(tables, "BATCH_EDGES", 1 << 12)
    edges = np.random.default_rng(0).integers(1, [2000, 2000, 4], (6000, 3)).tolist()
    graph = LocalGraph(edges, directed=False, blocks=1, room=5 << 20)
    tracemalloc.start()
    try:
        sg.betweenness_centrality(graph, weight=weight, samples=64)
        assert graph.room / 4 < tracemalloc.get_traced_memory()[1] <= graph.room
    finally:
        tracemalloc.stop()


def test_sampled_betweenness_is_unbiased_and_the_same_on_any_blocks():
    club = nx.karate_club_graph()
    one, three = (LocalGraph(list(club.edges), directed=False, blocks=n) for n in (1, 3))
    exact = nx.betweenness_centrality(club)
    estimates = [by_id(sg.betweenness_centrality(one, samples=12, seed=n)) for n in range(40)]
    assert estimates[0] != pytest.approx(exact, abs=0.01)
    assert {id: np.mean([e[id] for e in estimates]) for id in club} == pytest.approx(
        exact, abs=0.03
    )
    for three.room in (0, 1 << 30):
        assert by_id(sg.betweenness_centrality(three, samples=12)) == pytest.approx(estimates[0])
    assert by_id(sg.betweenness_centrality(three, samples=99)) == pytest.approx(exact)


def test_betweenness_refuses_a_weight_of_zero():
    with pytest.raises(sg.GraphError, match=r"from 1 to 2 has the weight 0.0.*above 0"):
        sg.betweenness_centrality(LocalGraph([(1, 2, 0.0)]), weight="weight")


@pytest.mark.parametrize("weight", [None, "weight"])
@pytest.mark.usefixtures("meets_a_hub")
def test_hits(weight):
    compared = 0
    for graph, twin in random_cases(10):
        matrix = nx.to_numpy_array(twin, weight=weight)
        values = np.linalg.svd(matrix, compute_uv=False)
        if values[1] < 0.99 * values[0]:  # Otherwise NetworkX picks any of several answers.
            unweighted = nx.DiGraph()
            unweighted.add_nodes_from(twin)
            ids = list(twin)
            unweighted.add_weighted_edges_from(
                (ids[a], ids[b], matrix[a, b]) for a, b in zip(*matrix.nonzero(), strict=True)
            )
            found = by_id(sg.hits(graph, weight=weight))
            for column, expected in enumerate(nx.hits(unweighted, tol=1e-12, max_iter=9999)):
                assert {id: found[id][column] for id in found} == pytest.approx(expected, abs=3e-6)
            compared += 1
    assert compared > 5


def authorities(graph, **options):
    return {id: each[1] for id, each in by_id(sg.hits(graph, weight="weight", **options)).items()}


@pytest.mark.parametrize("blocks", [1, 3])
@pytest.mark.parametrize("heavy", [10**3, 10**6, 10**7, 10**9])
@pytest.mark.parametrize("third", [False, True])
def test_hits_finds_the_winner_of_a_close_race(blocks, heavy, third):
    edges = [("a", "b", heavy), ("c", "d", heavy + 1), ("e", "f", heavy // 2 if third else 0)]
    graph = LocalGraph(edges, blocks=blocks)
    found = authorities(graph)
    assert found == pytest.approx(dict.fromkeys(found, 0) | {"d": 1}, abs=1e-6)
    assert graph.last.supersteps < 20


def test_hits_finds_the_slightly_heavier_of_two_copies():
    for seed in range(3):
        _, edges = random_graph(seed, weights=[1, 2, 3])
        heavier = [(a + 1000, b + 1000, w * (1 + 1e-7)) for a, b, w in edges]
        found = authorities(LocalGraph(edges + heavier, blocks=1 + seed % 3))
        alone = authorities(LocalGraph(heavier))
        assert found == pytest.approx(dict.fromkeys(found, 0) | alone, abs=1e-6)


@pytest.mark.parametrize(
    "shape",
    [nx.path_graph(40), nx.star_graph(3000), nx.grid_2d_graph(9, 12), nx.balanced_tree(3, 4)],
    ids=["path", "star", "grid", "tree"],
)
@pytest.mark.usefixtures("meets_a_hub")
def test_where_two_answers_fit_hits_gives_the_one_from_equal_hubs(shape):
    shape = nx.convert_node_labels_to_integers(shape)  # Each side of these has an answer.
    matrix, expected = nx.to_scipy_sparse_array(shape), np.ones(len(shape))
    for _ in range(3001):
        expected = matrix @ (expected / expected.sum())
    graph = LocalGraph([(a, b, 0.1) for a, b in shape.edges], directed=False, hubs=[0])
    assert authorities(graph) == pytest.approx(dict(enumerate(expected / expected.sum())), abs=1e-7)


@pytest.mark.parametrize("tolerance", [None, 1e-30])
def test_hits_stays_accurate_over_many_rounds(tolerance):
    path = LocalGraph([(n, n + 1, 1) for n in range(299)], directed=False, blocks=1)
    wave = np.sin(np.pi * np.arange(1, 301) / 301)
    found = authorities(path, tolerance=tolerance)
    assert found == pytest.approx(dict(enumerate(wave / wave.sum())), abs=1e-10)


def test_a_round_of_hits_takes_two_supersteps():
    graph, counts = LocalGraph([(1, 3), (2, 3), (2, 4)], blocks=3), []
    for iterations in (1, 4):
        sg.hits(graph, iterations=iterations)
        counts.append(graph.last.supersteps)
    assert counts == [4, 10]


def test_hits_says_when_it_cannot_settle(monkeypatch):
    close = LocalGraph([("a", "b", 10**12), ("c", "d", 10**12 + 1), ("e", "f", 10**11)])
    with pytest.raises(sg.NotConverged, match="iterations="):
        authorities(close)
    assert authorities(close, iterations=9)["d"] == pytest.approx(0.5)
    monkeypatch.setattr(lanczos, "ROUNDS", 5)
    with pytest.raises(sg.NotConverged, match="iterations=") as raised:
        sg.hits(LocalGraph([(n, n + 1) for n in range(99)], directed=False))
    assert len(by_id(raised.value.result.vertices)) == 100


def test_hits_for_fixed_iterations_and_without_weight():
    fork = LocalGraph([(1, 3), (2, 3), (2, 4)])
    expected = {1: (0.4, 0), 2: (0.6, 0), 3: (0, 2 / 3), 4: (0, 1 / 3)}
    assert by_id(sg.hits(fork, iterations=1)) == {k: pytest.approx(v) for k, v in expected.items()}
    assert by_id(sg.hits(LocalGraph([(1, 2, 0.0)]), weight="weight")) == {1: (0, 0), 2: (0, 0)}
