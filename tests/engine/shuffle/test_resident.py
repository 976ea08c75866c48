"""On a cluster, blocks enter Python once, and a superstep is one shuffle and one Python stage."""

import os
import re
from collections import Counter
from pathlib import Path

import pytest
from pyspark.sql import functions as F

import sparkgraph as sg
from sparkgraph.engine.shuffle import records, resident, stages
from sparkgraph.engine.shuffle.records import Kind
from sparkgraph.engine.state import store
from tests import modes
from tests.engine.plans import operators, record_plans
from tests.engine.programs import Once, path, smallest_label
from tests.graphs import by_id


class Inputs:
    """Notes, in files, the kinds of the rows and the size of the batches that enter Python."""

    def __init__(self, folder, patch):
        self.folder, run = folder, stages.run
        folder.mkdir()

        def noting(store, source, *rest, **options):
            note = folder / f"{len(list(folder.iterdir())):03}"
            note.touch()
            if source.read is records.read:
                source = stages.Source(source.frame, _reader(str(note)))
            return run(store, source, *rest, **options)

        patch.setattr(stages, "run", noting)

    def batches(self):
        notes = (each.read_text().splitlines() for each in sorted(self.folder.iterdir()))
        return [[list(map(int, line.split())) for line in lines] for lines in notes]

    def having(self, kind):
        """For each stage, whether records of a kind came to it."""
        return [any(kind in batch[1:] for batch in stage) for stage in self.batches()]

    def with_edges(self):
        return self.having(Kind.EDGES)


def _reader(note):
    def noted(batch):
        with open(note, "a") as file:
            print(batch.nbytes, *set(batch["kind"].to_pylist()), file=file, flush=True)
        return batch

    return lambda batches: records.read(map(noted, batches))


@pytest.fixture
def inputs(tmp_path, monkeypatch):
    return Inputs(tmp_path / "inputs", monkeypatch)


def local_directories(spark):
    """Those of the executors, which all are on this machine."""

    def ask(batches):
        for batch in batches:
            yield batch.from_pydict({"path": [os.environ["SPARK_LOCAL_DIRS"]]})

    return {
        Path(row[0]) for row in spark.range(0, 8, 1, 8).mapInArrow(ask, "path string").collect()
    }


def copies(directories):
    return {file for each in directories for file in each.glob("sparkgraph-blocks-*/*")}


def labels_after(supersteps, length=9):
    return {id: max(0, id - supersteps) for id in range(length + 1)}


