"""Tests for whether a first row is a header, although it has none of the usual names."""

from __future__ import annotations

import re
from collections.abc import Sequence

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from sparkgraph.adapters.text.dialect import Rows
from sparkgraph.adapters.text.ids import has_digit
from sparkgraph.adapters.text.lines import quoted
from sparkgraph.adapters.text.numbers import NUMBER, is_long, is_number, traits_of
from sparkgraph.errors import InputError
from sparkgraph.io.column_names import names_a_pair, words_of

_VARIABLES = (["u", "v"], ["i", "j"], ["x", "y"])  # What mathematicians call an edge's ends.
_ROLES = (
    *({"parent", "child"}, {"start", "end"}, {"head", "tail"}, {"subject", "object"}),
    *({"sender", "receiver"}, {"sender", "recipient"}, {"caller", "callee"}, {"citing", "cited"}),
    *({"follower", "followee"}, {"employee", "manager"}, {"user", "item"}, {"user", "friend"}),
)


def doubt(row: Sequence[str], where: object, header: str = "a header") -> InputError:
    """The error for a first row that could be a header as well as data."""
    return InputError(
        f"Cannot tell whether {quoted(', '.join(row))} in {where} is {header} or a row. Pass "
        "header=True to leave it out of the rows, or header=False to keep it."
    )


def recurs(row: Sequence[str], others: Rows) -> bool:
    """Whether a row's first values occur in other rows, as ids do and column names do not."""
    values = set(filter(None, row[:2]))
    return any(not values.isdisjoint(other) for other in others if list(other) != list(row))


def numeric_columns(rows: Rows, width: int) -> list[int]:
    """The columns that hold numbers throughout, or, in a long sample, but for a few mistakes."""
    rows = [row for row in rows[: max(50, 30_000 // (width or 1))] if len(row) >= width]
    return [
        i
        for i in range(width)
        if any(is_number(row[i]) for row in rows)
        and sum(not traits_of(row[i]) & NUMBER for row in rows) <= len(rows) // 10
    ]


def numbers_columns(row: Sequence[str]) -> bool:
    """Whether a row counts from 0, as the names of pandas' unnamed columns do."""
    return all(value == str(n) for n, value in enumerate(row))


def is_shaped_like(values: Sequence[str], below: Rows, coded: bool = False) -> bool:
    """Whether values have the digits and punctuation of the ids below, or else their one length."""

    def shape(value: str) -> set[str]:
        return set(re.sub(r"\d", "0", re.sub(r"[^\W\d]|\s", "", value)))

    ids = [value for row in below for value in row[: len(values)]]
    if all(shape(value) for value in values):
        return all(shape(value) in map(shape, ids) for value in values)
    is_uniform = len({(len(each), each.isupper()) for each in (*values, *ids)}) == 1
    return is_uniform and not coded and [each.lower() for each in values] not in _VARIABLES


def looks_like_names(row: Sequence[str], below: Rows, keys: int) -> bool:
    """Whether a row that is not proved to be a header looks more like one than like those below."""
    below = [other for other in below if len(other) == len(row) and other != row]
    if not below or len(row) < keys or not all(row[:keys]) or recurs(row, below):
        return False
    columns = list(zip(*below, strict=True))
    if all(map(is_long, row)):  # The columns' numbers, above a column that has no integer.
        counts = len(row) > 1 and numbers_columns([str(int(n) - int(row[0])) for n in row])
        lacking = len(below) > 1 and any(not any(map(is_long, column)) for column in columns)
        return counts and row[0] in ("0", "1") and lacking
    if any(map(is_number, row)):
        return False
    ids = [value for column in columns[:keys] for value in column]
    if are_names(row[:keys]) and not any(_is_named_alike(row[:keys], value) for value in ids):
        return True
    if all("." in name for name in row[:keys]) and not any("." in value for value in ids):
        return True
    if all(map(str.istitle, row[:keys])) and len(ids) > 1 and all(map(str.islower, ids)):
        return True
    # As "when" above dates, or "account" above crm-17.
    return not any(map(has_digit, row)) and any(
        re.search(r"[^\W\d]", name) and not traits_of(name) and all(map(has_digit, column))
        for name, column in zip(row, columns, strict=True)
    )


def are_names(row: Sequence[str]) -> bool:
    """Whether these are like ``node1,node2``, ``V1,V2``, ``user_id,friend_id`` or ``head,tail``."""
    numbered = re.fullmatch(r"([A-Za-z_ .]+)(?:0\n\1[1]|1\n\1[2])", "\n".join(row))
    nouns = all(words_of(name)[-1:] in (["id"], ["name"], ["key"]) for name in row)
    return bool(numbered) or nouns or names_a_pair(row) or {*map(str.lower, row)} in _ROLES


def _is_named_alike(row: Sequence[str], value: str) -> bool:
    """Whether an id has the words that the row's values share, as ``node7`` has of ``node1``."""
    shared = set.intersection(*(set(words_of(name)) for name in row))
    return bool(shared) and shared <= set(words_of(value))


def refuse_lone_first_edge(
    ends: Sequence[str], sample: Rows, edges: DataFrame | None, where: object
) -> None:
    """A first edge whose ends occur nowhere else, in a graph where others do, may be a header.

    ``sample`` holds the ends of the first edges, and ``edges`` all of them, unless the sample does.
    """
    below = [row for row in sample if row != ends]
    if not below or recurs(ends, below) or is_shaped_like(ends, below):
        return
    ids = [value for row in below for value in set(row)]
    others_recur = len(set(ids)) < len(ids)
    if edges is not None:
        src, dst = F.col("src"), F.col("dst")
        edges = edges.where((src != ends[0]) | (dst != ends[1]))
        if not edges.where(src.isin(*ends) | dst.isin(*ends)).isEmpty():
            return
        degrees = (
            edges.select(F.explode(F.array_distinct(F.array(src, dst)))).groupBy("col").count()
        )
        others_recur = others_recur or not degrees.where("count > 1").isEmpty()
    if others_recur:
        raise doubt(ends, where)


def refuse_counts(sample: Rows, rows: int, where: object) -> None:
    """Refuse a first line ``n m`` or ``n n m`` above m edges between n vertices: it counts them."""
    first, *below = sample
    ids = [value for row in below for value in row[:2]]
    is_shaped = len(first) <= 3 and len(set(first[:-1])) == 1
    if not is_shaped or rows < 4 or not all(map(is_long, (*first, *ids))):
        return
    if int(first[-1]) == rows - 1 and all(0 <= int(each) <= int(first[0]) for each in ids):
        raise doubt(first, where, "the numbers of vertices and edges")
