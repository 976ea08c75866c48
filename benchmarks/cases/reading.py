"""Reading: a text edge list against Spark's CSV reader, and what the two initializers save."""

from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv, parquet
from pyspark.sql import functions as F

from benchmarks.cache import cached_folder
from benchmarks.case import Case, Contender, Measurement, Sizes, Target, faster, within
from benchmarks.graphs import rmat
from sparkgraph import io
from sparkgraph.adapters.text import EdgeList

EDGES_PER_SPLIT = 100
SOURCES_PER_FILE = 10_000


def summary(edges):
    """Consumes both ends of every edge."""
    return tuple(edges.agg(F.count("*"), F.sum("src"), F.sum("dst")).collect()[0])


def edge_list(scale):
    def fill(folder):
        edges = parquet.read_table(rmat(scale), columns=["src", "dst"])
        options = csv.WriteOptions(include_header=False, delimiter="\t")
        csv.write_csv(edges, folder / "edges.tsv", options)

    return cached_folder(f"edge-list-{scale}", fill) / "edges.tsv"


def our_edge_list(trial):
    """Finding the layout and the types, and checking every line, are all timed."""
    spark = trial.spark
    with trial.timed():
        return summary(io.read_edges(spark, EdgeList(trial.data)))


def spark_csv(trial):
    spark = trial.spark
    with trial.timed():
        return summary(spark.read.csv(str(trial.data), "src long, dst long", sep="\t"))


class SmallSplits(io.EdgeInputFormat):
    schema = "src long, dst long"

    def __init__(self, count):
        self.count = count

    def get_splits(self, hint):
        return [io.InputSplit(n, 16 * EDGES_PER_SPLIT) for n in range(self.count)]

    def create_edge_reader(self, split):
        return ((split.value, target) for target in range(EDGES_PER_SPLIT))


class TaskPerSplit(io.InputInitializer):
    def initialize(self):
        splits = self.context.input_format.get_splits(1)
        return [io.InputDataInformationEvent(*pair) for pair in enumerate(splits)]


def small_splits(arrange):
    def run(trial):
        spark = trial.spark
        with trial.timed():
            return summary(io.read_edges(spark, arrange(SmallSplits(trial.data))))

    return run


def files_by_source(count):
    def fill(folder):
        random = np.random.default_rng(1)
        for n in range(count):
            src = np.arange(n * SOURCES_PER_FILE, (n + 1) * SOURCES_PER_FILE).repeat(16)
            dst = random.integers(0, count * SOURCES_PER_FILE, len(src))
            parquet.write_table(pa.table({"src": src, "dst": dst}), folder / f"{n}.parquet")

    return cached_folder(f"edges-by-source-{count}", fill)


class FilesBySource(io.EdgeInputFormat):
    """Leaves a mark for each file that a task opens."""

    schema = "src long, dst long"

    def __init__(self, folder: Path, marks: Path):
        self.folder, self.marks = folder, marks

    def get_splits(self, hint):
        for path in sorted(self.folder.iterdir()):
            first = int(path.stem) * SOURCES_PER_FILE
            yield io.InputSplit(path, path.stat().st_size, first, first + SOURCES_PER_FILE - 1)

    def create_edge_reader(self, split):
        (self.marks / split.value.name).touch()
        return parquet.read_table(split.value)


def out_edges(choose):
    """The edges out of 2,000 vertices, which lie in two files."""

    def run(trial):
        spark, source = trial.spark, FilesBySource(trial.data, trial.folder)
        vertices = spark.range(SOURCES_PER_FILE - 1000, SOURCES_PER_FILE + 1000)
        with trial.timed():
            answer = summary(choose(spark, source, vertices))
        trial.notes["splits read"] = len(list(trial.folder.iterdir()))
        return answer

    return run


def pruned(spark, source, vertices):
    return io.read_edges(spark, io.Pruned(source, vertices))


def joined(spark, source, vertices):
    return io.read_edges(spark, source).join(vertices.toDF("src"), "src", "semi")


def reads_two_splits(ours: Measurement, peer: Measurement) -> tuple[str, bool]:
    read, everything = ours.notes["splits read"], peer.notes["splits read"]
    return f"{read:g} of {everything:g}, {peer.median / ours.median:.2f} times as fast", read == 2


CASES = [
    Case(
        "edge-list",
        "Read R-MAT {size} from a text edge list",
        data=edge_list,
        sizes=Sizes(full=20, quick=16, warm_up=16),
        contenders=[Contender("sparkgraph", our_edge_list), Contender("spark", spark_csv)],
        targets=[within("sparkgraph", "spark", 1.3)],
        kind="io",
    ),
    Case(
        "grouping",
        "Read {size} small splits",
        data=int,
        sizes=Sizes(full=10_000, quick=200, warm_up=20),
        contenders=[
            Contender("sparkgraph", small_splits(lambda source: source)),
            Contender("ungrouped", small_splits(lambda s: io.Initialized(s, TaskPerSplit))),
        ],
        targets=[faster("sparkgraph", "ungrouped", 10)],
    ),
    Case(
        "pruning",
        "Read some vertices' edges from {size} files",
        data=files_by_source,
        sizes=Sizes(full=200, quick=20, warm_up=4),
        contenders=[
            Contender("sparkgraph", out_edges(pruned)),
            Contender("join", out_edges(joined)),
        ],
        targets=[
            Target(
                "only the 2 splits with those edges are read",
                ["sparkgraph", "join"],
                reads_two_splits,
            )
        ],
    ),
]
