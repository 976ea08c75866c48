"""Takes a write to tables through the commit protocol."""

from __future__ import annotations

import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from sparkgraph.adapters.widecolumn import cells as bulk
from sparkgraph.adapters.widecolumn.backend import Backend
from sparkgraph.adapters.widecolumn.cells import Cell, Column
from sparkgraph.adapters.widecolumn.control import FAMILY, OPEN, Control, Head, Job, Stored, Target
from sparkgraph.adapters.widecolumn.protocol import Protocol
from sparkgraph.adapters.widecolumn.publishing import chunks_of, newest_cell
from sparkgraph.adapters.widecolumn.staging import DATA, INDEX, Chunk
from sparkgraph.errors import OutputError, StorageError
from sparkgraph.io.commit.heartbeat import Heartbeat
from sparkgraph.io.commit.target import LEASE_SECONDS
from sparkgraph.io.committer import JobContext, OutputCommitter, Receipt, TaskContext
from sparkgraph.io.output import undoing

#: How far ahead of the store's clock a commit may be dated, to get above a cell that is there.
MAX_LEAD_MILLISECONDS = 60_000


@dataclass(frozen=True)
class Written:
    """The receipt in which an output says which columns it wrote."""

    columns: tuple[Column, ...]


class TableCommitter(OutputCommitter):
    """Commits to any tables of one store that share a control table and a staging table."""

    def __init__(self, store: Backend, control: str, staging: str, targets: Sequence[Target]):
        self.store, self.control, self.staging, self.targets = store, control, staging, targets
        self._heartbeat = Heartbeat()

    def __str__(self) -> str:
        return " and ".join(dict.fromkeys(f"{self.store}/{each.table}" for each in self.targets))

    def merge(self, other: OutputCommitter) -> OutputCommitter | None:
        if not isinstance(other, TableCommitter) or str(other.store) != str(self.store):
            return None
        if (other.control, other.staging) != (self.control, self.staging):
            raise OutputError(
                f"{self} and {other} can change in one commit only if they have the same "
                "control_table= and staging_table=. Name them for both."
            )
        targets = [*self.targets, *other.targets]
        return TableCommitter(self.store, self.control, self.staging, targets)

    @contextmanager
    def _protocol(self, job: JobContext | None = None) -> Iterator[Protocol]:
        """The protocol over a new connection, since a gateway drops one that idles."""
        with self.store.session() as store:
            yield Protocol(Control(store, self.control), job.spark if job else None)

    def recover(self, job: JobContext) -> None:
        with self._protocol(job) as protocol:
            protocol.recover({each.table for each in self.targets}, self.staging, LEASE_SECONDS)

    def check(self, job: JobContext) -> bool:
        with self._protocol(job) as protocol:
            store = protocol.control.store
            if not self._may_write(store, job, self.targets):
                return False
            for name, needed in ((self.control, [FAMILY]), (self.staging, [INDEX, DATA])):
                _prepare(store, name, needed)
            self._check_permissions(protocol, job.mode)
        if job.spark is not None:
            self.store.check_executors(job.spark)
        return True

    def _may_write(self, store: Backend, job: JobContext, targets: Sequence[Target]) -> bool:
        found = {f"The table {store}/{each.table}": store.exists(each.table) for each in targets}
        if job.mode == "error":
            return job.may_write(found)
        if missing := [name for name, exists in found.items() if not exists]:
            raise OutputError(
                f"{missing[0]} does not exist, and the mode {job.mode!r} creates none. Check its "
                "name, or leave the mode out to create it."
            )
        for each in targets if job.mode != "ignore" else ():
            require_families(store, each.table, [column.family for column in each.columns])
        return job.mode != "ignore"

    def _check_permissions(self, protocol: Protocol, mode: str) -> None:
        """Use every right that the commit will need, as a job that then withdraws."""
        store, job_id = protocol.control.store, uuid.uuid4().hex
        new = {each.table: each.families for each in self.targets if mode == "error"}
        probes = {f"{table}_probe_{job_id[:8]}": families for table, families in new.items()}
        record = Job(OPEN, mode, self.staging, tuple(self.targets), probes=tuple(probes))
        with undoing(lambda: protocol.withdraw(job_id)):
            protocol.control.swap_job(job_id, None, record)
            for number, target in enumerate(self.targets):
                chunk, staging = Chunk(job_id, "probe", number), protocol.staging(self.staging)
                staging.write(chunk, bulk.pack([]), target.visibility)
                if staging.read(chunk) is None:
                    staging.delete({chunk: target.visibility})
                    raise OutputError(
                        f"This user cannot read cells labelled {bulk.shown(target.visibility)}, "
                        "and a commit reads back what it has staged. Grant the user "
                        "authorizations that satisfy that visibility."
                    )
                if not new:  # No cell has this value, so nothing is written.
                    cell = Cell(job_id.encode(), target.columns[0].family, b"probe", b"")
                    store.compare_and_set(target.table, cell, job_id.encode())
            for probe, families in probes.items():
                store.create_table(probe, families)
        protocol.withdraw(job_id)

    def setup_job(self, job: JobContext) -> None:
        with self._protocol(job) as protocol:
            record = Job(OPEN, job.mode, self.staging, tuple(self.targets))
            protocol.control.swap_job(job.id, None, record)
        self._heartbeat.start(lambda: self._renew(job.id))

    def _renew(self, job_id: str) -> None:
        with self._protocol() as protocol:
            if protocol.control.job(job_id) is not None:
                protocol.control.renew(job_id)

    def commit_task(self, task: TaskContext, written: int) -> dict[str, int]:
        """Give the attempt's number of chunks, unless it has outlived its job.

        If the job is still open now, its commit or abort will find these chunks.
        """
        if not written:
            return {}
        with self._protocol() as protocol:
            if protocol.live_job(task.job_id).value.state != OPEN:
                raise OutputError("Another attempt at this task has been committed.")
        return {task.name: written}

    def abort_task(self, task: TaskContext) -> None:
        with self._protocol() as protocol:
            staging, own = protocol.staging(self.staging), (task.job_id, task.name)
            staged = staging.listing().items()
            staging.delete({c: label for c, label in staged if (c.job, c.attempt) == own})

    def commit_job(self, job: JobContext, receipts: Sequence[Receipt]) -> bool:
        targets = tuple(_with_receipts(t, n, receipts) for n, t in enumerate(self.targets))
        with self._protocol(job) as protocol:
            store = protocol.control.store
            newest = self._inspect(protocol, job, targets)

            def final(record: Job, heads: list[Stored[Head]]) -> Job:
                self._may_write(store, job, targets)
                return replace(
                    record, targets=targets, timestamp=_timestamp(targets, heads, newest)
                )

            try:
                decided = protocol.decide(job.id, final)
                self._heartbeat.stop()
                dropped = protocol.finish(job.id, decided)
            except StorageError as error:
                raise OutputError(
                    f"The commit to {self} was interrupted. {error} If it had been decided, the "
                    "next read or write finishes it, and so does sparkgraph recover; if not, "
                    "nothing was written."
                ) from None
        if dropped:
            raise OutputError(f"The table {dropped[0]} was dropped while it was being written.")
        return True

    def _inspect(
        self, protocol: Protocol, job: JobContext, targets: Sequence[Target]
    ) -> tuple[int, str]:
        """Make sure of the staged cells, and find the newest cell that they must get above."""
        store, staged = protocol.control.store, protocol.staging(self.staging).listing()
        opened = protocol.live_job(job.id).time
        if any(chunk not in staged for each in targets for chunk in chunks_of(job.id, each)):
            raise OutputError(
                f"Some cells that the tasks staged are not in the table {self.staging}. Nothing "
                "was written. Check that its cells do not expire, and run the job again."
            )
        self._may_write(store, job, targets)
        since = min([opened, *(each.timestamp for each in targets if each.timestamp)])
        found = [newest_cell(job.spark, store, t, since) for t in targets if job.mode != "error"]
        return max(filter(None, found), default=(0, ""))

    def abort_job(self, job: JobContext) -> None:
        self._heartbeat.stop()
        with self._protocol(job) as protocol:
            protocol.withdraw(job.id)


