"""Strong components, triangles, clustering, cores, independent sets and degrees, without Spark."""

import itertools

import networkx as nx
import pytest

import sparkgraph as sg
from sparkgraph.algorithms.structure import closing
from tests.algorithms.conftest import random_cases
from tests.graphs import LocalGraph, by_id, network

pytestmark = pytest.mark.oldest


def plain(graph):
    simple = nx.Graph(graph)
    simple.remove_edges_from(list(nx.selfloop_edges(simple)))
    return simple


def dense_cases():
    for seed in range(6):
        edges = list(nx.gnp_random_graph(90, 0.02 * (1 + seed), seed, directed=True).edges)
        yield LocalGraph(edges, range(90), True, 1 + seed), network(range(90), edges)


@pytest.mark.usefixtures("meets_a_hub")
def test_strong_components():
    for graph, twin in itertools.chain(random_cases(60), dense_cases()):
        groups = nx.strongly_connected_components(twin.to_directed())
        expected = {id: min(group) for group in groups for id in group}
        assert by_id(sg.strongly_connected_components(graph)) == expected


def test_strong_components_take_no_superstep_for_each_edge_of_a_chain():
    ring = [(n, (n + 1) % 3000) for n in range(3000)]
    pairs = [edge for n in range(3000, 6000, 2) for edge in [(n - 1, n), (n, n + 1), (n + 1, n)]]
    graph = LocalGraph(ring + pairs, blocks=4)
    found = by_id(sg.strongly_connected_components(graph))
    assert found == {id: 0 if id < 3000 else id - id % 2 for id in range(6000)}
    assert graph.last.supersteps < 40


@pytest.mark.parametrize("pairs", [3, closing.BATCH_PAIRS])
def test_triangles_and_clustering(monkeypatch, pairs):
    monkeypatch.setattr(closing, "BATCH_PAIRS", pairs)
    for graph, twin in itertools.chain(random_cases(), dense_cases()):
        simple = plain(twin)
        assert by_id(sg.triangle_count(graph)) == nx.triangles(simple)
        shares = {
            id: [twin.has_edge(*pair) for pair in itertools.permutations(around, 2)]
            for id, around in simple.adjacency()
        }
        expected = {id: sum(each) / max(len(each), 1) for id, each in shares.items()}
        assert by_id(sg.clustering_coefficient(graph)) == pytest.approx(expected)
        if not graph.directed:
            assert expected == pytest.approx(nx.clustering(simple))


@pytest.mark.parametrize("blocks", [1, 3])
def test_repeated_edges_and_loops_are_no_triangles(blocks):
    edges = [(1, 2), (1, 2), (2, 1), (2, 3), (3, 1), (5, 6), (6, 6), (6, 7)]
    found = by_id(sg.triangle_count(LocalGraph(edges, blocks=blocks)))
    assert found == {1: 1, 2: 1, 3: 1, 5: 0, 6: 0, 7: 0}


def test_cores():
    for graph, twin in itertools.chain(random_cases(), dense_cases()):
        assert by_id(sg.core_number(graph)) == nx.core_number(plain(twin))


@pytest.mark.usefixtures("meets_a_hub")
def test_independent_sets_are_maximal_and_depend_on_the_seed_alone():
    differs = False
    for graph, twin in itertools.chain(random_cases(), dense_cases()):
        found, simple = by_id(sg.maximal_independent_set(graph, seed=5)), plain(twin)
        members = {id for id, member in found.items() if member}
        assert not simple.subgraph(members).edges
        assert nx.is_dominating_set(simple, members)
        graph.blocks = 7
        assert by_id(sg.maximal_independent_set(graph, seed=5)) == found
        differs |= by_id(sg.maximal_independent_set(graph)) != found
    assert differs


def test_degrees():
    for graph, twin in random_cases(9):
        ways = (twin.in_degree, twin.out_degree) if graph.directed else (twin.degree,) * 2
        expected = {id: tuple(way[id] for way in (twin.degree, *ways)) for id in twin}
        assert by_id(sg.degrees(graph)) == expected
