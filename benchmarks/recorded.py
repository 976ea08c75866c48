"""A results file: the machine and versions, and a row for each case and mode that ran there."""

import json
import platform
import re
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

import psutil

import sparkgraph as sg
from benchmarks.case import Measurement

LIBRARIES = ["pyspark", "numpy", "scipy", "pyarrow", "graphframes-py", "networkit"]


@dataclass
class Row:
    """The contenders of one case, as one run measured them."""

    case: str
    mode: str
    kind: str
    size: int
    title: str
    measured: dict[str, Measurement]


@dataclass
class Results:
    setting: dict[str, str]
    rows: list[Row] = field(default_factory=list)

    @classmethod
    def read(cls, path: Path) -> "Results":
        saved = json.loads(path.read_text())
        rows = [Row(**row) for row in saved["rows"]]
        for row in rows:
            row.measured = {name: Measurement(**each) for name, each in row.measured.items()}
        return cls(saved["setting"], rows)

    @classmethod
    def open(cls, path: Path, setting: dict[str, str]) -> "Results":
        """The file's results, to add to."""
        results = cls.read(path) if path.exists() else cls(setting)
        require_same_setting(path, results.setting, setting)
        return results

    def put(self, row: Row) -> None:
        """Replace the whole of an earlier row, so that its contenders stay those of one run."""
        rows = {(each.case, each.mode): each for each in [*self.rows, row]}
        self.rows = list(rows.values())

    def save(self, path: Path) -> None:
        write(path, self.setting, map(asdict, self.rows))


def require_same_setting(path: Path, saved: dict[str, str], setting: dict[str, str]) -> None:
    """One file never mixes machines or versions."""
    if other := {key: value for key, value in saved.items() if setting.get(key) != value}:
        raise SystemExit(f"{path} was measured with {other}. Delete it, or name another file.")


def write(path: Path, setting: dict[str, str], rows: Iterable[dict[str, Any]]) -> None:
    """Replace a results file in one step. Each row has a line."""
    lines, partial = ",\n".join(map(json.dumps, rows)), path.with_suffix(".partial")
    path.parent.mkdir(parents=True, exist_ok=True)
    partial.write_text(f'{{"setting": {json.dumps(setting)}, "rows": [\n{lines}\n]}}\n')
    partial.replace(path)


def setting(cores: int, memory: str) -> dict[str, str]:
    """All that a figure depends on, besides its case."""
    installed = {each.name: each.version for each in distributions()}
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return {
        "processor": model[1] if model else platform.machine(),
        "gigabytes": str(round(psutil.virtual_memory().total / 2**30)),
        "cores": str(cores),
        "heap": memory,
        "python": platform.python_version(),
        "sparkgraph": sg.__version__,
        **{name: installed.get(name, "none") for name in LIBRARIES},
    }
