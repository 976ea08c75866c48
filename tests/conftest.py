import os
import sys
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import settings
from pyspark.sql import SparkSession

pytest.register_assert_rewrite("tests.servers.fixtures")

from tests.graphs import LocalGraph  # noqa: E402
from tests.servers import executors  # noqa: E402
from tests.servers.fixtures import spark_settings  # noqa: E402
from tests.servers.process import free_port  # noqa: E402
from tests.sessions import QUICK  # noqa: E402

pytest_plugins = ["tests.servers.fixtures", "tests.scheduling", "tests.modes"]

ROOT = Path(__file__).parent.parent

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

os.environ["PYSPARK_PYTHON"] = sys.executable
os.environ["PYTHONPATH"] = str(ROOT)
os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
# The tests' jobs are too short to repay the optimising compiler or a concurrent collector.
os.environ["SPARK_SUBMIT_OPTS"] = f"{executors.JVM_FLAGS} -XX:ReservedCodeCacheSize=256m"


@pytest.fixture(scope="session")
def spark(request, tmp_path_factory):
    """One session for the whole run. A failed task is tried again, so retries can be tested."""
    builder = (
        SparkSession.builder.config(map=QUICK)
        .config("spark.driver.memory", "3g")
        .config("spark.sql.shuffle.partitions", "4")
        .config("spark.sql.warehouse.dir", str(tmp_path_factory.mktemp("warehouse")))
        .config(map=spark_settings(request.session.items))
    )
    if request.config.option.connect:
        from pyspark.sql.connect.client import DefaultChannelBuilder

        # The client of a server that PySpark starts itself always dials the default port.
        port = free_port()
        DefaultChannelBuilder.default_port = staticmethod(lambda: port)
        builder = (
            builder.config("spark.connect.grpc.binding.address", "127.0.0.1")
            .config("spark.connect.grpc.binding.port", str(port))
            .remote("local[2,2]")
        )
        session = builder.getOrCreate()
    elif request.config.option.executors:
        variables = executors.local_cluster_variables(tmp_path_factory.mktemp("executors"))
        with mock.patch.dict(os.environ, variables):
            session = builder.config(map=executors.SETTINGS).getOrCreate()
        executors.wait_for_executors(session)
    else:
        session = builder.master("local[2,2]").getOrCreate()
    yield session
    session.stop()


@pytest.fixture(scope="session")
def public_data():
    """The public graphs with known answers, which are not part of the repository."""
    folder = Path(os.environ.get("SPARKGRAPH_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("set SPARKGRAPH_DATA to a folder that holds the public graphs")
    return folder


@pytest.fixture
def hub_edges(monkeypatch):
    """For each graph that the test runs in this process, how many edges are spread as a hub's."""
    counts, build = [], LocalGraph.supersteps

    def counting(graph, kernel):
        steps = build(graph, kernel)
        counts.append(graph.hub_edges)
        return steps

    monkeypatch.setattr(LocalGraph, "supersteps", counting)
    return counts


@pytest.fixture
def meets_a_hub(hub_edges):
    """Fails a test in which no graph that ran in this process had a hub."""
    yield
    assert any(hub_edges), "The test met no hub."
