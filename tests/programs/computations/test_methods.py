"""Edges, copies, hooks, combiners and aggregators, and the errors for their misuse."""

import math
import sys
import threading
from dataclasses import dataclass, field

import pytest

import sparkgraph as sg
from sparkgraph import giraph
from sparkgraph.giraph import Edge
from tests.programs.computations.helpers import computation, master, through_rows, voting

STAR = [(1, 2, 5), (1, 3, 6), (1, 2, 7)]
CHAIN = [(1, 2), (2, 3), (3, 4)]


def run(compute, edges=CHAIN, values=(), *, blocks=2, supersteps=None, **options):
    program = sg.VertexCentric(compute, **{"initial": 0} | options)
    return sg.testing.run(program, edges, values, blocks=blocks, supersteps=supersteps)


def at_first(function):
    """Calls ``function(self, vertex)`` for vertex 1 in superstep 0."""
    return voting(lambda self, v, _: (self.get_superstep(), v.id) == (0, 1) and function(self, v))


def test_reading_edges():
    def read(self, vertex):
        edges = [(each.get_target_vertex_id(), each.get_value()) for each in vertex.get_edges()]
        looked_up = vertex.get_edge_value(2), vertex.get_edge_value(9)
        vertex.value = edges, looked_up, vertex.get_all_edge_values(2)

    result = run(at_first(read), STAR, edge_value="weight")
    assert result.vertices[1] == ([(2, 5), (3, 6), (2, 7)], (5, None), [5, 7])
    assert result.edges == STAR


def test_mutable_edges_are_set_and_removed_one_by_one():
    def edit(self, vertex):
        for edge in (edges := vertex.get_mutable_edges()):
            if edge.get_value() == 5:
                edges.remove()
            elif edge.target == 3:
                edge.value += 10
                vertex.add_edge((4, 0))
        vertex.value = vertex.get_num_edges(), vertex.get_edge_value(2)

    result = run(at_first(edit), STAR, edge_value="weight")
    assert (result.vertices[1], result.edges) == ((3, 7), [(1, 3, 16), (1, 2, 7), (1, 4, 0)])


def test_sending_uses_the_edges_and_the_message_of_that_moment():
    @voting
    def send(self, vertex, messages):
        vertex.value = sorted(messages)
        for message in messages:
            message.append(vertex.id)
        if (self.get_superstep(), vertex.id) == (0, 1):
            self.send_message_to_all_edges(vertex, message := ["old"])
            vertex.set_edges([Edge(3), Edge(4)])
            message[0] = "new"
            self.send_message_to_all_edges(vertex, message)
            self.send_message_to_multiple_edges(iter([2, 2]), message)

    assert run(send, [(1, 2), (1, 3)]).vertices == {
        1: [],
        2: [["new", 2], ["new", 2], ["old", 2]],
        3: [["new", 3], ["old", 3]],
        4: [["new", 4]],
    }


def test_a_vote_can_be_taken_back():
    @computation
    def waver(self, vertex, messages):
        vertex.vote_to_halt()
        if self.get_superstep() == 0:
            vertex.wake_up()
        vertex.value.append(vertex.is_halted())

    assert run(waver, [], {1: []}).vertices == {1: [False, True]}


def test_no_two_vertices_share_a_value_and_the_given_ones_stay():
    given, shared = {1: [], 2: [], 3: []}, ["set"]

    @computation
    def grow(self, vertex, messages):
        if self.get_superstep() == 0:
            vertex.value.append("changed")
            vertex.value = shared
            self.send_message(vertex.id + 10, None)
        else:
            vertex.value.append(vertex.id)

    result = run(grow, [], given, blocks=1, supersteps=2, default_value=["made"])
    assert result.vertices == {n: ["set" if n < 10 else "made", n] for n in (1, 2, 3, 11, 12, 13)}
    assert given == {1: [], 2: [], 3: []}


@pytest.mark.parametrize(
    ("value", "options", "created"),
    [
        (1.5, {}, 0.0),
        (True, {}, False),
        ("a", {}, ""),
        (1, {"default_value": set}, set()),
        (1, {"value_type": "string"}, "0"),
    ],
)
def test_the_value_of_a_created_vertex(value, options, created):
    found = run(at_first(lambda self, _: self.send_message(2, 0)), [], {1: value}, **options)
    assert (found.vertices[2], type(found.vertices[2])) == (created, type(created))


