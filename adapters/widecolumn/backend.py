"""The few operations that a wide-column store must offer, and scans that outlast its faults."""

from __future__ import annotations

import copy
import re
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
from pyspark.sql import SparkSession

from sparkgraph.adapters.widecolumn import cells as bulk
from sparkgraph.adapters.widecolumn.cells import Cell, Column, ColumnName, Key, as_bytes
from sparkgraph.errors import ArgumentError, StorageError

T = TypeVar("T")

PAGE_CELLS = 10_000
PAGE_BYTES = 2 << 20


class Interrupted(StorageError):
    """A call failed in a way that another try may mend. It may have taken effect."""


@dataclass(frozen=True)
class Scan:
    """What to read of a table.

    Attributes:
        start, stop: The first row, and the first that is left out. Empty means no bound.
        columns: By default, all.
        since, until: The first timestamp, and the first that is left out.
        filter: What the store itself understands: a filter for HBase, iterators for Accumulo.
        authorizations: Those to read with. None stands for all that the user has.
        page: How many results to fetch at a time. By default it follows their size.
        piece: The most cells in one of HBase's results.
        cache_blocks: Whether HBase keeps what it reads in its block cache, pushing other data out.
    """

    start: bytes = b""
    stop: bytes = b""
    columns: tuple[Column, ...] = ()
    since: int | None = None
    until: int | None = None
    filter: Any = None
    authorizations: frozenset[bytes] | None = frozenset()
    page: int | None = None
    piece: int | None = None
    cache_blocks: bool = False

    def of_row(self, row: bytes) -> Scan:
        return replace(self, start=row, stop=row + b"\0")

    def keys_only(self, **changes: Any) -> Scan:
        """A scan of the same rows that no column, time or filter narrows."""
        return Scan(self.start, self.stop, authorizations=self.authorizations, **changes)

    def next_page(self, asked: int, page: pa.Table) -> int:
        """How many results to ask for, after ``asked`` gave this page."""
        room = min(PAGE_CELLS / max(len(page), 1), PAGE_BYTES / max(page.nbytes, 1), 8)
        return self.page or min(max(int(asked * room), 1), PAGE_CELLS)


