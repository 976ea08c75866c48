"""One contract for every way of reaching files."""

import os
import pickle
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from sparkgraph import storage
from sparkgraph.errors import ArgumentError, InputError, StorageError
from sparkgraph.io.input_files import reading
from sparkgraph.storage import MissingFile, paths
from sparkgraph.storage.base import first_line
from tests.servers import maven

RENAMING = ["disk", "hdfs-spark", "hdfs"]
ALL = [*RENAMING, "s3", "s3a-spark"]


def on(kinds):
    marks = {
        "hdfs-spark": [pytest.mark.oldest, pytest.mark.connect],
        "s3a-spark": pytest.mark.s3a,
        **dict.fromkeys(["hdfs", "s3"], pytest.mark.oldest),  # These two go through fsspec.
    }
    chosen = [pytest.param(kind, marks=marks.get(kind, ())) for kind in kinds]
    return pytest.mark.parametrize("place", chosen, indirect=True)


@pytest.fixture
def place(request, new_folder):
    kind, _, session = request.param.partition("-")
    return storage.locate(request.getfixturevalue(session) if session else None, new_folder(kind))


@on(ALL)
def test_files_are_written_listed_read_and_deleted(place):
    files, root = place
    odd = f"{root}/a [1] é%20#x=y"
    files.write(f"{odd}/data", b"first")
    files.write(f"{odd}/data", b"0123456789")
    files.write(f"{odd}/.hidden")
    files.write(f"{root}/a 1 é%20#x=y/other")

    assert [(e.path, e.size) for e in files.walk(odd)] == [
        (f"{odd}/.hidden", 0),
        (f"{odd}/data", 10),
    ]
    assert files.status(odd).is_directory
    assert abs(files.status(f"{odd}/data").modified - time.time()) < 300
    assert [files.read(f"{odd}/data", *span) for span in [(), (3,), (99, 8), (1, 10)]] == [
        *(b"0123456789", b"012", b"89", b"")
    ]
    assert files.read(f"{odd}/.hidden") == b""
    assert files.children(f"{odd}/data") == files.children(f"{root}/none") == []
    assert files.names(f"{odd}/data") == files.names(f"{root}/none") == []
    assert sorted(files.names(odd)) == [".hidden", "data"]
    with pytest.raises(MissingFile, match="none"):
        files.read(f"{root}/none")

    files.delete_if_empty(odd)
    assert files.exists(f"{odd}/data")
    files.delete(odd)
    files.delete(odd)
    assert files.names(root) == ["a 1 é%20#x=y"]


@on(ALL)
def test_globs(place):
    files, root = place
    for name in ["d1/a.txt", "d1/b.csv", "d2/a.txt", "d[1]/a.txt"]:
        files.write(f"{root}/{name}", b"x")

    def found(pattern):
        return [
            e.path.removeprefix(root + "/") for e in files.glob(files.qualify(f"{root}/{pattern}"))
        ]

    assert found("d?/a.txt") == found("d[1-2]/*.txt") == ["d1/a.txt", "d2/a.txt"]
    assert found("d[^2]/{a.txt,*.{csv,tsv}}") == ["d1/a.txt", "d1/b.csv"]
    assert found(paths.escape_glob("d[1]") + "/*") == ["d[1]/a.txt"]
    assert found("d1/") == ["d1"]
    assert found("none/*") == []


@on(ALL)
def test_of_racing_creators_one_wins(place):
    files, root = place
    with ThreadPoolExecutor(4) as pool:
        won = list(pool.map(lambda n: files.create(f"{root}/claim", b"%d" % n), range(4)))
    assert won.count(True) == 1
    assert files.read(f"{root}/claim") == b"%d" % won.index(True)


@on(RENAMING)
def test_rename_neither_replaces_nor_nests_nor_makes_parents(place):
    files, root = place
    files.write(f"{root}/a/file", b"a")
    files.write(f"{root}/b/file", b"b")
    for source, target in [
        ("a", "b"),
        ("a/file", "b/file"),
        ("a", "c/d"),
        ("a", "b/file"),
        ("none", "c"),
        ("a", "b/file/c"),
    ]:
        assert not files.rename(f"{root}/{source}", f"{root}/{target}")
    assert files.rename(f"{root}/a", f"{root}/c")
    assert [files.read(entry.path) for entry in files.walk(root)] == [b"b", b"a"]


