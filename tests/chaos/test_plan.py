"""A seed stands for one chaos run, and a long run leaves nothing out."""

import itertools
import os
import subprocess
import sys

import pytest

from tests.chaos.plan import DURABILITIES, JOBS, STEPS, plan


def test_a_seed_gives_one_plan_in_any_process():
    code = "from tests.chaos.plan import plan; print(plan(7, 50))"
    for hashes in "12":
        environment = os.environ | {"PYTHONHASHSEED": hashes}
        printed = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
        assert printed == f"{plan(7, 50)}\n"
    assert plan(7, 50) != plan(8, 50)


@pytest.mark.parametrize("seed", range(5))
def test_a_short_run_starts_the_long_one_and_has_every_victim_and_durability(seed):
    kills = plan(seed, 3)
    assert kills == plan(seed, 50)[:3]
    assert {kill.victim for kill in kills} == {"executor", "worker", "driver"}
    assert {kill.durability for kill in kills} == set(DURABILITIES)


def test_fifty_kills_hit_every_job_with_every_durability_and_every_step():
    kills = plan(1, 50)

    def cases(victim):
        return {(kill.job, kill.durability) for kill in kills if kill.victim == victim}

    assert len(kills) == 50
    assert cases("executor") == cases("worker") == set(itertools.product(JOBS, DURABILITIES))
    assert {job for job, _ in cases("driver")} == set(JOBS)
    assert {kill.step for kill in kills} == set(STEPS)
    assert {kill.mounted for kill in kills if kill.durability == "scratch"} == {False, True}
