"""The grammar of the command ``doctor``."""

from __future__ import annotations

import argparse

from sparkgraph.jobs.parser import Parser


def parse(words: list[str]) -> argparse.Namespace:
    """The options in the words after ``doctor``."""
    summary = "Try a small job, a commit and a read, and say what to set."
    parser = Parser(prog="sparkgraph doctor", description=summary)
    parser.set_defaults(style="doctor")
    add = parser.add_argument
    where = "a directory where results are to go (default: the scratch path, or a temporary one)"
    add("location", metavar="LOCATION", nargs="?", help=where)
    add("--scratch", metavar="PATH", help="the shared directory that jobs keep their state in")
    late = "when unfinished checks fail (default: %(default)s)"
    add("--timeout", metavar="SECONDS", type=float, default=45, help=late)
    add("--debug", action="store_true", help="show Spark's log, from which no secret is removed")
    return parser.parse_args(words)
