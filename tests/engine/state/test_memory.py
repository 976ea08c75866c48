"""What the engine plans for a Python task, and that many landmarks keep to their estimate."""

import copy
import os
import tracemalloc
from unittest import mock
from weakref import WeakKeyDictionary

import pyarrow as pa
import pytest

import sparkgraph as sg
from sparkgraph.algorithms.paths import landmark_distances as landmarks
from sparkgraph.algorithms.paths import tables
from sparkgraph.engine.state import memory
from sparkgraph.jobs import algorithm_job, arguments
from sparkgraph.session import jvm, machine, probe, python_memory
from sparkgraph.session.python_memory import MB, Machine, room_from
from tests.graphs import LocalGraph, by_id, random_graph

GB = 1 << 30


def planned(settings, machines, wanted=0):
    values = dict(f"spark.{each}".split("=") for each in settings.split())
    return memory.budget(room_from(lambda name: values.get(name, ""), machines), wanted) // MB


@pytest.mark.parametrize(
    ("settings", "megabytes"),
    [
        ("", 850),
        ("master=yarn", 384 - 174),
        ("master=yarn executor.memory=8g executor.cores=4", 100),
        ("master=yarn executor.memoryOverhead=5g executor.cores=4", 850),
        ("master=yarn executor.memoryOverhead=2048 executor.cores=8 task.cpus=2", 512 - 174),
        ("master=k8s://h executor.memory=2G kubernetes.memoryOverheadFactor=0.4", 819 - 174),
        ("master=k8s://h executor.minMemoryOverhead=1g", 850),
        ("master=yarn executor.pyspark.memory=4g executor.cores=4 task.cpus=4", 1024 - 660),
        ("master=local[4] executor.pyspark.memory=2g", 2048 - 660 - 1024),
        ("executor.pyspark.memory=10g executor.cores=4", 850),
    ],
)
def test_settings_alone_can_settle_the_budget(settings, megabytes):
    assert planned(settings, pytest.fail) == megabytes


@pytest.mark.parametrize(
    ("settings", "machines", "megabytes"),
    [
        ("master=local", [(2 * GB, 8)], 850),
        ("master=local[4] driver.memory=2g", [(4 * GB, 8)], 512 - 174),
        ("master=local[*,4] driver.memory=4g", [(8 * GB, 8)], 512 - 174),
        ("master=local[8] driver.memory=64g", [(8 * GB, 8)], 512 - 174),
        ("master=local[2]", [(0, 8)], 850),
        ("master=local-cluster[2,1,4096] executor.memory=4g", [(23 * GB, 2)], 850),
        ("master=local-cluster[2,2,4096] executor.memory=4g", [(10 * GB, 2)], 512 - 174),
        ("master=spark://h executor.memory=12g", [(64 * GB, 8), (16 * GB, 8)], 512 - 174),
        ("master=spark://h executor.memory=6g executor.cores=4", [(16 * GB, 8, 2)], 512 - 174),
        ("master=spark://h memory.offHeap.enabled=true memory.offHeap.size=6g", [(8 * GB, 2)], 338),
        ("master=spark://h executor.memory=12g", [], 850),
    ],
)
def test_elsewhere_tasks_share_what_the_heaps_leave(settings, machines, megabytes):
    assert planned(settings, lambda: [Machine(*each) for each in machines]) == megabytes


def test_a_graph_that_fits_what_tasks_share_is_not_cut():
    yarn = "master=yarn executor.memoryOverhead=2g executor.cores=4"
    assert [planned(yarn, pytest.fail, size * MB) for size in (50, 800, 900)] == [338, 800, 338]
    limited = "executor.pyspark.memory=4g executor.cores=4"
    assert planned(limited, pytest.fail, 800 * MB) == 364


def test_a_containers_quota_counts_as_the_machines_cores(tmp_path, monkeypatch):
    monkeypatch.setattr(machine, "CONTAINER_QUOTA", quota := tmp_path / "quota")
    quota.write_text("max 100000\n")
    assert machine.machine_cores() == len(os.sched_getaffinity(0))
    quota.write_text("50000 100000\n")
    assert machine.machine_cores() == 1


@pytest.fixture
def asked(monkeypatch):
    """Forgets what is known of the session, and records what Spark is asked from now on."""
    spy = mock.Mock(setting=mock.Mock(wraps=jvm.setting), ask=mock.Mock(wraps=probe.ask))
    for name in ("_settings", "_machines"):
        monkeypatch.setattr(python_memory, name, WeakKeyDictionary())
    monkeypatch.setattr(jvm, "setting", spy.setting)
    monkeypatch.setattr(probe, "ask", spy.ask)
    monkeypatch.delenv("IS_SERVERLESS", raising=False)
    return spy


@pytest.mark.connect
def test_local_mode_takes_no_job_and_reads_each_setting_once(spark, asked, monkeypatch):
    monkeypatch.setattr(machine, "machine_memory", lambda: 4 * GB)  # The heap is 3 GB.
    assert memory.task_bytes(spark, sg.Settings(task_memory="2g"), 10 * GB) == 2 * GB
    assert not asked.setting.called
    for _ in range(3):
        assert memory.task_bytes(spark, sg.Settings(), 10 * GB) == (512 - 174) * MB
    assert asked.setting.call_count <= 5
    assert not asked.ask.called


