"""Weights at the ends of a double's range, and of very different sizes in one graph."""

import sys
from dataclasses import replace
from decimal import Decimal

import pytest

import sparkgraph as sg
from tests.algorithms.conftest import random_cases
from tests.algorithms.test_exact_sums import on_blocks, weighted
from tests.graphs import LocalGraph, by_id, groups, random_graph

EXTREMES = [5e-324, 1e-170, 1e160, 1e308, sys.float_info.max]


def scaled(edges, factor):
    return [(a, b, weight * factor) for a, b, weight in edges]


def in_units(paths, factor):
    return {id: (far and far / factor, before) for id, (far, before) in by_id(paths).items()}


def landmarks(graph, factor):
    found = by_id(sg.landmark_distances(graph, graph.vertices[:2], weight="weight"))
    return {id: {at: far / factor for at, far in each.items()} for id, each in found.items()}


def with_negative_weights(graph, factor):
    edges = [(a, b, w + (a % 5 - b % 5) * factor / 8) for a, b, w in graph.edges]
    return in_units(
        sg.shortest_paths(replace(graph, edges=edges, directed=True), edges[0][0]), factor
    )


def unchanged(algorithm, **options):
    return lambda graph, _: by_id(algorithm(graph, weight="weight", **options))


#: Each gives an answer from a graph and the factor in its weights, with that factor taken out.
ANSWERS = {
    "paths": lambda graph, factor: in_units(sg.shortest_paths(graph, graph.edges[0][0]), factor),
    "negative paths": with_negative_weights,
    "landmarks": landmarks,
    "betweenness": unchanged(sg.betweenness_centrality),
    "pagerank": unchanged(sg.pagerank, iterations=8),
    "hits": unchanged(sg.hits),
    "hits for some iterations": unchanged(sg.hits, iterations=3),
    "louvain": unchanged(sg.louvain),
    "labels": unchanged(sg.label_propagation),
    "components": lambda graph, factor: by_id(
        sg.connected_components(graph, weight="weight", threshold=0.7 * factor)
    ),
}


@pytest.mark.parametrize("name", ANSWERS)
def test_scaling_all_weights_alike_changes_no_answer(name):
    for graph, _ in random_cases(6, most=16, weights=[0.1, 0.2, 0.3, 0.7, 1, 2]):
        expected = ANSWERS[name](graph, 1.0)
        if "hits" in name:
            expected = {id: pytest.approx(each, abs=1e-12) for id, each in expected.items()}
        for factor in (2.0**500, 2.0**-500, 2.0**1015, 2.0**-1015):
            other = replace(graph, edges=scaled(graph.edges, factor))
            assert ANSWERS[name](other, factor) == expected


def test_scaling_changes_no_answer_of_the_algorithms_that_join(spark):
    vertices, edges = random_graph(3, most=12, weights=[0.1, 0.3, 2])
    labels, answers = {id: id % 2 for id in vertices}, []
    parts = [("a", "b", 0.3), ("a", "b", 2.0), ("b", "c", 0.7)]
    for factor in (1.0, 2.0**500, 2.0**-500):
        old = sg.shortest_paths(LocalGraph(scaled(edges[::2], factor)), edges[0][0]).collect()
        old = spark.createDataFrame(old, "id long, distance double, predecessor long")
        with sg.testing.graph(spark, scaled(edges, factor), labels) as graph:
            repaired = in_units(sg.repair_shortest_paths(graph, edges[0][0], old), factor)
            modularity = sg.modularity(graph, "value", weight="weight")
        pairs = sg.explode_hierarchy(sg.testing.graph(spark, scaled(parts, factor))).collect()
        quantities = {(a, b): quantity / factor**depth for a, b, depth, quantity in pairs}
        answers.append((repaired, pytest.approx(modularity, rel=1e-12), quantities))
    assert answers[0] == answers[1] == answers[2]


