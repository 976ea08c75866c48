import math
import random

import networkx as nx
import pytest

import sparkgraph as sg
from sparkgraph.algorithms.paths import path_bounds
from tests.algorithms.conftest import without_block_joins
from tests.graphs import LocalGraph, by_id, random_graph


@pytest.mark.connect
@pytest.mark.oldest
def test_distances_follow_the_edges(make_graph):
    graph = make_graph([("a", "b", 5), ("a", "c", 1), ("c", "b", 1)], ["z"])
    expected = {"a": (0, None), "c": (1, "a"), "b": (2, "c"), "z": (None, None)}
    assert by_id(sg.shortest_paths(graph, "a")) == expected


def best_paths(vertices, edges, sources):
    """Distances from NetworkX; then the tie rule, on the graph of the edges that are tight."""
    graph = nx.MultiDiGraph()
    graph.add_nodes_from(vertices)
    graph.add_weighted_edges_from([*edges, *(("start", source, 0) for source in sources)])
    distance = nx.single_source_bellman_ford_path_length(graph, "start")
    tight = nx.DiGraph(
        (a, b)
        for a, b, w in graph.edges(data="weight")
        if a in distance and distance[a] + w == distance[b]
    )
    hops = nx.single_source_shortest_path_length(tight, "start")
    paths = dict.fromkeys(vertices, (None, None))
    for id in set(distance) - {"start"}:
        before = min(other for other in tight.predecessors(id) if hops[other] == hops[id] - 1)
        paths[id] = distance[id], None if before == "start" else before
    return paths


@pytest.mark.oldest
@pytest.mark.parametrize("seed", range(60))
def test_agrees_with_networkx(seed, monkeypatch):
    monkeypatch.setattr(path_bounds, "SUPERSTEPS", (64, 1, 2)[seed % 3])
    vertices, edges = random_graph(seed, most=60)
    directed, sources = seed % 4 != 0, [edges[0][0], *vertices[: seed % 3]]
    if seed % 2:  # Potentials make weights negative and leave every cycle's length alone.
        edges = [(a, b, w + a % 7 - b % 7) for a, b, w in edges]
    graph = LocalGraph(edges, vertices, directed, blocks=1 + seed % 5)
    followed = edges if directed else edges + [(b, a, w) for a, b, w in edges]
    assert by_id(sg.shortest_paths(graph, sources)) == best_paths(vertices, followed, sources)
    by_hops = best_paths(vertices, [(a, b, 1) for a, b, _ in followed], sources)
    assert by_id(sg.breadth_first_search(graph, sources)) == by_hops


@pytest.mark.parametrize("seed", range(40))
def test_a_negative_cycle_is_an_error_only_if_it_is_reached(seed, monkeypatch):
    monkeypatch.setattr(path_bounds, "SUPERSTEPS", (64, 1)[seed % 2])
    vertices, edges = random_graph(seed, weights=[-2, 1, 2, 3])
    source, graph = edges[0][0], LocalGraph(edges, vertices)
    try:
        expected = best_paths(vertices, edges, [source])
    except nx.NetworkXUnbounded:
        with pytest.raises(sg.GraphError, match="negative cycle"):
            sg.shortest_paths(graph, source)
    else:
        assert by_id(sg.shortest_paths(graph, source)) == expected


@pytest.mark.oldest
@pytest.mark.parametrize(("blocks", "hubs"), [(2, ()), (3, (0, 100, 801))])
def test_bounds_spare_a_deep_search_work_and_change_no_path(blocks, hubs, hub_edges, monkeypatch):
    draw, cells = random.Random(1), range(40 * 40)
    ends = [(i, i + 1) for i in cells if i % 40 < 39] + [(i, i + 40) for i in cells[:-40]]
    edges = [(a, b, float(draw.choice([0, 1, 2, 9, 30]))) for a, b in ends + ends[::9]]
    expected, changes = best_paths(cells, edges + [(b, a, w) for a, b, w in edges], [0]), []
    for supersteps in (4, 10**6):
        monkeypatch.setattr(path_bounds, "SUPERSTEPS", supersteps)
        graph = LocalGraph(edges, directed=False, blocks=blocks, hubs=hubs)
        assert by_id(sg.shortest_paths(graph, 0)) == expected
        changes.append(sum(step.changed for step in graph.last.history))
    assert changes[0] < changes[1] / 2
    assert any(hub_edges) == bool(hubs)


