"""Tells a delimited file's header from its rows, and from a title above it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from sparkgraph.adapters.text.dialect import BLANKS, Dialect, Quoted, Rows, usual_width
from sparkgraph.adapters.text.lists.first_row import (
    are_names,
    doubt,
    is_shaped_like,
    looks_like_names,
    numbers_columns,
    numeric_columns,
    recurs,
)
from sparkgraph.adapters.text.lists.options import Options
from sparkgraph.adapters.text.numbers import is_long, is_number, traits_of
from sparkgraph.errors import InputError
from sparkgraph.io.column_names import has_usual_names, names_a_pair, position_of

TITLE_LINES = 10  # The most that can stand above a header, besides comments and empty lines.


@dataclass(frozen=True)
class Header:
    """A file's column names, from the row at position ``at`` or from the line ``comment``."""

    names: tuple[str, ...] | None = None
    at: int | None = None
    comment: str | None = None
    guessed: bool = False  # Whether only the rows below it make it a header.


def find_header(
    rows: Rows, comments: Sequence[str], dialect: Dialect, options: Options, where: object
) -> Header:
    """The header of some rows, or of the ``comments`` above them. Without one, it is empty."""
    if options.header is False:
        return Header()
    if (at := _named_row(rows, options, where)) is not None:
        return Header(names_in(rows, at), at)
    keys = len(options.keys)
    at = _guessed_row(rows, keys)
    commented = _commented(comments, rows, dialect, options, where, certain=at is not None)
    if commented and (at is None or options.header or options.given_names):
        return commented
    if options.header:
        wide = (n for n, row in enumerate(rows[:TITLE_LINES]) if sum(map(bool, row)) >= keys)
        at = next(wide, 0) if at is None else at
        return Header(names_in(rows, at), at)
    if at is not None:
        return Header(names_in(rows, at), at, guessed=True)
    if looks_like_names(rows[0], rows[1:], keys):
        raise doubt(rows[0], where)
    return Header()


def is_named(row: Sequence[str], options: Options) -> bool:
    """Whether a row has the names that the user gave, or else usual ones."""
    if options.given_names:
        return all(position_of(name, row) is not None for name in options.given_names)
    keys = len(options.keys)
    return has_usual_names(row, keys) and not any(map(is_number, row[:keys]))


def names_in(rows: Rows, at: int) -> tuple[str, ...]:
    """A header's names. That of an index column, as pandas and R write one, is empty."""
    names = ("" if re.fullmatch(r"Unnamed: 0(\.\d+)?", name) else str(name) for name in rows[at])
    return (*[""] * _has_row_names(rows[at], rows[at + 1 :]), *names)


def _has_row_names(row: Sequence[str], below: Rows) -> bool:
    """Whether each row starts with a number that the header leaves out, as R's tables do."""
    if not below or any(map(is_number, row)) or {len(each) for each in below} != {len(row) + 1}:
        return False
    first, second, last = ([each[i] for each in below] for i in (0, 1, -1))
    if not all(map(is_long, first)) or len({*first}) < len(first) or not any(last):
        return False
    if len(row) == 2 and any(is_number(value) and not is_long(value) for value in last):
        return False  # Two ends, and a weight that lacks its name.
    if all(isinstance(value, Quoted) for value in (*row, *first)):
        return True
    third = [each[2] for each in below if each[2:]]
    are_ends = not any(map(is_number, (*second, *third))) or bool({*second} & {*third})
    return are_ends and {*first}.isdisjoint(second) and numbers_columns(["0", *first])


def _named_row(rows: Rows, options: Options, where: object) -> int | None:
    """The row whose names show that it is the header, if there is one."""
    width = usual_width(rows)
    named = [at for at, row in enumerate(rows[:TITLE_LINES]) if is_named(row, options)]
    if not named:
        return None
    # A title such as 'Roads from A to B' has usual names too, but not the rows' width.
    at = next(
        (at for at in named if len(rows[at]) == width and len(rows[named[0]]) != width), named[0]
    )
    row, below = rows[at], rows[at + 1 :]
    if options.header or options.given_names:
        return at if _follows_titles(rows, at) or (options.header and at <= 2) else None
    has_numbers, again = any(map(is_number, row)), recurs(row, below)
    if _follows_titles(rows, at):
        if (has_numbers or len(options.keys) == 1) and again:
            return None
        numeric = numeric_columns(below, len(row))
        if 0 in numeric or not (has_numbers or (again and not numeric)):
            return at
    elif at > 2 or len(options.keys) == 1 or has_numbers or recurs(row, rows):
        return None
    raise doubt(row, where)


