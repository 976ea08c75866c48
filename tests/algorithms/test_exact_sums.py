"""Path lengths and votes where rounding would change the answer, checked against fractions."""

import random
from decimal import Decimal
from fractions import Fraction

import networkx as nx
import numpy as np
import pyarrow as pa
import pytest

import sparkgraph as sg
from sparkgraph.algorithms.weights import nearest_doubles
from tests.algorithms.conftest import random_cases
from tests.algorithms.test_paths import best_paths
from tests.graphs import LocalGraph, by_id, network, random_graph

on_blocks = pytest.mark.parametrize("blocks", [1, 3])
NUMBERS = pytest.mark.parametrize("number", [float, np.float32, Decimal])

#: Each set has sums that tie, or that differ by less than a double can show.
CLOSE = {
    "tenths": [Decimal(n) / 10 for n in range(1, 8)],
    "spare places": [(Decimal(n) / 10).quantize(Decimal("1e-18")) for n in range(1, 8)],
    "long decimals": [n + k * Decimal("1e-20") for n in (1, 2) for k in range(3)],
    "longs": [n * 2**61 + k for n in (1, 2) for k in range(3)],
    "long sums": [n * 2**50 + k for n in (1, 3) for k in range(3)],
}


def weighted(text, number=float):
    """Edges from text such as "ab 0.5, bc 2"."""
    return [(*ends, number(weight)) for ends, weight in map(str.split, text.split(","))]


def close_cases(weights, count=8):
    """Graphs with the weights as they are, and their edges with the weights as fractions."""
    for seed, (graph, twin) in enumerate(random_cases(count, most=16)):
        draw = random.Random(seed)
        edges = [(a, b, draw.choice(weights)) for a, b, _ in graph.edges * 2]
        made = LocalGraph(edges, list(twin), graph.directed, graph.blocks, graph.hubs, graph.room)
        yield made, [(a, b, Fraction(w)) for a, b, w in edges]


def rounded(paths):
    return {id: (far and float(far), before) for id, (far, before) in paths.items()}


@pytest.mark.parametrize("kind", CLOSE)
@pytest.mark.oldest
@pytest.mark.usefixtures("meets_a_hub")
def test_integers_and_decimals_give_the_paths_that_fractions_give(kind):
    for graph, edges in close_cases(CLOSE[kind]):
        source, twin = edges[0][0], network(graph.vertices, edges, graph.directed)
        followed = edges if graph.directed else edges + [(b, a, w) for a, b, w in edges]
        expected = rounded(best_paths(graph.vertices, followed, [source]))
        assert by_id(sg.shortest_paths(graph, source)) == expected
        found = by_id(sg.landmark_distances(graph, source, weight="weight", direction="from"))
        assert {id: far.get(source) for id, far in found.items()} == {
            id: far for id, (far, _) in expected.items()
        }
        between = by_id(sg.betweenness_centrality(graph, weight="weight"))
        assert between == pytest.approx(nx.betweenness_centrality(twin, weight="weight"))


@pytest.mark.parametrize("iterations", [None, 5])
@pytest.mark.parametrize("kind", CLOSE)
def test_votes_of_integers_and_decimals_are_counted_exactly(kind, iterations):
    for graph, edges in close_cases(CLOSE[kind]):
        labels = {id: id for id in graph.vertices}
        found = by_id(sg.label_propagation(graph, weight="weight", iterations=iterations))
        for _ in range(iterations or 0):
            votes = count_votes(edges, labels)
            labels |= {id: min(each, key=lambda k: (-each[k], k)) for id, each in votes.items()}
        if iterations:
            assert found == labels
        else:
            votes = count_votes(edges, found)
            assert all(each[found[id]] == max(each.values()) for id, each in votes.items())


def count_votes(edges, labels):
    votes = {}
    for a, b, weight in edges:
        for near, far in [(a, b), (b, a)] if a != b else []:
            mine = votes.setdefault(near, {})
            mine[labels[far]] = mine.get(labels[far], 0) + weight
    return votes


@on_blocks
def test_decimals_tie_and_doubles_tie_when_their_sums_are_equal(blocks):
    def middle(text, number):
        graph = LocalGraph(weighted(text, number), blocks=blocks)
        return by_id(sg.betweenness_centrality(graph, weight="weight", normalized=False))["b"]

    assert middle("ab 0.1, bc 0.5, ac 0.6", Decimal) == 0.5
    assert middle("ab 0.1, bc 0.5, ac 0.6", float) == 0.5
    assert middle("ab 0.1, bc 0.2, ac 0.3", Decimal) == 0.5
    assert middle("ab 0.1, bc 0.2, ac 0.3", float) == 0
    prices = LocalGraph(weighted("ab 0.30, bc 0.40, ac 0.70", Decimal), blocks=blocks)
    assert by_id(sg.shortest_paths(prices, "a")) == {
        "a": (0, None),
        "b": (0.3, "a"),
        "c": (0.7, "a"),
    }


@pytest.mark.parametrize(("digits", "places"), [(5, 1), (15, 9), (18, 2), (38, 18), (38, 37)])
@pytest.mark.oldest
def test_a_decimal_is_read_as_the_nearest_double(digits, places):
    draw = random.Random(digits)
    numbers = [Decimal(f"{draw.randrange(-(10**digits), 10**digits)}e-{places}") for _ in range(99)]
    found = nearest_doubles(pa.array([None, *numbers], pa.decimal128(digits, places))[1:])
    assert found.tolist() == list(map(float, numbers))


