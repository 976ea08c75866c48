"""What each version of the commit records stored opens whole, and format 1 is converted.

``tests/releases`` has what the released commits stored. Here, under ``written``, lie further
results of format 1 on an object store, with these ids:

- ``table``: Parquet; 90 and 91, overwritten by 1 and 2, with 3 appended.
- ``hadoop``: 1, with 2 appended, both in files named ``part-r-00000``.
- ``parts``: 1, in the subdirectories ``a`` and ``b/c``.
- ``interrupted``: 90, and an overwrite by 1 and 2 that was accepted and then killed.
- ``recorded``: an edge from "1" to "02", with the record of its types.
"""

import shutil
from itertools import count
from pathlib import Path

import duckdb
import pytest

from sparkgraph import storage, write
from sparkgraph.adapters.tabular import ParquetInput, ParquetOutput
from sparkgraph.adapters.text import EdgeList
from sparkgraph.errors import InputError
from sparkgraph.io import Recovery, read_edges, read_vertices, readable_paths, recover
from sparkgraph.io.commit import protocol
from tests.outputs.jobs import CHANGES, LOOKS, at_step, committed_ids, plain_ids, put
from tests.outputs.killer import die

pytestmark = pytest.mark.usefixtures("no_grace")

STORED = Path(__file__).parent / "stored"


@pytest.fixture
def copy_of(new_folder):
    def copy(source, kind="store", name="out"):
        files, location = storage.locate(None, f"{new_folder(kind)}/{name}".rstrip("/"))
        for path in filter(Path.is_file, (STORED / source).rglob("*")):
            files.write(f"{location}/{path.relative_to(STORED / source)}", path.read_bytes())
        return location

    return copy


def everything_in(location):
    files = storage.file_system(None, location)
    return {entry.path: files.read(entry.path) for entry in files.walk(location)}


def assert_converted(location):
    files = storage.file_system(None, location)
    assert files.exists(f"{location}/_SUCCESS")
    assert not files.walk(f"{location}/_sparkgraph/data")
    assert readable_paths(None, location) == [location]


@pytest.mark.parametrize("version", sorted(path.name for path in STORED.iterdir()))
@pytest.mark.parametrize("kind", ["disk", "store"])
def test_what_every_version_stored_still_opens(copy_of, version, kind):
    """Each holds a committed 7, and an append of 1 and 2 that was accepted and then killed."""
    location = copy_of(f"{version}/{kind}", kind, "") + "/out"
    assert committed_ids(location) == [1, 2, 7]
    put([3], location, mode="append")
    assert plain_ids(location) == [1, 2, 3, 7]


@pytest.mark.connect
def test_a_table_is_read_unchanged_and_converted_by_an_append(spark, copy_of):
    location = copy_of("version-1/written/table")
    before = everything_in(location)
    assert sorted(row.id for row in read_vertices(spark, ParquetInput(location)).collect()) == [
        *(1, 2, 3)
    ]
    assert spark.read.parquet(*readable_paths(spark, location)).count() == 3
    assert everything_in(location) == before

    write(spark.range(4, 5), ParquetOutput(location), mode="append")
    assert_converted(location)
    everywhere = f"{location.removeprefix('file://')}/**/*.parquet"
    assert sorted(duckdb.read_parquet(everywhere).fetchall()) == [(1,), (2,), (3,), (4,)]


def test_a_text_outputs_record_is_converted_with_it(spark, copy_of):
    location = copy_of("version-1/written/recorded")
    for converted in (True, False):
        assert read_edges(spark, EdgeList(location)).collect() == [("1", "02")]
        assert recover(None, location) == Recovery(converted=converted)
    assert spark.read.text(f"{location}/*").count() == 1
    assert_converted(location)


@pytest.mark.parametrize("kind", ["store", "s3"])
@pytest.mark.parametrize(
    ("name", "pattern", "ids"),
    [("hadoop", "", [1, 2]), ("parts", "/{a,b/c}", [1, 1]), ("interrupted", "", [1, 2])],
)
def test_recover_converts(copy_of, kind, name, pattern, ids):
    location = copy_of(f"version-1/written/{name}", kind)
    assert (committed_ids(location + pattern), plain_ids(location + pattern)) == (ids, [])
    assert "Put the files of a result of release 0.2 in place." in str(recover(None, location))
    assert plain_ids(location + pattern) == ids
    assert_converted(location)
    put([5], location, mode="overwrite")
    assert committed_ids(f"{location}/{{part-*,a,b/c}}") == [5]


def test_an_overwrite_leaves_nothing_of_format_1(copy_of):
    location = copy_of("version-1/written/table")
    put([5], location, mode="overwrite")
    assert plain_ids(location) == [5]
    assert_converted(location)


def _convert(step, location):
    with at_step(step, die):
        recover(None, location)


def test_a_conversion_may_be_killed_at_any_step(killer, copy_of):
    for step in count():
        location = copy_of("version-1/written/hadoop")
        if not killer.kills(_convert, step, location):
            break
        assert committed_ids(location) == [1, 2]
        recover(None, location, lease=-5)
        assert plain_ids(location) == [1, 2]
        assert_converted(location)
    assert step > 5


def test_finishing_a_commit_of_format_1_too_late_harms_no_later_result(copy_of):
    for step in count():
        location = copy_of("version-1/written/interrupted")
        with at_step(
            step, lambda at=location: put([3], at, mode="append"), CHANGES + LOOKS
        ) as stall:
            protocol.settle(None, protocol.target_at(None, location))
        if not stall.reached:
            break
        assert plain_ids(location) == [1, 2, 3]
        assert_converted(location)
    assert step > 5


def test_partitions_of_format_1_are_not_passed_over(copy_of):
    table = copy_of("version-1/written/hadoop", name="table/day=1").removesuffix("/day=1")
    put([3], f"{table}/day=2")
    assert committed_ids(f"{table}/day=*") == [1, 2, 3]
    with pytest.raises(InputError, match=r"day=1 was written by release 0\.2.*sparkgraph recover"):
        readable_paths(None, table)
    assert recover(None, table) == Recovery(converted=True)
    assert plain_ids(f"{table}/*") == [1, 2, 3]


def test_a_result_of_format_1_that_was_tampered_with_is_left_as_it_is(copy_of):
    location = copy_of("version-1/written/hadoop")
    folder = Path(location.removeprefix("file://"))
    (folder / "later").write_text("8")
    for use in (readable_paths, recover):
        with pytest.raises(InputError, match="and also later"):
            use(None, location)
    (folder / "later").unlink()

    shutil.rmtree(next(folder.glob("_sparkgraph/data/*")))
    with pytest.raises(InputError, match=r"is gone\. Restore it, or overwrite"):
        put([3], location, mode="append")
    assert len(list(folder.rglob("part-*"))) == 1
    put([4], location, mode="overwrite")
    assert plain_ids(location) == [4]
