"""Writing: what a commit adds to a plain Spark write of the same rows."""

from pyspark.sql import functions as F

import sparkgraph as sg
from benchmarks.case import Case, Contender, Sizes, within
from sparkgraph.adapters.tabular import ParquetOutput
from sparkgraph.adapters.text import IdWithValue

FILES = 8
SCHEMA = "id long, rank double"


def overwriting(save, source, **options):
    """Times ``save(rows, path)`` over an older result, and reads the new one back."""

    def run(trial):
        spark, path = trial.spark, str(trial.folder / "ranks")
        rows = spark.range(trial.data, numPartitions=FILES).withColumn(
            "rank", 1 / (F.col("id") + 1)
        )
        save(rows.limit(10), path)
        with trial.timed():
            save(rows, path)
        written = spark.read.load(path, source, SCHEMA, **options)
        return tuple(written.agg(F.count("*"), F.bit_xor(F.xxhash64("id", "rank"))).first())

    return run


def case(name, title, output, source, **options):
    def committed(rows, path):
        sg.write(rows, output(path), mode="overwrite")

    def plain(rows, path):
        rows.write.save(path, source, "overwrite", **options)

    return Case(
        name,
        f"Overwrite a result with {{size}} vertices, as {title}",
        data=int,
        sizes=Sizes(full=5_000_000, quick=200_000, warm_up=1_000_000),
        contenders=[
            Contender("sparkgraph", overwriting(committed, source, **options)),
            Contender("spark", overwriting(plain, source, **options)),
        ],
        targets=[within("sparkgraph", "spark", 1.1, or_seconds=1)],
    )


CASES = [
    case("commit-parquet", "Parquet", ParquetOutput, "parquet"),
    case("commit-text", "text", IdWithValue, "csv", sep="\t"),
]
