"""The wheel is the whole package: a folder missing from pyproject.toml is dropped silently."""

import os
import shutil
import subprocess
import sys
import zipfile

import pytest

from tests.conftest import ROOT
from tests.jobs.helpers import source_modules

IMPORT_ALL = """
import importlib, pkgutil, sparkgraph
for module in pkgutil.walk_packages(sparkgraph.__path__, "sparkgraph."):
    print(importlib.import_module(module.name).__file__)
print(sparkgraph.__file__)
"""


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    litter = shutil.ignore_patterns(".*", "build", "dist", "*.egg-info", "__pycache__")
    shutil.copytree(ROOT, folder / "source", symlinks=True, ignore=litter)
    build = [sys.executable, "-m", "build", "--wheel", "--outdir", folder, folder / "source"]
    subprocess.run(build, check=True, cwd=folder)
    (built,) = folder.glob("*.whl")
    return built


def test_the_wheel_holds_the_modules_of_the_source(wheel):
    with zipfile.ZipFile(wheel) as archive:
        files = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert files == source_modules() | {"sparkgraph/py.typed"}


def test_the_installed_wheel_works_outside_the_checkout(wheel, tmp_path):
    site = tmp_path / "site"
    install = ["-m", "pip", "install", "--quiet", "--no-deps", "--no-compile", "--target", site]

    def python(*arguments):
        environment = {**os.environ, "PYTHONPATH": str(site)}
        command = [sys.executable, *arguments]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)

    python(*install, wheel)
    imported = set(python("-c", IMPORT_ALL).splitlines())
    assert imported == {str(site / module) for module in source_modules()}
    assert "pagerank" in python(site / "bin" / "sparkgraph", "--help")
