"""The control table, in which commits are decided. Its records are a stored format."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Generic, TypeVar

from sparkgraph.adapters.widecolumn import cells as bulk
from sparkgraph.adapters.widecolumn.backend import Backend, Scan
from sparkgraph.adapters.widecolumn.cells import Cell, Column
from sparkgraph.errors import StorageError

VERSION = 1

CONTROL_TABLE = "sparkgraph_control"
FAMILY = b"c"

OPEN, COMMITTED, DEAD = "open", "committed", "dead"

_STATE, _LEASE = b"state", b"lease"

T = TypeVar("T")


@dataclass(frozen=True)
class Target:
    """What one output does to its table.

    Attributes:
        families: Those that the table is created with.
        visibility: The label of every cell.
        authorizations: Overwriting also removes other labels' cells, if these can see them.
        timestamp: The one that the user chose, if any.
        columns: Those that are written.
        chunks: How many chunks each winning attempt staged.
    """

    table: str
    families: tuple[bytes, ...]
    visibility: bytes = b""
    authorizations: tuple[bytes, ...] = ()
    timestamp: int | None = None
    columns: tuple[Column, ...] = ()
    chunks: Mapping[str, int] = field(default_factory=dict)

    @staticmethod
    def parse(stored: dict[str, Any]) -> Target:
        return Target(
            stored["table"],
            tuple(map(_bytes, stored["families"])),
            _bytes(stored["visibility"]),
            tuple(map(_bytes, stored["authorizations"])),
            stored["timestamp"],
            tuple(Column(_bytes(f), q if q is None else _bytes(q)) for f, q in stored["columns"]),
            stored["chunks"],
        )


@dataclass(frozen=True)
class Job:
    """The record of one write. The change of its state from open to committed is the commit.

    Attributes:
        round: Only its claims of this round count, so raising it revokes them all.
        probes: Tables that it may have created to see whether it can.
        timestamp: That of every cell that it writes.
    """

    state: str
    mode: str
    staging: str
    targets: tuple[Target, ...]
    round: int = 0
    probes: tuple[str, ...] = ()
    timestamp: int = 0

    @property
    def tables(self) -> list[str]:
        return sorted({target.table for target in self.targets})

    @staticmethod
    def parse(stored: dict[str, Any]) -> Job:
        targets = tuple(map(Target.parse, stored["targets"]))
        return replace(Job(**stored), targets=targets, probes=tuple(stored["probes"]))


@dataclass(frozen=True)
class Head:
    """A table's record: its number of commits, the last one's timestamp, and who claims it now."""

    generation: int = 0
    timestamp: int = 0
    job: str | None = None
    round: int = 0


@dataclass(frozen=True)
class Stored(Generic[T]):
    """A record, the bytes to compare with when changing it, and the store's time of writing."""

    value: T
    raw: bytes | None = None
    time: int = 0


@dataclass(frozen=True)
class Control:
    """The rows ``table/NAME`` and ``job/ID`` of one control table."""

    store: Backend
    name: str

    def head(self, table: str) -> Stored[Head]:
        cell = self._state(f"table/{table}")
        return self._parse(cell, lambda stored: Head(**stored)) if cell else Stored(Head())

    def job(self, job: str) -> Stored[Job] | None:
        cell = self._state(f"job/{job}")
        return self._parse(cell, Job.parse) if cell else None

    def signs_of_life(self) -> dict[str, int]:
        """Every job that has a row, with the time at which it was last written."""
        times: dict[str, int] = defaultdict(int)
        for cell in self.store.cells(self.name, Scan(b"job/", b"job0", (Column(FAMILY),))):
            job = cell.row.decode().removeprefix("job/")
            times[job] = max(times[job], cell.timestamp or 0)
        return times

    def swap_head(self, table: str, old: Stored[Head], new: Head) -> bool:
        return self._swap(f"table/{table}", old.raw, new)

    def swap_job(self, job: str, old: Stored[Job] | None, new: Job) -> bool:
        return self._swap(f"job/{job}", old.raw if old else None, new)

    def renew(self, job: str) -> None:
        self.store.put(self.name, {f"job/{job}": {(FAMILY, _LEASE): b""}})

    def forget(self, job: str) -> None:
        self.store.put(self.name, {f"job/{job}": {(FAMILY, _STATE): None, (FAMILY, _LEASE): None}})

    def _state(self, row: str) -> Cell | None:
        scan = Scan(columns=(Column(FAMILY, _STATE),)).of_row(row.encode())
        page = self.store.glance(self.name, scan)
        return None if page is None else bulk.unpack(page)[0]

    def _swap(self, row: str, expected: bytes | None, record: Head | Job) -> bool:
        stored = {"version": VERSION, **asdict(record)}
        text = json.dumps(stored, default=lambda key: key.decode("latin-1"), separators=(",", ":"))
        cell = Cell(row.encode(), FAMILY, _STATE, text.encode())
        return self.store.compare_and_set(self.name, cell, expected)

    def _parse(self, cell: Cell, make: Any) -> Stored[Any]:
        where = f"The row {bulk.shown(cell.row)} of the control table {self.name} at {self.store}"
        try:
            stored = json.loads(cell.value or b"")
            if (version := stored.pop("version")) != VERSION:
                raise StorageError(
                    f"{where} is in format {version}, and this release knows format {VERSION}. "
                    "Upgrade sparkgraph."
                )
            return Stored(make(stored), cell.value, cell.timestamp or 0)
        except (ValueError, LookupError, TypeError, AttributeError):
            raise StorageError(f"{where} is no record of a commit. Name another table.") from None


def _bytes(text: str) -> bytes:
    return text.encode("latin-1")
