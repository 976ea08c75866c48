"""Commits a job to one or more sites, and settles what other jobs left there.

A job stages with no lock. Then it claims each of its sites, checks them, and accepts its own claim
at the first: that one step is the commit. Anyone may carry out an accepted claim. Anyone may revoke
an undecided one, which costs a live job nothing but another try.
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
from sparkgraph.io.commit.copying import CopyingSite
from sparkgraph.io.commit.records import Claim, File
from sparkgraph.io.commit.renaming import RenamingSite
from sparkgraph.io.commit.site import LEASE_SECONDS, Held, Site, Verdict

log = logging.getLogger(__name__)

#: How long an undecided claim is left alone at first. It doubles with every one revoked.
GRACE_SECONDS = 2.0
_PATIENCE_SECONDS = LEASE_SECONDS / 2


def site_at(spark: SparkSession | None, path: str) -> Site:
    files, location = storage.locate(spark, path)
    return site_on(files, files.resolve(location))


def site_on(files: storage.FileSystem, location: str) -> Site:
    return (RenamingSite if files.atomic_rename else CopyingSite)(files, location)


def settle(spark: SparkSession | None, site: Site, revoke: str | None = None) -> Held | None:
    """Carry out or withdraw a site's claim if it is decided, or if ``revoke`` is its id.

    Gives the claim, with its verdict. It still holds the site if that is ``UNDECIDED``.
    """
    held = site.holder()
    if held is None:
        return None
    claim = held.claim
    sites = [
        site if position == claim.position else site_at(spark, location)
        for position, location in enumerate(claim.locations)
    ]
    first = held if claim.position == 0 else _held_by(sites[0], claim)
    # The first site is freed last, so a claim that it no longer knows has nothing left to do.
    verdict = first.verdict if first else Verdict.REVOKED
    if first and verdict is Verdict.UNDECIDED and revoke == claim.id:
        verdict = sites[0].decide(first, Verdict.REVOKED)
    if verdict is not Verdict.UNDECIDED:
        _conclude(spark, [(each, _held_by(each, claim)) for each in sites], verdict)
    return Held(claim, verdict, held.number)


def _held_by(site: Site, claim: Claim) -> Held | None:
    held = site.holder()
    return held if held and held.claim.id == claim.id else None


def _conclude(
    spark: SparkSession | None, claims: Sequence[tuple[Site, Held | None]], verdict: Verdict
) -> None:
    for site, held in reversed(claims):
        if held is not None and verdict is not Verdict.ACCEPTED:
            site.withdraw(held)
        elif held is not None and not site.publish(held):
            settle(spark, site)  # A repair takes no later commit to be half done.
            while site.repair(held):
                settle(spark, site)
    for site, _ in claims:
        try:
            site.tidy()
        except StorageError as error:
            log.warning("%s", error)


class Commit:
    """One job's commit to its sites. Jobs that share sites must list them in the same order."""

    def __init__(
        self, spark: SparkSession | None, job: str, mode: str, sites: Sequence[Site]
    ) -> None:
        self.spark, self.job, self.mode, self.sites = spark, job, mode, sites
        self._grace = GRACE_SECONDS

    def run(
        self,
        files: Sequence[list[File]],
        may_commit: Callable[[], bool],
        lease: float = LEASE_SECONDS,
    ) -> bool:
        """Publish each site's files if ``may_commit()``, which is asked with all sites held."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        for attempt in count():
            held = [
                self._take(site, self._claim(attempt, position, files[position], lease), deadline)
                for position, site in enumerate(self.sites)
            ]
            self.check_open()
            if not may_commit():
                break
            if self._accept(held[0]):
                self._publish(held)
                return True
            _conclude(self.spark, list(zip(self.sites, held, strict=True)), Verdict.REVOKED)
        self.abort()
        return False

    def check_open(self) -> None:
        for site in self.sites:
            if not site.is_open(self.job):
                raise OutputError(
                    f"What this job staged for {site.location} was removed, because the job showed "
                    "no sign of life for longer than its lease. Nothing was written. Run it again."
                )

    def _claim(self, attempt: int, position: int, files: list[File], lease: float) -> Claim:
        expired = [job for job in self.sites[position].expired(lease) if job != self.job]
        locations = [site.location for site in self.sites]
        return Claim(self.job, attempt, self.mode, locations, position, files, expired)

    def _take(self, site: Site, claim: Claim, deadline: float) -> Held:
        while time.monotonic() < deadline:
            if held := site.claim(claim):
                return held
            self.clear(site)
        raise OutputError(
            f"{site.location} stayed claimed for {_PATIENCE_SECONDS:.0f} seconds, and nothing was "
            f"written. If no other job is writing there, delete {site.jobs}."
        )

    def clear(self, site: Site) -> Held | None:
        """See a site's present claim out, revoking it if it stays undecided. Gives that claim."""
        first = held = settle(self.spark, site)
        until = time.monotonic() + self._grace
        while first and held and held.claim.id == first.claim.id:
            if held.verdict is not Verdict.UNDECIDED:
                return held
            if time.monotonic() >= until:
                self._grace = min(2 * self._grace, 30)
                return settle(self.spark, site, revoke=held.claim.id)
            time.sleep(random.uniform(0.01, 0.1))
            held = settle(self.spark, site)
        return None

    def _accept(self, held: Held) -> bool:
        site, failure = self.sites[0], None
        try:
            verdict = site.decide(held, Verdict.ACCEPTED)
        except StorageError as error:
            verdict, failure = Verdict.UNDECIDED, error
        if verdict is Verdict.UNDECIDED:  # The request may have landed, or may yet. Race it.
            with suppress(StorageError):
                verdict = site.decide(held, Verdict.REVOKED)
        if verdict is Verdict.UNDECIDED:
            raise OutputError(
                f"The storage did not say whether the commit to {site.location} took effect. It "
                "did wholly or not at all. Run `sparkgraph recover` on it, and look."
            ) from failure
        if verdict is Verdict.REVOKED and failure is not None:
            raise failure
        return verdict is Verdict.ACCEPTED

    def _publish(self, held: Sequence[Held]) -> None:
        claims = list(zip(self.sites, held, strict=True))
        with suppress(StorageError):
            return _conclude(self.spark, claims, Verdict.ACCEPTED)
        try:
            _conclude(self.spark, claims, Verdict.ACCEPTED)
        except SparkGraphError as error:
            raise OutputError(
                f"The result for {self.sites[0].location} is committed, but not yet in place: "
                f"{error}. The next read or write puts it there, as does `sparkgraph recover`."
            ) from error

    def abort(self) -> None:
        """Give up the job's claims and remove what it staged, unless it has been accepted."""
        for site in self.sites:
            while (held := site.holder()) and held.claim.job == self.job:
                settled = settle(self.spark, site, revoke=held.claim.id)
                if settled and settled.verdict is Verdict.UNDECIDED:
                    return
        for site in self.sites:
            site.close(self.job)
            site.tidy()
