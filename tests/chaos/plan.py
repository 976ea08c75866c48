"""Draws the kills of a chaos run from its seed, before anything runs."""

import itertools
import random
from dataclasses import dataclass

#: How the descriptions of a job's Spark jobs go on after the colon, in the order in which they run.
READING, BUILDING, *SUPERSTEPS, LONE_BLOCK, RESULT, STAGING = STEPS = (
    "reading the graph",
    "building blocks",
    "superstep 1",
    "superstep 2",
    "superstep 3",
    "supersteps in one task",
    "making the result",
    "staging",
)

#: The steps of each job that run tasks.
JOBS = {
    "pagerank": (READING, BUILDING, *SUPERSTEPS, RESULT, STAGING),
    "components": (READING, BUILDING, SUPERSTEPS[0], RESULT, STAGING),
    "classes": (READING, BUILDING, *SUPERSTEPS, RESULT, STAGING),
    "columns": (READING, BUILDING, *SUPERSTEPS, RESULT, STAGING),
    "lone block": (READING, LONE_BLOCK, RESULT, STAGING),
}
DURABILITIES = ("none", "checkpoint", "scratch")

#: They take turns. The driver's is rare, because it costs the start of a whole cluster.
VICTIMS = ("executor", "worker", "driver", *("executor", "worker") * 3, "worker")


@dataclass(frozen=True)
class Kill:
    """One process to kill in one job, once Spark has launched ``task`` tasks since ``step`` began.

    ``which`` picks one of the two executors. ``mounted`` says whether the tasks can open
    ``scratch`` themselves, as on a mounted disk, or only through Spark, as on an object store.
    """

    job: str
    victim: str
    which: int
    durability: str
    mounted: bool
    step: str
    task: int

    def __str__(self):
        place = "mounted " * self.mounted + self.durability
        moment = f"task {self.task} of {self.step!r}"
        return f"{self.victim} {self.which} at {moment} in {self.job}, with {place}"


def plan(seed, count):
    """The first kills of a seed. Each victim meets every job with every durability in turn."""
    draw = random.Random(seed)
    durabilities = draw.sample(DURABILITIES, len(DURABILITIES))
    turns = {}
    for first, victim in enumerate(dict.fromkeys(VICTIMS)):
        turns[victim] = zip(
            itertools.cycle(draw.sample(list(JOBS), len(JOBS))),
            itertools.cycle(durabilities[first:] + durabilities[:first]),
        )
    victims = itertools.islice(itertools.cycle(VICTIMS), count)
    return [_kill(draw, victim, *next(turns[victim])) for victim in victims]


def _kill(draw, victim, job, durability):
    # After the supersteps, a job may have no more work for Python.
    step = draw.choice(JOBS[job][:-2] if victim == "worker" else JOBS[job])
    # A task that the step may not have could lie beyond the job's last, or its last in Python.
    has_several = step not in (LONE_BLOCK, RESULT, STAGING) and job != "lone block"
    task = draw.randint(1, 2) if has_several else 1
    which = 0 if victim == "driver" else draw.randrange(2)
    mounted = durability == "scratch" and draw.random() < 0.5
    return Kill(job, victim, which, durability, mounted, step, task)
