"""Lines of text files: the first few on the driver, all of them as a DataFrame, and bad ones."""

from __future__ import annotations

import itertools
import re
import weakref
from collections.abc import Iterable, Iterator, Sequence
from typing import Any
from urllib.parse import unquote

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F

from sparkgraph.adapters.text.compression import unpacked
from sparkgraph.adapters.text.line_limit import (
    ADJACENCY_LIMIT,
    LINE_LIMIT,
    one_of,
    screen,
    too_long,
    within_limit,
)
from sparkgraph.adapters.text.spark_sample import sampled_by_spark
from sparkgraph.errors import InputError
from sparkgraph.io.input_files import InputFile, spark_paths
from sparkgraph.session.failures import failure
from sparkgraph.storage.parallel import READING_THREADS, in_parallel
from sparkgraph.storage.strict_reader import strict_reader

BOM = "\ufeff"
NOT_TEXT = "it is not UTF-8 text, or holds a NUL; save the file as UTF-8"
COMMENT = r"[ \t]*[#%]+(?:[ \t]|$)"  # Certainly a comment, unlike #rust,#python.
MARKED = r"[ \t]*[#%]"

_HEAD_BYTES = 1 << 14
_NO_ROW = re.compile(r"[\s,;]*$|\s*[#%]+(\s|$)", re.ASCII)

#: Whether the lines of a file that has been screened must still be measured as they are read.
_screened: weakref.WeakKeyDictionary[InputFile, bool] = weakref.WeakKeyDictionary()


def read_lines(
    spark: SparkSession,
    files: Sequence[InputFile],
    located: bool = True,
    *,
    limit: int = LINE_LIMIT,
    splits: bool = False,
) -> DataFrame:
    """``line``, with its bytes as they are in the file, and if ``located``, its ``file``.

    Spark copies all that it knows of the file into every row, even if nothing uses the column.
    ``splits`` adds the ``start`` and ``length`` of the part of the file that the line came from.
    A file that is cut short, or has a line of more than ``limit`` bytes, is refused.
    """
    if not files:
        return spark.range(0).selectExpr("'' AS line", "'' AS file")
    if new := [file for file in files if file not in _screened]:
        unsure = screen(spark, new, limit)
        _screened.update(dict.fromkeys(new, False) | dict.fromkeys(unsure, True))
    line = F.col("value")
    if unsure := [file for file in files if _screened[file]]:
        refusal = failure(InputError, F.lit(str(too_long(one_of(unsure), limit))))
        line = F.when(F.octet_length(line) > limit, refusal).otherwise(line)
    known = {"file": "file_path"} if located else {}
    known |= {"start": "file_block_start", "length": "file_block_length"} if splits else {}
    text = strict_reader(spark).text(spark_paths(files), recursiveFileLookup=True)
    return text.select(
        line.alias("line"), *(F.col(f"_metadata.{key}").alias(name) for name, key in known.items())
    )


def heads(
    spark: SparkSession, files: Sequence[InputFile], limit: int = LINE_LIMIT
) -> list[list[str]]:
    """The first lines of each file. Bytes that are not UTF-8 become lone surrogates."""
    return in_parallel(
        lambda f: _head(f, 300 if f is files[0] else 30, limit), files, READING_THREADS
    )


def sample_lines(spark: SparkSession, files: Iterable[InputFile]) -> list[str]:
    """The first lines, without the blank ones, of the first file that has any."""
    filled = ([line for line in _head(f, 300, ADJACENCY_LIMIT) if line.strip()] for f in files)
    return next(filter(None, filled), [])


def _head(file: InputFile, count: int, limit: int) -> list[str]:
    """The lines up to the first that is neither a comment nor empty, and ``count`` more.

    If the lines are long, there are fewer.
    """
    lines: list[str] = []
    rows = size = start = 0
    for line in first_lines(file, limit):
        lines.append(line)
        rows, size = rows + bool(rows or not _NO_ROW.match(line)), size + len(line) + 1
        start = start if rows else size
        if rows == count or (rows >= 3 and size - start > _HEAD_BYTES) or size > limit:
            break
    return lines


