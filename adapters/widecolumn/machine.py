"""What each machine that connects to a store must have for itself: packages, and files of keys."""

from __future__ import annotations

import importlib
import os
import socket
from collections.abc import Iterator
from typing import Any

import pyspark

from sparkgraph.errors import SparkGraphError, StorageError

_BUILDING = {
    "gssapi": " On Linux, pip compiles it: first install gcc and libkrb5-dev (or krb5-devel), or "
    "take conda-forge's python-gssapi."
}


def library(name: str, extra: str) -> Any:
    """Import an optional package, or say which of sparkgraph's extras has it."""
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        raise SparkGraphError(
            f"This store needs the package {error.name}, on the driver and on every executor. "
            f"Install it there; sparkgraph's extra '{extra}' lists all that it needs."
            + _BUILDING.get(name, "")
        ) from None


def here() -> str:
    """This machine and its part in the job, for a message."""
    return f"the {'executor' if pyspark.TaskContext.get() else 'driver'} on {socket.gethostname()}"


def _places(path: str) -> Iterator[str]:
    yield path
    if pyspark.TaskContext.get():
        yield pyspark.SparkFiles.get(os.path.basename(path))
        yield os.path.abspath(os.path.basename(path))  # YARN's place for what --files names.


def own_file(option: str, path: str) -> str:
    """A file at the driver's path or, in a task, the one of its name that Spark has shipped."""
    for candidate in _places(path):
        if os.path.isfile(candidate) and os.access(candidate, os.R_OK):
            return candidate
    raise StorageError(
        f"The {option} {path} is missing or unreadable for {here()}. Put it at that path on every "
        "machine, or ship it with spark-submit's --files."
    )
