"""Files that only Spark's own readers can reach, listed and read through its binaryFile source.

Spark lists no name that starts with ``_`` or ``.``, but it says whether one exists, and it lists a
hidden directory that is named. So records and logs, which lie in such directories, can be read.
"""

from __future__ import annotations

import itertools
import threading
from collections import defaultdict, deque
from collections.abc import Sequence
from typing import NoReturn
from urllib.parse import unquote

from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from sparkgraph.errors import StorageError
from sparkgraph.storage import paths
from sparkgraph.storage.base import Entry, FileSystem, reporting
from sparkgraph.storage.strict_reader import strict_reader

#: A task holds a whole file in order to give any part of it, so no larger one is read this way.
LARGEST_FILE = 256 << 20

# One job fetches so many bytes, of so many files, and of each at least so many.
_BATCH_BYTES, _BATCH_FILES, _LEAST_BYTES = 16 << 20, 1000, 128 << 10
_KEPT_BATCHES = 4
_OUT_OF_TURN = 32  # Threads ask for files in their order, give or take so many.
# The hidden names which say that a directory's visible files are not simply its content.
_WARNINGS = ("_delta_log", ".hoodie", "_temporary")
_LOG = "_sparkgraph"


def _scan(spark: SparkSession, patterns: Sequence[str]) -> tuple[DataFrame, list[str]] | None:
    """The visible files at and below some patterns, and their URIs. None if one matches nothing."""
    reader = strict_reader(spark).format("binaryFile").option("recursiveFileLookup", "true")
    try:
        frame = reader.load(list(patterns))
        return frame, list(map(unquote, frame.inputFiles()))
    except AnalysisException as error:
        if "PATH_NOT_FOUND" not in str(error):
            raise
        return None


def _spelled_like(model: str, uri: str) -> str:
    """A URI with the scheme and host of ``model``. Spark may answer dbfs:/Volumes for /Volumes."""
    return paths.unsplit(*paths.split(model)[:2], paths.split(uri)[2])