@pytest.mark.connect
@pytest.mark.oldest
@pytest.mark.executors
def test_blocks_stay_resident_and_go_with_the_graph(spark, inputs):
    folders = local_directories(spark)
    before = copies(folders)
    with path(spark, 9, blocks=4) as graph:
        for _ in range(2):
            assert by_id(graph.run(smallest_label(), supersteps=2).vertices) == labels_after(2)
        made = Counter(each.parent for each in copies(folders) - before)
        assert sorted(made.values()) == [4 * 3 // len(folders)] * len(folders)
    assert inputs.with_edges() == [False] * (3 + 2 * 3)
    assert copies(folders) <= before


@pytest.mark.oldest
@pytest.mark.classic
def test_a_superstep_is_one_shuffle_and_one_python_stage(spark, monkeypatch):
    plans, scheduler = record_plans(monkeypatch), spark._jsc.sc().dagScheduler()
    jobs = []
    with path(spark, 9, blocks=2) as graph:
        for supersteps in (1, 1, 3):
            before = scheduler.numTotalJobs()
            sg.pagerank(graph, iterations=supersteps)
            jobs.append(scheduler.numTotalJobs() - before)
    found = Counter(operators(plans[-2].executedPlan()))
    assert (found["ShuffleExchangeExec"], found["SortMergeJoinExec"]) == (1, 1)
    assert sum(count for name, count in found.items() if "InArrow" in name) == 1
    assert jobs[2] - jobs[1] == 2 * 2


@pytest.mark.executors
def test_a_lost_local_block_is_noticed_and_sent_again(spark, inputs, caplog):
    caplog.set_level("INFO", "sparkgraph")
    folders, program = local_directories(spark), smallest_label()
    before = copies(folders)

    def lose():
        [file] = (each for each in copies(folders) - before if each.name.endswith("-1-EDGES"))
        file.unlink()

    program.until = Once(lose)
    with path(spark, 9, blocks=3) as graph:
        assert by_id(graph.run(program, supersteps=3).vertices) == labels_after(3)
    assert re.findall(r"Sending (\d) of 3 blocks again|Starting again", caplog.text) == ["1"]
    assert inputs.with_edges()[3:] == [False, False, False, True, False]
    assert copies(folders) <= before


@pytest.mark.connect
@pytest.mark.oldest
@pytest.mark.executors
def test_large_states_stay_resident_and_a_lost_one_is_sent_again(spark, inputs, monkeypatch):
    monkeypatch.setattr(resident, "LARGE_STATE", 0)
    folders, program = local_directories(spark), smallest_label()
    before = copies(folders)

    def lose():
        [file] = (each for each in copies(folders) - before if "-1-STATE-" in each.name)
        file.unlink()

    program.until = Once(lose)
    with path(spark, 9, blocks=3) as graph:
        assert by_id(graph.run(program, supersteps=5).vertices) == labels_after(5)
        assert not [each for each in copies(folders) - before if "STATE" in each.name]
    # It is sent to the task that missed it, and to all in the stage after.
    assert inputs.having(Kind.STATE)[4:] == [False, False, True, True, False, False]


def test_where_misses_are_frequent_blocks_are_joined_in(spark, inputs, monkeypatch):
    monkeypatch.setattr(resident, "MAX_MISSING_STAGES", 2)
    [folder] = (each / f"sparkgraph-blocks-{os.getuid()}" for each in local_directories(spark))
    folder.mkdir(exist_ok=True)
    folder.chmod(0o755)
    try:
        with path(spark, 9, blocks=2) as graph:
            assert by_id(graph.run(smallest_label(), supersteps=2).vertices) == labels_after(2)
    finally:
        folder.chmod(0o700)
    # Reading, building, routing twice, starting twice, and then each superstep once.
    assert inputs.with_edges() == [False] * 5 + [True] * 3


@pytest.mark.connect
@pytest.mark.usefixtures("under_connect")
def test_under_serverless_rules_blocks_are_joined_in(spark, inputs, tmp_path, monkeypatch):
    modes.refuse_what_serverless_does(monkeypatch)
    scratch = modes.as_volume(monkeypatch, tmp_path) / "scratch"
    with path(spark, 9, blocks=3, scratch=scratch) as graph:
        assert by_id(graph.run(smallest_label(), supersteps=2).vertices) == labels_after(2)
        assert inputs.with_edges() == [False] * 3 + [True] * 3
        assert set(by_id(sg.connected_components(graph)).values()) == {0}


def test_records_survive_files_that_spark_splits(spark, tmp_path, monkeypatch):
    monkeypatch.setitem(store.row_files._WRITING, "parquet.block.size", "20000")
    spark.conf.set("spark.sql.files.maxPartitionBytes", "60000")
    try:
        for blocks in (1, 2):
            with path(spark, 20_000, blocks=blocks, scratch=tmp_path) as graph:
                found = by_id(graph.run(smallest_label(), supersteps=1).vertices)
            assert found == labels_after(1, 20_000)
    finally:
        spark.conf.unset("spark.sql.files.maxPartitionBytes")


@pytest.mark.oldest
def test_an_arrow_batch_is_bounded_by_its_rows_alone(spark, inputs):
    """Spark 3.5 has no limit in bytes."""
    spark.conf.set("spark.sql.execution.arrow.maxRecordsPerBatch", "100")
    try:
        for blocks in (1, 2):
            with path(spark, 400_000, blocks=blocks) as graph:
                assert sg.pagerank(graph, iterations=1).count() == 400_001
    finally:
        spark.conf.unset("spark.sql.execution.arrow.maxRecordsPerBatch")
    largest = max(batch[0] for stage in inputs.batches() for batch in stage)
    assert 90 * records.PART_BYTES < largest < 101 * records.PART_BYTES


@pytest.mark.oldest
def test_each_block_gets_a_partition_of_its_own(spark):
    shapes = [(2, 2), (3, 3), (200, 200), (200, 16)]
    keys = [(tasks, key) for blocks, tasks in shapes for key in resident.join_keys(blocks, tasks)]
    landed = spark.createDataFrame(keys, "n int, key int").select(F.pmod(F.hash("key"), "n"))
    assert [row[0] for row in landed.collect()] == [i % n for b, n in shapes for i in range(b)]
    assert len(set(resident.join_keys(200, 16))) == 200


def test_many_blocks_share_tasks(spark, either_transport):
    with path(spark, 3, blocks=40) as graph:
        found = by_id(sg.breadth_first_search(graph, 1))
    assert found == {0: (None, None), 1: (0, None), 2: (1, 1), 3: (2, 2)}


@pytest.mark.classic
def test_plans_and_estimates_stay_flat(spark, monkeypatch):
    monkeypatch.setattr(resident, "MEASURE_EVERY", 4)
    plans = record_plans(monkeypatch)
    with path(spark, 20, blocks=2) as graph:
        graph.run(smallest_label(), supersteps=14)
    early, late = (plans[number].optimizedPlan() for number in (-10, -2))
    assert late.treeString().count("\n") == early.treeString().count("\n")
    bits = [int(str(plan.stats().sizeInBytes())).bit_length() for plan in (early, late)]
    assert bits[1] <= bits[0] + 4
