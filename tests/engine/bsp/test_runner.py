"""When a graph runs in one task, and when it gets blocks."""

from unittest import mock

import pytest

import sparkgraph as sg
from sparkgraph.engine.bsp import lone_block, runner
from sparkgraph.engine.state import memory, small_frames
from tests.engine.programs import path, smallest_label
from tests.graphs import by_id


@pytest.mark.parametrize("blocks", [1, 2])
def test_a_capped_run_says_so(spark, blocks):
    with (
        path(spark, 69, blocks=blocks) as graph,
        pytest.raises(sg.NotConverged, match="after 5") as raised,
    ):
        graph.run(smallest_label(), max_supersteps=5)
    result = raised.value.result
    assert (result.supersteps, result.converged) == (5, False)
    assert [step.changed for step in result.history] == [69, 68, 67, 66, 65]
    assert by_id(result.vertices) == {id: max(0, id - 5) for id in range(70)}


def test_one_block_runs_many_supersteps_in_a_job_and_hands_over(spark, monkeypatch, caplog):
    caplog.set_level("INFO", "sparkgraph")
    monkeypatch.setattr(lone_block, "FIRST_TASK_SECONDS", 60.0)
    with path(spark, 69) as graph:
        whole = graph.run(smallest_label())
        assert (whole.supersteps, whole.converged, len(caplog.messages)) == (70, True, 1)
        assert set(by_id(whole.vertices).values()) == {0}
        monkeypatch.setattr(lone_block, "FIRST_TASK_SECONDS", 0.0)
        monkeypatch.setattr(lone_block, "WORK_PER_BUILD", 0)
        in_turns = graph.run(smallest_label(), supersteps=3)
    assert [message.split()[1] for message in caplog.messages[1:]] == ["1", "2", "3"]
    assert by_id(in_turns.vertices) == {id: max(0, id - 3) for id in range(70)}


def test_a_graph_too_large_for_a_task_gets_blocks(spark, monkeypatch):
    monkeypatch.setattr(memory, "TASK_BYTES", 1_500_000)
    monkeypatch.setattr(small_frames, "SMALL_RESULT_ROWS", 0)
    build = mock.Mock(wraps=runner._build)
    monkeypatch.setattr(runner, "_build", build)
    with path(spark, 20_000) as graph:
        components = sg.connected_components(graph)
    plan = build.call_args[0][1]
    assert (plan.builder.partitioner.blocks, plan.tasks) == (6, 2)
    assert components.groupBy("component").count().collect() == [(0, 20_001)]


def test_degrees_need_no_room_for_the_edges(spark, monkeypatch):
    monkeypatch.setattr(memory, "TASK_BYTES", 100_000)
    monkeypatch.setattr(runner, "_build", lambda *_: pytest.fail("It took several blocks."))
    edges = spark.range(20_000).selectExpr("id % 2 AS src", "2L AS dst")
    with sg.Graph.from_edges(edges) as graph:
        assert by_id(sg.degrees(graph).select("id", "degree")) == {0: 10_000, 1: 10_000, 2: 20_000}


def test_degrees_of_more_edges_than_a_task_can_read_get_blocks(spark, monkeypatch):
    monkeypatch.setattr(memory, "TASK_BYTES", 4 << 20)
    prepare = mock.Mock(wraps=runner._build)
    monkeypatch.setattr(runner, "_build", prepare)
    edges = spark.range(5_000_000).selectExpr("int(id % 2) AS src", "2 AS dst")
    with sg.Graph.from_edges(edges) as graph:
        found = by_id(sg.degrees(graph).select("id", "degree"))
    assert found == {0: 2_500_000, 1: 2_500_000, 2: 5_000_000}
    assert prepare.called
