"""Levels and cycles, without Spark."""

import itertools
import re
from datetime import date, datetime, timedelta
from decimal import Decimal

import networkx as nx
import pytest

import sparkgraph as sg
from sparkgraph.algorithms.paths import open_paths
from tests.algorithms.conftest import random_cases
from tests.graphs import LocalGraph, by_id, network

pytestmark = pytest.mark.oldest


@pytest.mark.usefixtures("meets_a_hub")
def test_levels():
    for graph, twin in random_cases():
        edges = [(min(a, b), max(a, b)) for a, b, _ in graph.edges if a != b]
        layers = nx.topological_generations(network(twin, edges))
        found = sg.topological_levels(LocalGraph(edges, list(twin), True, graph.blocks, graph.hubs))
        assert by_id(found) == {id: level for level, layer in enumerate(layers) for id in layer}


def test_levels_take_a_superstep_for_each_border_and_not_for_each_level():
    graph = LocalGraph([(n, n + 1) for n in range(299)], blocks=3)
    assert by_id(sg.topological_levels(graph)) == {n: n for n in range(300)}
    assert graph.last.supersteps == 5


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
@pytest.mark.parametrize("room", [60, open_paths.BATCH_VERTICES])
def test_cycles(monkeypatch, increasing, room):
    monkeypatch.setattr(open_paths, "BATCH_VERTICES", room)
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


def test_min_length_and_within_keep_what_a_filter_would():
    kept = 0
    for number, (graph, twin) in enumerate(random_cases(24, most=9)):
        edges = [(a, b, time) for time, (a, b, _) in enumerate(graph.edges)]
        local = LocalGraph(edges, list(twin), graph.directed, graph.blocks)
        least, span = 1 + number % 3, 3 + number % 8
        for rising in ({}, {"increasing": "weight"}):
            rows = sg.find_cycles(local, max_length=4, **rising).collect()
            rows = [row for row in rows if row.length >= least]
            if rising:
                rows = [row for row in rows if row.edges[-1].weight - row.edges[0].weight <= span]
                rising, kept = {**rising, "within": span}, kept + len(rows)
            found = sg.find_cycles(local, max_length=4, min_length=least, limit=len(rows), **rising)
            assert sorted(found.collect()) == sorted(rows)
    assert kept > 10


@pytest.mark.parametrize(
    ("first", "last", "span", "step"),
    [
        (-(2**63), 2**63 - 1, 2**64 - 1, 1),
        (2**60, 2**60 + 3, 3, 0.5),
        (0.5, 2.0, 1.5, 0.25),
        (Decimal("0.1"), Decimal("0.4"), 0.3, 0.01),
        (date(2024, 2, 28), date(2024, 3, 1), timedelta(days=2), timedelta(hours=1)),
        (
            datetime(2024, 1, 1),
            datetime(2024, 1, 1, 0, 5),
            timedelta(minutes=5),
            timedelta(0, 0, 1),
        ),
        ("2024-01-31 09:30+01:00", "2024-01-31 09:30Z", timedelta(hours=1), timedelta(seconds=1)),
    ],
)
def test_within_includes_its_bound(first, last, span, step):
    ring = LocalGraph([(1, 2, last), (2, 1, first)])
    for within, count in ((span, 1), (span - step, 0)):
        found = sg.find_cycles(ring, max_length=2, increasing="weight", within=within)
        assert len(found.collect()) == count


@pytest.mark.parametrize(
    ("time", "options", "message"),
    [
        (1, {"within": 1}, "within needs increasing"),
        (1, {"increasing": "weight", "within": timedelta(1)}, "a number of at least 0"),
        (date.min, {"increasing": "weight", "within": 1}, "must be a timedelta"),
        (1, {"min_length": 3}, "above max_length"),
    ],
)
def test_bad_bounds_of_cycles(time, options, message):
    with pytest.raises(sg.ArgumentError, match=message):
        sg.find_cycles(LocalGraph([(1, 1, time)]), max_length=2, **options)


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
