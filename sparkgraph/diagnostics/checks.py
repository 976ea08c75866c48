"""Tries out what a graph job needs, in the user's own session and storage."""

from __future__ import annotations

import os
import re
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from pyspark.sql import DataFrame, SparkSession

from sparkgraph.adapters.tabular import ParquetInput, ParquetOutput
from sparkgraph.algorithms.components.connected_components import connected_components
from sparkgraph.diagnostics import executors, machine, memory
from sparkgraph.diagnostics.deadline import run_all
from sparkgraph.diagnostics.directories import Directories
from sparkgraph.diagnostics.redaction import redact, secrets_in
from sparkgraph.diagnostics.report import Check, Report
from sparkgraph.engine.state.places import SCRATCH_VARIABLE, Places
from sparkgraph.engine.state.store import Store
from sparkgraph.errors import ArgumentError, SparkGraphError
from sparkgraph.graph import Graph
from sparkgraph.io.inputs import InputContext
from sparkgraph.io.write import write
from sparkgraph.session import jvm, probe, python_memory
from sparkgraph.session.failures import root_cause
from sparkgraph.settings import Settings
from sparkgraph.storage.databricks import RUNTIME_VARIABLE

_MANAGERS = {
    "local": "local mode",
    "spark": "a standalone cluster",
    "yarn": "YARN",
    "k8s": "Kubernetes",
}
_SHARED = (
    "a directory that this process and the executors can all write to: on Databricks, a volume"
)
_SET_SCRATCH = f"Set {SCRATCH_VARIABLE}, or Settings(scratch=), to {_SHARED}."
_SAME_PYTHON = (
    "Executors need the driver's minor version of Python. Name it in PYSPARK_PYTHON, or under "
    "Spark Connect run this process on the server's."
)
#: What to do if a check raises.
_REMEDIES = {
    "session": "Check the address and the credentials, or start a new session.",
    "executors": _SAME_PYTHON,
    "memory": "See to the check of the executors first.",
    "cache": "See to the check of the session first.",
    "graph": f"See to any finding on the executors or the cache. A scratch path must be {_SHARED}.",
    "commit": f"Name as the location {_SHARED}.",
}
_LATE = (
    "Check that the server and the storage can be reached, and in Spark's UI that there are "
    "executors with free cores. If they are starting or busy, raise the timeout."
)


def doctor(
    spark: SparkSession,
    location: str | os.PathLike[str] | None = None,
    *,
    scratch: str | os.PathLike[str] | None = None,
    timeout: float = 45,
) -> Report:
    """Try a small graph job, a commit and a read, and report versions, memory and what to set.

    A check that fails does not stop the others. Files are written only in new, hidden directories,
    which are removed again. The report holds no password, token or key.

    Args:
        spark: The session to try.
        location: A directory where results are to go. The default is ``scratch``, and without
            that a temporary directory: ``/tmp`` of a cluster's default file system.
        scratch: As in :class:`Settings`, with the same default.
        timeout: The seconds after which unfinished checks fail, and their jobs are cancelled.

    Returns:
        A report to print, or to show in a notebook. It is true if no check failed. Its ``checks``
        has for each name a ``status`` (``"ok"``, ``"warning"`` or ``"failed"``), a ``detail`` and
        a ``remedy``.
    """
    if not hasattr(type(spark), "createDataFrame"):
        raise ArgumentError(f"spark must be a SparkSession, not {type(spark).__name__}.")
    check_arguments(location, scratch, timeout)
    started, driver = time.monotonic(), machine.versions()
    scratch = os.fspath(scratch or os.environ.get(SCRATCH_VARIABLE, ""))
    location = os.fspath(location or scratch)
    directories, secrets = Directories(spark), secrets_in({"at": location, "in": scratch})
    work: dict[str, Callable[[], Check]] = {
        "session": partial(_session, spark, secrets),
        "executors": lambda: executors.check_executors(driver, probe.ask(spark, machine.versions)),
        "memory": lambda: memory.check_memory(python_memory.room_of(spark, may_probe=True)),
        "cache": partial(_cache, spark, scratch),
        "graph": partial(_graph, spark, directories, scratch),
        "commit": partial(_commit, spark, directories, location),
    }
    outcomes = run_all(spark, work, timeout, directories.remove)
    checks = {"driver": executors.check_driver(driver)}
    for name in work:
        found = outcomes.get(name, Check("failed", f"No answer within {timeout:g} s.", _LATE))
        if isinstance(found, Exception):
            found = Check("failed", root_cause(found), _REMEDIES[name])
        checks[name] = found
    if left := ", ".join(list(directories.made)):
        checks["cleanup"] = Check("failed", f"Still there: {left}", "Delete it if it stays.")
    shown = {name: _fit_to_show(check, set(secrets)) for name, check in checks.items()}
    return Report(shown, time.monotonic() - started)


