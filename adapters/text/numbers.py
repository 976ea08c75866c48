"""Tells the type of a column of text from how its values are spelled.

Each spelling has a set of traits, as bits. A column has those that all its values share. The
patterns mean the same to Python, which sees a sample, and to Java, which sees everything.
"""

from __future__ import annotations

import functools
import operator
import re
from collections.abc import Iterable

from pyspark.sql import Column
from pyspark.sql import functions as F

LONG = 1  # A canonical decimal that fits 64 bits.
POINT = 2  # A number, if the point is the decimal mark.
COMMA = 4  # A number, if the comma is.
NO_POINT = 8
NO_COMMA = 16
QUANTITY = 32  # Not a code, such as 007, that a number would spoil.
ABSENT = 64
ANY = 127
NUMBER = POINT | COMMA
WHOLE = NUMBER | NO_POINT | NO_COMMA
INTEGER = WHOLE | QUANTITY | LONG

BY_DECIMAL_MARK = {".": POINT, ",": COMMA, None: NUMBER}


def _up_to(limit: int) -> str:
    """A pattern for the numbers up to ``limit`` that have as many digits."""
    digits = str(limit)
    smaller = [
        f"{digits[:i]}[{int(i == 0)}-{int(digit) - 1}][0-9]{{{len(digits) - i - 1}}}"
        for i, digit in enumerate(digits)
        if digit != "0"
    ]
    return "|".join([*smaller, digits])


CANONICAL = f"(?:-?[1-9][0-9]{{0,17}}|0|-?(?:{_up_to(2**63 - 1)})|{-(2**63)})"
_NULLS = r"|NA|N/A|n/a|#N/A|NULL|null|None|\(null\)|\\N"
_EXPONENT = "(?:[eE][+-]?[0-9]+)?"
_LEAD = "[+-]?[1-9][0-9]{0,2}"
_GAPS = " '\u00a0\u202f"

_SPELLINGS = [
    (CANONICAL, INTEGER),
    (_NULLS, ANY),
    ("[+-]?(?:0[0-9]+|[0-9]{19,})", WHOLE),
    (f"[+-]?(?:[0-9]+{_EXPONENT}|(?i:inf|infinity))|(?i:nan)", WHOLE | QUANTITY),
    (rf"{_LEAD}\.[0-9]{{3}}", NUMBER | NO_COMMA | QUANTITY),
    (rf"{_LEAD},[0-9]{{3}}", NUMBER | NO_POINT | QUANTITY),
    (rf"[+-]?(?:[0-9]+\.[0-9]*|\.[0-9]+){_EXPONENT}", POINT | NO_COMMA | QUANTITY),
    (rf"[+-]?[0-9]*,[0-9]+{_EXPONENT}", COMMA | NO_POINT | QUANTITY),
    (rf"{_LEAD}(?:[{_GAPS}][0-9]{{3}}){{1,6}}", WHOLE),
    (rf"{_LEAD}(?:[,{_GAPS}][0-9]{{3}}){{1,6}}(?:\.[0-9]*)?", POINT | QUANTITY),
    (rf"{_LEAD}(?:[.{_GAPS}][0-9]{{3}}){{1,6}}(?:,[0-9]*)?", COMMA | QUANTITY),
]
_COMPILED = [(re.compile(pattern), traits) for pattern, traits in _SPELLINGS]


def traits_of(value: str) -> int:
    """The traits of one value."""
    return next((traits for pattern, traits in _COMPILED if pattern.fullmatch(value)), 0)


def shared_traits(values: Iterable[str]) -> int:
    """The traits of a column."""
    return functools.reduce(operator.and_, map(traits_of, values), ANY)


def is_number(value: str) -> bool:
    return bool((traits := traits_of(value)) & NUMBER and not traits & ABSENT)


def is_long(value: str) -> bool:
    return traits_of(value) == INTEGER


def matches(text: Column, pattern: str) -> Column:
    """Whether all of a text matches a pattern."""
    return text.rlike(rf"\A(?:{pattern})\z")


def traits_column(text: Column) -> Column:
    """:func:`traits_of` in Spark. Null is absent."""
    cases = F.when(text.isNull(), ANY)
    for pattern, traits in _SPELLINGS:
        cases = cases.when(matches(text, pattern), traits)
    return cases.otherwise(0)


def plain_pattern(traits: int) -> str | None:
    """A quick pattern for values that leave a column's type as it is; None if any text does."""
    if traits & ABSENT:
        return ""
    if not traits & NUMBER:
        return None
    if traits & NUMBER == NUMBER:
        return CANONICAL
    mark = r"\." if traits & POINT else ","
    return f"-?(?:0|[1-9][0-9]{{0,17}})(?:{mark}[0-9]+)?{_EXPONENT}"


def without_grouping(text: Column, decimal: str) -> Column:
    """A number as Spark's cast reads it, or null if it is absent."""
    grouping = _GAPS + ("," if decimal == "." else ".")
    return F.when(~matches(text, _NULLS), F.translate(text, decimal + grouping, "."))
