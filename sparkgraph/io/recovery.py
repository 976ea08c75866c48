"""Finishes or undoes what a killed writer left, and finds a location's committed data."""

from __future__ import annotations

import os
import uuid
from collections.abc import Hashable
from dataclasses import dataclass
from functools import partial

from pyspark.sql import SparkSession

from sparkgraph import storage
from sparkgraph.errors import InputError, StorageError
from sparkgraph.io.commit import finding, format1, protocol
from sparkgraph.io.commit.copying import CopyingTarget
from sparkgraph.io.commit.records import Manifest
from sparkgraph.io.commit.target import FOLDER, LEASE_SECONDS, SUCCESS, CommitTarget, Decision
from sparkgraph.storage import FileSystem, paths
from sparkgraph.storage.parallel import in_parallel
from sparkgraph.storage.spark_files import SparkFiles

__all__ = ["Recovery", "readable_paths", "recover"]


class NothingCommitted(InputError):
    """Jobs have staged at a location, and none has finished."""


@dataclass(frozen=True)
class Recovery:
    """What :func:`recover` did. ``removed`` and ``waiting`` count jobs that never committed."""

    finished: bool = False
    removed: int = 0
    waiting: int = 0
    converted: bool = False

    def __str__(self) -> str:
        sentences = [
            self.finished and "Finished an interrupted commit.",
            self.converted and "Put the files of a result of release 0.2 in place.",
            self.removed and f"Removed what {self.removed} dead job(s) had staged.",
            self.waiting and f"Left what {self.waiting} job(s) staged, as their leases still run.",
        ]
        return " ".join(each for each in sentences if each) or "Nothing to recover."


def recover(
    spark: SparkSession | None, location: str | os.PathLike[str], *, lease: float = LEASE_SECONDS
) -> Recovery:
    """Finish a commit that was decided at a location, and remove what dead jobs staged there.

    It covers the location's ``key=value`` partitions too, and converts what release 0.2 wrote to
    an object store. A job counts as dead when it has shown no sign of life for ``lease`` seconds.
    If it is alive after all, its write fails and publishes nothing. ``spark`` may be None, and the
    storage is then reached without a JVM.
    """
    storage.require_writable(spark, location, "a place to recover")
    top = protocol.target_at(spark, os.fspath(location))
    found = finding.CommitSearch(top.files, paths.escape_glob(top.location)).locations
    below = [each for each in found if each != top.location and paths.contains(top.location, each)]
    targets = [top, *(protocol.target_on(top.files, each) for each in below)]
    done = [_recover(spark, target, lease) for target in targets]
    return Recovery(
        any(each.finished for each in done),
        sum(each.removed for each in done),
        sum(each.waiting for each in done),
        any(each.converted for each in done),
    )


def _recover(spark: SparkSession | None, target: CommitTarget, lease: float) -> Recovery:
    cleaning = protocol.Commit(spark, uuid.uuid4().hex, "clean", [target])
    held = cleaning.clear(target)
    converts = isinstance(target, CopyingTarget) and target.log.current().unconverted is not None
    expired = target.expired(lease)
    if expired or target.needs_cleaning():
        target.open(cleaning.job)
        try:
            cleaning.run([[]], lambda: True, lease)
        except InputError:  # The result of format 1 cannot be converted.
            cleaning.abort()
            raise
    target.tidy()
    finished = held is not None and held.decision is Decision.ACCEPTED
    return Recovery(finished, len(expired), len(target.open_jobs()), converts)


def readable_paths(spark: SparkSession | None, location: str | os.PathLike[str]) -> list[str]:
    """The paths, as patterns for Spark's readers, that hold a location's committed data.

    ``location`` is a path or a pattern. Commits that were decided there are finished first. The
    answer is ``[location]``, except for the files of what release 0.2 wrote to an object store.
    """
    return committed(spark, storage.spark_path(spark, location)).patterns


@dataclass(frozen=True)
class Committed:
    """Where a location's data lies. Two are equal only if no commit came between them."""

    patterns: list[str]
    state: Hashable


def committed(spark: SparkSession | None, location: str | os.PathLike[str]) -> Committed:
    """Finish the commits that were decided at a path or a pattern, and say what it then holds."""
    files, pattern = storage.locate(spark, location)
    if FOLDER in pattern.split("/"):
        return Committed([os.fspath(location)], None)
    search = finding.CommitSearch(files, pattern)
    # Taken first: if it shows half a commit, finishing that makes the next one differ.
    statuses = search.statuses() if files.atomic_rename and search.has_outputs() else None
    targets = [protocol.target_on(files, each) for each in search.locations]
    manifests = in_parallel(partial(_settle, spark), targets)
    if files.atomic_rename:
        return Committed([os.fspath(location)], statuses)
    results = {
        target.location: each for target, each in zip(targets, manifests, strict=True) if each
    }
    if pattern in results and results[pattern].unconverted is None and _is_bare(files, pattern):
        raise NothingCommitted(
            f"Nothing has been committed at {pattern}: no write there has finished."
        )
    found = _unconverted_files(files, pattern, results)
    state = frozenset((at, each.last) for at, each in results.items() if each.last)
    return Committed([paths.escape_glob(path) for path in found] or [os.fspath(location)], state)


def _is_bare(files: FileSystem, location: str) -> bool:
    """Whether a location holds only its log. Spark's own listing never shows ``_SUCCESS``."""
    return not files.exists(paths.join(location, SUCCESS)) and files.names(location) == [FOLDER]


def _settle(spark: SparkSession | None, target: CommitTarget) -> Manifest | None:
    """Finish a target's commit if it is decided. On an object store, gives what it then holds."""
    if isinstance(target.files, SparkFiles):
        _require_published(target.files, target.location)
    try:
        protocol.settle(spark, target)
    except StorageError as error:
        if isinstance(error, storage.MissingFile) or target.holder() is None:
            raise
        raise StorageError(
            f"A commit to {target.location} is under way or was interrupted, and finishing it "
            f"failed: {error}. Wait for its writer, or run `sparkgraph recover` there as a user "
            "who may write."
        ) from error
    return target.log.current() if isinstance(target, CopyingTarget) else None


def _require_published(files: SparkFiles, location: str) -> None:
    """Refuse a location in mid-commit, which Spark's readers see only by its lost ``_SUCCESS``."""
    decisions = paths.join(paths.escape_glob(location), FOLDER, "log", "_*.verdict")
    if not files.exists(paths.join(location, SUCCESS)) and files.leaves(decisions) is not None:
        raise StorageError(
            f"A commit to {location} is under way or was interrupted, and only Spark can reach it. "
            "Wait for its writer, or run `sparkgraph recover` where it was written."
        )


def _unconverted_files(files: FileSystem, pattern: str, results: dict[str, Manifest]) -> list[str]:
    """The files of format 1 that a pattern stands for, and if there are any, its other matches."""
    found, locations = [], set()
    for location, manifest in results.items():
        if wanted := format1.matching(pattern, location, manifest.unconverted or []):
            format1.refuse_other_files(files, location)
            found += wanted
            locations.add(location)
        elif manifest.unconverted and format1.is_partition_of(pattern, location):
            raise InputError(
                f"The partition {location} was written by release 0.2, and its files are not in "
                f"place. Run `sparkgraph recover` on {paths.parent(location)} once."
            )
    others = [e.path for e in files.glob(pattern) if e.path not in locations] if found else []
    return [*found, *(path for path in others if not paths.is_hidden(path))]
