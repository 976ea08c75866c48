"""Harmonic, eigenvector and Katz centrality."""

import math
import re
from decimal import Decimal

import networkx as nx
import numpy as np
import pytest
from pyspark.sql import Row
from pyspark.sql import functions as F

import sparkgraph as sg
from sparkgraph.algorithms import replication
from sparkgraph.algorithms.ranking import (
    eigenvector_centrality,
    harmonic_centrality,
    katz_centrality,
    lanczos,
)
from tests.algorithms.conftest import random_cases
from tests.algorithms.test_centrality import Interrupted
from tests.graphs import LocalGraph, by_id, network

RING = [(n, (n + 1) % 4) for n in range(4)]


def matrix(twin, weight="weight"):
    """The adjacency matrix in the order of the vertices, and its largest eigenvalue."""
    links = nx.to_numpy_array(twin, weight=weight)
    parts = nx.strongly_connected_components(nx.DiGraph(links))
    return links, max(abs(np.linalg.eigvals(links[np.ix_(*[list(p)] * 2)])).max() for p in parts)


def in_order(result, twin):
    found = by_id(result)
    return np.array([found[id] for id in twin])


@pytest.mark.parametrize(("weight", "deep"), [(None, 100), (None, 3), ("weight", 100)])
@pytest.mark.usefixtures("meets_a_hub")
def test_harmonic(monkeypatch, weight, deep):
    monkeypatch.setattr(harmonic_centrality, "DEEP", deep)
    monkeypatch.setattr(harmonic_centrality, "BATCH_EDGES", 7)
    monkeypatch.setattr(replication, "SPARE_BYTES", 15_000)
    for graph, twin in random_cases(10):
        expected = nx.harmonic_centrality(twin, distance=weight)
        assert by_id(sg.harmonic_centrality(graph, weight=weight)) == pytest.approx(expected)


@pytest.mark.oldest
@pytest.mark.parametrize(("blocks", "room", "directed"), [(1, 1 << 30, False), (3, 0, True)])
def test_harmonic_from_several_words_of_sources(blocks, room, directed):
    twin = nx.gnm_random_graph(150, 400, 1, directed)
    graph = LocalGraph(list(twin.edges), list(twin), directed, blocks, [3, 70], room)
    assert by_id(sg.harmonic_centrality(graph)) == pytest.approx(nx.harmonic_centrality(twin))
    assert graph.last.supersteps < 20


def test_sampled_harmonic_keeps_its_bound_on_any_blocks():
    twin = nx.barabasi_albert_graph(300, 2, 1)
    exact, edges = nx.harmonic_centrality(twin), list(twin.edges)
    exact, bound = np.array([exact[id] for id in twin]), 300 * math.sqrt(math.log(200) / 2 / 50)

    def estimate(seed, blocks=1, room=1 << 30):
        graph = LocalGraph(edges, directed=False, blocks=blocks, room=room)
        return in_order(sg.harmonic_centrality(graph, samples=50, seed=seed), twin)

    errors = np.array([estimate(seed) for seed in range(20)]) - exact
    assert 0 < abs(errors).max() < bound
    assert abs(errors.mean()) < 0.01 * exact.mean()
    assert estimate(0, 3) == pytest.approx(estimate(0))
    assert estimate(0, 3, room=0) == pytest.approx(estimate(0))


def test_harmonic_of_exact_and_of_tiny_lengths():
    fares = LocalGraph([(1, 2, Decimal("0.1")), (2, 3, Decimal("0.4"))])
    assert by_id(sg.harmonic_centrality(fares, weight="weight")) == {1: 0, 2: 10, 3: 4.5}
    with pytest.raises(sg.GraphError, match="Multiply the weights"):
        sg.harmonic_centrality(LocalGraph([(1, 2, 1e-320)]), weight="weight")


@pytest.mark.usefixtures("meets_a_hub")
def test_eigenvector(monkeypatch):
    monkeypatch.setattr(eigenvector_centrality, "ROUNDS", 400)
    for graph, twin in random_cases(8, most=16, weights=[0, 0.7, 1.3, 2, 3.1]):
        links, value = matrix(twin)
        limit = np.eye(len(links)) + links / value
        for _ in range(16):
            limit = limit @ limit
            limit /= limit.max()
        expected = limit.sum(axis=0) / np.linalg.norm(limit.sum(axis=0))
        found = in_order(sg.eigenvector_centrality(graph, weight="weight"), twin)
        assert found == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("blocks", [1, 3])
