"""The ``sparkgraph`` command. Spark and the libraries load only once there is a job to run."""

from __future__ import annotations

import os
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress

from sparkgraph.jobs import arguments, doctor_arguments
from sparkgraph.jobs.messages import explain, say
from sparkgraph.requirements import require_pyspark

FAILED, INTERRUPTED, TERMINATED = 1, 128 + signal.SIGINT, 128 + signal.SIGTERM


class _Terminated(KeyboardInterrupt):
    """SIGTERM, which cancels and cleans up as Ctrl-C does."""


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command line and give its exit status: 0, 1 if it failed, 2 if it was misspelt.

    It uses the running Spark session if there is one, and otherwise starts and stops its own.
    """
    words = list(sys.argv[1:] if argv is None else argv)
    debug = "--debug" in words
    words = [word for word in words if word != "--debug"]
    try:
        is_doctor = words[:1] == ["doctor"]
        options = doctor_arguments.parse(words[1:]) if is_doctor else arguments.parse(words)
    except SystemExit as stop:
        return int(stop.code or 0)
    try:
        with _terminable():
            require_pyspark()
            from sparkgraph.jobs.commands import run

            return 0 if run(options, debug=debug) else FAILED
    except KeyboardInterrupt as interrupt:
        say("interrupted")
        return TERMINATED if isinstance(interrupt, _Terminated) else INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # The reader has enough.
    except Exception as error:
        if debug:
            raise
        for line in explain(error, flags=options.style in ("algorithm", "records")):
            say(line)
        return FAILED
    return 0


@contextmanager
def _terminable() -> Iterator[None]:
    def terminate(*_: object) -> None:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)  # Supervisors often send it twice.
        raise _Terminated

    with ExitStack() as stack:
        with suppress(ValueError):  # Only the main thread has signals.
            stack.callback(signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, terminate))
        yield
