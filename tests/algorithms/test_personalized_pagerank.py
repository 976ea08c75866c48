import random
import tracemalloc

import networkx as nx
import numpy as np
import pytest
from pyspark.sql import functions as F

import sparkgraph as sg
from sparkgraph.algorithms import replication
from sparkgraph.algorithms.features import pagerank_pushes, pagerank_schedule, pagerank_series
from sparkgraph.programs import vertex_sets
from tests.algorithms.conftest import random_cases
from tests.graphs import LocalGraph, by_id, hashable, network, random_graph

#: The cost of a push that makes all sources take dense tables, none, or some.
DENSE, SPARSE, MIXED = 1e9, 0, 0.5


def lists(frame):
    """By owner, the others and their values, best first."""
    found = {}
    for owner, other, value in sorted(frame.collect(), key=lambda row: (-row[2], row[1])):
        assert hashable(other) not in found.setdefault(hashable(owner), {})
        found[hashable(owner)][hashable(other)] = value
    return found


def ranked(graph, sources, top_k, **options):
    return lists(sg.personalized_pagerank(graph, sources, top_k=top_k, **options))


def exact(twin, source, damping=0.85, weight=None):
    """By solving the linear equations, for the vertices that the source reaches."""
    links = nx.to_numpy_array(twin, weight=weight)
    totals, start = links.sum(axis=1), np.array([float(each == source) for each in twin])
    steps = np.where(totals[:, None] > 0, links / np.maximum(totals, 1e-300)[:, None], start)
    ranks = np.linalg.solve(np.eye(len(twin)) - damping * steps.T, (1 - damping) * start)
    return {id: rank for id, rank in zip(twin, ranks, strict=True) if rank > 1e-15}


def check(found, expected, top_k, tolerance=0.01):
    assert len(found) == min(top_k, len(expected))
    assert found == pytest.approx({id: expected[id] for id in found}, rel=tolerance, abs=0)
    left_out = [rank for id, rank in expected.items() if id not in found]
    assert max(left_out, default=0) <= (1 + tolerance) * min(expected[id] for id in found)


def assert_same(found, expected):
    assert {s: list(each) for s, each in found.items()} == {s: list(e) for s, e in expected.items()}
    for source, each in found.items():
        assert each == pytest.approx(expected[source], rel=1e-9, abs=0)


@pytest.mark.parametrize("blocks", [1, 3])
def test_small_shapes(blocks):
    graph = LocalGraph([(1, 2), (2, 1), (3, 4), (5, 5)], [1, 2, 3, 4, 5, 6], blocks=blocks, room=0)
    near, far = 1 / 1.85, 0.85 / 1.85
    expected = {1: {1: near, 2: far}, 3: {3: near, 4: far}, 4: {4: 1}, 5: {5: 1}, 6: {6: 1}}
    assert_same(ranked(graph, [1, 3, 4, 5, 6, 1], 10**12), expected)
    assert ranked(graph, 1, 5, damping=0) == {1: {1: 1.0}}


