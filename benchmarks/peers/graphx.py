"""GraphX, which ships inside PySpark, as does the Scala compiler that builds its side."""

import hashlib
import subprocess
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd
import pyspark
from pyspark.sql import DataFrame

from benchmarks.cache import cached_folder
from benchmarks.case import Contender
from benchmarks.trial import Trial

SOURCE = Path(__file__).with_name("GraphXPeer.scala")


@dataclass(frozen=True)
class Tuning:
    partitions_per_core: int = 1
    strategy: str = ""
    kryo: bool = True
    collector: str = "Parallel"

    def config(self) -> dict[str, str]:
        serializer = "KryoSerializer" if self.kryo else "JavaSerializer"
        return {
            "spark.driver.extraClassPath": str(_classes()),
            "spark.driver.extraJavaOptions": f"-XX:+Use{self.collector}GC",
            "spark.serializer": f"org.apache.spark.serializer.{serializer}",
        }


BEST = Tuning()
VARIANTS = {
    "more-partitions": replace(BEST, partitions_per_core=4),
    "1d": replace(BEST, strategy="EdgePartition1D"),
    "2d": replace(BEST, strategy="EdgePartition2D"),
    "java-serializer": replace(BEST, kryo=False),
    "g1": replace(BEST, collector="G1"),
}


def contenders(
    call: Callable[[Any, Path], Any], columns: list[str], reference: Callable[[Path], pd.DataFrame]
) -> list[Contender]:
    """GraphX at its best, then its variants. ``call`` takes a ``GraphXPeer`` and the graph."""

    def tuned(name: str, tuning: Tuning) -> Contender:
        def run(trial: Trial) -> pd.DataFrame:
            edges = trial.cached(trial.data, *columns)
            partitions = tuning.partitions_per_core * trial.cores
            peer = trial.spark._jvm.GraphXPeer(edges._jdf, partitions, tuning.strategy)
            return trial.time_result(lambda: DataFrame(call(peer, trial.data), trial.spark))

        return Contender(name, run, reference, tuning.config, variant=tuning is not BEST)

    return [tuned("graphx", BEST), *(tuned(f"graphx/{n}", t) for n, t in VARIANTS.items())]


def _classes() -> Path:
    def compile_into(folder: Path) -> None:
        jars = Path(pyspark.__file__).parent / "jars" / "*"
        scalac = ["java", "-cp", jars, "scala.tools.nsc.Main", "-usejavacp"]
        subprocess.run([*scalac, "-d", folder, SOURCE], check=True)

    digest = hashlib.sha256(SOURCE.read_bytes()).hexdigest()[:12]
    return cached_folder(f"graphx-{pyspark.__version__}-{digest}", compile_into)
