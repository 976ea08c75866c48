"""Works out a delimited file's separator and header from its first lines."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace

from sparkgraph.adapters.text.dialect import SEPARATORS, Dialect, Quoted, usual_width
from sparkgraph.adapters.text.lines import BOM, COMMENT, MARKED, NOT_TEXT, quoted
from sparkgraph.adapters.text.lists.attributes import AttributeDialect, attribute_dialect
from sparkgraph.adapters.text.lists.ends import refuse_doubtful_ends
from sparkgraph.adapters.text.lists.first_row import doubt, numbers_columns, recurs
from sparkgraph.adapters.text.lists.header import TITLE_LINES, Header, find_header, is_named
from sparkgraph.adapters.text.lists.options import Options
from sparkgraph.adapters.text.lists.other_formats import refuse_other_formats
from sparkgraph.adapters.text.lists.separators import likely_separators, plausible_splits
from sparkgraph.adapters.text.numbers import is_number
from sparkgraph.adapters.text.recorded import Record
from sparkgraph.adapters.text.token_doubts import is_from_job
from sparkgraph.errors import InputError
from sparkgraph.io.column_names import names_the_ends
from sparkgraph.io.input_files import InputFile

MAX_COLUMNS = 5000

_EMPTY = re.compile(r'[\s,;|\ufeff]*|""(?:[\t,;|]"")+')


@dataclass(frozen=True)
class Layout:
    """One file's shape. ``sample`` holds its first rows, but none that could be a comment."""

    file: InputFile
    dialect: Dialect
    width: int
    sample: list[list[str]]
    names: tuple[str, ...] | None = None
    header: str | None = None  # The line, unless it is a comment.
    guessed: bool = False  # Whether only the rows below it make it a header.
    titles: tuple[str, ...] = ()  # Other lines that are no rows.
    comments: tuple[str, ...] = ()  # Those above the rows.
    from_job: bool = False
    padded: bool = False  # Whether its fields have blanks around them.
    quotes_all: bool = False
    decoded: bool = False  # Whether Spark has replaced the bytes that were not text.
    record: Record | None = None  # How sparkgraph wrote it.


def find_layout(
    file: InputFile, head: list[str], options: Options, first: Layout | None
) -> Layout | None:
    """The layout of a file, or None if it has no rows. ``first`` is that of the input's first."""
    # What a Hadoop job writes leaves little to guess.
    from_job = is_from_job(file) and all("\t" in line for line in head)
    if from_job:
        options = replace(options, separator=options.separator or "\t")
        if is_from_spark(file, "txt") and options.header is None and not options.given_names:
            options = replace(options, header=False)
    if options.separator is None:
        refuse_other_formats(file, head)
    comment = "(?!)" if options.comments is False else MARKED if options.comments else COMMENT
    filled = [line for line in head if not _EMPTY.fullmatch(line)]
    lines = [line for line in filled if not re.match(comment, line)]
    if not lines:
        return None
    unmarked = [line for line in lines if options.comments is False or not re.match(MARKED, line)]
    dialect = _dialect(file, unmarked or lines, options, first)
    dialect = replace(dialect, padded=not is_from_spark(file, "csv"))
    rows = [dialect.split(line) for line in unmarked or lines]
    require_few_columns(usual_width(rows), file)
    if not unmarked:
        width = usual_width(rows)
        return Layout(file, dialect, width, []) if width >= len(options.keys) else None
    above = filled[: filled.index(unmarked[0])]
    header = _header(file, unmarked[0], rows, above, dialect, options, first)
    if from_job and header.guessed:
        header = Header()
    elif not from_job:
        _refuse_marked_first_row(file, above, unmarked, header, dialect, options)
    layout = _below(header, file, unmarked, rows, dialect, options)
    titles = [line for line in above if not re.match(comment, line)] + unmarked[: header.at]
    titles = [*(titles if header.at is not None else ()), *filter(None, [header.comment])]
    return replace(layout, titles=tuple(titles), comments=tuple(above), from_job=from_job)


def _below(
    header: Header,
    file: InputFile,
    lines: list[str],
    rows: list[list[str]],
    dialect: Dialect,
    options: Options,
) -> Layout:
    """The layout of the rows below a header, or of all rows if it is empty."""
    names, line = header.names, None if header.at is None else lines[header.at]
    if line and re.search("[\udc80-\udcff]", line):
        raise InputError(f"Cannot read the header {quoted(line)} in {file}: {NOT_TEXT}.")
    start = 0 if header.at is None else header.at + 1
    width = len(names) if names else usual_width(rows)
    if names and rows[start:] and not options.given_names and all(map(is_number, names)):
        names, width = None, usual_width(rows[start:])  # Numbers say nothing of the columns.
    body = [pair for pair in [*zip(lines, rows, strict=True)][start:] if pair[0].strip(BOM) != line]
    return Layout(
        file,
        dialect,
        max(width, len(options.keys)),
        [row for _, row in body],
        names,
        line,
        header.guessed,
        padded=any(
            text.replace('"', "") != dialect.separator.join(row).replace('"', "")
            for text, row in body
        ),
        quotes_all=all(
            len(row) > 1 and all(isinstance(field, Quoted) for field in row)
            for row in rows[header.at or 0 :]
        ),
    )