def test_vertices_that_do_not_exist_at_first_are_not_counted():
    @voting
    def count(self, vertex, messages):
        vertex.value = self.get_total_num_vertices(), self.get_total_num_edges()

    result = run(count, CHAIN, [2, 1], initially="listed")
    assert (result.vertices, result.edges) == ({1: (2, 2), 2: (2, 2)}, [(1, 2), (2, 3)])


def test_an_undirected_edge_leaves_both_ends():
    program = sg.VertexCentric(at_first(lambda _, vertex: vertex.remove_edges(2)), initial=0)
    assert sg.testing.run(program, CHAIN[:2], directed=False).edges == [(2, 3), (2, 1), (3, 2)]


def test_an_empty_graph_and_a_halt_at_the_start_run_no_superstep():
    never = computation(lambda *_: pytest.fail("It ran."))
    assert run(never, []).supersteps == 0
    result = run(never, [(1, 2)], master=master(lambda self: self.halt_computation()))
    assert (result.vertices, result.edges, result.supersteps) == ({1: 0, 2: 0}, [(1, 2)], 0)


def test_an_endless_run_is_an_error_that_holds_the_state():
    program = sg.VertexCentric(computation(lambda *_: None), initial=0)
    with pytest.raises(sg.NotConverged) as raised:
        sg.testing.run(program, [(1, 2)], max_supersteps=3)
    assert (raised.value.result.supersteps, raised.value.result.edges) == (3, [(1, 2)])


def test_the_order_of_the_hooks_and_what_each_keeps():
    calls = []

    class Worker(sg.WorkerContext):
        def pre_application(self):
            self.conf, self.seen = self.get_conf(), []
            calls.append("begin")

        def pre_superstep(self):
            self.seen.append(self.get_superstep())
            calls.append("(")

        def post_superstep(self):
            self.aggregate("blocks", 1)
            calls.append(")")

        def post_application(self):
            calls.append(("end", self.get_aggregated_value("blocks"), self.get_superstep()))

    @dataclass
    class Hooked(sg.Computation):
        ran: list = field(default_factory=list)

        def pre_superstep(self):
            calls.append((self.get_worker_context().seen, self.get_worker_context().conf["key"]))

        def compute(self, vertex, messages):
            self.ran.append(vertex.id)
            if vertex.id == 4:
                vertex.vote_to_halt()

        def post_superstep(self):
            calls.append(self.ran)

    steer = master(
        lambda self: calls.append("master"),
        lambda self: self.register_aggregator("blocks", giraph.IntSumAggregator),
    )
    options = {"master": steer, "worker_context": Worker, "conf": {"key": 7}, "supersteps": 2}
    result = run(Hooked(), [(1, 4)], **options)
    assert calls == [
        *("begin", "master"),
        *("(", ([0], 7), [1], ")", "(", ([0], 7), [4], ")", "master"),
        *("(", ([1], 7), [1], ")", "(", ([1], 7), [], ")", "master"),
        ("end", 2, 2),
    ]
    assert result.worker_context.seen == []


def test_a_run_leaves_the_given_master_as_it_was():
    @dataclass
    class Count(sg.MasterCompute):
        calls: int = 10

        def compute(self):
            self.calls += 1

    program = sg.VertexCentric(voting(lambda *_: None), initial=0, master=(given := Count()))
    assert [sg.testing.run(program, CHAIN).master.calls for _ in range(2)] == [12, 12]
    assert given.calls == 10


@pytest.mark.parametrize("blocks", [1, 3])
def test_a_combiner_knows_the_recipient_and_starts_once_from_its_initial_message(blocks):
    class Collect(sg.MessageCombiner):
        def combine(self, vertex_id, so_far, message):
            assert vertex_id in message
            so_far.extend(message)

        def create_initial_message(self):
            return [0]

    @voting
    def send(self, vertex, messages):
        vertex.value = [sorted(each) for each in messages]
        for target in () if self.get_superstep() else (1, 1, 9):
            self.send_message(target, [target])

    found = run(send, combiner=Collect, blocks=blocks).vertices
    assert found == {1: [[0, *[1] * 8]], 2: [], 3: [], 4: [], 9: [[0, 9, 9, 9, 9]]}


