"""Kills a writer with SIGKILL at a chosen step. Each is forked from one warm process, for speed."""

import os
import pickle
import signal
import subprocess
import sys
import traceback

import fsspec

from sparkgraph.io.commit import protocol
from sparkgraph.storage import local
from tests.outputs.jobs import CHANGES, at_step, put


class Killer(subprocess.Popen):
    def __init__(self):
        super().__init__(
            [sys.executable, "-m", __name__], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )

    def kills_at(self, step, ids, locations, mode, operations=CHANGES):
        """Whether the writer died at that step, rather than finish before it."""
        surroundings = dict(os.environ), dict(fsspec.config.conf), local._MOUNTED_STORES
        pickle.dump((surroundings, step, ids, locations, mode, operations), self.stdin)
        self.stdin.flush()
        code = int(self.stdout.readline())
        assert code in (0, -signal.SIGKILL)
        return code != 0


def _write(surroundings, step, ids, locations, mode, operations):
    os.environ.update(surroundings[0])
    fsspec.config.conf.update(surroundings[1])
    local._MOUNTED_STORES = surroundings[2]
    protocol.GRACE_SECONDS = 0
    try:
        with at_step(step, lambda: os.kill(os.getpid(), signal.SIGKILL), operations):
            put(ids, *locations, mode=mode)
    except BaseException:
        traceback.print_exc()
        return 1
    return 0


def _serve():
    for module in ("pandas", "requests", "s3fs"):
        __import__(module)
    while sys.stdin.buffer.peek(1):
        request = pickle.load(sys.stdin.buffer)
        if not (child := os.fork()):
            os._exit(_write(*request))
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)


if __name__ == "__main__":
    _serve()
