"""Targets that a write must leave alone. Only the checks run, so a broken guard harms nothing."""

import os
import re
import stat
from types import SimpleNamespace

import pytest

from sparkgraph import storage
from sparkgraph.adapters.text import IdWithValue
from sparkgraph.errors import InputError, OutputError, SparkGraphError
from sparkgraph.io import check_outputs, readable_paths
from tests.outputs.jobs import committed_ids, plain_ids, put


def check(*outputs, mode="overwrite"):
    formats = [IdWithValue(each) if isinstance(each, str) else each for each in outputs]
    return check_outputs(SimpleNamespace(), *formats, mode=mode)


@pytest.fixture
def desk(tmp_path, monkeypatch):
    for folder in ("users/me", "work/here", "repository/.git", "lake/table/_delta_log"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "link").symlink_to(tmp_path / "users/me")
    (tmp_path / "file").touch()
    monkeypatch.setenv("HOME", str(tmp_path / "users/me"))
    monkeypatch.chdir(tmp_path / "work/here")
    return tmp_path


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("", "is empty"),
        (".", "is the working directory"),
        ("out/..", "is the working directory"),
        ("..", "holds the working directory"),
        ("{}/users/me/", "is the home directory"),
        ("file:{}/users", "holds the home directory"),
        ("{}/link", "is the home directory"),
        ("{}/repository", "is a Git repository"),
        ("{}/lake", "table is a Delta table"),
        ("{}/lake/table", "is a Delta table"),
        ("{}/lake/table/day=1", "is a Delta table"),
        ("{}/out-*", "is a pattern"),
        ("{}/file/out", "is a file"),
        ("~/out", "starts with ~"),
    ],
)
def test_obvious_accidents_are_refused(desk, path, message):
    with pytest.raises(SparkGraphError, match=message):
        check(path.format(desk))
    assert check("out", f"{desk}/users/me/out", f"{desk}/repository/out")


def test_roots_and_homes_on_servers(hdfs, s3):
    home = storage.file_system(None, hdfs.uri).landmarks()["the home directory"]
    for path, message in [(hdfs.uri, "root"), ("s3a://graphs/", "root"), (home, "home")]:
        with pytest.raises(OutputError, match=f"is the {message}"):
            check(path)


def test_a_directory_that_the_user_may_not_change(hdfs, monkeypatch):
    location = f"{hdfs.folder()}/out"
    put([1], location)
    monkeypatch.setenv("HADOOP_USER_NAME", "guest")
    with pytest.raises(OutputError, match="may not write there"):
        check(location, mode="append")
    with pytest.raises(OutputError, match="may not write in"):
        check(f"{location}/new")
    assert committed_ids(location) == [1]


def test_outputs_that_overlap(desk):
    inner = IdWithValue("a", subdirectory="v")
    for outputs in [("a", "./a"), ("a", "a/b"), ("a", inner), (inner, "a/e")]:
        with pytest.raises(OutputError, match="overlap"):
            check(*outputs)
    with pytest.raises(SparkGraphError, match="lead elsewhere"):
        check(IdWithValue("a", subdirectory="../b"))


def test_modes_that_cannot_apply(desk):
    with pytest.raises(OutputError, match="single file"):
        check(f"{desk}/file", mode="append")
    with pytest.raises(OutputError, match="neither ignored nor made whole"):
        check(f"{desk}/file", "new", mode="ignore")


@pytest.mark.parametrize("mode", ["overwrite", "append"])
def test_a_private_directory_stays_private_and_a_link_stays_a_link(tmp_path, mode):
    def assert_private(folders):
        assert [stat.S_IMODE(folder.stat().st_mode) for folder in folders] == [0o700]

    real, link = tmp_path / "real", tmp_path / "link"
    real.mkdir(0o700)
    link.symlink_to(real)
    put([1], str(link), mode=mode, after_staging=lambda: assert_private(tmp_path.glob(".real.*/*")))
    assert_private([real])
    assert os.readlink(link) == str(real)
    assert plain_ids(str(real)) == [1]


def test_other_programs_files_on_an_object_store(new_folder):
    files, location = storage.locate(None, f"{new_folder('store')}/out")
    files.write(f"{location}/theirs", b"7")
    assert readable_paths(None, location) == [location]
    with pytest.raises(OutputError, match="already exists"):
        put([1], location)
    with pytest.raises(OutputError, match="another program wrote it"):
        put([1], location, mode="append")

    put([1], location, mode="overwrite")
    assert (plain_ids(location), committed_ids(location)) == ([], [1])
    files.write(f"{location}/later", b"8")
    with pytest.raises(InputError, match=re.escape("and also later")):
        readable_paths(None, location)
