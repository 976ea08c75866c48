import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from tests.conftest import ROOT
from tests.servers.process import QUICK_JVM

FERRIES = ROOT / "examples" / "ferries.csv"
SPARKGRAPH = [sys.executable, "-m", "sparkgraph.jobs"]


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def rows(self):
        """The printed rows, without their heading."""
        assert self.status == 0, self.err
        return [line.split("\t") for line in self.out.splitlines()[1:]]

    @property
    def error(self):
        """The message of a command that failed as it should: with nothing but its own lines."""
        assert self.status != 0
        assert self.out == ""
        assert "Traceback" not in self.err
        assert "\tat " not in self.err
        return self.err[self.err.index("sparkgraph: error: ") :]


def written(folder):
    """The sorted lines of a folder's part files."""
    parts = Path(folder).glob("part-*")
    return sorted(line for part in parts for line in part.read_text().splitlines())


def source_modules():
    """The package's files as they are installed. The walk follows the two links."""
    return {
        Path(folder, name).relative_to(ROOT).as_posix()
        for folder, _, names in os.walk(ROOT / "sparkgraph", followlinks=True)
        for name in names
        if name.endswith(".py")
    }


def environment(**variables):
    """For a process that knows nothing of the tests' session. None unsets a variable."""
    merged = {k: v for k, v in os.environ.items() if "SPARK" not in k}
    merged |= {"SPARK_SUBMIT_OPTS": " ".join(QUICK_JVM), **variables}
    return {name: str(value) for name, value in merged.items() if value is not None}


def process(*command, cwd, **variables):
    """Run a real process to its end."""
    variables = environment(**variables)
    done = subprocess.run(command, cwd=cwd, env=variables, capture_output=True, text=True)
    return Outcome(done.returncode, done.stdout, done.stderr)
