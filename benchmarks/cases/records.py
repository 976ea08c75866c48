"""From records with three keys, and yesterday's ids, to today's."""

import time
from collections.abc import Callable
from functools import partial, reduce

import pandas as pd
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

import sparkgraph as sg
from benchmarks import people
from benchmarks.case import Case, Contender, Sizes, faster
from benchmarks.peers import graph_frames
from benchmarks.trial import Trial

#: Each takes the records and yesterday's ids, and says when it has the components.
Resolve = Callable[[DataFrame, DataFrame, Callable[[], None]], DataFrame]


def _run(resolve: Resolve, trial: Trial) -> pd.DataFrame:
    records, old = (trial.stored(trial.data / name) for name in ("records", "yesterday"))
    start = time.perf_counter()

    def has_components() -> None:
        trial.notes["seconds to components"] = round(time.perf_counter() - start, 1)

    answer = trial.time_result(lambda: resolve(records, old, has_components))
    return people.comparable(answer, trial.data)


def _ours(
    keys: Callable[[], list], records: DataFrame, old: DataFrame, has_components: Callable[[], None]
) -> DataFrame:
    with sg.link_records(records, keys=keys(), max_shared=people.MAX_SHARED) as graph:
        components = sg.connected_components(graph)
    has_components()
    return sg.stable_ids(components, old)


def _theirs(
    algorithm: str, records: DataFrame, old: DataFrame, has_components: Callable[[], None]
) -> DataFrame:
    """It is told the junk value, which saves it counting."""

    def pairs(key: str) -> DataFrame:
        values = records.where(F.col(key) != people.JUNK).select("id", key)
        joined = values.toDF("src", key).join(values.toDF("dst", key), key)
        return joined.where("src < dst").select("src", "dst")

    edges = reduce(DataFrame.union, map(pairs, people.KEYS)).localCheckpoint()
    found = graph_frames.frame(records.select("id"), edges).connectedComponents(
        algorithm, broadcastThreshold=-1, use_local_checkpoints=True
    )
    new = found.select("id", F.col("component").alias("new")).localCheckpoint()
    has_components()
    shared = new.join(old.toDF("id", "old"), "id").groupBy("new", "old")
    shared = shared.agg((-F.count("*")).alias("fewer"), F.min("id").alias("id"))
    offers = shared.groupBy("old").agg(F.min(F.struct("fewer", "id", "new")).alias("heir"))
    taken = offers.groupBy("heir.new").agg(F.min(F.struct("heir.fewer", "old")).old.alias("old"))
    label = F.coalesce("old", F.xxhash64("new")).alias("component")
    return new.join(taken, "new", "left").select("id", label)


def _peer(algorithm: str, variant: str | None = None) -> Contender:
    def run(trial: Trial) -> pd.DataFrame:
        trial.spark.sparkContext.setCheckpointDir(str(trial.folder / "checkpoints"))
        return _run(partial(_theirs, algorithm), trial)

    return graph_frames.running(run, people.customers, variant)


def _contender(name: str, keys: Callable[[], list] = lambda: list(people.KEYS)) -> Contender:
    return Contender(name, partial(_run, partial(_ours, keys)), people.customers)


CASES = [
    Case(
        "records",
        "{size:,} records with three keys, to stable ids",
        people.people,
        Sizes(full=10_000_000, quick=100_000, warm_up=200_000),
        [
            _contender("sparkgraph"),
            _contender("sparkgraph/lower-case", lambda: [F.lower(key) for key in people.KEYS]),
            _peer("randomized_contraction"),
            _peer("randomized_contraction", "more-partitions"),
            _peer("two_phase", "two_phase"),
        ],
        [faster("sparkgraph", "graphframes", 8)],
    )
]
