"""Lost state, killed workers, interrupts, and sessions that refuse to cache."""

import io
import os
import signal
import sys
import threading
import time
from pathlib import Path

import pytest
from py4j.clientserver import ClientServerConnection

import sparkgraph as sg
from sparkgraph.adapters.text import EdgeList, IdWithValue
from sparkgraph.engine.state import small_frames
from sparkgraph.engine.state.places import SCRATCH_VARIABLE
from sparkgraph.engine.state.recovery import LostState, operation
from sparkgraph.engine.state.scratch import Scratch
from sparkgraph.io import readable_paths
from sparkgraph.session import activity
from tests import modes
from tests.engine.programs import Once, eventually, path, smallest_label, smallest_label_in_columns
from tests.graphs import by_id, stored

FORMS = [smallest_label, smallest_label_in_columns]
ALL_ZERO = dict.fromkeys(range(3), 0)


def stored_results(spark):
    """Before Spark 4, even a small result stays stored."""
    return int(spark.version < "4")


@pytest.mark.classic
@pytest.mark.oldest
@pytest.mark.parametrize("form", FORMS)
def test_a_run_starts_again_when_stored_blocks_are_lost(spark, as_cluster, caplog, form):
    before = stored(spark)
    with path(spark, 2, blocks=2) as graph:
        assert graph.edge_count == 2
        for rdd in stored(spark) - before:
            spark._jsc.sc().unpersistRDD(rdd, True)
        assert by_id(graph.run(form()).vertices) == ALL_ZERO
    assert sum("Starting again" in each for each in caplog.messages) == 1
    assert len(stored(spark) - before) <= stored_results(spark)


@pytest.mark.connect
@pytest.mark.oldest
def test_lost_files_are_made_again(spark, tmp_path, either_transport, caplog):
    def lose():
        for file in tmp_path.glob("*/**/*"):
            if file.is_file():
                file.unlink()

    program = smallest_label()
    program.until = Once(lose)
    with path(spark, 400, blocks=2, scratch=tmp_path) as graph:
        found = by_id(graph.run(program, supersteps=2).vertices)
        assert found == {id: max(0, id - 2) for id in range(401)}
        assert sum("Starting again" in each for each in caplog.messages) == 1
    left = stored_results(spark)
    assert eventually(lambda: len(list(tmp_path.iterdir())) == left, Scratch(spark, tmp_path).sweep)


def test_a_run_that_always_loses_its_state_says_what_to_do(spark):
    attempts = []

    @operation
    def doomed(graph, sources):
        attempts.append(list(sources))
        raise LostState("It is gone.")

    with pytest.raises(sg.StorageError, match=r"4 times, last with: It is gone\..*scratch="):
        doomed(path(spark, 1), iter([1, 2]))
    assert attempts == [[1, 2]] * 4


@pytest.mark.oldest
def test_a_run_survives_workers_that_die_on_every_attempt_of_a_task(spark, tmp_path):
    def scatter(v):
        if len(list(tmp_path.iterdir())) < 2:
            (tmp_path / str(os.getpid())).touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return v.label

    program = smallest_label()
    program.scatter = scatter
    with path(spark, 2) as graph:
        assert by_id(graph.run(program).vertices) == ALL_ZERO
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.classic
@pytest.mark.oldest
def test_on_a_cluster_a_result_is_stored_twice(spark, as_cluster, monkeypatch):
    monkeypatch.setattr(small_frames, "SMALL_RESULT_ROWS", 0)
    with path(spark, 2) as graph:
        for frame in (sg.connected_components(graph), graph.edges):
            assert frame._jdf.logicalPlan().rdd().getStorageLevel().replication() == 2


def close_next_connections(monkeypatch, count):
    """What an interrupt has a busy JVM do to the connections that the main thread opens next."""
    greet, closed = ClientServerConnection._authenticate_connection, []

    def greet_too_late(connection):
        if len(closed) < count and threading.current_thread() is threading.main_thread():
            closed.append(connection)
            connection.stream = io.BytesIO()
        greet(connection)

    monkeypatch.setattr(ClientServerConnection, "_authenticate_connection", greet_too_late)


