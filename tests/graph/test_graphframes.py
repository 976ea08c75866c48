"""To and from real GraphFrames. Its jar needs a session of its own, so this runs as a script."""

import subprocess
import sys

import pytest

import sparkgraph as sg
from tests.graphs import by_id
from tests.servers.maven import graphframes_class_path

EDGES = [("a", "b", 1), ("b", "c", 2), ("c", "a", 3), ("c", "d", 4), ("d", "d", 5)]


@pytest.mark.slow
def test_graphframes_and_sparkgraph_take_each_others_graphs():
    class_path = graphframes_class_path()
    done = subprocess.run(
        [sys.executable, "-m", __name__, class_path], capture_output=True, text=True
    )
    assert (done.returncode, done.stdout) == (0, "agreed\n"), done.stderr


@pytest.mark.connect
def test_a_missing_jar_is_named(spark):
    with pytest.raises(sg.SparkGraphError, match=r"jar is missing.*spark\.jars\.packages"):
        sg.testing.graph(spark, EDGES).to_graphframe()


def exchange(class_path):
    from pyspark import StorageLevel
    from pyspark.sql import SparkSession

    settings = {"spark.driver.extraClassPath": class_path, "spark.sql.shuffle.partitions": "1"}
    builder = SparkSession.builder.master("local[1]").config("spark.ui.enabled", "false")
    spark = builder.config(map=settings).getOrCreate()
    with sg.testing.graph(spark, EDGES, {id: id.upper() for id in "abcdz"}) as graph:
        frame = graph.to_graphframe()
    rings = frame.find("(x)-[first]->(y); (y)-[]->(w); (w)-[]->(x)").where("x.id != y.id")
    found = rings.select("x.value", "first.weight").collect()
    assert sorted(map(tuple, found)) == [("A", 1), ("B", 2), ("C", 3)]
    back = sg.Graph.from_graphframe(frame.filterEdges("weight < 5"))
    assert (back.vertex_count, sorted(map(tuple, back.edges.collect()))) == (5, EDGES[:4])
    theirs = frame.triangleCount(StorageLevel.MEMORY_ONLY).select("id", "count")
    assert by_id(sg.triangle_count(back)) == by_id(theirs)
    both_ways = sg.Graph.from_graphframe(frame, directed=False).to_graphframe()
    assert by_id(both_ways.outDegrees) == {"a": 2, "b": 2, "c": 3, "d": 2}
    print("agreed")


if __name__ == "__main__":
    exchange(sys.argv[1])
