"""Saves a run's state under ``Settings.checkpoint``, and finds it again. This is a stored format.

``sparkgraph-checkpoint-CODE-IDENTITY/SUPERSTEP-RANDOM/`` holds the state as Parquet in ``rows``,
what the driver knew as a pickle in ``notes``, and ``record.json``. That is written last, and has
the format version, the identity, and a digest of each of the other two. CODE is the package's.
"""

from __future__ import annotations

import functools
import hashlib
import json
import logging
import math
import pickle
import re
import sys
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

import numpy as np
from pyspark import cloudpickle
from pyspark.sql import DataFrame

from sparkgraph import storage
from sparkgraph.engine import loop
from sparkgraph.engine.loop import Progress, Rules
from sparkgraph.engine.state import fingerprints, row_files
from sparkgraph.engine.state.recovery import is_recoverable, loss_in
from sparkgraph.engine.state.store import Store
from sparkgraph.errors import StorageError
from sparkgraph.session.activity import describe
from sparkgraph.session.failures import surfacing
from sparkgraph.session.machine import code_digest
from sparkgraph.settings import Settings
from sparkgraph.storage import FileSystem, paths
from sparkgraph.storage.base import PRIVATE, first_line

log = logging.getLogger("sparkgraph")

FORMAT_VERSION = 2
_PREFIX = "sparkgraph-checkpoint-"

T = TypeVar("T")

#: A run works this many times as long as its last checkpoint took, before it saves another.
WORK_PER_SAVE = 10

#: The package is read once. Its files may change while this process still runs the old code.
_own_code = functools.cache(code_digest)


@dataclass
class Saved:
    """A run after a superstep. ``notes`` is whatever else its way of running must remember."""

    progress: Progress
    rows: DataFrame
    notes: Any


class Resumable(loop.Supersteps, Protocol):
    def save(self) -> tuple[DataFrame, Any]:
        """The rows and the notes of the state after the last superstep."""

    def resume(self, saved: Saved) -> None:
        """Take the place of ``start``."""


class Checkpoints:
    """A run's checkpoints. This class saves none; its subclass saves them in a directory."""

    #: How many seconds to work before the next one.
    interval = math.inf
    latest: Saved | None = None

    def __init__(self, store: Store) -> None:
        self._store = store

    @staticmethod
    def open(
        store: Store, settings: Settings, graph: Callable[[], object], program: object
    ) -> Checkpoints:
        """The checkpoints of a program. ``graph`` gives a fingerprint of the data that it reads."""
        if settings.checkpoint is None:
            return Checkpoints(store)
        describe("looking for a checkpoint")
        readers = sys.version_info[:2], np.__version__.partition(".")[0]  # They share pickles.
        identity = fingerprints.of_value((graph(), settings.blocks, program, readers))
        return _Directory(*storage.locate(store.spark, settings.checkpoint), identity, store)

    def with_recovery(self, attempt: Callable[[Store], T]) -> T:
        """Give ``attempt`` a store of its own, to run from :attr:`latest` to the result."""
        with self._store.scope() as store:
            return attempt(store)

    def run(self, steps: Resumable, rules: Rules) -> Progress:
        """The superstep loop, from the latest checkpoint on, with pauses to save new ones."""
        if self.latest is None:
            progress = loop.begin(steps, rules)
        else:
            progress = self.latest.progress
            steps.resume(self.latest)
        while not loop.iterate(steps, rules, progress, self.interval).done:
            self.save(progress, *steps.save())
        return progress

    def save(self, progress: Progress, rows: DataFrame, remembered: Any) -> None:
        """Store the state after a superstep, in place of earlier ones."""


