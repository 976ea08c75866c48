"""Where each spelling of a path leads, in each kind of session. No Spark runs here."""

import sys
from types import SimpleNamespace

import fsspec
import pytest

from sparkgraph import storage
from sparkgraph.errors import ArgumentError, InputError, StorageError
from sparkgraph.io.input_files import list_files, spark_paths
from sparkgraph.storage import databricks
from sparkgraph.storage.databricks import ClientDisk, Mount
from sparkgraph.storage.local import LocalFileSystem
from sparkgraph.storage.remote import ObjectStore
from sparkgraph.storage.spark_files import SparkFiles

VOLUME = ["{}/x", "dbfs:{}/x", "dbfs://{}/x", "DBFS:{}/x/", "file:{}/x", "file://{}//x"]
VOLUME += ["/dbfs{}/x", "file:///dbfs{}/x", "/mnt/..{}/./x"]
DBFS = ["/mnt/x", "dbfs:/mnt/x", "dbfs:///mnt/x/", "/dbfs/mnt/x", "file:///dbfs/mnt/x", "mnt/x"]
DBFS += ["./mnt/x", "file:/dbfs/mnt/x"]


def connect(host="localhost"):
    """Like serverless compute, it answers for no setting."""
    return SimpleNamespace(client=SimpleNamespace(host=host))


@pytest.fixture(params=["dedicated", "standard", "no session"])
def inside(request, mounts, monkeypatch):
    if request.param != "dedicated":
        return connect() if request.param == "standard" else None
    monkeypatch.delenv(databricks.RUNTIME_VARIABLE)
    monkeypatch.setattr(databricks, "default_file_system", lambda spark: "dbfs:/")
    return SimpleNamespace(_jvm=object())


@pytest.fixture(params=["databricks-connect", "open client"])
def outside(request, mounts, monkeypatch):
    """Its machine has folders of the mounts' names, as a Mac has /Volumes."""
    monkeypatch.delenv(databricks.RUNTIME_VARIABLE)
    mounts.mount(volumes=True, dbfs=False)
    if request.param == "open client":
        return connect("adb-1.2.azuredatabricks.net")
    monkeypatch.setitem(sys.modules, "databricks.connect", SimpleNamespace())
    return connect()


def test_all_spellings_of_a_place_reach_it_through_its_mount(inside, mounts):
    for spellings, bare, qualified in (
        (VOLUME, f"{mounts.volume}/x", f"{mounts.volume}/x"),
        (DBFS, "/mnt/x", "dbfs:///mnt/x"),
        (["/FileStore/x", "dbfs:/FileStore/x"], "/FileStore/x", "dbfs:///FileStore/x"),
        (["/tmp/x", "/dbfs/tmp/x"], "/tmp/x", "dbfs:///tmp/x"),
        (["dbfs:/dbfs/x", "/dbfs/dbfs/x"], "/dbfs/x", "dbfs:///dbfs/x"),
    ):
        mounts.save(bare, qualified)
        for spelling in (each.format(mounts.volume) for each in [*spellings, qualified]):
            files, path = storage.locate(inside, spelling)
            assert (type(files), files.atomic_rename, path) == (Mount, False, qualified), spelling
            assert files.read(files.resolve(path)).decode() == qualified
            assert storage.spark_path(inside, spelling) == qualified
            storage.require_writable(inside, spelling, "scratch")
    assert storage.portable("dbfs:///mnt/x").read("dbfs:///mnt/x") == b"dbfs:///mnt/x"


@pytest.mark.parametrize(
    ("path", "remedy"),
    [
        ("/volumes/c/s/v/x", "Write /Volumes/c/s/v/x."),
        ("dbfs:/Volume/c/s/v", "Write /Volumes/c/s/v."),
        ("Volumes/c/s/v", "Write /Volumes/c/s/v."),
        ("/Volumes", "stops short of a volume"),
        ("/Volumes/c/", "stops short of a volume"),
        ("dbfs:/Volumes/c/s", "stops short of a volume"),
        ("/Volumes/c/s/v/..", "stops short of a volume"),
        ("dbfs://mnt/x", "Write dbfs:/mnt/x."),
        ("dbfs://Volumes/c/s/v", "Write dbfs:/Volumes/c/s/v."),
        ("dbfs:mnt/x", "Write dbfs:/mnt/x."),
        ("file://tmp/x", "Write file:/// and a path."),
    ],
)
def test_a_misspelling_is_refused_with_the_remedy(inside, path, remedy):
    with pytest.raises(ArgumentError, match=remedy):
        storage.locate(inside, path)


