"""``paths`` against NetworkX."""

import datetime
import itertools
import random
from collections import Counter
from decimal import Decimal

import networkx as nx
import pytest
from pyspark.sql import functions as F

import sparkgraph as sg
from sparkgraph.algorithms.paths import open_paths
from tests.algorithms.conftest import random_cases
from tests.graphs import LocalGraph


def expected(
    graph, sources, targets, *, max_length, shortest, stop_at_target, direction, increasing
):
    """Each path's ids and edges, by filtering all of NetworkX's."""
    network = nx.MultiDiGraph()
    network.add_nodes_from(graph.vertices)
    direction = direction if graph.directed else "all"
    for edge in graph.edges:
        ways = {"out": [edge[:2]], "in": [edge[1::-1]], "all": [edge[:2], edge[1::-1]]}[direction]
        network.add_edges_from(ways, edge=edge)
    targets, found = set(graph.vertices if targets is None else targets), Counter()
    for source, target in itertools.product(sources, targets):
        allowed = []
        for steps in nx.all_simple_edge_paths(network, source, target, max_length):
            ids, edges = [source, *(s[1] for s in steps)], [network.edges[s]["edge"] for s in steps]
            rises = not increasing or all(a[2] < b[2] for a, b in itertools.pairwise(edges))
            if steps and rises and not (stop_at_target and targets & set(ids[1:-1])):
                allowed.append((tuple(ids), tuple(edges)))
        least = min((len(ids) for ids, _ in allowed), default=0)
        found.update(each for each in allowed if not shortest or len(each[0]) == least)
    return found


def listed(frame):
    rows = frame.collect()
    assert all(row[:3] == (row.vertices[0], row.vertices[-1], len(row.edges)) for row in rows)
    return Counter((tuple(row.vertices), tuple(map(tuple, row.edges))) for row in rows)


@pytest.mark.parametrize("shortest", [False, True])
@pytest.mark.parametrize("increasing", [None, "weight"])
def test_random_graphs(monkeypatch, shortest, increasing):
    total = 0
    for seed, (graph, _) in enumerate(random_cases(45, most=8, weights=range(9))):
        draw = random.Random(seed)
        monkeypatch.setattr(open_paths, "BATCH_VERTICES", draw.choice([200, 1 << 21]))
        sources, targets = (draw.sample(graph.vertices, draw.randint(1, 2)) for _ in "st")
        targets = draw.choice([targets, targets, graph.vertices[:4], None])
        options = {
            "max_length": draw.choice([1, 3, 4, None if shortest else 99]),
            "shortest": shortest,
            "stop_at_target": draw.random() < 0.3,
            "direction": draw.choice(["out", "in", "all"]),
            "increasing": increasing,
        }
        found = listed(sg.paths(graph, sources, targets, **options))
        assert found == expected(graph, sources, targets, **options), (seed, options)
        total += found.total()
    assert total > 100


def test_the_shortest_path_in_time_may_begin_with_a_detour():
    edges = [("a", "c", 9), ("a", "b", 1), ("b", "c", 2), ("c", "d", 3)]
    for targets in ("d", ["b", "d"]):  # The search starts at the smaller set.
        found = sg.paths(LocalGraph(edges), "a", targets, shortest=True, increasing="weight")
        assert ["a", "b", "c", "d"] in [row.vertices for row in found.collect()]


def test_countless_shortest_paths_are_refused_before_any_is_listed():
    ladder = [(n, n + 1) for n in range(2000)] * 2
    with pytest.raises(sg.GraphError, match="more than 1,000,000 such paths"):
        sg.paths(LocalGraph(ladder, blocks=1), 0, 2000, shortest=True)


def test_no_path_is_tried_that_cannot_reach_a_target():
    clique = list(itertools.permutations(range(1, 30), 2))
    graph = LocalGraph([(0, 1), (0, 99), *clique])
    assert [row.vertices for row in sg.paths(graph, 0, 99, max_length=25).collect()] == [[0, 99]]


