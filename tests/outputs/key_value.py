"""A store plugged in from outside, with a committer of its own: a table in SQLite."""

import sqlite3
from contextlib import closing, contextmanager
from dataclasses import dataclass

from sparkgraph.io import OutputCommitter, VertexOutputFormat, VertexWriter


@contextmanager
def transaction(path):
    with closing(sqlite3.connect(path, timeout=60)) as database, database:
        database.execute("BEGIN IMMEDIATE")
        database.execute("CREATE TABLE IF NOT EXISTS staged (job, attempt, id)")
        database.execute("CREATE TABLE IF NOT EXISTS result (id)")
        yield database


def stored_ids(path):
    with transaction(path) as database:
        return [row[0] for row in database.execute("SELECT id FROM result ORDER BY id")]


@dataclass
class Committer(OutputCommitter):
    path: str

    def _may_write(self, job, database):
        return job.may_write({"result": bool(database.execute("SELECT 1 FROM result").fetchone())})

    def check(self, job):
        with transaction(self.path) as database:
            return self._may_write(job, database)

    def commit_task(self, task, written):
        return task.name

    def commit_job(self, job, receipts):
        with transaction(self.path) as database:
            if allowed := self._may_write(job, database):
                if job.mode == "overwrite":
                    database.execute("DELETE FROM result")
                database.executemany(
                    "INSERT INTO result SELECT id FROM staged WHERE job = ? AND attempt = ?",
                    [(job.id, receipt.value) for receipt in receipts],
                )
        self.abort_job(job)
        return allowed

    def abort_job(self, job):
        with transaction(self.path) as database:
            database.execute("DELETE FROM staged WHERE job = ?", [job.id])


@dataclass
class Writer(VertexWriter):
    task: object

    def write_batch(self, batch):
        rows = [(self.task.job_id, self.task.name, id) for id in batch["id"].to_pylist()]
        with transaction(self.task.committer.path) as database:
            database.executemany("INSERT INTO staged VALUES (?, ?, ?)", rows)


@dataclass
class KeyValueOutput(VertexOutputFormat):
    path: str

    def get_output_committer(self):
        return Committer(self.path)

    def create_vertex_writer(self, task):
        return Writer(task)
