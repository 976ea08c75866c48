import math
import random
import tracemalloc
from fractions import Fraction

import networkx as nx
import numpy as np
import pytest

import sparkgraph as sg
from sparkgraph.algorithms.features import neighbor_sets, popular_neighbors, top_k
from tests.algorithms.conftest import random_cases
from tests.algorithms.test_personalized_pagerank import assert_same, lists
from tests.graphs import LocalGraph, network

METRICS = ["jaccard", "cosine", "overlap", "common", "adamic_adar"]


def similar(graph, top_k, metric="jaccard"):
    return lists(sg.similarity(graph, metric=metric, top_k=top_k))


def brute_force(twin, top_k, metric):
    sets = {id: set(twin[id]) for id in twin}
    holders = {id: sum(id in each for each in sets.values()) for id in twin}
    formula = {
        "jaccard": lambda a, b: len(a & b) / len(a | b),
        "cosine": lambda a, b: math.sqrt(Fraction(len(a & b) ** 2, len(a) * len(b))),
        "overlap": lambda a, b: len(a & b) / min(len(a), len(b)),
        "common": lambda a, b: len(a & b),
        "adamic_adar": lambda a, b: math.fsum(1 / math.log(holders[id]) for id in a & b),
    }[metric]
    found = {}
    for id, ours in sets.items():
        values = {
            o: formula(ours, theirs) for o, theirs in sets.items() if o != id and ours & theirs
        }
        if best := sorted(values, key=lambda other: (-round(values[other], 11), other))[:top_k]:
            found[id] = {other: values[other] for other in best}
    return found


@pytest.mark.parametrize(
    ("metric", "value"),
    [
        ("jaccard", 2 / 5),
        ("cosine", 2 / math.sqrt(12)),
        ("overlap", 2 / 3),
        ("common", 2),
        ("adamic_adar", 1 / math.log(2) + 1 / math.log(3)),
    ],
)
def test_each_metric(metric, value):
    edges = [(a, b) for a, bs in {"x": "aabc", "y": "abde", "z": "bfghi"}.items() for b in bs]
    found = similar(LocalGraph(edges), 1, metric)
    assert set(found) == {"x", "y", "z"}
    assert (found["x"], found["y"]) == (pytest.approx({"y": value}), pytest.approx({"x": value}))


def test_loops_lone_vertices_and_a_top_k_beyond_all():
    graph = LocalGraph([(1, 1), (2, 1), (3, 4)], [1, 2, 3, 4, 5])
    assert similar(graph, 10**30) == {1: {2: 1.0}, 2: {1: 1.0}}


@pytest.mark.parametrize("metric", METRICS)
def test_random_graphs_against_brute_force(metric):
    for number, (graph, twin) in enumerate(random_cases(10)):
        k = [1, 2, 5, 100][number % 4]
        assert_same(similar(graph, k, metric), brute_force(twin, k, metric))


@pytest.mark.parametrize(
    ("metric", "oracle"),
    [("jaccard", nx.jaccard_coefficient), ("adamic_adar", nx.adamic_adar_index)],
)
def test_against_networkx(metric, oracle):
    twin = nx.karate_club_graph()
    result = sg.similarity(LocalGraph(list(twin.edges), directed=False), metric=metric, top_k=34)
    pairs = [(a, b) for a in twin for b in twin if a != b]
    expected = {(a, b): value for a, b, value in oracle(twin, pairs) if value}
    assert {(a, b): value for a, b, value in result.collect()} == pytest.approx(expected)


