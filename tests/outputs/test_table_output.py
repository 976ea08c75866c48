"""Catalog tables. The checks on Hive and Delta are in ``catalogs.py``, and run in a child."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from pyarrow import parquet

from sparkgraph.adapters.tabular import ParquetOutput, TableOutput
from sparkgraph.errors import ArgumentError, OutputError
from sparkgraph.io import check_outputs
from sparkgraph.io.write import write
from tests.outputs.catalogs import check_table_without_transactions, table_ids
from tests.outputs.frames import ids
from tests.outputs.killer import run_until_killed
from tests.servers import delta


@pytest.mark.connect
def test_a_parquet_table(spark):
    check_table_without_transactions(spark, "parquet")


def test_of_two_jobs_that_create_a_table_one_wins(spark):
    def create(values):
        with suppress(OutputError):
            return write(ids(spark, *values), TableOutput("contested")) and values

    with ThreadPoolExecutor(2) as pool:
        winners = list(filter(None, pool.map(create, [[1, 2], [3, 4]])))
    assert winners == [table_ids(spark, "contested")]


def test_columns_are_matched_by_name(spark):
    output = TableOutput("by_name", atomic=False)
    write(spark.sql("SELECT 1 AS id, 2 AS Provider"), output)
    write(spark.sql("SELECT 4 AS provider, 3 AS id"), output, mode="append")
    assert sorted(spark.table("by_name").collect()) == [(1, 2), (3, 4)]
    with pytest.raises(OutputError, match="Make them agree"):
        write(spark.sql("SELECT 1 AS id, 2 AS other"), output, mode="append")


@pytest.mark.connect
def test_refusals(spark, tmp_path):
    spark.range(1).createOrReplaceTempView("just_a_view")
    for outputs, message in [
        ([TableOutput("nosuch.ranks")], "database of the table nosuch.ranks does not exist"),
        ([TableOutput("just_a_view")], "is a view"),
        ([TableOutput("a"), TableOutput("b", of="edges")], "cannot change in one commit"),
        ([ParquetOutput(tmp_path / "out"), TableOutput("a")], "cannot change in one commit"),
    ]:
        with pytest.raises(OutputError, match=message):
            check_outputs(spark, *outputs, mode="overwrite")
    with pytest.raises(ArgumentError, match="not a table's name"):
        TableOutput("a; DROP TABLE b")


@pytest.mark.slow
@pytest.mark.classic
def test_hive_tables_in_and_out(tmp_path):
    run_until_killed("-m", "tests.outputs.catalogs", "hive", cwd=tmp_path)
    warehouse = tmp_path / "spark-warehouse"
    staged = [part.read_text() for part in warehouse.glob("sparkgraph_staged_*/**/part-*")]
    assert "98\n" in staged
    assert not (warehouse / "killed").exists()


@pytest.mark.slow
@pytest.mark.oldest
@pytest.mark.skipif(not delta.ARTIFACT, reason=delta.ABSENT)
@pytest.mark.classic
def test_delta_tables_in_and_out(tmp_path):
    run_until_killed("-m", "tests.outputs.catalogs", "delta", cwd=tmp_path)
    table = tmp_path / "spark-warehouse" / "ranks"
    last = map(json.loads, max(table.glob("_delta_log/*.json")).read_text().splitlines())
    current = [table / action["add"]["path"] for action in last if "add" in action]
    written = [part for part in table.glob("part-*") if part.stat().st_size]
    assert parquet.read_table(current)["id"].to_pylist() == [3]
    assert 98 in parquet.read_table(written)["id"].to_pylist()
