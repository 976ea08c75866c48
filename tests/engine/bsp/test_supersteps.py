"""How many stages a superstep takes, and how its traffic grows with the blocks."""

import pickle
from dataclasses import replace

import numpy as np
import pytest

import sparkgraph as sg
from sparkgraph.engine.shuffle.records import Kind
from tests.engine.programs import smallest_label
from tests.graphs import LocalGraph, by_id

BUILDING = 3
STAR = [(0, leaf) for leaf in range(1, 30)] + [(leaf, leaf + 1) for leaf in range(1, 29)]


def stages_of(graph, run):
    """Those after the start. The answer must be that of one block."""
    expected = by_id(run(replace(graph, blocks=1, hubs=())))
    assert by_id(run(graph)) == {id: pytest.approx(each) for id, each in expected.items()}
    return len(graph.exchange.stages) - BUILDING - 1


def summing(scatter, **options):
    program = sg.ArrayProgram(
        initial=lambda v: {"sum": 1.0 + v.id},
        scatter=scatter,
        combine=np.add,
        gather=lambda v, total: {"sum": v.sum + total},
        **options,
    )
    return lambda graph: graph.run(program, supersteps=5).vertices


def test_aggregates_and_hubs_take_no_stage_of_their_own():
    graph = LocalGraph([*STAR, (0, 0), (29, 0), (29, 3)], blocks=3, hubs=[0, 29])
    assert stages_of(graph, lambda graph: sg.pagerank(graph, iterations=5)) == 5
    assert graph.hub_edges == 32


def test_a_scatter_that_reads_aggregates_waits_for_them():
    run = summing(lambda v: v.totals["all"] + v.sum, aggregators={"all": sg.Sum(lambda v: v.sum)})
    assert stages_of(LocalGraph(STAR, blocks=3, hubs=[0]), run) == 2 * 5


@pytest.mark.parametrize(
    ("edges", "scatter"),
    [(STAR, lambda v, edge: sg.Message(0, v.sum)), (STAR + [(0, 0)] * 99, lambda v: v.sum)],
    ids=["to any vertex", "many edges between hubs"],
)
def test_hubs_that_send_to_other_blocks_get_a_stage_for_it(edges, scatter):
    graph = LocalGraph(edges, blocks=3, hubs=[0])
    assert stages_of(graph, summing(scatter, active="all")) == 1 + 2 * 5


def test_a_scatter_that_fails_after_the_last_superstep_is_no_error():
    program, graph = smallest_label(), LocalGraph(STAR[29:])
    program.scatter = lambda v: v.label if v.superstep < 3 else [][0]
    program.aggregators = {"number": sg.Max(lambda v: v.superstep)}
    program.until = lambda totals: totals["number"] == 2
    assert graph.run(program).supersteps == 2
    program.until = None
    with pytest.raises(IndexError):
        graph.run(program)


def test_a_dense_superstep_sends_no_indices_of_mirrors():
    ends = np.random.default_rng(0).integers(20_000, size=(100_000, 2))
    graph = LocalGraph(ends.tolist(), blocks=4)
    sg.pagerank(graph, iterations=2)
    ids = np.unique(ends)
    blocks = ids.searchsorted(ends) * 4 // len(ids)
    pairs = len(np.unique(ends[:, 1] * 4 + blocks[:, 0]))
    assert 8 * pairs < graph.exchange.stages[-2].bytes[Kind.MESSAGES] < 9.5 * pairs


def test_traffic_follows_the_blocks_that_exchange_data():
    """On a path, each block meets only the next."""

    def traffic(blocks):
        graph = LocalGraph([(n, n + 1) for n in range(4 * blocks)], blocks=blocks)
        graph.run(smallest_label(), supersteps=2)
        *building, _, superstep, _ = graph.exchange.stages
        assert superstep.records[Kind.MESSAGES] == 2 * blocks - 1
        stages = [*building, superstep]
        # Each block holds the bounds of all, which are counted apart.
        stages[1].bytes[Kind.BLOCK] -= 8 * blocks * blocks
        at_driver = sum(each.bytes[Kind.REPORT] for each in stages)
        at_driver += len(pickle.dumps(graph.steps.layout))
        counts = [(each.records.total(), each.bytes.total()) for each in stages]
        return np.append(counts, at_driver)

    assert (traffic(1000) / traffic(100)).tolist() == pytest.approx([10] * 9, rel=0.1)
