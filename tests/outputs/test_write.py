"""``write`` with real Spark jobs: one contract for every committer, then what only files do."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pyspark
import pytest

import sparkgraph as sg
from sparkgraph import storage
from sparkgraph.adapters.memory import InMemoryOutput
from sparkgraph.adapters.tabular import ParquetOutput
from sparkgraph.adapters.text import EdgeList, EdgeListOutput, IdWithValue
from sparkgraph.errors import ArgumentError, OutputError
from sparkgraph.io import FileOutputCommitter, Recovery, check_outputs, recover
from sparkgraph.io.write import write
from tests.outputs.frames import failing, ids, lines_in
from tests.outputs.jobs import Ids, committed_ids, dying_in
from tests.outputs.key_value import KeyValueOutput, stored_ids
from tests.outputs.killer import run_until_killed

ALL_MODES = [pytest.mark.connect, pytest.mark.oldest]


@pytest.fixture(
    params=[
        pytest.param("disk", marks=ALL_MODES),
        pytest.param("hdfs", marks=ALL_MODES),
        pytest.param("s3a", marks=[pytest.mark.s3a, pytest.mark.connect]),
        "writer",
        "memory",
        pytest.param("own committer", marks=ALL_MODES),
    ]
)
def target(request, spark, new_folder, tmp_path):
    """An output, and a function that reads its ids."""
    if request.param == "memory":
        output = InMemoryOutput()
        return output, lambda: sorted(row.id for row in output.rows or [])
    if request.param == "own committer":
        return KeyValueOutput(tmp_path / "db"), lambda: stored_ids(tmp_path / "db")
    kind, place = (Ids, "disk") if request.param == "writer" else (IdWithValue, request.param)
    location = f"{new_folder(place)}/out"
    return kind(location), lambda: committed_ids(location, spark)


def test_modes_failures_and_concurrent_writers(spark, target):
    output, read = target
    with pytest.raises(OutputError, match="no 2"):
        write(failing(ids(spark, 1, 2)), output)
    assert check_outputs(spark, output)
    assert write(ids(spark, 7), output)

    with pytest.raises(OutputError, match="already exists"):
        write(failing(ids(spark, 2)), output)
    assert not write(failing(ids(spark, 2)), output, mode="ignore")
    assert not check_outputs(spark, output, mode="ignore")
    with pytest.raises(OutputError, match="no 2"):
        write(failing(ids(spark, 1, 2)), output, mode="overwrite")
    assert read() == [7]

    def race(mode):
        with ThreadPoolExecutor(2) as pool:
            frames = ids(spark, 1, 2), ids(spark, 3, 4)
            assert all(pool.map(lambda rows: write(rows, output, mode=mode), frames))
        return read()

    assert race("append") == [1, 2, 3, 4, 7]
    assert race("overwrite") in ([1, 2], [3, 4])


class DiesOnce(FileOutputCommitter):
    """The first attempt at a task dies after it has written everything, with no chance to abort."""

    def commit_task(self, task, written):
        if pyspark.TaskContext.get().attemptNumber() == 0:
            os._exit(1)
        return super().commit_task(task, written)


class IdsWrittenTwice(Ids):
    def get_output_committer(self):
        return DiesOnce(self.path)


def test_a_writer_that_runs_twice_gives_each_id_once(spark, new_folder):
    location = f"{new_folder('disk')}/out"
    write(ids(spark, 1, 2), IdsWrittenTwice(location))
    assert committed_ids(location) == [1, 2]


def test_a_spark_task_that_runs_twice_gives_each_id_once(spark, tmp_path):
    def fails_at_the_end(batches):
        yield from batches
        if pyspark.TaskContext.get().attemptNumber() == 0:
            raise RuntimeError("first attempt")

    rows = spark.range(30_000, numPartitions=1).mapInArrow(fails_at_the_end, "id long")
    write(rows, IdWithValue(tmp_path / "out"))
    assert sorted(map(int, lines_in(tmp_path / "out"))) == list(range(30_000))


_DRIVER = """
import os, signal, sys
from pyspark.sql import SparkSession
from sparkgraph.adapters.text import IdWithValue
from sparkgraph.io import FileOutputCommitter
from sparkgraph.io.write import write