def test_eigenvector_refuses_a_graph_without_a_cycle(blocks):
    graph = LocalGraph([(1, 2, 1.0), (2, 3, 1.0), (1, 3, 5.0), (3, 1, 0.0)], blocks=blocks)
    with pytest.raises(sg.GraphError, match=r"no cycle.*katz_centrality"):
        sg.eigenvector_centrality(graph, weight="weight")


@pytest.mark.parametrize(
    "twin",
    [
        nx.karate_club_graph(),
        nx.complete_bipartite_graph(2, 7),
        nx.path_graph(12),
        nx.disjoint_union(nx.cycle_graph(3), nx.cycle_graph(5)),
        nx.disjoint_union(nx.complete_graph(4), nx.star_graph(5)),
        nx.DiGraph(nx.star_graph(5)),
        nx.DiGraph([*RING, (9, 0), (2, 7)]),
    ],
    ids=["club", "bipartite", "path", "tie", "parts", "two-way star", "ring with tails"],
)
def test_eigenvector_of_shapes(twin):
    expected = nx.eigenvector_centrality(twin, max_iter=10_000, tol=1e-12)
    graph = LocalGraph(list(twin.edges), directed=twin.is_directed(), blocks=1)
    assert by_id(sg.eigenvector_centrality(graph)) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("directed", [True, False])
def test_eigenvector_at_any_scale(directed):
    def scores(scale):
        edges = [(1, 2, scale), (2, 1, 4 * scale), (2, 3, scale)]
        graph = LocalGraph(edges, directed=directed, blocks=1)
        return by_id(sg.eigenvector_centrality(graph, weight="weight"))

    assert scores(1e300) == pytest.approx(scores(1.0))
    assert scores(1e-300) == pytest.approx(scores(1.0))
    assert scores(0.0) == pytest.approx(dict.fromkeys([1, 2, 3], 3**-0.5))


def test_eigenvector_finds_a_stronger_part_that_starts_out_hidden():
    graph = LocalGraph([(1, 2, 1e20), (2, 2, 1.0), (3, 3, 2.0)], blocks=1)
    found = by_id(sg.eigenvector_centrality(graph, weight="weight"))
    assert found == pytest.approx({1: 0, 2: 0, 3: 1}, abs=1e-6)


def test_eigenvector_says_when_it_cannot_settle(monkeypatch):
    monkeypatch.setattr(eigenvector_centrality, "ROUNDS", 100)
    monkeypatch.setattr(lanczos, "ROUNDS", 5)
    chain = [(n, n + 1) for n in range(99)]
    for graph in LocalGraph([(1, 1), (1, 2), (2, 2)], blocks=1), LocalGraph(chain, directed=False):
        with pytest.raises(sg.NotConverged, match="katz_centrality"):
            sg.eigenvector_centrality(graph)


@pytest.mark.usefixtures("meets_a_hub")
def test_katz_is_within_its_tolerance():
    for number, (graph, twin) in enumerate(random_cases(12)):
        weight = "weight" if number % 4 else None
        links, value = matrix(twin, weight)
        alpha = 0.6 / value if value else 3
        expected = np.linalg.solve(np.eye(len(links)) - alpha * links.T, np.full(len(links), 2))
        options = {"beta": 2, "tolerance": 1e-3, "normalized": False, "weight": weight}
        found = in_order(sg.katz_centrality(graph, alpha=alpha, **options), twin)
        assert found == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("blocks", [1, 3])
def test_katz_with_its_defaults_and_with_a_column_as_beta(blocks):
    club = nx.Graph(nx.karate_club_graph().edges)
    beta = {id: id % 5 - 1.0 for id in club}
    graph = Interrupted(list(club.edges), beta, directed=False, blocks=blocks, hubs=[0, 33])
    graph.vertex_schema = graph.shape.vertices
    expected = nx.katz_centrality_numpy(club, beta=beta, alpha=0.05)
    found = by_id(sg.katz_centrality(graph, beta="value", alpha=0.05))
    assert found == pytest.approx(expected, abs=1e-6)
    if blocks == 1:
        assert by_id(sg.katz_centrality(graph)) == pytest.approx(nx.katz_centrality_numpy(club))


def advice(graph, **options):
    with pytest.raises(sg.ArgumentError, match="too large") as raised:
        sg.katz_centrality(graph, **options)
    return float(re.search(r"Any alpha below (\S+) will do", str(raised.value))[1])


