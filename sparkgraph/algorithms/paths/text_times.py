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


def _keys(texts: pa.Array) -> pa.Array:
    zoned = pc.match_substring_regex(texts, _ZONED)
    instants = texts.filter(zoned).cast(pa.timestamp("ns", "UTC"))
    texts = pc.replace_with_mask(texts, zoned, instants.cast(pa.timestamp("ns")).cast(pa.string()))
    is_time = pc.match_substring_regex(texts, _LOCAL)
    if pc.any(pc.and_not(pc.match_substring_regex(texts, r"\d"), is_time)).as_py():
        raise ValueError
    digits = pc.utf8_rtrim(pc.replace_substring_regex(texts, r"\D", ""), "0")
    return pc.if_else(is_time, digits, texts)
