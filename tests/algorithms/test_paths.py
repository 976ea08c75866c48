import itertools
import math
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest

import sparkgraph as sg
from sparkgraph.algorithms.paths import predecessors, relaxation, search
from tests.algorithms.conftest import random_cases, without_block_joins
from tests.graphs import LocalGraph, by_id, jobs_of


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


def followed(graph):
    return graph.edges + ([] if graph.directed else [(b, a, w) for a, b, w in graph.edges])


@pytest.fixture(params=["usual", "small steps", "dijkstra"])
def method(request, monkeypatch):
    """Makes tiny graphs take the turns that large and deep ones do."""
    if request.param == "small steps":
        monkeypatch.setattr(relaxation, "BATCH_EDGES", 2)
        monkeypatch.setattr(predecessors, "BATCH_EDGES", 2)
        monkeypatch.setattr(search, "BATCH_EDGES", 2)
        monkeypatch.setattr(search, "EDGES_PER_SUPERSTEP", 10)
        monkeypatch.setattr(search, "DEEP", 3)
    if request.param == "dijkstra":
        monkeypatch.setattr(relaxation, "SHALLOW", 1)


@pytest.fixture
def steps(monkeypatch):
    """Gets an entry for each batch of edges that is followed."""
    taken, follow = [], relaxation.Relaxation._follow
    monkeypatch.setattr(relaxation.Relaxation, "_follow", lambda *a: taken.append(1) or follow(*a))
    return taken


@pytest.mark.oldest
@pytest.mark.usefixtures("method", "meets_a_hub")
def test_agrees_with_networkx():
    for seed, (graph, twin) in enumerate(random_cases(14, most=60)):
        sources = [graph.edges[0][0], *list(twin)[: seed % 4]]
        by_hops = best_paths(twin, [(a, b, 1) for a, b, _ in followed(graph)], sources)
        assert by_id(sg.breadth_first_search(graph, sources)) == by_hops
        if graph.directed and seed % 4 < 2:  # Potentials leave every cycle's length alone.
            graph = replace(graph, edges=[(a, b, w + a % 7 - b % 7) for a, b, w in graph.edges])
        expected = best_paths(twin, followed(graph), sources)
        assert by_id(sg.shortest_paths(graph, sources)) == expected


@pytest.mark.usefixtures("meets_a_hub")
def test_a_negative_cycle_is_an_error_only_if_it_is_reached():
    for graph, twin in random_cases(35, weights=[-2, 1, 2, 3]):
        source = graph.edges[0][0]
        try:
            expected = best_paths(twin, followed(graph), [source])
        except nx.NetworkXUnbounded:
            with pytest.raises(sg.GraphError, match="negative cycle"):
                sg.shortest_paths(graph, source)
        else:
            assert by_id(sg.shortest_paths(graph, source)) == expected


@pytest.mark.parametrize(("blocks", "room"), [(1, 0), (4, 0), (4, 1 << 30)])
def test_a_negative_cycle_in_a_large_graph_shows_early(blocks, room, steps):
    edges = [(0, 1, 1.0), (1, 2000, 1.0), (2000, 4000, -3.0), (4000, 1, 1.0)]
    with pytest.raises(sg.GraphError, match=r"negative cycle leads to vertex (1|2000|4000),"):
        sg.shortest_paths(LocalGraph(edges, range(5000), blocks=blocks, room=room), 0)
    assert len(steps) < 12


def grid(side, weights, names=None):
    """Undirected edges, whose weights are drawn from some. Ids are in row order unless named."""
    cells = np.arange(side * side) if names is None else names
    cells = cells.reshape(side, side)
    ends = np.append(cells[:, :-1], cells[:-1]), np.append(cells[:, 1:], cells[1:])
    drawn = np.random.default_rng(side).choice(weights, len(ends[0]))
    return list(zip(*(each.tolist() for each in (*ends, drawn)), strict=True))


UNEQUAL = np.linspace(0.1, 1, 9973) ** 2


def test_sums_that_tie_by_rounding_give_the_same_paths_in_any_blocks():
    edges = grid(20, [0.1, 0.2, 0.3, 0.7])
    expected = best_paths(range(400), followed(LocalGraph(edges, directed=False)), [210])
    for blocks in (1, 2, 7):
        graph = LocalGraph(edges, directed=False, blocks=blocks, room=0)
        assert by_id(sg.shortest_paths(graph, 210)) == expected


