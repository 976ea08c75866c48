"""Computations and masters made of plain functions, and a run whose state passes through rows."""

from unittest import mock

import sparkgraph as sg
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
    with mock.patch("sparkgraph.in_process.tiny.InProcess", ThroughRows):
        return sg.testing.run(*arguments, **options)
