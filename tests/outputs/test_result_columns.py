"""A command's output that cannot hold its result is refused before the graph is read."""

import csv
import json

import pytest

import sparkgraph as sg
from sparkgraph.errors import OutputError
from sparkgraph.jobs import arguments
from sparkgraph.jobs.algorithm_job import plan
from sparkgraph.jobs.algorithms import ALGORITHMS
from sparkgraph.jobs.result_columns import RESULT_COLUMNS, VALUE_COLUMN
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


def test_the_columns_are_those_that_the_commands_give(spark, tmp_path):
    (tmp_path / "e").write_text("1 2 1\n")
    (tmp_path / "paths").write_text("1\t0.0\t\n2\t1.0\t1\n")
    (tmp_path / "labels").write_text("1\t1\n2\t1\n")
    flags = {
        "modularity": f"--communities {tmp_path}/labels",
        "cluster-metrics": f"--labels {tmp_path}/labels",
        "components-by-threshold": "--weight weight --thresholds 1",
        "personalized-pagerank": "--top-k 1",
        "similarity": "--top-k 1",
        "random-walks": "--length 1",
        "shortest-paths": "--source 1",
        "repair-shortest-paths": f"--source 1 --previous {tmp_path}/paths",
        "routes": "--source 1 --target 2",
        "breadth-first-search": "--source 1",
        "landmark-distances": "--landmark 2",
        "find-cycles": "--max-length 2",
        "paths": "--source 1 --shortest",
        "stable-ids": f"--previous {tmp_path}/labels",
    }

    def outline(frame):
        return [(name, "<" in kind) for name, kind in frame.dtypes]

    jobs = [job(f"{name} --edges {tmp_path}/e {flags.get(name, '')}") for name in RESULT_COLUMNS]
    with jobs[0].read(spark) as graph:
        for each in jobs:
            assert outline(each.compute(graph)) == outline(spark.createDataFrame([], each.columns))
        cyclic = sg.Graph.from_edges(graph.edges, directed=False)
        for name, value in VALUE_COLUMN.items():
            each = job(f"{name} --edges {tmp_path}/e {flags.get(name, '')}")
            assert each.compute(cyclic if "eigen" in name else graph).columns == ["id", value]
    chosen_by_the_user = {"find", "aggregate-messages", "bridges", "minimum-spanning-forest"}
    assert {*RESULT_COLUMNS, *VALUE_COLUMN} == set(ALGORITHMS) - chosen_by_the_user
