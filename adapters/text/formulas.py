"""Keeps a spreadsheet from running a cell's text as a formula, with an apostrophe before it.

Text that already looks guarded gets one more apostrophe, so that removing one always restores it.
The patterns mean the same to Java and to Python.
"""

from __future__ import annotations

import re

from pyspark.sql import Column
from pyspark.sql import functions as F

_BLANKS = r"[ \t\r\n\u00a0\ufeff]*"  # Some spreadsheets trim a cell first.
_SIGN = r"[=+@\-\uff1d\uff0b\uff20\uff0d]"  # East Asian ones take the full-width signs too.
_HARMLESS = "|".join(
    [
        r"[+-][$\u00a3\u00a5\u20ac]?[0-9.,]+(?:[eE][+-]?[0-9]+)?%?",  # A number
        r"\+[0-9 ()./-]+(?:(?:x|ext\.?) ?[0-9]+)?",  # A phone number
        r"@[A-Za-z0-9_.@\u00c0-\u1fff\u3040-\ud7ff-]*",  # A handle
        r"-+|\++",
    ]
)
_GUARDED = rf"\A'+{_BLANKS}{_SIGN}"
_UNSAFE = rf"\A(?:'+{_BLANKS}|{_BLANKS}(?!(?:{_HARMLESS}) *(?![\s\S]))){_SIGN}"


def guarded(text: Column) -> Column:
    """The text, with an apostrophe before it if a spreadsheet would run it."""
    # Most text starts with a letter or a digit, which is far quicker to tell than a pattern.
    is_ordinary = text.between("A", "{") | text.between("0", ":")
    return F.when(~is_ordinary & text.rlike(_UNSAFE), F.concat(F.lit("'"), text)).otherwise(text)


def unguarded(text: Column) -> Column:
    """The inverse of :func:`guarded`."""
    is_guarded = text.startswith("'") & text.rlike(_GUARDED)
    return F.when(is_guarded, text.substr(F.lit(2), F.length(text))).otherwise(text)


def guarded_name(name: str) -> str:
    """Like :func:`guarded`, for a column's name in a header."""
    return f"'{name}" if re.match(_UNSAFE, name) else name
