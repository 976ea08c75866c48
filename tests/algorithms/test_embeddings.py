"""FastRP, against SciPy and on planted communities."""

import datetime
import random
from decimal import Decimal

import networkx as nx
import numpy as np
import pyarrow as pa
import pytest
from pyspark.sql import Row
from pyspark.sql import functions as F
from scipy import sparse

import sparkgraph as sg
from sparkgraph.algorithms.features import averaging, projection
from sparkgraph.algorithms.features.random_vectors import keys_of, random_vectors
from tests.algorithms.conftest import random_cases
from tests.algorithms.test_centrality import Interrupted
from tests.graphs import LocalGraph, by_id, random_graph


def unit(vectors):
    norms = np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors / np.where(norms > 0, norms, 1)


def embedded(graph, ids, **options):
    found = by_id(sg.fast_rp(graph, **options))
    return np.array([found[id] for id in ids])


def expected(twin, dimensions, factors, strength=0, weight=None, seed=0):
    links = sparse.csr_matrix(nx.to_numpy_array(twin, weight=weight))
    totals, degrees = np.ravel(links.sum(axis=1)), nx.to_numpy_array(twin, weight=None).sum(axis=1)
    steps = sparse.diags(1 / np.where(totals > 0, totals, 1)) @ links
    vectors = random_vectors(keys_of(pa.array(list(twin)), seed), 0, dimensions)
    vectors, total = vectors * np.maximum(degrees, 1)[:, None] ** strength, 0
    for factor in factors:
        total, vectors = total + factor * unit(vectors), steps @ vectors
    return total


@pytest.mark.parametrize("weight", [None, pytest.param("weight", marks=pytest.mark.oldest)])
@pytest.mark.usefixtures("meets_a_hub")
def test_against_scipy(monkeypatch, weight):
    for name, value in ("RUN_EDGES", 2), ("BATCH_EDGES", 100):
        monkeypatch.setattr(averaging, name, value)
    monkeypatch.setattr(projection, "CHUNK_FLOATS", 200)
    monkeypatch.setattr(projection, "WIDTH", 8)
    for seed, (graph, twin) in enumerate(random_cases(14)):
        factors, strength = ([0, 0, 1, 1], 0) if seed % 3 else ([0.5, -1, 0, 2, 0], -0.7)
        options = {"self_influence": factors[0], "iteration_weights": factors[1:], "seed": seed}
        found = embedded(
            graph, twin, dimensions=21, weight=weight, normalization_strength=strength, **options
        )
        assert abs(found - expected(twin, 21, factors, strength, weight, seed)).max() < 1e-5


def test_the_same_floats_on_any_blocks_and_in_any_order():
    vertices, edges = random_graph(5, weights=[0, 0.1, 0.2, 0.7])
    edges += [(src, dst, 0.3 * n) for src, dst, _ in edges[:9] for n in range(4)]
    for dimensions in 3, 70:
        options = {"dimensions": dimensions, "weight": "weight"}
        first = by_id(sg.fast_rp(LocalGraph(edges, vertices, False, 1), **options))
        for blocks, room in (5, 1 << 30), (3, 0):
            random.Random(blocks).shuffle(edges)
            graph = Interrupted(edges, vertices, False, blocks, room=room)
            assert by_id(sg.fast_rp(graph, **options)) == first


def test_an_embedding_depends_only_on_its_surroundings_and_the_seed():
    ring = [(f"v{n}", f"v{(n + 1) % 5}") for n in range(5)]
    alone, among = (embedded(LocalGraph(e), ["v0"]) for e in (ring, [("a", "v0"), *ring]))
    assert (alone == among).all()
    assert (alone != embedded(LocalGraph(ring), ["v0"], seed=1)).any()


def test_sinks_and_weights_of_any_size():
    def chain(weight):
        graph = LocalGraph([(1, 2, weight), (1, 2, weight), (2, 3, weight), (3, 4, 0.0)])
        return embedded(graph, [1, 2, 3], weight="weight")

    assert np.linalg.norm(chain(1.0), axis=1) == pytest.approx([1, 0, 0])
    assert (chain(2.0**1023) == chain(1.0)).all()
    assert (chain(5e-324) == chain(1.0)).all()


