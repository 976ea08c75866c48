"""The programs behind Giraph's examples, with no JVM, against a model of Giraph and NetworkX."""

import networkx as nx
import numpy as np
import pytest

import sparkgraph as sg
from sparkgraph.jobs.giraph_examples import propagation, ranking, self_tests
from sparkgraph.jobs.giraph_examples.base import Setup
from tests.jobs import giraph_model as model

pytestmark = pytest.mark.oldest

RULES = pytest.mark.parametrize(
    ("limit", "create"), [(None, True), (None, False), (2, True), (3, True), (4, False)]
)


def triples(records):
    return [(id, dst, float(np.float32(w))) for id, _, edges in records for dst, w in edges]


def run(program, records, supersteps, columns=lambda id, value, edges: {"given": value}):
    """The values of the vertices that exist at the end."""
    edges = triples(records)
    unlisted = {dst: {"listed": False, **columns(dst, 0, [])} for _, dst, _ in edges}
    listed = {record[0]: {"listed": True, **columns(*record)} for record in records}
    result = sg.testing.run(program, edges, unlisted | listed, supersteps=supersteps)
    return {id: row.value for id, row in result.vertices.items() if row.exists}


@RULES
def test_shortest_paths(limit, create):
    records, setup = model.random_records(1), Setup({}, limit, create)
    for source, _, _ in records[::9]:
        found = run(propagation.ShortestPaths().program(setup, source), records, setup.updates())
        assert found == model.run(model.shortest_paths(source), records, (), limit, create)


@RULES
def test_components(limit, create):
    def columns(id, value, edges):
        first = min([value, *(target for target, _ in edges)])
        return {"first": first, "lowered": first < value}

    records = [(id, id, edges) for id, _, edges in model.random_records(2)]
    setup = Setup({}, limit, create)
    found = run(propagation.ConnectedComponents().program(setup), records, setup.updates(), columns)
    assert found == model.run(model.components, records, (), limit, create)


@RULES
def test_max(limit, create):
    records = [(id, int(99 * value) - 70, edges) for id, value, edges in model.random_records(5)]
    setup = Setup({}, limit, create)
    found = run(propagation.Max().program(setup), records, setup.updates())
    assert found == model.run(model.maximum, records, (), limit, create)


@RULES
def test_simple_pagerank(limit, create):
    records, setup = model.random_records(3), Setup({}, limit, create)
    found = run(ranking.SimplePageRank().program(setup), records, setup.updates(30))
    expected = model.run(model.pagerank, records, (), limit, create)
    assert found == pytest.approx(expected, rel=1e-13, abs=0)


def stochastic(records):
    """With each vertex's weights scaled to add up to 1."""
    return [
        (id, value, [(dst, weight / sum(w for _, w in edges)) for dst, weight in edges])
        for id, value, edges in records
    ]


def walk(records, sources, setup):
    walk = ranking.Walk.of(setup)
    return run(walk.program(sources), records, walk.supersteps)


@RULES
@pytest.mark.parametrize("sources", [None, [3, 40, 1000]])
def test_walks_superstep_by_superstep(limit, create, sources):
    records = stochastic(model.random_records(6))
    found = walk(records, sources, Setup({}, limit, create))
    expected = model.random_walk(records, sources, min(limit or 31, 31), create)
    assert found == pytest.approx(expected, rel=1e-12, abs=0)


@pytest.mark.parametrize("sources", [None, [3, 40]])
def test_walks_converge_to_pagerank(sources):
    records = stochastic(model.random_records(7))
    graph = nx.MultiDiGraph()
    graph.add_nodes_from(id for id, _, _ in records)
    graph.add_weighted_edges_from(triples(records))
    expected = nx.pagerank(
        graph,
        alpha=0.75,
        personalization=sources and dict.fromkeys(sources, 1),
        dangling=dict.fromkeys(graph, 1),
        weight=sources and "weight",
        tol=1e-12,
    )
    conf = {ranking.TELEPORTATION_KEY: "0.25f", ranking.SUPERSTEPS_KEY: "500"}
    assert walk(records, sources, Setup(conf)) == pytest.approx(expected, abs=1e-5)


def test_a_walk_on_vertices_without_edges():
    assert walk([(1, 0, []), (2, 0, [])], None, Setup()) == pytest.approx({1: 0.5, 2: 0.5})


@pytest.mark.parametrize(("limit", "total"), [(None, 32.5), (3, 1 + 1.5 + 2)])
def test_the_master_example(limit, total):
    program = self_tests.MasterExample().program(Setup())
    assert sg.testing.run(program, [(1, 2)], {1: 0.0}, supersteps=limit).vertices == {1: total}


def test_the_mutation_example_checks_itself():
    def run(setup):
        program = self_tests.MutationExample().program(setup)
        return sg.testing.run(program, [(1, 2, 0.5), (2, 9, 0.5)], {1: 1.0, 2: 2.0})

    result, copy = run(Setup()), self_tests.BY_MESSAGE
    assert result.vertices == {1: 1, 2: 2, copy + 1: 0, copy + 2: 0}
    assert (result.edges, result.supersteps) == ([(1, 2, 0.5), (2, 9, 0.5)], 13)
    with pytest.raises(sg.ProgramError, match=r"are \(2, 2\), not \(4, 2\)"):
        run(Setup(create_on_message=False))
