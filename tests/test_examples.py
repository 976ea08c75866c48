"""The examples in the docstrings and the manual give what they show."""

import doctest
import importlib.util
import os
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from pyspark.sql import functions as F

import sparkgraph as sg
from sparkgraph.engine.state.places import SCRATCH_VARIABLE
from tests.conftest import ROOT
from tests.jobs.helpers import written
from tests.manual import PAGES, blocks, is_run, run_page
from tests.modes import as_volume
from tests.servers.s3 import REGION, SECRET

CORE = [
    ROOT / "sparkgraph/testing.py",
    *ROOT.glob("sparkgraph/graph/*.py"),
    *ROOT.glob("sparkgraph/algorithms/*/*.py"),
    *ROOT.glob("sparkgraph/display/*.py"),
    *ROOT.glob("sparkgraph/graphframes/*.py"),
    *ROOT.glob("sparkgraph/patterns/*.py"),
    *ROOT.glob("sparkgraph/programs/**/*.py"),
]
WITH_EXAMPLES = [path for path in CORE if ">>> " in path.read_text()]

#: The pages that need more than a session, and the files whose tests run them.
OWN_TESTS = {
    "README.md": "tests/test_examples.py",
    "docs/deployment.md": "tests/test_examples.py",
    "docs/records.md": "tests/test_examples.py",
    "docs/clusters.md": "tests/jobs/test_cluster.py",
    "docs/stores.md": "tests/stores/test_jobs.py",
    "docs/secured-stores.md": "tests/stores/test_secured.py",
}
NAMES = [page.relative_to(ROOT).as_posix() for page in PAGES]


def has_examples(page):
    return any(
        block.language == "python" or any(is_run(line) for line, _ in block.commands)
        for block in blocks(page)
    )


@pytest.mark.parametrize("path", sorted(WITH_EXAMPLES), ids=lambda path: path.name)
def test_examples(spark, path, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    module = importlib.import_module(".".join(path.relative_to(ROOT).with_suffix("").parts))
    names = {"spark": spark, "sg": sg, "F": F, "np": np}
    outcome = doctest.testmod(module, extraglobs=names, optionflags=doctest.NORMALIZE_WHITESPACE)
    assert outcome.attempted
    assert not outcome.failed


@pytest.mark.parametrize(
    "page",
    [page for page in NAMES if page not in OWN_TESTS and has_examples(page)],
    ids=lambda page: Path(page).name,
)
def test_page(spark, page, tmp_path):
    run_page(page, spark, tmp_path)


def test_the_readme(spark, tmp_path, capsys):
    run_page("README.md", spark, tmp_path)
    assert re.search(r"Longsand\| +30.0\| +Gull Rock", capsys.readouterr().out)
    ranks = [float(line.split("\t")[1]) for line in written(tmp_path / "out/ranks")]
    assert sum(ranks) == pytest.approx(1)


def test_the_page_on_databricks(spark, tmp_path, monkeypatch):
    volume = as_volume(monkeypatch, tmp_path / "volume")
    volume.mkdir()
    monkeypatch.setenv(SCRATCH_VARIABLE, "")  # So that what the page sets is undone.
    run_page("docs/deployment.md", spark, tmp_path, {"/Volumes/main/default/work": volume})
    groups = spark.read.parquet(str(volume / "groups.parquet"))
    assert dict(groups.collect()) == {1: 1, 2: 1, 3: 1}


@pytest.mark.classic
def test_the_page_on_records(spark, s3a, tmp_path, monkeypatch):
    # pandas reaches S3 through Arrow, which takes its settings from the environment.
    variables = {"ENDPOINT_URL_S3": s3a.endpoint, "ENDPOINT_URL": s3a.endpoint, "REGION": REGION}
    for name, value in (variables | {"ACCESS_KEY_ID": SECRET, "SECRET_ACCESS_KEY": SECRET}).items():
        monkeypatch.setenv(f"AWS_{name}", value)
    run_page("docs/records.md", spark, tmp_path, {"://bucket": s3a.folder().removeprefix("s3a")})


def test_no_example_is_passed_over():
    """Each is in a language that is run, and a page that is set aside has a test of its own."""
    for page in NAMES:
        for block in blocks(page):
            if block.language not in ("{toctree}", "{eval-rst}", "text"):
                assert block.language == "python" or block.commands, (page, block)
    for page, tests in OWN_TESTS.items():
        assert re.search(rf'(run_page|blocks)\(\s*"{page}"', (ROOT / tests).read_text()), page


def test_commands_that_are_not_run_name_what_exists():
    lines = [line for page in NAMES for block in blocks(page) for line, _ in block.commands]
    left = [line.split() for line in lines if not is_run(line)]
    assert left
    for program, *arguments in left:
        if program == "%pip":
            assert arguments[-1].endswith(f"/sparkgraph-{sg.__version__}-py3-none-any.whl")
        elif program.endswith("python"):
            assert importlib.util.find_spec(arguments[1])
        else:
            assert os.access(ROOT / program, os.X_OK)
