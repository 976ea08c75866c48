"""The examples in the docstrings and the manual give what they show."""

import ast
import doctest
import importlib
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from pyspark.sql import functions as F

import sparkgraph as sg
from sparkgraph.jobs.main import main
from tests.jobs.helpers import written

ROOT = Path(__file__).parent.parent
CORE = [
    ROOT / "sparkgraph/testing.py",
    *ROOT.glob("sparkgraph/graph/*.py"),
    *ROOT.glob("sparkgraph/algorithms/*/*.py"),
    *ROOT.glob("sparkgraph/display/*.py"),
    *ROOT.glob("sparkgraph/graphframes/*.py"),
    *ROOT.glob("sparkgraph/patterns/*.py"),
    *ROOT.glob("sparkgraph/programs/**/*.py"),
]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
WITH_EXAMPLES = [path for path in (*CORE, *PAGES) if ">>> " in path.read_text()]


@pytest.fixture(autouse=True)
def clone(tmp_path, monkeypatch):
    """A working directory with the example files, in which examples may write."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("path", sorted(WITH_EXAMPLES), ids=lambda path: path.name)
def test_examples(spark, path):
    names = {"spark": spark, "sg": sg, "F": F, "np": np}
    options = {"extraglobs": names, "optionflags": doctest.NORMALIZE_WHITESPACE}
    if path.suffix == ".md":
        outcome = doctest.testfile(str(path), module_relative=False, encoding="utf-8", **options)
    else:
        module = ".".join(path.relative_to(ROOT).with_suffix("").parts)
        outcome = doctest.testmod(importlib.import_module(module), **options)
    assert outcome.attempted
    assert not outcome.failed


def test_the_readme(spark, capsys):
    [code] = blocks(ROOT / "README.md", "python")
    exec(code.replace("SparkSession.builder.getOrCreate()", "spark"), {"spark": spark})
    assert re.search(r"Longsand\| +30.0\| +Gull Rock", capsys.readouterr().out)
    assert sum(float(line.split("\t")[1]) for line in written("out/ranks")) == pytest.approx(1)


def test_commands_print_what_the_manual_shows(spark, capsys):
    sessions = [
        b for page in PAGES for b in blocks(page, "console") if b.startswith("$ sparkgraph")
    ]
    assert sessions
    for line, *shown in map(str.splitlines, sessions):
        assert main(shlex.split(line)[2:]) == 0
        assert capsys.readouterr().out.splitlines() == shown


def test_the_file_that_getting_started_shows():
    [shown] = blocks(ROOT / "docs" / "getting-started.md", "text")
    assert shown == (ROOT / "examples" / "pairs.csv").read_text()


def test_other_examples_parse_and_import_what_exists():
    """Some need a cluster or a store, and are run by the tests of those, or not at all."""
    codes = [code for page in PAGES for code in blocks(page, "python") if ">>> " not in code]
    nodes = [node for code in codes for node in ast.walk(ast.parse(code))]
    imports = [ast.unparse(n) for n in nodes if isinstance(n, ast.Import | ast.ImportFrom)]
    exec("\n".join(line for line in imports if "sparkgraph" in line), {})
    used = {name for code in codes for name in re.findall(r"\bsg\.(\w+)", code)}
    assert used
    assert used <= set(dir(sg))
