"""What each release stored opens whole, and can be written to. ``write_archive.py`` says how the
archives were made, and what they hold."""

import json
import shutil
import tarfile
from itertools import product
from pathlib import Path

import pytest

import sparkgraph as sg
from sparkgraph.io import Recovery, read_edges, recover
from tests.engine.programs import path
from tests.graphs import LocalGraph, by_id
from tests.outputs.jobs import committed_ids, on_disk, plain_ids, put, recursive_ids
from tests.releases.write_archive import FIRST, FORMATS, KINDS, MODES, SECOND
from tests.stores import places

RELEASES = ("0.1.0", "0.2.0")
#: For each mode, the ids before and after the write that was killed.
OUTCOMES = {
    "error": ([], [1, 2]),
    "append": ([7, 8], [1, 2, 7, 8]),
    "overwrite": ([7, 8], [1, 2]),
}


@pytest.fixture(scope="module")
def archives(tmp_path_factory):
    folder = tmp_path_factory.mktemp("releases")
    for release in RELEASES:
        with tarfile.open(Path(__file__).with_name(f"{release}.tar.xz")) as archive:
            archive.extraction_filter = getattr(tarfile, "data_filter", None)
            archive.extractall(folder / release)
    return folder


@pytest.fixture
def copy_of(archives, new_folder, no_grace):
    """Gives a new copy of a folder in an archive, on the kind of storage that it was written to."""
    return lambda release, name: shutil.copytree(
        archives / release / name, on_disk(new_folder(name.split("/")[0]))
    )


def killed_writes(archives, release, kind, mode):
    """Each step's folder, and the ids that the release read there: first the old, then the new."""
    seen = json.loads((archives / release / "seen.json").read_text())
    steps = [(name, ids) for name, ids in seen.items() if name.startswith(f"{kind}/{mode}/")]
    assert (steps[0][1], steps[-1][1]) == OUTCOMES[mode]
    assert all(ids in OUTCOMES[mode] for _, ids in steps)
    return steps


@pytest.mark.parametrize(("release", "kind", "mode"), list(product(RELEASES, KINDS, MODES)))
@pytest.mark.slow
def test_a_write_that_was_killed_at_any_step(archives, copy_of, release, kind, mode):
    for name, ids in killed_writes(archives, release, kind, mode):
        read, recovered, appended, replaced = (
            f"file://{copy_of(release, name)}/out" for _ in range(4)
        )
        assert committed_ids(read) == ids, name

        recover(None, recovered, lease=-5)
        assert plain_ids(recovered) == recursive_ids(recovered.removesuffix("/out")) == ids, name
        assert recover(None, recovered) == Recovery(), name

        put([9], appended, mode="append")
        assert plain_ids(appended) == committed_ids(appended) == [*ids, 9], name

        put([9], replaced, mode="overwrite")
        assert plain_ids(replaced) == committed_ids(replaced) == [9], name


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize(("release", "kind"), [("0.1.0", "disk"), ("0.2.0", "store")])
def test_an_output_is_read_appended_to_and_overwritten(spark, copy_of, release, kind, name):
    location = f"file://{copy_of(release, f'{kind}/{name}')}/out"
    output, source = (each(location) for each in FORMATS[name])
    assert sorted(read_edges(spark, source).collect()) == FIRST + SECOND

    sg.write(spark.sql("SELECT 4L AS src, 1L AS dst, 1.5D AS weight"), output, mode="append")
    edges = read_edges(spark, source)
    assert edges.dtypes == [("src", "bigint"), ("dst", "bigint"), ("weight", "double")]
    assert sorted(edges.collect()) == [*FIRST, *SECOND, (4, 1, 1.5)]

    put([9], location, mode="overwrite")
    assert plain_ids(location) == [9]


def embedded(folder, name="store.db"):
    return places.Place("embedded", f"embedded://{folder}/{name}")


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.slow
def test_a_write_to_a_table_that_was_killed_at_any_step(archives, copy_of, monkeypatch, mode):
    monkeypatch.setattr("sparkgraph.adapters.widecolumn.protocol.GRACE_SECONDS", 0)
    for name, ids in killed_writes(archives, "0.2.0", "embedded", mode):
        recovered, appended, replaced = (embedded(copy_of("0.2.0", name)) for _ in range(3))
        recovered.recover("ranks", lease=0)
        assert (recovered.rows("ranks") or {}, recovered.traces()) == (places.numbered(*ids), [])

        for place, next_mode, kept in ((appended, "append", ids), (replaced, "overwrite", [])):
            output = place.cell_output("ranks")
            places.put(places.numbered(9), output, mode=next_mode if ids else "error")
            assert place.rows("ranks") == places.numbered(*kept, 9), name


def test_a_graph_in_a_table(spark, archives, tmp_path):
    shutil.copy(archives / "0.2.0/embedded/graph.db", tmp_path)
    edges = read_edges(spark, embedded(tmp_path, "graph.db").edges("graph"))
    assert sorted(edges.collect()) == FIRST


def test_a_checkpoint_is_passed_over_and_left_whole(spark, archives, copy_of, caplog):
    def contents(root):
        return {
            each.relative_to(root): each.read_bytes() for each in root.rglob("*") if each.is_file()
        }

    root = copy_of("0.2.0", "checkpoint")
    [folder] = root.iterdir()
    folder.chmod(0o700)
    with path(spark, 3, blocks=2, checkpoint=root) as graph:
        ranks = by_id(sg.pagerank(graph, iterations=3))
    assert f"{folder.name} is not used: another version of sparkgraph" in caplog.text
    assert "Resuming" not in caplog.text
    assert contents(root) == contents(archives / "0.2.0/checkpoint")
    chain = LocalGraph([(0, 1), (1, 2), (2, 3)])
    assert ranks == pytest.approx(by_id(sg.pagerank(chain, iterations=3)))
