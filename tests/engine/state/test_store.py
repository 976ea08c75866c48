"""What the engine keeps, and for how long."""

import gc
import os
import stat
import subprocess
import sys
import threading
import time

import pytest
from pyspark import SparkContext

import sparkgraph as sg
from sparkgraph import storage
from sparkgraph.engine.state import scratch, small_frames
from tests.engine.programs import eventually, path, smallest_label, smallest_label_in_columns
from tests.graphs import by_id, stored


def collect_garbage():
    gc.collect()
    # To list the stored RDDs refers to them, until Py4J next releases objects: once a second.
    time.sleep(1.2)
    SparkContext._active_spark_context._jvm.System.gc()


@pytest.mark.classic
def test_runs_leave_nothing_stored_and_the_users_cache_alone(spark, either_transport):
    edges = spark.sql("SELECT * FROM VALUES (1, 2), (2, 3), (3, 4), (4, 5) AS t(src, dst)").cache()
    edges.count()
    before = stored(spark)
    with sg.Graph.from_edges(edges) as graph:
        sg.connected_components(graph)
        prepared = stored(spark)
        results = [sg.connected_components(graph) for _ in range(49)]
        assert stored(spark) <= prepared
    with sg.Graph.from_edges(edges, settings=sg.Settings(blocks=2)) as graph:
        results.append(graph.run(smallest_label(), supersteps=1).vertices)
        results.append(graph.run(smallest_label_in_columns(), supersteps=1).vertices)
        for failing in (smallest_label(fail_in=2), smallest_label_in_columns(fail_in=2)):
            with pytest.raises(Exception, match=r"(?s)my own.*in superstep 2"):
                graph.run(failing)
    assert stored(spark) <= before
    assert edges.storageLevel.useMemory
    assert all(result.count() == 5 for result in results[-3:])
    edges.unpersist()


@pytest.mark.classic
def test_spill_files_are_private_and_go_with_the_run_or_the_graph(
    spark, tmp_path, monkeypatch, by_reference
):
    monkeypatch.setenv("SPARK_LOCAL_DIRS", str(tmp_path))
    with path(spark, 2000, blocks=2) as graph:
        sg.pagerank(graph, iterations=1)
        prepared = set(tmp_path.iterdir())
        assert {stat.S_IMODE(each.stat().st_mode) for each in prepared} == {0o700}
        assert sum(each.stat().st_size for each in tmp_path.glob("*/*")) > 2000 * 8
        with pytest.raises(KeyError, match="my own"):
            graph.run(smallest_label(fail_in=2), supersteps=2)
        prepared = set(tmp_path.iterdir())
        sg.pagerank(graph, iterations=2)
        assert set(tmp_path.iterdir()) == prepared
    assert list(tmp_path.iterdir()) == []


@pytest.mark.connect
def test_in_any_session_what_runs_store_does_not_pile_up(spark, pytestconfig):
    runs = [(smallest_label_in_columns, 2), (smallest_label, 2), (smallest_label, 1)]
    allowed = 0
    if pytestconfig.option.connect:  # The server holds on to its last 32 plans.
        runs, allowed = runs + [(smallest_label, 1)] * 17, 32
    before, held = stored(spark), set(scratch._held)
    for program, blocks in runs:
        with path(spark, 2, blocks=blocks) as graph:
            assert graph.run(program(), supersteps=1).supersteps == 1
    assert set(scratch._held) <= held
    assert eventually(lambda: len(stored(spark) - before) <= allowed, collect_garbage)


@pytest.mark.connect
@pytest.mark.usefixtures("under_connect")
def test_the_garbage_collector_never_calls_the_server(spark, monkeypatch):
    """gRPC holds its channel while a thread starts to fetch the token: a call from there hangs."""
    from pyspark.sql.connect import plan

    callers, remove = [], plan.RemoveRemoteCachedRelation

    def noting(relation):
        callers.append((relation._relation_id, threading.current_thread().name))
        return remove(relation)

    monkeypatch.setattr(plan, "RemoveRemoteCachedRelation", noting)
    monkeypatch.setattr(small_frames, "SMALL_RESULT_ROWS", 0)
    with path(spark, 3, blocks=2) as graph:
        result = sg.connected_components(graph)
    name, cycle = result._plan._relation_id, [result.select("id")]
    cycle.append(cycle)
    del graph, result
    gc.collect()
    assert cycle[0].count() == 4
    assert name not in dict(callers)
    del cycle
    assert eventually(lambda: name in dict(callers))
    assert {thread for _, thread in callers} == {"sparkgraph-release"}
    assert len(callers) == len(dict(callers))


