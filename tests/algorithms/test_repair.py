"""Repaired shortest paths, without Spark."""

import itertools
import random

import pytest

import sparkgraph as sg
from sparkgraph.algorithms.paths.repair_shortest_paths import repair
from sparkgraph.algorithms.sums import Whole
from sparkgraph.algorithms.weights import ANY
from sparkgraph.programs.sources import Sources
from tests.algorithms.conftest import random_cases
from tests.graphs import LocalGraph, by_id

pytestmark = pytest.mark.oldest


def repaired(edges, vertices, source, old, directed=True, blocks=3, hubs=(), room=0):
    """Runs the program on vertex columns. A lone vertex gives each column its type."""
    given = {id: dict(zip(("distance", "predecessor"), old.get(id, ()))) for id in vertices}  # noqa: B905
    graph = LocalGraph(
        edges, given | {-99: {"distance": 0.0, "predecessor": -99}}, directed, blocks, hubs, room
    )
    result = graph.run(repair(Sources.of(source, graph.id_type), Whole("weight", ANY), directed))
    return {id: each for id, each in by_id(result.vertices).items() if id != -99}, result


@pytest.mark.usefixtures("meets_a_hub")
def test_a_repaired_result_equals_a_fresh_one():
    for seed, (graph, twin) in enumerate(random_cases(21)):
        draw, vertices = random.Random(seed), list(twin)
        old = by_id(sg.shortest_paths(graph, vertices[:2]))
        edges = [edge for edge in graph.edges if draw.random() < 0.85]
        edges += [(*draw.choices(vertices, k=2), float(draw.randrange(4))) for _ in range(3)]
        if seed % 4 == 0:
            old = {id: (float(draw.randrange(3)), draw.choice(vertices)) for id in vertices}
        fresh = sg.shortest_paths(LocalGraph(edges, vertices, graph.directed), vertices[:2])
        found, _ = repaired(
            edges, vertices, vertices[:2], old, graph.directed, graph.blocks, graph.hubs, graph.room
        )
        assert found == by_id(fresh)


@pytest.mark.parametrize(("room", "copies", "most"), [(0, 1, 40), (0, 2, 70), (1 << 30, 2, 25)])
def test_a_repair_takes_supersteps_only_for_what_changed(room, copies, most):
    """Nearly every edge leads to another block. With parallel edges, paths tie."""
    ids = [n * 389 % 1001 for n in range(1001)]
    road = [(a, b, 1.0) for a, b in itertools.pairwise(ids)]
    old = by_id(sg.shortest_paths(LocalGraph(road), 0))
    changed = [*road[:-2], (ids[998], ids[999], 5.0), (ids[990], ids[1000], -1.0)]
    found, result = repaired(changed * copies, ids, 0, old, room=room)
    assert found == old | {ids[999]: (1003.0, ids[998]), ids[1000]: (989.0, ids[990])}
    assert result.supersteps < most
    with pytest.raises(sg.GraphError, match="negative cycle leads to vertex"):
        repaired([*road, (ids[997], ids[995], -3.0)], ids, 0, old, room=room)
