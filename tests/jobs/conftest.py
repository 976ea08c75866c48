import shlex
import shutil
import sys
import textwrap

import pytest

from sparkgraph.jobs.main import main
from tests.jobs.helpers import FERRIES, Outcome


@pytest.fixture
def offline(tmp_path, monkeypatch, capsys):
    """Runs a command line that must end before it needs Spark. ``{}`` is the test's folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr("sparkgraph.jobs.commands.session", lambda *_, **__: pytest.fail("Spark"))
    shutil.copy(FERRIES, tmp_path)

    def run(line):
        status = main([word.replace("{}", str(tmp_path)) for word in shlex.split(line)])
        return Outcome(status, *capsys.readouterr())

    return run


@pytest.fixture
def command(spark, offline, monkeypatch):
    """Runs a command line in this process, on the tests' session."""
    from sparkgraph.jobs.session import session

    monkeypatch.setattr("sparkgraph.jobs.commands.session", session)
    return offline


@pytest.fixture
def module(tmp_path):
    """Writes a module into the test's folder, where no executor can import it."""
    names = []

    def write(source, name="mine"):
        (tmp_path / f"{name}.py").write_text(textwrap.dedent(source))
        names.append(name)

    yield write
    for name in names:
        sys.modules.pop(name, None)
