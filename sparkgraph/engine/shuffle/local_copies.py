"""Copies of blocks and large states on an executor's own disk, so that only messages are shuffled.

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
from sparkgraph.engine.shuffle.serialization import Serialized, load, serialize
from sparkgraph.engine.state.recovery import LostState
from sparkgraph.session.workers import Batches

#: The copies of all graphs take at most this share of the room that the disk has for them.
DISK_SHARE = 0.25
#: The records that a task copies as it makes them.
BUILT = (Kind.BLOCK, Kind.EDGES)


@dataclass(frozen=True)
class LocalCopies:
    """The copies of one graph's blocks. All their files begin with ``name``.

    A block's state is copied too, if it has at least ``large_state`` bytes.
    """

    name: str
    large_state: int

    def around(
        self, work: Work, needs: Sequence[Kind], block: int, inbox: Inbox
    ) -> Iterator[Record]:
        """Call ``work`` with the block's copies in its inbox, or report that one is missing."""
        if not self._complete(needs, block, inbox):
            yield Record(block, Kind.MISS, block)
            return
        for record in work(block, inbox):
            if record.kind in BUILT:
                self._save(f"{block}-{record.kind.name}", serialize({block: record.value}))
            elif record.kind == Kind.STATE:
                record = record._replace(value=Serialized(serialize(record.value)))
                yield from self._copy_state(block, record.value.buffers)
            yield record

    def remove(self, rows: Batches) -> Iterator[pa.RecordBatch]:
        """A Spark task that removes the copies on its executor."""
        with suppress(OSError):
            for path in _directory().glob(f"{self.name}-*"):
                path.unlink(missing_ok=True)
        yield from (batch[:0] for batch in rows)

    def _complete(self, needs: Sequence[Kind], block: int, inbox: Inbox) -> bool:
        """Copy what has come, and load what has not. Gives whether the inbox then has it all."""
        for kind in needs:
            if kind in inbox:
                self._save(f"{block}-{kind.name}", serialize(inbox[kind]))
        for state in inbox.pop(Kind.COPY, {}).values():
            if Kind.STATE not in inbox and (found := self._load(state)) is not None:
                inbox[Kind.STATE] = {block: found}
            with suppress(OSError):  # It serves one stage, and stays mapped for that.
                self._path(state).unlink()
            if Kind.STATE not in inbox:
                return False
        for kind in needs:
            inbox[kind] = inbox[kind] or self._load(f"{block}-{kind.name}") or {}
        return all(inbox[kind] for kind in needs)

    def _copy_state(self, block: int, buffers: list[memoryview]) -> Iterator[Record]:
        """Each attempt takes a name of its own, since only one of them is stored by Spark."""
        label = f"{block}-STATE-{uuid.uuid4().hex}"
        if sum(map(len, buffers)) >= self.large_state and self._save(label, buffers):
            yield Record(block, Kind.COPY, block, label)

    def _path(self, label: str) -> Path:
        return _directory() / f"{self.name}-{label}"

    def _load(self, label: str) -> Any:
        with suppress(OSError, LostState, struct.error):
            os.utime(path := self._path(label))
            return load(str(path), 0, path.stat().st_size, mapped=True)
        return None

    def _save(self, label: str, buffers: list[memoryview]) -> bool:
        with suppress(OSError):
            if self._make_room(_directory(), sum(map(len, buffers))):
                unfinished = self._path(uuid.uuid4().hex)
                try:
                    with unfinished.open("xb") as file:
                        file.writelines(buffers)
                    unfinished.replace(self._path(label))
                    return True
                finally:
                    unfinished.unlink(missing_ok=True)
        return False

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
