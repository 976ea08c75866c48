"""The results file: the setting, and a row on each line."""

import json
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks import recorded
from benchmarks.width.cells import Cell


class Row(NamedTuple):
    """``remark`` says why a run did not end with a result, if it did not.

    ``task_bytes`` is the peak resident memory of the largest Python worker, on executors.
    """

    work: str
    kind: str
    interface: str
    size: str
    graph: str
    edges: int
    seconds: float
    jobs: int | None
    task_bytes: int | None
    remark: str

    @property
    def cell(self) -> Cell:
        return Cell(self.work, self.interface, self.size, self.graph)

    @property
    def has_failed(self) -> bool:
        return self.remark.startswith("failed")

    def __str__(self) -> str:
        jobs = "" if self.jobs is None else f"{self.jobs} jobs"
        memory = f"{self.task_bytes >> 20} MB" if self.task_bytes else ""
        return (
            f"{self.size:8}{self.interface:10}{self.graph:12}{self.work:30}{self.seconds:7.2f} s"
            f"{jobs:>10}{memory:>9}  {self.remark}"
        ).rstrip()


def read(file: Path) -> list[Row]:
    return [Row(**row) for row in json.loads(file.read_text())["rows"]] if file.exists() else []


def record(file: Path, setting: dict[str, Any], row: Row) -> None:
    """Add a row to the file, in place of an earlier one of its cell."""
    if file.exists():
        recorded.require_same_setting(file, json.loads(file.read_text())["setting"], setting)
    rows = {each.cell: each for each in [*read(file), row]}
    recorded.write(file, setting, (rows[cell]._asdict() for cell in sorted(rows)))
