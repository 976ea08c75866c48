"""Copies of blocks on an executor's own disk, so that only messages and state enter Python anew.

Spark's stored records remain the truth. A copy that cannot be written or read is only a miss.
"""

from __future__ import annotations

import os
import shutil
import stat
import struct
import uuid
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from sparkgraph.engine.shuffle.exchange import Work
from sparkgraph.engine.shuffle.records import Inbox, Kind, Record
from sparkgraph.engine.shuffle.serialization import load, serialize
from sparkgraph.engine.state.recovery import LostState
from sparkgraph.session.workers import Batches

#: The copies of all graphs take at most this share of the room that the disk has for them.
DISK_SHARE = 0.25
#: The records that a task copies as it makes them.
BUILT = (Kind.BLOCK, Kind.EDGES)


@dataclass(frozen=True)
class LocalCopies:
    """The copies of one graph's blocks. All their files begin with ``name``."""

    name: str

    def around(
        self, work: Work, needs: Sequence[Kind], block: int, inbox: Inbox
    ) -> Iterator[Record]:
        """Call ``work`` with the block's copies in its inbox, or report that one is missing."""
        for kind in needs:
            if kind in inbox:
                self._save(block, kind, inbox[kind])
        for kind in needs:
            inbox[kind] = inbox[kind] or self._load(block, kind)
            if not inbox[kind]:
                yield Record(block, Kind.MISS, block)
                return
        for record in work(block, inbox):
            if record.kind in BUILT:
                self._save(block, record.kind, {block: record.value})
            yield record

    def remove(self, rows: Batches) -> Iterator[pa.RecordBatch]:
        """A Spark task that removes the copies on its executor."""
        with suppress(OSError):
            for path in _directory().glob(f"{self.name}-*"):
                path.unlink(missing_ok=True)
        yield from (batch[:0] for batch in rows)

    def _load(self, block: int, kind: Kind) -> Any:
        with suppress(OSError, LostState, struct.error):
            path = _directory() / f"{self.name}-{block}-{kind.name}"
            os.utime(path)
            return load(str(path), 0, path.stat().st_size, mapped=True)
        return {}

    def _save(self, block: int, kind: Kind, values: dict[int, Any]) -> None:
        with suppress(OSError):
            directory, buffers = _directory(), serialize(values)
            if self._make_room(directory, sum(map(len, buffers))):
                unfinished = directory / f"{self.name}-{uuid.uuid4().hex}"
                try:
                    with unfinished.open("xb") as file:
                        file.writelines(buffers)
                    unfinished.replace(directory / f"{self.name}-{block}-{kind.name}")
                finally:
                    unfinished.unlink(missing_ok=True)

    def _make_room(self, directory: Path, size: int) -> bool:
        """Remove other graphs' copies, the longest unused first, until so many bytes more fit."""
        copies = {}
        for path in directory.iterdir():
            with suppress(FileNotFoundError):  # Other tasks are at work here too.
                copies[path] = path.stat()
        held = sum(each.st_size for each in copies.values())
        excess = held + size - DISK_SHARE * (held + shutil.disk_usage(directory).free)
        for path in sorted(copies, key=lambda path: copies[path].st_mtime):
            if excess > 0 and not path.name.startswith(self.name):
                path.unlink(missing_ok=True)
                excess -= copies[path].st_size
        return excess <= 0


def _directory() -> Path:
    """A private directory in the executor's own, which Spark removes when the executor ends.

    Loading a pickle runs code, so nobody else must be able to put one there.
    """
    root = os.environ.get("SPARK_LOCAL_DIRS", "").partition(",")[0]
    if not root or not hasattr(os, "getuid"):
        raise FileNotFoundError("The task has no directory of its own.")
    directory = Path(root, f"sparkgraph-blocks-{os.getuid()}")
    directory.mkdir(0o700, exist_ok=True)
    found = directory.lstat()
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.getuid() or found.st_mode & 0o77:
        raise PermissionError(f"{directory} is not private.")
    return directory