def test_workspace_files_are_read_and_never_written(inside):
    for spelling in ("/Workspace/Users/ann/x", "file:/Workspace/Users/ann/x"):
        files, path = storage.locate(inside, spelling)
        assert (type(files), path) == (LocalFileSystem, "file:///Workspace/Users/ann/x")
        with pytest.raises(StorageError, match=r"cannot write workspace files.*/Volumes/CATALOG"):
            storage.require_writable(inside, spelling, "an output")


def spark_only(spark, spelling, qualified, reason):
    files, path = storage.locate(spark, spelling)
    assert (type(files), path) == (SparkFiles, qualified)
    with pytest.raises(StorageError, match=rf"as an output: .*{reason}.*/Volumes/.*TableOutput"):
        storage.require_writable(spark, spelling, "an output")


def test_an_outside_client_reaches_everything_through_spark(outside, mounts):
    for spelling in VOLUME:
        spark_only(outside, spelling.format(mounts.volume), f"{mounts.volume}/x", "runs outside")
    for spelling in DBFS:
        spark_only(outside, spelling, "dbfs:///mnt/x", "not mounted")
    spark_only(outside, "/Workspace/x", "file:///Workspace/x", "workspace files")


def test_without_its_mount_a_path_never_becomes_the_drivers_disk(mounts, monkeypatch, tmp_path):
    spark_only(connect(), "/Volumes/main/default/typo/x", "/Volumes/main/default/typo/x", "no such")
    for folder in (tmp_path, tmp_path / "absent"):  # A plain directory is no mount.
        monkeypatch.setattr(databricks, "DBFS_MOUNT", str(folder))
        for spelling in DBFS:
            spark_only(connect(), spelling, "dbfs:///mnt/x", "not mounted")
            with pytest.raises(StorageError, match=r"without a session.*not mounted"):
                storage.locate(None, spelling)
        with pytest.raises(StorageError, match="not mounted"):
            storage.portable("dbfs:/mnt/x")


def test_a_cloud_path_goes_through_spark_unless_this_process_has_access(mounts, monkeypatch):
    url = "abfss://data@account.dfs.core.windows.net/x"
    monkeypatch.setitem(sys.modules, "adlfs", None)
    spark_only(connect(), url, url, "fsspec package")
    assert type(storage.locate(connect(), "memory://bucket/x")[0]) is ObjectStore

    def deny(*_, **__):
        raise PermissionError("Access Denied")

    monkeypatch.setattr(fsspec.get_filesystem_class("memory"), "info", deny)
    spark_only(connect(), "memory://bucket/x", "memory://bucket/x", "Access Denied")


def test_a_clients_own_file_serves_only_what_the_client_reads(outside, tmp_path):
    (tmp_path / "x").write_text("1 2\n")
    [file] = list_files(outside, [f"file:{tmp_path}/x"])
    assert (type(file.system), file.system.read(file.path)) == (ClientDisk, b"1 2\n")
    with pytest.raises(InputError, match=r"own disk.*Copy it to a volume"):
        spark_paths([file])
    with pytest.raises(StorageError, match=r"as scratch: .*own disk"):
        storage.require_writable(outside, f"file:{tmp_path}", "scratch")


def test_a_bare_path_to_a_local_file_is_explained(inside, tmp_path):
    (tmp_path / "x").write_text("1 2\n")
    with pytest.raises(InputError, match=rf"means dbfs://{tmp_path}/x.*write file:{tmp_path}/x"):
        list_files(inside, [f"{tmp_path}/x"])


@pytest.mark.parametrize("session", [None, connect()], ids=["alone", "client"])
def test_off_databricks_these_are_paths_like_any_other(session, monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    for path in ("/Volumes/disk", "/volumes/x", "/dbfs/x", "/mnt/x", "/Workspace/x"):
        files, qualified = storage.locate(session, path)
        assert (type(files), files.atomic_rename) == (LocalFileSystem, True)
        assert (qualified, storage.spark_path(session, path)) == (f"file://{path}", path)
        storage.require_writable(session, path, "scratch")