class _Directory(Checkpoints):
    def __init__(self, files: FileSystem, root: str, identity: str, store: Store) -> None:
        super().__init__(store)
        self._files, self._identity, self._saves = files, identity, 0
        ours = f"{_PREFIX}{_own_code()}-"
        self._path, self.interval = paths.join(root, ours + identity[:32]), 0.0
        for name in files.names(root):
            if name.startswith(_PREFIX) and not name.startswith(ours):
                log.warning(
                    "The checkpoint %s is not used: another version of sparkgraph saved it. "
                    "Delete it if no such run is to be resumed.",
                    paths.join(root, name),
                )
        # Loading a pickle runs code, so nobody else must have been able to put one there.
        if files.exists(self._path) and files.permissions(self._path) not in (None, PRIVATE):
            files.delete(self._path)

    def with_recovery(self, attempt: Callable[[Store], T]) -> T:
        """Repeat ``attempt`` from the last checkpoint after a loss, while the graph is stored.

        After a second loss with no checkpoint between, the whole operation starts again.
        """
        saves_at_loss = None
        while True:
            try:
                with self._store.scope() as store:
                    self.latest = self._find(store)
                    result = attempt(store)
            except Exception as error:
                cause = loss_in(error)
                if cause is None or saves_at_loss == self._saves or not self._store.in_files:
                    raise
                saves_at_loss = self._saves
                log.warning("Going back to the last saved state, after a loss: %s", cause)
            else:
                self._files.delete(self._path)
                return result

    def _find(self, store: Store) -> Saved | None:
        names = [name for name in self._files.names(self._path) if re.fullmatch(r"\d+-\w+", name)]
        return next(filter(None, (self._load(n, store) for n in sorted(names, reverse=True))), None)

    def _load(self, name: str, store: Store) -> Saved | None:
        folder = paths.join(self._path, name)
        try:
            saved = self._read(folder, store)
        except Exception as error:
            if is_recoverable(error):
                raise
            log.warning("The checkpoint %s is not used: %s", folder, first_line(error))
            return None
        log.warning("Resuming after superstep %d, from %s", saved.progress.count, folder)
        return saved

    def _read(self, folder: str, store: Store) -> Saved:
        record = json.loads(self._files.read(paths.join(folder, "record.json")))
        if (record["version"], record["identity"]) != (FORMAT_VERSION, self._identity):
            raise StorageError("It is of another format version, graph or program.")
        notes = self._files.read(paths.join(folder, "notes"))
        if hashlib.sha256(notes).hexdigest() != record["notes"]:
            raise StorageError("Its notes are damaged.")
        progress, schema, remembered = pickle.loads(notes)
        rows = row_files.read(self._store.spark, paths.join(folder, "rows"), schema)
        kept = store.keep(rows, fingerprints.of_rows)
        if list(kept.summary[0]) != record["rows"]:
            raise StorageError("Its rows are damaged.")
        return Saved(progress, kept.frame, remembered)

    def save(self, progress: Progress, rows: DataFrame, remembered: Any) -> None:
        describe(f"saving superstep {progress.count}")
        started, files = time.monotonic(), self._files
        name = f"{progress.count:012}-{uuid.uuid4().hex}"
        folder = paths.join(self._path, name)
        files.make_private_directory(self._path)
        with surfacing():
            row_files.write(rows, files, paths.join(folder, "rows"), "checkpoint")
            written = row_files.read(self._store.spark, paths.join(folder, "rows"), rows.schema)
            [digest], count = fingerprints.of_rows(written).collect(), rows.count()
        if digest["rows"] != count:
            raise StorageError(
                f"Only some executors can reach {folder}. Name a shared checkpoint=."
            )
        notes = cloudpickle.dumps((progress, rows.schema, remembered))
        record = {
            "version": FORMAT_VERSION,
            "identity": self._identity,
            "rows": list(digest),
            "notes": hashlib.sha256(notes).hexdigest(),
        }
        files.write(paths.join(folder, "notes"), notes)
        files.write(paths.join(folder, "record.json"), json.dumps(record).encode())
        for older in set(files.names(self._path)) - {name}:
            files.delete(paths.join(self._path, older))
        self.interval = WORK_PER_SAVE * (time.monotonic() - started)
        self._saves += 1
