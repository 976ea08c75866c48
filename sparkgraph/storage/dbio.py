"""Finds the files that Databricks' commit protocol, DBIO, does not count.

It writes ``part-N-tid-ID-...`` in place, beside ``_started_ID``. Then ``_committed_ID``, in the
same directory, names the files that it added and those that it replaced. Failed attempts' files and
replaced ones stay for two days, and only Databricks' own listing of a directory leaves them out.
"""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Mapping
from contextlib import suppress

from pyspark.sql import SparkSession

from sparkgraph.errors import StorageError
from sparkgraph.storage import databricks, paths
from sparkgraph.storage.base import FileSystem, MissingFile
from sparkgraph.storage.parallel import in_parallel
from sparkgraph.storage.spark_files import SparkFiles

_MARKER = re.compile(r"_(started|committed)_((?:vacuum)?\d+)")
_PART = re.compile(r"[^_.].*-tid-(\d+)-")

#: The names in each of some directories.
Listings = Mapping[str, Collection[str]]


class UnreadableMarker(StorageError):
    """A marker does not say which files count."""


def is_marker(name: str) -> bool:
    return _MARKER.fullmatch(name) is not None


def job_of(name: str) -> str | None:
    """The id in the name of a file that DBIO wrote, beside which markers may lie."""
    return found[1] if (found := _PART.match(name)) else None


def uncommitted(spark: SparkSession | None, files: FileSystem, listings: Listings) -> set[str]:
    """The paths of the listed files that do not count. Without markers this costs nothing."""
    marked = {folder: names for folder, names in listings.items() if any(map(is_marker, names))}
    if not marked:
        return set()
    unlisted = _unlisted(spark, marked) if spark and databricks.is_in_use(spark) else None

    def by_markers(directory: str) -> set[str]:
        try:
            return _disowned(files, directory, marked[directory])
        except UnreadableMarker:
            if unlisted is None:
                raise
            return set()

    return set().union(unlisted or (), *in_parallel(by_markers, marked))


def _unlisted(spark: SparkSession, listings: Listings) -> set[str] | None:
    """The files that Spark leaves out of the directories, or None if its answer is of no use."""
    present = {paths.join(folder, name) for folder, names in listings.items() for name in names}
    with suppress(StorageError):
        listed = SparkFiles(spark).leaves(*map(paths.escape_glob, listings)) or []
        lineages = list(map(paths.lineage, listed))
        # In a spelling that differs from ours, every file would seem to be left out.
        if listed and not any(map(present.isdisjoint, lineages)):
            return {path for path in present.difference(*lineages) if not paths.is_hidden(path)}
    return None


def _disowned(files: FileSystem, directory: str, names: Collection[str]) -> set[str]:
    """The files in a directory that its markers show to be of failed attempts, or replaced."""
    added: dict[str, set[str]] = {}
    removed: set[str] = set()
    for marker in filter(None, map(_MARKER.fullmatch, names)):
        if marker[1] == "started":
            added.setdefault(marker[2], set())
        elif changes := _changes(files, paths.join(directory, marker[0])):
            added[marker[2]] = changes[0]
            removed |= changes[1]
    # The files of a job with no marker count, since markers are cleared away in time.
    failed = {n for n in names if (job := job_of(n)) and n not in added.get(job, [n])}
    gone = {name for name in removed.intersection(names) if not paths.is_hidden(name)}
    return {paths.join(directory, name) for name in failed | gone}


def _changes(files: FileSystem, marker: str) -> tuple[set[str], set[str]] | None:
    """The names that a job added and removed. An empty marker is none, as for Databricks."""
    try:
        if not (data := files.read(marker)):
            return None
        body = json.loads(data)
        lists = body["added"], body["removed"]
        if all(isinstance(each, list) and "/" not in "".join(each) for each in lists):
            return set(lists[0]), set(lists[1])
    except MissingFile:  # It was cleared away just now.
        return None
    except (ValueError, TypeError, KeyError):
        pass
    raise UnreadableMarker(
        f"Cannot tell which files in {paths.parent(marker)} were committed: Databricks' marker "
        f"{paths.name(marker)} is damaged, or of an unknown kind. Copy it again, or on Databricks "
        "read the directory and write it to a new one."
    )
