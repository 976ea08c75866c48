"""Targets that a write must leave alone. Only the checks run, so a broken guard harms nothing."""

import os
import re
import stat

import pytest

from sparkgraph import storage
from sparkgraph.adapters.text import IdWithValue
from sparkgraph.errors import OutputError, SparkGraphError
from sparkgraph.io import Receipt, check_outputs, readable_paths
from tests.outputs.jobs import NO_SPARK, IdsWithoutSpark, committed_ids, plain_ids, put, put_in


def check(*outputs, mode="overwrite"):
    formats = [IdWithValue(each) if isinstance(each, str) else each for each in outputs]
    return check_outputs(NO_SPARK, *formats, mode=mode)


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
        ("{}/repository", r"would delete \.git"),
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


def filled(location, names):
    files, location = storage.locate(None, location)
    for name in names.split():
        files.write(f"{location}/{name}", b"7")
    return location


@pytest.mark.parametrize("kind", ["disk", "store"])
def test_files_and_what_jobs_wrote_are_overwritten(new_folder, kind):
    for names in [
        "part-00000-5e1c-c000.snappy.parquet .part-00000-5e1c-c000.snappy.parquet.crc _SUCCESS",
        "day=1/part-00000.csv day=1/_SUCCESS _a=1/part-00000 _temporary/0/x _common_metadata",
        "vertices/part-m-00000 edges/part-m-00001.gz _logs/history/job ____17 zzz_18 .DS_Store",
        "000000_0 000001_0_copy_1 part-0.parquet part.1.csv ranks-r-00002 _committed_81",
        "old/part-100000-5e1c-c000.txt",
        "1 2 3",
        "part-0-0 part-3b241101-e2bb-4255-8caf-4136c566a962-0 0.part out-00000-of-00002.txt",
        "20260101_120000_00001_ab3de_bucket-00000.gz _spark_metadata/0",
        "part-00000-tid-81-3b241101-e2bb-4255-8caf-4136c566a962-7-1-c000.dat _started_81",
        "_SUCCESS graph.bin .graph.bin.crc",
    ]:
        location = filled(f"{new_folder(kind)}/out", names)
        put([1], location, mode="overwrite")
        assert committed_ids(location) == [1]
        assert not set(names.split()) & set(storage.portable(location).names(location)) - {
            "_SUCCESS"
        }


@pytest.mark.parametrize("kind", ["disk", "store"])
@pytest.mark.parametrize(
    ("names", "named"),
    [
        (".ssh/part-00000", ".ssh"),
        (".git/HEAD", ".git"),
        ("thesis.docx notes.txt", "notes.txt"),
        ("e.csv", "e.csv"),
        ("_SUCCESS part-00000 notes.txt", "notes.txt"),
        ("_SUCCESS part-00000 .env", ".env"),
        ("part-00000 day=2/more.csv", "day=2/more.csv"),
        ("part-12345.dwg", "part-12345.dwg"),
        ("invoice-r-20260.pdf", "invoice-r-20260.pdf"),
        ("part-1/chapter.tex", "part-1/chapter.tex"),
        ("2025 2026", "2025"),
        ("letters/part-1.docx", "letters/part-1.docx"),
        ("photos/2026/261231_090000.jpg", "photos/2026/261231_090000.jpg"),
        ("_SUCCESS part-00000 plots/ranks.png", "plots/ranks.png"),
        ("may/part-00000 may/_SUCCESS", "may, the output of another job"),
        ("june/_sparkgraph/log/0000000001.claim", "june, the output of another job"),
    ],
)
def test_nothing_else_is_overwritten(new_folder, kind, names, named):
    with pytest.raises(OutputError, match=re.escape(f"would delete {named}")):
        check(filled(f"{new_folder(kind)}/out", names))


@pytest.mark.parametrize("kind", ["disk", "store"])
def test_a_single_file_is_not_overwritten(new_folder, kind):
    with pytest.raises(OutputError, match="it is a single file"):
        check(f"{filled(new_folder(kind), 'edges.csv')}/edges.csv")


def test_files_that_a_format_named_itself_are_overwritten(tmp_path):
    class OwnNames(IdsWithoutSpark):
        def stage(self, rows, job, committer, output):
            return [Receipt(output, 0, filled(committer.job_directory(output), "graph.bin"))]

    out = tmp_path / "out"
    for mode in ("error", "append", "overwrite", "append"):
        put_in([], OwnNames(str(out)), mode=mode)
    assert len(list(out.glob("graph*.bin"))) == 2
    with pytest.raises(OutputError, match=r"would delete mine\.bin"):
        check(filled(str(out), "mine.bin"))


def test_a_file_that_is_saved_during_the_job_is_not_overwritten(tmp_path):
    out = str(tmp_path / "out")
    put([1], out)
    with pytest.raises(OutputError, match="would delete notes"):
        put([2], out, mode="overwrite", after_staging=lambda: filled(out, "notes/today"))
    assert (plain_ids(out), (tmp_path / "out/notes/today").read_text()) == ([1], "7")


def test_roots_and_homes_on_servers(hdfs, s3):
    home = storage.file_system(None, hdfs.uri).protected_directories()["the home directory"]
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
    files.write(f"{location}/part-00000", b"7")
    assert readable_paths(None, location) == [location]
    with pytest.raises(OutputError, match="already exists"):
        put([1], location)
    put([1], location, mode="append")
    assert plain_ids(location) == [1, 7]
    put([2], location, mode="overwrite")
    files.write(f"{location}/part-00000", b"8")
    assert plain_ids(location) == committed_ids(location) == [2, 8]


@pytest.mark.parametrize("kind", ["disk", "store"])
def test_rows_are_not_appended_where_a_streaming_querys_log_would_hide_them(new_folder, kind):
    files, location = storage.locate(None, f"{new_folder(kind)}/out")
    files.write(f"{location}/_spark_metadata/0", b"v1")
    with pytest.raises(OutputError, match="a streaming query writes there"):
        put([1], location, mode="append", after_staging=pytest.fail)
