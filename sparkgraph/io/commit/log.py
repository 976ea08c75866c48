"""The log that puts the commits to a location on an object store in order.

Commit number N is three files, each created only if it is absent: ``N.claim``, then ``N.verdict``
with the commit decision, then ``N.manifest``, which frees the location for N + 1. No record is ever
written over, which would hide it for a moment: ``N.manifest.1`` stands in for a half-written one.

The names start with ``_``, or a pattern such as ``out/*/*`` would give Spark the records as rows.
A log that release 0.2 began keeps its names without it, so that the two releases take turns.
"""

from __future__ import annotations

import re
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import count

from sparkgraph.errors import StorageError
from sparkgraph.io.commit.records import Claim, Manifest
from sparkgraph.io.commit.target import FOLDER, Decision, HeldClaim
from sparkgraph.storage import FileSystem, MissingFile, paths
from sparkgraph.storage.parallel import in_parallel

#: A process that stalled finds what became of its commit for this long.
RETENTION_SECONDS = 24 * 3600.0

#: Some stores show a file before its content. One that stays so for this long lost its writer.
HALF_WRITTEN_SECONDS = 60.0

_RECORD = re.compile(r"(_?)(\d{10})\.(claim|verdict|manifest)(\.\d+)?")


class CommitLog:
    """Reads and writes the numbered commit records of one location on an object store."""

    def __init__(self, files: FileSystem, location: str) -> None:
        self._files, self._location = files, location
        self._directory = paths.join(location, FOLDER, "log")
        self._prefix = "_"

    def _path(self, number: int, kind: str) -> str:
        return paths.join(self._directory, f"{self._prefix}{number:010d}.{kind}")

    def _read(self, number: int, kind: str) -> bytes | None:
        with suppress(MissingFile):
            return self._files.read(self._path(number, kind))
        return None

    def _damaged(self, number: int, kind: str) -> StorageError:
        return StorageError(
            f"The commit record {self._path(number, kind)} is missing or damaged. Restore it, or "
            f"delete {self._location} and write it again."
        )

    def last_number(self) -> int:
        """The number of the newest commit, finished or not; 0 before the first."""
        return max(self._numbers(self._files.names(self._directory)).values(), default=0)

    def _numbers(self, names: Iterable[str]) -> dict[str, int]:
        """The commit number of each record among file names. It also learns their prefix."""
        records = list(filter(None, map(_RECORD.fullmatch, names)))
        self._prefix = "_" if all(record[1] for record in records) else ""
        return {record[0]: int(record[2]) for record in records if record[1] == self._prefix}

    def after(self, number: int) -> Manifest | None:
        """The manifest that a commit left, or None while the commit is unfinished."""
        if number == 0:
            return Manifest()
        for kind in _manifest_copies():
            data = self._read(number, kind)
            if data is None:
                break
            if manifest := Manifest.decode(data, self._path(number, kind)):
                return manifest
        return None

    def before(self, number: int) -> Manifest:
        """The manifest that was current when a commit began."""
        if manifest := self.after(number - 1):
            return manifest
        raise self._damaged(number - 1, "manifest")

    def current(self) -> Manifest:
        """The manifest of the last finished commit."""
        number = self.last_number()
        return self.after(number) or self.before(number)

    def claim(self, number: int, claim: Claim) -> HeldClaim | None:
        """Take a commit number for a claim, unless another claim has it."""
        # The answer is not enough: a retried request loses to itself, and a very late one can
        # win a number that has been tidied away.
        self._files.create(self._path(number, "claim"), claim.encode())
        held = self.holder()
        mine = held and held.claim.id == claim.id and held.decision is Decision.UNDECIDED
        return held if mine else None

    def holder(self) -> HeldClaim | None:
        """The claim of the newest commit, if that is unfinished."""
        number = self.last_number()
        if self.after(number) is not None:
            return None
        decision = self._decision(number)  # Read first: an accepted claim is a complete one.
        claim = Claim.decode(self._read(number, "claim") or b"", self._path(number, "claim"))
        if claim is None and decision is Decision.ACCEPTED:
            raise self._damaged(number, "claim")
        # A half-written claim stands for one that changes nothing, until it is revoked.
        return HeldClaim(
            claim or Claim("0" * 32, number, "clean", [self._location], 0), decision, number
        )

    def _decision(self, number: int) -> Decision:
        text = self._read(number, "verdict")
        if text is None:
            return Decision.UNDECIDED
        with suppress(ValueError):
            return Decision(text.decode())
        found = self._files.status(self._path(number, "verdict"))
        abandoned = found is not None and time.time() - found.modified > HALF_WRITTEN_SECONDS
        return Decision.REVOKED if abandoned else Decision.UNDECIDED

    def decide(self, number: int, decision: Decision) -> Decision:
        """Propose a decision, and give the one that stands."""
        won = self._files.create(self._path(number, "verdict"), decision.value.encode())
        if not self._files.exists(self._path(number, "claim")):
            return Decision.UNDECIDED  # The log has moved on so far that the real decision is gone.
        return decision if won else self._decision(number)

    def finish(self, number: int, manifest: Manifest) -> bool:
        """Record what a commit left. False means that another process did so first."""
        for kind in _manifest_copies():
            if self._files.create(self._path(number, kind), manifest.encode()):
                break
            if self.after(number):
                return False
        return True

    def trim(self) -> None:
        """Delete the old records, except those of the last two commits."""
        entries = {entry.name: entry for entry in self._files.children(self._directory)}
        numbers, deadline = self._numbers(entries), time.time() - RETENTION_SECONDS
        recent = sorted(set(numbers.values()))[-2:]
        earlier = [entries[name] for name, number in numbers.items() if number not in recent]
        old = [entry.path for entry in earlier if entry.modified < deadline]
        # Claims go first: a decision counts only while its claim is there.
        in_parallel(self._files.delete_file, [path for path in old if path.endswith(".claim")])
        in_parallel(self._files.delete_file, [path for path in old if not path.endswith(".claim")])


def _manifest_copies() -> Iterator[str]:
    """The extensions to try for a manifest. Each stands in for a half-written one before it."""
    yield "manifest"
    yield from (f"manifest.{copy}" for copy in count(1))
