"""A file that changes between its check and its use gives an error, and no other graph."""

import gzip
import itertools

import pyarrow as pa
import pytest
from pyarrow import parquet

import sparkgraph as sg
from sparkgraph import io, storage
from sparkgraph.adapters import tabular, text
from sparkgraph.errors import InputError
from sparkgraph.io import input_files
from sparkgraph.io.changes import require_unchanged
from sparkgraph.io.input_files import list_files
from sparkgraph.session import jvm
from tests.inputs.helpers import rows
from tests.modes import as_volume
from tests.outputs.jobs import put

CHANGED = r"graph\.txt has changed"


@pytest.mark.parametrize(
    "rewritten", [pytest.param("1,2\n345", marks=pytest.mark.connect), "1,2\n2,x", "5,6", None]
)
def test_a_rewritten_or_deleted_list(spark, save, rewritten):
    path = save("1,2\n2,3")
    with sg.read_graph(spark, edges=text.EdgeList(path)) as graph:
        save(rewritten) if rewritten else path.unlink()
        for use in (lambda: graph.edges, lambda: graph.edge_count):
            with pytest.raises(InputError, match=CHANGED):
                use()


def test_rewritten_parquet(spark, tmp_path):
    path = tmp_path / "graph.txt"
    parquet.write_table(pa.table({"src": [1], "dst": [2]}), path)
    with sg.read_graph(spark, edges=tabular.ParquetInput(path)) as graph:
        parquet.write_table(pa.table({"src": [1], "dst": [3]}), path)
        with pytest.raises(InputError, match=CHANGED):
            sg.degrees(graph)


def test_wrapped_inputs_and_frames_that_were_read_are_watched_too(spark, save):
    source = text.EdgePairs(save("1 2\n"))
    frame, vertices = io.read_edges(spark, source), text.VertexValues(save("1 2\n"))
    graphs = [
        sg.read_graph(spark, edges=io.Filtered(source, where="src > 0")),
        sg.read_graph(spark, vertices=vertices),
        sg.read_graph(spark, edges=frame),
        sg.Graph.from_edges(frame),
    ]
    save("1 3\n")
    for graph in graphs:
        with graph, pytest.raises(InputError, match=CHANGED):
            graph.vertices.collect()


def test_a_graph_may_replace_its_own_input_but_not_reopen_it(spark, save, tmp_path):
    save("1\t2\n2\t3\n", "d/part-00000"), save("", "d/_SUCCESS")
    with sg.read_graph(spark, edges=text.EdgeList(tmp_path / "d")) as graph:
        sg.write(sg.degrees(graph), text.IdWithValue(tmp_path / "d"), mode="overwrite")
        assert (rows(graph.edges), graph.vertex_count) == ([(1, 2), (2, 3)], 3)
    with graph, pytest.raises(InputError, match="has changed"):
        graph.edges.collect()


@pytest.mark.connect
def test_a_file_that_is_added_is_never_read_unchecked(spark, save, tmp_path):
    save("1,2\n", "d/a")
    with sg.read_graph(spark, edges=text.EdgeList(tmp_path / "d")) as graph:
        save("345\n", "d/b")
        if jvm.gateway(spark):
            assert rows(graph.edges) == [(1, 2)]
        else:
            with pytest.raises(InputError, match="d has changed"):
                graph.edges.collect()


@pytest.mark.parametrize("server", ["hdfs", pytest.param("s3a", marks=pytest.mark.s3a)])
def test_on_other_storage(spark, request, server):
    system, folder = storage.locate(spark, request.getfixturevalue(server).folder())
    system.write(f"{folder}/g.net.gz", gzip.compress(b"*Vertices 3\n*Edges\n1 2\n"))
    assert rows(io.read_edges(spark, text.Pajek(f"{folder}/g.net.gz"))) == [(1, 2)]
    files = list_files(spark, [folder])
    require_unchanged(spark, files)
    system.write(f"{folder}/g.net.gz", b"other")
    with pytest.raises(InputError, match=r"g\.net\.gz has changed"):
        require_unchanged(spark, files)


def test_one_of_many_files(spark, save, tmp_path):
    for n in range(20):
        save("1,2\n", f"d/{n}")
    files = list_files(spark, [f"{tmp_path}/d"])
    require_unchanged(spark, files)
    save("1,23\n", "d/17")
    with pytest.raises(InputError, match="d/17 has changed"):
        require_unchanged(spark, files)


@pytest.mark.parametrize("kind", ["disk", "volume"])
def test_a_commit_during_the_listing_is_read_whole(spark, tmp_path, monkeypatch, kind):
    out = f"{as_volume(monkeypatch, tmp_path) if kind == 'volume' else tmp_path}/out"
    contents, arrivals = input_files.contents, [[2, 3]]

    def half_an_append(*arguments):
        if not arrivals:
            return contents(*arguments)
        put(arrivals.pop(), out, mode="append")
        entries, count = contents(*arguments)
        return [entry for entry in entries if "part-00000" in entry.name], count

    put([1], out)
    monkeypatch.setattr(input_files, "contents", half_an_append)
    assert rows(io.read_vertices(spark, text.VertexList(out))) == [(1,), (2,), (3,)]
    arrivals += [[4], [5], [6]]
    with pytest.raises(InputError, match="each of the 3 times"):
        io.read_vertices(spark, text.VertexList(out))


def test_files_may_keep_arriving_where_no_job_commits(spark, save, tmp_path, monkeypatch):
    def arriving(*arguments):
        save("", f"d/.arriving-{next(numbers)}")
        return contents(*arguments)

    contents, numbers = input_files.contents, itertools.count()
    save("1,2\n", "d/a")
    monkeypatch.setattr(input_files, "contents", arriving)
    assert rows(io.read_edges(spark, text.EdgeList(tmp_path / "d"))) == [(1, 2)]
