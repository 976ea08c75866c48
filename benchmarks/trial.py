"""What a contender is handed for one run."""

import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd
from pyspark.sql import DataFrame, SparkSession


class OutOfTime(KeyboardInterrupt):
    """A timed run has reached its limit. Only an interrupt makes Py4J drop the call under way."""


@dataclass
class Trial:
    """``folder`` is empty and is removed afterwards. Figures put in ``notes`` are reported."""

    data: Any
    folder: Path
    cores: int
    session: Callable[[], SparkSession]
    limit: int = 0
    warming: bool = False
    notes: dict[str, float] = field(default_factory=dict)
    seconds: float | None = None

    @property
    def spark(self) -> SparkSession:
        """The contender's session, started on first use, during the warm-up."""
        return self.session()

    @contextmanager
    def timed(self) -> Iterator[None]:
        def interrupt(*_: object) -> None:
            raise OutOfTime

        signal.signal(signal.SIGALRM, interrupt)
        signal.alarm(self.limit)
        start = time.perf_counter()
        try:
            yield
        finally:
            self.seconds = time.perf_counter() - start
            signal.alarm(0)

    def stored(self, parquet: Path, *columns: str) -> DataFrame:
        """These columns (by default all) of a Parquet folder."""
        return self.spark.read.parquet(str(parquet)).select(*columns or "*")

    def cached(self, parquet: Path, *columns: str) -> DataFrame:
        """Likewise, already in Spark's cache."""
        frame = self.stored(parquet, *columns).cache()
        frame.count()
        return frame

    def time_result(self, compute: Callable[[], DataFrame | pd.DataFrame]) -> pd.DataFrame:
        """Time ``compute`` up to its result lying on disk as Parquet, and return that result."""
        path = str(self.folder / "result")
        with self.timed():
            result = compute()
            if isinstance(result, pd.DataFrame):
                result.to_parquet(path)
            else:
                result.write.parquet(path)
        return pd.read_parquet(path)
