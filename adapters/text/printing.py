"""Values as text, in Spark expressions. Numbers come out as Java prints them."""

from __future__ import annotations

import re
import string
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pyspark.sql import Column, DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql import types as T

from sparkgraph.adapters.text import formulas, nested
from sparkgraph.errors import ArgumentError, OutputError
from sparkgraph.session import jvm
from sparkgraph.session.failures import failure
from sparkgraph.values.conversion import column

GIRAPH_NULL = "(null)"
TIMES = T.DateType | T.TimestampType | T.TimestampNTZType

_TIME = "yyyy-MM-dd'T'HH:mm:ss.SSSSSS"
_TIMES_IN_UTC = {"timestampformat": f"{_TIME}XXX", "timestampntzformat": _TIME, "timezone": "UTC"}

# Java looks single characters up in a table, but tries ranges one after the other.
_IN_WORDS = string.ascii_letters + string.digits + "_@:/.+-"
_PADDING = r"[\s\u00a0\ufeff]"
# Text that a reader would trim, unquote, or take for null or for a comment.
_MISTAKABLE = rf'\A(?:\z|"|{_PADDING}|[#%](?![\p{{L}}\p{{N}}]))|{_PADDING}\z'


@dataclass(frozen=True, eq=False)
class Value:
    """An expression and its type."""

    column: Column
    type: T.DataType

    @staticmethod
    def of(rows: DataFrame, name: str) -> Value:
        return Value(column(name), rows.schema[name].dataType)

    @property
    def is_number(self) -> bool:
        return isinstance(self.type, T.NumericType)

    @property
    def is_nested(self) -> bool:
        return isinstance(self.type, nested.NESTED)

    @property
    def is_text(self) -> bool:
        return isinstance(self.type, T.StringType)

    def text(self, times: Mapping[str, str] | None = None) -> Column:
        """Nested values are JSON, bytes are hexadecimal, and null stays null.

        ``times`` are Spark's options for the dates and times in nested values.
        """
        if self.is_nested or nested.is_variant(self.type):
            options = {"ignoreNullFields": "false", **_overridden(_TIMES_IN_UTC, times or {})}
            return F.to_json(self.for_json(), options)
        if isinstance(self.type, T.BinaryType):
            return F.lower(F.hex(self.column))
        if isinstance(self.type, T.TimestampType):
            return _local_time(self.column)
        return self.column.cast("string")

    def for_json(self) -> Column:
        """The value, with text in place of what Spark's JSON would garble, such as a map's keys."""
        return nested.converted(self.column, self.type, _fits_json, _json_text)


def _json_text(value: Column, kind: T.DataType) -> Column:
    return _utc_time(value) if isinstance(kind, T.TimestampType) else Value(value, kind).text()


def _fits_json(kind: T.DataType) -> bool:
    simple = T.NumericType | T.BooleanType | T.StringType | T.BinaryType | T.UserDefinedType
    return isinstance(kind, simple | TIMES) or nested.is_variant(kind)


def _local_time(instant: Column) -> Column:
    """In the session's time zone. The hour that comes twice is, the second time, given in UTC."""
    is_plain = instant.cast("timestamp_ntz").cast("timestamp") == instant
    return F.when(is_plain, instant.cast("string")).otherwise(_utc_time(instant))


def _utc_time(instant: Column) -> Column:
    elapsed = F.expr("INTERVAL 1 MICROSECOND") * F.unix_micros(instant)
    return F.concat((F.expr("TIMESTAMP_NTZ '1970-01-01'") + elapsed).cast("string"), F.lit("Z"))


def exact_times(spark: SparkSession, given: Mapping[str, str]) -> dict[str, str]:
    """The ``given`` options, and those with which Spark's CSV and JSON lose nothing of a time."""
    if jvm.setting(spark, "spark.sql.legacy.timeParserPolicy").upper() == "LEGACY":
        return _overridden(_TIMES_IN_UTC, given)  # It cannot print the seconds of old offsets.
    return {"timestampformat": f"{_TIME}XXXXX", "timestampntzformat": _TIME, **given}


def _overridden(options: Mapping[str, str], given: Mapping[str, str]) -> dict[str, str]:
    """``options`` under those ``given``. A user's time format keeps the session's time zone."""
    dropped = "timezone" if "timestampformat" in given else None
    return {key: value for key, value in options.items() if key != dropped} | dict(given)


