"""This machine's disk, through the operating system."""

from __future__ import annotations

import errno
import os
import shutil
import stat
import sys
import tempfile
from contextlib import suppress
from typing import IO

from sparkgraph.storage import paths
from sparkgraph.storage.base import Entry, PortableFileSystem, reporting

# Databricks mounts object stores here. They look like a disk, but copy when they rename, and
# Spark knows them by these bare paths, not as file: URIs.
_MOUNTED_STORES = ("/Volumes/", "/dbfs/")
_GONE = (FileNotFoundError, NotADirectoryError)
_LOST_RACE = (errno.ENOENT, errno.EEXIST, errno.ENOTEMPTY, errno.ENOTDIR, errno.EINVAL)
_TRIES = 5


def _absolute(path: str) -> str:
    return "/" + os.path.abspath(paths.split(path)[2]).lstrip("/")


def is_mounted_store(path: str) -> bool:
    """Whether a local path leads into an object store."""
    return _absolute(path).startswith(_MOUNTED_STORES) and sys.platform != "darwin"


class LocalFileSystem(PortableFileSystem):
    """Stands in for Hadoop's local file system too, whose rename may copy or replace."""

    directories_come_first = True

    def __init__(self, *, atomic_rename: bool = True) -> None:
        self.atomic_rename = atomic_rename

    def native(self, path: str) -> str:
        """A qualified path as the operating system spells it."""
        return paths.split(path)[2]

    def qualify(self, path: str) -> str:
        bare = is_mounted_store(path) and _absolute(path).startswith("/Volumes/")
        return _absolute(path) if bare else f"file://{_absolute(path)}"

    def resolve(self, path: str) -> str:
        return self.qualify(os.path.realpath(self.native(path)))

    def is_mount_point(self, path: str) -> bool:
        return os.path.ismount(self.native(path))

    def protected_directories(self) -> dict[str, str]:
        places = {
            "the working directory": os.getcwd(),
            "the home directory": os.path.expanduser("~"),
            "the temporary directory": tempfile.gettempdir(),
            "Python's installation": sys.prefix,
        }
        return {description: self.resolve(path) for description, path in places.items()}

    @reporting("look at")
    def status(self, path: str) -> Entry | None:
        try:
            found = os.stat(self.native(path))
        except _GONE:
            return None
        return Entry(path, found.st_size, found.st_mtime, stat.S_ISDIR(found.st_mode))

    @reporting("list")
    def names(self, path: str) -> list[str]:
        with suppress(*_GONE):
            return os.listdir(self.native(path))
        return []

    def children(self, path: str) -> list[Entry]:
        return list(filter(None, (self.status(paths.join(path, n)) for n in self.names(path))))

    @reporting("read")
    def read(self, path: str, limit: int | None = None, offset: int = 0) -> bytes:
        with open(self.native(path), "rb") as file:
            file.seek(offset)
            return file.read(limit)

    @reporting("write")
    def write(self, path: str, data: bytes = b"") -> None:
        with self.output(path) as file:
            file.write(data)

    @reporting("write")
    def output(self, path: str) -> IO[bytes]:
        self.make_directory(paths.parent(path))
        return open(self.native(path), "wb")

    @reporting("create")
    def create(self, path: str, data: bytes = b"") -> bool:
        self.make_directory(paths.parent(path))
        with suppress(FileExistsError), open(self.native(path), "xb") as file:
            file.write(data)
            return True
        return False

    @reporting("create the directory")
    def make_directory(self, path: str, permissions: int | None = None) -> None:
        for tries_left in reversed(range(_TRIES)):
            try:
                os.makedirs(self.native(path), permissions or 0o777, exist_ok=True)
                break
            except (FileNotFoundError, FileExistsError):  # Another process removed an empty parent.
                if not tries_left:
                    raise
        if permissions is not None and self.atomic_rename:
            os.chmod(self.native(path), permissions)

    @reporting("look at")
    def permissions(self, path: str) -> int | None:
        return stat.S_IMODE(os.stat(self.native(path)).st_mode) if self.atomic_rename else None

    def is_writable(self, path: str) -> bool:
        return os.access(self.native(path), os.W_OK | os.X_OK) or not self.exists(path)

    @reporting("rename")
    def rename(self, path: str, target: str) -> bool:
        if os.path.lexists(self.native(target)):
            return False
        try:
            os.rename(self.native(path), self.native(target))
        except OSError as error:
            if error.errno in _LOST_RACE:
                return False
            raise
        return True

    @reporting("move")
    def transfer(self, path: str, target: str) -> None:
        os.stat(self.native(path))  # A file that is gone must leave no new directory.
        self.make_directory(paths.parent(target))
        os.replace(self.native(path), self.native(target))

    @reporting("delete")
    def delete(self, path: str) -> None:
        native = self.native(path)
        if os.path.islink(native) or not os.path.isdir(native):
            with suppress(*_GONE):
                os.unlink(native)
            return
        for _ in range(_TRIES):  # Others may be deleting it too, or still writing into it.
            shutil.rmtree(native, ignore_errors=True)
            if not os.path.lexists(native):
                return
        with suppress(FileNotFoundError):
            shutil.rmtree(native)

    @reporting("delete")
    def delete_if_empty(self, path: str) -> None:
        try:
            os.rmdir(self.native(path))
        except OSError as error:
            if error.errno not in (errno.ENOENT, errno.EEXIST, errno.ENOTEMPTY):
                raise
