"""``sparkgraph.operators``: right on any blocks, and what a newcomer gets wrong is an error."""

import datetime
import itertools
import math
import threading
from collections import Counter

import networkx as nx
import numpy as np
import pytest

import sparkgraph as sg
from sparkgraph.engine import loop
from sparkgraph.operators import Algorithm, local
from tests.algorithms.conftest import random_cases
from tests.graphs import LocalGraph, by_id

pytestmark = pytest.mark.oldest

EDGES = [(10, 20, 1.0), (20, 30, 2.0), (30, 40, 3.0), (40, 10, 4.0)]


def rows(function, blocks=2, edges=EDGES, values=(), **options):
    result = sg.testing.run(Algorithm(function, **options), edges, values, blocks=blocks)
    return sorted(map(tuple, result.vertices))


def distances(g):
    weight = g.edge_column("weight")
    distance = np.where(changed := g.positions == 0, 0, np.inf)
    while g.iterate(changed):
        offer = g.send(np.minimum, g.dst, g.lookup(distance, g.src) + weight)
        changed = offer < distance
        distance[changed] = offer[changed]
    reached = np.isfinite(distance)
    return {"id": g.ids()[reached], "distance": distance[reached]}


@pytest.mark.usefixtures("meets_a_hub")
def test_shortest_paths_from_edge_columns():
    for graph, twin in random_cases(10):
        expected = nx.single_source_dijkstra_path_length(twin, min(twin))
        assert by_id(graph.run(Algorithm(distances)).vertices) == expected


@pytest.mark.usefixtures("meets_a_hub")
def test_values_that_only_masters_have_reach_mirrors_and_hubs():
    def algorithm(g):
        received = g.send(np.add, g.dst, True)
        at_dst, at_copy = g.lookup(received, g.dst), g.lookup(received, g.dst + 0)
        assert g.aggregate(np.logical_and, at_dst == at_copy) is True
        return {
            "from_even": g.edge_map(np.add, received, received % 2 == 0),
            "ahead": g.send(np.add, g.src, at_dst),
            "alike": g.reduce_by_key(np.add, received - 1, 1),
            "any": g.edge_map(np.logical_or, received),
            "edges": g.aggregate(np.add, received),
        }

    for graph, twin in random_cases(10):
        edges = [edge[:2] for edge in graph.edges]
        edges += [] if graph.directed else [edge[::-1] for edge in edges]
        got = Counter(b for _, b in edges)
        assert by_id(graph.run(Algorithm(algorithm)).vertices) == {
            v: (
                sum(got[a] for a, b in edges if b == v and got[a] % 2 == 0),
                sum(got[b] for a, b in edges if a == v),
                sum(got[other] == got[v] for other in twin),
                any(got[a] for a, b in edges if b == v),
                len(edges),
            )
            for v in twin
        }


@pytest.mark.parametrize("blocks", [1, 3, 6])
def test_arrays_change_in_place_as_in_numpy(blocks):
    def algorithm(g):
        changed = same = g.positions
        before, odd = changed.copy(), changed % 2 == 1
        changed += np.int64(10) * g.vertex_column("value")
        changed[odd] = -1
        odd &= np.isin(g.ids(), {40, 50})
        return {"same": same, "before": before.astype(int), "odd": odd, "fresh": g.positions * 1}

    assert rows(algorithm, blocks, values={10: 1, 20: 2, 30: 3, 40: 4}) == [
        (10, 10, 0, False, 0),
        (20, -1, 1, False, 1),
        (30, 32, 2, False, 2),
        (40, -1, 3, True, 3),
    ]


def test_texts_of_any_width_pass_between_blocks():
    spelt = local(lambda positions: np.array(["x" * (1 + 3 * n) for n in positions], str))
    found = rows(lambda g: {"to": g.lookup(spelt(g.positions), g.dst), "src": g.ids(g.src)}, 6)
    assert found == [("x", 40), ("x" * 4, 10), ("x" * 7, 20), ("x" * 10, 30)]


def test_a_local_function_sees_its_variables_as_they_were_at_the_call():
    def algorithm(g):
        total, step = g.full(0), [0]
        for step[0] in (1, 10, 100):
            total = local(lambda values: values + step[0])(total)
        return {"total": total}

    assert rows(algorithm) == [(id, 111) for id in (10, 20, 30, 40)]


