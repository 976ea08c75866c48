"""Recognises the formats that would split into fields without complaint, and give a wrong graph."""

from __future__ import annotations

import re
from collections.abc import Sequence

from sparkgraph.adapters.text.dialect import Rows
from sparkgraph.adapters.text.lines import quoted
from sparkgraph.adapters.text.lists.first_row import numbers_columns
from sparkgraph.adapters.text.numbers import readings
from sparkgraph.errors import InputError


def way_in(reader: str, name: str) -> str:
    """How to ask for another format, in the library and on the command line."""
    return f"read it with {reader}, or with --edge-format {name}"


_METIS = f"a METIS file; {way_in('Metis', 'metis')}"
# Each is matched against the file's first lines, without its comments.
_STARTS = {
    "(?i)%%?MatrixMarket": f"a Matrix Market file; {way_in('MatrixMarket', 'matrix-market')}",
    r"p\s+[a-z]+\s+\d+\s+\d+ *$": f"a DIMACS file; {way_in('Dimacs', 'dimacs')}",
    r'(\{\s*"|\[\s*\{|[\[{] *$)': f"JSON; {way_in('JsonInput', 'json')}",
    r"\[.*\[.*\] *\] *$": f"JSON; {way_in('JsonAdjacency', 'json-adjacency')}",
    r"(?s)(?=<).*?<gexf\b": f"GEXF; {way_in('Gexf', 'gexf')}",
    r"(?s)(?=<).*?<graphml\b": f"GraphML; {way_in('GraphML', 'graphml')}",
    r"(?i)<\?xml|<!doctype|<!--|<html": (
        f"markup. If it is GraphML, {way_in('GraphML', 'graphml')}; if it is GEXF, "
        f"{way_in('Gexf', 'gexf')}; if it is a web page, download the file itself"
    ),
    r"(?i)((creator|version|comment)\b.*\n\s*)*graph\s*\[": f"GML; {way_in('Gml', 'gml')}",
    r"(?i)\*(network|vertices|arcs|edges)\b": f"a Pajek file; {way_in('Pajek', 'pajek')}",
    r"(?i)(strict )?(di)?graph\b[^,;\t\n]*\s*\{|nodedef>|dl[\s,]+n\s*=|leda\.graph": (
        "markup for a graph (DOT, GDF, DL or LEDA). Export it as an edge list or as GraphML"
    ),
}

# As in (1, 2), in 1: 2 and in 1 2; when they are cut in two.
_STRAY_MARK = re.compile(r"[(\[{][^)\]}]*|[^(\[{]*[)\]}:;]")


def refuse_other_formats(file: object, head: Sequence[str]) -> None:
    """Raise an error that names the format, if the first lines are those of another one."""
    remark = r"\s*$|#|c(\s|$)|%(?!%?(?i:MatrixMarket))"
    lines = [line[:1000].strip() for line in head if not re.match(remark, line)][:20]
    for pattern, format in _STARTS.items():
        if re.match(pattern, "\n".join(lines), re.MULTILINE):
            raise InputError(f"{file} has the line {quoted(lines[0])}, so it is {format}.")
    if _is_metis([line.split() for line in head if not line.startswith("%")]):
        raise InputError(
            f"{file} starts with {quoted(lines[0])}, and its lines list each vertex's neighbours, "
            f'so it is {_METIS}. If they are edges all the same, pass separator=" ".'
        )


def _is_metis(rows: Rows) -> bool:
    """Whether ``n m [fmt [ncon]]`` is followed by lists of neighbours that mirror each other."""
    if not rows or not 2 <= len(rows[0]) <= 4:
        return False
    if not all(re.fullmatch("[0-9]{1,18}", value) for row in rows for value in row[:1000]):
        return False
    n, m, fmt, ncon = [*map(int, rows[0]), *(0, 1)[len(rows[0]) - 2 :]]
    start, step = fmt // 100 + fmt // 10 % 10 * ncon, 1 + fmt % 2
    arcs = [(str(v), w) for v, row in enumerate(rows[1:], 1) for w in row[start::step]]
    seen = {(v, w) for v, w in arcs if len(w) < 9 and int(w) < len(rows)}
    if not seen or any(v == w or (w, v) not in seen for v, w in seen):
        return False
    return len(arcs) == 2 * m if len(rows) > n else len(seen) > 20


def refuse_matrix(file: object, rows: Rows, names: Sequence[str] | None) -> None:
    """Refuse numbers whose rows are called as their columns are, or have 0 on the diagonal."""
    width = len(rows[0])
    if names:
        is_matrix = width > 2 and [row[0] for row in rows] == list(names[1 : len(rows) + 1])
        is_matrix = is_matrix and len(rows) > 1 and not numbers_columns(names[1:])
    else:
        square = len(rows) == width > 2 or width > len(rows) > 20
        is_matrix = square and all(readings(row[i]) == {0} for i, row in enumerate(rows))
    if is_matrix:
        raise InputError(
            f"{file} has the row {quoted(', '.join(rows[0]))} and looks like an adjacency matrix. "
            f"Save it with scipy.io.mmwrite and {way_in('MatrixMarket', 'matrix-market')}; or if "
            "its rows are edges, name their ends with src= and dst=."
        )


def refuse_notation(file: object, sources: Sequence[str], targets: Sequence[str]) -> None:
    """Refuse ids that hold a notation's punctuation, and so would never meet at the two ends."""
    marked = [{bool(_STRAY_MARK.fullmatch(each)) for each in ids} for ids in (sources, targets)]
    if {True} in marked and not set(sources) & set(targets):
        raise InputError(
            f"{file} has the edge from {quoted(sources[0])} to {quoted(targets[0])}, and every "
            "row has such a bracket, colon or semicolon. Remove them, or if they belong to the "
            'ids, pass id_type="string".'
        )
    known = set(sources)
    for sign in (each for each in ",;|" if each not in "".join(sources)):
        lists = (
            each for each in targets if sign in each and known & {*re.split(rf" *\{sign} *", each)}
        )
        if found := next(lists, None):
            raise InputError(
                f"{file} has the target {quoted(found)}, which looks like a list of vertices. If "
                f"it is one, {way_in('AdjacencyList', 'adjacency-list')}, and a delimiter= that "
                'matches both separators; if it is an id, pass id_type="string".'
            )
