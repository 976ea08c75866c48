import math

import networkx as nx
import numpy as np
import pytest

import sparkgraph as sg
from tests.graphs import LocalGraph, by_id, random_graph


@pytest.mark.parametrize("blocks", [1, 2, 7])
@pytest.mark.parametrize(
    ("edges", "expected"),
    [
        ("ab ac", {"a": 0.259740, "b": 0.370130, "c": 0.370130}),
        ("sa ab ba", {"s": 0.05, "a": 0.486486, "b": 0.463514}),
        ("ab ab ac ba ca", {"a": 0.486486, "b": 0.325676, "c": 0.187838}),
    ],
    ids=["sinks", "no messages", "parallel edges"],
)
def test_known_ranks(blocks, edges, expected):
    graph = LocalGraph(edges.split(), blocks=blocks)
    assert by_id(sg.pagerank(graph)) == pytest.approx(expected, rel=1e-3)


@pytest.mark.connect
@pytest.mark.oldest
def test_runs_to_its_tolerance_on_block_joins(spark):
    edges = [("a", "b", 2.0), ("a", "b", 1.0), ("a", "c", 1.0), ("b", "c", 1.0), ("c", "d", 0.0)]
    options = {"damping": 0.2, "weight": "weight", "sources": {"a": 3, "b": 1}}
    with sg.testing.graph(spark, edges, ["z"], blocks=3) as graph:
        ranks = by_id(sg.pagerank(graph, **options))
    assert ranks == pytest.approx(solved(list("abcdz"), edges, 0.2, {"a": 3, "b": 1}), rel=1e-3)


def solved(vertices, edges, damping, restart):
    """The ranks from one linear solve."""
    index = {id: i for i, id in enumerate(vertices)}
    moves = np.zeros((len(index), len(index)))
    for src, dst, weight in edges:
        moves[index[dst], index[src]] += weight
    out = moves.sum(axis=0)
    moves /= np.where(out > 0, out, 1)
    visits = np.linalg.solve(
        np.eye(len(index)) - damping * moves, [restart.get(v, 0) for v in index]
    )
    return dict(zip(vertices, visits / visits.sum(), strict=True))


@pytest.mark.oldest
@pytest.mark.parametrize("seed", range(40))
def test_agrees_with_networkx(seed):
    vertices, edges = random_graph(seed)
    directed, weight = seed % 4 != 0, "weight" if seed % 2 else None
    sources = vertices[:2] if seed % 3 == 0 else None
    oracle = nx.MultiDiGraph() if directed else nx.MultiGraph()
    oracle.add_nodes_from(vertices)
    oracle.add_weighted_edges_from(edges)
    restart = sources and dict.fromkeys(sources, 1)
    expected = nx.pagerank(oracle, weight=weight, personalization=restart, tol=1e-14, max_iter=999)
    graph = LocalGraph(edges, vertices, directed, blocks=1 + seed % 5)
    ranks = by_id(sg.pagerank(graph, weight=weight, sources=sources))
    assert ranks == pytest.approx(expected, rel=1e-3, abs=1e-11)
    assert sum(ranks.values()) == pytest.approx(1)


@pytest.mark.parametrize(("damping", "tolerance"), [(0.85, None), (0.99, 0.05), (0.5, 1e-9)])
def test_the_tolerance_holds_for_the_tiniest_rank(damping, tolerance):
    n = 150
    ring = [(i, (i + 1) % n, 1.0) for i in range(n)]
    ranks = sg.pagerank(LocalGraph(ring), damping=damping, tolerance=tolerance, sources=0)
    exact = {i: (1 - damping) * damping**i / (1 - damping**n) for i in range(n)}
    assert by_id(ranks) == pytest.approx(exact, rel=tolerance or 1e-3, abs=0)


def test_a_tolerance_below_rounding_still_ends():
    graph = LocalGraph(random_graph(1)[1])
    sg.pagerank(graph, tolerance=1e-30)
    assert graph.last.converged


def test_without_damping_walkers_stay_where_they_start():
    assert by_id(sg.pagerank(LocalGraph([(1, 2), (2, 3)]), damping=0, sources=2)) == {
        1: 0,
        2: 1,
        3: 0,
    }


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"damping": 1}, "damping .* not 1"),
        ({"damping": math.nan}, "damping .* not nan"),
        ({"tolerance": 0}, "tolerance .* not 0"),
        ({"iterations": 0}, "iterations .* not 0"),
        ({"iterations": 2.5}, "iterations .* not 2.5"),
        ({"iterations": 2, "tolerance": 0.1}, "not both"),
        ({"weight": "wieght"}, "'wieght'.*'weight'"),
        ({"weight": "weight"}, "from 2 to 3 has the weight -1.0"),
        ({"sources": []}, "empty"),
        ({"sources": [1, 9]}, "source 9 is not a vertex"),
        ({"sources": {1: -2}}, "not -2"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(sg.SparkGraphError, match=message):
        sg.pagerank(LocalGraph([(1, 2, 1.0), (2, 3, -1.0)]), **options)
