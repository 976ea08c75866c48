"""Refuses the targets that a file commit would damage, or could not finish on."""

from __future__ import annotations

from contextlib import suppress
from functools import partial
from itertools import chain

from sparkgraph.errors import OutputError, StorageError
from sparkgraph.io.commit import job_files
from sparkgraph.io.commit.site import FOLDER, SUCCESS, Site
from sparkgraph.storage import paths
from sparkgraph.storage.parallel import in_parallel


def check_path(site: Site) -> None:
    """What holds in every mode, whatever the location holds now."""
    files, location = site.files, site.location
    if not paths.name(location) or files.is_mount_point(location):
        raise OutputError(
            f"{location} is the root of a file system, which cannot be an output. Name a "
            "directory below it."
        )
    if any(wildcard in paths.split(location)[2] for wildcard in "*?"):
        raise OutputError(f"The output {location} is a pattern. Name one directory.")
    for description, landmark in files.landmarks().items():
        if paths.contains(location, landmark):
            relation = "is" if location == landmark else "holds"
            raise OutputError(
                f"{location} {relation} {description}, which cannot be an output. Name a "
                "directory of its own for the result."
            )
    files.check_commits()
    _refuse_delta_tables(site, paths.lineage(location))


def _refuse_delta_tables(site: Site, directories: list[str]) -> None:
    logs = in_parallel(lambda directory: _holds(site, directory, "_delta_log"), directories)
    for directory, has_log in zip(directories, logs, strict=True):
        if has_log:
            raise OutputError(
                f"{directory} is a Delta table, and this write would bypass its log. "
                "Write to it with DeltaOutput, as the location delta:PATH, or with TableOutput; or "
                "choose another directory."
            )


def check_parent(site: Site) -> None:
    """Whether a job can stage beside the location."""
    files, above = site.files, paths.lineage(paths.parent(site.location))
    nearest = next(filter(None, map(files.status, above)), None) if files.atomic_rename else None
    if nearest is not None and not nearest.is_directory:
        raise OutputError(f"Cannot write {site.location}: {nearest.path} is a file.")
    if nearest is not None and not files.is_writable(nearest.path):
        raise OutputError(
            f"Cannot write {site.location}: the result is staged beside it, and this user may not "
            f"write in {nearest.path}. Name a directory below one that is writable."
        )


def _holds(site: Site, directory: str, name: str) -> bool:
    with suppress(StorageError):  # Access may be granted for one prefix only.
        return site.files.exists(paths.join(directory, name))
    return False


def check_change(site: Site, mode: str) -> None:
    """Whether what the location holds can be appended to or overwritten."""
    files, location = site.files, site.location
    found = files.status(location)
    if found is None:
        return
    if not found.is_directory:
        raise OutputError(
            f"Cannot {mode} {location}: it is a single file, and a job's output is a directory. "
            "Choose another path, or first move or delete the file."
        )
    if mode == "overwrite":
        _refuse_other_content(site)
    elif files.exists(paths.join(location, "_spark_metadata")):
        raise OutputError(
            f"Cannot append to {location}: a streaming query writes there, and Spark reads only "
            "the files that its log lists. Choose another path."
        )
    if files.atomic_rename and not files.is_writable(location):
        raise OutputError(f"Cannot {mode} {location}: this user may not write there.")


def _refuse_other_content(site: Site) -> None:
    """Overwriting replaces one data set: what jobs wrote in a directory and below it."""
    level = [site.location]
    while level:
        level = list(chain(*in_parallel(partial(_checked_subdirectories, site), level)))


def _checked_subdirectories(site: Site, directory: str) -> list[str]:
    names = sorted(site.files.names(directory))
    if directory != site.location and "_delta_log" in names:
        _refuse_delta_tables(site, [directory])
    is_apart = directory != site.location and "=" not in paths.name(directory)
    if is_apart and {SUCCESS, FOLDER}.intersection(names):
        raise _would_delete(site, directory, "the output of another job")
    others = job_files.others(site.files, directory, names)
    for entry in others:
        if not entry.is_directory or (paths.is_hidden(entry.name) and "=" not in entry.name):
            raise _would_delete(site, entry.path, "which is not part of a job's output")
    return [entry.path for entry in others]


def _would_delete(site: Site, path: str, what: str) -> OutputError:
    return OutputError(
        f"Overwriting {site.location} would delete {path.removeprefix(site.location + '/')}, "
        f"{what}. Name a directory of its own for the result, or first move or delete that."
    )
