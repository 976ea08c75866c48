"""The examples in the manual of outputs run."""

import pickle
import re
from pathlib import Path

import sparkgraph as sg
from tests.outputs.frames import lines_in

MANUAL = Path(__file__).parents[2] / "docs" / "outputs.md"


def test_the_examples_that_write(spark, tmp_path):
    blocks = re.findall(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    code = "\n".join(block for block in blocks if "sg.write" in block)
    code = re.sub(r'(?<=[( ])"(\w[\w.]*)"', lambda path: repr(str(tmp_path / path[1])), code)
    with sg.Graph.from_edges(spark.sql("VALUES (1, 2), (2, 1)").toDF("src", "dst")) as graph:
        exec(code, {"__name__": "manual", "graph": graph})

    assert lines_in(tmp_path / "ranks") == ["1\t0.5", "2\t0.5"]
    assert spark.read.parquet(str(tmp_path / "ranked" / "edges")).columns == ["src", "dst"]
    assert list((tmp_path / "degrees.parquet").glob("degree=2/part-*"))
    assert lines_in(tmp_path / "percentages") == ["1: 50.0%", "2: 50.0%"]
    largest = max((tmp_path / "pickles").glob("part-*"), key=lambda part: part.stat().st_size)
    assert pickle.loads(largest.read_bytes())["rank"] == 0.5
