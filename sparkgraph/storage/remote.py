"""Remote storage without a JVM, through fsspec, with this process's credentials."""

from __future__ import annotations

import inspect
from contextlib import suppress
from datetime import datetime
from functools import partial
from typing import IO, Any, cast

from sparkgraph.errors import StorageError
from sparkgraph.storage import paths
from sparkgraph.storage.base import Entry, PortableFileSystem, exclusively, first_line, reporting
from sparkgraph.storage.parallel import in_parallel

try:
    import fsspec
except ImportError as error:
    raise StorageError(
        "Without a JVM, as under Spark Connect, remote storage is reached through fsspec, which is "
        "not installed. Install sparkgraph's extra 's3' or 'webhdfs', or the package for another "
        "store, such as gcsfs or adlfs."
    ) from error

_TIME_KEYS = ("LastModified", "last_modified", "mtime")
_DIRECTORY = {"type": "directory"}


def _http_status(error: Exception) -> int | None:
    """The status of the answer that s3fs turned into an error."""
    answer = getattr(error.__cause__, "response", None)
    return answer["ResponseMetadata"]["HTTPStatusCode"] if isinstance(answer, dict) else None


def _arguments_of_put(s3fs: Any) -> list[str]:
    return list(s3fs.s3.meta.service_model.operation_model("PutObject").input_shape.members)


class ObjectStore(PortableFileSystem):
    """A store that fsspec knows by its scheme. fsspec's own configuration applies."""

    atomic_rename = False

    def __init__(self, scheme: str, authority: str, protocol: str = "", **options: Any) -> None:
        self._scheme, self._authority = scheme, authority
        try:
            url = f"{protocol or scheme}://{authority}/"
            # Other processes write here too, so a remembered listing would be a wrong one.
            self._fs = fsspec.core.url_to_fs(url, use_listings_cache=False, **options)[0]
        except (ImportError, ValueError) as error:
            raise StorageError(
                f"Cannot reach {scheme}:// without a JVM, as under Spark Connect: "
                f"{first_line(error)}. Install the fsspec package for this store."
            ) from error

    def _key(self, path: str) -> str:
        return path

    def qualify(self, path: str) -> str:
        rest = paths.split(paths.normalized(path))[2]
        return paths.unsplit(self._scheme, self._authority, rest)

    def protected_directories(self) -> dict[str, str]:
        return {}

    @staticmethod
    def _entry(path: str, info: dict[str, Any]) -> Entry:
        time = next(filter(None, map(info.get, _TIME_KEYS)), info.get("modificationTime", 0) / 1000)
        modified = time.timestamp() if isinstance(time, datetime) else float(time)
        return Entry(path, info.get("size") or 0, modified, info["type"] == "directory")

    @reporting("look at")
    def status(self, path: str) -> Entry | None:
        with suppress(FileNotFoundError):
            return self._entry(path, self._fs.info(self._key(path)))
        return None

    @reporting("list")
    def children(self, path: str) -> list[Entry]:
        try:
            listed = self._fs.ls(self._key(path), detail=True)
        except FileNotFoundError:
            return []
        itself = self._fs._strip_protocol(self._key(path)).rstrip("/")
        named = {info["name"].rstrip("/"): info for info in listed}
        named.pop(itself, None)  # A file lists itself, and so does a directory's marker.
        return [self._entry(paths.join(path, paths.name(key)), i) for key, i in named.items()]

    @reporting("read")
    def read(self, path: str, limit: int | None = None, offset: int = 0) -> bytes:
        if limit is None and not offset:
            return bytes(self._fs.cat_file(self._key(path)))
        with self._fs.open(self._key(path), "rb", cache_type="none") as file:
            file.seek(offset)
            return bytes(file.read(-1 if limit is None else limit))

    @reporting("write")
    def write(self, path: str, data: bytes = b"") -> None:
        self._fs.pipe_file(self._key(path), data)

    @reporting("write")
    def output(self, path: str) -> IO[bytes]:
        return cast(IO[bytes], self._fs.open(self._key(path), "wb"))

    @reporting("create")
    def create(self, path: str, data: bytes = b"") -> bool:
        self.check_commits()
        write_if_absent = partial(self._fs.pipe_file, self._key(path), data, mode="create")
        return exclusively(write_if_absent, _http_status)

    def check_commits(self) -> None:
        # Both packages drop an argument that they do not know, and then write over the file.
        write = getattr(self._fs, "_pipe_file", self._fs.pipe_file)
        package = type(self._fs).__module__.partition(".")[0]
        if "mode" not in inspect.signature(write).parameters:
            outdated = package
        elif package == "s3fs" and "IfNoneMatch" not in _arguments_of_put(self._fs):
            outdated = "aiobotocore"
        else:
            return
        raise StorageError(
            f"The installed {outdated} cannot create a file only if it is absent, so two commits "
            f"to {self._scheme}:// could both win. Upgrade it: pip install --upgrade {outdated}."
        )

    def make_directory(self, path: str, permissions: int | None = None) -> None:
        """Directories come and go with their files."""

    def permissions(self, path: str) -> int | None:
        return None

    def is_writable(self, path: str) -> bool:
        return True

    def rename(self, path: str, target: str) -> bool:
        raise StorageError(f"Cannot rename {path}: {self._scheme}:// has no atomic rename.")

    @reporting("move")
    def transfer(self, path: str, target: str) -> None:
        size = self._fs.size(path)
        self._fs.cp_file(path, target)
        if self._fs.size(target) != size:  # Azure may answer before it has copied.
            raise OSError(f"its copy {target} is not complete yet")
        self.delete_file(path)

    def _below(self, path: str) -> list[Entry]:
        """All files and directories below a path, at a request for 1,000."""
        prefix = self._fs._strip_protocol(self._key(path)).rstrip("/") + "/"
        found = self._fs.find(self._key(path), withdirs=True, detail=True)
        return [
            self._entry(
                paths.join(path, name.rstrip("/")), info | _DIRECTORY if name[-1] == "/" else info
            )
            for key, info in found.items()
            if key.startswith(prefix) and (name := key.removeprefix(prefix))
        ]

    @reporting("list")
    def walk(self, path: str) -> list[Entry]:
        return sorted((e for e in self._below(path) if not e.is_directory), key=lambda e: e.path)

    @reporting("delete")
    def delete(self, path: str) -> None:
        # fsspec's recursive delete would take the path for a pattern.
        below = self._below(path)
        in_parallel(self.delete_file, [entry.path for entry in below if not entry.is_directory])
        for level in paths.deepest_first(entry.path for entry in below if entry.is_directory):
            in_parallel(self._delete_directory, level)
        self._delete_directory(path)

    @reporting("delete")
    def delete_file(self, path: str) -> None:
        with suppress(FileNotFoundError):
            self._fs.rm_file(path)

    def _delete_directory(self, path: str) -> None:
        self.delete_file(path)  # Some stores have real directories.
        self.delete_file(path + "/")  # Elsewhere Hadoop marks one with an empty object.

    def delete_if_empty(self, path: str) -> None:
        if (found := self.status(path)) and found.is_directory and not self.children(path):
            self._delete_directory(path)