FileOutputCommitter.commit_job = lambda *_: os.killpg(0, signal.SIGKILL)
spark = SparkSession.builder.master("local[1]").config("spark.ui.enabled", "false").getOrCreate()
write(spark.range(99, 100), IdWithValue(sys.argv[1]))
"""


def test_what_a_killed_driver_staged_is_never_published(spark, tmp_path):
    out = tmp_path / "out"
    run_until_killed("-c", _DRIVER, out, cwd=tmp_path)
    assert [part.read_text() for part in tmp_path.rglob("part-*")] == ["99\n"]

    write(ids(spark, 1, 2), IdWithValue(out))
    assert lines_in(out) == ["1", "2"]
    assert (recover(spark, out).waiting, recover(spark, out, lease=0).removed) == (1, 1)
    assert list(tmp_path.iterdir()) == [out]


@pytest.mark.connect
@pytest.mark.oldest
def test_the_output_may_be_the_input(spark, tmp_path):
    path = tmp_path / "graph"
    write(spark.sql("VALUES (1, 2), (2, 3)").toDF("src", "dst"), EdgeListOutput(path))
    with sg.read_graph(spark, edges=EdgeList(path)) as graph:
        components = sg.connected_components(graph)
        write(components, IdWithValue(path), mode="overwrite")
    assert lines_in(path) == ["1\t1", "2\t1", "3\t1"]
    assert components.count() == 3

    lazy = spark.read.csv(str(path), "id long, component long", sep="\t")
    write(lazy.withColumn("id", lazy.id + 1), IdWithValue(path), mode="overwrite")
    assert lines_in(path) == ["2\t1", "3\t1", "4\t1"]
    assert list(tmp_path.iterdir()) == [path]
    assert {p.name[:5] for p in path.iterdir() if p.name[0] != "."} == {"part-", "_SUCC"}


@pytest.mark.classic
def test_a_cached_read_does_not_outlive_an_overwrite(spark, tmp_path):
    output = ParquetOutput(tmp_path / "out")
    write(ids(spark, 1), output)
    cached = spark.read.parquet(output.path).cache()
    assert cached.count() == 1
    write(ids(spark, 2, 3), output, mode="overwrite")
    assert spark.read.parquet(output.path).count() == 2
    cached.unpersist()


@pytest.mark.s3a
@pytest.mark.connect
def test_a_graph_goes_to_hdfs_and_s3_in_one_commit(spark, new_folder):
    vertices, edges = f"{new_folder('hdfs')}/v", f"{new_folder('s3a')}/e [1]"
    outputs = ParquetOutput(vertices), EdgeListOutput(edges)
    with sg.Graph.from_edges(spark.range(2).selectExpr("id AS src", "id + 1 AS dst")) as graph:
        write(graph, *outputs)
    assert sorted(row.id for row in spark.read.parquet(vertices).collect()) == [0, 1, 2]
    assert spark.read.text(storage.paths.escape_glob(edges)).count() == 2
    with sg.read_graph(spark, edges=EdgeList(edges)) as graph:
        assert sorted(map(tuple, graph.edges.collect())) == [(0, 1), (1, 2)]


@pytest.mark.s3a
@pytest.mark.connect
def test_what_a_dead_job_staged_on_s3_is_removed(spark, new_folder):
    files, location = storage.locate(spark, f"{new_folder('s3a')}/out")
    with dying_in("_accept"):
        write(spark.range(99, 100, 1, 1), IdWithValue(location))
    assert recover(spark, location, lease=0) == Recovery(removed=1)
    assert files.names(storage.paths.parent(location)) == ["out"]
    assert files.names(location) == ["_sparkgraph"]


def test_a_failure_in_the_last_output_leaves_none(spark, tmp_path):
    rows = spark.sql("SELECT 1 AS id, 'a\\nb' AS text")
    earlier = set(threading.enumerate())
    with pytest.raises(OutputError, match="line break"):
        write(rows, ParquetOutput(tmp_path / "first"), IdWithValue(tmp_path / "second"))
    assert list(tmp_path.iterdir()) == []
    assert "sparkgraph-lease" not in [each.name for each in set(threading.enumerate()) - earlier]


def test_an_empty_result_is_committed(spark, tmp_path):
    write(spark.range(0), IdWithValue(tmp_path / "out"))
    assert lines_in(tmp_path / "out") == []
    assert (tmp_path / "out" / "_SUCCESS").read_bytes() == b""


def test_a_graph_is_not_evaluated_for_a_target_that_exists(spark, tmp_path):
    edges = failing(ids(spark, 2)).selectExpr("id AS src", "id AS dst")
    with pytest.raises(OutputError, match="already exists"):
        write(sg.Graph.from_edges(edges), EdgeListOutput(tmp_path))


def test_bad_arguments(spark, tmp_path):
    rows, output = spark.range(1), IdWithValue(tmp_path / "out")
    for arguments, options, message in [
        ((rows, output), {"mode": "replace"}, "mode must be .*, not 'replace'"),
        ((rows,), {}, "There is no output"),
        ((rows, "ranks"), {}, "'ranks' is not an output format"),
        (([1], output), {}, "Cannot write a list"),
    ]:
        with pytest.raises(ArgumentError, match=message):
            write(*arguments, **options)
    with pytest.raises(OutputError, match="cannot change in one commit"):
        write(rows, output, InMemoryOutput())