@pytest.mark.parametrize("room", [0, 1 << 30])
@pytest.mark.parametrize("weights", [[1.0], UNEQUAL], ids=["equal", "random"])
def test_a_grid_in_row_order_takes_a_superstep_for_each_border(weights, room):
    side = 80
    graph = LocalGraph(grid(side, weights), directed=False, blocks=4, room=room)
    for source in (0, side * (side + 1) // 2, side * side // 4):
        sg.shortest_paths(graph, source)
        assert graph.last.supersteps <= 18
    sg.breadth_first_search(graph, 0)
    assert graph.last.supersteps <= 8


def test_what_keeps_changing_along_a_border_is_settled_in_one_task(monkeypatch):
    monkeypatch.setattr(search, "DEEP", 4)
    # Two rails, one in each block. The short way changes rails at every rung.
    edges = [(n, n + 100, 0.25) for n in range(40)]
    edges += [
        (n + rail, n + rail + 1, 1.0 + (n % 2 == bool(rail)))
        for n in range(39)
        for rail in (0, 100)
    ]
    far = [*range(-500, 0), *range(200, 700)]
    graph = LocalGraph(edges, far, directed=False, room=40_000)
    expected = best_paths([*far, *range(40), *range(100, 140)], followed(graph), [0])
    assert by_id(sg.shortest_paths(graph, 0)) == expected
    assert graph.last.supersteps < 20


@pytest.mark.usefixtures("by_reference")
@pytest.mark.parametrize(("find", "most"), [(sg.breadth_first_search, 30), (sg.shortest_paths, 50)])
def test_a_grid_in_four_blocks_takes_few_jobs(spark, find, most):
    edges = spark.createDataFrame(grid(30, [1.0, 2.0, 3.0]), "src long, dst long, weight double")

    def work():
        settings = sg.Settings(blocks=4)
        with sg.Graph.from_edges(edges, directed=False, settings=settings) as graph:
            assert len(find(graph, 465).collect()) == 900

    assert jobs_of(work) <= most


@pytest.mark.oldest
@pytest.mark.parametrize("hubs", [(), (0, 100, 801)])
def test_a_deep_search_with_scattered_ids_ends_in_one_task(hubs, monkeypatch):
    monkeypatch.setattr(search, "EDGES_PER_SUPERSTEP", 1000)
    edges = grid(30, [0.0, 1.0, 2.0, 9.0], np.random.default_rng(1).permutation(900))
    graph = LocalGraph(edges, directed=False, blocks=3, hubs=hubs)
    assert by_id(sg.shortest_paths(graph, 0)) == best_paths(range(900), followed(graph), [0])
    assert graph.last.supersteps <= 20


def test_a_long_chain_takes_no_step_for_each_vertex(steps):
    graph = LocalGraph([(n, n + 1, 2.0) for n in range(3000)], blocks=1)
    assert by_id(sg.shortest_paths(graph, 0))[3000] == (6000, 2999)
    assert len(steps) < 50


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


@pytest.mark.usefixtures("meets_a_hub")
def test_a_search_ends_at_max_depth():
    for number, (graph, twin) in enumerate(random_cases()):
        source, most = graph.edges[0][0], number % 4
        whole = by_id(sg.breadth_first_search(graph, source))
        near = nx.single_source_shortest_path_length(twin, source, most)
        found = by_id(sg.breadth_first_search(graph, source, max_depth=most))
        assert found == {id: whole[id] if id in near else (None, None) for id in twin}
    ids = np.random.default_rng(0).permutation(300).tolist()
    chain = list(itertools.pairwise(ids))
    for blocks, room, most in ((1, 0, 100), (3, 1 << 30, 100), (3, 0, 3)):
        graph = LocalGraph(chain, blocks=blocks, room=room)
        found = by_id(sg.breadth_first_search(graph, ids[0], max_depth=most))
        assert [found[id][0] for id in ids] == [*range(most + 1), *[None] * (299 - most)]
        assert graph.last.supersteps < 10
