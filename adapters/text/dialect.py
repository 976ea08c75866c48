"""How a line falls into fields, and which separator a file uses."""

from __future__ import annotations

import functools
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from pyspark.sql import Column
from pyspark.sql import functions as F

from sparkgraph.adapters.text.lines import BOM
from sparkgraph.adapters.text.numbers import is_long, is_number, matches

BLANKS = " "  # As a separator, a blank stands for any run of spaces and tabs.
SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", BLANKS: "blanks"}

_PADDING = " \t\u00a0" + BOM


def character_class(characters: str) -> str:
    """Characters as the inside of a character class, for Python and for Java."""
    return "".join(f"\\u{ord(each):04x}" for each in characters)


@dataclass(frozen=True)
class Dialect:
    """Fields between separators, with padding dropped, and quoted as in RFC 4180."""

    separator: str
    quotes: bool = True
    padded: bool = True

    def __str__(self) -> str:
        return SEPARATORS.get(self.separator, repr(self.separator))

    @property
    def stops(self) -> str:
        """The characters that end an unquoted field."""
        return " \t" if self.separator == BLANKS else self.separator

    @functools.cached_property
    def padding(self) -> str:
        if self.separator == BLANKS:
            return _PADDING
        return _PADDING.replace(self.separator, "") if self.padded else BOM

    def _field(self, greedy: str) -> str:
        """A pattern for a field and the separator after it. Its one group is the field."""
        stop, pad = character_class(self.stops), character_class(self.padding)
        forms = [f"[^{stop}{pad}{chr(34) * self.quotes}](?:[^{stop}]*[^{stop}{pad}])?"]
        if self.quotes:
            forms.append(f'"[^"]*{greedy}(?:""[^"]*{greedy})*{greedy}"')
        if self.separator == BLANKS:
            return f"[{pad}]*{greedy}({'|'.join(forms)})[{pad}]*[{stop}]"
        return f"[{pad}]*{greedy}({'|'.join(forms)}|)[{pad}]*{greedy}[{stop}]"

    def split(self, line: str) -> list[str]:
        """A line's fields, unquoted; none if its quotes do not pair up."""
        if self.separator != BLANKS and '"' not in line:
            return [field.strip(self.padding) for field in line.split(self.separator)]
        pattern, text, fields, at = _compiled(self), line + self.separator, [], 0
        while at < len(text):
            if not (match := pattern.match(text, at)):
                return []
            quoted = self.quotes and match[1].startswith('"')
            fields.append(match[1][1:-1].replace('""', '"') if quoted else match[1])
            at = match.end()
        return fields

    def split_column(self, line: Column) -> Column:
        """:meth:`split` in Spark, but null for none, and with the fields still in their quotes."""
        # Possessive repeats keep Java's matcher from recursing once for each field.
        text, field = F.concat(line, F.lit(self.separator)), self._field("+")
        return F.when(matches(text, f"(?:{field})*+"), F.regexp_extract_all(text, F.lit(field), 1))

    def unquote(self, field: Column) -> Column:
        """A field's text. Nothing is null, and two quotes are the empty string."""
        text = F.when(field != "", field)
        if not self.quotes:
            return text
        return F.when(field.startswith('"'), unquoted(field)).otherwise(text)


def unquoted(field: Column) -> Column:
    """The text of a field that is in quotes."""
    return F.replace(field.substr(F.lit(2), F.length(field) - 2), F.lit('""'), F.lit('"'))


@functools.cache
def _compiled(dialect: Dialect) -> re.Pattern[str]:
    return re.compile(dialect._field(""))


def usual_width(rows: Sequence[Sequence[str]]) -> int:
    """The most common number of fields."""
    return Counter(map(len, rows)).most_common(1)[0][0]


def likely_dialects(lines: Sequence[str], keys: int, quotes: bool) -> list[Dialect]:
    """The dialect of some lines that start with ``keys`` ids, or several if it is in doubt."""
    rows = {each: [Dialect(each, quotes).split(line) for line in lines] for each in SEPARATORS}
    whole = {
        each: sum(len(row) >= keys and all(map(is_long, row[:keys])) for row in split)
        for each, split in rows.items()
    }
    if keys == 1 and not all(is_number(field) for row in rows[BLANKS] for field in row):
        whole[BLANKS] = 0  # One leading number proves little: 10 Downing Street.
    best = max(whole, key=whole.__getitem__)
    found = [best] if 2 * whole[best] > len(lines) else _separators_of_text(rows, keys)
    return [Dialect(each, quotes) for each in found]


def _separators_of_text(rows: dict[str, list[list[str]]], keys: int) -> list[str]:
    """As :func:`likely_dialects`, where the ids are not integers and so could hold anything."""
    count, blank = len(rows[BLANKS]), rows[BLANKS]
    common = [s for s in "\t;,|" if 2 * sum(len(row) > 1 for row in rows[s]) >= count]
    if "\t" in common:
        ends = {field[-1:] for row in rows["\t"] for field in row[:-1]}
        return list(ends) if ends in ({","}, {";"}) else ["\t"]  # The tabs may only be padding.
    if not common:
        # By majority, so that one bad line is reported and does not turn "1 0.5" into an id.
        body = blank[1:] or blank
        values = sum(len(row) > 1 and is_number(row[-1]) for row in body)
        numbered = sum(len(row) == 2 and is_long(row[0]) for row in body)
        return [BLANKS if keys > 1 or 2 * max(values, numbered) >= len(body) else "\t"]
    if "," in common:
        if any(_only_decimal_commas(rows[other], keys) for other in common if other != ","):
            common.remove(",")
        elif common == [","] and _only_decimal_commas(blank, keys):
            common.append(BLANKS)
    regular = [s for s in common if len({len(row) for row in rows[s][count // 4 :]}) == 1]
    return regular or common[:1]


def _only_decimal_commas(rows: list[list[str]], keys: int) -> bool:
    """Whether these rows, split at something else, have commas in their numbers alone."""
    return all(
        len(row) > keys
        and all("," not in v or (i >= keys and is_number(v)) for i, v in enumerate(row))
        for row in rows
    )
