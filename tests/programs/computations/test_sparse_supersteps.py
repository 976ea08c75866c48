"""A superstep of few vertices costs Python as little in a large graph as in a small one."""

import gc
import sys
from collections import Counter

import pytest

import sparkgraph as sg
from sparkgraph.engine.blocks.builder import Builder
from sparkgraph.giraph import Edge
from sparkgraph.programs.classes.computations import pages
from sparkgraph.values import conversion
from tests.programs.computations.helpers import through_rows

FIRST_SPARSE, SUPERSTEPS = 2, 6


class Value:
    """It is pickled by Python calls, so they show which values a superstep has touched."""

    def __reduce__(self):
        return Value, ()

    def __deepcopy__(self, memo):
        return Value()


class Walk(sg.Computation):
    """All vertices run in superstep 0. Then one gets a message at a time, and makes changes."""

    def compute(self, vertex, messages):
        name, superstep = self.get_conf()["name"], self.get_superstep()
        if superstep == 0 and self.get_conf()["edits"]:
            vertex.add_edge(Edge(vertex.id))
        if messages or (superstep, vertex.id) == (0, name(0)):
            vertex.add_edge(Edge(vertex.get_edges()[0].target))
            self.add_vertex_request(name(10**6 + superstep), Value())
            self.remove_vertex_request(name(100 + superstep))
            self.add_edge_request(name(200 + superstep), Edge(vertex.id))
            self.send_message(name(2 * superstep + 2), None)
        vertex.vote_to_halt()


def work_of(run, size, name, edits):
    """The lines of Python that the sparse supersteps ran, and the values that they converted."""
    work = Counter()

    def count(frame, event, _):
        work["lines"] += 1
        if event == "call" and frame.f_code is conversion.to_python.__code__:
            work["converted"] += len(frame.f_locals["array"])
        work["builds"] += frame.f_code is Builder.build.__code__
        return count

    class Watch(sg.MasterCompute):
        def compute(self):
            is_sparse = FIRST_SPARSE <= self.get_superstep() < SUPERSTEPS - 1
            sys.settrace(count if is_sparse else None)

    program = sg.VertexCentric(Walk, master=Watch, conf={"name": name, "edits": edits})
    edges = [(name(n), name((n + 1) % size)) for n in range(size)]
    values, tracer = {source: Value() for source, _ in edges}, sys.gettrace()
    gc.disable()  # The finalizers of other tests' garbage would be counted too.
    try:
        result = run(program, edges, values)
    finally:
        sys.settrace(tracer)
        gc.enable()
    assert [step.changed for step in result.history] == [size, *[2] * (SUPERSTEPS - 1)]
    return work


def on_one_block(*given):
    return sg.testing.run(*given, blocks=1, supersteps=SUPERSTEPS)


def on_two_blocks(*given):
    return through_rows(*given, blocks=2, supersteps=SUPERSTEPS)


@pytest.mark.parametrize("run", [on_one_block, on_two_blocks])
@pytest.mark.parametrize(("name", "edits"), [(int, True), ("v{:07}".format, False)])
def test_the_work_does_not_grow_with_the_graph(run, name, edits, monkeypatch):
    monkeypatch.setattr(pages, "PAGE_SIZE", 64)
    small, large = (work_of(run, size, name, edits) for size in (1000, 6000))
    assert large["builds"] == 0
    assert large["converted"] <= small["converted"] < 100
    assert 1000 < large["lines"] < small["lines"] + 1000
