"""Resuming from ``Settings(checkpoint=...)``, and what must never be resumed from."""

import json
import os
import random
import re
import shutil
import subprocess
import sys

import pytest

import sparkgraph as sg
from sparkgraph import storage
from sparkgraph.engine import loop
from sparkgraph.engine.bsp import lone_block
from sparkgraph.engine.state import checkpoints, fingerprints
from sparkgraph.programs.base import Shape
from tests.engine.programs import path, smallest_label, smallest_label_in_columns
from tests.graphs import LocalGraph, by_id, random_graph
from tests.programs.computations.helpers import CountCalls, Grow, assert_grown


class Killed(BaseException):
    pass


@pytest.fixture
def kill_after(monkeypatch):
    """Every superstep is saved. Calling this ends the next run after so many checkpoints."""
    monkeypatch.setattr(checkpoints, "WORK_PER_SAVE", 0)
    monkeypatch.setattr(lone_block, "FIRST_TASK_SECONDS", 0.0)
    monkeypatch.setattr(lone_block, "WORK_PER_BUILD", 0)
    save, fatal = checkpoints._Directory.save, []

    def saving(self, progress, *state):
        save(self, progress, *state)
        if progress.count in fatal:
            fatal.clear()
            raise Killed

    monkeypatch.setattr(checkpoints._Directory, "save", saving)

    def arm(superstep):
        fatal.append(superstep)
        return pytest.raises(Killed)

    return arm


def supersteps_run(caplog):
    return [int(each.split()[1]) for each in caplog.messages if each.startswith("Superstep")]


@pytest.mark.parametrize(
    ("program", "blocks", "passing"),
    [
        (smallest_label, 1, "as_cluster"),
        (smallest_label, 1, "by_reference"),
        (smallest_label, 2, "by_reference"),
        pytest.param(
            smallest_label, 2, "as_cluster", marks=[pytest.mark.connect, pytest.mark.oldest]
        ),
        (smallest_label_in_columns, 1, "by_reference"),
    ],
)
def test_the_same_run_resumes(
    spark, tmp_path, kill_after, caplog, request, program, blocks, passing
):
    request.getfixturevalue(passing)
    with path(spark, 3, blocks=blocks, checkpoint=tmp_path) as graph, kill_after(2):
        graph.run(program())
    assert [each.name[:12] for each in tmp_path.glob("*/*")] == ["000000000002"]
    caplog.set_level("INFO", "sparkgraph")
    caplog.clear()
    edges = spark.sql("SELECT * FROM VALUES (2L, 3L), (0L, 1L), (1L, 2L) AS t(src, dst)")
    with sg.Graph.from_edges(edges, settings=graph.settings) as reordered:
        result = reordered.run(program())
    assert supersteps_run(caplog) == [3, 4]
    assert by_id(result.vertices) == dict.fromkeys(range(4), 0)
    assert [step.changed for step in result.history] == [3, 2, 1, 0]
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("blocks", [1, 2])
def test_a_computation_resumes_with_its_master_and_its_changes(
    spark, tmp_path, kill_after, caplog, by_reference, blocks
):
    program = sg.VertexCentric(Grow, initial=0, master=CountCalls)
    with path(spark, 1, blocks=blocks, checkpoint=tmp_path) as graph:
        with kill_after(2):
            graph.run(program, supersteps=4)
        assert_grown(graph.run(program, supersteps=4), [(0, 1)])
    assert "Resuming after superstep 2" in caplog.text


def test_checkpoints_on_hdfs(spark, hdfs, kill_after, caplog):
    files, root = storage.locate(spark, hdfs.folder())
    with path(spark, 1, checkpoint=root) as graph:
        with kill_after(1):
            graph.run(smallest_label())
        assert by_id(graph.run(smallest_label()).vertices) == {0: 0, 1: 0}
    assert "Resuming after superstep 1" in caplog.text
    assert files.children(root) == []