@pytest.mark.parametrize("shortest", [False, True])
def test_the_limit_is_exact(shortest):
    graph = LocalGraph([(1, 2), (2, 3)] * 2)
    assert len(sg.paths(graph, 1, max_length=2, shortest=shortest, limit=6).collect()) == 6
    with pytest.raises(sg.GraphError, match="more than 5 such paths"):
        sg.paths(graph, 1, max_length=2, shortest=shortest, limit=5)


@pytest.mark.connect
@pytest.mark.parametrize("blocks", [1, 2])
def test_on_spark(spark, blocks):
    edges = [("a", "b", 1), ("b", "c", 2), ("a", "c", 7)]
    with sg.testing.graph(spark, edges, {"a": 1, "b": 2, "c": 2, "z": 1}, blocks=blocks) as graph:
        found = sg.paths(graph, F.col("value") == 1, "c", max_length=2, where="weight < 5")
        assert listed(found) == {(("a", "b", "c"), tuple(edges[:2])): 1}
        nothing = sg.paths(graph, F.col("value") == 3, shortest=True)
        assert (nothing.count(), nothing.schema) == (0, found.schema)


@pytest.mark.parametrize(
    "time",
    ["timestamp_seconds(t)", "date_add('2024-01-01', t)", "'2024-01-0' || t", "t::decimal(9, 2)"],
)
def test_times_of_any_type(spark, time):
    rows = spark.sql("VALUES (1, 2, 3), (2, 3, 2), (1, 4, 1), (4, 2, 1), (1, 5, 1), (5, 3, 4)")
    edges = rows.toDF("src", "dst", "t").withColumn("t", F.expr(time))
    found = sg.paths(sg.Graph.from_edges(edges), 1, 3, shortest=True, increasing="t")
    assert [row.vertices for row in found.collect()] == [[1, 5, 3]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Give max_length"),
        ({"max_length": 0}, "max_length must be"),
        ({"shortest": True, "target": 9}, "The target 9 is not a vertex"),
        ({"shortest": True, "direction": "up"}, "direction must be"),
        ({"shortest": True, "increasing": "time"}, "no column 'time'"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(sg.ArgumentError, match=message):
        sg.paths(LocalGraph([(1, 2, 1)]), 1, **options)


def test_cycles_of_some_lengths_and_spans():
    for graph, _ in random_cases(20, most=6, weights=range(9)):
        rising = {"max_length": 4, "increasing": "weight"}
        found = sg.find_cycles(graph, min_length=2, within=3, **rising).collect()
        every = sg.find_cycles(graph, **rising).collect()
        wanted = [c for c in every if c.length > 1 and c.edges[-1][2] - c.edges[0][2] <= 3]
        assert sorted(found) == sorted(wanted)


@pytest.mark.parametrize(
    ("first", "last", "span"),
    [
        ("DATE '2024-01-01'", "DATE '2024-01-03'", datetime.timedelta(days=2)),
        ("TIMESTAMP '2024-01-01'", "TIMESTAMP '2024-01-01 06:00'", datetime.timedelta(hours=6)),
        ("0.1BD", "0.4BD", Decimal("0.3")),
        ("-100Y", "100Y", 200),
    ],
)
def test_within_includes_its_bound(spark, first, last, span):
    edges = spark.sql(f"VALUES (1, 2, {first}), (2, 1, {last})").toDF("src", "dst", "at")
    with sg.Graph.from_edges(edges) as graph:
        rings = [
            sg.find_cycles(graph, max_length=2, increasing="at", within=w)
            for w in (span, span * 99 / 100)
        ]
        assert [each.count() for each in rings] == [1, 0]
        with pytest.raises(sg.ArgumentError, match="within must be"):
            sg.find_cycles(graph, max_length=2, increasing="at", within="2 days")
