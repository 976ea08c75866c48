"""Supersteps, messages, mutation and the master, on cases whose answers were worked out by hand."""

from functools import partial

import pytest

import sparkgraph as sg
from sparkgraph.giraph import Edge, LongSumAggregator, SumMessageCombiner
from tests.programs.computations.helpers import computation, master, voting

PAIR, PAIR_VALUES = [(1, 2), (2, 1)], {1: 10, 2: 20}


@pytest.fixture(params=[1, 3])
def run(request):
    def run(compute, edges, values=(), supersteps=None, **options):
        program = sg.VertexCentric(compute, initial=0, **options)
        return sg.testing.run(program, edges, values, blocks=request.param, supersteps=supersteps)

    return run


def halt_in(self, vertex, *supersteps):
    if self.get_superstep() in supersteps:
        vertex.vote_to_halt()


def is_first(self, vertex):
    return (self.get_superstep(), vertex.id) == (0, 1)


def test_supersteps_count_from_zero(run):
    @computation
    def record(self, vertex, messages):
        vertex.get_value().append(self.get_superstep())
        halt_in(self, vertex, 2)

    whole, cut = run(record, [], {1: []}), run(record, [], {1: []}, supersteps=2)
    assert (whole.vertices, whole.supersteps, whole.converged) == ({1: [0, 1, 2]}, 3, True)
    assert (cut.vertices, cut.supersteps, cut.converged) == ({1: [0, 1]}, 2, False)
    assert [step.number for step in whole.history] == [0, 1, 2]


def test_a_message_wakes_a_vertex_until_it_votes_again(run):
    @computation
    def count(self, vertex, messages):
        vertex.set_value(vertex.get_value() + 1)
        if is_first(self, vertex):
            self.send_message(2, None)
        halt_in(self, vertex, 0, 3)

    result = run(count, [], [1, 2])
    assert (result.vertices, result.supersteps) == ({1: 1, 2: 4}, 4)
    assert [step.changed for step in result.history] == [2, 1, 1, 1]


@pytest.mark.parametrize(
    ("combiner", "received"),
    [(None, [5, 5, 7]), (SumMessageCombiner, [17]), (sg.Sum(), [17]), (max, [7])],
)
def test_each_edge_carries_a_message_and_a_combiner_leaves_one(run, combiner, received):
    calls = []

    @voting
    def send(self, vertex, messages):
        calls.append((vertex.id, sorted(messages)))
        if self.get_superstep() == 0:
            self.send_message_to_all_edges(vertex, vertex.value)

    run(send, [(1, 2), (1, 2), (2, 2)], {1: 5, 2: 7}, combiner=combiner)
    assert calls == [(1, []), (2, []), (2, received)]


@pytest.mark.parametrize(("create", "vertices"), [(True, {1: 0, 9: 7}), (False, {1: 0})])
def test_a_message_creates_its_target(run, create, vertices):
    @voting
    def add(self, vertex, messages):
        vertex.value += sum(messages)
        if is_first(self, vertex):
            self.send_message(9, 7)

    result = run(add, [], [1], create_on_message=create)
    assert (result.vertices, result.supersteps) == (vertices, 2)


@pytest.mark.parametrize(("create", "vertices"), [(True, {1: 10, 2: 7}), (False, {1: 10})])
def test_a_message_brings_a_removed_vertex_back_empty(run, create, vertices):
    @voting
    def add(self, vertex, messages):
        vertex.value += sum(messages)
        if is_first(self, vertex):
            self.remove_vertex_request(2)
            self.send_message(2, 7)

    result = run(add, PAIR, PAIR_VALUES, create_on_message=create)
    assert (result.vertices, result.edges) == (vertices, [(1, 2)])


def test_the_last_supersteps_requests_are_dropped(run):
    result = run(voting(lambda self, *_: self.remove_vertex_request(2)), PAIR, PAIR_VALUES)
    assert (result.vertices, result.edges, result.supersteps) == (PAIR_VALUES, PAIR, 1)


def test_requests_act_by_kind_and_not_by_call(run, caplog):
    @computation
    def ask(self, vertex, messages):
        if is_first(self, vertex):
            self.add_edge_request(2, Edge(3))
            self.add_vertex_request(2, 99, [Edge(1)])
            self.remove_edges_request(2, 1)
            self.remove_vertex_request(2)
            self.add_vertex_request(1, 55)
        halt_in(self, vertex, 1)

    result = run(ask, PAIR, PAIR_VALUES)
    assert (result.vertices, result.edges) == ({1: 10, 2: 99}, [(1, 2), (2, 1), (2, 3)])
    assert "requests to add a vertex that existed: 1" in caplog.text


def test_an_added_edge_creates_its_source_and_wakes_nobody_else(run):
    @computation
    def count(self, vertex, messages):
        vertex.value += 1
        if is_first(self, vertex):
            self.add_edge_request(2, Edge(2))
            self.add_edge_request(5, Edge(1))
        else:
            vertex.vote_to_halt()

    result = run(count, PAIR, PAIR_VALUES, create_on_message=False)
    assert result.vertices == {1: 12, 2: 21, 5: 1}
    assert result.edges == [(1, 2), (2, 1), (2, 2), (5, 1)]


