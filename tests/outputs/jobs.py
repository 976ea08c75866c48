"""Small writes that go through ``write`` and the committers with no Spark, and so cost little."""

import functools
import threading
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import pyarrow as pa
import pytest

from sparkgraph import storage
from sparkgraph.errors import InputError
from sparkgraph.io import FileOutputCommitter, TaskContext, VertexOutputFormat, VertexWriter
from sparkgraph.io.commit import protocol
from sparkgraph.io.recovery import readable_paths
from sparkgraph.io.write import write
from sparkgraph.storage import hadoop, local, paths, remote, webhdfs

CHANGES = (
    *("write", "create", "rename", "transfer"),
    *("delete", "delete_file", "delete_if_empty", "make_directory"),
)
LOOKS = ("status", "children", "names", "walk", "read")
_KINDS = (local.LocalFileSystem, remote.ObjectStore, webhdfs.WebHdfs, hadoop.HadoopFileSystem)

#: Stands in for a session that runs no job. As under Spark Connect, it has no JVM.
NO_SPARK = SimpleNamespace(**dict.fromkeys(["addTag", "removeTag", "interruptTag"], lambda _: None))
NO_SPARK.client = SimpleNamespace(is_closed=False)


class IdWriter(VertexWriter):
    def __init__(self, file):
        self.file = file

    def write_vertex(self, vertex):
        self.file.write(b"%d\n" % vertex.id)

    def close(self):
        self.file.close()


class Ids(VertexOutputFormat):
    """An id a line, as a user would plug it in."""

    def __init__(self, path, subdirectory=""):
        self.path, self.subdirectory = path, subdirectory

    def get_output_committer(self):
        return FileOutputCommitter(self.path, self.subdirectory)

    def create_vertex_writer(self, task):
        return IdWriter(task.committer.create_file(task, ".txt"))


class WithoutSpark:
    """Runs a task for each id in this process, after a losing attempt that wrote -1."""

    def select(self, data):
        return data

    def stage(self, rows, job, committer, output):
        def attempt(partition, number, value):
            task = TaskContext(job.id, job.mode, output, partition, number, committer)
            return self.run_task(task, [pa.RecordBatch.from_pydict({"id": [value]})])

        attempt(0, 0, -1)
        receipts = [attempt(partition, 1, value) for partition, value in enumerate(rows.ids)]
        rows.after_staging()
        return receipts


class IdsWithoutSpark(WithoutSpark, Ids):
    pass


def put(ids, *locations, **options):
    """Write the ids to every location, which is a path or a path and a subdirectory."""
    outputs = [IdsWithoutSpark(*([each] if isinstance(each, str) else each)) for each in locations]
    return put_in(ids, *outputs, **options)


def put_in(ids, *outputs, mode="error", after_staging=lambda: None, spark=None):
    data = SimpleNamespace(sparkSession=spark or NO_SPARK, ids=ids, after_staging=after_staging)
    return write(data, *outputs, mode=mode)


def on_disk(location):
    return Path(location.removeprefix("file://"))


def files_at(patterns, spark=None):
    for pattern in patterns:
        files, pattern = storage.locate(spark, pattern)
        for match in files.glob(pattern):
            for entry in files.children(match.path) if match.is_directory else [match]:
                if not (entry.is_directory or paths.is_hidden(entry.path)):
                    yield files, entry.path


def plain_ids(*patterns, spark=None):
    """What a reader that knows nothing of commits finds."""
    found = files_at(patterns, spark)
    return sorted(int(word) for files, path in found for word in files.read(path).split())


def committed_ids(location, spark=None):
    """What our readers find. No result at all gives an empty list."""
    try:
        return plain_ids(*readable_paths(spark, location), spark=spark)
    except InputError as error:
        if "Nothing has been committed" not in str(error):
            raise
        return []


@contextmanager
def at_step(number, action, operations=CHANGES, after=False, kinds=_KINDS):
    """Call ``action`` at one file operation, counted from 0. Yields whether that was reached."""
    state = SimpleNamespace(count=0, reached=False)
    thread, lock = threading.local(), threading.Lock()

    def counting(operation):
        @functools.wraps(operation)
        def counted(*args, **options):
            with lock:
                is_counted = not (getattr(thread, "inside", False) or state.reached)
                is_it = is_counted and state.count == number
                state.reached |= is_it
                state.count += is_counted
            if not is_counted:
                return operation(*args, **options)
            if is_it and not after:
                action()
            thread.inside = True
            try:
                result = operation(*args, **options)
            finally:
                thread.inside = False
            if is_it and after:
                action()
            return result

        return counted

    originals = [(k, n, vars(k)[n]) for k in kinds for n in operations if n in vars(k)]
    for kind, name, operation in originals:
        setattr(kind, name, counting(operation))
    try:
        yield state
    finally:
        for kind, name, operation in originals:
            setattr(kind, name, operation)


def recursive_ids(location):
    """What a reader finds that descends into hidden directories too, as DuckDB does."""
    files, location = storage.locate(None, location)
    parts = [entry.path for entry in files.walk(location) if entry.name.endswith(".txt")]
    return sorted(int(word) for path in parts for word in files.read(path).split())


@contextmanager
def dying_in(step):
    """A write inside stops at a step of the protocol and cleans nothing up, like a killed one."""
    with (
        mock.patch.object(protocol.Commit, step, side_effect=SystemExit),
        mock.patch.object(protocol.Commit, "abort"),
        pytest.raises(SystemExit),
    ):
        yield
