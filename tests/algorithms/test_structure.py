"""Strong components, triangles, clustering, cores, independent sets and degrees."""

import itertools
import sys

import networkx as nx
import numpy as np
import pytest

import sparkgraph as sg
from sparkgraph.algorithms import neighbors
from sparkgraph.algorithms.structure import closing, peeling, ranked_lists
from sparkgraph.engine.blocks import simple
from sparkgraph.programs.operators.run import Channels
from tests.algorithms.conftest import random_cases
from tests.graphs import LocalGraph, by_id, jobs_of, network

pytestmark = pytest.mark.oldest


def plain(graph):
    graph = nx.Graph(graph)
    graph.remove_edges_from(list(nx.selfloop_edges(graph)))
    return graph


@pytest.fixture
def small_batches(monkeypatch):
    for module in (closing, peeling, ranked_lists, simple):
        monkeypatch.setattr(module, "BATCH_EDGES", 40)
    monkeypatch.setattr(closing, "BATCH_PAIRS", 200)
    monkeypatch.setattr(closing, "BATCH_CELLS", 60)
    monkeypatch.setattr(closing, "TILE", 2)
    monkeypatch.setattr(peeling, "FEW_EDGES", 4)


def dense_cases():
    for seed in range(6):
        edges = list(nx.gnp_random_graph(90, 0.02 * (1 + seed), seed, directed=True).edges)
        yield LocalGraph(edges, range(90), True, 1 + seed), network(range(90), edges)


@pytest.mark.usefixtures("meets_a_hub")
def test_strong_components():
    for graph, twin in itertools.chain(random_cases(60), dense_cases()):
        groups = nx.strongly_connected_components(twin.to_directed())
        expected = {id: min(group) for group in groups for id in group}
        assert by_id(sg.strongly_connected_components(graph)) == expected


def test_strong_components_take_no_superstep_for_each_edge_of_a_chain():
    ring = [(n, (n + 1) % 3000) for n in range(3000)]
    pairs = [edge for n in range(3000, 6000, 2) for edge in [(n - 1, n), (n, n + 1), (n + 1, n)]]
    graph = LocalGraph(ring + pairs, blocks=4)
    found = by_id(sg.strongly_connected_components(graph))
    assert found == {id: 0 if id < 3000 else id - id % 2 for id in range(6000)}
    assert graph.last.supersteps < 40


def check_triangles(graph, twin):
    undirected = plain(twin)
    assert by_id(sg.triangle_count(graph)) == nx.triangles(undirected)
    shares = {
        id: [twin.has_edge(*pair) for pair in itertools.permutations(around, 2)]
        for id, around in undirected.adjacency()
    }
    expected = {id: sum(each) / max(len(each), 1) for id, each in shares.items()}
    assert by_id(sg.clustering_coefficient(graph)) == pytest.approx(expected)
    if not graph.directed:
        assert expected == pytest.approx(nx.clustering(undirected))


@pytest.mark.usefixtures("meets_a_hub", "small_batches")
def test_triangles_and_clustering():
    for graph, twin in itertools.chain(random_cases(15), itertools.islice(dense_cases(), 4)):
        check_triangles(graph, twin)


@pytest.mark.parametrize(("blocks", "room"), [(1, 0), (3, 1 << 30), (3, 0)])
def test_triangles_in_long_lists(blocks, room):
    edges = list(nx.gnp_random_graph(50, 0.6, 1, directed=True).edges)
    check_triangles(LocalGraph(edges, blocks=blocks, room=room), network((), edges))


@pytest.mark.parametrize("blocks", [1, 3])
def test_repeated_edges_and_loops_are_no_triangles(blocks):
    edges = [(1, 2), (1, 2), (2, 1), (2, 3), (3, 1), (5, 6), (6, 6), (6, 7)]
    found = by_id(sg.triangle_count(LocalGraph(edges, blocks=blocks)))
    assert found == {1: 1, 2: 1, 3: 1, 5: 0, 6: 0, 7: 0}


def test_triangles_take_as_many_blocks_lists_at_once_as_fit():
    twin, supersteps = nx.gnp_random_graph(120, 0.3, 1), []
    for room in (0, 60_000, 1 << 30):
        graph = LocalGraph(list(twin.edges), blocks=8, room=room)
        assert by_id(sg.triangle_count(graph)) == nx.triangles(twin)
        supersteps.append(graph.last.supersteps)
    assert supersteps[0] == 8 + 5 > supersteps[1] > supersteps[2] + 1 == 6


@pytest.mark.usefixtures("meets_a_hub", "small_batches")
def test_cores():
    for graph, twin in itertools.chain(random_cases(), dense_cases()):
        assert by_id(sg.core_number(graph)) == nx.core_number(plain(twin))


@pytest.mark.usefixtures("meets_a_hub", "small_batches")
def test_cores_of_a_multigraph():
    for graph, twin in random_cases():
        expected, core = {}, 0
        while twin:
            id, degree = min(twin.degree, key=lambda pair: pair[1])
            expected[id] = core = max(core, degree)
            twin.remove_node(id)
        assert by_id(sg.core_number(graph, multigraph=True)) == expected


