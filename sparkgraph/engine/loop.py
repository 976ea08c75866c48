"""The superstep loop. Every kind of program runs on it, in the driver or inside one task."""

from __future__ import annotations

import logging
import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar

from sparkgraph.arguments import require_count
from sparkgraph.errors import NotConverged
from sparkgraph.result import Result, Superstep
from sparkgraph.session import activity
from sparkgraph.session.failures import note

T = TypeVar("T")
Totals = dict[str, Any]

log = logging.getLogger("sparkgraph")

# No path is longer than the vertex count, so by default only an endless program meets the cap.
SPARE_SUPERSTEPS = 1000


class Supersteps(Protocol):
    """A way to execute a program."""

    vertex_count: int

    def start(self) -> Totals:
        """Give every vertex its initial state, and return the first aggregates."""

    def advance(self, number: int, totals: Totals, last: bool) -> tuple[int, Totals]:
        """Scatter, combine and gather once. Return how many changed, and the aggregates."""


@dataclass(frozen=True)
class Rules:
    """When a run ends."""

    supersteps: int | None = None
    max_supersteps: int | None = None
    until: Callable[[Totals], bool] | None = None
    all_active: bool = False
    #: A program's own loop, in place of all these. It takes the supersteps, the progress, and the
    #: time from which on it should pause.
    master: Callable[[Any, Progress, float], None] | None = None

    def __post_init__(self) -> None:
        require_count("supersteps", self.supersteps, least=1)
        require_count("max_supersteps", self.max_supersteps, least=1)

    def limit(self, vertex_count: int) -> int:
        given = [limit for limit in (self.supersteps, self.max_supersteps) if limit is not None]
        return min(given, default=vertex_count + SPARE_SUPERSTEPS)

    def accept(self, result: Result[T]) -> Result[T]:
        """The result, unless a limit cut it short that was not asked for with ``supersteps``."""
        if not result.converged and result.supersteps != self.supersteps:
            raise NotConverged(result)
        return result

    @property
    def ends_when_quiet(self) -> bool:
        """Where all vertices stay active, a quiet superstep does not overrule a stated end."""
        return not self.all_active or (self.until is None and self.supersteps is None)


@dataclass
class Progress:
    """How far a run has come."""

    totals: Totals
    limit: int
    #: The number of supersteps that were asked for, where nothing else is likely to end the run.
    goal: int | None = None
    history: list[Superstep] = field(default_factory=list)
    converged: bool = False
    done: bool = False
    #: What a program's own loop needs in order to go on.
    notes: Any = None
    #: What that loop has printed inside a task, and the driver has yet to show.
    printed: str = ""

    @property
    def count(self) -> int:
        return self.history[-1].number if self.history else 0

    def result(self, vertices: T, rules: Rules) -> Result[T]:
        """The result of a finished run. Raises NotConverged if it was cut short."""
        result = Result(vertices, self.count, self.converged, self.totals, tuple(self.history))
        return rules.accept(result)


def begin(steps: Supersteps, rules: Rules) -> Progress:
    empty = steps.vertex_count == 0 and rules.master is None
    limit, goal = rules.limit(steps.vertex_count), None if rules.until else rules.supersteps
    activity.describe("initial values")
    return Progress(steps.start(), limit, goal, converged=empty, done=empty)


def iterate(
    steps: Supersteps, rules: Rules, progress: Progress, seconds: float = math.inf
) -> Progress:
    """Run supersteps until the run ends, or pause after the one that uses up ``seconds``."""
    deadline = time.monotonic() + seconds
    if rules.master is not None:
        rules.master(steps, progress, deadline)
        return progress
    while not progress.done:
        number, started = progress.count + 1, time.monotonic()
        last = number == progress.limit
        changed, progress.totals = advance(steps, progress, progress.totals, last)
        record(progress, changed, started)
        with during("until", number):
            satisfied = rules.until is not None and bool(rules.until(dict(progress.totals)))
        progress.done = last or satisfied or (changed == 0 and rules.ends_when_quiet)
        progress.converged = satisfied or (
            changed == 0 and (rules.ends_when_quiet or rules.until is None)
        )
        if time.monotonic() >= deadline:
            break
    return progress


def advance(
    steps: Supersteps, progress: Progress, totals: Totals, last: bool
) -> tuple[int, Totals]:
    """Run the next superstep, under its name."""
    activity.describe(f"superstep {progress.count + 1}")
    return steps.advance(progress.count + 1, totals, last)


def record(progress: Progress, changed: int, started: float) -> None:
    """Add a finished superstep to the history, and report it."""
    seconds = time.monotonic() - started
    progress.history.append(Superstep(progress.count + 1, changed, progress.totals, seconds))
    report(progress)


def report(progress: Progress) -> None:
    """Log the last superstep, and show it on the progress line."""
    for step in progress.history[-1:]:
        log.info(
            "Superstep %d changed %d vertices in %.2f s", step.number, step.changed, step.seconds
        )
        activity.show_progress(step.number, progress.goal, step.changed)


@contextmanager
def during(phase: str, superstep: int | None = None) -> Iterator[None]:
    """Note the phase and the superstep on whatever error comes out of a program's code."""
    try:
        yield
    except Exception as error:
        when = "" if superstep is None else f", in superstep {superstep}"
        note(error, f"Raised in {phase}{when}.")
        raise
