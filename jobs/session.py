"""The Spark session that a command runs in."""

from __future__ import annotations

import logging
import os
import re
import shutil
import signal
import sys
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import pyspark
from pyspark.sql import SparkSession

from sparkgraph.diagnostics.deadline import in_background
from sparkgraph.errors import SparkGraphError
from sparkgraph.session import jvm
from sparkgraph.session.machine import machine_memory

#: How long a Spark Connect server is given to end the session.
STOP_SECONDS = 3.0

_LOG4J = """
rootLogger.level = warn
rootLogger.appenderRef.console.ref = console
appender.console.type = Console
appender.console.name = console
appender.console.target = SYSTEM_ERR
appender.console.layout.type = PatternLayout
appender.console.layout.pattern = %d{HH:mm:ss} %p %c{1}: %m%n
logger.native.name = org.apache.hadoop.util.NativeCodeLoader
logger.native.level = error
"""

# These say that a job waits for resources or has lost an executor, and print no stack trace.
_SCHEDULER_LOGS = (
    "org.apache.spark.scheduler.TaskSchedulerImpl",
    "org.apache.spark.scheduler.cluster",
)


@contextmanager
def session(name: str, *, catalog: bool, debug: bool) -> Iterator[SparkSession]:
    """The running session, left as it is; or a new one, stopped at the end.

    ``catalog`` asks for Hive's metastore, since Spark's own catalog dies with the session.
    """
    if running := SparkSession.getActiveSession():
        yield running
        return
    on_interrupt = signal.getsignal(signal.SIGINT)
    with tempfile.TemporaryDirectory(prefix="sparkgraph-") as folder:
        spark = _start(name, catalog, Path(folder))
    with suppress(ValueError):  # Only the main thread has signals.
        # PySpark's handler calls the JVM on the connection that it interrupts, and breaks it.
        signal.signal(signal.SIGINT, on_interrupt)
    try:
        if not debug:
            _silence(spark)
        yield spark
    finally:
        _stop(spark)


def is_local(properties: str, masters: Sequence[str] = ()) -> bool:
    """Whether Spark runs in local mode, given the text of its properties and each ``--master``."""
    named = re.findall(r"^\s*spark\.master[\s=:]+(\S+)", properties, re.MULTILINE)
    return [os.environ.get("MASTER") or "local", *named, *masters][-1].startswith("local")


def local_environment(folder: Path) -> dict[str, str]:
    """Variables that fit a local Spark to this machine. Any setting of the user's beats them.

    The JVM gets half of the memory, as Python tasks need the rest. ``folder`` must last until
    the JVM has started.
    """
    if not (log4j := _conf_folder().absolute() / "log4j2.properties").exists():
        (log4j := folder / "log4j2.properties").write_text(_LOG4J)
    defaults = {
        "SPARK_DRIVER_MEMORY": f"{max(1024, machine_memory() >> 21)}m",
        "SPARK_LOCAL_IP": "127.0.0.1",
        "PYSPARK_PYTHON": sys.executable,
        "LOG4J_CONFIGURATION_FILE": log4j.as_uri(),
    }
    return {name: os.environ.get(name, value) for name, value in defaults.items()}


def _start(name: str, catalog: bool, folder: Path) -> SparkSession:
    if "SPARK_REMOTE" in os.environ:
        return SparkSession.builder.getOrCreate()
    if not hasattr(pyspark, "SparkContext"):
        raise SparkGraphError(
            "This PySpark is only a client of Spark Connect. Set SPARK_REMOTE to sc://HOST:PORT."
        )
    if "PYSPARK_GATEWAY_PORT" not in os.environ:  # Otherwise spark-submit has started the JVM.
        _require_java()
        if not _may_name_a_cluster():
            os.environ.update(local_environment(folder))
    pyspark.SparkContext._ensure_initialized()
    conf = pyspark.SparkConf()
    if conf.get("spark.app.name") in (None, "pyspark-shell", "sparkgraph_job.py"):
        conf.setAppName(f"sparkgraph {name}")
    if "PYSPARK_GATEWAY_PORT" not in os.environ:
        conf.setIfMissing("spark.ui.enabled", "false")
    conf.set("spark.ui.showConsoleProgress", "false")  # It would overwrite the run's own line.
    if catalog:
        conf.setIfMissing("spark.sql.catalogImplementation", "hive")
    return SparkSession.builder.config(conf=conf).getOrCreate()


def _stop(spark: SparkSession) -> None:
    if jvm.gateway(spark) is None:  # The client would try for minutes to reach a lost server.
        for step in (spark.stop, spark.client.close):
            in_background(step).join(STOP_SECONDS)
        return
    with suppress(Exception):  # A signal may have ended the JVM, and the outcome stands.
        spark.stop()


def _require_java() -> None:
    home = os.environ.get("JAVA_HOME")
    if not shutil.which(os.path.join(home, "bin", "java") if home else "java"):
        raise SparkGraphError(
            "Spark needs Java 17 or 21: install it (apt install openjdk-17-jre-headless, "
            "brew install openjdk@17), or point JAVA_HOME at it."
        )


def _conf_folder() -> Path:
    home = os.environ.get("SPARK_HOME") or Path(pyspark.__file__).parent
    return Path(os.environ.get("SPARK_CONF_DIR") or Path(home, "conf"))


def _may_name_a_cluster() -> bool:
    """Whether the user's settings may choose a master. Those of a store, say, leave Spark local."""
    if re.search("master|--properties-file", os.environ.get("PYSPARK_SUBMIT_ARGS", "")):
        return True
    file = _conf_folder() / "spark-defaults.conf"
    return not is_local(file.read_text(errors="replace") if file.exists() else "")


def _silence(spark: SparkSession) -> None:
    """Turn Spark's logs off. Its stack trace for each failed task would bury our one line."""
    warnings.filterwarnings("ignore", module="pyspark")
    logging.getLogger().addFilter(lambda record: "py4j" not in record.pathname)
    logging.getLogger("py4j").setLevel(logging.CRITICAL)  # Its own loggers bypass that filter.
    with suppress(ImportError):  # Spark 3.5 has no such logs.
        from pyspark.logger import PySparkLogger

        for name in ("DataFrameQueryContextLogger", "SQLQueryContextLogger"):
            PySparkLogger.getLogger(name).disabled = True
    if (java := jvm.gateway(spark)) is not None:
        spark.sparkContext.setLogLevel("OFF")
        log4j = java.org.apache.logging.log4j
        for name in _SCHEDULER_LOGS:
            log4j.core.config.Configurator.setLevel(name, log4j.Level.WARN)