@pytest.mark.parametrize("case", range(28))
def test_the_bound_holds_on_random_graphs(case, monkeypatch):
    graph, twin = list(random_cases(case + 1))[case]
    draw = random.Random(case)
    monkeypatch.setattr(pagerank_pushes, "SLOWDOWN", [DENSE, SPARSE, MIXED][case // 2 % 3])
    top_k, tolerance = draw.choice([1, 3, 8, 100]), draw.choice([0.5, 0.01, 1e-4])
    damping = draw.choice([0.6, 0.85, 0.95]) if graph.blocks == 1 or graph.room > 600 else 0.3
    options = {"damping": damping, "weight": draw.choice([None, "weight"])}
    found = ranked(graph, list(twin), top_k, tolerance=tolerance, **options)
    assert set(found) == set(twin)
    for source in twin:
        check(found[source], exact(twin, source, **options), top_k, tolerance)


@pytest.mark.parametrize("directed", [True, False])
def test_agrees_with_pagerank_and_networkx(directed):
    vertices, edges = random_graph(5)
    edges += [(edges[0][0], edges[0][0], 3.0)]
    graph, source = LocalGraph(edges, vertices, directed, blocks=1), edges[0][0]
    found = ranked(graph, source, 6, weight="weight")[source]
    ours = by_id(sg.pagerank(graph, sources=[source], weight="weight"))
    twin = network(vertices, edges, directed)
    theirs = nx.pagerank(twin, personalization={source: 1}, tol=1e-12, max_iter=500)
    for expected in (ours, theirs):
        check(found, {id: rank for id, rank in expected.items() if rank > 1e-9}, 6)


@pytest.fixture(params=[DENSE, SPARSE])
def each_method(request, monkeypatch):
    monkeypatch.setattr(pagerank_pushes, "SLOWDOWN", request.param)


def test_a_far_vertex_that_collects_walkers_is_not_missed(each_method):
    """The walkers fan out thinly, and meet again only after twelve steps."""
    edges = [(0, 100 * arm) for arm in range(1, 31)] + [(5000, 5000)]
    edges += [(100 * arm + n, 100 * arm + n + 1) for arm in range(1, 31) for n in range(10)]
    edges += [(100 * arm + 10, 5000) for arm in range(1, 31)]
    assert list(ranked(LocalGraph(edges, blocks=1), 0, 3)[0]) == [0, 5000, 100]


def test_tiny_ranks_are_as_accurate_as_large_ones(each_method):
    chain = LocalGraph([(n, n + 1) for n in range(200)], blocks=1)
    expected = {n: 0.5 ** (n + 1) for n in range(201)}
    check(ranked(chain, 0, 100, damping=0.5)[0], expected, 100)


def test_weights_of_any_size():
    edges = [(0, 1, 1.5e308), (0, 2, 1.5e308), (1, 0, 5e-324), (2, 0, 0.0), (2, 3, 0.0)]
    plain = ranked(LocalGraph([(0, 1), (0, 2), (1, 0)], blocks=1), 0, 5)
    for graph in LocalGraph(edges, blocks=1), LocalGraph(edges, blocks=3, hubs=[0, 2], room=0):
        assert_same(ranked(graph, 0, 5, weight="weight"), plain)


@pytest.mark.parametrize("slowdown", [DENSE, SPARSE, MIXED])
def test_blocks_memory_and_order_change_nothing(slowdown, monkeypatch):
    """On a torus most ranks tie, and each is summed in an order of its own."""
    torus = nx.convert_node_labels_to_integers(nx.grid_2d_graph(5, 5, periodic=True))
    edges, sources = list(torus.edges), [0, 7, 12, 13, 24]
    monkeypatch.setattr(pagerank_pushes, "SLOWDOWN", slowdown)
    expected = ranked(LocalGraph(edges, directed=False, blocks=1), sources, 3, damping=0.25)
    assert list(expected[12]) == [12, 7, 11]
    monkeypatch.setattr(replication, "SPARE_BYTES", 6000)
    monkeypatch.setattr(pagerank_schedule, "SPARSE_WIDTH", 3)
    for blocks, hubs, room in [(1, (), 0), (3, (7, 8), 1 << 30), (3, (7, 8), 0)]:
        random.Random(blocks + room).shuffle(edges)
        graph = LocalGraph(edges, directed=False, blocks=blocks, hubs=hubs, room=room)
        assert_same(ranked(graph, sources, 3, damping=0.25), expected)


@pytest.fixture
def entries(monkeypatch):
    """How many entries each step of a run makes."""
    sizes = []

    def count(tables, name):
        take = getattr(tables, name)
        monkeypatch.setattr(tables, name, lambda t, new: sizes.append(new.size) or take(t, new))

    count(pagerank_series.Fronts, "append")
    count(pagerank_pushes.Residual, "add")
    return sizes


def test_small_components_cost_what_they_hold(entries):
    """The few sources in the large component must not draw the others into dense tables."""
    edges = [(n, n + 1) for n in range(0, 10_000, 2)] + [(-1, n) for n in range(-3000, -1)]
    found = ranked(LocalGraph(edges, directed=False, blocks=1), range(-3, 10_000), 2)
    assert len(found) == 10_003
    assert found[9_999] == pytest.approx({9_999: 1 / 1.85, 9_998: 0.85 / 1.85}, rel=0.01)
    assert sum(entries) < 100 * 13_000


@pytest.mark.parametrize("directed", [False, True])
def test_a_small_world_costs_what_is_near_the_sources(entries, directed):
    """Shortcuts soon lead everywhere, but few walkers take them. Directed, it has sinks."""
    size, draw = 20_000, random.Random(0)
    edges = [(n, (n + step) % size) for n in range(size) for step in (1, 2) if n % 50]
    edges += [(draw.randrange(size), draw.randrange(size)) for _ in range(size // 40)]
    graph = LocalGraph(edges, directed=directed, blocks=1)
    found = ranked(graph, sources := [40, 7_001, 15_025], 5)
    assert sum(entries) < len(sources) * size
    expected = by_id(sg.pagerank(graph, sources=[40]))
    check(found[40], {id: rank for id, rank in expected.items() if rank}, 5)


def test_memory_follows_the_batch_and_not_the_sources(monkeypatch):
    edges = np.random.default_rng(0).integers(0, 1000, (10_000, 2)).tolist()
    graph = LocalGraph(list(map(tuple, edges)), blocks=1, room=0)
    monkeypatch.setattr(replication, "SPARE_BYTES", 1 << 20)
    tracemalloc.start()
    try:
        result = sg.personalized_pagerank(graph, range(1000), top_k=1, damping=0.3)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert len(result.collect()) == 1000
    assert peak < 1000 * 1000 * 8 / 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"top_k": 0}, "top_k must be a whole number of at least 1, not 0"),
        ({"top_k": None}, "top_k must be"),
        ({"damping": 1}, "damping must be at least 0 and below 1, not 1"),
        ({"tolerance": 0}, "tolerance must be above 0 and below 1, not 0"),
        ({"weight": "cost"}, "no column 'cost'"),
        ({"sources": [1, 9]}, "The source 9 is not a vertex"),
        ({"sources": []}, "The list of sources is empty"),
        ({"sources": {1: 2.0, 2: 1.0}}, "sources has weights"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(sg.ArgumentError, match=message):
        sg.personalized_pagerank(LocalGraph([(1, 2)]), **{"sources": 1, "top_k": 1} | options)


def test_a_negative_weight_is_an_error():
    with pytest.raises(sg.GraphError, match="from 1 to 2 has the weight -1"):
        ranked(LocalGraph([(1, 2, -1.0)]), 1, 1, weight="weight")


@pytest.mark.connect
@pytest.mark.oldest
def test_on_spark(spark):
    with sg.testing.graph(spark, [("a", "b", 1), ("a", "c", 3)]) as graph:
        result = sg.personalized_pagerank(graph, ["a", "b"], top_k=2, weight="weight")
    assert result.columns == ["source", "id", "rank"]
    assert_same(lists(result), {"a": {"a": 1 / 1.85, "c": 0.6375 / 1.85}, "b": {"b": 1}})


def test_struct_ids_and_many_sources_on_two_blocks(spark, monkeypatch):
    monkeypatch.setattr(vertex_sets, "FEW_IDS", 1)
    ends = "struct(id AS n, 'x' AS s) AS src", "struct(id + 1 AS n, 'x' AS s) AS dst"
    edges = spark.range(0, 3, 1, 1).selectExpr(*ends)
    with sg.Graph.from_edges(edges, settings=sg.Settings(blocks=2)) as graph:
        found = ranked(graph, F.col("id.n") >= 2, 2)
    last, before = (3, "x"), (2, "x")
    assert_same(found, {before: {before: 1 / 1.85, last: 0.85 / 1.85}, last: {last: 1}})
