"""Copies of blocks on an executor's disk are private, bounded, and never trusted when damaged."""

import os
import shutil
import stat
from collections import defaultdict
from types import SimpleNamespace

import numpy as np
import pytest

from sparkgraph.engine.shuffle.local_copies import LocalCopies
from sparkgraph.engine.shuffle.records import Kind, Record
from sparkgraph.engine.shuffle.serialization import deserialize, serialize

BLOCK = np.arange(100_000)
LARGE = 10_000


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("SPARK_LOCAL_DIRS", f"{tmp_path},/elsewhere")
    return tmp_path / f"sparkgraph-blocks-{os.getuid()}"


def build(name, number=0):
    def work(number, inbox):
        return [Record(number, Kind.BLOCK, number, BLOCK)]

    assert len(list(LocalCopies(name, LARGE).around(work, [], number, defaultdict(dict)))) == 1


def is_found(name, number=0):
    def work(number, inbox):
        assert np.array_equal(inbox[Kind.BLOCK][number], BLOCK)
        return [Record(number, Kind.REPORT, number)]

    [made] = LocalCopies(name, LARGE).around(work, [Kind.BLOCK], number, defaultdict(dict))
    return made.kind != Kind.MISS


def test_a_copy_is_private_and_goes_with_its_graph_alone(folder):
    assert not is_found("a")
    build("a")
    build("b")
    assert (is_found("a"), is_found("a", 1)) == (True, False)
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    list(LocalCopies("a", LARGE).remove([]))
    assert (is_found("a"), is_found("b")) == (False, True)


@pytest.mark.parametrize("left", [0, 3, 20, 400_000])
def test_a_copy_that_was_cut_short_is_a_miss(folder, left):
    build("a")
    os.truncate(*folder.iterdir(), left)
    assert not is_found("a")


@pytest.mark.parametrize("fault", ["open", "link", "unnamed"])
def test_no_copy_is_read_or_written_where_others_could_put_one(folder, monkeypatch, fault):
    build("a")
    if fault == "open":
        folder.chmod(0o777)
    elif fault == "link":
        folder.symlink_to(folder.rename(folder.with_name("other")))
    else:
        monkeypatch.delenv("SPARK_LOCAL_DIRS")
    build("b")
    assert not is_found("a")
    assert len(list(folder.iterdir())) == 1


def test_copies_take_a_quarter_of_the_room_and_other_graphs_give_way(folder, monkeypatch):
    def usage(directory):
        return SimpleNamespace(free=14 * BLOCK.nbytes - BLOCK.nbytes * len(os.listdir(directory)))

    monkeypatch.setattr(shutil, "disk_usage", usage)
    for age, name in enumerate(["used", "unused"]):
        build(name)
        os.utime(*folder.glob(f"{name}-*"), (age, age))
    assert is_found("used")
    for number in range(2):
        build("new", number)
    assert (is_found("used"), is_found("unused")) == (True, False)
    for number in range(2, 4):
        build("new", number)
    assert [is_found("new", number) for number in range(4)] == [True, True, True, False]


def superstep(state=None, **received):
    """What a task makes, by kind. It gives ``state``, or else the one that it had."""

    def work(number, inbox):
        return [Record(0, Kind.STATE, 0, inbox[Kind.STATE][0] if state is None else state)]

    inbox = defaultdict(dict, {Kind[kind]: {0: value} for kind, value in received.items()})
    made = LocalCopies("a", LARGE).around(work, [], 0, inbox)
    return {r.kind.name: deserialize(memoryview(b"".join(serialize(r.value)))) for r in made}


def test_a_large_state_has_a_copy_that_serves_one_stage(folder):
    assert superstep("small") == {"STATE": "small"}
    first = superstep(BLOCK)
    second = superstep(COPY=first["COPY"])
    assert np.array_equal(second["STATE"], BLOCK)
    assert superstep(COPY=first["COPY"]) == {"MISS": None}
    assert superstep(COPY=second["COPY"], STATE="sent") == {"STATE": "sent"}
    assert not list(folder.iterdir())


def test_a_state_is_that_of_the_attempt_which_spark_stored(folder):
    stored, _ = superstep(BLOCK), superstep(BLOCK + 1)
    assert np.array_equal(superstep(COPY=stored["COPY"])["STATE"], BLOCK)