def purchases(seed):
    """Some items that many buy, and many that few do."""
    draw, edges = random.Random(seed), []
    for buyer in range(90):
        edges += [(buyer, -item) for item in range(1, 2 + seed % 4) if draw.random() < 0.7]
        edges += [(buyer, 100 + draw.randrange(300)) for _ in range(draw.choice([0, 1, 1, 2, 5]))]
    return edges


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("seed", range(4))
def test_setting_popular_neighbors_apart_changes_nothing(metric, seed, monkeypatch):
    splits, search = [], popular_neighbors._Split.most_similar
    monkeypatch.setattr(
        popular_neighbors._Split, "most_similar", lambda *a: splits.append(1) or search(*a)
    )
    monkeypatch.setattr(popular_neighbors._Split, "work", lambda split: 0)
    monkeypatch.setattr(popular_neighbors, "EDGE_PAIRS", 0)
    if seed % 2:  # No table of kinds, and several batches.
        monkeypatch.setattr(popular_neighbors, "TABLE_ENTRIES", 0)
        monkeypatch.setattr(popular_neighbors, "BATCH_PAIRS", 100)
        monkeypatch.setattr(neighbor_sets, "BATCH_PAIRS", 500)
    edges, k = purchases(seed), 1 + seed % 3
    found = similar(LocalGraph(edges, blocks=1 + seed // 2, room=0), k, metric)
    assert splits
    assert_same(found, brute_force(network([], edges), k, metric))


def test_sets_with_the_same_hash_are_told_apart(monkeypatch):
    monkeypatch.setattr(popular_neighbors, "scramble", lambda numbers, seed: numbers * 0)
    monkeypatch.setattr(popular_neighbors._Split, "work", lambda split: 0)
    monkeypatch.setattr(popular_neighbors, "EDGE_PAIRS", 0)
    edges = purchases(3)
    expected = brute_force(network([], edges), 2, "jaccard")
    assert_same(similar(LocalGraph(edges, blocks=1), 2), expected)


def test_hubs_cost_no_pair_for_each_two_of_their_followers(monkeypatch):
    """Everyone points to one hub, to one of 20 others, and to a vertex shared with one partner."""
    count, pairs, choose = 10_000, [], top_k.best_in_rows
    monkeypatch.setattr(top_k, "best_in_rows", lambda *a: pairs.append(len(a[1])) or choose(*a))
    edges = [(n, to) for n in range(count) for to in (-1, -2 - n % 20, count + n // 2)]
    found = similar(LocalGraph(edges, blocks=1), 3)
    assert found[9_999] == {19: 0.5, 39: 0.5, 59: 0.5}
    assert found[0] == {1: 0.5, 20: 0.5, 40: 0.5}
    assert sum(pairs) < 10 * count


def test_memory_follows_top_k_where_nearly_all_pairs_are_similar(monkeypatch):
    draw = np.random.default_rng(0)
    edges = [(n, -to) for n in range(2000) for to in draw.integers(1, 60, 10).tolist()]
    graph = LocalGraph(edges, blocks=1)
    monkeypatch.setattr(neighbor_sets, "BATCH_PAIRS", 1 << 15)
    tracemalloc.start()
    try:
        result = sg.similarity(graph, top_k=2)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert len(result.collect()) == 4000
    assert peak < 2000 * 2000 * 8 / 4


@pytest.mark.parametrize("seed", range(6))
def test_long_rows_are_cut_down_to_the_same_best_as_by_sorting(seed):
    draw, k = np.random.default_rng(seed), 1 + seed
    counts = draw.choice([0, 1, 2 * k, 50, 700], 12)
    others = np.concatenate([np.sort(draw.permutation(999)[:n])[:: (-1) ** n] for n in counts])
    values = draw.integers(1, [2, 5, 1000][seed % 3], len(others)).astype(float)
    owners = np.repeat(np.arange(12), counts)
    rows = sorted(zip(owners, -values, others, strict=True))
    expected = [row for owner in range(12) for row in [r for r in rows if r[0] == owner][:k]]
    noisy = values * (1 + 1e-14 * draw.random(len(values)))
    found = top_k.best_in_rows(np.append(0, np.cumsum(counts)), others, noisy, k, top_k.ROUNDING)
    assert list(zip(found.owners, -found.values.round(), found.others, strict=True)) == expected


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"top_k": 0}, "top_k must be a whole number of at least 1, not 0"),
        ({"top_k": 2.5}, "top_k must be"),
        ({"top_k": 1, "metric": "dice"}, "metric must be one of 'jaccard', .*, not 'dice'"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(sg.ArgumentError, match=message):
        sg.similarity(LocalGraph([(1, 2)]), **options)


@pytest.mark.connect
@pytest.mark.oldest
def test_on_spark(spark):
    with sg.testing.graph(spark, [("a", "x"), ("a", "y"), ("b", "x"), ("c", "x")]) as graph:
        result = sg.similarity(graph, top_k=1)
    assert result.columns == ["src", "dst", "similarity"]
    assert lists(result) == {"a": {"b": 0.5}, "b": {"c": 1.0}, "c": {"b": 1.0}}


def test_struct_ids_on_two_blocks(spark):
    ends = "struct(id AS n, 'x' AS s) AS src", "struct(id % 2 AS n, 'y' AS s) AS dst"
    edges = spark.range(0, 4, 1, 1).selectExpr(*ends)
    with sg.Graph.from_edges(edges, settings=sg.Settings(blocks=2)) as graph:
        found = similar(graph, 5, "common")
    assert found == {(n, "x"): {((n + 2) % 4, "x"): 1.0} for n in range(4)}


def test_an_empty_graph(spark):
    with sg.Graph.from_edges(spark.createDataFrame([], "src long, dst long")) as graph:
        assert sg.similarity(graph, metric="adamic_adar", top_k=1).collect() == []
        with pytest.raises(sg.ArgumentError, match="The source 1 is not a vertex"):
            sg.personalized_pagerank(graph, 1, top_k=1)
