"""What a benchmark case is made of. A module in ``benchmarks/cases`` needs no more than this:

def ours(trial):
    frame = trial.cached(trial.data)       # Set-up is not timed.
    with trial.timed():
        return frame.count()               # The answer, which must match the others'.

CASES = [
    Case(
        "count",
        "Count the edges of R-MAT {size}",
        data=rmat,
        sizes=Sizes(full=20, quick=16, warm_up=14),
        contenders=[Contender("sparkgraph", ours), Contender("spark", theirs)],
        targets=[within("sparkgraph", "spark", 1.3)],
    )
]
"""

import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from benchmarks.trial import Trial


class Sizes(NamedTuple):
    """What ``Case.data`` is called with. The warm-up is never larger than the timed run."""

    full: int
    quick: int
    warm_up: int


@dataclass(frozen=True)
class Contender:
    """One side of a case. It gets a process and a session of its own.

    ``run`` is called for the warm-up and for each repeat, and returns its answer: a pandas frame
    whose first column is a key, or any value that pickles and compares. The answer must match
    ``reference(data)``, or without one the answer of the first contender that has none. Where
    several answers are right, the reference gives a function that tests one.
    ``config`` gives the session's settings. A ``variant`` is a setting that lost when the peer was
    tuned; it runs only on request. A name is that of a product, then perhaps "/" and a way to
    use it.
    """

    name: str
    run: Callable[[Trial], Any]
    reference: Callable[[Any], Any] | None = None
    config: Callable[[], Mapping[str, str]] = dict
    variant: bool = False


@dataclass
class Measurement:
    """What one contender did. ``fault`` says why it does not count, if it does not."""

    seconds: list[float] = field(default_factory=list)
    #: The second run on the warm-up's small input, which is at least the fixed costs.
    warm_up_seconds: float = 0
    peak_bytes: int = 0
    #: The most that any one of Spark's Python workers ever held.
    task_bytes: int = 0
    notes: dict[str, float] = field(default_factory=dict)
    checked: bool = False
    #: It reached the time limit, so its time is a lower bound and it has no answer.
    stopped: bool = False
    fault: str | None = None

    @property
    def median(self) -> float:
        return statistics.median(self.seconds)


@dataclass(frozen=True)
class Target:
    """A promise about the full size. ``judge`` takes the measurements of ``contenders``, in
    order, and gives the figure as text and whether the promise holds."""

    promise: str
    contenders: Sequence[str]
    judge: Callable[..., tuple[str, bool]]


@dataclass(frozen=True)
class Case:
    """``data(size)`` runs before the contenders, outside Spark; they get it as ``trial.data``.

    ``kind`` says what the peers are: other ways to do the work on "spark", "native" libraries for
    one machine, or other ways of "io".
    """

    name: str
    title: str
    data: Callable[[int], Any]
    sizes: Sizes
    contenders: Sequence[Contender]
    targets: Sequence[Target] = ()
    kind: str = "spark"


def faster(ours: str, peer: str, times: float) -> Target:
    def judge(a: Measurement, b: Measurement) -> tuple[str, bool]:
        return f"{b.median / a.median:.2f} times", b.median >= times * a.median

    return Target(f"{ours} at least {times:g} times as fast as {peer}", [ours, peer], judge)


def within(ours: str, peer: str, times: float, *, or_seconds: float = 0) -> Target:
    def judge(a: Measurement, b: Measurement) -> tuple[str, bool]:
        allowed = max(times * b.median, b.median + or_seconds)
        return f"{a.median / b.median:.2f} times, {a.median - b.median:+.2f} s", a.median <= allowed

    slack = f", or {or_seconds:g} s more" if or_seconds else ""
    return Target(f"{ours} within {times:g} times {peer}'s time{slack}", [ours, peer], judge)
