"""The kinds of session that the tests can run in, and the fixtures that stand in for them."""

import sys
import weakref
from pathlib import Path

import pyarrow as pa
import pyspark
import pytest

from sparkgraph.engine.state.places import SCRATCH_VARIABLE, Places
from sparkgraph.session import local_frames
from sparkgraph.storage import local
from tests.servers.executors import wait_for_executors

#: Tests in these folders pass values through Spark's rows, unless they ask for ``by_reference``.
BY_VALUE = [Path(__file__).parent / name for name in ("engine", "programs", "algorithms")]

#: The only settings that Databricks' serverless sessions let a program read or change.
SERVERLESS_SETTINGS = {
    "spark.sql.ansi.enabled",
    "spark.sql.files.maxPartitionBytes",
    "spark.sql.legacy.timeParserPolicy",
    "spark.sql.session.timeZone",
    "spark.sql.shuffle.partitions",
}


def pytest_addoption(parser):
    add = parser.addoption
    add("--connect", action="store_true", help="use a Spark Connect server")
    add("--serverless", action="store_true", help="likewise, under Databricks serverless' rules")
    add("--old-client", action="store_true", help="likewise, with a client of the 3.5 line")
    add("--as-cluster", action="store_true", help="work as where tasks share no disk")
    add("--executors", action="store_true", help="use two real executors")


def pytest_configure(config):
    config.option.connect |= config.option.serverless or config.option.old_client
    config.addinivalue_line("markers", "classic: needs the JVM, and is skipped under Spark Connect")
    config.addinivalue_line("markers", "executors: also runs on real executors (--executors)")
    if config.option.executors and config.option.connect:
        raise pytest.UsageError("--executors needs a classic session, and not Spark Connect.")


def pytest_runtest_setup(item):
    if item.config.option.connect and item.get_closest_marker("classic"):
        pytest.skip("needs a classic session")


def share_no_disk(patch):
    patch.setattr(Places, "on_one_machine", False)
    patch.setattr(Places, "shared", None)


def _called_by_us():
    return sys._getframe(2).f_globals["__name__"].startswith("sparkgraph")


def refuse_what_serverless_does(patch):
    """The tests themselves, and PySpark, may still use any setting."""
    from pyspark.sql.connect.conf import RuntimeConf
    from pyspark.sql.connect.dataframe import DataFrame

    def refuse(*_, **__):
        raise RuntimeError("[NOT_SUPPORTED_WITH_SERVERLESS] This call is not supported.")

    def guarded(method):
        def call(self, key, *rest, **options):
            if _called_by_us() and key not in SERVERLESS_SETTINGS:
                raise RuntimeError(f"[CONFIG_NOT_AVAILABLE] Configuration {key} is not available.")
            return method(self, key, *rest, **options)

        return call

    for name in ("cache", "persist", "unpersist", "checkpoint", "localCheckpoint"):
        patch.setattr(DataFrame, name, refuse)
    for name in ("get", "set", "unset"):
        patch.setattr(RuntimeConf, name, guarded(getattr(RuntimeConf, name)))


def lack_what_an_old_client_does(patch):
    """Databricks Connect 15.4, with the further gaps of PySpark 3.5's client, against any server.

    The tests themselves may still pass Arrow tables, and index by a Column.
    """
    from pyspark.sql import connect
    from pyspark.sql.connect.client import SparkConnectClient
    from pyspark.sql.connect.column import Column
    from pyspark.sql.connect.dataframe import DataFrame
    from pyspark.sql.connect.session import SparkSession

    def refusing(kind, method):
        def call(self, first, *rest, **options):
            if isinstance(first, kind) and _called_by_us():
                raise TypeError(f"[UNSUPPORTED_DATA_TYPE] Unsupported DataType `{kind.__name__}`.")
            return method(self, first, *rest, **options)

        return call

    def to_arrow(self, method=DataFrame.toArrow):
        if _called_by_us():
            raise AttributeError("toArrow")
        return method(self)

    checkpoint = DataFrame.localCheckpoint
    patch.setattr(DataFrame, "localCheckpoint", lambda self, eager=True: checkpoint(self, eager))
    patch.setattr(DataFrame, "toArrow", to_arrow)
    patch.setattr(SparkSession, "createDataFrame", refusing(pa.Table, SparkSession.createDataFrame))
    for name in ("__getitem__", "getItem"):
        patch.setattr(Column, name, refusing(Column, getattr(Column, name)))
    # It asks for no details of an error, and so gets only the start of the message.
    patch.setattr(SparkConnectClient, "_fetch_enriched_error", lambda *_: None)
    patch.delattr(connect, "observation", raising=False)
    patch.setitem(sys.modules, "pyspark.sql.connect.observation", None)
    patch.setattr(pyspark, "__version__", "3.5.0")
    patch.setattr(local_frames, "_arrow_tables", weakref.WeakKeyDictionary())


def as_volume(patch, folder):
    """Have a folder count as a mounted object store, which has no atomic rename."""
    patch.setattr(local, "_MOUNTED_STORES", (*local._MOUNTED_STORES, f"{folder}/"))
    return folder


@pytest.fixture(scope="session", autouse=True)
def mode(request, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        if request.config.option.as_cluster:
            share_no_disk(patch)
        if request.config.option.old_client:
            lack_what_an_old_client_does(patch)
        if request.config.option.serverless:
            refuse_what_serverless_does(patch)
            volume = as_volume(patch, tmp_path_factory.mktemp("volume"))
            patch.setenv(SCRATCH_VARIABLE, str(volume / "scratch"))
        yield


@pytest.fixture(autouse=True)
def transport(request):
    """Sets how a test's tasks pass values by default. Real executors need no patch for that."""
    with pytest.MonkeyPatch.context() as patch:
        if not request.config.option.executors and set(BY_VALUE) & set(request.path.parents):
            share_no_disk(patch)
        yield patch


@pytest.fixture
def as_cluster(transport):
    """Values pass through Spark's rows, as on a cluster."""
    share_no_disk(transport)


@pytest.fixture
def by_reference(transport):
    """Values pass as files wherever all tasks share a directory, as they do in local mode."""
    transport.undo()


@pytest.fixture(params=["by_reference", "by_value"])
def either_transport(request):
    """Runs a test once with values in files, and once with them in Spark's rows."""
    request.getfixturevalue("as_cluster" if request.param == "by_value" else "by_reference")


@pytest.fixture(autouse=True)
def both_executors(request):
    """On real executors, a test starts with both, even if the one before it killed one."""
    if request.config.option.executors and "spark" in request.fixturenames:
        wait_for_executors(request.getfixturevalue("spark"))


@pytest.fixture
def real_executors(request):
    """For a test that makes sense only on real executors, such as one that kills them."""
    if not request.config.option.executors:
        pytest.skip("needs --executors")


@pytest.fixture
def under_connect(request):
    """For a test that makes sense only under Spark Connect."""
    if not request.config.option.connect:
        pytest.skip("needs Spark Connect")


@pytest.fixture
def old_client(under_connect, spark, monkeypatch):
    """The session's client lacks what Databricks Connect 15.4 does."""
    lack_what_an_old_client_does(monkeypatch)
