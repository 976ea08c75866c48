"""Runs a server as a child process for the length of a ``with`` block."""

import socket
import subprocess
import time
from contextlib import contextmanager

HOST = "127.0.0.1"


def free_port():
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return probe.getsockname()[1]


@contextmanager
def running(command, folder, ready, patience=180):
    """Start a command in a folder, and wait until ``ready()`` is true and raises nothing."""
    log = folder / "server.log"
    with log.open("wb") as output:
        server = subprocess.Popen(command, cwd=folder, stdout=output, stderr=subprocess.STDOUT)
    try:
        deadline = time.monotonic() + patience
        while not _holds(ready):
            if server.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{command[0]} did not start:\n{log.read_text()[-3000:]}")
            time.sleep(0.2)
        yield
    finally:
        server.kill()
        server.wait()


def _holds(ready):
    try:
        return ready()
    except Exception:
        return False