@pytest.mark.connect
@pytest.mark.usefixtures("under_connect")
def test_a_client_exits_while_it_holds_a_graph_and_a_result(spark):
    code = """if True:
        import sys, pyspark.sql, sparkgraph as sg
        spark = pyspark.sql.SparkSession.builder.remote(sys.argv[1]).create()
        graph = sg.Graph.from_edges(spark.range(20_000).selectExpr("id src", "id + 1 dst"))
        result = sg.degrees(graph)
        print(result.count())
    """
    server = f"sc://{spark.client._builder.endpoint}/;token={spark.client.token}"
    ran = subprocess.run([sys.executable, "-c", code, server], capture_output=True, timeout=180)
    assert (ran.returncode, ran.stdout) == (0, b"20001\n"), ran.stderr


@pytest.mark.connect
@pytest.mark.parametrize("small", [0, 10_000], ids=["stored", "local"])
def test_results_outlive_their_graph(spark, monkeypatch, small):
    monkeypatch.setattr(small_frames, "SMALL_RESULT_ROWS", small)
    graph = path(spark, 3)
    derived = [
        sg.connected_components(graph).select("component"),
        graph.vertices.select("id"),
        graph.edges.select("src"),
    ]
    graph.close()
    graph.close()
    spark.catalog.clearCache()
    gc.collect()
    for _ in range(2):
        assert [sorted(row[0] for row in each.collect()) for each in derived] == [
            [0] * 4,
            [0, 1, 2, 3],
            [0, 1, 2],
        ]
    assert graph.edge_count == 3


@pytest.mark.classic
def test_dropped_graphs_and_results_are_released(spark, monkeypatch):
    monkeypatch.setattr(small_frames, "SMALL_RESULT_ROWS", 0)
    before = stored(spark)
    graph = path(spark, 3)
    result = sg.connected_components(graph)
    assert len(stored(spark) - before) == 2
    del graph
    assert eventually(lambda: len(stored(spark) - before) == 1)
    assert result.count() == 4
    del result
    assert eventually(lambda: stored(spark) <= before, collect_garbage)


@pytest.mark.connect
@pytest.mark.oldest
@pytest.mark.parametrize("blocks", [1, 2])
def test_scratch_is_private_and_emptied_after_a_failure(spark, tmp_path, either_transport, blocks):
    root = tmp_path / "my [scratch]"
    with path(spark, 9, blocks=blocks, scratch=root) as graph:
        with pytest.raises(KeyError, match=r"(?s)my own.*gather, in superstep 3"):
            graph.run(smallest_label(fail_in=3))
        assert {stat.S_IMODE(each.stat().st_mode) for each in root.iterdir()} == {0o700}
    assert list(root.iterdir()) == []


@pytest.mark.parametrize("program", [smallest_label, smallest_label_in_columns])
@pytest.mark.classic
def test_with_scratch_executors_store_nothing(spark, tmp_path, monkeypatch, program, by_reference):
    monkeypatch.setattr(small_frames, "SMALL_RESULT_ROWS", 0)
    before = stored(spark)
    with path(spark, 2, blocks=2, scratch=tmp_path) as graph:
        result = graph.run(program()).vertices
        assert stored(spark) <= before
    assert by_id(result) == {0: 0, 1: 0, 2: 0}


def test_scratch_on_hdfs_is_cleaned_up_there(spark, hdfs):
    files, root = storage.locate(spark, hdfs.folder())
    with path(spark, 2, scratch=root) as graph:
        assert by_id(sg.connected_components(graph)) == {0: 0, 1: 0, 2: 0}
        assert {files.permissions(each.path) for each in files.children(root)} == {0o700}
    assert files.children(root) == []


def test_scratch_of_dead_processes_is_cleared_and_that_of_live_ones_is_not(tmp_path):
    def leave(ending):
        code = "import os, sys; from sparkgraph.engine.state.scratch import Scratch\n"
        code += f"Scratch(None, sys.argv[1]).create(); {ending}"
        subprocess.run([sys.executable, "-c", code, tmp_path], check=True)

    leave("")
    assert list(tmp_path.iterdir()) == []
    leave("os._exit(0)")
    assert len(list(tmp_path.iterdir())) == 1
    names = {
        "live": f"sparkgraph-{scratch._machine()}-{os.getppid()}-{'0' * 32}",
        "elsewhere": f"sparkgraph-{'0' * 12}-1-{'1' * 32}",
        "expired": f"sparkgraph-{'0' * 12}-1-{'2' * 32}",
        "foreign": "sparkgraph-notes",
    }
    for name in names.values():
        (tmp_path / name).mkdir()
    for old in ("expired", "foreign"):
        os.utime(tmp_path / names[old], (1, 1))
    scratch.Scratch(None, tmp_path)
    assert {each.name for each in tmp_path.iterdir()} == set(names.values()) - {names["expired"]}
