"""Random walks, against node2vec's exact chances."""

import datetime
import random
import tracemalloc
from collections import Counter, defaultdict
from itertools import pairwise

import numpy as np
import pytest
from pyspark.sql import Row
from pyspark.sql import functions as F
from scipy import stats

import sparkgraph as sg
from sparkgraph.algorithms import replication
from sparkgraph.algorithms.features import random_walks, walkers
from tests import graphs
from tests.algorithms.conftest import random_cases
from tests.algorithms.test_centrality import Interrupted
from tests.graphs import LocalGraph, random_graph


@pytest.fixture(autouse=True)
def waves(monkeypatch):
    """Lets the results of runs in this process be joined, and lists those after the first."""

    def union(first, second):
        later.append(second)
        return graphs._Rows(first.rows + second.rows)

    later = []
    monkeypatch.setattr(graphs._Rows, "union", union, raising=False)
    return later


def walked(graph, **options):
    return sorted(map(tuple, sg.random_walks(graph, **options).collect()))


def out_weights(edges, directed, weighted):
    """By the words of its ends, the summed weight of each link that has any."""
    links = defaultdict(Counter)
    for src, dst, weight in edges:
        for a, b in {(src, dst)} if directed else {(src, dst), (dst, src)}:
            links[str(a)] += {str(b): weight if weighted else 1}
    return links


def fit(walks, links, p, q):
    """The p-value of a chi-squared test of all steps. It fails at a step that cannot happen."""
    seen, statistic, freedom = defaultdict(Counter), 0, 0
    for _, walk in walks:
        for previous, at, to in zip([None, *walk], walk, walk[1:], strict=False):
            seen[previous, at][to] += 1
    for (previous, at), counts in seen.items():
        assert counts.keys() <= links[at].keys()
        weights = [
            weight / (p if to == previous else 1 if not previous or to in links[previous] else q)
            for to, weight in links[at].items()
        ]
        expected = np.array(weights) / sum(weights) * counts.total()
        found, usual = np.array([counts[to] for to in links[at]]), expected >= 5
        assert stats.poisson.sf(found[~usual].sum() - 1, expected[~usual].sum()) > 1e-6
        statistic += ((found - expected)[usual] ** 2 / expected[usual]).sum()
        freedom += usual.sum() - (usual.any() and expected[~usual].sum() < 1)
    assert freedom > 30
    return stats.chi2.sf(statistic, freedom)


@pytest.mark.parametrize(
    ("p", "q", "trials", "weight", "directed"),
    [
        (1, 1, 32, None, True),
        (1, 1, 32, "weight", False),
        (0.2, 1, 32, None, False),
        (3, 0.3, 32, "weight", True),
        (0.5, 4, 32, None, False),
        pytest.param(0.5, 4, 1, "weight", False, marks=pytest.mark.oldest),
        (2, 0.2, 1, None, True),
        (1e100, 1e90, 32, "weight", False),
        (1e-90, 1e-90, 32, None, True),
    ],
)
def test_steps_have_the_chances_of_node2vec(monkeypatch, p, q, trials, weight, directed):
    monkeypatch.setattr(walkers, "TRIALS", trials)
    draw = random.Random(1)
    edges = [(*draw.choices(range(12), k=2), draw.choice([0, 0.3, 1, 2.5])) for _ in range(55)]
    graph = LocalGraph(edges, directed=directed, blocks=1)
    walks = walked(graph, length=8, walks=400, weight=weight, p=p, q=q)
    links = out_weights(edges, directed, weight)
    assert fit(walks, links, p, q) > 0.001
    assert Counter(id for id, _ in walks) == dict.fromkeys(range(12), 400)
    if (p, q) == (0.5, 4):
        assert fit(walks, links, p, 3) < 1e-6


