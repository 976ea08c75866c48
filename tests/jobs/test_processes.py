"""The command and spark-submit.sh as real processes."""

import json
import os
import runpy
import shutil
import signal
import subprocess
import sys
import zipfile
from pathlib import Path
from unittest import mock

import psutil
import pytest

from sparkgraph.jobs import session
from sparkgraph.session import machine
from tests.conftest import ROOT
from tests.jobs.helpers import FERRIES, SPARKGRAPH, environment, process, source_modules, written
from tests.servers.process import HOST, end, wait_for
from tests.servers.standalone import SPARK_HOME

SUBMIT = ROOT / "scripts" / "submit.py"

PROBE = """
import json
import sparkgraph as sg
from pyspark.sql import functions as F

def probe(graph):
    import extra
    where = F.udf(lambda: __import__("sparkgraph").__file__)
    conf = dict(graph.spark.sparkContext.getConf().getAll())
    print(json.dumps({**conf, "package": graph.spark.range(1).select(where()).first()[0]}))
    return sg.connected_components(graph)
"""
FAILING = """
from sparkgraph.adapters.text import TextEdgeInputFormat

class Arrows(TextEdgeInputFormat):
    schema = "src string, dst string"

    def parse_line(self, line):
        source, target = line.split("->")
        return source, target
"""
STUCK = """
import logging
import time
from pathlib import Path

def stuck(graph):
    logging.getLogger("py4j.clientserver").error("Traceback, as when the JVM ends first")
    mark = Path("working").resolve()

    def wait(batches):
        mark.touch()
        time.sleep(600)
        yield from batches

    return graph.spark.range(1, numPartitions=1).mapInArrow(wait, "id long")
"""


@pytest.mark.oldest
@pytest.mark.classic
def test_spark_submit_ships_the_package_and_layers_the_settings(tmp_path):
    checkout, work, site = (tmp_path / name for name in ("check out", "work dir", "site conf"))
    for name in ("sparkgraph", "adapters", "jobs", "scripts", "conf"):
        shutil.copytree(ROOT / name, checkout / name, symlinks=True)
    shutil.copy(ROOT / "spark-submit.sh", checkout)
    for folder in (work, site, tmp_path / "temp dir"):
        folder.mkdir()
    shutil.copy(FERRIES, work / "my ferries.csv")
    (work / "mine.py").write_text(PROBE)
    (site / "extra.py").write_text("")
    (site / "spark-defaults.conf").write_text("spark.a site\nspark.b site\nspark.c site")
    (work / "my.conf").write_text("spark.b file\nspark.c file\nspark.ui.enabled false\n")
    outcome = process(
        *(checkout / "spark-submit.sh", "--master", "local[1]", "mine:probe"),
        *("--edges", "my ferries.csv", "--conf=spark.c=a flag", "--output", "my groups"),
        *("--properties-file", "my.conf", "--py-files", site / "extra.py"),
        cwd=work,
        PATH=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        PYTHONPATH=None,
        SPARK_CONF_DIR=site,
        SPARK_HOME=SPARK_HOME,
        SPARK_LOCAL_IP="127.0.0.1",
        TMPDIR=tmp_path / "temp dir",
    )
    assert outcome.status == 0, outcome.err
    assert "15 directed edges" in outcome.err
    seen = json.loads(outcome.out)
    assert [seen[f"spark.{key}"] for key in "abc"] == ["site", "file", "a flag"]
    assert (seen["spark.master"], seen["spark.python.worker.reuse"]) == ("local[1]", "true")
    assert "sparkgraph.zip" in seen["package"]
    assert "Mill Isle\tEast Pier" in written(work / "my groups")
    assert not list((tmp_path / "temp dir").glob("sparkgraph-*"))


@pytest.mark.classic
def test_a_failure_in_a_task_gives_one_message_and_writes_nothing(tmp_path):
    (tmp_path / "mine.py").write_text(FAILING)
    (tmp_path / "arrows").write_text("a->b\nb=>c\n")
    arguments = ["--edges", "arrows", "--edge-format", "mine:Arrows", "--output", "ranks"]
    outcome = process(*SPARKGRAPH, "pagerank", *arguments, cwd=tmp_path)
    assert outcome.status == 1
    assert "arrows" in outcome.error
    assert "b=>c" in outcome.error
    others = [line for line in outcome.err.splitlines() if not line.startswith("sparkgraph: ")]
    assert all("incubator" in line for line in others), outcome.err  # Java's own notice.
    assert {path.name for path in tmp_path.iterdir()} <= {"mine.py", "arrows", "__pycache__"}


