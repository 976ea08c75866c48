"""Checks every line of a table, and learns what its sample could not tell."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from pyspark.sql import DataFrame

from sparkgraph.adapters.text import ids, numbers
from sparkgraph.adapters.text.dialect import BLANKS, Dialect
from sparkgraph.adapters.text.lines import account_for, quoted
from sparkgraph.adapters.text.lists.fields import Field
from sparkgraph.adapters.text.lists.layout import is_from_spark
from sparkgraph.adapters.text.lists.other_formats import way_in
from sparkgraph.adapters.text.lists.plain import HEADER, OTHER, PLAIN, PlainLines
from sparkgraph.adapters.text.lists.rows import Kind, RowParser
from sparkgraph.adapters.text.lists.table import Table
from sparkgraph.adapters.text.lists.tally import Tally, tally
from sparkgraph.errors import InputError
from sparkgraph.io.input_files import InputFile

#: Gives the ``line`` of some files, and if the flag is set, each line's ``file``.
LineSource = Callable[[Sequence[InputFile], bool], DataFrame]


@dataclass
class Survey:
    """What checking all of a table's lines has found. Columns are known by their position."""

    table: Table
    lines: DataFrame
    traits: dict[int, int]
    total: int = 0  # Of lines.
    plain: int = 0
    others: int = 0  # The lines that need the parser.
    count: int = 0  # Of rows.
    like_header: int = 0  # The rows that are spelled just as the header is.
    kinds: set[Kind] = field(default_factory=set)  # Those of the other lines that are rows.
    texts: dict[int, str] = field(default_factory=dict)  # A line that makes a column text.
    attributes: dict[str, None] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    skipped: int = 0

    @property
    def has_long_ids(self) -> bool:
        return all(self.traits[key.position] & numbers.LONG for key in self.table.keys)

    def accept(self, kind: Kind, rows: Tally) -> None:
        """Take the lines of a kind for rows."""
        self.kinds.add(kind)
        self.count += rows.count
        self.texts = rows.texts | self.texts
        self.attributes |= rows.attributes
        for position, traits in rows.traits.items():
            self.traits[position] &= traits

    def skip(self, rows: Tally, problem: str, good: int) -> None:
        """Leave out the lines of a kind if that was allowed, and else refuse them."""
        skip = self.table.options.skip_bad_lines
        self.notes += account_for(rows.count, rows.first, problem, skip, good)
        self.skipped += rows.count


def survey(table: Table, source: LineSource) -> Survey:
    """Check a table's lines: one quick pass, and a second over those that are not plain, if any."""
    plain, lines = PlainLines(table), source(table.files, False)
    result = Survey(table, lines, {each.position: each.traits for each in table.fields})
    columns = [plain.kind().alias("kind")]
    counts = [f"count_if(kind = {kind})" for kind in (PLAIN, HEADER, OTHER)]
    if doubted := _ids_of_few_words(table):
        text = plain.text(doubted)
        columns.append(numbers.matches(text, "[0-9]+").alias("is_integer"))
        columns.append(text.isin(*_sampled(table, doubted)).alias("is_sampled"))
        counts += [f"count_if({flag} AND kind = {PLAIN})" for flag in ("is_integer", "is_sampled")]
    found = lines.select(*columns).selectExpr("count(*)", *counts).collect()[0]
    result.total, result.plain, headers, result.others, *by_id = found
    if doubted and by_id[0] and sum(by_id) == result.plain:  # All other ids are integers.
        integers = replace(doubted, form=ids.Form.INTEGER, traits=numbers.INTEGER)
        fields = [integers if each is doubted else each for each in table.fields]
        return survey(replace(table, fields=fields), source)
    result.count = result.plain
    if result.others:
        others = source(table.files, True).where(plain.kind() == OTHER)
        tallies = tally(others, RowParser(table))
        headers += tallies[Kind.HEADER].count if Kind.HEADER in tallies else 0
        _judge(result, tallies)
    _judge_copies_of_the_header(result, headers)
    return result


def _sampled(table: Table, key: Field) -> set[str]:
    return {str(row[key.position]) for row in table.sample}


def _ids_of_few_words(table: Table) -> Field | None:
    """A column whose sample is a word or two beside integers: markers may be sorted first."""
    words = [key for key in table.keys if key.form is ids.Form.TEXT and not key.required]
    if len(words) == 1 and any(key.form is ids.Form.INTEGER for key in table.keys):
        return words[0] if 0 < len(_sampled(table, words[0])) <= 3 else None
    return None


