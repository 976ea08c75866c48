"""Finds a table's columns and their types, which its cells do not state, in a pass of its own."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

import pyarrow as pa
import pyarrow.compute as pc

from sparkgraph.adapters.text.numbers import CANONICAL
from sparkgraph.adapters.widecolumn import cells as bulk
from sparkgraph.adapters.widecolumn import codecs
from sparkgraph.adapters.widecolumn.backend import Scan
from sparkgraph.adapters.widecolumn.decoding import Decoder
from sparkgraph.adapters.widecolumn.layout import MARKER, Contents, Layout
from sparkgraph.adapters.widecolumn.ranges import RowRange
from sparkgraph.adapters.widecolumn.source import Source
from sparkgraph.errors import InputError
from sparkgraph.values.conversion import MISFIT

MAX_COLUMNS = 1000

#: What some value of a column is, as bits.
_FILLED, _NO_LONG, _NO_DOUBLE = 1, 2, 4

# Codes such as 007, and numbers that a double would round, stay text.
_NUMBER = (
    r"-?(?:(?:0|[1-9][0-9]*)?\.[0-9]+|0|[1-9][0-9]{0,14})(?:[eE][+-]?[0-9]+)?"
    r"|-?(?i:inf|infinity)|(?i:nan)"
)


@dataclass
class Findings:
    """What some rows hold. ``listed`` is whether they have vertices' cells, or edges' ends."""

    long_ids: bool = True
    columns: dict[bytes, int] = field(default_factory=dict)
    weighted: bool = False
    listed: bool = False

    def add(self, other: Findings) -> None:
        self.long_ids &= other.long_ids
        self.weighted |= other.weighted
        self.listed |= other.listed
        for name, traits in other.columns.items():
            self.columns[name] = traits | self.columns.get(name, 0)


@dataclass(frozen=True)
class Survey:
    """Scans a table for its columns, and their types unless ``id_type`` and ``types`` give them.

    Only cells in the text codec show their type.
    """

    layout: Layout
    name: str
    id_type: str | None
    types: Mapping[str, str]
    with_edges: bool

    def look(self, source: Source, splits: Iterable[RowRange]) -> Findings:
        total, waiting = Findings(), list(splits)
        while waiting:
            rows, scan = waiting.pop(), self._narrowed_scan(source, total)
            for cells in replace(source, scan=scan).read(rows):
                total.add(self._look(cells))
                self._limit(total)
                rest = RowRange(cells["row"][-1].as_py() + b"\0", rows.stop)
                if self._narrowed_scan(source, total) != scan and rest.start != rest.stop:
                    waiting.append(rest)
                    break
        return total

    def _narrowed_scan(self, source: Source, known: Findings) -> Scan:
        """A scan that skips the edges' cells which cannot add to what is already ``known``."""
        if self.layout.per_edge:
            return source.scan
        ids = known.long_ids and self.id_type is None and self.layout.codec == "text"
        weights = not known.weighted and "weight" not in self.types
        asked = ids and self.with_edges, weights and self.with_edges
        return source.table.store.thinned(source.scan, self.layout.edge_family, *asked)

    def contents(self, findings: Findings | None) -> Contents:
        """The table's columns and types. Without findings there are only those declared."""
        text, types = self.layout.codec == "text", dict(self.types)
        weight = None if self.layout.per_edge else types.pop("weight", None)
        if findings is None:
            return Contents(self.id_type or ("string" if text else "binary"), types, weight)
        self._limit(findings)
        if self.layout.per_edge and findings.columns and not findings.listed:
            raise InputError(
                f"No row of {self.name} has the columns of an edge's ends, only "
                f"{', '.join(map(bulk.shown, findings.columns))}. Name them with src= and dst=."
            )
        columns = {
            name.decode(): self.types.get(name.decode(), _type(traits) if text else "binary")
            for name, traits in sorted(findings.columns.items())
        }
        if assumed := findings.weighted and weight is None:
            weight = "double" if text else "binary"
        ids = self.id_type or ("binary" if not text else "long" if findings.long_ids else "string")
        return Contents(ids, columns | types, weight, assumed and text)

    def _limit(self, findings: Findings) -> None:
        if len(findings.columns) > MAX_COLUMNS:
            raise InputError(
                f"The family {bulk.shown(self.layout.column_family)} of {self.name} has more "
                f"than {MAX_COLUMNS:,} columns. Choose those to read with columns=."
            )

    def _look(self, cells: pa.Table) -> Findings:
        layout, found = self.layout, Findings()
        named = bulk.where(cells, "family", layout.column_family)
        if layout.per_edge:
            ends = bulk.among(named["qualifier"], layout.ends)
            ids, named = [named.filter(ends)["value"]], named.filter(~ends)
            found.listed = bool(ends.any())
        else:
            edges = bulk.where(cells, "family", layout.edge_family)
            ids = [named["row"], edges["row"], *[edges["qualifier"]] * self.with_edges]
            found.listed = len(named) > 0
            found.weighted = self.with_edges and bool(_filled(edges["value"]))
        found.long_ids = self.id_type is None and all(map(_are_longs, ids))
        decoder = Decoder(layout, Contents("string"), self.name)
        advice = "Choose the columns to read with columns="
        for name in named["qualifier"].unique().to_pylist()[: MAX_COLUMNS + 1]:
            if name and not name.startswith(MARKER):
                column = bulk.where(named, "qualifier", name)
                decoder.decoded(column.slice(0, 1), "qualifier", "string", codecs.decode, advice)
                found.columns[name] = _traits(_filled(column["value"]))
        return found


def _filled(values: pa.ChunkedArray) -> pa.ChunkedArray:
    return values.filter(pc.greater(pc.binary_length(values), 0))


def _are_longs(keys: pa.ChunkedArray) -> bool:
    try:
        codecs.decode_ids(keys.combine_chunks(), "long", "text")
    except MISFIT:
        return False
    return True


def _traits(values: pa.ChunkedArray) -> int:
    traits = _FILLED if len(values) else 0
    for trait, pattern in ((_NO_LONG, CANONICAL), (_NO_DOUBLE, _NUMBER)) if traits else ():
        if not pc.all(pc.match_substring_regex(values, rf"\A(?:{pattern})\z")).as_py():
            traits |= trait
    if traits and not traits & _NO_DOUBLE and codecs.too_precise(values):
        traits |= _NO_DOUBLE
    return traits


def _type(traits: int) -> str:
    if not traits or (traits & _NO_LONG and traits & _NO_DOUBLE):
        return "string"
    return "double" if traits & _NO_LONG else "long"
