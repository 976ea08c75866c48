"""The commit protocol: open a job, stage, claim the tables, decide, publish, release.

Each step reads a record and changes it by compare-and-set, so any process may take any step, again
or late, and a call whose answer was lost needs no special care.
"""

from __future__ import annotations

import time
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, replace

from pyspark.sql import SparkSession

from sparkgraph.adapters.widecolumn.control import COMMITTED, DEAD, OPEN, Control, Head, Job, Stored
from sparkgraph.adapters.widecolumn.publishing import publish
from sparkgraph.adapters.widecolumn.staging import Staging
from sparkgraph.errors import OutputError, StorageError
from sparkgraph.io.commit.target import LEASE_SECONDS
from sparkgraph.io.recovery import Recovery

#: How long a claim may stay undecided before another writer revokes it, in its first round.
GRACE_SECONDS = 2.0


@dataclass(frozen=True)
class Protocol:
    """The steps of a commit on one control table. With ``spark``, tasks publish large commits."""

    control: Control
    spark: SparkSession | None = None

    def staging(self, name: str) -> Staging:
        return Staging(self.control.store, name, self.control.name)

    def live_job(self, job_id: str) -> Stored[Job]:
        """A job's own record. Raises if the job has failed, or was taken for dead."""
        job = self.control.job(job_id)
        if job is None or job.value.state == DEAD:
            raise OutputError(
                "This write has failed, or was silent for so long that it was taken for dead. What "
                "it had staged was removed, and nothing was written. Run it again."
            )
        return job

    def decide(self, job_id: str, final: Callable[[Job, list[Stored[Head]]], Job]) -> Job:
        """Commit a job, as ``final`` makes it once no other job can change its tables."""
        while (job := self.live_job(job_id)).value.state == OPEN:
            heads = [self._claim(table, job_id, job.value.round) for table in job.value.tables]
            decided = replace(final(job.value, heads), state=COMMITTED)
            if self.control.swap_job(job_id, job, decided):
                return decided
        return job.value

    def _claim(self, table: str, job_id: str, round: int) -> Stored[Head]:
        while True:
            head = self.control.head(table)
            if (head.value.job, head.value.round) == (job_id, round):
                return head
            if head.value.job in (None, job_id):
                self.control.swap_head(table, head, replace(head.value, job=job_id, round=round))
            else:
                self._clear(table, head)

    def _clear(self, table: str, head: Stored[Head]) -> None:
        """Move another job's claim one step towards its end."""
        job_id, job = str(head.value.job), self._claimant(head.value)
        if job is None:
            self._release(table, head)
        elif job.value.state == COMMITTED:
            self.finish(job_id, job.value)
        else:
            deadline = time.monotonic() + GRACE_SECONDS * (1 + job.value.round)
            while time.monotonic() < deadline and self.control.job(job_id) == job:
                time.sleep(0.05)
            self.control.swap_job(job_id, job, replace(job.value, round=job.value.round + 1))

    def _claimant(self, head: Head) -> Stored[Job] | None:
        """The job whose claim this is, if the claim still counts."""
        job = self.control.job(head.job) if head.job else None
        return job if job and job.value.state != DEAD and job.value.round == head.round else None

    def _release(self, table: str, head: Stored[Head]) -> None:
        self.control.swap_head(table, head, Head(head.value.generation, head.value.timestamp))

    def _held(self, job_id: str, job: Job) -> dict[str, Stored[Head]]:
        heads = {table: self.control.head(table) for table in job.tables}
        return {table: head for table, head in heads.items() if head.value.job == job_id}

    def finish(self, job_id: str, job: Job) -> list[str]:
        """Publish a committed job and remove its traces. Gives the tables that were dropped."""
        store, held = self.control.store, self._held(job_id, job)
        for table in held if job.mode == "error" else ():
            families = {f for each in job.targets if each.table == table for f in each.families}
            store.create_table(table, sorted(families))
        dropped = [table for table in held if not store.exists(table)]
        targets = tuple(t for t in job.targets if t.table in held and t.table not in dropped)
        if not publish(
            self.spark, self.staging(job.staging), job_id, replace(job, targets=targets)
        ):
            if not self._held(job_id, job):
                return dropped  # Another process was quicker.
            raise StorageError(
                f"Some cells that were staged for {', '.join(held)} cannot be read from the table "
                f"{job.staging}. If they are labelled, recover as a user who can see them."
            )
        for table, head in held.items():
            self.control.swap_head(table, head, Head(head.value.generation + 1, job.timestamp))
        with suppress(StorageError):  # The result stands. The next write tidies up.
            self._erase(job_id, job)
        return dropped

    def withdraw(self, job_id: str) -> bool:
        """Undo a job, unless it has committed. A decision that is still under way then loses."""
        while (job := self.control.job(job_id)) and job.value.state == OPEN:
            self.control.swap_job(job_id, job, replace(job.value, state=DEAD))
        if job is None:
            self.control.forget(job_id)
        elif job.value.state == DEAD:
            for table, head in self._held(job_id, job.value).items():
                self._release(table, head)
            for probe in job.value.probes:
                self.control.store.drop_table(probe)
            self._erase(job_id, job.value)
        return job is not None and job.value.state == DEAD

    def _erase(self, job_id: str, job: Job) -> None:
        self._sweep(job.staging, job_id)
        self.control.forget(job_id)

    def _sweep(self, staging: str, ended: str | None = None) -> None:
        """Delete one job's chunks, and those of tasks that outlived their jobs and were killed."""
        self.staging(staging).remove(
            lambda job_id: job_id == ended or job_id not in self.control.signs_of_life()
        )

    def state(self, table: str) -> tuple[int, tuple[str, Job] | None]:
        """A table's generation, and the job that has committed to it but is not yet published."""
        if not self.control.store.exists(self.control.name):
            return 0, None
        head = self.control.head(table).value
        while head.job is not None:
            job = self._claimant(head)
            if job and job.value.state == COMMITTED:
                return head.generation, (head.job, job.value)
            previous, head = head, self.control.head(table).value
            if head == previous:  # Otherwise the job may have finished, and left no record.
                break
        return head.generation, None

    def settle(self, table: str) -> int:
        """Finish any commit to a table, and give its generation."""
        while True:
            generation, pending = self.state(table)
            if pending is None:
                return generation
            self.finish(*pending)

    def recover(self, tables: Collection[str], staging: str, lease: float) -> Recovery:
        """Finish the commits to some tables, and remove what dead jobs left, whatever they wrote.

        ``lease`` is for the jobs of these tables. Others have the usual one.
        """
        if not self.control.store.exists(self.control.name):
            return Recovery()
        finished, removed, waiting = False, 0, 0
        for job_id, seen in self.control.signs_of_life().items():
            try:
                stored = self.control.job(job_id)
            except StorageError:
                continue  # It may be a later release's. If it claims our table, we hear of it.
            job = stored.value if stored else None
            ours = job is not None and any(table in tables for table in job.tables)
            patience = lease if ours else LEASE_SECONDS
            expired = not patience or time.time() - seen / 1000 > patience
            # Another job's tables may be closed to us.
            with suppress(*() if ours else (StorageError,)):
                if job and job.state == COMMITTED:
                    if ours or not self._held(job_id, job):
                        self.finish(job_id, job)
                        finished |= ours
                elif job is None or job.state == DEAD or expired:
                    removed += self.withdraw(job_id)
                else:
                    waiting += ours
        with suppress(StorageError):  # A write's own check says what is wrong with that table.
            self._sweep(staging)
        return Recovery(finished, removed, waiting)
