"""Gathers an input's delimited files into tables: files that one plan can read."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from sparkgraph.adapters.text import numbers
from sparkgraph.adapters.text.dialect import Dialect
from sparkgraph.adapters.text.layout import Layout, find_layout
from sparkgraph.adapters.text.lines import quoted
from sparkgraph.adapters.text.options import Options
from sparkgraph.errors import InputError
from sparkgraph.io.column_names import distinct_names, pick_keys, position_of
from sparkgraph.io.input_files import InputFile

#: What a spreadsheet's last row has in place of an id.
TOTAL = "(?i:(?:grand |sub)?totals?|sum):?"


@dataclass(frozen=True)
class Field:
    """A column to read. ``traits`` are its sample's; ``required`` is a type that it must have."""

    name: str
    position: int
    is_key: bool
    traits: int
    required: str | None


@dataclass(frozen=True)
class Table:
    """Files of one shape. A row has from ``least`` to ``width`` fields, then only empty ones."""

    layouts: Sequence[Layout]
    dialect: Dialect
    fields: Sequence[Field]
    least: int
    width: int

    @property
    def files(self) -> list[InputFile]:
        return [layout.file for layout in self.layouts]

    @property
    def names(self) -> tuple[str, ...] | None:
        return self.layouts[0].names if self.layouts else None

    @property
    def keys(self) -> list[Field]:
        return [field for field in self.fields if field.is_key]


def find_tables(files: list[InputFile], heads: list[list[str]], options: Options) -> list[Table]:
    """At least one table, and all with the same columns."""
    layouts: list[Layout] = []
    rowless = []
    for file, head in zip(files, heads, strict=True):
        if layout := find_layout(file, head, options, layouts[0] if layouts else None):
            layouts.append(layout)
        else:
            rowless.append(file)
    if not layouts:
        plain = Dialect(options.separator or " ", options.quotes)
        blank = [Layout(file, plain, len(options.keys), []) for file in rowless]
        keys = [Field(name, i, True, numbers.ANY, None) for i, name in enumerate(options.key_names)]
        return [Table(blank, plain, keys, len(keys), len(keys))]
    # Only the heads of these were seen to be without rows, so they are read too.
    layouts += [replace(layouts[0], file=file, header=None, sample=[]) for file in rowless]
    groups: dict[object, list[Layout]] = {}
    for layout in layouts:
        layout = _with_shared_header(layout, layouts, options)
        groups.setdefault((layout.dialect, layout.width, layout.names), []).append(layout)
    tables = [_table(group, options) for group in groups.values()]
    for table in tables[1:]:
        ours, theirs = ([field.name for field in each.fields] for each in (tables[0], table))
        if {name.lower() for name in ours} != {name.lower() for name in theirs}:
            raise InputError(
                f"{tables[0].files[0]} has the columns {', '.join(ours)}, but {table.files[0]} "
                f"has {', '.join(theirs)}. Make them agree, or read them as separate inputs."
            )
    return tables


def _with_shared_header(layout: Layout, layouts: list[Layout], options: Options) -> Layout:
    """Lend the first file's header to a file without one, as when a file was cut in pieces."""
    first = layouts[0]
    if layout.guessed and layout.names != first.names and (first.guessed or not first.names):
        raise InputError(
            f"The line {quoted(layout.header or '')} looks like a header in {layout.file}, but "
            f"{first.file} does not start with it. Pass header=True or header=False."
        )
    if layout.names or not first.names or layout.width != first.width:
        return layout
    picked = pick_keys(first.names, options.keys, first.file)
    if picked != list(range(len(picked))) and not any(options.keys):
        raise InputError(
            f"{first.file} has the header {', '.join(first.names)}, but {layout.file} has none. If "
            f"it has the same columns, name the ids with {'= and '.join(options.key_names)}=."
        )
    return replace(layout, names=first.names)


