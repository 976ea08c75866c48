"""The first lines of a file that only Spark can reach, and that is too large for a task to hold."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F

from sparkgraph.adapters.text.line_limit import too_long
from sparkgraph.io.input_files import InputFile, reading, spark_paths
from sparkgraph.storage import spark_files
from sparkgraph.storage.strict_reader import strict_reader

_LINES, _SHORT_LINE = 4096, 4096  # So one job fetches 16 MB at most.


def sampled_by_spark(file: InputFile, limit: int) -> Iterator[bytes] | None:
    """Such a file's text in pieces, fetched as they are asked for. None for any other file."""
    if isinstance(file.system, spark_files.SparkFiles) and file.size > spark_files.LARGEST_FILE:
        return _pieces(file.system.spark, file, limit)
    return None


def _pieces(spark: SparkSession, file: InputFile, limit: int) -> Iterator[bytes]:
    start = length = 0
    with reading(file):
        text = strict_reader(spark).text(spark_paths([file]))
        while start < file.size:
            # Only within one split are the rows sure to come in the file's order.
            split = text.where(F.col("_metadata.file_block_start") == start).select(
                F.col("value").cast("binary").alias("line"), "_metadata.file_block_length"
            )
            for done in itertools.count(0, _LINES):
                size = F.length("line").alias("size")
                short = F.when(F.length("line") <= _SHORT_LINE, F.col("line")).alias("line")
                rows = split.select(short, size, "file_block_length").offset(done).take(_LINES)
                length = rows[0].file_block_length if rows else length
                if any(row.size > limit for row in rows):
                    raise too_long(file, limit)
                if rows and all(row.line is not None for row in rows):
                    yield b"".join(row.line + b"\n" for row in rows)
                else:
                    yield from _long_lines(split, done, [row.size for row in rows], limit)
                if len(rows) < _LINES:
                    break
            start += length or file.size


def _long_lines(split: DataFrame, done: int, sizes: list[int], limit: int) -> Iterator[bytes]:
    """The lines after the first ``done``, as many at a time as fit the limit."""
    while sizes:
        count = sum(total <= limit for total in itertools.accumulate(sizes))
        yield from (bytes(row.line) + b"\n" for row in split.offset(done).take(count))
        done, sizes = done + count, sizes[count:]