def test_the_counts_are_those_that_the_superstep_before_ended_with(run):
    seen, by_master = {}, {}

    def note(where, self):
        where[self.get_superstep()] = self.get_total_num_vertices(), self.get_total_num_edges()

    @computation
    def edit(self, vertex, messages):
        note(seen, self)
        if is_first(self, vertex):
            vertex.remove_edges(2)
            assert vertex.get_num_edges() == 0
            self.add_vertex_request(3, 0)
        halt_in(self, vertex, 2)

    run(edit, [(1, 2), *PAIR], master=master(lambda self: note(by_master, self)))
    assert seen == {0: (2, 3), 1: (2, 1), 2: (3, 1)}
    assert by_master == seen | {3: (3, 1)}


@pytest.mark.parametrize(
    ("sets", "read", "final"),
    [(False, [(0, 0), (3, 3), (3, 6)], (3, 9)), (True, [(0, 0), (100, 100), (3, 103)], (3, 106))],
)
def test_regular_and_persistent_aggregators(run, sets, read, final):
    def both(self):
        return self.get_aggregated_value("r"), self.get_aggregated_value("p")

    def initialize(self):
        self.seen = []
        self.register_aggregator("r", LongSumAggregator)
        self.register_persistent_aggregator("p", sg.Sum())
        assert not self.register_aggregator("p", sg.Max())

    def steer(self):
        if sets and self.get_superstep() == 1:
            self.set_aggregated_value("r", 100)
            self.set_aggregated_value("p", 100)
        self.seen.append(both(self))

    @computation
    def add(self, vertex, messages):
        self.aggregate("r", 1)
        self.aggregate("p", 1)
        vertex.value.append(both(self))
        halt_in(self, vertex, 2)

    result = run(add, [], {1: [], 2: [], 3: []}, master=master(steer, initialize))
    assert result.vertices == {1: read, 2: read, 3: read}
    assert result.master.seen == [(0, 0), (3, 3), (3, final[1] - 3), final]
    assert result.aggregates == dict(zip("rp", final, strict=True))


def test_a_broadcast_and_a_reducer_last_one_superstep(run):
    reduced = []

    def steer(self):
        reduced.append(self.get_reduced("ids"))
        if self.get_superstep() == 0:
            self.broadcast("b", 4)
            self.register_reducer("ids", sg.Sum(), 10)

    @computation
    def read(self, vertex, messages):
        vertex.value.append(self.get_broadcast("b"))
        if self.get_superstep() == 0:
            self.reduce("ids", vertex.id)
        halt_in(self, vertex, 1)

    result = run(read, [], {1: [], 2: [], 3: []}, master=master(steer))
    assert result.vertices == {n: [4, None] for n in (1, 2, 3)}
    assert reduced == [None, 16, None]


def test_the_master_switches_the_computation_and_the_combiner_and_halts(run):
    received = []

    def step(change, self, vertex, messages):
        received.append(sorted(messages))
        vertex.value = change(vertex.value)
        self.send_message(1, 2)
        self.send_message(1, 3)

    add = computation(lambda *call: step(partial(int.__add__, 1), *call))
    multiply = computation(lambda *call: step(partial(int.__mul__, 10), *call))

    def steer(self):
        if self.get_superstep() == 1:
            assert (self.get_computation(), self.get_message_combiner()) == (add, None)
            self.set_computation(multiply)
            self.set_message_combiner(SumMessageCombiner)
        if self.get_superstep() == 3:
            self.halt_computation()

    result = run(add, [], {1: 1}, master=master(steer))
    assert (result.vertices, result.supersteps, result.converged) == ({1: 200}, 3, True)
    assert received == [[], [2, 3], [5]]


class TwoCore(sg.Computation):
    def compute(self, vertex, messages):
        for gone in messages:
            vertex.remove_edges(gone)
        if vertex.get_num_edges() < 2:
            self.send_message_to_all_edges(vertex, vertex.id)
            self.remove_vertex_request(vertex.id)
        vertex.vote_to_halt()


TRIANGLE = [(1, 2), (1, 3), (2, 1), (2, 3), (3, 1), (3, 2)]
WITH_TAIL = [*TRIANGLE, (3, 4), (4, 3), (4, 5), (5, 4)]


def test_peeling_leaves_the_triangle(run):
    result = run(TwoCore, WITH_TAIL)
    assert (list(result.vertices), result.edges, result.supersteps) == ([1, 2, 3], TRIANGLE, 3)


@pytest.mark.parametrize(("create", "vertices"), [(True, {1: 0, 2: 0}), (False, {})])
def test_peeled_neighbours_recreate_each_other(run, create, vertices):
    result = run(TwoCore, PAIR, PAIR_VALUES, create_on_message=create)
    assert (result.vertices, result.edges, result.supersteps) == (vertices, [], 2)