def recorded_layout(file: InputFile, record: Record, head: list[str]) -> Layout:
    """The layout of a file that sparkgraph wrote with a delimiter."""
    dialect = Dialect(record.separator, record.quotes, padded=False)
    sample = list(map(dialect.split, head))
    return Layout(file, dialect, len(record.schema), sample, from_job=True, record=record)


def require_few_columns(count: int, where: object) -> None:
    if count > MAX_COLUMNS:
        raise InputError(
            f"{where} has {count:,} columns, and the limit is {MAX_COLUMNS:,}. Keep those that you "
            "need, or if a line lists a vertex's neighbours, read it with AdjacencyList."
        )


def is_from_spark(file: InputFile, extension: str) -> bool:
    """Spark's writers pad nothing, and that of ``txt`` files writes no header."""
    part = r"/part-\d{5}-(?:tid-\d+-)?[0-9a-f-]{36}"
    return bool(re.search(rf"{part}[^/]*\.{extension}[^/]*$", file.path))


def _dialect(file: InputFile, lines: list[str], options: Options, first: Layout | None) -> Dialect:
    keys, quotes = len(options.keys), options.quotes
    if keys == 2 and (with_dicts := attribute_dialect(lines, options.separator)):
        return with_dicts
    if options.separator is not None:
        return Dialect(options.separator, quotes)
    widths = [count + 1 for each in SEPARATORS if (count := lines[-1].count(each))]
    require_few_columns(min(widths, default=1) * ('"' not in lines[-1]), file)
    splits = plausible_splits(lines, keys, quotes)
    for separator, rows in splits.items():
        for row, below in zip(rows[:TITLE_LINES], rows[1:] or rows, strict=False):
            clean = not any(name.endswith((",", ";")) for name in row) and any(below[1::2])
            if 1 < len(row) == len(below) <= MAX_COLUMNS and clean and is_named(row, options):
                return Dialect(separator, quotes)
    found = [Dialect(each, quotes) for each in likely_separators(splits, keys)]
    if first and all(len(first.dialect.split(line)) == first.width > 1 for line in lines):
        loose = first.dialect.separator == " " and found[0].separator not in " \t"
        found = [first.dialect, found[0]] if loose else [first.dialect]
    if len(found) > 1:
        raise InputError(
            f"The line {quoted(lines[-1])} in {file} could be split at {found[0]} or at "
            f"{found[1]}. Say which with {found[0].option} or {found[1].option}."
        )
    return found[0]


def _header(
    file: InputFile,
    line: str,
    rows: list[list[str]],
    above: list[str],
    dialect: Dialect,
    options: Options,
    first: Layout | None,
) -> Header:
    """The header of a file whose first line, below the comments ``above``, is ``line``."""
    if isinstance(dialect, AttributeDialect):
        return Header()
    if first and line == first.header:
        return Header(first.names or tuple(rows[0]), 0)
    header = find_header(rows, above, dialect, options, file)
    names = header.names or ()
    is_indexed = names[:1] == ("",) and numbers_columns(names[1:])  # pandas' unnamed columns.
    if is_indexed and not options.given_names:
        usual = (*options.key_names, "weight" if len(options.keys) == 2 else "value")
        header = replace(header, names=("", *usual, *names[len(usual) + 1 :])[: len(names)])
    elif header.comment and options.keys == (None, None) and not names_the_ends(names):
        header = replace(header, names=("src", "dst", *names[2:]))
    is_renamed = names and header.names != names  # So nothing but their place marks the ends.
    if is_renamed and options.keys == (None, None):
        refuse_doubtful_ends([row for row in rows[is_indexed:] if row], file, int(is_indexed))
    if options.comments is False and names and re.match(MARKED, line) and header.at == 0:
        return replace(header, names=(names[0].lstrip("#% ") or names[0], *names[1:]))
    return header


def _refuse_marked_first_row(
    file: InputFile,
    above: list[str],
    lines: list[str],
    header: Header,
    dialect: Dialect,
    options: Options,
) -> None:
    """A first line like ``#parent,child`` above ids of text is as likely a header as a row."""
    if len(above) != 1 or header.names or options.header is False or options.comments is not None:
        return
    row, below = dialect.split(above[0]), list(map(dialect.split, lines))
    if re.match(COMMENT, above[0]) or len(row) != usual_width(below) or dialect.separator == " ":
        return
    is_plain = not any(is_number(value) or value.startswith(("#", "%")) for value in row[1:])
    if is_plain and not recurs(row, below) and not all(map(is_number, below[0][:2])):
        raise doubt(row, file)
