"""The ``sparkgraph`` command. Spark and the libraries load only once there is a job to run."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence

from sparkgraph.jobs import arguments
from sparkgraph.jobs.messages import explain, say

FAILED, INTERRUPTED = 1, 130


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command line and give its exit status: 0, 1 if it failed, 2 if it was misspelt.

    It uses the running Spark session if there is one, and otherwise starts and stops its own.
    """
    words = list(sys.argv[1:] if argv is None else argv)
    debug = "--debug" in words
    try:
        options = arguments.parse([word for word in words if word != "--debug"])
    except SystemExit as stop:
        return int(stop.code or 0)
    try:
        from sparkgraph.jobs.commands import run

        run(options, debug=debug)
    except KeyboardInterrupt:
        say("interrupted")
        return INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # The reader has enough.
    except Exception as error:
        if debug:
            raise
        for line in explain(error, flags=options.style == "algorithm"):
            say(line)
        return FAILED
    return 0