def check_arguments(location: object, scratch: object, timeout: object) -> None:
    for name, path in (("location", location), ("scratch", scratch)):
        if path is not None and not (isinstance(path, str | os.PathLike) and str(path).strip()):
            raise ArgumentError(f"{name} must be the path of a directory, or be left out.")
    if not (isinstance(timeout, int | float) and timeout > 0):
        raise ArgumentError(f"timeout must be more than 0 seconds, not {timeout!r}.")


def _session(spark: SparkSession, secrets: set[str]) -> Check:
    """Describe the session, and add its secrets to ``secrets``, as any error may quote them."""
    classic = jvm.gateway(spark) is not None
    with suppress(Exception):  # Some platforms list no settings.
        secrets |= secrets_in({"token": "" if classic else spark.client.token or ""})
        secrets |= secrets_in(jvm.settings(spark))
    place = _MANAGERS.get(re.split(r"[:\[]", jvm.setting(spark, "spark.master"))[0], "a cluster")
    if python_memory.is_serverless():
        place = "Databricks serverless compute"
    elif runtime := os.environ.get(RUNTIME_VARIABLE):
        place = f"Databricks Runtime {runtime}"
    return Check(
        "ok", f"{'Classic' if classic else 'Spark Connect'}, {place}, Spark {spark.version}"
    )


def _cache(spark: SparkSession, scratch: str) -> Check:
    files = f" State is kept in {scratch}." if scratch else ""
    try:
        with Store(Places(spark)).scope() as store:
            store.keep(spark.range(1), measured=True)
    except Exception as error:
        detail = f"This session cannot cache or checkpoint: {root_cause(error).rstrip('.')}.{files}"
        return Check("ok", detail) if scratch else Check("warning", detail, _SET_SCRATCH)
    twice = jvm.gateway(spark) is not None or jvm.takes_storage_level(spark.range(1))
    if twice or scratch or jvm.is_local(spark):
        return Check("ok", f"This session can cache and checkpoint.{files}")
    detail = "This session can cache, but stores a result only once: it goes with a lost executor."
    return Check("warning", detail, _SET_SCRATCH)


def _graph(spark: SparkSession, directories: Directories, scratch: str) -> Check:
    own = directories.create(scratch) if scratch else None
    settings = Settings(scratch=own, progress=False)
    with Graph.from_edges(_edges(spark, 6), settings=settings) as graph:
        found = sorted(map(tuple, connected_components(graph).collect()))
    _expect(found, [(id, id % 2) for id in range(8)])
    return Check("ok", "Python tasks found the connected components of a small graph.")


def _commit(spark: SparkSession, directories: Directories, location: str) -> Check:
    if not location:
        here = f"file://{Path(tempfile.gettempdir()).as_posix()}"
        location = here if jvm.is_local(spark) else "/tmp"
    directory = directories.create(location)
    output = f"{directory}/edges"
    for count in (2, 4):
        write(_edges(spark, count), ParquetOutput(output), mode="overwrite")
    rows = ParquetInput(output).load(InputContext(spark, "edges")).frame.collect()
    _expect(sorted(map(tuple, rows)), [(id, id + 2) for id in range(4)])
    return Check("ok", f"Wrote, replaced and read a result in {directory.rpartition('/')[0]}")


def _edges(spark: SparkSession, count: int) -> DataFrame:
    """A path through the even ids, and one through the odd ones."""
    return spark.range(0, count, 1, 2).selectExpr("id AS src", "id + 2 AS dst")


def _expect(found: object, expected: object) -> None:
    if found != expected:
        raise SparkGraphError(f"The rows are {found}, and should be {expected}.")


def _fit_to_show(check: Check, secrets: set[str]) -> Check:
    """The check without secrets, and without control characters that could steer a terminal."""
    detail = re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", redact(check.detail, secrets))
    return Check(check.status, detail, check.remedy)
