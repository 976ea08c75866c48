"""A store with Accumulo's data model in one SQLite file. The file is a stored format."""

from __future__ import annotations

import functools
import os
import sqlite3
import time
import uuid
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyspark.sql import SparkSession

from sparkgraph.adapters.widecolumn import cells as bulk
from sparkgraph.adapters.widecolumn.backend import Backend, Scan
from sparkgraph.adapters.widecolumn.cells import Cell, Key, as_bytes
from sparkgraph.adapters.widecolumn.gateways import TIMEOUT
from sparkgraph.adapters.widecolumn.ranges import try_in_tasks
from sparkgraph.adapters.widecolumn.visibility import satisfies
from sparkgraph.errors import ArgumentError, StorageError

SCHEME = "embedded://"
APPLICATION_ID, VERSION = int.from_bytes(b"spgr", "big"), 1

# A key keeps its newest version only. One without a value is a delete, which hides older puts.
_TABLES = (
    "CREATE TABLE store (id TEXT NOT NULL, changes INTEGER NOT NULL, clock INTEGER NOT NULL)",
    "CREATE TABLE tables (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE)",
    "CREATE TABLE splits (owner INTEGER, row BLOB, PRIMARY KEY (owner, row)) WITHOUT ROWID",
    """CREATE TABLE cells (
        owner INTEGER, row BLOB, family BLOB, qualifier BLOB, label BLOB, time INTEGER NOT NULL,
        value BLOB, PRIMARY KEY (owner, row, family, qualifier, label)) WITHOUT ROWID""",
)
_KEY = "owner = ? AND row = ? AND family = ? AND qualifier = ? AND label = ?"
_PUT = """
    INSERT INTO cells VALUES (?, ?, ?, ?, ?, ?, ?)
    ON CONFLICT (owner, row, family, qualifier, label)
    DO UPDATE SET time = excluded.time, value = excluded.value
    WHERE excluded.time > time OR (excluded.time = time AND value IS NOT NULL)"""
_FIRST_PAGE = 256


