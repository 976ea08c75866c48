"""The classes that the manual shows do what it says."""

import re
import sqlite3
from contextlib import closing

from sparkgraph import io
from tests.conftest import ROOT
from tests.inputs.helpers import Listed, edges_of


def example(page, name):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)
    scope = {"__name__": "__main__"}
    exec(next(block for block in blocks if f"class {name}(" in block), scope)
    return scope[name]


def test_the_line_parser():
    assert example("inputs.md", "Arrows")("calls.txt").parse_line("a -> b") == ("a", "b")


def test_the_store(spark, tmp_path):
    calls = [(1, 2, 0.5), (5000, 1, 2.0)]
    with closing(sqlite3.connect(tmp_path / "calls.db")) as connection, connection:
        connection.execute("CREATE TABLE calls (caller, callee, minutes)")
        connection.executemany("INSERT INTO calls VALUES (?, ?, ?)", calls)
    assert edges_of(spark, example("inputs.md", "Calls")(tmp_path / "calls.db")) == calls


def test_the_initializer(spark):
    class Days(Listed):
        def create_edge_reader(self, split):
            yield split, 2

    stages = {"days": io.Stage(spark.sql("SELECT 1 AS day"), tasks=1)}
    source = io.Initialized(Days(), example("initializers.md", "OneTaskPerDay"), stages=stages)
    assert edges_of(spark, source) == [(1, 2)]