def test_with_no_rows_an_aggregate_is_neutral():
    def algorithm(g):
        nothing = g.edge_column("weight")[g.src < 0]
        least, total = g.aggregate(np.minimum, nothing), g.aggregate(np.add, nothing)
        largest = g.edge_map(np.minimum, 1, g.full(False))
        return {"least": least, "total": total, "at the limit": largest - 1 + 1}

    assert rows(algorithm)[0] == (10, math.inf, 0, 2**63 - 1)


def in_place(values):
    values[:] = 0
    return values


def capturing(g):
    ones = g.full(1)
    return local(lambda values: values + ones)(ones)


def copies(g):
    return g.lookup_all(g.src, g.dst, at=g.dst)[1]


MISTAKES = {
    "Python cannot test": [
        lambda g: g.full(1) if g.positions > 0 else 0,
        lambda g: np.zeros(len(g.positions)),
        lambda g: max(g.positions, 1),
        lambda g: np.arange(4)[g.positions],
        lambda g: np.ma.masked_less(g.positions, 1),
    ],
    "only what treats each row by itself": [
        lambda g: g.full(1) / g.full(1).sum(),
        lambda g: np.cumsum(g.full(1)),
        lambda g: np.add.at(g.full(0), g.dst, 1),
        lambda g: np.where(g.full(True)),
        lambda g: g.full(1) @ g.full(1),
        lambda g: np.isin(g.positions, g.dst),
    ],
    "one of the vertices and one of the edges": [
        lambda g: g.full(1) + g.edge_column("weight"),
        lambda g: g.edge_map(np.add, g.edge_column("weight")),
        lambda g: local(lambda values, at: values[at])(g.full(1), g.dst),
    ],
    "name one mask": [lambda g: g.src[g.src > 0] + g.dst[g.src > 0]],
    "use g.lookup": [
        lambda g: g.full(1)[g.dst],
        lambda g: g.full(1)[g.positions],
        lambda g: g.full(1)[0],
    ],
    "use g.full": [
        lambda g: g.full(1) + np.ones(g.vertex_count),
        lambda g: np.ones(g.vertex_count),
        lambda g: g.edge_map(np.add, [1, 2, 3, 4]),
    ],
    "takes positions, not ids": [lambda g: g.send(np.add, g.ids(), 1), lambda g: g.ids(g.ids())],
    "4, which is the position of no vertex": [lambda g: g.lookup(g.full(1), g.positions + 1)],
    "must be positions, not values such as 0.0": [lambda g: g.ids(g.positions / 2)],
    "holds positions.*Return g.ids": [lambda g: g.edge_map(np.minimum, g.positions)],
    "must be a boolean array": [
        lambda g: g.iterate(g.full(1)),
        lambda g: g.edge_map(np.add, 1, g.positions),
    ],
    "overflows int64": [
        lambda g: g.edge_map(np.minimum, g.full(0), g.positions == 0) + 1,
        lambda g: g.full(2**40) * g.full(2**40),
    ],
    "an array of the vertices first": [lambda g: g.lookup(g.dst, g.positions)],
    "use g.ids": [lambda g: g.vertex_column("id"), lambda g: g.edge_column("dst")],
    "keys must be integers": [lambda g: g.reduce_by_key(np.add, g.full(0.5), 1)],
    "Only numbers and booleans": [lambda g: g.edge_map(np.minimum, g.full("a"))],
    "combine must be": [
        lambda g: g.edge_map("sum", 1),
        lambda g: g.aggregate(np.sum, g.full(1)),
        lambda g: g.send(np.subtract, g.dst, 1),
    ],
    "no column 'length'.*'weight'": [lambda g: g.edge_column("length")],
    "several blocks may hold copies": [copies, lambda g: g.aggregate(np.add, copies(g) * 2)],
    "cannot change its arguments": [lambda g: local(in_place)(g.full(1))],
    "not one of its own arguments": [capturing],
    "it uses g": [lambda g: local(lambda values: values + g.vertex_count)(g.full(1))],
    "cannot be pickled": [lambda g: local(lambda values, _: values)(g.full(1), threading.Lock())],
    "would depend on the blocks": [
        lambda g: local(lambda values: values / values.sum())(g.full(1)),
        lambda g: local(lambda values: np.arange(len(values)))(g.full(1)),
    ],
    "new_rows=True": [lambda g: local(lambda values: values[1:])(g.full(1))],
    r"local\(columns=2\)": [lambda g: local(lambda values: (values, values))(g.full(1))],
    "of one length": [lambda g: local(lambda a: (a, a[1:]), columns=2)(g.full(1))[0]],
    "must return NumPy arrays": [
        lambda g: local(lambda values: values.sum())(g.full(1)),
        lambda g: local(lambda values: None)(g.full(1)),
    ],
}


