"""Finds lines whose tokens could be split in another way, where the tokens are text.

A number that is split wrongly makes its line bad. Text fits anywhere, so it takes other evidence.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from pyspark.sql import Column
from pyspark.sql import functions as F

from sparkgraph.adapters.text.lines import describe, example, quoted
from sparkgraph.errors import InputError
from sparkgraph.io.column_names import has_usual_names
from sparkgraph.io.input_files import InputFile

_TABS_OR_BLANKS = r"delimiter='\t' if only tabs separate, or delimiter='[ \t]+' if all blanks do"


class Doubt(NamedTuple):
    """A line that is ``suspect`` is an error, unless the aggregate ``settled`` is true."""

    suspect: Column
    settled: Column
    reason: str
    remedy: str = _TABS_OR_BLANKS


def is_from_job(file: InputFile) -> bool:
    """Whether a file is named as a job's output is, which has no header and one delimiter."""
    return bool(re.search(r"/part-(?:[mr]-)?\d{5}(?!.*\.[ct]sv)[^/]*$", file.path))


def doubts(at_tabs: bool, adjacency: bool, text_targets: bool, text_value: bool) -> list[Doubt]:
    """What could be wrong with splitting at tabs, or at all blanks, when nobody asked for it."""
    bare, tokens = F.regexp_replace("line", '"[^"]*"', "x"), F.size("t")
    has_tab, has_space = bare.rlike(r"\S *\t\s*\S"), bare.rlike(r"\S +\S")
    own, never = F.get("t", 0), F.lit(False)
    found = []
    if not at_tabs:
        found.append(Doubt(has_tab & has_space, never, "has both tabs and spaces"))
    if not at_tabs and not adjacency:
        # An extra column is on every line, but the second word of a name is not.
        reason = "has more than two tokens, so a space may be part of one"
        remedy = "delimiter='[ \\t]+' to ignore the others, or put such text in quotes"
        even = never if text_value else F.min(tokens) == F.max(tokens)
        found.append(Doubt(tokens > 2, even, reason, remedy))
    if at_tabs and text_targets:
        names_have_spaces = F.bool_or(has_space & has_tab)
        found.append(Doubt(has_space & ~has_tab, names_have_spaces, "has spaces and no tab"))
        listed = bare.rlike(r"\t *[^\t ,]+[ ,]+[^\t ,]")
        reason = "may hold one target or a list of them"
        remedy = r"delimiter='\t' for one, or delimiter='[ \t,]+' for a list"
        found.append(Doubt(listed, F.bool_or((tokens > 2) | own.rlike("[ ,]")), reason, remedy))
    if text_targets:
        reason = "starts with an id that ends in a colon, as all lines do"
        remedy = r"delimiter=':?[ \t]+|:$' if the colon separates, or else the delimiter"
        found.append(Doubt(own.endswith(":"), ~F.bool_and(own.endswith(":")), reason, remedy))
    return found


def evidence(doubts: Sequence[Doubt]) -> dict[str, Column]:
    """The aggregates that :func:`refuse_doubts` needs."""
    return {
        f"doubt{i}": F.when(~each.settled, example(each.suspect, F.lit("")))
        for i, each in enumerate(doubts)
    }


def refuse_doubts(doubts: Sequence[Doubt], totals: Mapping[str, Any]) -> None:
    """Raise for the first doubt that the aggregates from :func:`evidence` have not settled."""
    for i, doubt in enumerate(doubts):
        if line := totals[f"doubt{i}"]:
            raise InputError(f"The line {describe(line)} {doubt.reason}. Pass {doubt.remedy}.")


def refuse_header(file: InputFile, line: str, delimiter: str | None) -> None:
    """Refuse a first line that has the usual names of columns."""
    pattern = r"\s+" if not delimiter else re.escape(delimiter) if len(delimiter) == 1 else r"\W+"
    names = [name.strip('" ') for name in re.split(pattern, line.strip())]
    if not is_from_job(file) and (has_usual_names(names[:2], 2) or has_usual_names(names[:1], 1)):
        raise InputError(
            f"The line {quoted(line)} in {file} looks like a header, and could be a record too. "
            "Pass header=True or header=False."
        )
