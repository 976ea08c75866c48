"""A table as one read sees it: checked, and at one commit from its first row to its last."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import pyarrow as pa
from pyspark.sql import SparkSession

from sparkgraph.adapters.widecolumn.backend import Backend, Scan
from sparkgraph.adapters.widecolumn.cells import Column, Key, as_bytes, shown
from sparkgraph.adapters.widecolumn.layout import Layout
from sparkgraph.adapters.widecolumn.ranges import RowRange
from sparkgraph.adapters.widecolumn.table import Table
from sparkgraph.arguments import require_count
from sparkgraph.errors import ArgumentError, InputError, StorageError


@dataclass(frozen=True)
class Source:
    """A table, and the scan to read it with.

    ``generation`` counts the table's commits when it was opened, and is None before that.
    """

    table: Table
    scan: Scan
    consistent: bool
    generation: int | None = None

    def opened(
        self, spark: SparkSession | None, layout: Layout | None, needs_edges: bool
    ) -> Source:
        """Finish any commit, and raise now what a task would."""
        if self.generation is not None:
            return self
        with self.table.store.session() as store:
            exists = store.exists(self.table.name)
            generation = self._settle(store, spark) if self.consistent else 0
            if not (exists or store.exists(self.table.name)):
                raise InputError(f"The table {self.table} does not exist. Check its name.")
            scan = replace(self.scan, columns=self._columns(store, layout, needs_edges))
            store.glance(self.table.name, scan.of_row(scan.start or b"\0"))
        return replace(self, scan=scan, generation=generation)

    def _settle(self, store: Backend, spark: SparkSession | None) -> int:
        try:
            return self.table.protocol(store, spark).settle(self.table.name)
        except StorageError as error:
            raise InputError(
                f"Cannot make sure that no commit to {self.table} is half done. {error} Reading "
                f"needs to read {self.table.control}, and to write if a commit must be finished. "
                "With consistent=False, the table is read as it is."
            ) from None

    def _columns(self, store: Backend, layout: Layout | None, edges: bool) -> tuple[Column, ...]:
        """The columns to scan. A family that was asked for and is not there is an error."""
        chosen, declared = self.scan.columns, store.families(self.table.name)
        asked = {column.family for column in chosen}.union(layout.named if layout else ())
        if layout and edges and declared is not None:
            asked.add(layout.edge_family)
        for family in sorted(asked):
            self._require(store, declared, [family])
        if layout is None:
            return chosen
        usual = [layout.edge_family] if edges and chosen else layout.families
        if chosen and not any(column.family in usual for column in chosen):
            raise InputError(
                f"None of the columns to read of {self.table} is in the family "
                f"{' or '.join(map(shown, usual))}. Add that, or name the layout's families with "
                "vertex_family= and edge_family=."
            )
        if not asked.intersection(layout.families):
            self._require(store, declared, list(layout.families))
        if self.scan.filter:  # It may test a column of any family.
            return chosen
        return chosen or tuple(Column(f) for f in layout.families if not declared or f in declared)

    def _require(self, store: Backend, declared: set[bytes] | None, any_of: list[bytes]) -> None:
        """Where families are not declared, one exists if it has a cell, or if none has."""
        names = " or ".join(map(shown, any_of))
        if declared is None:
            scan = Scan(authorizations=self.scan.authorizations, page=1)
            narrow = replace(scan, columns=tuple(map(Column, any_of)))
            if store.glance(self.table.name, narrow) is not None:
                return
            if (other := store.glance(self.table.name, scan)) is None:
                return
            has = f"that these authorizations can see, but has {shown(other['family'][0].as_py())}"
        elif declared.intersection(any_of):
            return
        else:
            has = f"but has {', '.join(map(shown, sorted(declared)))}"
        raise InputError(
            f"The table {self.table} has no column family {names} {has}. Check layout=, "
            "vertex_family=, edge_family= and columns=."
        )

    def reads(self, family: bytes) -> bool:
        return not self.scan.columns or any(each.family == family for each in self.scan.columns)

    def of_family(self, family: bytes) -> Source:
        """The source narrowed to one family, unless a filter may need the others."""
        columns = tuple(each for each in self.scan.columns if each.family == family)
        if self.scan.filter or not columns:
            return self
        return replace(self, scan=replace(self.scan, columns=columns))

    def read(self, rows: RowRange) -> Iterator[pa.Table]:
        """A split's cells, in batches of whole rows."""
        with self.table.store.session() as store:
            self._require_unchanged(store)
            yield from store.scan(self.table.name, rows.of(self.scan))
            self._require_unchanged(store)

    def _require_unchanged(self, store: Backend) -> None:
        if not self.consistent or self.generation is None:
            return
        if self.table.protocol(store).state(self.table.name) != (self.generation, None):
            raise InputError(
                f"A commit has changed {self.table} since this read of it began, and the read "
                "would mix old and new rows. Read the table again."
            )


def bounded(
    scan: Scan,
    start: Key | None,
    stop: Key | None,
    since: int | None,
    until: int | None,
    page: int | None,
) -> Scan:
    """The scan with the user's bounds on rows and times, after checking them."""
    for name, value, least in (("since", since, 0), ("until", until, 1), ("page", page, 1)):
        require_count(name, value, least=least)
    first, last = (b"" if key is None else as_bytes(key) for key in (start, stop))
    if last and first >= last:
        raise ArgumentError(
            f"No row lies from {shown(first)} up to {shown(last)}. Keys are ordered by "
            "their bytes, so '10' comes before '9'."
        )
    if since is not None and until is not None and since >= until:
        raise ArgumentError(f"No time lies from {since} up to {until}. The end is left out.")
    return replace(scan, start=first, stop=last, since=since, until=until, page=page)