class Backend(ABC):
    """A store of sorted tables. ``str()`` names it, and holds no secret.

    It is pickled for tasks. It connects when it is first used, and serves one thread. Every method
    but :meth:`pages` deals with passing faults itself, and raises ``StorageError`` for others.
    """

    #: How often in a row a failed call is tried again.
    retries = 0

    #: What stands between a namespace and a table's name.
    separator = "."

    #: Whether a scan with ``until`` finds an older version of a cell that is newer.
    keeps_versions = False

    @abstractmethod
    def exists(self, table: str) -> bool: ...

    @abstractmethod
    def create_table(self, table: str, families: Iterable[Key] = ()) -> None:
        """Create a table unless it exists."""

    @abstractmethod
    def drop_table(self, table: str) -> None:
        """Drop a table if it exists."""

    @abstractmethod
    def boundaries(self, table: str) -> list[bytes]:
        """The first possible row of each region or tablet but the first, in order."""

    @abstractmethod
    def last_row(self, table: str, scan: Scan) -> bytes | None:
        """The last row between a scan's bounds."""

    @abstractmethod
    def pages(self, table: str, scan: Scan) -> Generator[pa.Table, None, None]:
        """The cells in order of row, in pages that may end inside one. May be ``Interrupted``."""

    @abstractmethod
    def write(self, table: str, cells: pa.Table, timestamp: int | None = None) -> None:
        """Durably put the cells, and delete those without a value, by default at the store's time.

        A failure may leave some of them written.
        """

    @abstractmethod
    def compare_and_set(self, table: str, cell: Cell, expected: bytes | None) -> bool:
        """Put an unlabelled cell if its value is as expected; None expects none.

        False says only that it was not as expected at the last try: an earlier may have put it.
        """

    def families(self, table: str) -> set[bytes] | None:
        """The families that a table declares, or None if that cannot be known."""
        return None

    def thinned(self, scan: Scan, family: bytes, qualifiers: bool, values: bool) -> Scan:
        """A scan that may leave out cells of one family, if the server can do that.

        It must keep a cell of each row and, as asked, all cells whose qualifier is no canonical
        long and all that have a value.
        """
        return scan

    def check_executors(self, spark: SparkSession) -> None:  # noqa: B027
        """Raise if this session's tasks could not work with the store."""

    def close(self) -> None:  # noqa: B027
        """Let go of the connection. The next call makes another."""

    def __repr__(self) -> str:
        return f"{type(self).__name__}({str(self)!r})"

    @contextmanager
    def session(self) -> Iterator[Backend]:
        """A copy with a connection of its own, which is closed afterwards."""
        with closing(copy.copy(self)) as store:
            yield store

    def table_name(self, name: str) -> str:
        """A name in its one spelling. Raises if the store allows no such name."""
        if not re.fullmatch(r"(\w{1,1000}\.)?\w{1,1000}", name, re.ASCII):
            raise ArgumentError(
                f"{name!r} is no table name. Use letters, digits and _, and a dot after a "
                "namespace."
            )
        return name

    def beside(self, table: str, name: str) -> str:
        """A table's name in the namespace of another."""
        return "".join(table.rpartition(self.separator)[:2]) + name

    def back_off(self, failures: int, error: Interrupted) -> None:
        """Get ready for another try, or give up."""
        self.close()
        if failures > self.retries:
            raise StorageError(f"Gave up on {self} after {failures} tries: {error}") from None
        time.sleep(min(0.05 * 2**failures, 5))

    def persist(self, call: Callable[[], T]) -> T:
        """Make a call until it is not interrupted, or too often."""
        failures = 0
        while True:
            try:
                return call()
            except Interrupted as error:
                failures += 1
                self.back_off(failures, error)

    def scan(self, table: str, scan: Scan) -> Iterator[pa.Table]:
        """The cells in batches of whole rows. After a fault it goes on from the last whole row."""
        failures = 0
        while True:
            try:
                with closing(self.pages(table, scan)) as pages:
                    for batch, following in _whole_rows(pages):
                        scan, failures = replace(scan, start=following), 0
                        yield batch
                return
            except Interrupted as error:
                failures += 1
                self.back_off(failures, error)

    def cells(self, table: str, scan: Scan | None = None) -> list[Cell]:
        """All the cells of a small scan."""
        return [cell for batch in self.scan(table, scan or Scan()) for cell in bulk.unpack(batch)]

    def glance(self, table: str, scan: Scan) -> pa.Table | None:
        """A scan's first page, however wide its first row is."""

        def fetch() -> pa.Table | None:
            with closing(self.pages(table, scan)) as pages:
                return next(filter(len, pages), None)

        return self.persist(fetch)

    def put(
        self,
        table: str,
        rows: Mapping[Any, Mapping[Any, Key | None]],
        *,
        visibility: Key = b"",
        timestamp: int | None = None,
    ) -> None:
        """Write ``{row: {"family:qualifier": value}}`` at once, outside any commit."""
        label = as_bytes(visibility)
        cells = [cell for key, row in rows.items() for cell in row_cells(key, row, label)]
        self.write(table, bulk.pack(cells), timestamp)


def row_cells(key: Key, values: Mapping[ColumnName, Key | None], label: bytes) -> Sequence[Cell]:
    row, cells = as_bytes(key), []
    for name, value in values.items():
        family, qualifier = Column.of(name)
        encoded = None if value is None else as_bytes(value)
        cells.append(Cell(row, family, qualifier or b"", encoded, label))
    return cells


def _whole_rows(pages: Iterable[pa.Table]) -> Iterator[tuple[pa.Table, bytes]]:
    """Batches, each with the row that follows it. A row is held back until another begins."""
    held: list[pa.Table] = []
    last = b""
    for page in filter(len, pages):
        previous, last = last, page["row"][-1].as_py()
        cut = int(np.flatnonzero(bulk.starts(page["row"]))[-1])
        if cut or (held and last != previous):
            yield pa.concat_tables([*held, page.slice(0, cut)]).combine_chunks(), last
            held = []
        held.append(page.slice(cut))
    if held:
        yield pa.concat_tables(held).combine_chunks(), last + b"\0"