def test_walks_follow_edges_and_end_only_at_sinks():
    for graph, twin in random_cases(12):
        links = out_weights(graph.edges, graph.directed, True)
        walks = walked(graph, length=4, walks=2, weight="weight")
        assert [id for id, _ in walks] == sorted([*twin] * 2)
        for id, walk in walks:
            assert walk[0] == str(id)
            assert all(to in links[at] for at, to in pairwise(walk))
            assert len(walk) == 5 or (len(walk) < 5 and not links[walk[-1]])


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"p": 0.3, "q": 2},
        pytest.param({"q": 1e9, "weight": "weight"}, marks=pytest.mark.oldest),
    ],
)
def test_a_seed_gives_the_same_walks_on_any_blocks(monkeypatch, waves, options):
    vertices, edges = random_graph(5, most=14, weights=[0, 0.1, 0.2, 0.7])
    options = options | {"length": 3, "walks": 3}
    expected = walked(LocalGraph(edges, vertices, False, 1), **options)
    assert expected != walked(LocalGraph(edges, vertices, False, 1), seed=1, **options)
    monkeypatch.setattr(random_walks, "BATCH", 5)
    for blocks, room, spare in (3, 1 << 30, 1 << 20), (2, 0, 4000), (1, 0, 900):
        monkeypatch.setattr(replication, "SPARE_BYTES", spare)
        random.Random(blocks).shuffle(edges)
        graph = Interrupted(edges, vertices, False, blocks, vertices[:3], room)
        assert walked(graph, **options) == expected
    assert len(waves) > 2


def test_more_and_longer_walks_extend_the_others():
    graph = LocalGraph([(a, b) for a in range(9) for b in range(9)], blocks=1)
    longer = [(id, walk[:6]) for id, walk in walked(graph, length=9, walks=2, q=2)]
    assert all(each in longer for each in walked(graph, length=5, q=2))
    assert walked(graph, length=0) == [(n, [str(n)]) for n in range(9)]


def test_weights_of_any_size():
    def walks(scale):
        edges = [(0, 1, 3 * scale), (0, 2, scale), (0, 2, scale), (1, 0, 5e-324), (2, 0, 1e308)]
        return walked(LocalGraph(edges, blocks=1), length=6, walks=9, weight="weight")

    assert walks(2.0**1022) == walks(1.0) == walks(5e-324)
    assert {len(walk) for _, walk in walks(1.0)} == {7}


def test_extreme_bias_at_a_hub_costs_only_the_smaller_degree():
    fan = [(0, n) for n in range(1, 5001)] + [(n, n + 1) for n in range(1, 5001, 2)]
    tracemalloc.start()
    try:
        walks = walked(LocalGraph(fan, directed=False, blocks=1), length=3, p=1e30, q=1e30)
        assert tracemalloc.get_traced_memory()[1] < 30 << 20
    finally:
        tracemalloc.stop()
    assert all(walk[3] == walk[0] != walk[2] for _, walk in walks)


def test_walkers_at_one_hub_wait_their_turn(monkeypatch):
    asked, propose = [], walkers.transitions.propose

    def counted(block, bias, at, *others):
        asked.append(len(at))
        return propose(block, bias, at, *others)

    counted.__module__, counted.__qualname__ = propose.__module__, propose.__qualname__
    monkeypatch.setattr(walkers.transitions, "propose", counted)
    monkeypatch.setattr(replication, "SPARE_BYTES", 100 * walkers.QUESTION_BYTES)
    graph = LocalGraph([(n, 0) for n in range(200)], blocks=4, room=0)
    assert walked(graph, length=2) == [(n, [str(n), "0", "0"]) for n in range(200)]
    assert 50 < max(asked) <= 100


@pytest.mark.parametrize(("blocks", "room"), [(1, 1 << 30), (2, 1 << 30), (2, 0)])
def test_a_wave_keeps_to_its_bytes_though_a_long_id_is_popular(monkeypatch, blocks, room):
    class Measured(LocalGraph):
        def run(self, program):
            rows = (result := super().run(program)).vertices.rows
            sizes.append(sum(len(word) for _, walk in rows for word in walk))
            return result

    sizes, hub = [], "x" * 2000
    monkeypatch.setattr(random_walks, "MOST_BYTES", 50_000)
    star = [(f"{n:03}", hub) for n in range(100)]
    walks = walked(Measured(star, blocks=blocks, room=room), length=1)
    assert walks == [*((leaf, [leaf, hub]) for leaf, _ in star), (hub, [hub])]
    assert max(sizes) <= 50_000 * blocks < sum(sizes)
    with pytest.raises(sg.GraphError, match="too much for a row"):
        walked(LocalGraph([(hub, hub)], blocks=1), length=60)


