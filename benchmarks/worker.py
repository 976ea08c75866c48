"""The process in which one contender runs: ``python -m benchmarks.worker FOLDER``."""

import gc
import os
import pickle
import sys
import tempfile
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from pyspark.sql import SparkSession
from pyspark.util import _parse_memory

from benchmarks.case import Measurement
from benchmarks.cases import all_cases
from benchmarks.trial import OutOfTime, Trial
from sparkgraph.session import jvm
from tests.servers.executors import local_cluster_variables

DRIVER_MEMORY = "2g"
REGISTERING_SECONDS = 120
WARM_UPS = 2


@dataclass(frozen=True)
class Order:
    case: str
    contender: str
    warm_up: Any
    data: Any
    repeats: int
    budget: float
    limit: int
    mode: str
    cores: int
    memory: str


def work(order: Order, folder: Path) -> tuple[Measurement, Any]:
    """The times, and the last run's answer."""
    (contender,) = (c for c in all_cases()[order.case].contenders if c.name == order.contender)

    @cache
    def session() -> SparkSession:
        return start_session(order.mode, order.cores, order.memory, contender.config(), folder)

    def once(data: Any, warming: bool) -> tuple[Trial, Any]:
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            trial = Trial(data, Path(scratch), order.cores, session, order.limit, warming)
            answer = contender.run(trial)
        if trial.seconds is None:
            raise RuntimeError(f"{contender.name} timed nothing: use trial.timed()")
        _forget()
        return trial, answer

    measured = Measurement()
    try:
        for _ in range(WARM_UPS):
            measured.warm_up_seconds = round(once(order.warm_up, warming=True)[0].seconds, 3)
        while len(measured.seconds) < order.repeats and sum(measured.seconds) <= order.budget:
            trial, answer = once(order.data, warming=False)
            measured.seconds.append(round(trial.seconds, 3))
            measured.notes = trial.notes
    except OutOfTime:
        return replace(measured, seconds=[order.limit], stopped=True), None
    if spark := SparkSession.getActiveSession():
        spark.stop()
    return measured, answer


def start_session(
    mode: str, cores: int, memory: str, config: Mapping[str, str], folder: Path
) -> SparkSession:
    """``mode`` is "local", "connect", or "executors": one for each core. They share ``memory``."""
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
    share = _parse_memory(memory) // cores
    settings |= {"spark.driver.memory": DRIVER_MEMORY, "spark.executor.memory": f"{share}m"}
    master = f"local-cluster[{cores},1,{share}]"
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