@pytest.mark.oldest
@pytest.mark.parametrize("sources", [[0], [0, 77]])
def test_in_one_block_each_vertex_gets_its_distance_once(sources):
    draw, cells = random.Random(1), range(300)
    edges = [(a, b, float(draw.randrange(30))) for a in cells for b in draw.choices(cells, k=5)]
    graph, expected = LocalGraph(edges, blocks=1), best_paths(cells, edges, sources)
    assert by_id(sg.shortest_paths(graph, sources)) == expected
    reached = sum(before is not None for _, before in expected.values())
    assert sum(step.changed for step in graph.last.history) == reached


def test_a_negative_cycle_in_a_large_graph_shows_early():
    edges = [(0, 1, 1.0), (1, 2, 1.0), (2, 3, -3.0), (3, 1, 1.0)]
    with pytest.raises(
        sg.GraphError, match=r"(?s)negative cycle leads to vertex [123],.*superstep 7\."
    ):
        sg.shortest_paths(LocalGraph(edges, range(5000)), 0)


def test_the_run_ends_with_its_messages():
    graph = LocalGraph([(1, 2), (2, 3)])
    assert by_id(sg.shortest_paths(graph, 1)) == {1: (0, None), 2: (1, 1), 3: (2, 2)}
    assert graph.last.supersteps == 3


@without_block_joins
def test_no_cap_stops_a_long_path(make_graph):
    graph = make_graph([(i, i + 1) for i in range(1500)])
    assert by_id(sg.breadth_first_search(graph, 0))[1500] == (1500, 1499)


@pytest.mark.parametrize("make_graph", ["spark-1", "spark-3", "local-7"], indirect=True)
def test_bad_sources_and_weights_are_named(make_graph):
    with pytest.raises(sg.ArgumentError, match="source 4 is not a vertex"):
        sg.breadth_first_search(make_graph([(1, 2), (5, 6)]), [1, 4])
    with pytest.raises(sg.GraphError, match="from 2 to 3 has the weight null in column 'weight'"):
        sg.shortest_paths(make_graph([(1, 2, 1.0), (2, 3, None)]), 1)


@pytest.mark.parametrize("source", ["1", 1.5, None, True, 2**70, [1, "x"]])
def test_a_source_of_another_type_is_no_vertex(source):
    with pytest.raises(sg.ArgumentError, match="is not a vertex"):
        sg.shortest_paths(LocalGraph([(1, 2)]), source)


@pytest.mark.parametrize(("weight", "shown"), [(math.nan, "NaN"), (math.inf, "inf")])
def test_weights_must_be_finite(weight, shown):
    with pytest.raises(sg.GraphError, match=f"from 1 to 2 has the weight {shown}"):
        sg.shortest_paths(LocalGraph([(1, 2, weight)]), 1)


def test_it_asks_which_column_is_the_weight(spark):
    roads = spark.sql("SELECT 1 src, 2 dst, 7 road_id, 2.5 km, 'x' name")
    with sg.Graph.from_edges(roads) as graph:
        with pytest.raises(sg.ArgumentError, match="which of 'road_id', 'km'"):
            sg.shortest_paths(graph, 1)
        with pytest.raises(sg.ArgumentError, match="'name' is of type string"):
            sg.shortest_paths(graph, 1, weight="name")
        assert by_id(sg.shortest_paths(graph, 1, weight="KM")) == {1: (0, None), 2: (2.5, 1)}