def _judge(result: Survey, tallies: dict[Kind, Tally]) -> None:
    """Decide which kinds of lines are rows, and refuse what cannot be decided."""
    for kind in {Kind.ROW, Kind.TAGGED} & tallies.keys():
        result.accept(kind, tallies[kind])
    doubtful = [tallies[k] for k in (Kind.MARKED, Kind.UNUSUAL, Kind.RESPELLED) if k in tallies]
    if bad := tallies.get(Kind.BAD):
        if (advice := _way_to_keep(result.table, bad)) and not result.table.options.skip_bad_lines:
            raise InputError(f"Cannot read the line {bad.first}: {bad.detail}. {advice}")
        result.skip(bad, bad.detail, result.count + sum(each.count for each in doubtful))
    if unusual := tallies.get(Kind.UNUSUAL):
        _judge_unusual_ids(result, unusual)
    if respelled := tallies.get(Kind.RESPELLED):
        if Kind.UNUSUAL not in result.kinds and not _is_our_output(result.table):
            raise _two_spellings(respelled)
        result.accept(Kind.RESPELLED, respelled)
    if marked := tallies.get(Kind.MARKED):
        are_rows = _marked_lines_are_rows(result, marked)
        result.notes.append(
            f"Took {marked.count:,} of the lines that start with # or % for "
            f"{'rows' if are_rows else 'comments'}, such as {marked.first}."
        )
        if are_rows:
            result.accept(Kind.MARKED, marked)


def _way_to_keep(table: Table, bad: Tally) -> str | None:
    """The advice for a bad line that another option would read."""
    dialect, keys = table.dialect, len(table.keys)
    parts = dialect.split(bad.line)
    if not parts or table.least <= len(parts) <= table.width:
        return None
    if dialect.separator == "\t" and len(Dialect(BLANKS).split(bad.line)) == table.width:
        return f"If no id holds a space, pass {Dialect(BLANKS).option}; otherwise correct it."
    if not table.sample and len(parts) == 1 and (sign := re.search(r'[^\w\s".+-]+', bad.line)):
        return f"If {sign[0]!r} separates its fields, pass {Dialect(sign[0]).option}."
    if len(parts) > table.width and table.names:
        return None if table.sample else "Give the header a name for each column."
    if len(parts) < keys or table.options.ragged:
        return None
    advice = "If rows may differ in length, pass ragged=True, and absent values are null."
    if keys == 2 and not table.names:
        other = way_in("AdjacencyList", "adjacency-list")
        advice += f" If a line lists a vertex's neighbours, {other}."
    return f"{advice} Otherwise correct it."


def _is_our_output(table: Table) -> bool:
    """Whether these files could be the output of a release that left no record beside them."""
    return all(each.from_job and is_from_spark(each.file, "txt") for each in table.layouts)


def _judge_unusual_ids(result: Survey, rows: Tally) -> None:
    """Many words among integers make the ids text. A few are not taken for vertices unasked."""
    table = result.table
    are_few = len(rows.odd_ids) <= ids.FEW or 100 * rows.count < result.count
    are_few = are_few and bool(table.sample or result.count)
    if not are_few or (_is_our_output(table) and not any(map(ids.is_marker, rows.odd_ids))):
        result.accept(Kind.UNUSUAL, rows)
        return
    problem = f"the id {quoted(rows.detail)} is unlike the others"
    if table.options.skip_bad_lines:
        result.skip(rows, problem, result.count)
        return
    raise InputError(
        f"Cannot read the line {rows.first}: {problem}, so it may stand for a missing id, a header "
        'or a row of totals. If it is a vertex, pass id_type="string"; if not, correct it, or pass '
        f"skip_bad_lines=True to leave out {rows.count:,} such line{'s' * (rows.count != 1)}."
    )


def _two_spellings(rows: Tally) -> InputError:
    shown = f"The line {rows.first} has the id {rows.detail}"
    if numbers.has_lost_digits(rows.detail):
        return InputError(
            f"{shown}, which was rounded and has lost digits, so that different ids may have "
            'become one. Export them again as text, or if they are right, pass id_type="string".'
        )
    return InputError(
        f"{shown}, as if an integer had been saved as another kind of number. Pass "
        'id_type="long" if the ids are integers, or id_type="string" to keep their spelling.'
    )


def _marked_lines_are_rows(result: Survey, marked: Tally) -> bool:
    """Decide on lines such as ``#rust,ann``, which are well-formed rows and could be comments."""
    table = result.table
    if Kind.TAGGED in result.kinds or not result.count or all(e.from_job for e in table.layouts):
        return True
    between_blanks = table.dialect.separator == BLANKS  # Any remark splits at those.
    if result.has_long_ids and (between_blanks or not marked.is_like_tagged_number):
        return False
    if not result.has_long_ids and not between_blanks:
        return True
    raise InputError(
        f"The line {marked.first} could be a row or a comment. Pass comments=True if every line "
        "that starts with # or % is a comment, or comments=False if none is."
    )


def _judge_copies_of_the_header(result: Survey, headers: int) -> None:
    """A copy of a header of numbers is a row. One of words is no row if a column holds numbers."""
    table = result.table
    headed = [each for each in table.layouts if each.header]
    if headers <= len(headed):
        return
    line = headed[0].header or ""
    if len(table.headers) == 1 and all(map(numbers.is_long, table.dialect.split(line))):
        result.like_header = headers - len(headed)
        result.count += result.like_header
    elif not any(t & numbers.NUMBER and not t & numbers.ABSENT for t in result.traits.values()):
        raise InputError(
            f"The header {quoted(line)} of {headed[0].file} occurs again among the rows. If it is "
            "a header there too, delete it; if it is a row, put its first field in quotes; if the "
            "first line is a row as well, pass header=False."
        )