class EmbeddedStore(Backend):
    """Durable, sorted tables with timestamps, tablets, labels and conditional writes; no server.

    The file is made with its first table. It has no users: whoever can read it can ask for any
    authorizations. Executors must see the very same file, and are refused if they do not.

    Args:
        path: The file.
        timeout: The seconds to wait for another process's write.
    """

    def __init__(self, path: str | os.PathLike[str], *, timeout: float = TIMEOUT) -> None:
        self.path, self.timeout = Path(path).expanduser().absolute(), timeout
        self._sent: tuple[str, int] | None = None

    def __str__(self) -> str:
        return f"{SCHEME}{self.path}"

    def __copy__(self) -> EmbeddedStore:
        return self  # It keeps no connection.

    def __getstate__(self) -> dict[str, Any]:
        """A task is told which store to find, and how far on, so that a copy will not pass."""
        if self._sent is not None or self._is_new():
            return vars(self)
        with self._transaction() as database:
            return {
                **vars(self),
                "_sent": database.execute("SELECT id, changes FROM store").fetchone(),
            }

    def check_executors(self, spark: SparkSession) -> None:
        try_in_tasks(spark, self.tables)

    def _is_new(self) -> bool:
        return self._sent is None and not (self.path.exists() and self.path.stat().st_size)

    @contextmanager
    def _transaction(self, *, write: bool = False, create: bool = False) -> Iterator[Any]:
        if self._sent is not None and not self.path.exists():
            raise self._unseen()
        uri = f"{self.path.as_uri()}?mode={'rwc' if create else 'rw'}"
        try:
            with closing(sqlite3.connect(uri, self.timeout, uri=True)) as database, database:
                database.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                if create and not database.execute("SELECT 1 FROM sqlite_master").fetchone():
                    _initialize(database)
                self._check(database)
                if write:
                    now = time.time_ns() // 1_000_000
                    database.execute(
                        "UPDATE store SET changes = changes + 1, clock = max(clock, ?)", [now]
                    )
                yield database
        except sqlite3.Error as error:
            raise StorageError(f"Cannot use {self.path} as an embedded store: {error}.") from None

    def _check(self, database: Any) -> None:
        if _one(database, "PRAGMA application_id") != APPLICATION_ID:
            raise StorageError(f"{self.path} is no embedded store. Name another file.")
        if (version := _one(database, "PRAGMA user_version")) != VERSION:
            raise StorageError(
                f"{self.path} is in format {version}, and this release knows format {VERSION}. "
                "Upgrade sparkgraph."
            )
        query = "SELECT 1 FROM store WHERE id = ? AND changes >= ?"
        if self._sent is not None and not _one(database, query, *self._sent):
            raise self._unseen()

    def _unseen(self) -> StorageError:
        return StorageError(
            f"An executor cannot see the driver's file {self.path}. An embedded store needs local "
            "mode, or a file system with working locks that all machines share. On a cluster, use "
            "Accumulo itself."
        )

    def _owner(self, database: Any, table: str) -> int:
        if (owner := _one(database, "SELECT id FROM tables WHERE name = ?", table)) is None:
            raise StorageError(f"The table {self}/{table} does not exist.")
        return int(owner)

    def tables(self) -> list[str]:
        if self._is_new():
            return []
        with self._transaction() as database:
            return [name for (name,) in database.execute("SELECT name FROM tables ORDER BY name")]

    def exists(self, table: str) -> bool:
        return table in self.tables()

    def create_table(self, table: str, families: Iterable[Key] = ()) -> None:
        name = self.table_name(table)
        with self._transaction(write=True, create=True) as database:
            database.execute("INSERT OR IGNORE INTO tables (name) VALUES (?)", [name])

    def drop_table(self, table: str) -> None:
        if self.exists(table):
            with self._transaction(write=True) as database:
                owner = _one(database, "SELECT id FROM tables WHERE name = ?", table)
                for rows in ("cells WHERE owner", "splits WHERE owner", "tables WHERE id"):
                    database.execute(f"DELETE FROM {rows} = ?", [owner])

    def add_splits(self, table: str, rows: Iterable[Key]) -> None:
        """End a tablet at each of these rows."""
        with self._transaction(write=True) as database:
            splits = [(self._owner(database, table), as_bytes(row)) for row in rows]
            database.executemany("INSERT OR IGNORE INTO splits VALUES (?, ?)", splits)

    def boundaries(self, table: str) -> list[bytes]:
        with self._transaction() as database:
            query = "SELECT row FROM splits WHERE owner = ? ORDER BY row"
            return [
                row + b"\0" for (row,) in database.execute(query, [self._owner(database, table)])
            ]

    def last_row(self, table: str, scan: Scan) -> bytes | None:
        found = self._select(table, scan.keys_only(), None, "row DESC", 1)
        return found[0][0] if found else None

    def pages(self, table: str, scan: Scan) -> Generator[pa.Table, None, None]:
        """Each page is a transaction of its own, so that a slow reader holds up no writer."""
        if scan.filter:
            raise ArgumentError(
                "An embedded store runs no iterators. Filter the DataFrame instead."
            )
        count, after = scan.page or _FIRST_PAGE, None
        while found := self._select(table, scan, after, "row, family, qualifier, label", count):
            page, last = bulk.pack(found), Cell(*found[-1])
            yield page
            count, after = scan.next_page(count, page), (*last[:3], last.visibility)

    def _select(self, table: str, scan: Scan, after: Any, order: str, count: int) -> list[Any]:
        tests: dict[str, Any] = {
            "(row, family, qualifier, label) > (?, ?, ?, ?)": after,
            "row >= ?": None if after else [scan.start],
            "row < ?": [scan.stop] if scan.stop else None,
            "time >= ?": None if scan.since is None else [scan.since],
            "time < ?": None if scan.until is None else [scan.until],
            "(label = x'' OR visible(label))": None if scan.authorizations is None else [],
            "wanted(family, qualifier)": [] if scan.columns else None,
        }
        used = {test: values for test, values in tests.items() if values is not None}
        query = (
            "SELECT row, family, qualifier, value, label, time FROM cells WHERE owner = ? AND "
            f"value IS NOT NULL AND {' AND '.join(used)} ORDER BY {order} LIMIT ?"
        )
        columns = set(scan.columns)
        visible = functools.cache(lambda label: satisfies(scan.authorizations or (), label))
        with self._transaction() as database:
            database.create_function("visible", 1, visible)
            database.create_function(
                "wanted", 2, lambda f, q: (f, None) in columns or (f, q) in columns
            )
            values = [value for each in used.values() for value in each]
            return list(database.execute(query, [self._owner(database, table), *values, count]))

    def write(self, table: str, cells: pa.Table, timestamp: int | None = None) -> None:
        for label in cells["visibility"].unique().to_pylist():
            satisfies((), label)
        columns = _for_binding(cells)  # Meanwhile another task can write.
        with self._transaction(write=True) as database:
            _apply(database, self._owner(database, table), columns, timestamp)

    def compare_and_set(self, table: str, cell: Cell, expected: bytes | None) -> bool:
        with self._transaction(write=True) as database:
            owner = self._owner(database, table)
            found = _one(database, f"SELECT value FROM cells WHERE {_KEY}", owner, *cell[:3], b"")
            if found == expected:
                _apply(database, owner, _for_binding(bulk.pack([cell])), None)
            return bool(found == expected)


def _one(database: Any, query: str, *values: Any) -> Any:
    return (database.execute(query, values).fetchone() or [None])[0]


def _initialize(database: Any) -> None:
    for statement in _TABLES:
        database.execute(statement)
    database.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    database.execute(f"PRAGMA user_version = {VERSION}")
    database.execute("INSERT INTO store VALUES (?, 0, 0)", [uuid.uuid4().hex])


def _for_binding(cells: pa.Table) -> list[list[bytearray | None]]:
    """The cells' keys and values, by column. sqlite3 looks for an adapter for each ``bytes``."""
    return [
        [None if each is None else bytearray(each) for each in cells[name].to_numpy()]
        for name in ("row", "family", "qualifier", "visibility", "value")
    ]


def _apply(database: Any, owner: int, columns: list[list[Any]], timestamp: int | None) -> None:
    """A delete at the store's own time leaves no marker, like one that Accumulo has compacted."""
    time = _one(database, "SELECT clock FROM store") if timestamp is None else timestamp
    *keys, values = columns
    rows = list(zip([owner] * len(values), *keys, [time] * len(values), values, strict=True))
    if timestamp is None:
        deletes = [row[:-1] for row in rows if row[-1] is None]
        database.executemany(f"DELETE FROM cells WHERE {_KEY} AND time <= ?", deletes)
        rows = [row for row in rows if row[-1] is not None]
    database.executemany(_PUT, rows)
