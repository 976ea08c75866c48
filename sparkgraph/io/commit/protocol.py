"""Commits a job to one or more targets, and settles what other jobs left there.

A job stages with no lock. Then it claims each of its targets, checks them, and accepts its own
claim at the first: that one step is the commit. Anyone may carry out an accepted claim. Anyone may
revoke an undecided one, which costs a live job nothing but another try.
"""

from __future__ import annotations

import logging
import random
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import count

from pyspark.sql import SparkSession

from sparkgraph import storage
from sparkgraph.errors import OutputError, SparkGraphError, StorageError
from sparkgraph.io.commit.copying import CopyingTarget
from sparkgraph.io.commit.records import Claim, File
from sparkgraph.io.commit.renaming import RenamingTarget
from sparkgraph.io.commit.target import LEASE_SECONDS, CommitTarget, Decision, HeldClaim

log = logging.getLogger(__name__)

#: How long an undecided claim is left alone at first. It doubles with every one revoked.
GRACE_SECONDS = 2.0
_PATIENCE_SECONDS = LEASE_SECONDS / 2


def target_at(spark: SparkSession | None, path: str) -> CommitTarget:
    files, location = storage.locate(spark, path)
    return target_on(files, files.resolve(location))


def target_on(files: storage.FileSystem, location: str) -> CommitTarget:
    return (RenamingTarget if files.atomic_rename else CopyingTarget)(files, location)


def settle(
    spark: SparkSession | None, target: CommitTarget, revoke: str | None = None
) -> HeldClaim | None:
    """Carry out or withdraw a target's claim if it is decided, or if ``revoke`` is its id.

    Gives the claim, with its decision. It still holds the target if that is ``UNDECIDED``.
    """
    held = target.holder()
    if held is None:
        return None
    claim = held.claim
    targets = [
        target if position == claim.position else target_at(spark, location)
        for position, location in enumerate(claim.locations)
    ]
    first = held if claim.position == 0 else _held_by(targets[0], claim)
    # The first target is freed last, so a claim that it no longer knows has nothing left to do.
    decision = first.decision if first else Decision.REVOKED
    if first and decision is Decision.UNDECIDED and revoke == claim.id:
        decision = targets[0].decide(first, Decision.REVOKED)
    if decision is not Decision.UNDECIDED:
        _conclude(spark, [(each, _held_by(each, claim)) for each in targets], decision)
    return HeldClaim(claim, decision, held.number)


def _held_by(target: CommitTarget, claim: Claim) -> HeldClaim | None:
    """The claim that holds a target, if it is this one."""
    held = target.holder()
    return held if held and held.claim.id == claim.id else None


def _conclude(
    spark: SparkSession | None,
    claims: Sequence[tuple[CommitTarget, HeldClaim | None]],
    decision: Decision,
) -> None:
    """Publish or withdraw a decided claim at each of its targets, the first one last."""
    for target, held in reversed(claims):
        if held is not None and decision is not Decision.ACCEPTED:
            target.withdraw(held)
        elif held is not None and not target.publish(held):
            settle(spark, target)  # A repair takes no later commit to be half done.
            while target.repair(held):
                settle(spark, target)
    for target, _ in claims:
        try:
            target.tidy()
        except StorageError as error:
            log.warning("%s", error)


class Commit:
    """One job's commit to its targets. Jobs that share targets must list them in the same order."""

    def __init__(
        self, spark: SparkSession | None, job: str, mode: str, targets: Sequence[CommitTarget]
    ) -> None:
        self.spark, self.job, self.mode, self.targets = spark, job, mode, targets
        self._grace = GRACE_SECONDS

    def run(
        self,
        files: Sequence[list[File]],
        may_commit: Callable[[], bool],
        lease: float = LEASE_SECONDS,
    ) -> bool:
        """Publish each target's files if ``may_commit()`` is true once all targets are held."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        for attempt in count():
            held = [
                self._take(target, self._claim(attempt, position, files[position], lease), deadline)
                for position, target in enumerate(self.targets)
            ]
            self.check_open()
            if not may_commit():
                break
            if self._accept(held[0]):
                self._publish(held)
                return True
            _conclude(self.spark, list(zip(self.targets, held, strict=True)), Decision.REVOKED)
        self.abort()
        return False

    def check_open(self) -> None:
        """Raise if the job's lease has expired, and what it staged was removed."""
        for target in self.targets:
            if not target.is_open(self.job):
                raise OutputError(
                    f"What this job staged for {target.location} was removed, because the job "
                    "showed no sign of life for longer than its lease. Nothing was written. Run it "
                    "again."
                )

    def _claim(self, attempt: int, position: int, files: list[File], lease: float) -> Claim:
        expired = [job for job in self.targets[position].expired(lease) if job != self.job]
        locations = [target.location for target in self.targets]
        return Claim(self.job, attempt, self.mode, locations, position, files, expired)

    def _take(self, target: CommitTarget, claim: Claim, deadline: float) -> HeldClaim:
        while time.monotonic() < deadline:
            if held := target.claim(claim):
                return held
            self.clear(target)
        raise OutputError(
            f"{target.location} stayed claimed for {_PATIENCE_SECONDS:.0f} seconds, and nothing "
            f"was written. If no other job is writing there, delete {target.jobs}."
        )

    def clear(self, target: CommitTarget) -> HeldClaim | None:
        """Wait for a target's claim to end, revoking it if it stays undecided. Gives that claim."""
        first = held = settle(self.spark, target)
        until = time.monotonic() + self._grace
        while first and held and held.claim.id == first.claim.id:
            if held.decision is not Decision.UNDECIDED:
                return held
            if time.monotonic() >= until:
                self._grace = min(2 * self._grace, 30)
                return settle(self.spark, target, revoke=held.claim.id)
            time.sleep(random.uniform(0.01, 0.1))
            held = settle(self.spark, target)
        return None

    def _accept(self, held: HeldClaim) -> bool:
        """Propose to accept the job's own claim, which is the commit. False if it was revoked."""
        target, failure = self.targets[0], None
        try:
            decision = target.decide(held, Decision.ACCEPTED)
        except StorageError as error:
            decision, failure = Decision.UNDECIDED, error
        if decision is Decision.UNDECIDED:  # The request may have landed, or may yet. Race it.
            with suppress(StorageError):
                decision = target.decide(held, Decision.REVOKED)
        if decision is Decision.UNDECIDED:
            raise OutputError(
                f"The storage did not say whether the commit to {target.location} took effect. It "
                "did wholly or not at all. Run `sparkgraph recover` on it, and look."
            ) from failure
        if decision is Decision.REVOKED and failure is not None:
            raise failure
        return decision is Decision.ACCEPTED

    def _publish(self, held: Sequence[HeldClaim]) -> None:
        claims = list(zip(self.targets, held, strict=True))
        with suppress(StorageError):
            return _conclude(self.spark, claims, Decision.ACCEPTED)
        try:
            _conclude(self.spark, claims, Decision.ACCEPTED)
        except SparkGraphError as error:
            raise OutputError(
                f"The result for {self.targets[0].location} is committed, but not yet in place: "
                f"{error}. The next read or write puts it there, as does `sparkgraph recover`."
            ) from error

    def abort(self) -> None:
        """Give up the job's claims and remove what it staged, unless it has been accepted."""
        for target in self.targets:
            while (held := target.holder()) and held.claim.job == self.job:
                settled = settle(self.spark, target, revoke=held.claim.id)
                if settled and settled.decision is Decision.UNDECIDED:
                    return
        for target in self.targets:
            target.close(self.job)
            target.tidy()