@pytest.mark.parametrize(
    ("combiner", "message"), [(giraph.MinMessageCombiner, 1), (giraph.MaxMessageCombiner, 4)]
)
def test_stock_combiners(combiner, message):
    @voting
    def send(self, vertex, messages):
        vertex.value = messages
        if not messages:
            self.send_message(2, vertex.id)

    assert run(send, combiner=combiner).vertices[2] == [message]


class Mean(sg.ReduceOperation):
    def create_initial_value(self):
        return [0, 0]

    def reduce(self, so_far, value):
        return self.reduce_merge(so_far, [value, 1])

    def reduce_merge(self, so_far, partial):
        so_far[0], so_far[1] = so_far[0] + partial[0], so_far[1] + partial[1]
        return so_far


@pytest.mark.parametrize(
    ("aggregator", "kind", "first", "total"),
    [
        (giraph.DoubleSumAggregator, float, 0.0, 10.0),
        (giraph.LongProductAggregator, int, 1, 24),
        (giraph.IntMinAggregator, int, 2**31 - 1, 1),
        (giraph.DoubleMinAggregator(), float, sys.float_info.max, 1.0),
        (giraph.LongMaxAggregator, int, -(2**63), 4),
        (giraph.FloatMaxAggregator, float, -math.inf, 4.0),
        (giraph.IntOverwriteAggregator, int, 0, 4),
        (giraph.BooleanAndAggregator, lambda id: id < 4, True, False),
        (giraph.BooleanOrAggregator, lambda id: id > 3, False, True),
        (giraph.TextAppendAggregator, str, "", "1234"),
        (sg.Min(), int, None, 1),
        (max, int, None, 4),
        (Mean, int, [0, 0], [10, 4]),
    ],
)
def test_an_aggregator_starts_from_its_initial_value_and_a_persistent_one_stays(
    aggregator, kind, first, total
):
    @computation
    def contribute(self, vertex, messages):
        if self.get_superstep() == 0:
            vertex.value = self.get_aggregated_value("p")
            self.aggregate("r", kind(vertex.id))
            self.aggregate("p", kind(vertex.id))

    def initialize(self):
        self.register_aggregator("r", aggregator)
        self.register_persistent_aggregator("p", aggregator)

    program = sg.VertexCentric(contribute, initial=0, master=master(initialize=initialize))
    result = through_rows(program, CHAIN, blocks=3, supersteps=2)
    assert result.vertices[1] == first
    assert [step.aggregates for step in result.history] == [
        {"r": total, "p": total},
        {"r": first, "p": total},
    ]


def test_a_reducer_takes_single_and_reduced_values():
    @voting
    def contribute(self, vertex, messages):
        self.reduce("mean", vertex.id)
        self.reduce_merge("mean", [100, 2])

    steer = master(lambda self: self.register_reducer("mean", Mean(), [1000, 10]))
    assert run(contribute, master=steer).aggregates == {"mean": [1410, 22]}


def test_an_error_names_its_vertex_and_superstep():
    @voting
    def fail(self, vertex, messages):
        self.send_message(9, 1 / (9 - vertex.id))

    for blocks in (1, 2):
        with pytest.raises(ZeroDivisionError) as raised:
            run(fail, blocks=blocks)
        notes = ["Raised at vertex 9.", "Raised in the computation, in superstep 1."]
        assert raised.value.__notes__ == notes
    with pytest.raises(ZeroDivisionError) as raised:
        run(fail, master=master(lambda self: 1 / self.get_superstep()))
    assert raised.value.__notes__ == ["Raised in the master, in superstep 0."]


def stale_edge(self, vertex):
    [edge] = vertex.get_mutable_edges()
    vertex.set_edges([])
    edge.remove()


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda self, _: self.send_message("two", 1), "'two' cannot be a vertex's id"),
        (lambda self, _: self.remove_vertex_request(1.5), "1.5 cannot be a vertex's id"),
        (lambda self, _: self.add_vertex_request(2**63, 0), "ids are of type int64"),
        (lambda self, _: self.add_edge_request(1, Edge(None)), "None cannot be a vertex's id"),
        (lambda self, vertex: self.send_message(2, vertex), "A vertex cannot be sent"),
        (lambda self, _: self.send_message_to_multiple_edges("ab", 1), "a collection of ids"),
        (lambda _, vertex: vertex.add_edge(2), r"2 is no edge. Pass sg.giraph.Edge\(target\)"),
        (lambda _, vertex: vertex.add_edge(Edge(2, 0.5)), "Pass edge_value="),
        (lambda _, vertex: vertex.get_mutable_edges().remove(), "needs a current edge"),
        (stale_edge, "set_edges has replaced this edge"),
        (lambda self, _: self.aggregate("x", 1), "no aggregator or reducer 'x'. There are: none"),
        (lambda self, _: self.get_aggregated_value("x"), "no aggregator 'x'"),
    ],
)
def test_a_computations_misuse(misuse, message):
    with pytest.raises(sg.ProgramError, match=message):
        run(at_first(misuse))