def require_families(store: Backend, table: str, needed: Sequence[bytes]) -> None:
    declared = store.families(table)
    if declared is not None and (missing := [each for each in needed if each not in declared]):
        raise OutputError(
            f"The table {store}/{table} has no column family {bulk.shown(missing[0])}, only "
            f"{', '.join(map(bulk.shown, sorted(declared)))}. Add it to the table, or name another."
        )


def _prepare(store: Backend, table: str, needed: Sequence[bytes]) -> None:
    """Create a control or staging table if it is missing, and check its column families.

    One table can serve as both, so a new one gets all the families.
    """
    if not store.exists(table):
        try:
            store.create_table(table, [FAMILY, INDEX, DATA])
        except StorageError as error:
            raise OutputError(
                f"{error} A commit needs that table: have it created, or name others with "
                "control_table= and staging_table=."
            ) from None
    require_families(store, table, needed)


def _with_receipts(target: Target, output: int, receipts: Sequence[Receipt]) -> Target:
    values = [receipt.value for receipt in receipts if receipt.output == output]
    chunks = {k: v for each in values if isinstance(each, dict) for k, v in each.items()}
    columns = next((each.columns for each in values if isinstance(each, Written)), target.columns)
    return replace(target, chunks=chunks, columns=columns)


def _timestamp(
    targets: Sequence[Target], heads: Sequence[Stored[Head]], newest: tuple[int, str]
) -> int:
    """A time after every earlier commit and every cell to be replaced, by the store's clock."""
    now = max(head.time for head in heads)
    floor = max(head.value.timestamp for head in heads) + 2
    chosen = max((each.timestamp for each in targets if each.timestamp), default=None)
    ceiling = max(floor, now + MAX_LEAD_MILLISECONDS) if chosen is None else chosen
    if newest[0] >= ceiling or floor > ceiling:
        culprit = f"The cell at {newest[1]}" if newest[0] >= ceiling else "The last commit"
        raise OutputError(
            f"{culprit} has the timestamp {max(newest[0], floor - 2)}, which would hide this "
            "result. Nothing was written. Pass a timestamp= that is greater by at least 2."
        )
    return max(now + 1, floor, newest[0] + 1) if chosen is None else chosen