@pytest.mark.parametrize("words", MISTAKES)
def test_a_mistake_is_an_error_on_one_block_as_on_several(words):
    for mistake, blocks in itertools.product(MISTAKES[words], (1, 2)):
        with pytest.raises((sg.ProgramError, sg.ArgumentError), match=words):
            rows(lambda g, mistake=mistake: {"value": mistake(g)}, blocks)


@pytest.mark.parametrize("result", [lambda g: None, lambda g: g.full(1), lambda g: {1: g.full(1)}])
def test_the_result_must_be_columns_by_name(result):
    with pytest.raises(sg.ProgramError, match="must return a dict of lazy arrays"):
        rows(result)


def test_blocks_must_agree_on_a_type():
    halves = local(lambda positions: np.array([0.5 if n > 1 else 0 for n in positions]))
    with pytest.raises(sg.ProgramError, match="int64 in one block, and of float64 in another"):
        rows(lambda g: {"sum": g.edge_map(np.add, halves(g.positions))})


def test_an_error_in_a_block_names_the_line_that_asked():
    def algorithm(g):
        return {"value": g.full(1) + "a"}

    with pytest.raises(TypeError) as caught:
        rows(algorithm)
    line = algorithm.__code__.co_firstlineno + 1
    assert f"Asked for at line {line} of {__file__}." in caught.value.__notes__


def test_options_that_cannot_be_kept_are_refused():
    lock = threading.Lock()
    with pytest.raises(sg.ProgramError, match="cannot be pickled"):
        rows(lambda g: lock)
    with pytest.raises(sg.ArgumentError, match="merges parallel edges"):
        Algorithm(distances, simple=True, edge_columns=["weight"])
    with pytest.raises(sg.ArgumentError, match="Count the rounds"):
        sg.testing.run(Algorithm(distances), EDGES, supersteps=3)


def test_max_supersteps_ends_a_loop():
    def endless(g):
        while True:
            g.iterate(g.full(True))

    with pytest.raises(sg.NotConverged, match="had not returned after 5 supersteps"):
        sg.testing.run(Algorithm(endless), EDGES, max_supersteps=5)
    whole = sg.testing.run(Algorithm(distances), EDGES)
    enough = sg.testing.run(Algorithm(distances), EDGES, max_supersteps=whole.supersteps)
    assert enough.vertices == whole.vertices
    with pytest.raises(sg.NotConverged):
        sg.testing.run(Algorithm(distances), EDGES, max_supersteps=whole.supersteps - 1)


def pausing_at_every_round(function):
    graph, program = LocalGraph(EDGES), Algorithm(function)
    steps = graph.supersteps(program.kernel(graph.shape))
    rules = program.rules(supersteps=None, max_supersteps=None)
    progress = loop.begin(steps, rules)
    while not loop.iterate(steps, rules, progress, 0).done:
        pass
    return steps.finish().table().to_pydict()


def test_a_resumed_run_starts_from_the_same_variables():
    steps = [1, 10, 100]

    def popping(g):
        total = g.full(0)
        while g.iterate(len(steps)):
            total += steps.pop()
        return {"total": total}

    assert pausing_at_every_round(popping)["total"] == [111] * 4
    assert pausing_at_every_round(distances)["distance"] == [0, 1, 3, 6]


CALLS = itertools.count()


def wayward(g):
    total = g.full(0)
    for _ in range(next(CALLS)):
        total += 1
    g.iterate(total >= 0)
    return {"total": total}


def test_a_resumed_run_that_takes_another_course_is_an_error():
    with pytest.raises(sg.ProgramError, match="took another course in superstep 1"):
        pausing_at_every_round(wayward)


@pytest.mark.connect
def test_rows_have_ids_of_the_graphs_type(spark):
    a, b = (("x", datetime.datetime(2020, 1, day)) for day in (1, 2))
    kind = "struct<name: string, at: timestamp_ntz>"
    edges = spark.createDataFrame([(a, b, 2), (b, b, 3)], f"src {kind}, dst {kind}, n int")

    def turned(g):
        return {"id": g.edge_column("n"), "src": g.ids(g.dst), "dst": g.ids(g.src)}

    with sg.Graph.from_edges(edges) as graph:
        found = graph.run(Algorithm(turned)).vertices
        assert found.dtypes == [("id", "bigint"), *edges.dtypes[:2]]
        assert sorted(found.collect()) == [(2, b, a), (3, b, b)]