def _table(layouts: list[Layout], options: Options) -> Table:
    first = layouts[0]
    rows = [row for layout in layouts[:50] for row in layout.sample]
    columns = _named_columns(first, options) if first.names else _bare_columns(first, options)
    least = first.width
    while least - 1 > max(list(columns)[: len(options.keys)]) and not (
        first.names[least - 1] if first.names else any(any(r[least - 1 : least]) for r in rows)
    ):
        least -= 1  # Every line ends in a separator.
    headers = [first.dialect.split(each.header) for each in layouts[:50] if each.header]
    rows = [
        row + [""] * (first.width - len(row))
        for row in rows
        if len(row) >= least and not any(row[first.width :]) and row not in headers
    ]
    names = distinct_names(list(columns.values()))
    required = _required_types(names, first, options)
    fields = [
        _field(
            name, position, required.get(i), [row[position] for row in rows], first.file, options
        )
        for i, (name, position) in enumerate(zip(names, columns, strict=True))
    ]
    if options.keys == (None, None) and rows and all(row[1] in ("->", "--") for row in rows):
        raise InputError(f"{first.file} has an arrow between the ends. Pass src=0 and dst=2.")
    return Table(layouts, first.dialect, fields, least, first.width)


def _named_columns(layout: Layout, options: Options) -> dict[int, str]:
    """Each column's name by its position, the ids first. Columns without a name are left out."""
    names = layout.names or ()
    columns = dict(zip(pick_keys(names, options.keys, layout.file), options.key_names, strict=True))
    return columns | {i: name for i, name in enumerate(names) if name and i not in columns}


def _bare_columns(layout: Layout, options: Options) -> dict[int, str]:
    if given := options.given_names:
        start = quoted(layout.dialect.separator.join(layout.sample[0] if layout.sample else []))
        raise InputError(
            f"{layout.file} has no header with {' and '.join(map(repr, given))}; it starts with "
            f"{start}. Use its header's names, or give columns by their position, from 0."
        )
    free = (i for i in range(layout.width) if i not in options.keys)
    choices = [next(free) if key is None else key for key in options.keys]
    picked = pick_keys([str(i) for i in range(layout.width)], choices, layout.file)
    rest = [i for i in range(layout.width) if i not in picked]
    if len(picked) == 2:  # A column before the ends is more likely a number of the edge.
        others = dict.fromkeys([i for i in rest if i > max(picked)][:1], "weight")
    else:
        others = {i: f"value{n}" if n > 1 else "value" for n, i in enumerate(rest, 1)}
    return dict(zip(picked, options.key_names, strict=True)) | others


def _required_types(names: list[str], layout: Layout, options: Options) -> dict[int, str | None]:
    keys = len(options.keys)
    required: dict[int, str | None] = dict.fromkeys(range(keys), options.id_type)
    for name, kind in options.types.items():
        if (position := position_of(name, names[keys:])) is None:
            raise InputError(
                f"{layout.file} has no column {name!r}. Besides ids, it has: "
                f"{', '.join(names[keys:]) or 'none'}."
            )
        required[keys + position] = kind
    return required


def _field(
    name: str,
    position: int,
    required: str | None,
    values: list[str],
    file: InputFile,
    options: Options,
) -> Field:
    present = [value for value in values if value]
    if name in options.key_names:
        ids = [value for value in present if not re.fullmatch(TOTAL, value)] or present
        if not required and len(ids) > 2 and all(re.fullmatch(r"-?[0-9]+\.0+", v) for v in ids):
            raise InputError(
                f"Every {name} of {file} is like {ids[0]}, as if integers had been saved as "
                "decimals. Pass id_type='long' if they are integers, or else id_type='string'."
            )
        whole = required == "long" or all(map(numbers.is_long, present if required else ids))
        return Field(name, position, True, numbers.INTEGER if whole else 0, required)
    counted = [value for value in present if numbers.is_number(value)]
    words = [value for value in present if not numbers.traits_of(value)]
    if not required and name.lower() == "weight" and len(counted) >= len(words):
        required = "double"
    if required in ("long", "double"):  # Other values make their lines bad, not the column text.
        wanted = numbers.LONG if required == "long" else numbers.BY_DECIMAL_MARK[options.decimal]
        present = [value for value in counted if numbers.traits_of(value) & wanted]
    return Field(name, position, False, numbers.shared_traits(present), required)
