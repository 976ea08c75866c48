"""Checks on a real Hive metastore and on Delta Lake: ``python -m tests.outputs.catalogs hive``.

Each needs a session of its own. Each ends by killing the whole driver in the middle of a write.
"""

import multiprocessing
import os
import signal
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pyspark
import pytest
from pyspark.sql import DataFrameWriter, DataFrameWriterV2, SparkSession

import sparkgraph as sg
from sparkgraph.adapters.tabular import ParquetInput, ParquetOutput, TableInput, TableOutput
from sparkgraph.errors import InputError, OutputError
from sparkgraph.io import read_edges
from tests.conftest import QUICK
from tests.outputs.frames import failing, ids
from tests.outputs.jobs import at_step
from tests.outputs.killer import die
from tests.servers import delta as delta_lake


def table_ids(spark, name):
    exists = spark.catalog.tableExists(name)
    return sorted(row.id for row in spark.table(name).collect()) if exists else None


def check_creation(spark, output):
    with pytest.raises(OutputError, match="no 2"):
        sg.write(failing(ids(spark, 1, 2)), output)
    assert not spark.catalog.tableExists(output.name)
    assert sg.write(ids(spark, 7), output)
    with pytest.raises(OutputError, match="already exists"):
        sg.write(ids(spark, 1), output)
    assert not sg.write(ids(spark, 1), output, mode="ignore")


def check_table_without_transactions(spark, format):
    name = f"default.t{uuid.uuid4().hex}"
    check_creation(spark, TableOutput(name, format=format))
    for mode in ("overwrite", "append"):
        with pytest.raises(OutputError, match=f"its format, {format}, has no transactions"):
            sg.write(ids(spark, 1), TableOutput(name), mode=mode)
    assert table_ids(spark, name) == [7]
    assert not spark.sql("SHOW TABLES LIKE 'sparkgraph*'").collect()
    sg.write(ids(spark, 1), TableOutput(name, atomic=False), mode="overwrite")
    sg.write(ids(spark, 2), TableOutput(name, atomic=False), mode="append")
    assert table_ids(spark, name) == [1, 2]


def is_killed_after(step, write):
    """Write in a fork that dies after one call to the catalog. The JVM lives on, as a server's."""

    def doomed():
        calls = ("sql", "saveAsTable", "append", "overwrite")
        kinds = (SparkSession, DataFrameWriter, DataFrameWriterV2)
        # A new thread gets a connection of its own to the JVM.
        with at_step(step, die, calls, after=True, kinds=kinds), ThreadPoolExecutor(1) as pool:
            pool.submit(write).result()

    writer = multiprocessing.get_context("fork").Process(target=doomed)
    writer.start()
    writer.join()
    assert writer.exitcode in (0, -signal.SIGKILL)
    return writer.exitcode != 0


def after_each_kill(spark, output, mode):
    """What the table ``output(step)`` holds after a writer of that step's number was killed."""
    for step in count():
        rows, table = ids(spark, step), output(step)
        if not is_killed_after(step, lambda r=rows, t=table: sg.write(r, t, mode=mode)):
            return
        yield table_ids(spark, table.name)


def check_input(spark, table, format):
    """The table's edges are 007>7, 7>8 and 9>9, with a year each, from ``caller`` to ``callee``."""
    source = TableInput(table, src="Caller", dst="callee")
    with sg.read_graph(spark, edges=source) as graph:
        edges = sorted(map(tuple, graph.edges.collect()))
        assert edges == [("007", "7", 2025), ("7", "8", 2026), ("9", "9", 2026)]
        sg.write(sg.connected_components(graph), TableOutput("groups", format=format))
    groups = sg.io.read_vertices(spark, TableInput("groups"))
    assert dict(groups.collect()) == {"007": "007", "7": "007", "8": "007", "9": "9"}


def die_while_writing(spark, output, mode):
    """The first task writes the id 98, and the second kills the driver with its JVM."""
    group = os.getpgrp()

    def kill(batches):
        if pyspark.TaskContext.get().partitionId() == 1:
            os.killpg(group, signal.SIGKILL)
        yield from batches

    sg.write(spark.range(98, 100, 1, 2).mapInArrow(kill, "id long"), output, mode=mode)


def session(settings):
    settings = {**QUICK, "spark.sql.shuffle.partitions": "1", **settings}
    return SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()


CALLS = "VALUES ('007', '7', 2025), ('7', '8', 2026), ('9', '9', 2026)"


def hive():
    spark = session(
        {"spark.sql.catalogImplementation": "hive", "hive.exec.dynamic.partition.mode": "nonstrict"}
    )
    check_table_without_transactions(spark, "hive")
    outcomes = after_each_kill(spark, lambda n: TableOutput(f"t{n}", format="hive"), "error")
    assert list(outcomes) == [None, [1], [2]]  # Staged; renamed; cleaned up.
    assert sg.write(ids(spark, 5), TableOutput("t0", format="hive"))
    assert table_ids(spark, "t0") == [5]

    spark.sql("CREATE DATABASE sales")
    spark.sql(
        "CREATE TABLE sales.calls (caller VARCHAR(9), callee STRING) PARTITIONED BY (year INT) "
        "ROW FORMAT DELIMITED FIELDS TERMINATED BY '|' STORED AS TEXTFILE"
    )
    spark.sql(f"INSERT INTO sales.calls {CALLS}")
    check_input(spark, "sales.calls", "hive")
    for format in ("hive", "parquet"):
        output = TableOutput(f"sales.{format}", format=format, partition_by="caller")
        sg.write(spark.table("sales.calls").select("year", "caller"), output)
        assert sorted(spark.table(output.name).collect()) == [
            (2025, "007"),
            (2026, "7"),
            (2026, "9"),
        ]
    die_while_writing(spark, TableOutput("killed", format="hive"), "error")


def delta():
    spark = session(delta_lake.settings())
    output = TableOutput("ranks", format="delta")
    check_creation(spark, output)
    with pytest.raises(OutputError, match="no 2"):
        sg.write(failing(ids(spark, 1, 2)), output, mode="overwrite")
    sg.write(ids(spark, 1), output, mode="append")
    sg.write(spark.table("ranks").selectExpr("id + 10 AS id"), output, mode="overwrite")
    outcomes = list(after_each_kill(spark, lambda _: output, "overwrite"))
    assert outcomes == [[11, 17], [11, 17], [2]], outcomes  # Checked; checked again; committed.
    with pytest.raises(OutputError, match="is a Delta table"):
        sg.write(ids(spark, 1), ParquetOutput("spark-warehouse/ranks"), mode="overwrite")

    columns = f"SELECT * FROM {CALLS}, ('8', '9', 1999) AS t(caller, callee, year)"
    spark.sql(f"CREATE TABLE calls USING delta PARTITIONED BY (year) AS {columns}")
    spark.sql("DELETE FROM calls WHERE year = 1999")
    with pytest.raises(InputError, match="rows that were deleted"):
        read_edges(spark, ParquetInput("spark-warehouse/calls"))
    check_input(spark, f"delta.`{os.getcwd()}/spark-warehouse/calls`", "delta")
    die_while_writing(spark, output, "overwrite")


if __name__ == "__main__":
    globals()[sys.argv[1]]()
