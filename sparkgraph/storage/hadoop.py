"""Hadoop's file systems, through the JVM of a classic session, with the cluster's credentials."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

from pyspark.sql import SparkSession

from sparkgraph.errors import StorageError
from sparkgraph.session import jvm
from sparkgraph.session.jvm import Py4JJavaError
from sparkgraph.storage import paths
from sparkgraph.storage.base import Entry, FileSystem, exclusively, first_line, reporting

_RENAMING_SCHEMES = ("hdfs", "viewfs", "webhdfs", "swebhdfs")
_AS_PYTHON = {
    "AccessControlException": PermissionError,
    "FileNotFoundException": FileNotFoundError,
    "ParentNotDirectoryException": FileNotFoundError,
    "FileAlreadyExistsException": FileExistsError,
    "AlreadyBeingCreatedException": FileExistsError,
    "PathIsNotEmptyDirectoryException": FileExistsError,
    "RemoteFileChangedException": FileExistsError,  # S3A's word for a lost conditional write.
}


@contextmanager
def _python_errors() -> Iterator[None]:
    """Raise the Java errors that are answers, not failures, as their Python counterparts."""
    try:
        yield
    except Py4JJavaError as error:
        java = error.java_exception
        name = java.getClass().getName()
        name = java.getClassName() if name.endswith(".RemoteException") else name
        if kind := _AS_PYTHON.get(name.rpartition(".")[2]):
            raise kind(first_line(error)) from None
        if "must both be directories" in first_line(error):  # A rename onto the other kind.
            raise FileExistsError(first_line(error)) from None
        raise


def _http_status(error: Exception) -> int | None:
    """The status that the AWS SDK quotes in its message."""
    match = re.search(r"Status Code: (\d+)", first_line(error))
    return int(match[1]) if match else None


def default_file_system(spark: SparkSession) -> str:
    """The URI that a classic session reads a path without a scheme against."""
    return str(jvm.hadoop_configuration(spark).get("fs.defaultFS", "file:///"))


class HadoopFileSystem(FileSystem):
    """The file system that holds ``path``. It works on the driver only."""

    def __init__(self, spark: SparkSession, path: str) -> None:
        self._jvm: Any = jvm.gateway(spark)
        self._path = self._jvm.org.apache.hadoop.fs.Path
        self._configuration = jvm.hadoop_configuration(spark)
        scheme, authority, _ = paths.split(path)
        try:
            root = self._path(paths.unsplit(scheme, authority, "/"))
            self._fs = root.getFileSystem(self._configuration)
        except Exception as error:
            failure = first_line(error)
            raise StorageError(
                f"Cannot open the file system of {path}: {failure}. {self._advice(failure)}"
            ) from error
        self.atomic_rename = self._fs.getUri().getScheme() in _RENAMING_SCHEMES

    def _advice(self, failure: str) -> str:
        if re.search('No FileSystem for scheme "s3|S3AFileSystem not found', failure):
            version = self._jvm.org.apache.hadoop.util.VersionInfo.getVersion()
            return (
                "Spark reaches S3 as s3a://BUCKET/PATH, and only with the setting "
                f"spark.jars.packages=org.apache.hadoop:hadoop-aws:{version}, or those jars."
            )
        return (
            "Check the scheme and the host, and that the store's Hadoop connector is on Spark's "
            "class path."
        )

    @reporting("understand the path")
    def qualify(self, path: str) -> str:
        rest = paths.split(path)[2]
        # Hadoop would take the text before a colon in a relative path for a scheme.
        rest = "/" + rest.lstrip("/") if rest.startswith("/") else f"./{rest}"
        return self._text(self._fs.makeQualified(self._path(rest)))

    def protected_directories(self) -> dict[str, str]:
        return {
            "the working directory": self._text(self._fs.getWorkingDirectory()),
            "the home directory": self._text(self._fs.getHomeDirectory()),
        }

    @staticmethod
    def _text(path: Any) -> str:
        return paths.unsplit(*paths.split(path.toString()))

    @staticmethod
    def _entry(path: str, status: Any) -> Entry:
        modified = status.getModificationTime() / 1000
        return Entry(path, status.getLen(), modified, status.isDirectory())

    @reporting("look at")
    def status(self, path: str) -> Entry | None:
        with suppress(FileNotFoundError), _python_errors():
            return self._entry(path, self._fs.getFileStatus(self._path(path)))
        return None

    @reporting("list")
    def children(self, path: str) -> list[Entry]:
        with suppress(FileNotFoundError), _python_errors():
            listed = self._fs.listStatus(self._path(path))
            entries = [self._entry(self._text(each.getPath()), each) for each in listed]
            return [entry for entry in entries if entry.path != path]  # A file lists itself.
        return []

    @reporting("list")
    def names(self, path: str) -> list[str]:
        # Calls into the JVM are slow, so the whole listing crosses as one string.
        with suppress(FileNotFoundError), _python_errors():
            statuses = self._fs.listStatus(self._path(path))
            # A store's own class of status is unknown to Py4J, which then cannot pass the array.
            plain = self._jvm.java.lang.reflect.Array.newInstance(self._status_class, len(statuses))
            self._jvm.java.lang.System.arraycopy(statuses, 0, plain, 0, len(plain))
            listed = self._jvm.org.apache.hadoop.fs.FileUtil.stat2Paths(plain)
            found = self._jvm.scala.Predef.genericWrapArray(listed).mkString("\0").split("\0")
            return [paths.name(each) for each in found if each and each != path]
        return []

    @functools.cached_property
    def _status_class(self) -> Any:
        return self._jvm.java.lang.Class.forName("org.apache.hadoop.fs.FileStatus")

    @reporting("list")
    def walk(self, path: str) -> list[Entry]:
        if self.atomic_rename:
            return super().walk(path)
        entries = []
        with suppress(FileNotFoundError), _python_errors():
            listing = self._fs.listFiles(self._path(path), True)  # A request for 1,000 files.
            while listing.hasNext():
                status = listing.next()
                entries.append(self._entry(self._text(status.getPath()), status))
        return sorted((e for e in entries if e.path != path), key=lambda entry: entry.path)

    @reporting("read")
    def read(self, path: str, limit: int | None = None, offset: int = 0) -> bytes:
        io = self._jvm.org.apache.commons.io
        with _python_errors():
            if offset and offset >= self._fs.getFileStatus(self._path(path)).getLen():
                return b""
            with closing(self._fs.open(self._path(path))) as stream:
                if offset:
                    stream.seek(offset)
                part = stream if limit is None else io.input.BoundedInputStream(stream, limit)
                return bytes(io.IOUtils.toByteArray(part))

    @reporting("write")
    def write(self, path: str, data: bytes = b"") -> None:
        with closing(self._fs.create(self._path(path), True)) as stream:
            stream.write(data)

    @reporting("create")
    def create(self, path: str, data: bytes = b"") -> bool:
        def write_if_absent() -> None:
            with _python_errors():
                builder = self._fs.createFile(self._path(path)).recursive().overwrite(False)
                # Without this option S3A looks first and writes later, and two racers can both win.
                builder.opt("fs.option.create.conditional.overwrite", "true")
                with closing(builder.build()) as stream:
                    stream.write(data)

        return exclusively(write_if_absent, _http_status)

    @reporting("create the directory")
    def make_directory(self, path: str, permissions: int | None = None) -> None:
        self._fs.mkdirs(self._path(path))
        if permissions is not None:
            bits = self._jvm.org.apache.hadoop.fs.permission.FsPermission(f"{permissions:04o}")
            self._fs.setPermission(self._path(path), bits)

    @reporting("look at")
    def permissions(self, path: str) -> int | None:
        if not self.atomic_rename:
            return None
        with _python_errors():
            return int(self._fs.getFileStatus(self._path(path)).getPermission().toShort())

    @reporting("look at")
    def is_writable(self, path: str) -> bool:
        action = self._jvm.org.apache.hadoop.fs.permission.FsAction.WRITE_EXECUTE
        try:
            with suppress(FileNotFoundError), _python_errors():
                self._fs.access(self._path(path), action)
        except PermissionError:
            return False
        return True

    @functools.cached_property
    def _context(self) -> Any:
        """FileSystem's rename nests a directory in an existing target. FileContext's refuses."""
        contexts = self._jvm.org.apache.hadoop.fs.FileContext
        return contexts.getFileContext(self._fs.getUri(), self._configuration)

    @reporting("rename")
    def rename(self, path: str, target: str) -> bool:
        option = self._jvm.java.lang.Class.forName("org.apache.hadoop.fs.Options$Rename")
        no_options = self._jvm.java.lang.reflect.Array.newInstance(option, 0)
        with suppress(FileNotFoundError, FileExistsError), _python_errors():
            self._context.rename(self._path(path), self._path(target), no_options)
            return True
        return False

    @reporting("move")
    def transfer(self, path: str, target: str) -> None:
        # Hadoop has no call to copy within a store, but that is how a store's connector renames.
        with suppress(FileNotFoundError, FileExistsError), _python_errors():
            if self._fs.rename(self._path(path), self._path(target)):
                return
        source, copy = self.status(path), self.status(target)
        if source is None:
            raise FileNotFoundError("it is gone")
        if copy is None or copy.size != source.size:
            raise OSError(f"the store would not move it to {target}")
        self.delete(path)  # An earlier move stopped half way.

    @reporting("delete")
    def delete(self, path: str) -> None:
        self._fs.delete(self._path(path), True)

    @reporting("delete")
    def delete_if_empty(self, path: str) -> None:
        with suppress(FileNotFoundError, FileExistsError), _python_errors():
            self._fs.delete(self._path(path), False)
