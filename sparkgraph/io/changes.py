"""Detects that an input's files have changed since they were listed and checked."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from pyspark.sql import SparkSession

from sparkgraph.errors import InputError, StorageError
from sparkgraph.io.input_files import InputFile, spark_paths
from sparkgraph.io.listing import contents
from sparkgraph.session import jvm
from sparkgraph.storage import Entry, paths
from sparkgraph.storage.spark_files import SparkFiles

_FEW = 8  # For more files than this in a folder, listing it is quicker than asking for each.


def require_unchanged(spark: SparkSession, files: Sequence[InputFile]) -> None:
    """Raise if input files differ in size or time from when they were listed."""
    folders, remote = defaultdict(list), defaultdict(list)
    for file in files:
        if isinstance(file.system, SparkFiles):
            remote[paths.split(file.path)[:2]].append(file)
        else:
            folders[paths.parent(file.path)].append(file)
    changed = [str(file) for folder, own in folders.items() for file in _changed(folder, own)]
    changed += [path for own in remote.values() for path in _changed_for_spark(spark, own)]
    if jvm.gateway(spark) is None:  # Spark Connect lists a directory again for every query.
        changed += _added(spark, [file for own in folders.values() for file in own])
    if changed:
        raise InputError(
            f"{changed[0]} has changed since the input was checked, so what was read of it cannot "
            "be trusted. Read the input again, when nothing is writing to it."
        )


def _changed(folder: str, files: list[InputFile]) -> list[InputFile]:
    """The files that changed. A store may round times, so listing and status must both differ."""
    system = files[0].system

    def listed(suspects: list[InputFile]) -> Iterable[Entry | None]:
        with suppress(StorageError):  # One may be allowed to read a file, and not to list.
            return system.children(folder)
        return []

    def asked(suspects: list[InputFile]) -> Iterable[Entry | None]:
        return (system.status(file.path) for file in suspects)

    for look in (listed, asked) if len(files) > _FEW else (asked, listed):
        now = {entry.path: (entry.size, entry.modified) for entry in look(files) if entry}
        if not (files := [f for f in files if now.get(f.path) != (f.size, f.modified)]):
            break
    return files


def _changed_for_spark(spark: SparkSession, files: list[InputFile]) -> list[str]:
    """The paths that changed among files that only Spark can reach. One job lists them."""
    distinct = {file.path: file for file in files}
    entries = SparkFiles(spark).entries(*spark_paths([*distinct.values()]))
    now = {(entry.path, entry.size, entry.modified) for entry in entries if entry.size}
    before = {(file.path, file.size, file.modified) for file in distinct.values()}
    return sorted(path for path, *_ in now ^ before)


def _added(spark: SparkSession, files: Sequence[InputFile]) -> Iterator[str]:
    """The directories that have gained files, or in which others are committed now."""
    known, directories = {file.path for file in files}, defaultdict(list)
    for file in files:
        if file.directory:
            directories[file.directory].append(file)
    for (directory, count), own in directories.items():
        entries, count_now = contents(spark, own[0].system, directory)
        if count_now > count or not {f.path for f in own} <= {e.path for e in entries} <= known:
            yield directory.removeprefix("file://")
