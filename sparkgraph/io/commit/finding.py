"""Finds the locations whose commits decide what a path or a pattern holds."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from itertools import chain

from sparkgraph.errors import StorageError
from sparkgraph.io.commit.target import FOLDER, SUCCESS, control_directory, controlled_location
from sparkgraph.storage import Entry, FileSystem, paths
from sparkgraph.storage.parallel import in_parallel


class CommitSearch:
    """Searches for commit records in, above and below the directories that a pattern matches."""

    def __init__(self, files: FileSystem, pattern: str) -> None:
        self._files, pattern = files, files.resolve(pattern)
        self._spellings = {*paths.alternatives(pattern), paths.escape_glob(pattern)}
        self._levels = {level for each in self._spellings for level in paths.lineage(each)}
        self._matched = [entry for each in self._spellings for entry in files.glob(each)]
        # A directory's partitions may have been written one by one.
        self._listings = partitions(files, {e.path for e in self._matched if e.is_directory})

    def _glob(self, level: str, pattern: str) -> list[Entry]:
        try:
            return self._files.glob(pattern)
        except StorageError:
            if level in self._spellings:
                raise
            return []  # Access may be granted for one prefix only.

    @cached_property
    def locations(self) -> list[str]:
        """The locations here that have commit records."""
        if not self._files.atomic_rename:
            folders = in_parallel(lambda at: self._glob(at, paths.join(at, FOLDER)), self._levels)
            below = [at for at, names in self._listings.items() if FOLDER in names]
            return sorted({*below, *(paths.parent(entry.path) for entry in chain(*folders))})
        above = [e.path for at in self._levels for e in self._glob(at, control_directory(at))]
        below = [paths.join(at, name) for at, names in self._listings.items() for name in names]
        return sorted(set(filter(None, map(controlled_location, [*above, *below]))))

    def has_outputs(self) -> bool:
        """Whether jobs commit at these paths, as opposed to files that just come and go."""
        if self.locations or any(SUCCESS in names for names in self._listings.values()):
            return True
        above = {paths.parent(entry.path) for entry in self._matched}
        markers = (paths.join(paths.escape_glob(directory), SUCCESS) for directory in above)
        return any(self._glob("", marker) for marker in markers)

    def statuses(self) -> frozenset[Entry | None]:
        """The sizes and times of the matches and their partitions, which any rename changes."""
        below = set(self._listings) - {entry.path for entry in self._matched}
        below.update(map(control_directory, self.locations))  # A location may be absent just now.
        return frozenset([*self._matched, *map(self._files.status, below)])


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