class SparkFiles(FileSystem):
    """A file system that can only be read. ``reason`` says why there is no other way to it.

    Names cost no Spark job. Sizes cost one for each listing, and bytes one for many files.
    """

    atomic_rename = False

    def __init__(self, spark: SparkSession, reason: str = "") -> None:
        self.spark, self.reason = spark, reason
        self._sizes: dict[str, int] = {}
        self._batches: deque[dict[str, tuple[int, bytes]]] = deque(maxlen=_KEPT_BATCHES)
        self._lock = threading.Lock()

    def qualify(self, path: str) -> str:
        return paths.normalized(path)

    @reporting("list")
    def leaves(self, pattern: str, *others: str) -> list[str] | None:
        """The visible files at and below patterns of one store. None if one matches nothing."""
        found = _scan(self.spark, [pattern, *others])
        return found and [_spelled_like(pattern, uri) for uri in found[1]]

    @reporting("list")
    def entries(self, pattern: str, *others: str) -> list[Entry]:
        """Like :meth:`leaves`, with sizes and times, in order of path."""
        frame, uris = _scan(self.spark, [pattern, *others]) or (None, [])
        # Spark makes no row of an empty file.
        found = dict.fromkeys((_spelled_like(pattern, uri) for uri in uris), (0, 0.0))
        if frame is not None and uris:
            for row in frame.select("path", "length", F.unix_millis("modificationTime")).collect():
                found[_spelled_like(pattern, row[0])] = row[1], row[2] / 1000
        entries = [Entry(path, *found[path], False) for path in sorted(found)]
        with self._lock:
            self._sizes.update((entry.path, entry.size) for entry in entries)
        return entries

    def exists(self, path: str) -> bool:
        return self.leaves(paths.escape_glob(path)) is not None

    def status(self, path: str) -> Entry | None:
        leaves = self.leaves(pattern := paths.escape_glob(path))
        if leaves == [path]:
            return next(iter(self.entries(pattern)), None)
        # Without leaves it is a hidden file or an empty directory, and only its name tells which.
        is_directory = bool(leaves) or not paths.is_hidden(path)
        return None if leaves is None else Entry(path, 0, 0, is_directory)

    def names(self, path: str) -> list[str]:
        """The visible names, and that of sparkgraph's commit log."""
        below = [leaf.removeprefix(path) for leaf in self.leaves(paths.escape_glob(path)) or []]
        visible = sorted({each.lstrip("/").partition("/")[0] for each in below if each})
        return visible + [_LOG] * self.exists(paths.join(path, _LOG))

    def children(self, path: str) -> list[Entry]:
        return self.tree(path)[path]

    def walk(self, path: str) -> list[Entry]:
        """The visible files only."""
        return [entry for entry in self.entries(paths.escape_glob(path)) if entry.path != path]

    def tree(self, path: str) -> defaultdict[str, list[Entry]]:
        """The entries of a directory and of all below it. Of hidden ones, only a few are found."""
        tree: defaultdict[str, list[Entry]] = defaultdict(list, {path: []})
        for entry in self.walk(path):
            if not paths.contains(path, entry.path):
                raise StorageError(f"Cannot list {path}: Spark answers with {entry.path}.")
            while (above := paths.parent(entry.path)) not in tree:
                tree[above].append(entry)
                entry = Entry(above, 0, 0, True)
            tree[above].append(entry)
        levels = defaultdict(list)
        for directory in tree:
            levels[len(paths.lineage(directory)) - len(paths.lineage(path))].append(directory)
        for depth, directories in levels.items():
            level = paths.join(paths.escape_glob(path), *"*" * depth)
            if self.leaves(paths.join(level, f"{{{','.join(_WARNINGS)}}}")) is not None:
                for directory, name in itertools.product(directories, (*_WARNINGS, "_SUCCESS")):
                    tree[directory] += filter(None, [self.status(paths.join(directory, name))])
        return tree

    def _expand(self, pattern: str) -> list[Entry]:
        # Spark lists all that lies below a directory, so it must be given the pattern itself.
        if not paths.is_glob(paths.split(pattern)[2]):
            return super()._expand(pattern)
        return [
            file if path == file.path else Entry(path, 0, 0, True)
            for file in self.entries(pattern)
            for path in paths.lineage(file.path)
            if paths.matches(pattern, path)
        ]

    @reporting("read")
    def read(self, path: str, limit: int | None = None, offset: int = 0) -> bytes:
        if path not in self._sizes and self.status(path) is None:
            raise FileNotFoundError("there is no such file")
        if path not in self._sizes:
            raise OSError("only Spark can reach it, and Spark reads no hidden file")
        size = self._sizes[path]
        if size > LARGEST_FILE:
            raise StorageError(
                f"Cannot check {path}: only Spark can reach it, which gives no part of a file of "
                f"over {LARGEST_FILE >> 20} MB. Read it from a volume, in a notebook or a job. "
                "Plain text, gzip, Parquet and ORC can be of any size."
            )
        limit = size if limit is None else limit
        if (end := min(offset + limit, size)) <= offset:
            return b""
        with self._lock:
            if (data := self._kept(path, offset, end)) is None:
                self._batches.append(self._fetch(path, limit, offset))
                data = self._kept(path, offset, end)
        if data is None:
            raise OSError("it has changed since it was listed")
        return data

    def _kept(self, path: str, offset: int, end: int) -> bytes | None:
        for start, data in (batch[path] for batch in self._batches if path in batch):
            if start <= offset and end <= start + len(data):
                return data[offset - start : end - start]
        return None

    def _fetch(self, path: str, limit: int, offset: int) -> dict[str, tuple[int, bytes]]:
        """A part of a file, and the same part of those listed near it, which readers want next."""
        is_tail = offset > 0 and offset + limit >= self._sizes[path]
        span = max(limit, _LEAST_BYTES, 0 if is_tail else min(16 * offset, _BATCH_BYTES))
        listed = list(self._sizes)
        near = listed[max(listed.index(path) - _OUT_OF_TURN, 0) :]
        wanted: list[str] = []
        room = _BATCH_BYTES
        for each in dict.fromkeys([path, *near]):
            size = self._sizes[each]
            first = max(size - span, 0) if is_tail else offset
            end = min(first + span, size)
            if first < size <= LARGEST_FILE and self._kept(each, first, end) is None:
                room -= end - first
                if wanted and (room < 0 or len(wanted) == _BATCH_FILES):
                    break
                wanted.append(paths.escape_glob(each))
        start = F.greatest(F.col("length") - span, F.lit(0)) if is_tail else F.lit(offset)
        if (found := _scan(self.spark, wanted)) is None:
            raise OSError("it, or a file beside it, was removed")
        part = F.col("content").substr((start + 1).cast("int"), F.lit(min(span, LARGEST_FILE)))
        rows = found[0].select("path", start, part).collect()
        return {_spelled_like(path, uri): (at, bytes(data)) for uri, at, data in rows}

    def _refuse(self, path: str, *_: object, **__: object) -> NoReturn:
        raise StorageError(
            f"Cannot change {path}, since only Spark can reach it: {self.reason}. If a commit was "
            "interrupted there, run `sparkgraph recover` where it was written."
        )

    write = create = make_directory = rename = delete = delete_if_empty = _refuse

    def permissions(self, path: str) -> int | None:
        return None

    def is_writable(self, path: str) -> bool:
        return False

    def protected_directories(self) -> dict[str, str]:
        return {}
