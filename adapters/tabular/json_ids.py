"""Settles whether the ids in JSON are integers, where they are not all spelled as plain ones.

A word among integers most likely marks a missing id, and as a vertex it would join all the vertices
that lack a partner. And ``2`` and ``2.0`` must not be two vertices.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from sparkgraph.adapters.text import ids, numbers

_NUMBER = r"\A-?([0-9]+)(?:\.([0-9]+))?(?:[eE]([+-]?[0-9]{1,3}))?\z"
_FIRST_ROWS = 100_000


class JsonId:
    """Expressions over the ``text`` of one field, in a frame that also has its whole ``line``.

    ``is_declared`` says that the user asked for longs, so that ``"2.0"`` in quotes is one too.
    """

    def __init__(self, name: str, text: Column, is_declared: bool) -> None:
        self.name, self.text = name, text
        self._number = F.when(text.rlike(_NUMBER), text.cast("double"))
        self._is_digits = numbers.matches(text, "-?[0-9]+")
        self._is_long = numbers.matches(text, numbers.CANONICAL)
        is_quoted = F.col("line").contains(F.concat(F.lit('"'), text, F.lit('"')))
        is_whole = (self._number % 1).eqNullSafe(0)
        self._is_respelled = (
            ~self._is_long & is_whole if is_declared else ~self._is_digits & is_whole & ~is_quoted
        )
        self._is_integer = (self._is_long if is_declared else self._is_digits) | self._is_respelled

    def summary(self) -> Column:
        """An aggregate for :func:`integer_fields`."""
        word = F.when(~self._is_integer, self.text)
        return F.struct(
            F.count_if(self._is_integer).alias("integers"),
            F.count_if(self._is_respelled).alias("respelled"),
            F.count_if(self._is_digits & ~self._is_long).alias("codes"),
            F.approx_count_distinct(word).alias("words"),
            F.array(F.min(word), F.max(word)).alias("examples"),
        )

    def problem(self) -> Column:
        """Why this is no integer id, or null."""
        as_text = "; id_type='string' keeps every id as the text that it is"
        return F.when(
            ~self._is_integer, f"its {self.name!r} is no 64-bit integer, unlike other ids{as_text}"
        ).when(
            self._is_respelled & self._has_lost_digits(),
            f"its {self.name!r} was rounded, and may stand for several integers{as_text}",
        )

    def _has_lost_digits(self) -> Column:
        """As a double does from 2^53 on, or as ``1.23457E+11`` did when it was displayed."""
        whole, fraction, exponent = (F.regexp_extract(self.text, _NUMBER, i) for i in (1, 2, 3))
        adds_zeros = F.when(exponent != "", exponent.cast("int") > F.length(fraction))
        is_detailed = F.concat(whole, fraction).rlike("[1-9][0-9]+[1-9]")
        # Spark 3.5 prints a number anew, so only the line shows whether it had an exponent.
        had_exponent = F.col("line").rlike(r"[0-9][eE]\+?[0-9]")
        return (F.abs(self._number) >= 2**53) | (adds_zeros & is_detailed & had_exponent)

    def digits(self) -> Column:
        """The id in its one spelling."""
        plain = self._number.cast("long").cast("string")
        return F.when(self._is_respelled, plain).otherwise(self.text)


def begin_with_words(frame: DataFrame, names: Sequence[str]) -> bool:
    """Whether each field has so many words in the first rows that its ids cannot be integers."""
    words = (F.when(~F.col(name).rlike(_NUMBER), F.col(name)) for name in names)
    counts = frame.limit(_FIRST_ROWS).agg(*(F.size(F.collect_set(each)) for each in words))
    return all(count > ids.FEW for count in counts.collect()[0])


def integer_fields(summaries: Mapping[str, Any]) -> list[str]:
    """The fields whose ids are integers, but for a few words."""
    numeric = [
        name
        for name, found in summaries.items()
        if found.integers or (found.words <= 2 and all(map(ids.is_marker, found.examples)))
    ]
    words = [summaries[name].words for name in numeric]
    integers = sum(summaries[name].integers for name in numeric)
    return numeric if max(words, default=0) <= ids.FEW and sum(words) < integers else []
