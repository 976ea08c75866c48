"""Reads the output of an earlier command, as an argument of this one."""

from __future__ import annotations

import re
from collections.abc import Sequence

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T

from sparkgraph.adapters.tabular import CsvInput
from sparkgraph.adapters.text import VertexList
from sparkgraph.adapters.text.partitions import records_with_partitions
from sparkgraph.algorithms.frames import example
from sparkgraph.errors import ArgumentError
from sparkgraph.io import read_vertices
from sparkgraph.io.column_names import LABEL_COLUMNS
from sparkgraph.io.input_files import list_files
from sparkgraph.jobs.messages import counted, say
from sparkgraph.jobs.place import Place
from sparkgraph.values.conversion import column, is_scalar

#: A file that a job wrote. It has a header only if it is CSV.
_PART = re.compile(r".*/part-\d{5}-[^/]*")
_CSV = re.compile(r"\.csv[^/]*$")


def read_result(
    spark: SparkSession, id_type: T.DataType | None, place: Place, columns: Sequence[str]
) -> DataFrame:
    """``id`` and the result's ``columns``, with ids of the graph's type and labels as they were."""
    if place.function in (VertexList, CsvInput):
        frame = _read_text(spark, id_type, place, columns)
    else:
        frame = read_vertices(spark, place.build())
        frame = frame.toDF("id", *_names(frame, columns).values())
    for name in ("id", "predecessor"):
        if name in frame.columns and id_type is not None:
            frame = frame.withColumn(name, _as_ids(frame, name, id_type, place.location))
    return frame


def report_left_out(earlier: DataFrame, result: DataFrame, location: str) -> None:
    """Say how many records of an earlier output a result lacks."""
    if count := earlier.join(result, "id", "left_anti").count():
        records = counted(count, "record")
        say(f"The result leaves out {records} of {location}, which the graph does not have.")


def _read_text(
    spark: SparkSession, id_type: T.DataType | None, place: Place, columns: Sequence[str]
) -> DataFrame:
    """Read an earlier output that is delimited text.

    Unless a record beside the files gives their types, ids are read as text, and so are labels that
    may only look like numbers.
    """
    options = place.keywords
    files = list_files(spark, place.build().paths)
    if not (is_typed := all(records_with_partitions(files))):
        options["id_type"] = "string"
        if all(_PART.fullmatch(file.path) for file in files):
            options["comments"] = False
            if place.function is VertexList and not any(_CSV.search(f.path) for f in files):
                options["header"] = False
    frame = read_vertices(spark, place.build())
    names, types = _names(frame, columns), dict(frame.dtypes)
    sure = ("string", "bigint") if isinstance(id_type, T.IntegralType) else ("string",)
    guessed = [old for old, new in names.items() if new in LABEL_COLUMNS and types[old] not in sure]
    if guessed and not is_typed:
        options["types"] = dict.fromkeys(guessed, "string")
        frame = read_vertices(spark, place.build())
    frame = frame.toDF("id", *names.values())
    if list(names) == ["value"] and columns[1:] == ("predecessor",):  # It was empty throughout.
        frame = frame.toDF("id", columns[0]).withColumn("predecessor", F.lit(None).cast("string"))
    return frame


def _names(frame: DataFrame, columns: Sequence[str]) -> dict[str, str]:
    """The result's name for each column after ``id``. Text without a header has none itself."""
    found = frame.columns[1:]
    unnamed = found == ["value", "value2"][: len(columns)]
    return dict(zip(found, columns if unnamed else found, strict=True))


def _as_ids(frame: DataFrame, name: str, wanted: T.DataType, location: str) -> Column:
    """A column of ids in the graph's type, where only being written has changed theirs."""
    value, kind = column(name), frame.schema[name].dataType
    if isinstance(kind, T.IntegralType) and wanted == T.StringType():
        return value.cast("string")
    if kind != T.StringType() or wanted == kind:
        return value
    if isinstance(wanted, T.IntegralType):
        parsed = F.expr(f"try_cast({name} AS bigint)")
        parsed = F.when(parsed.cast("string") == value, parsed)  # 007 is not 7.
    elif wanted == T.BinaryType():
        parsed = F.when(value.rlike("^([0-9A-Fa-f]{2})*$"), F.unhex(value))
    elif is_scalar(wanted):
        parsed = F.expr(f"try_cast({name} AS {wanted.simpleString()})")
    else:
        raise ArgumentError(
            f"The ids in {location} are text, and the graph's are of type {wanted.simpleString()}. "
            "Keep such results as Parquet."
        )
    misfits = frame.where(value.isNotNull() & parsed.isNull()).select(value.alias("id"))
    if misfit := example(misfits):
        raise ArgumentError(
            f"The ids in {location} are text, such as {misfit[0]!r}, and the graph's are of type "
            f"{wanted.simpleString()}. Pass --id-type string."
        )
    return parsed
