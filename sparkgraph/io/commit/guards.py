"""Refuses the targets that a file commit would damage, or could not finish on."""

from __future__ import annotations

from contextlib import suppress
from functools import partial
from itertools import chain

from sparkgraph.errors import OutputError, StorageError
from sparkgraph.io.commit import job_files
from sparkgraph.io.commit.target import FOLDER, SUCCESS, CommitTarget
from sparkgraph.storage import paths
from sparkgraph.storage.parallel import in_parallel


def check_path(target: CommitTarget) -> None:
    """Refuse a path that no mode may write to, whatever it holds now."""
    files, location = target.files, target.location
    if not paths.name(location) or files.is_mount_point(location):
        raise OutputError(
            f"{location} is the root of a file system, which cannot be an output. Name a "
            "directory below it."
        )
    if any(wildcard in paths.split(location)[2] for wildcard in "*?"):
        raise OutputError(f"The output {location} is a pattern. Name one directory.")
    for description, protected in files.protected_directories().items():
        if paths.contains(location, protected):
            relation = "is" if location == protected else "holds"
            raise OutputError(
                f"{location} {relation} {description}, which cannot be an output. Name a "
                "directory of its own for the result."
            )
    files.check_commits()
    _refuse_delta_tables(target, paths.lineage(location))


def _refuse_delta_tables(target: CommitTarget, directories: list[str]) -> None:
    logs = in_parallel(lambda directory: _holds(target, directory, "_delta_log"), directories)
    for directory, has_log in zip(directories, logs, strict=True):
        if has_log:
            raise OutputError(
                f"{directory} is a Delta table, and this write would bypass its log. "
                "Write to it with DeltaOutput, as the location delta:PATH, or with TableOutput; or "
                "choose another directory."
            )


def check_parent(target: CommitTarget) -> None:
    """Refuse a location whose parent cannot hold the job's staging directory."""
    files, above = target.files, paths.lineage(paths.parent(target.location))
    nearest = next(filter(None, map(files.status, above)), None) if files.atomic_rename else None
    if nearest is not None and not nearest.is_directory:
        raise OutputError(f"Cannot write {target.location}: {nearest.path} is a file.")
    if nearest is not None and not files.is_writable(nearest.path):
        raise OutputError(
            f"Cannot write {target.location}: the result is staged beside it, and this user may "
            f"not write in {nearest.path}. Name a directory below one that is writable."
        )


def _holds(target: CommitTarget, directory: str, name: str) -> bool:
    with suppress(StorageError):  # Access may be granted for one prefix only.
        return target.files.exists(paths.join(directory, name))
    return False


def check_change(target: CommitTarget, mode: str) -> None:
    """Refuse to append to or overwrite a location whose content forbids it."""
    files, location = target.files, target.location
    found = files.status(location)
    if found is None:
        return
    if not found.is_directory:
        raise OutputError(
            f"Cannot {mode} {location}: it is a single file, and a job's output is a directory. "
            "Choose another path, or first move or delete the file."
        )
    if mode == "overwrite":
        _refuse_other_content(target)
    elif files.exists(paths.join(location, "_spark_metadata")):
        raise OutputError(
            f"Cannot append to {location}: a streaming query writes there, and Spark reads only "
            "the files that its log lists. Choose another path."
        )
    if files.atomic_rename and not files.is_writable(location):
        raise OutputError(f"Cannot {mode} {location}: this user may not write there.")


def _refuse_other_content(target: CommitTarget) -> None:
    """Refuse an overwrite that would delete anything but one data set that jobs wrote."""
    level = [target.location]
    while level:
        level = list(chain(*in_parallel(partial(_checked_subdirectories, target), level)))


def _checked_subdirectories(target: CommitTarget, directory: str) -> list[str]:
    names = sorted(target.files.names(directory))
    if directory != target.location and "_delta_log" in names:
        _refuse_delta_tables(target, [directory])
    is_apart = directory != target.location and "=" not in paths.name(directory)
    if is_apart and {SUCCESS, FOLDER}.intersection(names):
        raise _would_delete(target, directory, "the output of another job")
    others = job_files.others(target.files, directory, names)
    for entry in others:
        if not entry.is_directory or (paths.is_hidden(entry.name) and "=" not in entry.name):
            raise _would_delete(target, entry.path, "which is not part of a job's output")
    return [entry.path for entry in others]


def _would_delete(target: CommitTarget, path: str, what: str) -> OutputError:
    return OutputError(
        f"Overwriting {target.location} would delete {path.removeprefix(target.location + '/')}, "
        f"{what}. Name a directory of its own for the result, or first move or delete that."
    )