@pytest.mark.parametrize(
    "options",
    [{"length": -1}, {"length": 10**7}, {"walks": 0}, {"p": 0}, {"q": np.inf}, {"seed": None}],
)
def test_bad_arguments(options):
    [(name, value)] = options.items()
    with pytest.raises(sg.ArgumentError, match=f"{name} must be .*, not {value}"):
        sg.random_walks(LocalGraph([(1, 2)]), **{"length": 3} | options)


def pair(spark, kind, a, b, blocks=None):
    edges = spark.createDataFrame([(a, b)], f"src {kind}, dst {kind}").coalesce(1)
    return sg.Graph.from_edges(edges, settings=sg.Settings(blocks=blocks))


NIGHT = datetime.datetime(2024, 10, 27, 0, 30, 0, 1, datetime.timezone.utc)
IN_UTC = '{"at":"2024-10-27T00:30:00.00000%dZ"}'


@pytest.mark.parametrize(
    ("kind", "ids", "words"),
    [
        ("double", (1e7, 0.1), ["1.0E7", "0.1"]),
        ("binary", (b"\xfe", b"\xff"), ["FE", "FF"]),
        ("timestamp", (NIGHT, NIGHT.replace(hour=1)), ["1729989000000001", "1729992600000001"]),
        (
            "struct<at:timestamp>",
            [(NIGHT,), (NIGHT.replace(microsecond=2),)],
            [IN_UTC % 1, IN_UTC % 2],
        ),
        pytest.param(
            "struct<a:string>",
            (Row(a=None), Row(a="null")),
            ["{}", '{"a":"null"}'],
            marks=[pytest.mark.connect, pytest.mark.oldest],
        ),
    ],
)
def test_different_ids_get_different_words(spark, kind, ids, words):
    with pair(spark, kind, *ids) as graph:
        walks = sg.random_walks(graph, length=1)
    assert walks.dtypes == [("id", kind), ("walk", "array<string>")]
    assert sorted((row.walk for row in walks.collect()), key=len) == [words[1:], words]


def test_waves_in_two_blocks_and_an_empty_graph(spark, monkeypatch):
    monkeypatch.setattr(random_walks, "MOST_BYTES", 200)
    with pair(spark, "string", "a", "b", blocks=2) as graph:
        assert walked(graph, length=2, walks=2) == [("a", ["a", "b"])] * 2 + [("b", ["b"])] * 2
    with sg.Graph.from_edges(spark.sql("SELECT 1 AS src, 2 AS dst WHERE false")) as empty:
        walks = sg.random_walks(empty, length=2, q=2)
    assert (walks.dtypes, walks.collect()) == ([("id", "int"), ("walk", "array<string>")], [])


@pytest.mark.classic
def test_word2vec_takes_the_walks_and_its_vectors_join_back(spark):
    from pyspark.ml.feature import Word2Vec

    cliques = [(a, b) for a in range(-6, 6) for b in range(a + 1, 6) if (a < 0) == (b < 0)]
    with sg.testing.graph(spark, cliques, directed=False) as graph:
        walks = sg.random_walks(graph, length=10, walks=30, q=2)
    model = Word2Vec(vectorSize=8, minCount=1, seed=1, inputCol="walk").fit(walks)
    vertices = spark.range(-6, 6, 1, 1).withColumn("word", F.col("id").cast("string"))
    rows = sorted(vertices.join(model.getVectors(), "word").select("id", "vector").collect())
    vectors = np.array([vector / np.linalg.norm(vector) for _, vector in rows])
    nearest = (vectors @ vectors.T - 2 * np.eye(12)).argmax(axis=1)
    assert (nearest // 6).tolist() == [0] * 6 + [1] * 6
