"""Reads files through Spark's CSV reader, and prints each record again as one plain line.

That reader knows other encodings, quotes and escapes, partitions, and fields that span lines. As
lines, its records get the same checks and types as those of any other list.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T

from sparkgraph.adapters.text.dialect import Dialect
from sparkgraph.adapters.text.line_limit import LINE_LIMIT, screen
from sparkgraph.adapters.text.lines import quoted
from sparkgraph.adapters.text.lists.layout import Layout, is_from_spark, require_few_columns
from sparkgraph.adapters.text.recorded import Record
from sparkgraph.adapters.text.truncation import require_whole
from sparkgraph.errors import InputError
from sparkgraph.io.input_files import InputFile, base_path, spark_paths
from sparkgraph.storage.strict_reader import strict_reader
from sparkgraph.values.conversion import column

_STRICT = {"header": "true", "escape": '"', "mode": "FAILFAST", "enforceSchema": "false"}
_DIALECT = Dialect(",", padded=False)


def csv_lines(
    spark: SparkSession,
    files: Sequence[InputFile],
    options: Mapping[str, Any],
    record: Record | None,
) -> tuple[Layout, DataFrame]:
    """The layout of the printed lines, and each ``line`` with its ``file``.

    ``options`` are Spark's. The files have a header, unless their ``record`` says otherwise.
    """
    paths, trim = spark_paths(files), not all(is_from_spark(file, "csv") for file in files)
    padding = {"ignoreLeadingWhiteSpace": trim, "ignoreTrailingWhiteSpace": trim}
    settings = _STRICT | padding | (record.spark_options if record else dict(options))
    if str(settings.get("lineSep", "")).strip("\r\n"):  # Its records are no lines.
        for file in files:
            require_whole(file)
    else:
        screen(spark, files, LINE_LIMIT)
    reader = strict_reader(spark).format("csv").options(**base_path(files) | settings)
    if record:  # Its header may differ from the names, where a spreadsheet would run one.
        reader = reader.option("enforceSchema", "true")
        names = record.schema.names
    else:
        names = reader.load(paths).columns
        _check_header(names, files[0])
    texts = T.StructType([T.StructField(name, T.StringType()) for name in names])
    records = reader.schema(texts).load(paths)
    line = F.concat_ws(",", F.transform(F.array(*map(column, names)), _printed))
    lines = records.select(line.alias("line"), F.col("_metadata.file_path").alias("file"))
    sample = [_DIALECT.split(line) for (line,) in lines.select("line").take(300)]
    layout = Layout(files[0], _DIALECT, len(names), sample, tuple(names))
    return replace(layout, decoded=record is None, record=record), lines


def _printed(text: Column) -> Column:
    in_quotes = F.concat(F.lit('"'), F.replace(text, F.lit('"'), F.lit('""')), F.lit('"'))
    return F.when(text.rlike('[,"\ufeff]|\\A\\z'), in_quotes).otherwise(F.coalesce(text, F.lit("")))


def _check_header(names: list[str], where: object) -> None:
    require_few_columns(len(names), where)
    if len(names) == 1 and (other := re.search(r"[\t;,|]", names[0])):
        raise InputError(
            f"The header of {where} is the one column {quoted(names[0])}. If it is several, pass "
            f"sep={other[0]!r}."
        )
    if unnamed := [i for i, name in enumerate(names) if name == f"_c{i}"]:
        raise InputError(
            f"The first line of {where} has no name for column {unnamed[0]}, so it may be a "
            "title, or end in a separator. Make it a header that names every column."
        )
