"""Finds the locations whose commits decide what a path or a pattern holds."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import chain

from sparkgraph.errors import StorageError
from sparkgraph.io.commit.site import FOLDER, SUCCESS, control_directory, controlled_location
from sparkgraph.storage import Entry, FileSystem, paths
from sparkgraph.storage.parallel import in_parallel


class Surroundings:
    """The directories that a pattern matches, those above them, and their partitions."""

    def __init__(self, files: FileSystem, pattern: str) -> None:
        self._files, pattern = files, files.resolve(pattern)
        self._spellings = {*paths.alternatives(pattern), paths.escape_glob(pattern)}
        self._levels = {level for each in self._spellings for level in paths.lineage(each)}
        matched = [entry for each in self._spellings for entry in files.glob(each)]
        # A directory's partitions may have been written one by one.
        self._listings = partitions(files, {e.path for e in matched if e.is_directory})

    def _glob(self, level: str, pattern: str) -> list[Entry]:
        try:
            return self._files.glob(pattern)
        except StorageError:
            if level in self._spellings:
                raise
            return []  # Access may be granted for one prefix only.

    def _holding(self, name: str) -> set[str]:
        found = in_parallel(lambda level: self._glob(level, paths.join(level, name)), self._levels)
        above = {paths.parent(entry.path) for entry in chain(*found)}
        return above | {directory for directory, names in self._listings.items() if name in names}

    def locations(self) -> list[str]:
        """The locations here that have commit records."""
        if not self._files.atomic_rename:
            return sorted(self._holding(FOLDER))
        above = [e.path for at in self._levels for e in self._glob(at, control_directory(at))]
        below = [paths.join(at, name) for at, names in self._listings.items() for name in names]
        return sorted(set(filter(None, map(controlled_location, [*above, *below]))))

    def markers(self) -> set[Entry | None]:
        """The ``_SUCCESS`` files here."""
        return {self._files.status(paths.join(each, SUCCESS)) for each in self._holding(SUCCESS)}


def partitions(files: FileSystem, directories: Iterable[str]) -> dict[str, list[str]]:
    """The names in some directories, and in their ``key=value`` directories at any depth."""
    listings: dict[str, list[str]] = {}
    level = list(directories)
    while level:
        listings.update(zip(level, in_parallel(files.names, level), strict=True))
        level = [
            paths.join(directory, name)
            for directory in level
            for name in listings[directory]
            if "=" in name and not name.startswith(".")
        ]
    return listings
