"""What ``doctor`` found, and how it shows in a terminal and in a notebook."""

from __future__ import annotations

import textwrap
from dataclasses import dataclass
from typing import Literal

from sparkgraph import summaries

MARGIN, WIDTH = 20, 80


@dataclass(frozen=True)
class Check:
    """The outcome of one check, what it saw, and what to do about a warning or a failure."""

    status: Literal["ok", "warning", "failed"]
    detail: str
    remedy: str = ""


@dataclass(frozen=True, repr=False)
class Report:
    """The outcome of each check, by its name. A report is true if no check failed."""

    checks: dict[str, Check]
    seconds: float

    @property
    def failed(self) -> list[str]:
        """The names of the checks that failed."""
        return [name for name, check in self.checks.items() if check.status == "failed"]

    def __bool__(self) -> bool:
        return not self.failed

    def __repr__(self) -> str:
        lines, before = [], ""
        for name, check in self.checks.items():
            lines += _wrapped(f"{check.status:9}{name}", check.detail)
            if check.remedy:
                remedy = "as above." if check.remedy == before else check.remedy
                lines += _wrapped("", f"Remedy: {remedy}")
            before = check.remedy
        return "\n".join([*lines, self._outcome()])

    def _repr_html_(self) -> str:
        rows = [(name, c.status, c.detail, c.remedy) for name, c in self.checks.items()]
        return summaries.table(self._outcome(), ("Check", "Status", "Found", "Remedy"), rows, ())

    def _outcome(self) -> str:
        outcome = "All checks passed" if self else f"Failed: {', '.join(self.failed)}"
        return f"{outcome} ({self.seconds:.0f} s)."


def _wrapped(heading: str, text: str) -> list[str]:
    """Lines of text beside a heading. A path or a command stays whole, so that it can be copied."""
    lines = textwrap.wrap(text, WIDTH, break_long_words=False, break_on_hyphens=False)
    return [f"{'' if number else heading:{MARGIN}}{line}" for number, line in enumerate(lines)]
