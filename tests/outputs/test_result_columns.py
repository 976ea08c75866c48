"""A command's output that cannot hold its result is refused before the graph is read."""

import csv
import json

import pytest

from sparkgraph.errors import OutputError
from sparkgraph.jobs import arguments
from sparkgraph.jobs.algorithm_job import plan
from tests.outputs.frames import text_in


def job(line):
    return plan(arguments.parse(line.split()))


@pytest.mark.connect
@pytest.mark.parametrize(
    ("line", "why"),
    [
        ("landmark-distances --landmark a --output {}/x.seq", "has no Writable"),
        ("landmark-distances --landmark a --output {}/x --output-format json-base64", "Writable"),
        ("find-cycles --max-length 2 --output {}/x.dot", "id"),
        ("degrees --output {}/x --output-format adjacency-list", "Choose one with value="),
        ("routes --source a --target b --output embedded://{}/db/t --set codec=java", "'path'"),
    ],
)
def test_it_is_refused_before_reading(spark, tmp_path, line, why):
    if "embedded" in line:
        line += " --set visibility="
    with pytest.raises(OutputError, match=f"cannot hold the result.*{why}.*parquet|Spark Connect"):
        job(f"{line.format(tmp_path)} --edges {tmp_path}/absent").run(spark)


def test_csv_holds_cycles(spark, tmp_path):
    (tmp_path / "e").write_text("a,b\nb,a\n")
    job(f"find-cycles --edges {tmp_path}/e --max-length 2 --output {tmp_path}/x.csv").run(spark)
    (row,) = csv.DictReader(text_in(tmp_path / "x.csv").splitlines())
    assert json.loads(row["vertices"]) == ["a", "b"]
