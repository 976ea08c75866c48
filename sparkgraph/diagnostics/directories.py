"""The directories that ``doctor`` writes in. They are new, and it removes them again."""

from __future__ import annotations

import os
import uuid
from functools import partial
from itertools import takewhile

from pyspark.sql import SparkSession

from sparkgraph import storage
from sparkgraph.adapters.locations import store_of
from sparkgraph.engine.state import scratch
from sparkgraph.errors import ArgumentError, StorageError
from sparkgraph.session.probe import ask
from sparkgraph.storage import FileSystem, paths
from sparkgraph.storage.task_files import may_be_several_disks


class Directories:
    """Makes trial directories, and removes them. ``made`` has those that are still there."""

    def __init__(self, spark: SparkSession) -> None:
        self._spark = spark
        self.made: dict[str, FileSystem] = {}
        self._parents: dict[str, FileSystem] = {}

    def create(self, location: str) -> str:
        """A directory in the location, which is hidden from its readers and which tasks see."""
        if location.startswith(("table:", "delta:")) or store_of(location):
            raise ArgumentError(f"{location} is a table, and only a directory can be tried.")
        storage.require_writable(self._spark, location, "an output or scratch")
        files, root = storage.locate(self._spark, location)
        missing = takewhile(lambda path: not files.exists(path), paths.lineage(root))
        self._parents |= dict.fromkeys(missing, files)
        directory = paths.join(root, f".sparkgraph-doctor-{uuid.uuid4().hex}")
        files.make_directory(directory)
        self.made[directory] = files
        # Tasks that wrote to disks of their own would leave files that nobody here can remove.
        is_there = partial(os.path.isdir, paths.split(directory)[2])
        if may_be_several_disks(self._spark, directory) and not all(ask(self._spark, is_there)):
            raise StorageError(f"{root} is on this machine's disk, which executors do not see.")
        return directory

    def remove(self) -> None:
        """Remove them, and the directories above that had to be made for them."""
        for directory, files in list(self.made.items()):
            for name in files.names(directory):  # Or the engine would renew a result's lease.
                scratch.remove(paths.join(directory, name))
            files.delete(directory)
            del self.made[directory]
        for parent, files in sorted(self._parents.items(), reverse=True):
            if files.exists(parent):
                files.delete_if_empty(parent)
