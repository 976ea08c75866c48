"""Classifies and splits the lines that ``plain`` cannot. It runs in Spark's Python workers."""

from __future__ import annotations

import re
from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from sparkgraph.adapters.text import ids, numbers
from sparkgraph.adapters.text.dialect import BLANKS, Dialect, Quoted
from sparkgraph.adapters.text.lines import BOM, COMMENT, MARKED, NOT_TEXT
from sparkgraph.adapters.text.lists.fields import Field
from sparkgraph.adapters.text.lists.table import Table

_BAD_QUOTES = (
    "its quotes do not enclose whole fields (if they are ordinary characters, pass quotes=False; "
    "a field that spans lines needs CsvInput with multiLine=True)"
)
_NOT_TEXT = re.compile("[\0\udc80-\udcff]")
_MARKED, _TAG = re.compile(MARKED), re.compile(r"[#%][^#%\s]")


class Kind(Enum):
    """What a line is."""

    ROW = auto()
    TAGGED = auto()  # A row with a comment mark before both its ids: #rust,#python.
    MARKED = auto()  # A row with one before its first, or else a comment.
    UNUSUAL = auto()  # A row with an id unlike the others: a word among integers.
    RESPELLED = auto()  # A row with an id like 7.0 among integers.
    HEADER = auto()
    IGNORED = auto()
    BAD = auto()


class Line(NamedTuple):
    """A parsed line. ``values`` are its fields' texts; ``detail`` is a problem, or an odd id."""

    kind: Kind
    values: Sequence[str | None] = ()
    detail: str = ""


class RowParser:
    """Parses the lines of one table. It holds nothing of the files, so tasks can be given it."""

    def __init__(self, table: Table) -> None:
        options, self.dialect, self.fields = table.options, table.dialect, table.fields
        self.least, self.width, self.keys = table.least, table.width, table.keys
        self.headers, self.titles, self.marks = table.headers, table.titles, table.marks
        self.comment = re.compile(MARKED if options.comments else COMMENT)
        self.decimal, self.is_recorded = options.decimal, table.record is not None
        self.is_decoded = table.layouts[0].decoded
        # A writer that quotes everything has no other way to spell null than "".
        self.quotes_all = all(each.quotes_all for each in table.layouts)
        self.empty = self.dialect.padding + self.dialect.separator + '"' * self.quotes_all
        # No integer holds a blank, so among tabs a space is a slip of the finger.
        self.may_have_spaces = self.dialect.separator == "\t" and all(
            key.form in (ids.Form.INTEGER, ids.Form.DIGITS) for key in self.keys
        )

    def parse(self, line: str) -> Line:
        """``line`` has lone surrogates for its bytes that are not UTF-8."""
        line = line if self.is_recorded else line.removeprefix(BOM)
        if line in self.headers:
            return Line(Kind.HEADER)
        if line in self.titles or not line.strip(self.empty):
            return Line(Kind.IGNORED)
        marked = bool(self.marks and _MARKED.match(line))
        if marked and self.comment.match(line):
            return Line(Kind.IGNORED)
        parts = self._split(line)
        values = [self._value(field, parts) for field in self.fields]
        problem = NOT_TEXT if _NOT_TEXT.search(line) else self._problem(parts, values)
        marked = marked and not (parts and ids.is_marker(parts[0]))  # As #N/A is.
        tagged = marked and len(parts) > 1 and _TAG.match(parts[1])
        if problem:
            # A comment may be in any encoding, but what could be a row may not.
            could_be_row = tagged or (problem == NOT_TEXT and len(parts) == self.width)
            return Line(Kind.BAD if could_be_row or not marked else Kind.IGNORED, parts, problem)
        return Line(Kind.TAGGED if tagged else Kind.MARKED, values) if marked else self._row(values)

    def _split(self, line: str) -> list[str]:
        parts = self.dialect.split(line)
        if self.may_have_spaces and " " in line and not self._has_integer_ids(parts):
            again = Dialect(BLANKS, self.dialect.quotes).split(line)
            if self.least <= len(again) <= self.width and self._has_integer_ids(again):
                return again
        return parts

    def _has_integer_ids(self, parts: list[str]) -> bool:
        return all(k.position < len(parts) and ids.is_digits(parts[k.position]) for k in self.keys)

    def _value(self, field: Field, parts: list[str]) -> str | None:
        text = parts[field.position] if field.position < len(parts) else ""
        if not text:
            return text if isinstance(text, Quoted) and not self.quotes_all else None
        if field.required == "long" and not numbers.is_long(text):
            number = numbers.as_long(text, self.decimal)
            return text if number is None else str(number)
        return text

    def _problem(self, parts: list[str], values: list[str | None]) -> str | None:
        """Why a line is no row."""
        if not parts:
            return _BAD_QUOTES
        if len(parts) < self.least or any(parts[self.width :]):
            count = f"{len(parts)} field{'s' * (len(parts) != 1)}"
            return f"split at {self.dialect}, it has {count} instead of {self.width}"
        for field, text in zip(self.fields, values, strict=True):
            if text is None:
                if field.is_key:
                    return f"its {field.name} is empty"
            elif field.is_key and self.is_decoded and "\ufffd" in text:
                return f"its {field.name} is not valid text (pass the file's encoding=)"
            elif field.required == "double":
                if not numbers.traits_of(text) & numbers.BY_DECIMAL_MARK[self.decimal]:
                    return f"its {field.name} is not a number"
            elif field.required == "long" and not numbers.is_long(text):
                if numbers.has_lost_digits(text):
                    return f"its {field.name} was rounded, and has lost digits"
                if field.is_key or numbers.traits_of(text) != numbers.ANY:
                    hint = " (see decimal=)" * (len(numbers.readings(text)) > 1)
                    return f"its {field.name} is not a 64-bit integer{hint}"
        return None

    def _row(self, values: list[str | None]) -> Line:
        """A well-formed row, by whether its ids are like the others of their columns."""
        row = Line(Kind.ROW, values)
        for key, text in zip(self.keys, values, strict=False):
            if key.required or text is None:
                continue
            if key.form is ids.Form.TEXT:
                is_usual = not (key.markers and re.fullmatch(key.markers, text))
            else:
                is_usual = ids.has_digit(text) if key.form is ids.Form.CODE else ids.is_digits(text)
            if not is_usual and not ids.is_respelled(text):
                return Line(Kind.UNUSUAL, values, text)
            if not is_usual:
                row = Line(Kind.RESPELLED, values, text)
        return row