@pytest.mark.parametrize("start", [SPARKGRAPH, [ROOT / "spark-submit.sh"]])
@pytest.mark.classic
def test_ctrl_c_ends_a_write_and_leaves_nothing(start, tmp_path):
    """spark-submit.sh passes it on as SIGTERM, so both signals are tried."""
    (tmp_path / "mine.py").write_text(STUCK)
    (tmp_path / "out").mkdir()
    log, variables = tmp_path / "log", {"SPARK_HOME": SPARK_HOME, "PYSPARK_PYTHON": sys.executable}
    with log.open("w") as errors:
        job = subprocess.Popen(
            [*start, "mine:stuck", "--edges", FERRIES, "--output", "out/ids"],
            cwd=tmp_path,
            env=environment(**variables, SPARK_LOCAL_IP=HOST),
            stderr=errors,
            start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
    try:
        # The task has opened its file, so it cannot bring the staging directory back.
        for pattern in ("working", "out/**/part-*"):
            wait_for(lambda p=pattern: any(tmp_path.glob(p)), log, 300, job.poll)
        os.killpg(job.pid, signal.SIGINT)
        assert job.wait(300) == 130
    finally:
        end(job)
    assert "sparkgraph: interrupted\n" in log.read_text()
    assert "Traceback" not in log.read_text()
    assert list((tmp_path / "out").iterdir()) == []


@pytest.mark.parametrize("start", [SPARKGRAPH, [ROOT / "spark-submit.sh"]])
def test_missing_java_gets_a_one_line_remedy(start, tmp_path):
    outcome = process(*start, "pagerank", "--edges", FERRIES, cwd=tmp_path, JAVA_HOME=tmp_path)
    assert outcome.status == 1
    (line,) = outcome.err.splitlines()
    assert "apt install openjdk-17" in line


def test_help_loads_no_library(tmp_path):
    outcome = process(sys.executable, "-X", "importtime", *SPARKGRAPH[1:], "--help", cwd=tmp_path)
    assert "shortest-paths" in outcome.out
    imported = {line.split()[-1] for line in outcome.err.splitlines()}
    assert "argparse" in imported
    assert not imported & {"pyspark", "numpy", "scipy", "pandas", "pyarrow"}


@pytest.mark.parametrize(
    ("whose", "options", "sized"),
    [
        ("ours", [], True),
        ("ours", ["--master=local[4]"], True),
        ("ours", ["--master", "yarn"], False),
        ("ours", ["-c", "spark.master=yarn"], False),
        ("site", [], False),
    ],
)
def test_only_our_own_local_spark_is_sized_to_the_machine(whose, options, sized, tmp_path):
    launcher = tmp_path / "launcher"
    launcher.write_text('#!/bin/sh\necho "$SPARK_DRIVER_MEMORY"\nexit 7\n')
    launcher.chmod(0o700)
    outcome = process(sys.executable, SUBMIT, whose, launcher, *options, cwd=tmp_path)
    assert outcome.status == 7
    assert outcome.out.strip() == (f"{machine.machine_memory() // 2 // 2**20}m" if sized else "")


@pytest.mark.parametrize(
    ("defaults", "variables", "sized"),
    [
        ("spark.hadoop.fs.s3a.path.style.access true", {}, True),
        ("# spark.master yarn\nspark.master=local[4]", {}, True),
        ("spark.master yarn", {}, False),
        ("", {"MASTER": "yarn"}, False),
        ("", {"PYSPARK_SUBMIT_ARGS": "--conf spark.master=yarn pyspark-shell"}, False),
    ],
)
def test_only_a_cluster_keeps_the_command_from_sizing_spark(defaults, variables, sized, tmp_path):
    (tmp_path / "spark-defaults.conf").write_text(defaults)
    (log4j := tmp_path / "log4j2.properties").touch()
    with (
        mock.patch.dict(os.environ, environment(SPARK_CONF_DIR=tmp_path, **variables), clear=True),
        mock.patch("pyspark.SparkContext._ensure_initialized", side_effect=InterruptedError),
    ):
        with pytest.raises(InterruptedError):
            session._start("degrees", False, tmp_path / "unused")
        found = [os.environ.get(name) for name in ("PYSPARK_PYTHON", "LOG4J_CONFIGURATION_FILE")]
    assert found == ([sys.executable, log4j.as_uri()] if sized else [None, None])


def test_a_container_limit_counts_as_the_machines_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(machine, "CONTAINER_LIMITS", [tmp_path / "limit"])
    (tmp_path / "limit").write_text("max\n")
    assert machine.machine_memory() == psutil.virtual_memory().total
    (tmp_path / "limit").write_text("1000000\n")
    assert machine.machine_memory() == 1_000_000


def test_sparks_options_are_told_from_the_jobs():
    line = "Job -c Combiner -c a=b --queue=x --source -1 --verbose --set master=1 --name n"
    assert runpy.run_path(str(SUBMIT))["split"](line.split()) == (
        [["--conf", "a=b"], ["--queue", "x"], ["--verbose"], ["--name", "n"]],
        ["Job", "-c", "Combiner", "--source", "-1", "--set", "master=1"],
    )


def test_the_shipped_zip_holds_the_modules_of_the_source(tmp_path):
    runpy.run_path(str(SUBMIT))["write_zip"](tmp_path / "package.zip")
    with zipfile.ZipFile(tmp_path / "package.zip") as archive:
        assert sorted(archive.namelist()) == sorted(source_modules())
