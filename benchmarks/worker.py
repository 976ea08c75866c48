"""The process in which one contender runs: ``python -m benchmarks.worker FOLDER``."""

import gc
import os
import pickle
import sys
import tempfile
import time
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from pyspark.sql import SparkSession

from benchmarks.case import Measurement
from benchmarks.cases import all_cases
from benchmarks.trial import OutOfTime, Trial
from sparkgraph.session import jvm
from tests.servers.executors import local_cluster_variables

EXECUTOR_MB, DRIVER_MB = 4096, 2048
REGISTERING_SECONDS = 120


@dataclass(frozen=True)
class Order:
    case: str
    contender: str
    warm_up: Any
    data: Any
    repeats: int
    budget: float
    limit: int
    cores: int
    memory: str


def work(order: Order, folder: Path) -> tuple[Measurement, Any]:
    """The times, and the last run's answer."""
    (contender,) = (c for c in all_cases()[order.case].contenders if c.name == order.contender)

    @cache
    def session() -> SparkSession:
        return start_session(contender.mode, order.cores, order.memory, contender.config(), folder)

    seconds = []
    for data in [order.warm_up] + [order.data] * order.repeats:
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            trial = Trial(data, Path(scratch), order.cores, session, order.limit, not seconds)
            try:
                answer = contender.run(trial)
            except OutOfTime:
                return Measurement([order.limit], stopped=True), None
        if trial.seconds is None:
            raise RuntimeError(f"{contender.name} timed nothing: use trial.timed()")
        seconds.append(trial.seconds)
        if sum(seconds[1:]) > order.budget:
            break
        _forget()
    if spark := SparkSession.getActiveSession():
        spark.stop()
    return Measurement(seconds[1:], notes=trial.notes), answer


def start_session(
    mode: str, cores: int, memory: str, config: Mapping[str, str], folder: Path
) -> SparkSession:
    settings = {
        **config,
        "spark.driver.memory": memory,
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    builder, master = SparkSession.builder, f"local[{cores}]"
    if mode == "connect":
        settings["spark.connect.grpc.binding.address"] = "127.0.0.1"
        return builder.config(map=settings).remote(master).getOrCreate()
    if mode == "local":
        return builder.config(map=settings).master(master).getOrCreate()
    os.environ.update(local_cluster_variables(folder))
    # The executors get the driver's tuning.
    settings |= {key.replace("driver", "executor"): value for key, value in settings.items()}
    settings |= {"spark.driver.memory": f"{DRIVER_MB}m", "spark.executor.memory": f"{EXECUTOR_MB}m"}
    master = f"local-cluster[{cores},1,{EXECUTOR_MB}]"
    spark = builder.config(map=settings).master(master).getOrCreate()
    _await_executors(spark, cores)
    return spark


def _await_executors(spark: SparkSession, count: int) -> None:
    deadline = time.monotonic() + REGISTERING_SECONDS
    while spark._jsc.sc().getExecutorMemoryStatus().size() <= count:  # The driver is among them.
        if time.monotonic() > deadline:
            raise RuntimeError(f"{count} executors did not register in {REGISTERING_SECONDS} s")
        time.sleep(0.1)


def _forget() -> None:
    """Free what a run left behind, so that the next can neither use it nor be crowded by it."""
    gc.collect()
    if spark := SparkSession.getActiveSession():
        spark.catalog.clearCache()
    if spark and jvm.gateway(spark) is not None:
        for rdd in spark.sparkContext._jsc.getPersistentRDDs().values():
            rdd.unpersist(True)
        spark._jvm.System.gc()


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    outcome = work(pickle.loads((folder / "order").read_bytes()), folder)
    (folder / "outcome").write_bytes(pickle.dumps(outcome))