@pytest.mark.parametrize(
    "late", [lambda v: v.set_value(1), lambda v: v.vote_to_halt(), lambda v: v.remove_edges(2)]
)
def test_a_vertex_cannot_be_changed_after_its_call(late):
    kept = []
    keep = voting(lambda _, vertex, __: kept.append(vertex), post_superstep=lambda _: late(kept[0]))
    with pytest.raises(sg.ProgramError, match="Vertex 1 was used after its call"):
        run(keep)
    assert (kept[0].get_id(), kept[0].value) == (1, 0)


def twice(method, *arguments):
    return lambda self: [getattr(self, method)(*arguments) for _ in range(2)]


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (twice("broadcast", "x", 1), "'x' is in use"),
        (twice("register_reducer", "x", max), "'x' is in use"),
        (lambda self: self.broadcast("taken", 1), "'taken' is in use"),
        (lambda self: self.register_reducer("taken", max), "'taken' is in use"),
        (lambda self: self.broadcast("x", None), "is None"),
        (lambda self: self.set_aggregated_value("x", 1), "There are: 'taken'"),
        (lambda self: self.register_aggregator("x", 5), "must be an aggregator"),
        (lambda self: self.register_aggregator("x", sg.Sum(len)), "no function of v"),
        (lambda self: self.set_computation(len), "subclass of sg.Computation"),
        (lambda self: setattr(self, "lock", threading.Lock()), "master Master cannot be sent"),
    ],
)
def test_a_masters_misuse(misuse, message):
    steer = master(misuse, lambda self: self.register_aggregator("taken", max))
    with pytest.raises(sg.SparkGraphError, match=message):
        run(voting(lambda *_: None), master=steer)


def test_what_returns_nothing_is_refused():
    class Forgetful(sg.MessageCombiner):
        def combine(self, vertex_id, so_far, message):
            so_far += message

    with pytest.raises(sg.ProgramError, match="Return the combined message"):
        run(voting(lambda self, *_: self.send_message(1, 1)), combiner=Forgetful)
    steer = master(initialize=lambda self: self.register_aggregator("ids", set.update))
    with pytest.raises(sg.ProgramError, match="update returned nothing"):
        run(voting(lambda self, vertex, _: self.aggregate("ids", {vertex.id})), master=steer)


def test_what_is_called_too_early_is_refused():
    nothing = voting(lambda *_: None)
    with pytest.raises(sg.ProgramError, match="not in __init__"):
        run(voting(lambda *_: None, __init__=lambda self: self.get_conf()))
    with pytest.raises(sg.ProgramError, match="not loaded yet"):
        run(nothing, master=master(initialize=lambda self: self.get_total_num_edges()))
    early = type("Early", (sg.WorkerContext,), {"pre_application": lambda s: s.aggregate("x", 1)})
    with pytest.raises(sg.ProgramError, match="in no superstep"):
        run(nothing, worker_context=early)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"computation": sg.Computation}, "must define 'compute'"),
        ({"computation": voting(print, __init__=lambda self, k: None)}, "Pass an instance"),
        ({"master": voting(print)}, "subclass of sg.MasterCompute"),
        ({"worker_context": {}}, "subclass of sg.WorkerContext"),
        ({"initial": [1]}, "initial must be"),
        ({"combiner": "sum"}, "A combiner must be"),
        ({"create_on_message": "no"}, "create_on_message must be"),
        ({"conf": ["a=1"]}, "conf must be"),
        ({"value_type": str}, "value_type must be"),
        ({"initially": True}, "initially must be"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(sg.ArgumentError, match=message):
        sg.VertexCentric(**{"computation": voting(print)} | options)