@on_blocks
@pytest.mark.parametrize("w", EXTREMES)
def test_sums_and_products_of_extreme_weights_stay_in_range(blocks, w, hub_edges):
    def graph(pairs, **options):
        return LocalGraph([(*pair, w) for pair in pairs.split()], blocks=blocks, **options)

    ranks = by_id(sg.pagerank(graph("ab ac", hubs="a"), weight="weight"))
    assert ranks == pytest.approx({"a": 0.259740, "b": 0.370130, "c": 0.370130}, rel=1e-3)
    assert any(hub_edges) == (blocks > 1)
    ranks = by_id(sg.pagerank(graph("ab ba"), sources={"a": w, "b": Decimal(w)}))
    assert ranks == pytest.approx({"a": 0.5, "b": 0.5})
    assert by_id(sg.hits(graph("ab ab"), weight="weight")) == {"a": (1, 0), "b": (0, 1)}
    pairs = graph("ab ab cd", directed=False)
    assert groups(sg.louvain(pairs, weight="weight")) == [set("ab"), set("cd")]
    assert len(groups(sg.louvain(pairs, weight="weight", resolution=1e308))) == 4
    votes = graph("xa xa xb xb xb")
    assert by_id(sg.label_propagation(votes, weight="weight", iterations=1))["x"] == "b"
    assert by_id(sg.betweenness_centrality(graph("ab bc"), weight="weight"))["b"] == 0.5


@on_blocks
def test_tiny_weights_count_beside_huge_ones(blocks):
    text = "ab 1e308, ab 1e308, ac 1e308, xy 1e-323, xz 5e-324"
    mixed = LocalGraph(weighted(text), blocks=blocks)
    plain = LocalGraph(weighted("ab 2, ac 1, xy 2, xz 1"))
    for algorithm in (sg.pagerank, sg.label_propagation):
        expected = by_id(algorithm(plain, weight="weight"))
        assert by_id(algorithm(mixed, weight="weight")) == pytest.approx(expected)
    assert groups(sg.louvain(replace(mixed, directed=False), weight="weight")) == [
        set("abc"),
        set("xyz"),
    ]
    beside_a_loop = LocalGraph(weighted("aa 1e30, xy 1"), blocks=blocks)
    assert groups(sg.louvain(beside_a_loop, weight="weight")) == [{"a"}, set("xy")]
    paths = by_id(sg.shortest_paths(mixed, {"a": 1e308, "x": 5e-324}))
    assert (paths["b"], paths["z"]) == ((1e308, "a"), (5e-324, "x"))


@on_blocks
def test_a_distance_beyond_a_double_is_an_error_and_a_detour_beyond_it_is_none(blocks):
    for text in ("ab 1e308, bc 1e308", "ab -1e308, bc -1e308", "ab 1e308, bc 1e308, ax 5e-324"):
        with pytest.raises(sg.GraphError, match="distance to vertex 'c' does not fit a double"):
            sg.shortest_paths(LocalGraph(weighted(text), blocks=blocks), "a")
    far = LocalGraph(weighted("ab 1e308, bc 1e308"), blocks=blocks)
    with pytest.raises(sg.GraphError, match="vertex 'a' and landmark 'c' does not fit a double"):
        sg.landmark_distances(far, ["b", "c"], weight="weight")
    near = replace(far, edges=[*far.edges, ("a", "c", 0.1)])
    assert by_id(sg.shortest_paths(near, "a"))["c"] == (0.1, "a")
    assert by_id(sg.landmark_distances(near, "c", weight="weight"))["a"] == {"c": 0.1}


@pytest.mark.parametrize("w", [5e-324, 1e-170, 1e160, 1e308])
def test_modularity_at_any_scale(spark, w):
    labels = {1: "a", 2: "a", 3: "b", 4: "b"}
    with sg.testing.graph(spark, [(1, 2, w), (3, 4, w)], labels, directed=False) as graph:
        assert sg.modularity(graph, "value", weight="weight") == pytest.approx(0.5)


def test_what_does_not_fit_a_double_is_an_error_on_spark(spark):
    with sg.testing.graph(spark, weighted("ab 1e308, bc 1e308"), blocks=2) as graph:
        with pytest.raises(sg.GraphError, match="quantity of c in a is too large"):
            sg.explode_hierarchy(graph)
        assert by_id(sg.hits(graph, weight="weight"))["b"] == pytest.approx((0.5, 0.5))
    with sg.testing.graph(spark, weighted("ab 1e308, bc 1e308")) as graph:
        old = spark.sql("SELECT 'c' id, double('inf') distance, 'b' predecessor")
        with pytest.raises(sg.GraphError, match="vertex 'c' does not fit a double"):
            sg.repair_shortest_paths(graph, "a", old)
    tiny = sg.testing.graph(spark, weighted("ab 1e-200, bc 1e-200, cd 1e300"))
    with tiny, pytest.raises(sg.GraphError, match="quantity of c in a is too small"):
        sg.explode_hierarchy(tiny)
