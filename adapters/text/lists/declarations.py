"""What an edge list says of its own graph: its direction, and whether it is bipartite."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace

from pyspark.sql import functions as F

from sparkgraph.adapters.text.lines import quoted
from sparkgraph.adapters.text.lists.layout import Layout
from sparkgraph.adapters.text.lists.table import Table
from sparkgraph.errors import InputError
from sparkgraph.io.column_names import id_group, words_of
from sparkgraph.io.inputs import Reading
from sparkgraph.values.conversion import column

# KONECT's "% sym" and "% asym"; SNAP's "# Undirected graph: ..."; "# directed: false" and the like.
_STATED = re.compile(
    r"""[\s#%]*(?:
        (?P<short>a?sym)(?:\s+\w*weighted|\s+\w*signed|\s+positive|\s+dynamic|\s*$)
      | (?:is[ _])?(?:(?P<key>(?:un)?directed)\s*[:=]\s*(?P<value>true|false|yes|no|0|1))\b
      | (?:(?!not\b|non\b|as\b|from\b|to\b)[\w-]+[\s,:=]+){0,4}?(?P<word>(?:un)?directed)\b
    )""",
    re.IGNORECASE | re.VERBOSE,
)
_DIRECTIONS = {"directed": True, "undirected": False, "mutual": False}
_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}

# Who acts, and what they act on. The two are numbered apart, and never the same vertices.
_ACTORS = {"user", "customer", "client", "buyer", "member", "person", "author", "actor", "student"}
_THINGS = {
    *("item", "product", "sku", "movie", "film", "book", "song", "track", "artist", "game"),
    *("business", "store", "order", "paper", "article", "post", "page", "video", "tag", "group"),
    *("course", "device", "card", "merchant"),
}


def with_direction(reading: Reading, tables: Sequence[Table]) -> Reading:
    """The reading, undirected as far as a comment or a column says so."""
    layouts = [layout for table in tables for layout in table.layouts]
    (first, comment), *others = map(_commented_direction, layouts)
    for layout, (stated, line) in zip(layouts[1:], others, strict=True):
        if stated is not None and stated != (first is not False):
            raise InputError(
                f"{layout.file} says {quoted(line)}, and {layouts[0].file} does not. Read them as "
                "separate inputs, each with its own direction."
            )
    if first is False:
        note = f"The edges are undirected, because {layouts[0].file} says {quoted(comment)}."
        return replace(reading, directed=False, notes=(*reading.notes, note))
    table = tables[0]
    for field in (each for each in table.fields[2:] if each.name in reading.frame.columns):
        is_flag = words_of(field.name) in (["directed"], ["is", "directed"])
        words = _TRUTHS if is_flag else _DIRECTIONS
        sampled = {row[field.position].lower() for row in table.sample} - {""}
        if sampled and sampled <= words.keys() and sampled != {"mutual"}:
            return _with_direction_in(field.name, words, reading)
    return reading


def _commented_direction(layout: Layout) -> tuple[bool | None, str]:
    """Whether the first comment that speaks of it calls the graph directed, and that comment."""
    for line in layout.comments:
        if line not in layout.titles and (found := _STATED.match(line[:200])):
            word = (found["short"] or found["key"] or found["word"]).lower()
            is_directed = word in ("asym", "directed")
            return is_directed == _TRUTHS[(found["value"] or "true").lower()], line
    return None, ""


def _with_direction_in(name: str, words: dict[str, bool], reading: Reading) -> Reading:
    said = F.lower(column(name).cast("string"))
    both_ways = F.coalesce(said.isin([w for w in words if not words[w]]), F.lit(False))
    total, undirected = reading.frame.agg(F.count("*"), F.count_if(both_ways)).collect()[0]
    if not undirected:
        return reading
    some = "The" if undirected == total else f"{undirected:,} of the {total:,}"
    notes = (*reading.notes, f"{some} edges are undirected, because the column {name!r} says so.")
    if undirected == total:
        return replace(reading, directed=False, notes=notes)
    return replace(reading, undirected=both_ways, notes=notes)


def with_sides_apart(reading: Reading, table: Table) -> Reading:
    """Prefix the ids of a bipartite graph if asked, and refuse one whose sides share an id."""
    edges, bipartite = reading.frame, table.options.bipartite
    if bipartite:
        apart = {
            key: F.concat(F.lit(f"{key}:"), F.col(key).cast("string")) for key in ("src", "dst")
        }
        return replace(reading, frame=edges.withColumns(apart))
    if bipartite is None and (why := _two_sides(table)):
        for (shared,) in edges.select("src").intersect(edges.select("dst")).take(1):
            raise InputError(
                f"{table.files[0]} {why}, so its two columns number different things, but "
                f"{shared!r} is in both. Pass bipartite=True to have the vertices 'src:{shared}' "
                f"and 'dst:{shared}', or bipartite=False if they are one vertex."
            )
    return reading


def _two_sides(table: Table) -> str | None:
    """What shows that a table links two kinds of things, if anything does."""
    for line in table.layouts[0].comments:
        if re.match(r"(?i)[\s#%]*(bip\b|(an? |(un)?directed |(un)?weighted )*bipartite\b)", line):
            return f"says {quoted(line)}"
    if not table.names:
        return None
    names = [table.names[key.position] for key in table.keys]
    groups = set(map(id_group, names))
    one, other = (set(words_of(name)) - {"id", "idx", "key"} for name in names)
    acts = any(
        len(a) == len(b) == 1 and a <= _ACTORS and b <= _THINGS
        for a, b in ((one, other), (other, one))
    )
    if acts or (len(groups) == 2 and None not in groups):
        return f"has the ends {names[0]!r} and {names[1]!r}"
    return None