@dataclass(frozen=True)
class Fields:
    """Prints values so that a line can be cut at its delimiters in one way only.

    Text is quoted as in RFC 4180 where it has to be. Giraph's readers know no quotes, so with
    ``giraph`` text is left bare, and refused if it holds the delimiter.
    """

    delimiter: str = "\t"
    giraph: bool = False
    escape_formulas: bool = False

    def __post_init__(self) -> None:
        if not self.delimiter or re.search(r'[A-Za-z0-9"\r\n.+()-]', self.delimiter):
            raise ArgumentError(
                f"The delimiter {self.delimiter!r} could not be told from the data. Use one with "
                'no letter, digit or line break, and none of " . + - ( ), such as a tab or a comma.'
            )

    @property
    def layout(self) -> dict[str, Any]:
        """What an output's record says of these fields."""
        quotes, guarded = not self.giraph, self.escape_formulas
        return {"separator": self.delimiter, "quotes": quotes, "guarded": guarded}

    def line(self, *fields: Column) -> Column:
        return F.concat_ws(self.delimiter, *fields)

    def count(self, line: str) -> int:
        """The number of fields in a printed line."""
        enclosed = rf'(?:\A|(?<={re.escape(self.delimiter)}))"(?:[^"]|"")*"'
        return (line if self.giraph else re.sub(enclosed, "", line)).count(self.delimiter) + 1

    def field(self, value: Value | None) -> Column:
        null = F.lit(GIRAPH_NULL if self.giraph else "")
        if value is None:
            return null
        text = value.text()
        if self.escape_formulas and value.is_text:
            text = formulas.guarded(text)
        plain = value.is_number or isinstance(value.type, T.BooleanType)
        return F.coalesce(text if plain else self._enclosed(text), null)

    def id_field(self, value: Value) -> Column:
        text = self.field(value)
        if not self.giraph or value.is_number:
            return text
        lost = refuse(text, "is empty or starts with a byte order mark, which Giraph's format")
        return F.when((text == "") | text.startswith("\ufeff"), lost).otherwise(text)

    def _enclosed(self, text: Column) -> Column:
        codes = "".join(f"\\x{{{ord(each):x}}}" for each in self.delimiter)
        # Part of a longer delimiter, at either end of a field, could merge with the real one.
        cut = rf"{codes}|\A[{codes}]|[{codes}]\z"
        if self.giraph:
            special = rf"{cut}|\A\(null\)\z"
            null = refuse(text, "is text and not null, which Giraph's format")
            split = refuse(text, f"holds the delimiter {self.delimiter!r}, which Giraph's format")
            careful = F.when(text == GIRAPH_NULL, null).otherwise(split)
        else:
            special = f"{cut}|{_MISTAKABLE}"
            careful = F.concat(F.lit('"'), F.regexp_replace(text, '"', '""'), F.lit('"'))
        broken = refuse(text, "holds a line break, which a format of one record a line")
        rare = F.when(text.rlike(r"[\r\n]"), broken).when(text.contains("\0"), _refuse_nul(text))
        # Most text is a word, which is far quicker to match than the special cases are to find.
        letters = "".join(each for each in _IN_WORDS if each not in self.delimiter)
        is_word = text.rlike(rf"\A[{letters}]++\z")
        is_special = ~is_word & text.rlike(rf"[\r\n\x00]|{special}")
        return F.when(is_special, rare.otherwise(careful)).otherwise(text)


def without_nul(text: Column) -> Column:
    """Fails the write at a NUL, for which readers take a file to be no text."""
    return F.when(text.contains("\0"), _refuse_nul(text)).otherwise(text)


def _refuse_nul(text: Column) -> Column:
    return refuse(text, "holds a NUL, which plain text", "Parquet or JSON Lines")


def refuse(text: Column, why: str, instead: str = "Parquet, CSV or JSON Lines") -> Column:
    """An expression that fails the write at this text. ``why`` is followed by "cannot express"."""
    remedy = f" {why} cannot express. Write {instead}, or change the value."
    shown = json_string(F.substring(text, 1, 200))
    return failure(OutputError, F.concat(F.lit("The value "), shown, F.lit(remedy))).cast("string")


def json_string(text: Column) -> Column:
    """The text as a JSON string, quoted and escaped."""
    listed = F.to_json(F.array(text))
    return listed.substr(F.lit(2), F.length(listed) - 2)