@on_blocks
@NUMBERS
@pytest.mark.oldest
def test_rounding_makes_no_cycle_negative_and_no_predecessors_circular(blocks, number):
    for text, expected in {
        "sa 0.1, ab 0.7, ba -0.7": {"a": (0.1, "s"), "b": (0.8, "a")},
        "sb 0.3, bc -0.1, cs -0.2": {"b": (0.3, "s"), "c": (0.2, "b")},
        "sa 0.3, ab 2, ba -2, bt 1": {"a": (0.3, "s"), "b": (2.3, "a"), "t": (3.3, "b")},
        "sa 1e20, ab 1, ba -1": {"a": (1e20, "s"), "b": (1e20, "a")},
        "sa 0.5, ab 1e20, bc -1e20": {"a": (0.5, "s"), "b": (1e20, "a"), "c": (0.5, "b")},
        "sb 1e20, ba 1e-9, ab 0": {"a": (1e20, "b"), "b": (1e20, "s")},
    }.items():
        found = by_id(sg.shortest_paths(LocalGraph(weighted(text, number), blocks=blocks), "s"))
        near = {id: (pytest.approx(far), before) for id, (far, before) in expected.items()}
        assert found == near | {"s": (0, None)}


@on_blocks
@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("sa 0.1, ab 0.7, ba -0.7000001", float),
        ("sa 0.1, ab 0.7, ba -0.7000001", Decimal),
        ("sa 0.1, ab 0.7, ba -0.700001", np.float32),
        ("sa 0.1, ab 0.7, ba -0.7000000000000001", float),
        ("sa 1e20, ab 1, ba -2", float),
        ("sa 1e300, aa -5e-324", float),
        ("sa 1e300, ab -1, bs -1e300", float),
        ("sa -1.7976931348623157e308, as -1e308", float),
        (f"sa {2**62}, as {-(2**62) - 1}", int),
        (f"sa {2**53}, ab 1, ba -2", int),
        ("sa 1, as -1.000000000000000000000000000001", Decimal),
    ],
)
def test_a_real_negative_cycle_is_found_however_slight(blocks, text, number):
    with pytest.raises(sg.GraphError, match="negative cycle"):
        sg.shortest_paths(LocalGraph(weighted(text, number), blocks=blocks), "s")


@pytest.mark.parametrize("unit", [Fraction(1, 10), Fraction(1, 3), Fraction(10**200, 7)])
def test_cycles_of_zero_leave_a_tree_of_shortest_paths(unit):
    for seed in range(12):
        vertices, edges = random_graph(seed, weights=[0, 0, 1])
        edges = [(a, b, (int(w) + a % 13 - b % 13) * unit) for a, b, w in edges]
        floats = [(a, b, float(w)) for a, b, w in edges]
        graph = LocalGraph(floats, vertices, blocks=1 + seed % 3, room=seed % 2 << 30)
        found = by_id(sg.shortest_paths(graph, edges[0][0]))
        exact = best_paths(vertices, edges, [edges[0][0]])
        for id, (far, before) in found.items():
            assert far == pytest.approx(exact[id][0], abs=unit * 1e-12)
            if before is not None:
                assert (before, id, exact[id][0] - exact[before][0]) in edges
        tree = nx.DiGraph((before, id) for id, (_, before) in found.items() if before is not None)
        assert nx.is_directed_acyclic_graph(tree)


@on_blocks
def test_betweenness_counts_weights_that_vanish_in_a_distance(blocks):
    edges = weighted("sa 1, ab 1e-20, ba 1e-20, bc 1e-20, ac 3e-20")
    twin = network([], [(a, b, Fraction(w)) for a, b, w in edges])
    found = by_id(sg.betweenness_centrality(LocalGraph(edges, blocks=blocks), weight="weight"))
    assert found == pytest.approx(nx.betweenness_centrality(twin, weight="weight"))


@pytest.mark.parametrize(
    ("kind", "text", "blocks"),
    [
        ("decimal(9,2)", "sa 0.30, ab 0.40, sb 0.70, bt -0.1, ts -0.6", 1),
        ("decimal(38,18)", "sa 1e-18, ab 1, sb 1.000000000000000002, bt 0.3", 1),
        pytest.param(
            "double",
            "sb 0.3, bt -0.1, ts -0.2",
            2,
            marks=[pytest.mark.connect, pytest.mark.executors],
        ),
        ("bigint", f"sa {2**53}, ab 1, bt 1, st {2**53 + 3}", 1),
    ],
)
def test_a_search_and_its_repair_are_exact_on_spark(spark, kind, text, blocks):
    rows = spark.createDataFrame(weighted(text, str), "src string, dst string, weight string")
    edges = rows.withColumn("weight", rows.weight.cast(kind)).coalesce(1)
    exact = weighted(text, Fraction)
    expected = rounded(best_paths({end for edge in exact for end in edge[:2]}, exact, ["s"]))
    if kind == "double":
        expected["t"] = 0.3 - 0.1, "b"
    with sg.Graph.from_edges(edges, settings=sg.Settings(blocks=blocks)) as graph:
        paths = sg.shortest_paths(graph, "s")
        assert by_id(paths) == expected
        if blocks == 1:
            assert by_id(sg.repair_shortest_paths(graph, "s", paths)) == expected
