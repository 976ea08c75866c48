"""The k-truss of docs/operators.md, taken from the page, against NetworkX."""

import doctest
import random
from pathlib import Path

import networkx as nx
import pytest

import sparkgraph as sg
from tests.graphs import LocalGraph

PAGE = Path(__file__).parents[2] / "docs" / "operators.md"

pytestmark = pytest.mark.oldest


@pytest.fixture(scope="module")
def k_truss():
    names = {"__name__": "__main__"}
    for example in doctest.DocTestParser().get_examples(PAGE.read_text()):
        if example.source.startswith(("import ", "from ", "def ", "@")):
            exec(example.source, names)
    return names["k_truss"]


def dense_edges(seed, name):
    """With loops, and with parallel edges in both directions."""
    draw = random.Random(seed)
    ids = [name(n) for n in draw.sample(range(-50, 200), draw.randint(8, 24))]
    return [(draw.choice(ids), draw.choice(ids)) for _ in range(draw.randint(2, 6) * len(ids))]


def expected(edges, k):
    graph = nx.Graph([(a, b) for a, b in edges if a != b])
    return sorted(tuple(sorted(edge)) for edge in nx.k_truss(graph, k).edges)


def found(graph, program):
    return sorted(map(tuple, graph.run(program).vertices.collect()))


@pytest.mark.usefixtures("meets_a_hub")
def test_on_any_number_of_blocks(k_truss):
    partly_peeled = 0
    for seed in range(24):
        edges, k = dense_edges(seed, str if seed % 2 else int), 3 + seed % 3
        hubs = sorted({a for a, _ in edges})[:: 1 + seed % 3] if seed % 4 < 2 else ()
        graph = LocalGraph(edges, directed=seed % 7 > 2, blocks=1 + seed % 5, hubs=hubs)
        truss = expected(edges, k)
        assert found(graph, k_truss(k)) == truss
        partly_peeled += bool(truss) and graph.last.supersteps > 15
    assert partly_peeled >= 5


@pytest.mark.parametrize("edges", [[], [(1, 1)], [(1, 2), (2, 3)]])
def test_a_graph_without_triangles(k_truss, edges):
    assert sg.testing.run(k_truss(3), edges, [7], blocks=3).vertices == []


def test_keys_do_not_overflow_though_scipy_gives_narrow_indices(k_truss):
    edges = [(70_001, 70_002), (70_002, 70_003), (70_003, 70_001)]
    assert found(LocalGraph(edges, range(70_000)), k_truss(3)) == expected(edges, 3)


@pytest.mark.connect
def test_on_spark(spark, k_truss):
    edges = [(a, b) for a in "abcd" for b in "abcd"] + [("e", "a"), ("e", "b")]
    with sg.testing.graph(spark, edges, blocks=2) as graph:
        assert found(graph, k_truss(4)) == expected(edges, 4) != expected(edges, 3)
