"""Finds the files that an input's paths stand for."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from pyspark.errors import PySparkException, PythonException
from pyspark.sql import SparkSession

from sparkgraph.errors import ArgumentError, InputError
from sparkgraph.io.inputs import InputFormat
from sparkgraph.io.listing import contents, matches
from sparkgraph.session.failures import last_cause, root_cause, surfacing
from sparkgraph.session.jvm import Py4JJavaError
from sparkgraph.storage import FileSystem, paths
from sparkgraph.storage.databricks import VOLUME_FORM, ClientDisk

Paths = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]

_listed: ContextVar[list[InputFile] | None] = ContextVar("listed", default=None)


@dataclass(frozen=True)
class InputFile:
    """A file to read.

    ``directory`` is the one that was named, with the number of files that lie there, committed or
    not.
    """

    system: FileSystem
    path: str
    size: int
    directory: tuple[str, int] | None = None
    modified: float = 0

    def __str__(self) -> str:
        return self.path.removeprefix("file://")

    @property
    def partitions(self) -> list[str]:
        """The keys of the ``key=value`` directories between the one that was named and the file."""
        below = self.path.removeprefix(self.directory[0]) if self.directory else ""
        return [name.partition("=")[0] for name in below.split("/")[:-1] if name]


class FileInput(InputFormat):
    """A format that reads a file, a directory or a glob, or a list of them."""

    def __init__(self, path: Paths) -> None:
        self.paths = as_locations(path)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(repr, self.paths))})"

    def __str__(self) -> str:
        return ", ".join(self.paths[:3]) + " and more" * (len(self.paths) > 3)


def as_locations(path: Paths) -> tuple[str, ...]:
    """One path or several, as text."""
    several: Sequence[Any] = path if isinstance(path, list | tuple) else [path]
    if not several or not all(isinstance(each, str | os.PathLike) for each in several):
        raise ArgumentError(f"path is {path!r}. Give a path, or a list of at least one.")
    return tuple(map(os.fspath, several))


def list_files(spark: SparkSession, locations: Sequence[str]) -> list[InputFile]:
    """The committed files at some paths, globs and directories, each once, without empty ones."""
    found: dict[str, InputFile] = {}
    for location in locations:
        system, matched = matches(spark, location)
        for entry in matched:
            entries, count = contents(spark, system, entry.path) if entry.is_directory else ([], 0)
            directory = (entry.path, count) if entry.is_directory else None
            for each in entries if entry.is_directory else [entry]:
                if each.size:
                    file = InputFile(system, each.path, each.size, directory, each.modified)
                    found.setdefault(each.path, file)
    if (listed := _listed.get()) is not None:
        listed += found.values()
    return list(found.values())


@contextmanager
def recording() -> Iterator[list[InputFile]]:
    """Gives a list that collects what :func:`list_files` finds meanwhile, in this thread."""
    files: list[InputFile] = []
    token = _listed.set(files)
    try:
        yield files
    finally:
        _listed.reset(token)


def refuse_partitions(files: list[InputFile]) -> None:
    """Refuse text in ``key=value`` directories, since the key's column might be an id."""
    if file := next((each for each in files if each.partitions), None):
        raise InputError(
            f"{file} lies in a directory that holds its column {file.partitions[0]!r}. Only "
            "CsvInput, JsonInput, ParquetInput and OrcInput read that. To do without it, use a "
            "pattern."
        )


def spark_paths(files: Sequence[InputFile]) -> list[str]:
    """Patterns for just these files: whole directories if possible, which Spark lists faster."""
    groups = defaultdict(list)
    for file in files:
        if isinstance(file.system, ClientDisk):
            raise InputError(
                f"Cannot read {file}: {file.system.reason}. Copy it to a volume, {VOLUME_FORM}."
            )
        groups[file.directory].append(file.path)
    return [
        paths.escape_glob(path)
        for directory, members in groups.items()
        for path in ([directory[0]] if directory and directory[1] == len(members) else members)
    ]


def base_path(files: Sequence[InputFile]) -> dict[str, str]:
    """The reader's option that keeps partitions' columns, if files must be named one by one."""
    roots = {file.directory[0] for file in files if file.directory and file.partitions}
    patterns = spark_paths(files)
    apart = [root for root in roots if paths.escape_glob(root) not in patterns]
    return {"basepath": min(apart)} if apart else {}


@contextmanager
def reading(what: object) -> Iterator[None]:
    """A context that turns a failed Spark read into an ``InputError`` with its first cause."""
    try:
        with surfacing():
            yield
    except (Py4JJavaError, PySparkException) as error:
        text = str(error)
        summary = text.replace("\n: ", " ", 1).strip().partition("\n")[0]
        summary = root_cause(error) if isinstance(error, PythonException) else summary
        file = re.search(r"while reading file (\S+?)\.?\s", text)
        place = f"{what} ({file[1]})" if file else what
        raise InputError(f"Cannot read {place}: {last_cause(text) or summary}") from error
