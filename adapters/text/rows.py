"""The Spark expressions that sort a table's lines and take them apart.

Nearly all lines of nearly all files are *plain*: one regular expression proves that they are
rows like the sample's, and they can be cut at their separators. Only the rest are parsed in full.
"""

from __future__ import annotations

import functools
from collections.abc import Iterable

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from sparkgraph.adapters.text import numbers
from sparkgraph.adapters.text.checks import once
from sparkgraph.adapters.text.dialect import BLANKS, character_class
from sparkgraph.adapters.text.layout import COMMENT, MARKED
from sparkgraph.adapters.text.lines import BOM, NOT_TEXT, is_text, literal
from sparkgraph.adapters.text.options import Options
from sparkgraph.adapters.text.table import TOTAL, Field, Table

# What a line is. A TAGGED row has a comment mark before both its ids, a MARKED one before one.
PLAIN, HEADER, IGNORED, OTHER, ROW, TAGGED, MARKED_ROW, BAD = range(8)

_BAD_QUOTES = (
    "its quotes do not enclose whole fields (if they are ordinary characters, pass quotes=False; "
    "a field that spans lines needs CsvInput with multiLine=True)"
)


class Rows:
    """Expressions over the ``line`` column of one table."""

    def __init__(self, table: Table, options: Options) -> None:
        self.table, self.options, self.line = table, options, F.col("line")
        self.headers = {each.header for each in table.layouts if each.header}
        self.titles = {title for each in table.layouts for title in each.titles}
        self.marks = "" if options.comments is False else "#%"
        self.quoted = table.dialect.quotes and any(each.quoted for each in table.layouts)

    def _is_among(self, lines: Iterable[str]) -> Column:
        return self.line.isin([literal(each) for each in sorted(lines)]) if lines else F.lit(False)

    def _plain_field(self, field: Field | None, first: bool) -> str:
        dialect = self.table.dialect
        never = character_class(dialect.stops + '"\0\ufffd')
        pad, marks = character_class(dialect.padding), self.marks * first
        pattern = numbers.plain_pattern(field.traits) if field and field.traits else None
        if pattern is None:
            pattern = f"[^{never}{pad}{marks}][^{never}]*+(?<![{pad}])"
        elif "(?:," in pattern and dialect.separator == ",":
            pattern = numbers.CANONICAL  # A decimal comma between commas needs its quotes.
        if self.quoted and pattern:
            pattern = f'(?:"{pattern}"|{pattern})'
        optional = not (field and field.is_key) and dialect.separator != BLANKS
        return f"(?:{pattern})?" if optional else pattern or "(?!)"

    @functools.cached_property
    def is_plain(self) -> Column:
        by_position = {field.position: field for field in self.table.fields}
        fields = [self._plain_field(by_position.get(i), i == 0) for i in range(self.table.width)]
        pattern = character_class(self.table.dialect.separator).join(fields)
        plain = numbers.matches(self.line, pattern)
        if numbers.CANONICAL not in pattern:
            return plain
        # In a line this short no integer can overflow, and a pattern without bounds is faster.
        short = F.octet_length(self.line) <= 17 + len(fields)
        unbounded = pattern.replace(numbers.CANONICAL, "[1-9][0-9]*")
        return (short & numbers.matches(self.line, unbounded)) | plain

    def quick_kind(self) -> Column:
        """PLAIN, HEADER, IGNORED for what :meth:`is_plain_row` leaves out, or else OTHER."""
        comment = "[#%]" if self.options.comments else COMMENT.removeprefix(r"[ \t]*")
        ignored = self.line.rlike(rf"\A(?:\z|{comment})" if self.marks else r"\A\z")
        return (
            F.when(self._is_among(self.headers), HEADER)
            .when(self._is_among(self.titles), IGNORED)
            .when(self.is_plain, PLAIN)
            .when(ignored, IGNORED)
            .otherwise(OTHER)
        )

    def is_plain_row(self) -> Column:
        """Tells the plain lines, cheaply, once it is known that none is OTHER."""
        left_out = self._is_among(self.headers | self.titles) | (self.line == "")
        for mark in self.marks:
            left_out |= self.line.startswith(mark)
        return ~left_out

    def plain_text(self, field: Field) -> Column:
        """A field of a plain line. An absent one is the empty string."""
        separator, width = self.table.dialect.separator, self.table.width
        text = F.replace(self.line, F.lit('"'), F.lit("")) if self.quoted else self.line
        if field.position < width - 1:
            text = F.substring_index(text, separator, field.position + 1)
        return F.substring_index(text, separator, -1) if field.position else text

    def parse(self, lines: DataFrame) -> DataFrame:
        """Adds ``kind``, ``problem`` and, for the field at each position n, its text ``fn``."""
        table = self.table
        separator = character_class(table.dialect.separator)
        cut = F.split(F.replace(self.line, F.lit('"'), F.lit("")), separator)
        parts = F.when(self.is_plain, cut).otherwise(table.dialect.split_column(self.line))
        split = once(lines, "parts", parts)
        texts = {f"f{field.position}": self._text(field) for field in table.fields}
        checked = split.withColumns(texts).withColumn("problem", self._problem())
        return once(checked, "kind", self._kind())

    def _text(self, field: Field) -> Column:
        text = self.table.dialect.unquote(F.get("parts", field.position))
        if field.required == "long":
            text = F.regexp_replace(text, r"(?<=[0-9])\.0{1,2}\z", "")  # 7.000 may be thousands.
        if all(each.quotes_all for each in self.table.layouts):
            return F.when(text != "", text)  # Such a writer has no other way to spell null.
        return text

    def _problem(self) -> Column:
        """Why a line is no row, or null."""
        table, parts = self.table, F.col("parts")
        size, beyond = F.size(parts), F.slice(parts, table.width + 1, 1 << 30)
        ragged = (size < table.least) | (F.array_join(beyond, "") != "")
        count = F.concat(
            F.lit(f"split at {table.dialect}, it has "),
            size.cast("string"),
            F.when(size == 1, " field").otherwise(" fields"),
            F.lit(f" instead of {table.width}"),
        )
        problem = (
            F.when(~is_text(self.line), NOT_TEXT)
            .when(parts.isNull(), _BAD_QUOTES)
            .when(ragged, count)
        )
        for field in table.fields:
            text = F.col(f"f{field.position}")
            if field.is_key:
                problem = problem.when(text.isNull(), f"its {field.name} is empty")
                if field.traits and not field.required:
                    totals = "it looks like a row of totals (if it is not, pass id_type='string')"
                    problem = problem.when(numbers.matches(text, TOTAL), totals)
            if field.required in ("long", "double"):
                what = "a number" if field.required == "double" else "a 64-bit integer"
                problem = problem.when(~self._is_valid(field), f"its {field.name} is not {what}")
        return problem

    def _is_valid(self, field: Field) -> Column:
        text = F.col(f"f{field.position}")
        traits = numbers.traits_column(text)
        if field.required == "double":
            return traits.bitwiseAND(numbers.BY_DECIMAL_MARK[self.options.decimal]) != 0
        fits = F.expr(f"try_cast(f{field.position} AS long) IS NOT NULL")
        whole = numbers.matches(text, "[+-]?[0-9]+") & fits
        return whole if field.is_key else whole | (traits == numbers.ANY)

    def _kind(self) -> Column:
        dialect, line = self.table.dialect, self.line
        empty = f"[{character_class(dialect.padding + dialect.stops)}]*+"
        if all(each.quotes_all for each in self.table.layouts):
            empty = f'["{empty[1:]}'
        bad = F.col("problem").isNotNull()
        kind = (
            F.when(self._is_among(self.headers | {BOM + each for each in self.headers}), HEADER)
            .when(self._is_among(self.titles) | numbers.matches(line, empty), IGNORED)
        )  # fmt: skip
        if self.marks:
            comment = MARKED if self.options.comments else COMMENT
            marked = line.rlike(rf"\A{BOM}?{MARKED}")
            tagged = marked & F.get("parts", 1).rlike(r"\A[#%][^#%\s]")
            kind = (
                kind.when(line.rlike(rf"\A{BOM}?{comment}"), IGNORED)
                .when(tagged, F.when(bad, BAD).otherwise(TAGGED))
                .when(marked & ~bad, MARKED_ROW)
                .when(marked, F.when(self._is_undecodable_row(), BAD).otherwise(IGNORED))
            )
        return kind.when(bad, BAD).otherwise(ROW)

    def _is_undecodable_row(self) -> Column:
        """A comment may be in any encoding, but what could be a row may not."""
        return (F.col("problem") == NOT_TEXT) & (F.size("parts") == self.table.width)
