"""Checks what a job's tasks staged, and leaves out what must not be published."""

from __future__ import annotations

from collections import defaultdict

from pyspark.sql import SparkSession

from sparkgraph.errors import OutputError
from sparkgraph.io.commit import job_files
from sparkgraph.io.commit.records import File
from sparkgraph.io.commit.target import SUCCESS, CommitTarget
from sparkgraph.storage import FileSystem, databricks, dbio, paths
from sparkgraph.storage.parallel import in_parallel


def unseen(files: str, location: str) -> OutputError:
    """The error for files that tasks wrote to disks which the driver cannot see."""
    return OutputError(
        f"{files} that wrote {location} cannot be seen from here, so they went to other machines' "
        "disks, and nothing was committed. Use storage that all share, such as hdfs:// or s3a://."
    )


def inspect(spark: SparkSession, target: CommitTarget, directory: str) -> set[str]:
    """Confirm that the tasks' files are here, and drop the marks of Spark's own commit.

    Where Databricks' markers were among those, gives the names of the files that count.
    """
    names, counted = target.files.names(directory), set()
    # A partition has markers of its own, and none need lie above it.
    is_partitioned = any("=" in name for name in names)
    if any(map(dbio.is_marker, names)) or (is_partitioned and databricks.is_in_use(spark)):
        counted = _drop_uncommitted(spark, target.files, directory)
        names = target.files.names(directory)
    if all(name.startswith(("_", ".")) for name in names):
        raise unseen("The files of a task", target.location)
    for name in {SUCCESS, f".{SUCCESS}.crc", "_temporary"}.intersection(names):
        target.files.delete(paths.join(directory, name))
    job_files.note_names(target.files, directory, names)
    return counted


def _drop_uncommitted(spark: SparkSession, files: FileSystem, directory: str) -> set[str]:
    """Delete failed attempts' files at any depth, and DBIO's markers. Gives the names left."""
    staged, listings = {entry.path for entry in files.walk(directory)}, defaultdict(list)
    for path in staged:
        listings[paths.parent(path)].append(paths.name(path))
    unwanted = dbio.uncommitted(spark, files, listings)
    if unwanted and all(paths.is_hidden(path) for path in staged - unwanted):
        raise OutputError(
            f"Databricks' markers in {directory} count none of the files there as committed, so "
            "nothing was published. Run the job again."
        )
    unwanted |= {path for path in staged if dbio.is_marker(paths.name(path))}
    unwanted |= staged & {paths.join(paths.parent(p), f".{paths.name(p)}.crc") for p in unwanted}
    in_parallel(files.delete_file, unwanted)
    emptied = {paths.parent(path) for path in unwanted} - {directory}
    emptied -= {above for path in staged - unwanted for above in paths.lineage(path)}
    files.delete_emptied(emptied, directory)
    return set(map(paths.name, staged - unwanted))


def without_late_attempts(files: list[File], counted: set[str]) -> list[File]:
    """Leave out files that losing attempts finished after their markers were deleted."""
    jobs = set(filter(None, map(dbio.job_of, counted)))
    names = (paths.name(file.name) for file in files)
    return [
        file
        for file, name in zip(files, names, strict=True)
        if name in counted or dbio.job_of(name) not in jobs
    ]
