"""Runs the fenced examples of a page of the manual, in order and in one scope.

=========== ========================================================================================
``python``  Code, or a doctest if it has ``>>>``. One that starts with ``# NAME.py`` is that file.
``sh``      Commands, which must succeed.
``console`` Commands after ``$``, each of which must print the lines below it.
``text``    No example, such as pseudo-code.
=========== ========================================================================================
"""

import doctest
import io
import re
import shlex
import shutil
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import NamedTuple

import pytest

from sparkgraph.jobs.main import main
from tests.conftest import ROOT

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]

#: The commands that no test runs, by how they start, and why.
NOT_RUN = {
    "%pip install ": "It needs Databricks.",
    "./run-tests.sh": "It runs these tests.",
    "benchmarks/run.sh": "Benchmarks take too long.",
    ".venv/bin/python -m benchmarks.": "Benchmarks take too long.",
}

_FENCE = re.compile(r"^ *(`{3,}|~{3,})(\S*).*?\n(.*?)^ *\1$", re.DOTALL | re.MULTILINE)
_FILE = re.compile(r"# (\w+\.py)\n")


class Block(NamedTuple):
    language: str
    text: str

    @property
    def commands(self):
        """Each command line, with the lines that it is shown to print, if they are shown."""
        text = self.text.replace("\\\n", "")
        if self.language == "console":
            sessions = map(str.splitlines, re.split(r"^\$ ", text, flags=re.MULTILINE)[1:])
            return [(line, printed) for line, *printed in sessions]
        return [(line, None) for line in text.splitlines() if line and self.language == "sh"]


def blocks(page, places=None):
    """A page's examples, with each of the ``places`` that they name replaced by a real one."""
    text = (ROOT / page).read_text()
    for shown, real in (places or {}).items():
        assert shown in text
        text = text.replace(shown, str(real))
    return [Block(language, body) for _, language, body in _FENCE.findall(text)]


def is_run(line):
    return not line.startswith(tuple(NOT_RUN))


def run_page(page, spark, folder, places=None):
    """Run all of a page's examples in ``folder``, which gets a copy of the example files."""
    shutil.copytree(ROOT / "examples", folder / "examples")
    scope = {"__name__": "__main__", "spark": spark}
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.syspath_prepend(folder)
        try:
            for number, block in enumerate(blocks(page, places), start=1):
                if block.language == "python":
                    _run_python(block.text, scope, f"example {number} of {page}")
                for line, shown in block.commands:
                    if is_run(line):
                        printed = _run_command(line)
                        assert shown is None or printed == shown, line
        finally:
            for file in folder.glob("*.py"):
                sys.modules.pop(file.stem, None)


def _run_python(code, scope, name):
    if file := _FILE.match(code):
        Path(file[1]).write_text(code)
    elif ">>> " not in code:
        exec(compile(code, f"<{name}>", "exec"), scope)
    else:
        test = doctest.DocTestParser().get_doctest(code, {}, name, None, 0)
        test.globs = scope
        runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.NORMALIZE_WHITESPACE)
        assert not runner.run(test, clear_globs=False).failed


def _run_command(line):
    """The lines that it prints. Jobs run on the tests' session; test_processes tries the script."""
    program, *arguments = shlex.split(line, comments=True)
    if program == "cat":
        [pattern] = arguments
        lines = [each for file in Path().glob(pattern) for each in file.read_text().splitlines()]
        return sorted(lines) if "*" in pattern else lines
    assert program in ("sparkgraph", "./spark-submit.sh")
    with redirect_stdout(io.StringIO()) as printed:
        assert main(arguments) == 0, line
    return printed.getvalue().splitlines()
