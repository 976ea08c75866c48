"""The wheel is the whole package: a folder missing from pyproject.toml is dropped silently."""

import email
import os
import shutil
import subprocess
import sys
import zipfile

import pytest
from packaging.requirements import Requirement

from sparkgraph.diagnostics.executors import OLDEST
from tests.conftest import ROOT
from tests.jobs.helpers import source_modules

IMPORT_ALL = """
import importlib, pkgutil, sparkgraph
for module in pkgutil.walk_packages(sparkgraph.__path__, "sparkgraph."):
    print(importlib.import_module(module.name).__file__)
print(sparkgraph.__file__)
"""

# From https://github.com/databricks/environments. Only the runtimes for machine learning have
# NetworkX. Serverless environment 2 is like 15.4, and 4 like 17.3.
LIBRARIES = ("numpy", "scipy", "pyarrow", "pandas", "matplotlib", "networkx", "fsspec")
RUNTIMES = {
    "15.4 ML": ("1.23.5", "1.11.1", "14.0.1", "1.5.3", "3.7.2", "3.1", "2023.5.0"),
    "16.4": ("1.26.4", "1.13.1", "15.0.2", "1.5.3", "3.8.4", None, None),
    "17.3": ("2.1.3", "1.15.1", "19.0.1", "2.2.3", "3.10.0", None, "2023.5.0"),
    "serverless 5": ("2.1.3", "1.15.3", "21.0.0", "2.2.3", "3.10.0", None, "2023.5.0"),
    "serverless 6 ML": ("2.3.4", "1.16.3", "21.0.0", "2.3.3", "3.10.6", "3.5", "2023.5.0"),
}


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    litter = shutil.ignore_patterns(".*", "build", "dist", "*.egg-info", "__pycache__")
    shutil.copytree(ROOT, folder / "source", symlinks=True, ignore=litter)
    build = [sys.executable, "-m", "build", "--wheel", "--outdir", folder, folder / "source"]
    subprocess.run(build, check=True, cwd=folder)
    (built,) = folder.glob("*.whl")
    return built


@pytest.fixture(scope="module")
def metadata(wheel):
    with zipfile.ZipFile(wheel) as archive:
        (name,) = (name for name in archive.namelist() if name.endswith("/METADATA"))
        return email.message_from_bytes(archive.read(name))


def required(metadata, extra=""):
    """What pip would install, with the extras that this one names."""
    for each in map(Requirement, metadata.get_all("Requires-Dist")):
        if each.marker is None or each.marker.evaluate({"extra": extra}):
            if each.name != "sparkgraph":
                yield each
            for other in each.extras if each.name == "sparkgraph" else ():
                yield from required(metadata, other)


@pytest.mark.parametrize("runtime", RUNTIMES)
def test_installing_replaces_nothing_that_databricks_provides(metadata, runtime):
    provided = dict(zip(LIBRARIES, RUNTIMES[runtime], strict=True))
    for extra in ("", "plot", "networkx", "hbase", "accumulo"):
        for each in required(metadata, extra):
            assert not provided.get(each.name) or provided[each.name] in each.specifier, each


def test_a_plain_install_needs_four_libraries_in_any_later_version(metadata):
    wanted = {f"{name.lower()}>={version}" for name, version in OLDEST.items()}
    assert set(map(str, required(metadata))) == wanted


def test_only_the_extras_for_them_bring_pyspark_and_fsspec(metadata):
    def bringing(name):
        extras = metadata.get_all("Provides-Extra")
        return {e for e in extras if any(name in each.name for each in required(metadata, e))}

    development = {"test", "docs", "lint", "benchmark"}
    assert bringing("pyspark") == {"spark", "connect"} | development
    assert bringing("fsspec") - development == {"connect", "s3", "webhdfs"}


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
