"""Distances to landmarks, without Spark."""

import random

import networkx as nx
import pytest

import sparkgraph as sg
from sparkgraph.algorithms.paths import sweep
from tests.algorithms.conftest import random_cases
from tests.graphs import LocalGraph, by_id, network

pytestmark = pytest.mark.oldest


@pytest.mark.parametrize(
    ("direction", "tuning"),
    [("to", {}), ("from", {"SHALLOW": 0}), ("to", {"WIDE": 0})],
    ids=["by rounds", "by Dijkstra", "with early exchanges"],
)
@pytest.mark.parametrize("weight", [None, "weight"])
@pytest.mark.usefixtures("meets_a_hub")
def test_landmarks(monkeypatch, direction, tuning, weight):
    for name, value in tuning.items():
        monkeypatch.setattr(sweep, name, value)
    for graph, twin in random_cases(10):
        landmarks = list(twin)[:3]
        walked = twin.reverse() if graph.directed and direction == "to" else twin
        lengths = {at: nx.shortest_path_length(walked, at, weight=weight) for at in landmarks}
        expected = {id: {at: far[id] for at, far in lengths.items() if id in far} for id in twin}
        found = sg.landmark_distances(graph, landmarks, weight=weight, direction=direction)
        assert by_id(found) == expected
    with pytest.raises(sg.ArgumentError, match="landmark 999 is not a vertex"):
        sg.landmark_distances(graph, [999])


@pytest.mark.parametrize(("blocks", "supersteps"), [(1, 2), (4, 6)])
def test_a_grid_in_row_order_takes_a_superstep_for_each_border(blocks, supersteps):
    grid = nx.convert_node_labels_to_integers(nx.grid_2d_graph(60, 10))
    graph = LocalGraph(list(grid.edges), directed=False, blocks=blocks)
    found = by_id(sg.landmark_distances(graph, [0, 599]))
    assert found == {id: {0: (far := id // 10 + id % 10), 599: 68 - far} for id in grid}
    assert graph.last.supersteps <= supersteps


def test_a_deep_graph_with_parallel_edges_and_zeros_has_the_sums_of_networkx():
    draw = random.Random(1)
    edges = [(a, a + n, draw.choice([0.0, 0.1, 0.7])) for a in range(200) for n in (1, 1, 2)]
    found = by_id(sg.landmark_distances(LocalGraph(edges), 0, weight="weight", direction="from"))
    expected = nx.shortest_path_length(network([], edges), 0, weight="weight")
    assert found == {id: {0: far} for id, far in expected.items()}
