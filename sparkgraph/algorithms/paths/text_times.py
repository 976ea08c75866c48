"""Orders times that are written as text, as those from a CSV file are."""

from __future__ import annotations

import pyarrow as pa
import pyarrow.compute as pc

from sparkgraph.errors import GraphError
from sparkgraph.values.conversion import MISFIT, first_failing

_CLOCK = r"\d\d:\d\d(:\d\d([.,]\d+)?)?"
_LOCAL = rf"^(\d{{4}}([-/.]\d\d){{1,2}}([T ]{_CLOCK})?( UTC)?|{_CLOCK})$"
_ZONED = rf"^\d{{4}}-\d\d-\d\d[T ]{_CLOCK}(Z|[+-]\d\d(:?\d\d)?)$"


def sort_keys(texts: pa.Array, column: str) -> pa.Array:
    """Texts whose order is that of the times. Text without digits is its own key.

    Any other is refused: as text, 10 would come before 9, and 1/2/2025 before 9/2/2024.
    """
    try:
        return _keys(texts)
    except MISFIT:
        raise GraphError(
            f"Column {column!r} holds the text {texts[first_failing(texts, _keys)].as_py()!r}, "
            "whose place in time cannot be told. Cast the column to a number or a timestamp, or "
            "write times from the year down, as in 2024-01-31 09:30."
        ) from None


def instants(texts: pa.Array, column: str) -> pa.Array:
    """The times as timestamps, for their differences. Each must have a whole date."""
    keys = sort_keys(texts, column)
    try:
        return _instants(texts, keys)
    except MISFIT:
        bad = first_failing(texts, lambda some: _instants(some, _keys(some)))
        raise GraphError(
            f"Column {column!r} holds the text {texts[bad].as_py()!r}, which has no date. Cast "
            "the column to a number or a timestamp."
        ) from None


def _instants(texts: pa.Array, keys: pa.Array) -> pa.Array:
    if not pc.all(pc.match_substring_regex(texts, r"^\d{4}\D\d\d\D\d\d"), min_count=0).as_py():
        raise ValueError
    parts, iso = r"^(....)(..)(..)(..)(..)(..)(.{6}).*", r"\1-\2-\3T\4:\5:\6.\7"
    written = pc.replace_substring_regex(pc.utf8_rpad(keys, 20, "0"), parts, iso)
    return written.cast(pa.timestamp("us"))


def _keys(texts: pa.Array) -> pa.Array:
    zoned = pc.match_substring_regex(texts, _ZONED)
    instants = texts.filter(zoned).cast(pa.timestamp("ns", "UTC"))
    texts = pc.replace_with_mask(texts, zoned, instants.cast(pa.timestamp("ns")).cast(pa.string()))
    is_time = pc.match_substring_regex(texts, _LOCAL)
    if pc.any(pc.and_not(pc.match_substring_regex(texts, r"\d"), is_time)).as_py():
        raise ValueError
    digits = pc.utf8_rtrim(pc.replace_substring_regex(texts, r"\D", ""), "0")
    return pc.if_else(is_time, digits, texts)
