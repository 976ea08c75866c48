"""Computations and masters for tests, and a run whose state passes through rows."""

from unittest import mock

import sparkgraph as sg
from sparkgraph.engine.bsp.supersteps import BlockSupersteps
from tests.exchange import ThroughRows


def computation(function, **hooks):
    """A Computation whose ``compute`` is ``function(self, vertex, messages)``."""
    return type("Tested", (sg.Computation,), {"compute": function, **hooks})


def voting(function, **hooks):
    """Likewise, with a vote to halt after each call."""

    def compute(self, vertex, messages):
        function(self, vertex, messages)
        vertex.vote_to_halt()

    return computation(compute, **hooks)


def master(compute=None, initialize=None):
    methods = {"compute": compute, "initialize": initialize}
    return type("Master", (sg.MasterCompute,), {n: m for n, m in methods.items() if m})


def through_rows(*arguments, **options):
    """``sg.testing.run`` as on a cluster: each stage pickles the states and the messages."""
    advance = BlockSupersteps.advance

    def keeping_the_state(steps, number, totals, last):
        return advance(steps, number, totals, last=False)

    with (
        mock.patch("sparkgraph.in_process.tiny.InProcess", ThroughRows),
        mock.patch.object(BlockSupersteps, "advance", keeping_the_state),
    ):
        return sg.testing.run(*arguments, **options)


class Grow(sg.Computation):
    """Each superstep's newest vertex adds the next, with an edge to it."""

    def compute(self, vertex, messages):
        if messages or (self.get_superstep(), vertex.id) == (0, 0):
            vertex.add_edge(sg.giraph.Edge(new := 100 + self.get_superstep()))
            self.add_vertex_request(new, self.get_broadcast("calls"))
            self.send_message(new, None)
            self.aggregate("added", 1)
        vertex.vote_to_halt()


class CountCalls(sg.MasterCompute):
    def initialize(self):
        self.calls = 0
        self.register_persistent_aggregator("added", sg.Sum())

    def compute(self):
        self.calls += 1
        self.broadcast("calls", self.calls)


def assert_grown(result, loaded):
    """Of ``Grow`` under ``CountCalls``, for four supersteps on a graph with these edges."""
    added = {id: value for id, value in result.vertices.collect() if id >= 100}
    assert added == {100: 1, 101: 2, 102: 3}
    new = [(0, 100), (100, 101), (101, 102), (102, 103)]
    assert sorted(map(tuple, result.edges.collect())) == sorted(loaded + new)
    assert (result.master.calls, result.aggregates) == (5, {"added": 4})