def test_another_or_a_damaged_checkpoint_is_not_used(spark, tmp_path, kill_after, by_reference):
    original, copy = tmp_path / "original", tmp_path / "copy"
    with path(spark, 3, checkpoint=original) as graph, kill_after(1):
        graph.run(smallest_label())

    def edit_record(folder, **changes):
        record = folder / "record.json"
        record.write_text(json.dumps(json.loads(record.read_text()) | changes))

    def rows(folder):
        return max(folder.glob("rows/*.parquet"), key=lambda each: each.stat().st_size)

    def is_used(graph, damage=lambda folder: None, program=None):
        shutil.rmtree(copy, ignore_errors=True)
        damage(*shutil.copytree(original, copy).glob("*/*"))
        program, inputs = program or smallest_label(), graph._inputs()
        rules = program.rules(supersteps=None, max_supersteps=None)
        run = program.kernel(Shape(graph.vertex_schema, graph.edge_schema, True))
        found = checkpoints.Checkpoints.open(
            inputs.store, graph.settings, lambda: inputs.fingerprint((), ()), (run, rules)
        )
        return found.with_recovery(lambda store: bool(found.latest))

    with path(spark, 3, checkpoint=copy) as same, path(spark, 4, checkpoint=copy) as other:
        assert is_used(same)
        assert not is_used(other)
        assert not is_used(same, program=smallest_label(fail_in=99))
        for damage in (
            lambda folder: edit_record(folder, version=1),
            lambda folder: edit_record(folder, identity="0"),
            lambda folder: (folder / "record.json").unlink(),
            lambda folder: (folder / "notes").write_bytes((folder / "notes").read_bytes() + b"."),
            lambda folder: rows(folder).unlink(),
            lambda folder: rows(folder).write_bytes(rows(folder).read_bytes()[:-20]),
            lambda folder: folder.parent.chmod(0o777),
        ):
            assert not is_used(same, damage)


def test_rows_differ_by_nulls_and_repeats_but_not_by_order(spark):
    def digest(rows):
        frame = spark.sql(f"SELECT * FROM VALUES (7, 7, array(7, 7)), {rows}")
        return fingerprints.of_rows(frame).collect()[0]

    a, b, c = "(1, NULL, array(1, NULL))", "(NULL, 1, array(1, NULL))", "(1, NULL, array(NULL, 1))"
    assert digest(f"{a}, {b}") == digest(f"{b}, {a}")
    assert len({digest(rows) for rows in (a, b, c, f"{a}, {a}, {b}", f"{a}, {b}, {b}")}) == 5


MODULE = """
import functools, threading
import numpy as np
import sparkgraph as sg
import helpers

STEP, WORDS, LOCK = 1, {"a", "b", "c", "d0"}, threading.Lock()

@functools.cache
def cached():
    return 2

class Send(sg.ScatterFunction):
    limit = 3

    @staticmethod
    def weigh(value):
        return value * 4

    def send_messages(self, vertex, default=5):
        with LOCK:
            return [STEP + cached() + helpers.scale(each) for each in WORDS], self.table

def make(offset=6):
    function = Send()
    function.table = np.array([7.0])
    return function, lambda v: v.rank + offset
"""


def test_a_program_is_known_by_its_code_and_all_that_it_uses(tmp_path):
    changes = ["= 1,", "return 2", "= 3", "* 4", "=5", "=6", "7.0", "* 8", '"d0"']
    original = MODULE, "def scale(x): return x * 8"
    sources = [original, original]
    sources += [[text.replace(c, re.sub(r"\d", "9", c)) for text in original] for c in changes]
    for number, texts in enumerate(sources):
        (tmp_path / str(number)).mkdir()
        for name, text in zip(("mine", "helpers"), texts, strict=True):
            (tmp_path / str(number) / f"{name}.py").write_text(text)
    script = """if True:
        import sys
        from sparkgraph.engine.state.fingerprints import of_value
        for folder in sys.argv[1:]:
            sys.path.insert(0, folder)
            sys.modules.pop("mine", None), sys.modules.pop("helpers", None)
            print(of_value(__import__("mine").make()))"""

    def digests(seed, numbers):
        command = [sys.executable, "-c", script, *(tmp_path / str(n) for n in numbers)]
        return subprocess.check_output(command, env=os.environ | {"PYTHONHASHSEED": seed}).split()

    found = digests("1", range(1, len(sources)))
    assert digests("2", [0]) == found[:1]
    assert len(set(found)) == 1 + len(changes)


class Reshuffled(LocalGraph):
    """After each superstep it goes on with the edges in another order."""

    def iterate(self, kernel, rules):
        steps = self.supersteps(kernel)
        progress = loop.begin(steps, rules)
        while not loop.iterate(steps, rules, progress, 0).done:
            edges = random.Random(progress.count).sample(self.edges, len(self.edges))
            steps.exchange = LocalGraph(edges, self.vertices).supersteps(kernel).exchange
        return steps, progress


@pytest.mark.parametrize(
    "name",
    [
        "betweenness_centrality",
        "clustering_coefficient",
        "connected_components",
        "core_number",
        "hits",
        "label_propagation",
        "louvain",
        "maximal_independent_set",
        "pagerank",
        "strongly_connected_components",
    ],
)
def test_state_does_not_depend_on_the_order_of_the_edges(name):
    for seed in range(3):
        vertices, edges = random_graph(seed)
        expected = by_id(getattr(sg, name)(LocalGraph(edges, vertices)))
        found = by_id(getattr(sg, name)(Reshuffled(edges, vertices)))
        assert found == {id: pytest.approx(each, abs=1e-9) for id, each in expected.items()}
