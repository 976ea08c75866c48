"""Databricks' paths, each of which has one spelling for Spark and another for Python.

========== ======================= ==================
Place      Spark's, and qualified  Python's
========== ======================= ==================
A volume   ``/Volumes/c/s/v/x``    the same
DBFS       ``dbfs:///x``           ``/dbfs/x``
Workspace  ``file:///Workspace/x`` ``/Workspace/x``
========== ======================= ==================
"""

from __future__ import annotations

import functools
import os
import re
import sys

from pyspark.sql import SparkSession

from sparkgraph.errors import ArgumentError
from sparkgraph.session import jvm
from sparkgraph.storage import paths
from sparkgraph.storage.hadoop import default_file_system
from sparkgraph.storage.local import LocalFileSystem

RUNTIME_VARIABLE = "DATABRICKS_RUNTIME_VERSION"
VOLUMES_MOUNT, DBFS_MOUNT = "/Volumes", "/dbfs"

VOLUME_FORM = "/Volumes/CATALOG/SCHEMA/VOLUME/NAME"
OUTSIDE = "this process runs outside Databricks, and has none of its mounts"
NO_VOLUME = "this process sees no such volume, so check its name and your privileges on it"
NO_DBFS = "DBFS is not mounted for this process, which reaches Databricks' files only in volumes"

_WORKSPACE_HOST = re.compile(r"databricks\.(?:com|net|us|mil|azure\.\w+)$")
_VOLUME_DEPTH = 4  # /Volumes/CATALOG/SCHEMA/VOLUME


def stated_default(spark: SparkSession | None) -> str:
    """The session's default file system, or "" if it does not say."""
    if spark is None:
        return ""
    if jvm.gateway(spark) is not None:
        return default_file_system(spark)
    return jvm.setting(spark, "spark.hadoop.fs.defaultFS")


def is_in_use(spark: SparkSession | None) -> bool:
    """Whether the session runs on Databricks, or without a session, whether this process does."""
    if (default := paths.split(stated_default(spark))[0]) in ("dbfs", "file"):
        return default == "dbfs"
    if RUNTIME_VARIABLE in os.environ:
        return True
    if spark is None or jvm.gateway(spark) is not None:
        return False
    # Serverless compute answers for hardly any setting, so go by the client.
    host = getattr(spark.client, "host", "")
    return "databricks.connect" in sys.modules or _WORKSPACE_HOST.search(host) is not None


def is_inside(spark: SparkSession | None) -> bool:
    """Whether Databricks' mounts can be this process's. A laptop may have a /Volumes of its own."""
    return spark is None or jvm.gateway(spark) is not None or RUNTIME_VARIABLE in os.environ


def spark_spelling(spark: SparkSession | None, path: str) -> str:
    """The one spelling of a path that Spark understands in every kind of session."""
    scheme, authority, rest = paths.split(path)
    if scheme == "dbfs" and authority:
        raise ArgumentError(f"{path} names the host {authority!r}. Write dbfs:/{authority}{rest}.")
    if scheme not in ("", "file", "dbfs") or authority not in ("", "localhost"):
        return path
    if not scheme and re.match(r"(?i)(dbfs|file):|Volumes/", path):
        meant = re.sub(r"^(\w{4}:)?", r"\1/", path)
        raise ArgumentError(f"{path} lacks a slash. Write {meant}.")
    place = paths.normalized(rest)
    if scheme != "dbfs" and rest.startswith("/"):
        if paths.contains("/dbfs", place):
            scheme, place = "dbfs", paths.normalized(place.removeprefix("/dbfs"))
        elif paths.contains("/Workspace", place):
            scheme = "file"
    if re.match(r"(?i)/volumes?(/|$)", place):
        return _in_volume(path, place)
    if not scheme and paths.split(stated_default(spark))[0] not in ("", "dbfs"):
        return path
    return paths.unsplit(scheme or "dbfs", "", place)


def _in_volume(path: str, place: str) -> str:
    if not is_volume(place):  # Databricks reserves these misspellings.
        meant = paths.join("/Volumes", *place.split("/")[2:])
        raise ArgumentError(f"{path} is no volume's path. Write {meant}.")
    if place.count("/") < _VOLUME_DEPTH:
        raise ArgumentError(f"{path} stops short of a volume. Write {VOLUME_FORM}.")
    return place


def is_volume(path: str) -> bool:
    """Whether a path in Spark's spelling lies in a volume."""
    return paths.contains("/Volumes", path)


def is_workspace(path: str) -> bool:
    """Whether a path in Spark's spelling lies among the workspace's files."""
    return paths.contains("file:///Workspace", path)


class Mount(LocalFileSystem):
    """A store that Spark knows as ``root``, and the operating system as ``folder``."""

    def __init__(self, root: str, folder: str) -> None:
        super().__init__(atomic_rename=False)
        self._root, self._folder = root, folder

    def native(self, path: str) -> str:
        return paths.join(self._folder, path.removeprefix(self._root).lstrip("/"))

    def qualify(self, path: str) -> str:
        return paths.normalized(path)

    def resolve(self, path: str) -> str:
        return path

    def is_mount_point(self, path: str) -> bool:
        return is_volume(path) and path.count("/") <= _VOLUME_DEPTH

    def protected_directories(self) -> dict[str, str]:
        return {}


class ClientDisk(LocalFileSystem):
    """The disk of a Spark Connect client of Databricks."""

    reason = "it lies on this process's own disk, which Spark on Databricks cannot reach"


def mount_of(path: str) -> Mount | None:
    """The mount that holds a path in Spark's spelling, if this machine has it."""
    if is_volume(path):
        # Where the volume is missing, Python could make a directory of that name on the disk.
        mount, volume = Mount("/Volumes", VOLUMES_MOUNT), path.split("/")[: _VOLUME_DEPTH + 1]
        return mount if os.path.isdir(mount.native("/".join(volume))) else None
    if path.startswith("dbfs:") and _is_mounted(DBFS_MOUNT):
        return Mount("dbfs:///", DBFS_MOUNT)
    return None


@functools.cache
def _is_mounted(folder: str) -> bool:
    """A plain directory of that name is on this machine's disk, and a mount may refuse all use."""
    try:
        os.listdir(folder)
    except OSError:
        return False
    return os.path.ismount(os.path.realpath(folder))
