"""Names the Spark jobs of an operation, shows how far it is, and cancels them on an interrupt."""

from __future__ import annotations

import re
import sys
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field

from pyspark.sql import SparkSession

from sparkgraph.errors import SparkGraphError
from sparkgraph.session import jvm

#: An operation that is over sooner than this shows no progress.
QUIET_SECONDS = 1.0
BAR_WIDTH = 20

#: How a Spark Connect server says that it has ended a session, or has itself been restarted.
_ENDED = re.compile(r"\[INVALID_HANDLE\.SESSION_(CLOSED|CHANGED|NOT_FOUND)\]")


@dataclass
class _Activity:
    spark: SparkSession
    name: str
    tag: str
    visible: bool
    started: float = field(default_factory=time.monotonic)
    #: The width of the line on the screen.
    shown: int = 0

    def show(self, text: str) -> None:
        minutes, seconds = divmod(elapsed := time.monotonic() - self.started, 60)
        if self.visible and elapsed >= QUIET_SECONDS:
            line = f"{self.name}: {text} [{minutes:.0f}:{int(seconds):02}]"
            print(f"\r{line:{self.shown}}", end="", file=sys.stderr, flush=True)
            self.shown = len(line)

    def erase(self) -> None:
        if self.shown:
            print(f"\r{'':{self.shown}}\r", end="", file=sys.stderr, flush=True)


_current: ContextVar[_Activity | None] = ContextVar("activity", default=None)


@contextmanager
def activity(spark: SparkSession, name: str, progress: bool | None = False) -> Iterator[None]:
    """A context that labels an operation's jobs. Inside another one it does nothing.

    ``progress=None`` shows progress where someone watches: in a terminal or a notebook.
    """
    if _current.get() is not None:
        yield
        return
    watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    tag = f"sparkgraph-{uuid.uuid4().hex}"
    current = _Activity(spark, name, tag, watched if progress is None else progress)
    token = _current.set(current)
    try:
        with running(spark), jvm.labelled(spark, tag, f"sparkgraph {name}"), interruptible():
            yield
    finally:
        _current.reset(token)
        current.erase()


class SparkStopped(SparkGraphError):
    """The Spark session of a graph or a DataFrame has ended."""

    def __str__(self) -> str:
        return (
            "Spark has stopped, and the graphs and DataFrames of its session are gone. Start a new "
            "session, and build the graph again. If you did not stop it, the driver's log says why."
        )


def require_running(spark: SparkSession) -> None:
    if jvm.has_stopped(spark):
        raise SparkStopped


@contextmanager
def running(spark: SparkSession) -> Iterator[None]:
    """A context that raises ``SparkStopped`` if the session has stopped, before or inside it."""
    require_running(spark)
    try:
        yield
    except SparkGraphError:
        raise
    except Exception as error:
        if jvm.has_stopped(spark) or _ENDED.search(str(error)):
            raise SparkStopped from error
        raise


@contextmanager
def interruptible() -> Iterator[None]:
    """On an interrupt, end the Spark jobs of the operation that this thread is in."""
    try:
        with jvm.plain_interrupts():
            yield
    except KeyboardInterrupt:
        if (current := _current.get()) is not None:
            with suppress(Exception):  # It must not hide the interrupt.
                jvm.cancel_jobs(current.spark, current.tag)
        raise


def describe(step: str) -> None:
    """Say what the operation's next Spark jobs are for."""
    if (current := _current.get()) is not None:
        jvm.describe_jobs(current.spark, f"sparkgraph {current.name}: {step}")


def show_progress(superstep: int, of: int | None, active: int) -> None:
    """Update the progress line. ``of`` is the number of supersteps to run, if it is known."""
    if (current := _current.get()) is None:
        return
    text = f"superstep {superstep:,}"
    if of is not None:
        text = f"|{'#' * (BAR_WIDTH * superstep // of):{BAR_WIDTH}}| {text} of {of:,}"
    with suppress(OSError):  # A closed terminal is no reason to lose the run.
        current.show(f"{text}, {active:,} active")