def test_cores_shrink_until_the_rest_fits_one_task():
    twin = nx.convert_node_labels_to_integers(nx.grid_2d_graph(30, 30))
    twin.add_edges_from(itertools.combinations(range(0, 900, 90), 2))
    twin.add_edges_from((n % 30, n) for n in range(900, 3000))
    ids, supersteps = np.random.default_rng(0).permutation(len(twin)).tolist(), []
    twin = nx.relabel_nodes(twin, dict(enumerate(ids)))
    for room in (0, 80 * len(twin) + 60_000):
        graph = LocalGraph(list(twin.edges), blocks=3, room=room)
        assert by_id(sg.core_number(graph)) == nx.core_number(twin)
        supersteps.append(graph.last.supersteps)
    assert 3 < supersteps[1] < supersteps[0] / 2


@pytest.mark.usefixtures("meets_a_hub")
def test_cores_where_chains_fall_in_every_round(monkeypatch):
    monkeypatch.setattr(sys.modules[sg.core_number.__module__], "CHAIN_ROUNDS", 1)
    test_cores()
    test_cores_of_a_multigraph()


def test_long_chains_with_scattered_ids_take_few_supersteps():
    twin = nx.lollipop_graph(4, 2000)
    nx.add_path(twin, [0, *range(3000, 4000), 1])
    nx.add_path(twin, [1000, *range(4000, 5000)])
    twin = nx.relabel_nodes(
        twin, dict(enumerate(np.random.default_rng(0).permutation(5000).tolist()))
    )
    graph = LocalGraph(list(twin.edges), blocks=3, room=0)
    assert by_id(sg.core_number(graph)) == nx.core_number(twin)
    assert graph.last.supersteps < 400


def test_a_chain_is_peeled_without_a_numpy_call_for_each_vertex(monkeypatch):
    monkeypatch.setattr(peeling, "_remove", None)
    chain = LocalGraph(list(itertools.pairwise(range(3000))), blocks=1)
    assert set(by_id(sg.core_number(chain)).values()) == {1}


def length(value):
    """Of the longest array among some messages."""
    if isinstance(value, tuple | list):
        return max(map(length, value))
    return len(value) if isinstance(value, np.ndarray) else 0


@pytest.mark.parametrize(
    ("algorithm", "at_hubs", "elsewhere"),
    [
        (sg.triangle_count, 2000, 1),
        (sg.clustering_coefficient, 2 / 2001, 1),
        (sg.core_number, 2, 2),
    ],
)
def test_no_task_holds_all_edges_of_a_hub(monkeypatch, algorithm, at_hubs, elsewhere):
    """Two hubs share all their neighbours, and are joined by as many parallel edges."""
    others, received, receive = range(2, 2002), [], Channels.receive

    def counted(channels, channel):
        inbox = receive(channels, channel)
        received.append(sum(map(length, inbox.values())))
        return inbox

    monkeypatch.setattr(Channels, "receive", counted)
    edges = [edge for id in others for edge in [(0, id), (id, 1), (0, 1)]]
    graph = LocalGraph(edges, directed=False, blocks=8, hubs=(0, 1), room=0)
    expected = dict.fromkeys((0, 1), at_hubs) | dict.fromkeys(others, elsewhere)
    assert by_id(algorithm(graph)) == pytest.approx(expected)
    stored = [len(each.hubs.edges.targets) + len(each.targets) for each in graph.adjacencies]
    assert max(stored) < 0.6 * len(others)
    assert 0 < max(received) < 0.6 * len(others)


@pytest.mark.parametrize("name", ["generated", "flights-airport.csv"])
@pytest.mark.usefixtures("by_reference")
def test_cores_and_strong_components_take_few_jobs(spark, request, name):
    if name == "generated":
        edges = list(nx.gnm_random_graph(300, 700, 1, directed=True).edges)
    else:
        path = request.getfixturevalue("public_data") / "real" / name
        edges = [tuple(line.split(",")[:2]) for line in path.read_text().splitlines()[1:]]
    twin = nx.DiGraph(edges)
    strong = {id: min(each) for each in nx.strongly_connected_components(twin) for id in each}

    def check(algorithm, expected):
        with sg.testing.graph(spark, edges, blocks=3) as graph:
            assert by_id(algorithm(graph)) == expected

    assert jobs_of(lambda: check(sg.core_number, nx.core_number(plain(twin)))) <= 40
    assert jobs_of(lambda: check(sg.strongly_connected_components, strong)) <= 40


@pytest.mark.usefixtures("meets_a_hub")
def test_the_independent_set_is_the_greedy_one_in_the_order_of_the_seed():
    for seed, (graph, twin) in enumerate(itertools.chain(random_cases(15), dense_cases())):
        ids, undirected, expected = sorted(twin), plain(twin), {}
        for position in np.argsort(neighbors.priorities(np.arange(len(ids)), len(ids), seed)):
            expected[ids[position]] = not any(map(expected.get, undirected[ids[position]]))
        assert by_id(sg.maximal_independent_set(graph, seed=seed)) == expected


def test_degrees():
    for graph, twin in random_cases(9):
        ways = (twin.in_degree, twin.out_degree) if graph.directed else (twin.degree,) * 2
        expected = {id: tuple(way[id] for way in (twin.degree, *ways)) for id in twin}
        assert by_id(sg.degrees(graph)) == expected
