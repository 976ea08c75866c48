"""Writes the archive of one release: what that release's own code leaves in storage.

``0.1.0.tar.xz`` is from commit 467b22c, and ``0.2.0.tar.xz`` from 6abb7c5. Never rewrite one.
They are archives because Git keeps no empty directory, and a commit's state includes some::

    mkdir /tmp/release && git archive COMMIT | tar -x -C /tmp/release
    PYTHONPATH=/tmp/release python tests/releases/write_archive.py tests/releases/VERSION.tar.xz

So ``sparkgraph`` and ``tests`` are the release's packages here. KIND is ``disk``, where a commit
renames, or ``store``, which has the layout of an object store. An archive holds:

- ``KIND/FORMAT/out``: the edges ``FIRST``, with ``SECOND`` appended, written by Spark.
- ``KIND/MODE/STEP/out``: the ids 7 and 8, and a write of 1 and 2 in that mode that was killed
  before its n-th change to a file. With the mode ``error`` nothing was there before.
- ``embedded/MODE/STEP/store.db``: the same in the table ``ranks`` of an embedded store.
- ``embedded/graph.db``: a graph of the edges ``FIRST`` in the table ``graph``.
- ``checkpoint``: PageRank on a path of three edges in two blocks, killed after superstep 2.
- ``seen.json``: for each killed write, the ids that the release itself then read.
"""

import importlib.util
import json
import os
import shutil
import signal
import sys
import tarfile
from contextlib import contextmanager, suppress
from itertools import count, product
from pathlib import Path
from unittest import mock

from pyspark.sql import SparkSession

import sparkgraph as sg
from sparkgraph.adapters import tabular, text
from sparkgraph.storage import local
from tests.outputs import jobs

ROOT = Path("/tmp/graphs")  # Commit records hold their location, so it names no machine or user.
KINDS = ("disk", "store")
MODES = ("error", "append", "overwrite")
EDGE = "src long, dst long, weight double"
FIRST, SECOND = [(1, 2, 0.5), (2, 3, 1e-4)], [(3, 1, 2.0)]
FORMATS = {
    "parquet": (tabular.ParquetOutput, tabular.ParquetInput),
    "orc": (tabular.OrcOutput, tabular.OrcInput),
    "csv": (tabular.CsvOutput, tabular.CsvInput),
    "json": (tabular.JsonOutput, tabular.JsonInput),
    "edge-list": (text.EdgeListOutput, text.EdgeList),
}


def is_killed(function, *arguments):
    """Whether a call, made in a fork, was killed rather than return."""
    if not (child := os.fork()):
        function(*arguments)
        os._exit(0)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert code in (0, -signal.SIGKILL)
    return code != 0


def write_until(step, location, mode):
    with jobs.at_step(step, lambda: os.kill(os.getpid(), signal.SIGKILL)):
        jobs.put([1, 2], location, mode=mode)


@contextmanager
def restoring(folder):
    """Reading finishes a decided commit, so the folder is put back afterwards."""
    saved = shutil.copytree(folder, folder.with_name("saved"))
    yield
    shutil.rmtree(folder)
    saved.rename(folder)


def killed_file_writes():
    for kind, mode in product(KINDS, MODES):
        for step in count():
            (folder := ROOT / kind / mode / f"{step:02}").mkdir(parents=True)
            location = f"file://{folder}/out"
            if mode != "error":
                jobs.put([7, 8], location)
            killed = is_killed(write_until, step, location, mode)
            with restoring(folder):
                yield folder, jobs.committed_ids(location)
            if not killed:
                break


def killed_table_writes():
    from tests.stores import killer, places

    for mode in MODES:
        for step in count():
            (folder := ROOT / "embedded" / mode / f"{step:02}").mkdir(parents=True)
            place = places.Place("embedded", f"embedded://{folder}/store.db")
            output = place.cell_output("ranks")
            if mode != "error":
                places.put(places.numbered(7, 8), output, mode="error")
            killed = killer.kills_at(step, places.numbered(1, 2), [output], mode)
            with restoring(folder):
                place.recover("ranks", lease=0)
                yield folder, sorted(map(int, place.rows("ranks") or ()))
            if not killed:
                break


def write_formats(spark):
    for kind, (name, (output, _)) in product(KINDS, FORMATS.items()):
        for rows, mode in ((FIRST, "error"), (SECOND, "append")):
            edges = spark.createDataFrame(rows, EDGE).coalesce(1)
            sg.write(edges, output(f"file://{ROOT}/{kind}/{name}/out"), mode=mode)


def write_graph_table(spark):
    from sparkgraph.adapters.accumulo import AccumuloVertexOutputFormat

    table = f"embedded://{ROOT}/embedded/graph.db/graph"
    with sg.Graph.from_edges(spark.createDataFrame(FIRST, EDGE)) as graph:
        sg.write(graph, AccumuloVertexOutputFormat(table, visibility=""))


def write_checkpoint(spark):
    from tests.engine.programs import path
    from tests.engine.test_checkpoints import Killed, checkpoints

    save = checkpoints._Directory.save

    def save_and_die(self, progress, *state):
        save(self, progress, *state)
        if progress.count == 2:
            raise Killed

    with (
        mock.patch.object(checkpoints, "WORK_PER_SAVE", 0),
        mock.patch.object(checkpoints._Directory, "save", save_and_die),
        path(spark, 3, blocks=2, checkpoint=ROOT / "checkpoint") as graph,
        suppress(Killed),
    ):
        sg.pagerank(graph, iterations=3)


def without_owner(entry):
    entry.uid, entry.gid, entry.uname, entry.gname = 0, 0, "", ""
    entry.mtime = int(entry.mtime)
    return entry


def main(archive):
    ROOT.mkdir()
    local._MOUNTED_STORES = (f"{ROOT}/store/",)
    has_stores = importlib.util.find_spec("tests.stores") is not None  # 0.1.0 has none.
    killed = [*killed_file_writes(), *(killed_table_writes() if has_stores else ())]
    seen = {str(folder.relative_to(ROOT)): ids for folder, ids in killed}
    (ROOT / "seen.json").write_text(json.dumps(seen))

    os.environ["PYSPARK_PYTHON"] = sys.executable
    builder = SparkSession.builder.master("local[1]").config("spark.sql.shuffle.partitions", 2)
    with builder.getOrCreate() as spark:
        write_formats(spark)
        if has_stores:
            write_graph_table(spark)
            write_checkpoint(spark)

    with tarfile.open(archive, "w:xz") as packed:
        for entry in sorted(ROOT.iterdir()):
            packed.add(entry, entry.name, filter=without_owner)
    shutil.rmtree(ROOT)


if __name__ == "__main__":
    main(sys.argv[1])