@pytest.mark.oldest
@pytest.mark.parametrize(
    "closed",
    [pytest.param(0, marks=pytest.mark.connect), pytest.param(2, marks=pytest.mark.classic)],
)
def test_an_interrupt_ends_the_tasks_and_releases_the_state(spark, tmp_path, monkeypatch, closed):
    marker, scratch = tmp_path / "worker", tmp_path / "scratch"
    close_next_connections(monkeypatch, closed)

    def scatter(v):
        Path(f"{marker}.new").write_text(str(os.getpid()))
        os.rename(f"{marker}.new", marker)
        time.sleep(500)

    def interrupt():
        while not marker.exists() and not over.wait(0.05):
            pass
        if marker.exists():
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    program, over = smallest_label(), threading.Event()
    program.scatter = scatter
    # As in a notebook: PySpark's own handler would cancel every job of the session.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=interrupt, daemon=True).start()
    try:
        with path(spark, 2, scratch=scratch) as graph:
            assert graph.edge_count == 2
            prepared = set(scratch.iterdir())
            with pytest.raises(KeyboardInterrupt):
                graph.run(program)
            assert eventually(lambda: not Path("/proc", marker.read_text(), "exe").exists())
            # A sweep removes what a cancelled task has made again, and nothing that is held.
            assert eventually(
                lambda: set(scratch.iterdir()) == prepared, Scratch(spark, scratch).sweep
            )
            assert by_id(graph.run(smallest_label()).vertices) == ALL_ZERO
    finally:
        over.set()
        signal.signal(signal.SIGINT, handler)


def test_an_error_is_not_taken_for_the_interrupt_that_the_caller_is_handling():
    try:
        raise KeyboardInterrupt
    except KeyboardInterrupt:
        with pytest.raises(FileNotFoundError), activity.interruptible():
            raise FileNotFoundError from None


@pytest.mark.classic
def test_every_job_has_a_description_and_the_users_own_comes_back(spark):
    context = spark.sparkContext
    context.setJobGroup("described", "mine")
    try:
        with path(spark, 2, blocks=2) as graph:
            sg.pagerank(graph, iterations=2)
        assert context.getLocalProperty("spark.job.description") == "mine"
    finally:
        context._jsc.clearJobGroup()
    context._jsc.sc().listenerBus().waitUntilEmpty()
    jobs = map(
        context._jsc.sc().statusStore().job, context.statusTracker().getJobIdsForGroup("described")
    )
    steps = ["reading the graph", "building blocks", "initial values", "making the result"]
    assert {job.description().get() for job in jobs} == {
        f"sparkgraph pagerank: {step}" for step in [*steps, "superstep 1", "superstep 2"]
    }


@pytest.mark.parametrize("terminal", [False, True])
def test_progress_shows_only_in_a_terminal(spark, capsys, monkeypatch, terminal):
    monkeypatch.setattr(activity, "QUIET_SECONDS", 0)
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    with path(spark, 2, blocks=2) as graph:
        sg.pagerank(graph, iterations=2)
    shown = capsys.readouterr().err.split("\r")
    if terminal:
        assert shown[1].startswith(
            "pagerank: |##########          | superstep 1 of 2, 3 active [0:"
        )
        assert shown[-2:] == [" " * len(shown[2]), ""]
    else:
        assert len(shown) == 1


@pytest.mark.connect
@pytest.mark.usefixtures("under_connect")
def test_under_serverless_rules_state_lies_in_files(spark, tmp_path, monkeypatch, request):
    modes.refuse_what_serverless_does(monkeypatch)
    monkeypatch.delenv(SCRATCH_VARIABLE, raising=False)
    volume = modes.as_volume(monkeypatch, tmp_path)
    with pytest.raises(sg.ArgumentError, match=r"cannot cache.*scratch=PATH.*/Volumes"):
        sg.pagerank(path(spark, 2))
    (volume / "edges.txt").write_text("0 1\n1 2\n")
    settings = sg.Settings(blocks=2, scratch=volume / "scratch")
    with sg.read_graph(spark, edges=EdgeList(volume / "edges.txt"), settings=settings) as graph:
        assert by_id(graph.run(smallest_label_in_columns()).vertices) == ALL_ZERO
        sg.write(sg.connected_components(graph), IdWithValue(volume / "out"))
    lines = spark.read.text(readable_paths(spark, volume / "out")).collect()
    assert sorted(row[0] for row in lines) == ["0\t0", "1\t0", "2\t0"]
    if not request.config.option.old_client:  # With that, even small results are files.
        assert list((volume / "scratch").iterdir()) == []
