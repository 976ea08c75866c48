"""Writing: what a commit adds to a plain Spark write of the same rows."""

import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from pyspark.sql import functions as F

import sparkgraph as sg
from benchmarks.case import Case, Contender, Sizes, within
from sparkgraph.adapters.tabular import ParquetOutput
from sparkgraph.adapters.text import IdWithValue
from tests.servers import s3

S3_LATENCY_SECONDS = 0.02
SCHEMA = "id long, rank double"


@contextmanager
def on_disk(trial):
    yield str(trial.folder / "ranks")


@contextmanager
def on_s3(trial):
    """moto, behind a gateway that delays each request as a network would."""
    with (
        tempfile.TemporaryDirectory() as folder,
        s3.start(Path(folder)) as server,
        s3.gateway(server) as gateway,
    ):
        gateway.rule = lambda request: time.sleep(S3_LATENCY_SECONDS)
        for key, value in gateway.s3.hadoop_settings.items():
            trial.spark.conf.set(key, value)
        yield f"{server.folder()}/ranks"
        trial.spark._jvm.org.apache.hadoop.fs.FileSystem.closeAll()


def overwriting(save, place, files, source, **options):
    """Times ``save(rows, path)`` over an older result, and reads the new one back."""

    def run(trial):
        spark = trial.spark
        rank = 1 / (F.col("id") + 1)
        rows = spark.range(trial.data, numPartitions=files).withColumn("rank", rank)
        with place(trial) as path:
            save(rows.where("id % 1000 = 0"), path)
            with trial.timed():
                save(rows, path)
            written = spark.read.load(path, source, SCHEMA, **options)
            return tuple(written.agg(F.count("*"), F.bit_xor(F.xxhash64("id", "rank"))).first())

    return run


def case(name, title, output, source, place=on_disk, files=8, config=dict, **options):
    def committed(rows, path):
        sg.write(rows, output(path), mode="overwrite")

    def plain(rows, path):
        rows.write.save(path, source, "overwrite", **options)

    return Case(
        name,
        f"Overwrite a result of {{size:,}} rows as {title}",
        data=int,
        sizes=Sizes(full=5_000_000, quick=200_000, warm_up=1_000_000),
        contenders=[
            Contender(side, overwriting(save, place, files, source, **options), config=config)
            for side, save in [("sparkgraph", committed), ("spark", plain)]
        ],
        targets=[within("sparkgraph", "spark", 1.1, or_seconds=1)],
        kind="io",
    )


CASES = [
    case("commit-parquet", "Parquet", ParquetOutput, "parquet"),
    case("commit-text", "text", IdWithValue, "csv", sep="\t"),
    case(
        "commit-s3",
        "32 Parquet files on S3",
        ParquetOutput,
        "parquet",
        on_s3,
        32,
        lambda: {"spark.driver.extraClassPath": s3.class_path()},
    ),
]