def test_a_hub_is_averaged_without_a_pile_of_rounding():
    graph = LocalGraph(
        [(0, 1)] * 100_000 + [(0, 2)] * 30_000 + [(3, 1)] * 10 + [(3, 2)] * 3, blocks=1
    )
    hub, twin = embedded(graph, [0, 3], iteration_weights=[1])
    assert abs(hub - twin).max() < 5e-6


@pytest.mark.oldest
@pytest.mark.parametrize(
    "ids",
    [
        pa.array(range(-200, 200)),
        pa.array(["", "\0", "\0\0", *(f"{n:03}" for n in range(397))]),
        pa.array([bytes([n // 20, n % 20]) for n in range(400)]),
        pa.array(np.arange(400) / 7),
        pa.array([Decimal(n << 64) for n in range(400)]),
        pa.array([datetime.date(2020, 1, 1) + datetime.timedelta(n) for n in range(400)]),
        pa.array([{"a": n // 20 or None, "b": n % 20 or None} for n in range(400)]),
    ],
    ids=lambda ids: str(ids.type)[:6],
)
def test_random_vectors_are_sparse_and_nearly_orthogonal(ids):
    keys = keys_of(ids, 0)
    vectors = random_vectors(keys, 0, 256)
    assert [np.mean(vectors == n) for n in (-1, 1)] == pytest.approx([1 / 6] * 2, abs=0.01)
    assert abs(unit(vectors) @ unit(vectors).T - np.eye(400)).max() < 0.35
    assert abs(unit(vectors.T) @ unit(vectors.T).T - np.eye(256)).max() < 0.3
    assert (keys_of(ids[7:90], 0) == keys[7:90]).all()


def test_a_nearest_neighbour_recovers_planted_communities():
    twin = nx.planted_partition_graph(10, 100, 12 / 99, 4 / 900, seed=1)
    vectors = unit(embedded(LocalGraph(list(twin.edges), directed=False, blocks=1), range(1000)))
    nearest = (vectors[1::2] @ vectors[::2].T).argmax(axis=1)
    assert np.mean(nearest // 50 == np.arange(500) // 50) > 0.97


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dimensions": 0}, "dimensions must be"),
        ({"iteration_weights": 3}, "must be a list"),
        ({"iteration_weights": [1, np.nan]}, "iteration_weights must be .*, not nan"),
        ({"iteration_weights": [0]}, "all zeros"),
        ({"normalization_strength": 9}, "from -2 to 2, not 9"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(sg.ArgumentError, match=message):
        sg.fast_rp(LocalGraph([(1, 2)]), **options)


@pytest.mark.connect
@pytest.mark.oldest
def test_on_spark(spark):
    edges = [("a", "b"), ("b", "c")]
    with sg.testing.graph(spark, edges, directed=False) as graph:
        result = sg.fast_rp(graph, dimensions=16)
    assert result.dtypes == [("id", "string"), ("embedding", "array<float>")]
    assert by_id(result) == by_id(sg.fast_rp(LocalGraph(edges, directed=False), dimensions=16))


def test_struct_ids_in_two_blocks_and_an_empty_graph(spark):
    a, b = Row(n=1), Row(n=2)
    edges = spark.createDataFrame([(a, b), (b, b)], "src struct<n:int>, dst struct<n:int>")
    with sg.Graph.from_edges(edges.coalesce(1), settings=sg.Settings(blocks=2)) as graph:
        found = by_id(sg.fast_rp(graph))
    assert found[a] == found[b]
    assert np.linalg.norm(found[a]) == pytest.approx(2)
    with sg.Graph.from_edges(spark.sql("SELECT 'a' AS src, 'b' AS dst WHERE false")) as empty:
        result = sg.fast_rp(empty, weight=F.lit(1))
    assert (result.dtypes[1], result.collect()) == (("embedding", "array<float>"), [])