@pytest.mark.connect
@pytest.mark.oldest
def test_executors_are_asked_once_and_only_for_a_large_graph(spark, asked):
    heap = machine.machine_memory() - 500 * MB
    values = {"master": "spark://h", "executor.memory": f"{heap}b", "executor.cores": "1"}
    asked.setting.side_effect = lambda _, name: values.get(name.removeprefix("spark."), "")
    assert memory.task_bytes(spark, sg.Settings(), MB) == memory.TASK_BYTES
    assert not asked.ask.called
    for _ in range(2):
        assert memory.task_bytes(spark, sg.Settings(), GB) == (500 - 174) * MB
    assert asked.ask.call_count == 1


def test_task_memory_is_bytes_or_a_text():
    for given in (3 << 29, str(3 << 29), "1536m", "1536 MB", "1.5g", "1.5GiB", "1572864k"):
        assert sg.Settings(task_memory=given).task_bytes == 3 << 29
    for bad in (0, -GB, 512, "512", True, 1e9, "", "much", "-1g", "1 gig", [GB]):
        with pytest.raises(sg.ArgumentError, match=r"task_memory must be.*'512m'"):
            sg.Settings(task_memory=bad)


@pytest.mark.parametrize("option", ["--task-memory ", "--set task_memory="])
def test_the_command_line_sets_task_memory(option, monkeypatch):
    def plan(size):
        return algorithm_job.plan(arguments.parse(f"pagerank --edges e {option}{size}".split()))

    monkeypatch.setattr(algorithm_job, "read_graph", lambda _, **given: given["settings"])
    assert plan("512m").read(None).task_bytes == 512 * MB
    with pytest.raises(sg.ArgumentError, match="task_memory must be"):
        plan("512")


class Metered(LocalGraph):
    """Finds the most that one block holds at any time, with the messages that it has received."""

    def run(self, program):
        self.program, self.peak = program, 0
        kernel = copy.copy(program)
        kernel.gather, kernel.finish = self.metered(kernel.gather), self.metered(kernel.finish)
        tracemalloc.start()
        try:
            steps, _ = self.iterate(kernel, program.rules(supersteps=None, max_supersteps=None))
            return mock.Mock(vertices=steps.finish().table())
        finally:
            tracemalloc.stop()

    def metered(self, function):
        def run(block, state, *messages_and_step):
            held, arrow = size_of([vars(state), messages_and_step[:1]]), pa.total_allocated_bytes()
            before = tracemalloc.get_traced_memory()[0]
            tracemalloc.reset_peak()
            result = function(block, state, *messages_and_step)
            more = tracemalloc.get_traced_memory()[1] - before + pa.total_allocated_bytes() - arrow
            self.peak = max(self.peak, held + more)
            return result

        return run


def size_of(value):
    if isinstance(value, dict | list | tuple):
        return sum(map(size_of, value.values() if isinstance(value, dict) else value))
    return getattr(value, "nbytes", 0)


@pytest.mark.parametrize(("blocks", "hubs"), [(1, ()), (8, ()), (8, (0,))])
def test_many_landmarks_keep_to_their_estimate(blocks, hubs, monkeypatch):
    monkeypatch.setattr(landmarks, "SPARE_BYTES", 0)
    monkeypatch.setattr(landmarks, "RESULT_PAIRS", 1 << 12)
    monkeypatch.setattr(tables, "BATCH_EDGES", 1 << 12)
    size, count = 4000, 300
    star = Metered([(0, id) for id in range(1, size)], directed=False, blocks=blocks, hubs=hubs)
    found = sg.landmark_distances(star, list(range(count)))
    estimate = size // blocks * star.program.vertex_bytes
    assert estimate / 2 < star.peak <= estimate
    assert dict(found["distances"][-1].as_py()) == {0: 1} | dict.fromkeys(range(1, count), 2)


@pytest.mark.parametrize("blocks", [1, 3, 40])
def test_landmarks_in_batches_give_what_each_gives_alone(blocks, monkeypatch):
    vertices, edges = random_graph(5)
    whole = LocalGraph(edges, vertices, blocks=1)
    alone = [by_id(sg.landmark_distances(whole, [id], weight="weight")) for id in vertices]
    monkeypatch.setattr(landmarks, "_fitting", lambda block, *_: 5 + block.number % 2)
    monkeypatch.setattr(landmarks, "RESULT_PAIRS", 50)
    monkeypatch.setattr(tables, "BATCH_EDGES", 3)
    graph = LocalGraph(edges, vertices, blocks=blocks, hubs=edges[0][:1])
    found = by_id(sg.landmark_distances(graph, vertices, weight="weight"))
    assert len(vertices) > 10
    assert found == {id: dict(p for each in alone for p in each[id].items()) for id in vertices}


def test_a_distance_that_is_too_long_names_its_landmark_in_a_later_batch(monkeypatch):
    monkeypatch.setattr(landmarks, "_fitting", lambda *_: 1)
    graph = LocalGraph([(7, 8, 1e308), (8, 9, 1e308)], range(10))
    with pytest.raises(sg.GraphError, match="vertex 7 and landmark 9 does not fit"):
        sg.landmark_distances(graph, range(10), weight="weight")
