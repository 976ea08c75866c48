"""What sparkgraph writes, it reads back unchanged, on every kind of storage."""

import gzip

import pytest

import sparkgraph as sg
from sparkgraph import storage
from sparkgraph.adapters import tabular, text
from sparkgraph.io import read_vertices
from tests.inputs.helpers import edges_of, load, ordered, records_of, rows

AWKWARD = ["a", "1 2", "007", "", " b ", "c\td", '"e"', "# f", "#g", "h,i;j", '{"k":1}', "NA", "é"]


def test_id_with_value(spark, tmp_path):
    written = [
        (each, None if n == 2 else n / 1e5, AWKWARD[n - 1]) for n, each in enumerate(AWKWARD)
    ]
    frame = spark.createDataFrame(written, "id string, distance double, predecessor string")
    sg.write(frame.repartition(5), text.IdWithValue(tmp_path / "out"))
    assert records_of(spark, text.VertexList(tmp_path / "out")) == ordered(*written)


def test_a_graph_in_several_formats(spark, tmp_path):
    edges = [(each, AWKWARD[n - 1], n or None) for n, each in enumerate(AWKWARD)]
    frame = spark.createDataFrame(edges, "src string, dst string, weight long")
    types = {"id_type": "string", "value_type": "double", "weight_type": "long"}
    pairs = {
        text.EdgeListOutput(tmp_path / "list"): text.EdgeList(tmp_path / "list"),
        text.AdjacencyListOutput(tmp_path / "lines"): text.AdjacencyList(
            tmp_path / "lines", **types
        ),
        tabular.CsvOutput(tmp_path / "csv", of="edges"): tabular.CsvInput(tmp_path / "csv"),
    }
    with sg.Graph.from_edges(frame) as graph:
        sg.write(graph, *pairs)
    for source in pairs.values():
        assert set(edges_of(spark, source)) == set(edges), source


@pytest.mark.connect
def test_hdfs(spark, hdfs):
    files, folder = storage.locate(spark, hdfs.folder())
    files.write(f"{folder}/my edges/a [1].csv", b"from;to\r\n1;2\r\n")
    files.write(f"{folder}/my edges/b.gz", gzip.compress(b"to,from\n3,2\n"))
    files.write(f"{folder}/bad", b"[1,0,[]]\n[2\n")
    assert edges_of(spark, text.EdgeList(f"{folder}/my edges")) == [(1, 2), (2, 3)]
    assert edges_of(spark, text.EdgeList(f"{folder}/my*/*.csv")) == [(1, 2)]
    with pytest.raises(sg.InputError, match=rf"'\[2' in {folder}/bad"):
        load(spark, text.JsonAdjacency(f"{folder}/bad"))
    with pytest.raises(sg.InputError, match="no file at"):
        load(spark, text.EdgeList(f"{folder}/absent"))
    sg.write(spark.range(2), tabular.ParquetOutput(f"{folder}/table"))
    assert rows(read_vertices(spark, tabular.ParquetInput(f"{folder}/table"))) == [(0,), (1,)]


def test_an_object_store_gives_the_last_commit_alone(spark, s3a):
    location = s3a.folder()
    for start in (0, 10):
        sg.write(spark.range(start, start + 2), text.IdWithValue(location), mode="overwrite")
    assert records_of(spark, text.VertexList(location)) == [(10,), (11,)]