def first_lines(file: InputFile, limit: int = LINE_LIMIT) -> Iterator[str]:
    """A file's lines on the driver, read as far as they are asked for."""
    pieces = sampled_by_spark(file, limit) or unpacked(file)
    start = next(pieces, b"")
    if start[:256].count(b"\0") > 1 or start[:2] == b"\x1f\x8b":
        raise InputError(
            f"{file} is not UTF-8 text. If it is UTF-16, save it as UTF-8; if it is gzip, end "
            "its name in .gz; if it is Parquet, ORC or a workbook, it needs another format."
        )
    pieces, rest = itertools.chain([start.removeprefix(BOM.encode())], pieces), b""
    for piece in within_limit(pieces, file, limit):
        # The last line may go on, and a CR at its end may be half of a CRLF.
        *lines, rest = (rest + piece).splitlines(keepends=True) or [b""]
        yield from map(_decoded, lines)
    yield from map(_decoded, rest.splitlines())


def _decoded(line: bytes) -> str:
    return line.rstrip(b"\r\n").decode("utf-8", "surrogateescape")


def literal(line: str) -> Column:
    """A line that :func:`heads` gave, with the bytes that it has in the file."""
    return F.lit(bytearray(line.encode("utf-8", "surrogateescape"))).cast("string")


def is_text(line: Column) -> Column:
    """Whether a line is valid UTF-8 without NULs. Decoding others would make their ids merge."""
    decoded = F.regexp_extract(line, r"[^\x00]*", 0)
    return ~line.rlike(r"[\x00\ufffd]") | (decoded == line)


def example(condition: Column, problem: Column) -> Column:
    """An aggregate for :func:`describe`: the first line that meets a condition.

    The frame needs ``position``, from ``monotonically_increasing_id``.
    """
    text = F.substring(F.col("line").cast("binary"), 1, 400)
    found = F.struct("file", "position", text.alias("text"), problem.alias("problem"))
    return F.min(F.when(condition, found))


def describe(found: Any) -> str:
    """The text and the file of an :func:`example`."""
    file = re.sub(r"^file:(//)?", "", unquote(found.file))
    return f"{quoted(bytes(found.text).decode('utf-8', 'replace'))} in {file}"


def quoted(line: str) -> str:
    """A line as messages show it: short, and with nothing that a terminal would act on."""
    return repr(line if len(line) <= 200 else line[:200] + "...")


def account_for(
    count: int, first: str, problem: str, skip: bool | None, good: int | None = None
) -> tuple[str, ...]:
    """Refuse an input's bad lines, or if they may be skipped, give the note that says so.

    ``good`` counts the other lines. Where most are bad the fault is in how they are read, so
    skipping is not advised; where all are, it is not allowed. ``skip`` is None for a format that
    cannot skip.
    """
    lines = f"{count:,} bad line{'s' * (count != 1)}"
    if skip is None:
        raise InputError(f"Cannot read the line {first}: {problem}. Correct it.")
    if good == 0 or (good is not None and good < count and not skip):
        share = f"{count:,} of {count + good:,} lines are" if good else "Every line is"
        raise misread(first, problem, share)
    if skip:
        return (f"Skipped {lines}, such as {first}: {problem}.",)
    raise bad_line(first, problem, lines)


def misread(first: str, problem: str, share: str) -> InputError:
    """The error for an input of which too much is bad for skipping to be a remedy."""
    return InputError(
        f"Cannot read the line {first}: {problem}. {share} bad, so check that the format and its "
        "options suit the file."
    )


def bad_line(first: str, problem: str, lines: str = "such lines") -> InputError:
    """The error for a bad line that the user may choose to skip."""
    return InputError(
        f"Cannot read the line {first}: {problem}. Correct it, or pass skip_bad_lines=True to "
        f"leave out {lines}."
    )
