"""Finds lines that are too long before Spark reads them, since it holds each line whole.

Hadoop's own limit is of no use here: it leaves such lines out in silence.
"""

from __future__ import annotations

import functools
import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from pyspark.sql import SparkSession

from sparkgraph.adapters.text.compression import codec_of, unpacked
from sparkgraph.adapters.text.truncation import require_whole
from sparkgraph.errors import InputError
from sparkgraph.io.input_files import InputFile, reading, spark_paths
from sparkgraph.session import jvm
from sparkgraph.storage.parallel import READING_THREADS, in_parallel
from sparkgraph.storage.spark_files import SparkFiles
from sparkgraph.storage.strict_reader import strict_reader

T = TypeVar("T")
R = TypeVar("R")

#: The most bytes in a line, and in one that holds a vertex with all its edges.
LINE_LIMIT, ADJACENCY_LIMIT = 16 << 20, 64 << 20

_PROBE = 1 << 12
_PROBES = 1000  # Past so many, they lie further apart than the limit, but not than this:
_WIDEST_STRIDE = 128 << 20
_LARGE_BZIP2 = 16 << 20  # Spark reads a larger file in parallel, which a scan here cannot.
_USUAL_LINE = 1 << 20


def one_of(files: Sequence[InputFile]) -> str:
    """How a message names files when it is not known which of them is at fault."""
    return f"{files[0]}" + " or another file of that input" * (len(files) > 1)


def too_long(where: object, limit: int) -> InputError:
    return InputError(
        f"A line of {where} is over {limit >> 20} MB long, which is the limit. Check that it is "
        "text with a record on each line."
    )


def within_limit(pieces: Iterable[bytes], file: InputFile, limit: int) -> Iterator[bytes]:
    """Pass on the pieces of a file's text, each shorter than the limit, until a line is not."""
    begun = 0
    for piece in pieces:
        first, last = _first_end(piece), _last_end(piece)
        if begun + first > limit:
            raise too_long(file, limit)
        begun = begun + len(piece) if last < 0 else len(piece) - last - 1
        yield piece


def _first_end(text: bytes) -> int:
    """The position of the first line end, or the length."""
    return min((at for end in b"\r\n" if (at := text.find(end)) >= 0), default=len(text))


def _last_end(text: bytes) -> int:
    return max(text.rfind(end) for end in b"\r\n")


def screen(spark: SparkSession, files: Sequence[InputFile], limit: int) -> list[InputFile]:
    """Refuse files that are cut short or have a line over the limit.

    Gives the files that are too large to be sure of, whose lines must be measured as they are read.
    """
    plain = [file for file in files if not codec_of(file) and file.size > limit]
    packed = [file for file in files if codec_of(file)]
    probed = _screen_plain([file for file in plain if _driver_reads(file)], limit)
    return (
        probed + [f for f in plain if not _driver_reads(f)] + _screen_packed(spark, packed, limit)
    )


def _driver_reads(file: InputFile) -> bool:
    """Whether the driver can read a file's bytes without Spark jobs."""
    return not isinstance(file.system, SparkFiles)


def _screen_plain(files: list[InputFile], limit: int) -> list[InputFile]:
    """Check uncompressed files by measuring the lines at evenly spaced offsets.

    A line that is longer than their distance cannot be missed. Gives the files if that distance is
    over the limit.
    """
    stride = min(max(_size(files) // _PROBES, limit), _WIDEST_STRIDE)
    places = [(file, at) for file in files for at in range(0, file.size, stride)]
    for reach in (_PROBE, _USUAL_LINE // 2):
        ended = _in_parallel(functools.partial(_ends_within, reach), places)
        places = [place for place, is_short in zip(places, ended, strict=True) if not is_short]
    for file, at in places:  # One at a time, as these take memory.
        start = max(at - limit - 1, 0)
        start += _last_end(file.system.read(file.path, at - start, start)) + 1
        if _first_end(file.system.read(file.path, limit + 1, start)) > limit:
            raise too_long(file, limit)
    return files if stride > limit else []


def _ends_within(reach: int, place: tuple[InputFile, int]) -> bool:
    """Whether the line at an offset starts and ends within so many bytes of it."""
    file, at = place
    start = max(at - reach, 0)
    data = file.system.read(file.path, at - start + reach, start)
    before, after = data[: at - start], data[at - start :]
    starts = not start or _last_end(before) >= 0
    return starts and (at + reach >= file.size or _last_end(after) >= 0)


def _screen_packed(spark: SparkSession, files: list[InputFile], limit: int) -> list[InputFile]:
    """Check compressed files, and give those that are too large to unpack beforehand."""
    large = [file for file in files if _is_large_bzip2(file)]
    rest = [file for file in files if not _is_large_bzip2(file)]
    _in_parallel(require_whole, large)
    _in_parallel(functools.partial(_measure, limit=limit, pieces=3), filter(_driver_reads, large))
    if _suit_the_driver(spark, rest):
        _in_parallel(functools.partial(_measure, limit=limit), rest)
        return large
    _in_parallel(require_whole, rest)
    # A scan sets aside several times the longest line in each task, so try the usual length first.
    if all(_has_longer_line(spark, rest, length) for length in (_USUAL_LINE, limit)):
        raise too_long(one_of(rest), limit)
    return large


def _suit_the_driver(spark: SparkSession, files: list[InputFile]) -> bool:
    """Whether these compressed files are few and small enough to check on the driver.

    The driver unpacks a file many times faster than a task parses it, but it is one machine.
    """
    if not all(map(_driver_reads, files)):
        return False
    return _size(files) <= (1 << 30 if len(files) <= 4 else 32 << 20) or jvm.is_local(spark)


def _is_large_bzip2(file: InputFile) -> bool:
    return codec_of(file) == "bz2" and file.size > _LARGE_BZIP2


def _measure(file: InputFile, limit: int, pieces: int | None = None) -> None:
    """Go through a file's text on the driver: all of it, or its first pieces that end a line."""
    ending = (each for each in within_limit(unpacked(file), file, limit) if _last_end(each) >= 0)
    for _ in itertools.islice(ending, pieces):
        pass


def _has_longer_line(spark: SparkSession, files: list[InputFile], length: int) -> bool:
    """Have Spark's streaming CSV parser take each line for one field of bounded length."""
    # In Latin-1 a character is a byte, and none is the separator, quote, escape or comment.
    marks = {"sep": "\ue000", "quote": "\ue001", "escape": "\ue002", "comment": "\ue003"}
    reader = strict_reader(spark).schema("line string").options(**marks, encoding="ISO-8859-1")
    lines = reader.csv(spark_paths(files), multiLine=True, maxCharsPerColumn=length)
    try:
        with reading(one_of(files)):
            lines.selectExpr("count(line)").collect()
    except InputError as error:
        if not re.search("ArrayIndexOutOfBounds|MALFORMED_CSV_RECORD", str(error.__cause__)):
            raise
        return True
    return False


def _size(files: Iterable[InputFile]) -> int:
    return sum(file.size for file in files)


def _in_parallel(function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    return in_parallel(function, items, READING_THREADS)
