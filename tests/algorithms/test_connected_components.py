import itertools
import random

import networkx as nx
import pytest

import sparkgraph as sg
from sparkgraph.algorithms.components import connected_components
from tests.graphs import LocalGraph, by_id, random_graph


def test_components_are_named_by_their_smallest_id(make_graph):
    # "Aa" and "BB" have one Java hash code, and "01" is not "1".
    edges = [("b", "a"), ("1", "2"), ("Aa", "x"), ("BB", "y"), ("m", "n"), ("", "é")]
    found = by_id(sg.connected_components(make_graph(edges, ["01"])))
    assert found == {"01": "01"} | {end: min(edge) for edge in edges for end in edge}


def test_a_name_does_not_depend_on_other_components():
    alone = by_id(sg.connected_components(LocalGraph([("m", "n")])))
    among = by_id(sg.connected_components(LocalGraph([("m", "n"), ("a", "b")])))
    assert alone == {"m": "m", "n": "m"} == {id: among[id] for id in alone}


@pytest.mark.oldest
@pytest.mark.parametrize("seed", range(60))
def test_agrees_with_networkx(seed):
    vertices, edges = random_graph(seed, most=120)
    edges = edges * 3 if seed % 5 == 0 else edges[: len(vertices) * 3 // 4]
    oracle = nx.Graph([edge[:2] for edge in edges])
    oracle.add_nodes_from(vertices)
    expected = {id: min(group) for group in nx.connected_components(oracle) for id in group}
    graph = LocalGraph(edges, vertices, blocks=1 + seed % 12, room=0 if seed % 7 > 1 else 1 << 30)
    assert by_id(sg.connected_components(graph)) == expected


@pytest.mark.parametrize("order", ["rising", "shuffled", "folded"])
def test_rounds_do_not_grow_with_the_diameter(order, monkeypatch):
    # Without the first cut to a forest, as if every edge had come in a chunk of its own.
    monkeypatch.setattr(connected_components, "spanning_forest", None)
    path = list(range(20_000))
    if order == "shuffled":
        random.Random(0).shuffle(path)
    elif order == "folded":
        path = path[::2] + path[::-2]
    graph = LocalGraph(list(itertools.pairwise(path)), blocks=32, room=0)
    assert set(by_id(sg.connected_components(graph)).values()) == {0}
    assert graph.last.supersteps <= 36


@pytest.mark.parametrize("room", [1000, 100_000])
def test_forests_meet_only_if_their_links_fit_a_task(room):
    graph = LocalGraph([(n, n + 1) for n in range(99)], blocks=10, room=room)
    assert set(by_id(sg.connected_components(graph)).values()) == {0}
    assert (graph.last.supersteps == 4) == (room == 100_000)
