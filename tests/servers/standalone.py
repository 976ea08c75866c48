"""A real standalone Spark: a master and two workers of one core, whose Python lacks the package."""

import json
import os
import sysconfig
import urllib.request
import venv
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import pyspark

from tests.servers.process import HOST, QUICK_JVM, free_port, running, twice_if_need_be

WORKERS = 2
SPARK_HOME = Path(pyspark.__file__).parent


@dataclass(frozen=True)
class Cluster:
    master: str
    python: Path

    @property
    def variables(self):
        """The environment of a machine that submits to it. None stands for unset."""
        return {
            "SPARK_HOME": SPARK_HOME,
            "SPARK_LOCAL_IP": HOST,
            "SPARK_SUBMIT_OPTS": " ".join(QUICK_JVM),
            "PYSPARK_PYTHON": self.python,
            "PYSPARK_DRIVER_PYTHON": None,
            "PYTHONPATH": None,
        }

    @property
    def settings(self):
        """Small executors, and no task before both are there."""
        return {
            "spark.master": self.master,
            "spark.cores.max": WORKERS,
            "spark.executor.memory": "600m",
            "spark.executor.extraJavaOptions": " ".join(QUICK_JVM),
            "spark.scheduler.minRegisteredResourcesRatio": 1,
            "spark.scheduler.maxRegisteredResourcesWaitingTime": "300s",
            "spark.ui.enabled": "false",
        }


def python_without_the_package(folder):
    """An interpreter with all of this one's libraries but sparkgraph and the optional fsspec."""
    venv.create(folder, symlinks=True)
    (libraries,) = folder.glob("lib/python*/site-packages")
    for entry in Path(sysconfig.get_path("purelib")).iterdir():
        if "sparkgraph" not in entry.name and "fsspec" not in entry.name:
            (libraries / entry.name).symlink_to(entry)
    return folder / "bin" / "python"


def start(folder):
    return twice_if_need_be(_start, folder)


@contextmanager
def _start(folder):
    port, web_port = free_port(), free_port()
    cluster = Cluster(f"spark://{HOST}:{port}", python_without_the_package(folder / "python"))
    variables = {k: v for k, v in os.environ.items() if "SPARK" not in k} | cluster.variables
    environment = {k: str(v) for k, v in variables.items() if v is not None} | {
        "SPARK_DAEMON_MEMORY": "200m",
        "SPARK_DAEMON_JAVA_OPTS": " ".join([*QUICK_JVM, "-Dspark.master.rest.enabled=false"]),
        "SPARK_LOCAL_DIRS": str(folder),
    }

    def daemon(name, kind, ready, *arguments):
        command = [SPARK_HOME / "bin" / "spark-class", f"org.apache.spark.deploy.{kind}"]
        command += ["--host", HOST, *map(str, arguments)]
        return running(command, folder, ready, name=name, environment=environment)

    def has_workers(count):
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(f"http://{HOST}:{web_port}/json/", timeout=10) as answer:
            return json.load(answer)["aliveworkers"] == count

    with ExitStack() as stack:
        ports = "--port", port, "--webui-port", web_port
        stack.enter_context(daemon("master", "master.Master", lambda: has_workers(0), *ports))
        for count in range(1, WORKERS + 1):
            name, size = f"worker-{count}", ("--cores", 1, "--memory", "1g")
            own = "--webui-port", free_port(), "--work-dir", folder / name, cluster.master
            stack.enter_context(
                daemon(name, "worker.Worker", lambda n=count: has_workers(n), *size, *own)
            )
        yield cluster
