"""The records that a commit stores. Every later release must read what this one writes."""

from __future__ import annotations

import hashlib
import json
import re
from dataclasses import asdict, dataclass, field
from typing import Any

from sparkgraph.errors import StorageError

VERSION = 1

JOB = re.compile(r"[0-9a-f]{32}")


def encode(body: dict[str, Any]) -> bytes:
    """A record as JSON, with its format version and a checksum."""
    body = {"version": VERSION, **body}
    return json.dumps({**body, "sha256": _checksum(body)}, indent=1).encode()


def decode(data: bytes, path: str) -> dict[str, Any] | None:
    """What :func:`encode` was given, or None if the record is half written or damaged."""
    try:
        body = dict(json.loads(data))
        version, checksum = body["version"], body.pop("sha256", None)
    except (ValueError, TypeError, KeyError):
        return None
    if version != VERSION:
        raise StorageError(
            f"{path} is a commit record of format version {version}, and this release of "
            f"sparkgraph reads version {VERSION}. Upgrade sparkgraph."
        )
    if checksum != _checksum(body):
        return None
    del body["version"]
    return body


def _checksum(body: dict[str, Any]) -> str:
    canonical = json.dumps(body, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(canonical.encode()).hexdigest()


@dataclass(frozen=True)
class File:
    """A committed file: its name in the location, and where in the data folder it really is."""

    name: str
    stored: str
    size: int

    @property
    def job(self) -> str:
        return self.stored.partition("/")[0]


@dataclass(frozen=True)
class Claim:
    """A job's bid to be the next to change a location, with all it takes to make the change.

    ``locations`` are those of the whole commit, and ``position`` says which of them this is. The
    verdict for all is given at the first. ``files`` is empty where a directory is renamed whole.
    ``expired`` are other jobs, whose staging goes if this claim is accepted. A ``mode`` of
    ``"clean"`` changes nothing else.
    """

    job: str
    attempt: int
    mode: str
    locations: list[str]
    position: int
    files: list[File] = field(default_factory=list)
    expired: list[str] = field(default_factory=list)

    @property
    def id(self) -> str:
        return f"{self.job}-{self.attempt}"

    def encode(self) -> bytes:
        return encode(asdict(self))

    @staticmethod
    def decode(data: bytes, path: str) -> Claim | None:
        body = decode(data, path)
        # Job names become paths that are moved and deleted.
        if body is None or not all(map(JOB.fullmatch, [body["job"], *body["expired"]])):
            return None
        return Claim(**{**body, "files": [File(**file) for file in body["files"]]})


@dataclass(frozen=True)
class Manifest:
    """What a location holds. ``files`` is None until a commit has been accepted there.

    ``retired`` gives the time at which each superseded job's files stopped being current.
    """

    files: list[File] | None = None
    retired: dict[str, float] = field(default_factory=dict)

    @property
    def jobs(self) -> set[str]:
        return {file.job for file in self.files or []}

    def encode(self) -> bytes:
        return encode(asdict(self))

    @staticmethod
    def decode(data: bytes, path: str) -> Manifest | None:
        body = decode(data, path)
        if body is None:
            return None
        files = body["files"] and [File(**file) for file in body["files"]]
        return Manifest(files, body["retired"])
