"""The drop-in gives the columns, types and rows of real GraphFrames."""

import pickle
import subprocess
import sys

import pytest

from tests.conftest import ROOT
from tests.drop_in import calls
from tests.servers.maven import graphframes_class_path

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("graphframes")]


@pytest.fixture(scope="module")
def theirs(request, tmp_path_factory):
    wanted = [
        i.callspec.params["name"] for i in request.session.items if "theirs" in i.fixturenames
    ]
    path = tmp_path_factory.mktemp("graphframes") / "answers"
    command = [sys.executable, "-m", calls.__name__, graphframes_class_path(), path, *wanted]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return pickle.loads(path.read_bytes())


@pytest.mark.parametrize("name", calls.CALLS)
def test_same_answer(spark, theirs, name):
    assert not isinstance(theirs[name], str), theirs[name]
    columns, rows = calls.answer(spark, "sparkgraph.graphframes", name)
    assert columns == theirs[name][0]
    assert rows == theirs[name][1]
