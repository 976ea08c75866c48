"""doctor on real sessions. It gets a long timeout, since the tests share their machine."""

import os
import socket
import threading

import numpy as np
import pytest

import sparkgraph as sg
from sparkgraph.diagnostics import checks, deadline, directories
from sparkgraph.engine.state import scratch
from sparkgraph.engine.state.places import SCRATCH_VARIABLE
from sparkgraph.jobs.main import main
from tests import modes
from tests.conftest import ROOT
from tests.engine.programs import eventually
from tests.jobs.helpers import SPARKGRAPH, process
from tests.servers.process import HOST, QUICK_JVM
from tests.servers.standalone import python_without_the_package

LONG = 400


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.connect
@pytest.mark.oldest
def test_all_passes_and_nothing_is_left_or_touched(spark, tmp_path, pytestconfig):
    dead = tmp_path / f"sparkgraph-{'0' * 12}-1-{'0' * 32}"  # A run would clear this away.
    dead.mkdir()
    os.utime(dead, (1, 1))
    (tmp_path / "edges").write_text("mine")
    before, held = contents(tmp_path), set(scratch._held)
    report = sg.doctor(spark, tmp_path / "new" / "deep", scratch=tmp_path, timeout=LONG)
    assert report, report
    assert " ".join(report.checks) == "driver session executors memory cache graph commit"
    found = {name: check.detail for name, check in report.checks.items()}
    assert report.checks["executors"].status == "ok"
    assert f"NumPy {np.__version__}" in found["executors"]
    assert found["session"].startswith(
        "Spark Connect" if pytestconfig.option.connect else "Classic"
    )
    assert found["session"].endswith(f"Spark {spark.version}")
    assert ("cannot cache" in found["cache"]) == pytestconfig.option.serverless
    assert found["commit"].endswith("/new/deep")
    assert contents(tmp_path) == before
    assert set(scratch._held) <= held


def test_failures_stop_nothing_else_and_show_no_secret(spark, tmp_path, monkeypatch, capsys):
    def fail(_):
        raise RuntimeError("refused \x1b[2J hush-setting, hush-variable and hush-password")

    monkeypatch.setattr(checks, "connected_components", fail)
    monkeypatch.setenv("MY_TOKEN", "hush-variable")
    spark.conf.set("my.secret.key", "hush-setting")
    try:
        location = "nowhere://ann:hush-password@bucket/x?sig=hush-signature"
        assert main(["doctor", location, "--scratch", str(tmp_path), f"--timeout={LONG}"]) == 1
    finally:
        spark.conf.unset("my.secret.key")
    out, err = capsys.readouterr()
    assert "Failed: graph, commit (" in out
    assert "RuntimeError: refused [2J ***, *** and ***" in out
    assert "nowhere" in out
    assert out.count("Remedy: ") >= 2
    assert "hush" not in out + err
    assert contents(tmp_path) == {}


@pytest.mark.connect
@pytest.mark.usefixtures("under_connect")
def test_a_session_that_cannot_cache_is_told_to_set_scratch(spark, monkeypatch, tmp_path):
    modes.refuse_what_serverless_does(monkeypatch)
    monkeypatch.delenv(SCRATCH_VARIABLE, raising=False)
    report = sg.doctor(spark, modes.as_volume(monkeypatch, tmp_path), timeout=LONG)
    assert report.failed == ["graph"], report
    assert report.checks["cache"].status == "warning"
    assert SCRATCH_VARIABLE in report.checks["cache"].remedy
    assert contents(tmp_path) == {}


@pytest.mark.classic
def test_without_a_free_core_it_gives_up_and_cancels_its_jobs(spark, tmp_path, monkeypatch):
    def hold(batches):
        import time

        (signals / str(os.getpid())).touch()
        while not (signals / "done").exists():
            time.sleep(0.05)
        yield from batches

    monkeypatch.setattr(deadline, "GRACE_SECONDS", LONG)
    (signals := tmp_path / "signals").mkdir()
    busy = threading.Thread(target=spark.range(0, 2, 1, 2).mapInArrow(hold, "id long").collect)
    busy.start()
    try:
        assert eventually(lambda: len(contents(signals)) == 2, lambda: None)
        report = sg.doctor(spark, scratch=tmp_path / "scratch", timeout=2)
        jobs = spark.sparkContext.statusTracker().getActiveJobsIds
        assert eventually(lambda: len(jobs()) == 1, lambda: None)
    finally:
        (signals / "done").touch()
        busy.join()
    for name in ("executors", "graph", "commit"):
        assert report.checks[name].detail == "No answer within 2 s."
        assert "free cores" in report.checks[name].remedy
    assert list(tmp_path.iterdir()) == [signals]


def test_nothing_is_written_where_executors_see_another_disk(spark, tmp_path, monkeypatch):
    monkeypatch.setattr(directories, "may_be_several_disks", lambda *_: True)
    own = directories.Directories(spark)
    assert own.create(str(tmp_path)).startswith(f"file://{tmp_path}/.")
    monkeypatch.setattr(directories, "ask", lambda *_: [False, True])
    with pytest.raises(sg.StorageError, match="executors do not see"):
        own.create(str(tmp_path / "out"))
    with pytest.raises(sg.ArgumentError, match="only a directory"):
        own.create("table:ranks")
    own.remove()
    assert contents(tmp_path) == {}


def test_bad_arguments_are_refused(spark):
    for name, value in (("spark", "local"), ("location", " "), ("scratch", 1), ("timeout", 0)):
        with pytest.raises(sg.ArgumentError, match=f"^{name} must be"):
            sg.doctor(**{"spark": spark, name: value})


@pytest.mark.slow
def test_workers_that_lack_the_package_are_noticed(tmp_path):
    code = f"import sys; sys.path.append({str(ROOT)!r}); import sparkgraph.jobs.main as m; "
    python = python_without_the_package(tmp_path / "python")
    outcome = process(
        *(python, "-c", f"{code}sys.exit(m.main())", "doctor", "out", f"--timeout={LONG}"),
        cwd=tmp_path,
        PYTHONPATH=None,
        SPARK_SUBMIT_OPTS=" ".join(QUICK_JVM),
    )
    assert outcome.status == 1, outcome.err
    text = " ".join(outcome.out.split())
    assert "sparkgraph missing" in text
    assert "No module named 'sparkgraph'" in text
    assert "Failed: executors, graph (" in text
    assert [path.name for path in tmp_path.iterdir()] == ["python"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("token", "said"), [("hush-token", "failed   session"), ("hush-token==", "Spark did not start")]
)
def test_a_server_that_is_not_there_ends_the_command(token, said, tmp_path):
    """PySpark quotes the second token, which it takes for malformed."""
    with socket.socket() as closed:
        closed.bind((HOST, 0))
        remote = f"sc://{HOST}:{closed.getsockname()[1]}/;token={token}"
        outcome = process(*SPARKGRAPH, "doctor", "--timeout=1", cwd=tmp_path, SPARK_REMOTE=remote)
    assert outcome.status == 1
    assert said in outcome.out + outcome.err
    assert "hush" not in outcome.out + outcome.err
    assert "Traceback" not in outcome.err
