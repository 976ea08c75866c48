"""Landmarks, repaired shortest paths, levels and cycles, without Spark."""

import random

import pytest

import sparkgraph as sg
from sparkgraph.algorithms.paths.repair_shortest_paths import Repair
from sparkgraph.algorithms.weights import ANY, Weights
from sparkgraph.programs.sources import Sources
from sparkgraph.programs.stages.program import Staged
from tests.algorithms.conftest import random_cases
from tests.graphs import LocalGraph, by_id

pytestmark = pytest.mark.oldest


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
