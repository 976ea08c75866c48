"""Checks that the first two columns of a list without a header are its edges' ends.

The two ends of a graph's edges hold the same vertices. So the first two columns are in doubt when
another pair of columns shares its values, or their kind, and they do not.
"""

from __future__ import annotations

import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from sparkgraph.adapters.text.dialect import Rows
from sparkgraph.adapters.text.ids import is_digits, is_marker, is_respelled
from sparkgraph.adapters.text.lines import quoted
from sparkgraph.adapters.text.numbers import is_number
from sparkgraph.errors import InputError

_COLUMNS = 30  # No more are compared.
_HANDFUL = 10
_DATE = re.compile(r"\d{4}-\d\d-\d\d([ T].*)?|\d\d?[/.]\d\d?[/.]\d{4}( .*)?|\d\d?:\d\d(:\d\d)?")

Values = Sequence[str]


def refuse_doubtful_ends(rows: Rows, where: object, start: int = 0) -> None:
    """Raise an error that shows both readings, if two other columns could be the ends.

    The columns before ``start`` are known to be no ends.
    """
    columns = list(zip(*(row[start:_COLUMNS] for row in rows), strict=False))
    if len(columns) > 2 and (found := next(_other_ends(columns), None)):
        (i, j), why = found
        row, readings = rows[0], ((start + i, start + j), (start, start + 1))
        theirs, ours = (
            f"from {quoted(row[a])} to {quoted(row[b])}, pass src={a}, dst={b}" for a, b in readings
        )
        raise InputError(
            f"Cannot tell which columns of {where} are the ends, since {why}. To read the row "
            f"{quoted(', '.join(row))} as an edge {theirs}; as one {ours}."
        )


def _other_ends(columns: Sequence[Values]) -> Iterator[tuple[tuple[int, int], str]]:
    """Pairs of columns that could be the ends, the likeliest first, each with the reason."""
    first, second, third = columns[:3]
    looks = list(map(_look, columns))
    if all(value and not re.search(r"\w", value) for value in second):
        yield (0, 2), "an arrow or another sign stands between two"
    ours = _shared(first, second)
    pairs = [pair for pair in itertools.combinations(range(len(columns)), 2) if pair != (0, 1)]
    pairs = [(i, j) for i, j in pairs if looks[i] == looks[j] and looks[i] in ("text", "integer")]
    for i, j in sorted(pairs, key=lambda pair: looks[pair[0]] != "text"):
        theirs = _shared(columns[i], columns[j])
        if theirs > 2 * ours if looks[i] == "text" else not ours and _share_ids(columns, i, j):
            yield (i, j), "two that are not the first share their values"
    if not ours and looks[:3] == ["text"] * 3:
        relations = len(set(second))
        if relations <= _HANDFUL and 2 * relations <= min(len(set(first)), len(set(third))):
            yield (0, 2), "the second repeats a few words, as a relation does"
    for i, j in pairs:
        is_text = looks[i] == "text" and looks[0] != looks[1] and not _is_constant(columns[j])
        if not ours and ({"fraction", "date"} & {*looks[:2]} or (is_text and i < 2)):
            yield (i, j), "two look alike, and the first two do not"
    # Ids count the rows too, in a path or in a tree, but not for long beside such other columns.
    is_index = len(first) >= _HANDFUL and _counts(first) and 1 < len(set(second)) < len(second)
    if (1, 2) in pairs and is_index and len(set(third)) > _HANDFUL:
        yield (1, 2), "the first numbers the rows"


def _look(column: Values) -> str:
    """The usual kind of a column's values: integer, fraction, date, text or empty."""

    def look(value: str) -> str:
        if is_digits(value) or is_respelled(value):
            return "integer"
        return "fraction" if is_number(value) else "date" if _DATE.fullmatch(value) else "text"

    found = Counter(look(value) for value in column if value and not is_marker(value))
    if found["fraction"] and not found["text"]:
        return "fraction"
    return found.most_common(1)[0][0] if found else "empty"


def _shared(one: Values, other: Values) -> int:
    """How many values are in both columns, other than side by side."""
    apart = [(a, b) for a, b in zip(one, other, strict=True) if a != b]
    both = {a for a, _ in apart} & {b for _, b in apart}
    return sum(bool(value) and not is_marker(value) for value in both)


def _share_ids(columns: Sequence[Values], i: int, j: int) -> bool:
    """Whether two columns of integers are more likely the ends than an end and a weight are.

    Small weights share values with small ids by chance, so it takes more than that.
    """
    first, second, one, other = *columns[:2], columns[i], columns[j]
    shared, most = _shared(one, other), max(len(set(one)), len(set(other)))
    if not shared or _is_scale(other):
        return False
    rival = second if i == 0 else first
    if _digits(one) == _digits(other) > 3 and (shared > 4 or _digits(rival) != _digits(one)):
        return True  # Few weights are that large.
    if i == 0:
        is_relation = _is_scale(second) and not _is_constant(second)
        return shared >= (3 if is_relation else 2) and shared >= most * (
            0.3 if is_relation else 0.75
        )
    is_unlike = _look(first) != "integer" or _digits(first) >= _digits(second) + 3
    return 3 * shared >= most and (is_unlike or _counts(first))


def _digits(column: Values) -> int:
    return max(map(len, column))


def _is_scale(column: Values) -> bool:
    """Whether a column repeats a handful of small values, as ratings and signs do."""
    is_small = all(len(value) <= 3 for value in column)
    return is_small and len(set(column)) <= min(_HANDFUL, len(column) // 3)


def _is_constant(column: Values) -> bool:
    return len(set(column)) == 1 < len(column)


def _counts(column: Values) -> bool:
    """Whether a column counts the rows, from 0 or from 1."""
    counts = (list(map(str, range(start, start + len(column)))) for start in (0, 1))
    return list(column) in counts
