"""HITS and eigenvector centrality where Lanczos' method goes over to a polynomial."""

import networkx as nx
import numpy as np
import pytest

import sparkgraph as sg
from sparkgraph.algorithms.ranking import lanczos
from tests.graphs import LocalGraph, by_id, random_graph

pytestmark = pytest.mark.oldest


def test_a_long_path_has_its_sine_in_few_rounds(monkeypatch):
    count = 1001
    path = LocalGraph([(n, n + 1) for n in range(1, count)], directed=False, blocks=1)
    sine = np.sin(np.pi * np.arange(1, count + 1) / (count + 1))
    scores = by_id(sg.eigenvector_centrality(path))
    assert [scores[n + 1] for n in range(count)] == pytest.approx(sine / np.linalg.norm(sine))
    few = path.last.supersteps
    monkeypatch.setattr(lanczos, "SLOW_ROUNDS", lanczos.ROUNDS)
    sg.eigenvector_centrality(path)
    assert 3 * few < path.last.supersteps


def test_hits_on_a_ladder(monkeypatch):
    monkeypatch.setattr(lanczos, "SLOW_ROUNDS", 20)
    grid = nx.convert_node_labels_to_integers(nx.grid_2d_graph(400, 2, create_using=nx.DiGraph))
    graph = LocalGraph(list(grid.edges), blocks=1)
    sine = np.sin(np.pi * np.arange(1, 401) / 401).repeat(2)
    scores = by_id(sg.hits(graph))
    assert (
        pytest.approx(np.tile(sine / sine.sum(), (2, 1))) == np.array([scores[n] for n in grid]).T
    )


@pytest.mark.parametrize("algorithm", [sg.hits, sg.eigenvector_centrality])
def test_the_polynomial_gives_the_same_scores(monkeypatch, algorithm):
    def scores(seed):
        vertices, edges = random_graph(seed)
        graph = LocalGraph(edges, vertices, directed=algorithm is sg.hits, blocks=1)
        return np.array(
            [value for _, value in sorted(by_id(algorithm(graph, weight="weight")).items())]
        )

    expected = list(map(scores, range(20)))
    monkeypatch.setattr(lanczos, "SLOW_ROUNDS", 4)
    for seed, each in enumerate(expected):
        assert scores(seed) == pytest.approx(each, abs=1e-7)
