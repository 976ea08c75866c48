"""Landmarks, repaired shortest paths, levels and cycles, without Spark."""

import itertools
import random
import re

import networkx as nx
import pytest

import sparkgraph as sg
from sparkgraph.algorithms.paths import find_cycles
from sparkgraph.algorithms.paths.repair_shortest_paths import Repair
from sparkgraph.algorithms.weights import ANY, Weights
from sparkgraph.programs.sources import Sources
from sparkgraph.programs.stages.program import Staged
from tests.algorithms.conftest import random_cases
from tests.graphs import LocalGraph, by_id, network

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


def repaired(edges, vertices, source, old, directed=True, blocks=3, hubs=()):
    """Runs the stages on vertex columns. A lone vertex gives each column its type."""
    given = {id: dict(zip(("distance", "predecessor"), old.get(id, ()))) for id in vertices}  # noqa: B905
    graph = LocalGraph(
        edges, given | {-99: {"distance": 0.0, "predecessor": -99}}, directed, blocks, hubs
    )
    stages = Repair(Sources.of(source, graph.id_type), Weights("weight", ANY), directed)
    result = graph.run(Staged(stages))
    return {id: each for id, each in by_id(result.vertices).items() if id != -99}, result


@pytest.mark.usefixtures("meets_a_hub")
def test_a_repaired_result_equals_a_fresh_one():
    for seed, (graph, twin) in enumerate(random_cases(80)):
        draw, vertices = random.Random(seed), list(twin)
        old = by_id(sg.shortest_paths(graph, vertices[:2]))
        edges = [edge for edge in graph.edges if draw.random() < 0.85]
        edges += [(*draw.choices(vertices, k=2), float(draw.randrange(4))) for _ in range(3)]
        if seed % 4 == 0:
            old = {id: (float(draw.randrange(3)), draw.choice(vertices)) for id in vertices}
        fresh = sg.shortest_paths(LocalGraph(edges, vertices, graph.directed), vertices[:2])
        found, _ = repaired(
            edges, vertices, vertices[:2], old, graph.directed, graph.blocks, graph.hubs
        )
        assert found == by_id(fresh)


def test_a_repair_takes_supersteps_only_for_what_changed():
    road = [(n, n + 1, 1.0) for n in range(1000)]
    old = by_id(sg.shortest_paths(LocalGraph(road), 0))
    found, result = repaired([*road[:-2], (998, 999, 5.0), (990, 1000, -1.0)], range(1001), 0, old)
    assert found == old | {999: (1003.0, 998), 1000: (989.0, 990)}
    assert result.supersteps < 40
    with pytest.raises(sg.GraphError, match="negative cycle leads to vertex"):
        repaired([*road, (7, 5, -3.0)], range(1001), 0, old)


def test_levels():
    for graph, twin in random_cases():
        edges = [(min(a, b), max(a, b)) for a, b, _ in graph.edges if a != b]
        layers = nx.topological_generations(network(twin, edges))
        found = sg.topological_levels(LocalGraph(edges, list(twin), blocks=graph.blocks))
        assert by_id(found) == {id: level for level, layer in enumerate(layers) for id in layer}


@pytest.mark.usefixtures("meets_a_hub")
def test_a_cycle_in_a_hierarchy_is_shown():
    shown = 0
    for graph, twin in random_cases():
        if graph.directed and not nx.is_directed_acyclic_graph(twin):
            with pytest.raises(sg.GraphError, match="form a cycle") as raised:
                sg.topological_levels(graph)
            ids = [int(id) for id in re.search(r": (.*?)\. ", str(raised.value))[1].split(" -> ")]
            assert ids[0] == ids[-1]
            assert len(set(ids)) == len(ids) - 1
            assert nx.is_path(twin, ids)
            shown += 1
    assert shown > 5
    with pytest.raises(sg.GraphError, match=r"length 500: 0 -> 1 -> .* 30 -> \.\.\. -> 0\."):
        sg.topological_levels(LocalGraph([(n, (n + 1) % 500) for n in range(500)], blocks=3))
    with pytest.raises(sg.ArgumentError, match="directed=True"):
        sg.topological_levels(LocalGraph([(1, 2)], directed=False))


def cycles_of(twin, longest):
    """Each cycle as a list of its edges' weights, from NetworkX's cycles of vertices."""
    found = set()
    for ids in nx.simple_cycles(twin, longest):
        steps = [twin[a][b].values() for a, b in zip(ids, ids[1:] + ids[:1], strict=True)]
        for edges in itertools.product(*steps):
            if len({edge["weight"] for edge in edges}) == len(ids):
                found.add(tuple(edge["weight"] for edge in edges))
    return found


@pytest.mark.parametrize("increasing", [None, "weight"])
@pytest.mark.parametrize("room", [60, find_cycles.BATCH_VERTICES])
def test_cycles(monkeypatch, increasing, room):
    monkeypatch.setattr(find_cycles, "BATCH_VERTICES", room)
    for number, (graph, twin) in enumerate(random_cases(24, most=9)):
        edges = [(a, b, time) for time, (a, b, _) in enumerate(graph.edges)]
        twin, longest = network(twin, edges, graph.directed), 1 + number % 7
        expected = cycles_of(twin, longest)
        if increasing:
            ways = (1,) if graph.directed else (1, -1)
            turned = {
                c[::w][i:] + c[::w][:i] for c in expected for w in ways for i in range(len(c))
            }
            expected = {cycle for cycle in turned if list(cycle) == sorted(cycle)}
        local = LocalGraph(edges, list(twin), graph.directed, graph.blocks)
        rows = sg.find_cycles(local, max_length=longest, increasing=increasing).collect()
        found = [tuple(edge.weight for edge in row.edges) for row in rows]
        assert sorted(map(sorted, found)) == sorted(map(list, {tuple(sorted(c)) for c in expected}))
        for (length, ids, steps), times in zip(rows, found, strict=True):
            assert length == len(ids) == len(set(ids))
            assert list(times) == sorted(times) if increasing else ids[0] == min(ids)
            for a, b, step in zip(ids, ids[1:] + ids[:1], steps, strict=True):
                assert tuple(step) == edges[step.weight]
                assert step[:2] == (a, b) or (not graph.directed and step[:2] == (b, a))


@pytest.mark.parametrize("blocks", [1, 3])
def test_cycles_are_never_cut_short(blocks):
    graph = LocalGraph(list(itertools.permutations(range(4), 2)), blocks=blocks)
    assert len(sg.find_cycles(graph, max_length=4, limit=20).collect()) == 20
    with pytest.raises(sg.GraphError, match="more than 19 cycles of up to 4 edges"):
        sg.find_cycles(graph, max_length=4, limit=19)


def test_equal_times_do_not_rise_and_missing_ones_are_named():
    same = LocalGraph([(1, 2, "May"), (2, 1, "May")])
    assert sg.find_cycles(same, max_length=2, increasing="weight").collect() == []
    with pytest.raises(sg.GraphError, match="from 2 to 1 has no value in column 'weight'"):
        sg.find_cycles(LocalGraph([(1, 2, 1), (2, 1, None)]), max_length=2, increasing="weight")