@pytest.mark.usefixtures("meets_a_hub")
def test_katz_refuses_an_alpha_past_its_limit_and_names_one_that_does():
    for graph, twin in random_cases(8):
        if value := matrix(twin)[1]:
            assert 0.9 < advice(graph, alpha=1.1 / value, weight="weight") * value <= 1 + 1e-9


def test_katz_at_its_limit_and_at_any_scale(monkeypatch):
    assert advice(LocalGraph(RING, blocks=1), alpha=1) == 1
    assert advice(LocalGraph(RING, blocks=1), alpha=1e200) == 1
    assert advice(LocalGraph(list(nx.complete_graph(11).edges), directed=False, blocks=1)) == 0.1
    heavy = LocalGraph([(*ends, 2e300) for ends in RING], blocks=1)
    assert advice(heavy, weight="weight") == 5e-301
    found = sg.katz_centrality(heavy, alpha=2.5e-301, normalized=False, weight="weight")
    assert by_id(found) == pytest.approx(dict.fromkeys(range(4), 2))
    monkeypatch.setattr(katz_centrality, "ROUNDS", 50)
    with pytest.raises(sg.NotConverged, match=r"alpha=0\.99 "):
        sg.katz_centrality(LocalGraph(RING, blocks=1), alpha=0.99)


def test_katz_takes_any_alpha_without_a_cycle():
    chain = LocalGraph([(n, n + 1) for n in range(40)], blocks=1)
    found = by_id(sg.katz_centrality(chain, alpha=2, normalized=False))
    assert found == {n: 2 ** (n + 1) - 1 for n in range(41)}
    with pytest.raises(sg.ArgumentError, match="do not fit a double"):
        sg.katz_centrality(chain, alpha=1e10)


@pytest.mark.parametrize("function", [sg.eigenvector_centrality, sg.katz_centrality])
def test_a_round_takes_one_superstep_and_can_be_resumed(function):
    edges = [*RING, (0, 2), (1, 1), (3, 1)]
    graph = Interrupted(edges, blocks=2, hubs=[1])
    name = function.__name__
    assert by_id(function(graph)) == pytest.approx(
        getattr(nx, name)(network([], edges, kind=nx.DiGraph), tol=1e-10), abs=1e-6
    )
    assert graph.last.supersteps <= graph.pauses + 5


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        (sg.harmonic_centrality, {"samples": 0}, "samples must be"),
        (sg.eigenvector_centrality, {"tolerance": 0}, "tolerance must be"),
        (sg.katz_centrality, {"alpha": 0}, "alpha must be above 0, not 0"),
        (sg.katz_centrality, {"beta": {1: 2}}, "beta must be a number or the name"),
        (sg.katz_centrality, {"beta": "size"}, "no column 'size'"),
        (sg.katz_centrality, {"beta": "value"}, "Vertex 3 has null in column 'value'"),
    ],
)
def test_bad_arguments(function, options, message):
    graph = LocalGraph(RING, {0: 1, 1: 1, 2: 1, 3: None})
    graph.vertex_schema = graph.shape.vertices
    with pytest.raises(sg.SparkGraphError, match=message):
        function(graph, **options)


@pytest.mark.connect
@pytest.mark.oldest
def test_on_spark(spark):
    with sg.testing.graph(spark, [("a", "b"), ("b", "c")], directed=False) as graph:
        assert by_id(sg.harmonic_centrality(graph)) == {"a": 1.5, "b": 2, "c": 1.5}
        expected = {"a": 0.5, "b": 0.5**0.5, "c": 0.5}
        assert by_id(sg.eigenvector_centrality(graph)) == pytest.approx(expected)
        with pytest.raises(sg.ArgumentError, match=r"Any alpha below 0\.707 will do"):
            sg.katz_centrality(graph, alpha=0.8)


def test_struct_ids_in_two_blocks(spark):
    a, b = Row(n=1), Row(n=2)
    edges = spark.createDataFrame([(a, b)], "src struct<n:int>, dst struct<n:int>").coalesce(1)
    with sg.Graph.from_edges(edges, settings=sg.Settings(blocks=2)) as graph:
        assert by_id(sg.harmonic_centrality(graph, weight=F.lit(4))) == {a: 0, b: 0.25}


def test_an_empty_graph(spark):
    with sg.Graph.from_edges(spark.sql("SELECT 'a' AS src, 'b' AS dst WHERE false")) as empty:
        for name in "harmonic", "eigenvector", "katz":
            result = getattr(sg, f"{name}_centrality")(empty)
            assert (result.dtypes, result.collect()) == ([("id", "string"), (name, "double")], [])