@on(RENAMING)
def test_private_and_empty_directories(place):
    files, root = place
    files.make_private_directory(f"{root}/above/mine")
    assert files.permissions(f"{root}/above/mine") == 0o700
    assert files.permissions(f"{root}/above") != 0o700
    assert files.is_writable(f"{root}/above/mine")
    files.delete_if_empty(f"{root}/above/mine")
    files.delete_if_empty(f"{root}/above/mine")
    assert files.names(f"{root}/above") == []


@on(["disk", "hdfs", "s3"])
def test_a_file_system_without_a_jvm_travels_and_streams(place):
    files, root = pickle.loads(pickle.dumps(place))
    with files.output(f"{root}/new/file") as stream:
        stream.write(b"ab")
        stream.write(b"c")
    assert files.read(f"{root}/new/file") == b"abc"


@pytest.mark.connect
@pytest.mark.parametrize("path", ["a/../b:c/", "file:{cwd}/b:c", "file://{cwd}//b:c"])
def test_a_local_path_is_qualified_one_way(spark, path):
    assert storage.locate(spark, path.format(cwd=os.getcwd()))[1] == f"file://{os.getcwd()}/b:c"


@pytest.mark.classic
def test_a_path_without_a_scheme_lies_on_the_default_file_system(spark, hdfs):
    spark.conf.set("fs.defaultFS", hdfs.uri)
    try:
        assert (
            storage.locate(spark, "/a")[1]
            == storage.locate(spark, "hdfs:///a")[1]
            == f"{hdfs.uri}/a"
        )
        assert storage.locate(spark, "file:/a")[1] == "file:///a"
    finally:
        spark.conf.unset("fs.defaultFS")


def test_deleting_a_link_spares_its_target(tmp_path):
    (tmp_path / "real").mkdir()
    (tmp_path / "real" / "file").touch()
    (tmp_path / "link").symlink_to(tmp_path / "real")
    files, link = storage.locate(None, tmp_path / "link")
    files.delete(link)
    assert [path.name for path in sorted(tmp_path.rglob("*"))] == ["real", "file"]


@pytest.mark.parametrize(
    ("path", "kind", "message"),
    [
        (" ", ArgumentError, "is empty"),
        ("file://tmp/x", ArgumentError, "names the host 'tmp'"),
        ("hdfs:///x", StorageError, "spark.sparkgraph.webhdfs"),
        ("nosuch://a/b", StorageError, "Install the fsspec package"),
    ],
)
def test_paths_that_lead_nowhere(path, kind, message, monkeypatch):
    monkeypatch.delenv("SPARKGRAPH_WEBHDFS", raising=False)
    with pytest.raises(kind, match=message):
        storage.locate(None, path)


@pytest.mark.classic
def test_hadoops_errors_come_without_a_java_trace(spark):
    with pytest.raises(StorageError, match="No FileSystem for scheme") as raised:
        storage.locate(spark, "nosuch://a/b")
    assert "\n" not in str(raised.value)


@pytest.mark.classic
def test_s3_without_a_connector_is_told_the_scheme_and_the_package(spark):
    package = f"hadoop-aws:{maven.bundled_version('hadoop-client-api')},"
    with pytest.raises(StorageError, match=f"as s3a://.*{package}"):
        storage.locate(spark, "s3://a/b")


@pytest.mark.connect
def test_a_python_workers_failure_is_given_by_its_cause(spark):
    def lacking(batches):
        raise ModuleNotFoundError("No module named 'lost'")

    cause = "ModuleNotFoundError: No module named 'lost'"
    with pytest.raises(InputError, match=f"Cannot read a.csv: {cause}") as raised, reading("a.csv"):
        spark.range(1, numPartitions=1).mapInArrow(lacking, "id long").collect()
    assert first_line(raised.value.__cause__) == cause
