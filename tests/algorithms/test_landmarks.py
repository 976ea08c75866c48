"""Landmarks, repaired shortest paths, levels and cycles, without Spark."""

import networkx as nx
import pytest

import sparkgraph as sg
from tests.algorithms.conftest import random_cases
from tests.graphs import by_id

pytestmark = pytest.mark.oldest


@pytest.mark.parametrize("direction", ["to", "from"])
@pytest.mark.parametrize("weight", [None, "weight"])
@pytest.mark.usefixtures("meets_a_hub")
def test_landmarks(direction, weight):
    for graph, twin in random_cases(15):
        landmarks = list(twin)[:3]
        walked = twin.reverse() if graph.directed and direction == "to" else twin
        lengths = {at: nx.shortest_path_length(walked, at, weight=weight) for at in landmarks}
        expected = {id: {at: far[id] for at, far in lengths.items() if id in far} for id in twin}
        found = sg.landmark_distances(graph, landmarks, weight=weight, direction=direction)
        assert by_id(found) == expected
    with pytest.raises(sg.ArgumentError, match="landmark 999 is not a vertex"):
        sg.landmark_distances(graph, [999])
