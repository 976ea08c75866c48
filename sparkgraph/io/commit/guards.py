"""Refuses the targets that a file commit would damage, or could not finish on."""

from __future__ import annotations

from contextlib import suppress

from sparkgraph.errors import OutputError, StorageError
from sparkgraph.io.commit.generations import GenerationSite
from sparkgraph.io.commit.site import Site
from sparkgraph.storage import paths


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
    _refuse_delta_tables(site, paths.lineage(location))


def _refuse_delta_tables(site: Site, directories: list[str]) -> None:
    for directory in directories:
        if _holds(site, directory, "_delta_log"):
            raise OutputError(
                f"{directory} is a Delta table, and this write would bypass its log. "
                "Write to it through TableOutput, or choose another directory."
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
    if mode == "overwrite":
        inside = [
            name for name in files.names(location) if not name.startswith(("part-", "_", "."))
        ]
        _refuse_delta_tables(site, [paths.join(location, name) for name in inside])
    if not found.is_directory:
        if mode == "append" or not files.atomic_rename:
            raise OutputError(
                f"Cannot {mode} {location}: it is a single file, and the output is a directory. "
                "Choose another path."
            )
    elif mode == "overwrite" and _holds(site, location, ".git"):
        raise OutputError(
            f"{location} is a Git repository, which overwriting would delete. Name a directory "
            "of its own for the result."
        )
    elif isinstance(site, GenerationSite):
        if mode == "append" and site.foreign():
            raise OutputError(
                f"Cannot append to {location}: another program wrote it, and on an object store "
                "its readers would not see the new rows. Overwrite it, or choose another path."
            )
    elif not files.is_writable(location):
        raise OutputError(f"Cannot {mode} {location}: this user may not write there.")
