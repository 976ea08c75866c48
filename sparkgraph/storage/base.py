"""The file operations that sparkgraph needs, whatever carries them out."""

from __future__ import annotations

import functools
import random
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import count
from typing import IO, Any, TypeVar, cast

from pyspark.errors import PythonException

from sparkgraph.errors import SparkGraphError, StorageError
from sparkgraph.session.failures import root_cause
from sparkgraph.storage import paths
from sparkgraph.storage.parallel import in_parallel

Operation = TypeVar("Operation", bound=Callable[..., Any])

PRIVATE = 0o700
_CONFLICT_TRIES = 6


class MissingFile(StorageError):
    """A file that was to be read does not exist."""


@dataclass(frozen=True)
class Entry:
    """A file or directory. ``modified`` is in seconds since 1970, or 0 where none is kept."""

    path: str
    size: int
    modified: float
    is_directory: bool

    @property
    def name(self) -> str:
        return paths.name(self.path)


def reporting(verb: str) -> Callable[[Operation], Operation]:
    """Make a method's failures into a ``StorageError`` that names the path and the cause."""

    def decorate(operation: Operation) -> Operation:
        @functools.wraps(operation)
        def reported(self: FileSystem, path: str, *args: Any, **options: Any) -> Any:
            try:
                return operation(self, path, *args, **options)
            except SparkGraphError:
                raise
            except Exception as error:
                kind = MissingFile if isinstance(error, FileNotFoundError) else StorageError
                raise kind(f"Cannot {verb} {path}: {first_line(error)}") from error

        return cast(Operation, reported)

    return decorate


def exclusively(create: Callable[[], object], status: Callable[[Exception], int | None]) -> bool:
    """Whether a conditional write won. ``status`` finds the HTTP status behind an error.

    S3 answers 412 to the loser. To writes that overlap it may answer 409, which means try again.
    """
    for tries in count(1):
        try:
            create()
            break
        except Exception as error:
            if isinstance(error, FileExistsError) or status(error) == 412:
                return False
            if status(error) != 409 or tries == _CONFLICT_TRIES:
                raise
        time.sleep(random.uniform(0, 0.05 * 2**tries))
    return True


def first_line(error: Exception) -> str:
    """What an error says, without the Java stack trace that it may carry."""
    if isinstance(error, PythonException):  # Its first line says only that a worker failed.
        return root_cause(error)
    java = getattr(error, "java_exception", None)
    text = java.toString() if java is not None else getattr(error, "strerror", None) or str(error)
    return str(text).strip().partition("\n")[0] or type(error).__name__


class FileSystem(ABC):
    """One file system. Every method but :meth:`qualify` takes and gives qualified paths."""

    #: Whether :meth:`rename` exists here. Object stores have none.
    atomic_rename: bool
    #: Whether a new file's directory can be seen, with the time of its making, before the file.
    directories_come_first = False

    @abstractmethod
    def qualify(self, path: str) -> str:
        """The absolute form of a path or pattern, which means the same to Spark's tasks."""

    @abstractmethod
    def status(self, path: str) -> Entry | None:
        """What lies at a path, if anything."""

    @abstractmethod
    def children(self, path: str) -> list[Entry]:
        """A directory's entries, hidden ones too, in any order. Anything else has none."""

    @abstractmethod
    def read(self, path: str, limit: int | None = None, offset: int = 0) -> bytes:
        """A file's bytes from ``offset`` on, at most ``limit`` of them. Raises ``MissingFile``."""

    @abstractmethod
    def write(self, path: str, data: bytes = b"") -> None:
        """Create or replace a small file, and create the directories above it."""

    @abstractmethod
    def create(self, path: str, data: bytes = b"") -> bool:
        """Like :meth:`write`, but give False if the file exists. Of racing callers one wins."""

    @abstractmethod
    def make_directory(self, path: str, permissions: int | None = None) -> None:
        """Create a directory and those above it. Only the last gets ``permissions``."""

    @abstractmethod
    def permissions(self, path: str) -> int | None:
        """The permission bits of an existing path, or None where there are none."""

    @abstractmethod
    def is_writable(self, path: str) -> bool:
        """False if it is known that this user cannot change what an existing directory holds."""

    @abstractmethod
    def rename(self, path: str, target: str) -> bool:
        """Move a file or directory in one step.

        Gives False, and changes nothing, if it is missing, if the target exists, or if the
        target's parent is missing.
        """

    def transfer(self, path: str, target: str) -> None:
        """Move a file where there is no atomic rename: the target appears whole, then it goes.

        The target's directory must exist. Raises ``MissingFile`` if another process moved it.
        """
        raise StorageError(f"Cannot move {path}: its file system cannot copy files.")

    @abstractmethod
    def delete(self, path: str) -> None:
        """Remove a file, or a directory with all that it holds, if it exists."""

    @abstractmethod
    def delete_if_empty(self, path: str) -> None:
        """Remove a directory if it exists and holds nothing."""

    @abstractmethod
    def protected_directories(self) -> dict[str, str]:
        """The directories that must never be an output, such as home, by their description."""

    def delete_file(self, path: str) -> None:
        """Like :meth:`delete`, for what is known to be no directory, and with fewer requests."""
        self.delete(path)

    def delete_emptied(self, directories: Iterable[str], top: str) -> None:
        """Remove the empty ones among some directories and those above them, below ``top``."""
        above = {each for directory in directories for each in paths.lineage(directory)}
        for level in paths.deepest_first(above - set(paths.lineage(top))):
            in_parallel(self.delete_if_empty, level)

    def check_commits(self) -> None:  # noqa: B027
        """Raise if the way in which this storage is reached would make a commit unsafe."""

    def resolve(self, path: str) -> str:
        """The path with its symbolic links followed."""
        return path

    def is_mount_point(self, path: str) -> bool:
        """Whether another file system begins at this path, which then cannot be renamed."""
        return False

    def exists(self, path: str) -> bool:
        return self.status(path) is not None

    def names(self, path: str) -> list[str]:
        """The names of a directory's entries."""
        return [entry.name for entry in self.children(path)]

    def make_private_directory(self, path: str) -> None:
        """Create a directory that only this user can enter, where the storage has permissions."""
        self.make_directory(path, PRIVATE)

    def walk(self, path: str) -> list[Entry]:
        """Every file below a directory, hidden ones too, in order of path."""
        below = [self.walk(e.path) if e.is_directory else [e] for e in self.children(path)]
        return sorted((file for files in below for file in files), key=lambda file: file.path)

    def glob(self, pattern: str) -> list[Entry]:
        """What a pattern matches, in order of path: ``*``, ``?``, ``[a-z]``, ``{a,b}``, ``\\``."""
        found = {e.path: e for each in paths.alternatives(pattern) for e in self._expand(each)}
        return [found[path] for path in sorted(found)]

    def _expand(self, pattern: str) -> list[Entry]:
        above, last = paths.parent(pattern), paths.name(pattern)
        if not paths.is_glob(paths.split(pattern)[2]):
            return list(filter(None, [self.status(pattern)]))
        directories = [entry.path for entry in self._expand(above) if entry.is_directory]
        if not paths.is_glob(last):
            return list(filter(None, (self.status(paths.join(d, last)) for d in directories)))
        return [e for d in directories for e in self.children(d) if paths.matches(last, e.name)]


class PortableFileSystem(FileSystem):
    """A file system that needs no JVM, and so works in tasks too."""

    @abstractmethod
    def output(self, path: str) -> IO[bytes]:
        """Like :meth:`write`, for a file of any size: a stream, which the caller closes."""
