"""Text outputs record how they were written, and the record gives every value back."""

import json

import pytest
from pyspark.sql import functions as F
from pyspark.sql import types as T

from sparkgraph.adapters.tabular import CsvOutput, JsonOutput
from sparkgraph.adapters.text import EdgeListOutput, IdWithValue
from sparkgraph.adapters.text.recorded import Record, recorded
from sparkgraph.errors import InputError
from sparkgraph.io.input_files import list_files
from sparkgraph.io.write import write
from tests.outputs.values import BROKEN, TEXTS, VALUES, cycling, exactly, texts


def records_at(spark, *locations):
    return recorded(list_files(spark, list(map(str, locations))))


@pytest.mark.connect
@pytest.mark.parametrize("kind", ["disk", "store"])
def test_each_write_keeps_its_own_record(spark, new_folder, kind):
    out = f"{new_folder(kind)}/out"
    write(spark.sql("SELECT 0.5 AS id"), IdWithValue(out, subdirectory="v"))
    for value, mode in [("1L", "overwrite"), ("'1'", "append")]:
        write(spark.sql(f"SELECT {value} AS id"), IdWithValue(out, subdirectory="v"), mode=mode)
    for location in (f"{out}/v", f"{out}/v/part-*"):
        schemas = sorted(record.schema.simpleString() for record in records_at(spark, location))
        assert schemas == ["struct<id:bigint>", "struct<id:string>"]


def test_a_record_describes_the_fields_and_hides_from_other_readers(spark, tmp_path):
    rows = spark.sql("SELECT 1 AS w, 'a' AS src, 'b' AS dst")
    lines, csv, objects = (tmp_path / name for name in "abc")
    giraphs = EdgeListOutput(lines, values=[], delimiter=",", reverse=True, giraph=True)
    write(rows, giraphs, CsvOutput(csv, sep=";"), JsonOutput(objects))
    found = records_at(spark, lines, csv, objects)
    assert [(r.format, r.schema.names, r.keys, r.header, r.separator, r.quotes) for r in found] == [
        ("delimited", ["", "dst", "src"], (2, 1), False, ",", False),
        ("csv", ["w", "src", "dst"], (1, 2), True, ";", True),
        ("json", ["w", "src", "dst"], (1, 2), False, "", True),
    ]
    assert len({*found, *records_at(spark, csv)}) == 3
    assert spark.read.text(str(lines)).collect() == [("(null),b,a",)]

    next(lines.glob(".sparkgraph/_/*.record")).unlink()
    assert records_at(spark, lines) == [None]


@pytest.mark.connect
@pytest.mark.oldest
def test_sparks_reader_and_the_record_give_csv_back(spark, tmp_path):
    strings = texts([*TEXTS, *BROKEN, None])
    rows = spark.range(len(TEXTS) + len(BROKEN) + 1, numPartitions=1).select(
        strings.alias("=a"), *(cycling(kind).alias(f"c{i}") for i, kind in enumerate(VALUES))
    )
    rows = rows.withColumn("last", F.col("=a"))
    write(rows, CsvOutput(tmp_path / "out"))
    (record,) = records_at(spark, tmp_path / "out")
    schema = ", ".join(f"f{i} string" for i in range(len(record.schema)))
    fields = spark.read.options(**record.spark_options).csv(str(tmp_path / "out"), schema)
    values = [record.value(i, F.col(name)) for i, name in enumerate(fields.columns)]
    assert exactly(fields.select(*values).toDF(*record.schema.names)) == exactly(rows)


def test_a_record_that_cannot_be_trusted_is_refused():
    data = Record("csv", T.StructType().add("id", "long")).encode()
    with pytest.raises(InputError, match=r"version 2.*Upgrade"):
        Record.decode(json.dumps({**json.loads(data), "version": 2}).encode(), "x")
    with pytest.raises(InputError, match="Cannot read x"):
        Record.decode(data[:-9], "x")
    with pytest.raises(InputError, match="user-defined type"):
        Record.decode(data.replace(b'"long"', b'{"type": "udt", "pyClass": "no.Such"}'), "x")
