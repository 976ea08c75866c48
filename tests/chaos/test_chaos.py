"""Kills executors, Python workers and the driver in real jobs, by a plan drawn from a seed.

``SPARKGRAPH_CHAOS_KILLS=50`` makes it a long run, and ``SPARKGRAPH_CHAOS_SEED`` another one.
``SPARKGRAPH_CHAOS_FROM=17`` leaves out the kills before the 17th.
"""

import json
import os
import queue
import re
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import asdict

import networkx as nx
import numpy as np
import pandas as pd
import psutil
import pytest

from sparkgraph.io import recover
from tests.chaos.plan import JOBS, SUPERSTEPS, plan
from tests.servers import executors

KILLS = int(os.environ.get("SPARKGRAPH_CHAOS_KILLS", "3"))
SEED = int(os.environ.get("SPARKGRAPH_CHAOS_SEED", "1"))
FIRST = int(os.environ.get("SPARKGRAPH_CHAOS_FROM", "1"))
VERTICES, PATIENCE = 12_000, 300

pytestmark = [pytest.mark.slow, pytest.mark.classic, pytest.mark.timeout(300 + 120 * KILLS)]


class Driver:
    """The driver's process. Every victim is one of its descendants."""

    def __init__(self, folder):
        self.log, self.lines = folder / "driver.log", queue.SimpleQueue()
        environment = os.environ | executors.local_cluster_variables(folder)
        command = [sys.executable, "-m", "tests.chaos.driver", folder]
        with self.log.open("a") as log:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": log}
            self.process = psutil.Popen(command, cwd=folder, env=environment, text=True, **pipes)
        threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self):
        for line in self.process.stdout:
            if line.startswith("chaos: "):
                self.lines.put(line.removeprefix("chaos: ").strip())
        self.lines.put("ended")

    def send(self, **order):
        print(json.dumps(order), file=self.process.stdin, flush=True)

    def expect(self, start):
        with suppress(queue.Empty):
            if (line := self.lines.get(timeout=PATIENCE)).startswith(start):
                return line
            start += f", but {line}"
        log = re.sub(r"\n\s+at .*", "", self.log.read_text())  # Java's frames would fill it.
        pytest.fail(f"The driver did not say: {start}. From {self.log}:\n{log[-6000:]}")

    def kill_executor(self, which):
        executors.kill(list(executors.executors_of(self.process).values())[which])

    def kill_worker(self, which):
        """The first Python worker to be busy from now on, by preference on that executor."""
        hosts = list(executors.executors_of(self.process).values())
        while self.lines.empty():
            for host in (hosts[which], hosts[1 - which]):
                if busy := busy_workers(host):
                    return executors.kill(busy[0])
            time.sleep(0.005)
        pytest.fail(f"No Python worker was busy before the driver said: {self.lines.get()}")

    def end(self):
        with suppress(psutil.NoSuchProcess):
            executors.kill(self.process, *self.process.children(recursive=True))
        self.process.wait()


def busy_workers(executor):
    """An executor's child is PySpark's daemon, and the workers are that one's children."""
    found = []
    for each in executor.children(recursive=True):
        with suppress(psutil.Error):
            is_worker = each.ppid() != executor.pid and "tests.python_daemon" in each.cmdline()
            if is_worker and each.status() == psutil.STATUS_RUNNING:
                found.append(each)
    return found


def answers(src, dst):
    ids = np.union1d(src, dst)
    graph = nx.Graph(zip(src.tolist(), dst.tolist(), strict=True))
    smallest = {id: min(part) for part in nx.connected_components(graph) for id in part}
    label, rank = np.arange(VERTICES), np.isin(np.arange(VERTICES), ids) / len(ids)
    degree = np.bincount(src, minlength=VERTICES)
    for _ in SUPERSTEPS:
        np.minimum.at(label, dst, label[src])
        inflow = np.bincount(dst, rank[src] / degree[src], VERTICES)
        rank[ids] = 0.85 * inflow[ids] + (0.15 + 0.85 * rank[degree == 0].sum()) / len(ids)
    found = {"pagerank": rank[ids], "components": [smallest[id] for id in ids.tolist()]}
    return {job: np.column_stack([ids, found.get(job, label[ids])]) for job in JOBS}


def write_edges(folder):
    src, dst = np.random.default_rng(0).integers(VERTICES, size=(2, 2 * VERTICES))
    folder.mkdir()
    for part in range(2):
        edges = pd.DataFrame({"src": src[part::2], "dst": dst[part::2]})
        edges.to_parquet(folder / f"part-{part}.parquet")
    return src, dst


def check(output, expected):
    found = pd.read_parquet(output).sort_values("id").to_numpy()
    np.testing.assert_allclose(found, expected, rtol=1e-12)


def test_killed_processes_cost_neither_the_answer_nor_a_whole_output(tmp_path):
    kills = dict(list(enumerate(plan(SEED, KILLS), 1))[FIRST - 1 :])
    print(f"\nSeed {SEED}:", *(f"{number}. {kill}" for number, kill in kills.items()), sep="\n")
    expected, outputs = answers(*write_edges(tmp_path / "edges")), []
    driver = Driver(tmp_path)
    try:
        for number, kill in kills.items():
            outputs.append(output := tmp_path / "outputs" / str(number))
            order, started = {"kill": asdict(kill), "output": output.name}, time.monotonic()
            driver.send(**order, armed=True)
            print(f"{number}. The {kill.victim}'s kill is {driver.expect('due')}.", flush=True)
            if kill.victim == "driver":
                driver.end()
                assert not output.exists()
                driver = Driver(tmp_path)
                driver.send(**order, armed=False)
            else:
                (driver.kill_worker if kill.victim == "worker" else driver.kill_executor)(
                    kill.which
                )
                driver.expect("waiting")
                driver.send(killed=True)
            driver.expect("stored 0")
            recover(None, output, lease=0)  # A killed writer's staging lasts as its lease does.
            check(output, expected[kill.job])
            assert not list(tmp_path.glob("checkpoint/*"))
            assert set((tmp_path / "outputs").iterdir()) == set(outputs)
            print(f"{number}. Survived, in {time.monotonic() - started:.0f} s.", flush=True)
    finally:
        driver.end()
