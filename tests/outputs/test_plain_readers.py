"""A write that returned is there for the programs that know nothing of commits."""

import uuid
from pathlib import Path

import duckdb
import fsspec
import pandas as pd
import pyarrow.dataset
import pytest

from sparkgraph import storage, write
from sparkgraph.adapters.tabular import CsvOutput, HadoopOutput, JsonOutput, ParquetOutput
from sparkgraph.adapters.text import IdWithValue
from sparkgraph.io import FileOutputFormat
from sparkgraph.storage import paths

STEPS = [("error", [1, 2, 3]), ("append", [4]), ("ignore", [9]), ("overwrite", [5, 6])]
EXPECTED = [[1, 2, 3], [1, 2, 3, 4], [1, 2, 3, 4], [5, 6]]


def rows(spark, ids):
    return spark.range(ids[0], ids[-1] + 1, numPartitions=2)


def in_python(location):
    """What pandas, Arrow, DuckDB and a glob read."""
    system, path = fsspec.core.url_to_fs(location, use_listings_cache=False)
    database, url = duckdb.connect(), path
    if location.startswith("s3a:"):
        database.register_filesystem(system)
        url = f"s3://{path}"
    matches = system.glob(f"{path}/*.parquet")
    return {
        "pandas": pd.read_parquet(path, filesystem=system)["id"].tolist(),
        "arrow": pyarrow.dataset.dataset(path, filesystem=system).to_table()["id"].to_pylist(),
        "duckdb": [row[0] for row in database.read_parquet(f"{url}/**/*.parquet").fetchall()],
        "glob": [n for each in matches for n in pd.read_parquet(each, filesystem=system)["id"]],
    }


def in_spark(spark, location, table):
    spark.catalog.refreshTable(table)
    frames = {
        "spark": spark.read.parquet(location),
        "spark glob": spark.read.parquet(f"{location}/*"),
        "external table": spark.table(table),
    }
    return {name: [row.id for row in frame.collect()] for name, frame in frames.items()}


@pytest.mark.parametrize(
    "kind",
    [
        "disk",
        pytest.param("store", marks=[pytest.mark.connect, pytest.mark.oldest]),
        pytest.param("s3a", marks=[pytest.mark.s3a, pytest.mark.connect]),
    ],
)
def test_every_reader_gets_exactly_the_new_result(spark, new_folder, kind):
    files, location = storage.locate(spark, f"{new_folder(kind)}/out")
    table = f"external_{uuid.uuid4().hex}"
    for (mode, ids), expected in zip(STEPS, EXPECTED, strict=True):
        write(rows(spark, ids), ParquetOutput(location), mode=mode)
        spark.sql(f"CREATE TABLE IF NOT EXISTS {table} USING parquet LOCATION '{location}'")
        read = in_python(location) | in_spark(spark, location, table)
        assert {name: sorted(ids) for name, ids in read.items()} == dict.fromkeys(read, expected)
        assert files.exists(f"{location}/_SUCCESS")
        assert files.names(paths.parent(location)) == ["out"]
    spark.sql(f"DROP TABLE {table}")


@pytest.mark.parametrize("kind", ["disk", "store"])
def test_the_records_of_text_outputs_are_no_rows(spark, new_folder, kind):
    folder = new_folder(kind)
    outputs = IdWithValue(f"{folder}/a"), CsvOutput(f"{folder}/b"), JsonOutput(f"{folder}/c")
    write(spark.range(1, 2, numPartitions=1), *outputs)
    lines = {"a": ["1"], "b": ["id", "1"], "c": ['{"id":1}']}
    for name, expected in lines.items():
        for path in (f"{folder}/{name}", f"{folder}/{name}/*"):
            assert [row.value for row in spark.read.text(path).collect()] == expected
    write(spark.sql("SELECT 1 AS id, 2 AS day"), f"{folder}/d.json", partition_by="day")
    for path in ("d.json/*", "d.json/*/*"):
        assert spark.read.text(f"{folder}/{path}").count() == 1
    local = folder.removeprefix("file://")
    assert duckdb.read_csv(f"{local}/b/*.csv").fetchall() == [(1,)]
    assert duckdb.read_json(f"{local}/c/**/*.json").fetchall() == [(1,)]


class OwnNames(FileOutputFormat):
    def save(self, rows, directory):
        folder = Path(paths.split(directory)[2])
        (folder / "more").mkdir(parents=True)
        for name in ("ranks.tar.gz", "_schema.json", "more/.index"):
            (folder / name).write_text(name)


def test_a_formats_own_files_are_all_published_under_names_that_never_recur(spark, new_folder):
    location = f"{new_folder('store')}/out"
    folder, seen = Path(paths.split(location)[2]), []
    for mode in ("error", "overwrite"):
        write(spark.range(1), OwnNames(location), mode=mode)
        for pattern in ("ranks-*.tar.gz", "_schema-*.json", "more/.index-*"):
            (file,) = folder.glob(pattern)
            assert file.read_text() == pattern.replace("-*", "")
            seen.append(file)
    assert len(set(seen)) == 6


@pytest.mark.classic
def test_the_files_of_a_hadoop_map_file_keep_their_names(spark, new_folder):
    location = f"{new_folder('store')}/out"
    output = HadoopOutput("org.apache.hadoop.mapreduce.lib.output.MapFileOutputFormat", location)
    for mode in ("error", "overwrite"):
        write(spark.sql("SELECT 1L AS id, 'a' AS value"), output, mode=mode)
        (part,) = Path(paths.split(location)[2]).glob("part-*")
        assert sorted(file.name for file in part.iterdir()) == ["data", "index"]
        assert spark.sparkContext.sequenceFile(f"{part}/data").collect() == [(1, "a")]
