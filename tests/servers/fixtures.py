"""The servers as session fixtures. Each starts when a test first asks for it."""

import os

import fsspec
import pytest

from tests.servers import delta, standalone
from tests.servers import hdfs as hdfs_server
from tests.servers import s3 as s3_server

os.environ["AWS_EC2_METADATA_DISABLED"] = "true"


def pytest_addoption(parser):
    parser.addoption("--delta", action="store_true", help="run only the tests on Delta Lake")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """Delta Lake changes a session's catalog, so its tests and the others run apart."""
    if config.option.delta and not delta.ARTIFACT:
        raise pytest.UsageError(delta.ABSENT)
    items[:] = [t for t in items if bool(t.get_closest_marker("delta")) == config.option.delta]


def pytest_configure(config):
    config.addinivalue_line("markers", "delta: needs Delta Lake, and runs only with --delta")
    config.addinivalue_line("markers", "s3a: asks for the s3a fixture while it runs")


def spark_settings(tests):
    """What the session must be started with for these tests: Delta's or S3A's jars, or none."""
    if any(test.get_closest_marker("delta") for test in tests):
        return delta.settings()
    if not any("s3a" in test.fixturenames or test.get_closest_marker("s3a") for test in tests):
        return {}
    return {"spark.driver.extraClassPath": s3_server.class_path()}


@pytest.fixture(scope="session")
def hdfs(tmp_path_factory):
    """HDFS, reachable with and without a JVM, from child processes too."""
    with (
        hdfs_server.start(tmp_path_factory.mktemp("hdfs")) as server,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setenv("SPARKGRAPH_WEBHDFS", server.web_address)
        yield server


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    """S3, reachable through fsspec in this process."""
    with (
        s3_server.start(tmp_path_factory.mktemp("s3")) as server,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setitem(fsspec.config.conf, "s3", server.fsspec_options)
        yield server


@pytest.fixture(scope="session")
def s3a(s3, spark):
    """S3, reachable by Spark too."""
    for key, value in s3.hadoop_settings.items():
        spark.conf.set(key, value)
    return s3


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """A standalone Spark cluster. It holds memory, so it lasts only for a module."""
    with standalone.start(tmp_path_factory.mktemp("cluster")) as started:
        yield started