def _guessed_row(rows: Rows, keys: int) -> int | None:
    """The row that is unlike those below it as only a header is, if just titles precede it."""
    for at, row in enumerate(rows[:TITLE_LINES]):
        below = rows[at + 1 :]
        if below and (
            _is_text_above_numbers(row, below)
            or _leaves_out_an_index(row, below, keys)
            or _numbers_columns_of_text(row, below, keys)
        ):
            return at if _follows_titles(rows, at) else None
    return None


def _follows_titles(rows: Rows, at: int) -> bool:
    return all(_is_title(above, len(rows[at]), rows[at + 1 :]) for above in rows[:at])


def _is_text_above_numbers(row: Sequence[str], below: Rows) -> bool:
    names = list(filter(None, row))
    if any(map(is_number, row)) or len(row) != usual_width(below) or len(names) < min(2, len(row)):
        return False
    others = [other for other in below if other != row]
    numeric = numeric_columns(others, len(row))
    if recurs(row, below) or (0 not in numeric and is_shaped_like(row[:1], others, coded=True)):
        return False
    return any(not traits_of(row[i]) and re.search(r"[^\W\d]", row[i]) for i in numeric)


def _leaves_out_an_index(row: Sequence[str], below: Rows, keys: int) -> bool:
    """Whether a row names all columns but a first one that tells the rows apart."""
    if _has_row_names(row, below):
        return len(row) >= keys and all(isinstance(name, Quoted) for name in row)
    if len(row) <= keys or len(row) != usual_width(below) or row[0] or not all(row[1:]):
        return False
    is_index = all(other and other[0] for other in below)
    return is_index and (numbers_columns(row[1:]) or not any(map(is_number, row)))


def _numbers_columns_of_text(row: Sequence[str], below: Rows, keys: int) -> bool:
    """Whether a row is ``0,1``, as pandas calls unnamed columns, and the ids are no numbers."""
    if not numbers_columns(row) or len(row) != usual_width(below) or len(row) < 2:
        return False
    return not any(is_number(value) for other in below for value in other[:keys])


def _is_title(row: Sequence[str], width: int, below: Rows) -> bool:
    """Whether a line above the header cannot be one of the rows below it."""
    if row and all(map(is_number, row)):
        return False
    if len(row) != width or sum(map(bool, row)) < min(2, width):
        return True
    return any(not traits_of(row[i]) for i in numeric_columns(below, width))


def _commented(
    comments: Sequence[str],
    rows: Rows,
    dialect: Dialect,
    options: Options,
    where: object,
    certain: bool,
) -> Header | None:
    """The comment that names the columns, as NumPy's and STRING's do, if there is one.

    With ``certain``, one of the rows looks like a header, and only usual names count.
    """
    width, found = usual_width(rows), []
    for line in reversed(comments):
        bare = re.sub(r"^[ \t]*[#%]+ *", "", line)
        row = next((r for r in map(dialect.split, (bare, bare.lstrip())) if len(r) == width), [])
        if row and not any(name.startswith(("#", "%")) for name in row[1:2]):
            found.append(Header(tuple(map(str, row)), comment=line))
            if is_named(row, options) or (names_a_pair(row) and not recurs(row, rows)):
                return found[-1]
    if certain or options.comments or not found or found[0].comment != comments[-1]:
        return None
    names, line = found[0].names or (), comments[-1]
    if any(map(is_number, names)) or recurs(names, rows):
        return None
    has_spaces = dialect.separator == BLANKS or re.search(r"^\s*[#%]+ |, ", line)
    is_prose = has_spaces and not are_names(names[:2])
    if not options.header:
        return found[0] if not is_prose and _is_text_above_numbers(names, rows) else None
    if not is_prose or recurs(rows[0], rows[1:]) or any(map(is_number, rows[0])):
        return found[0]
    if looks_like_names(rows[0], rows[1:], len(options.keys)):
        return None
    raise InputError(
        f"The header of {where} could be the comment {line!r:.200} or the line below it. Pass "
        "comments=True if it is the line below, or else header=False."
    )
