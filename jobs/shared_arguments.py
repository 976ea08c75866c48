"""The options that several commands have."""

from __future__ import annotations

import argparse
from typing import Any

from sparkgraph.adapters import locations
from sparkgraph.jobs.parser import Once, Parser, assignment

LOCATIONS = "paths, globs, URIs, delta:PATH, table:NAME, or hbase:// or accumulo://HOST:PORT/TABLE"


def several(metavar: str) -> dict[str, Any]:
    """For an option that takes several values, and may be repeated."""
    return {"metavar": metavar, "nargs": "+", "action": "extend", "default": []}


def add_format(add: Any, role: str, flag: str | None = None) -> None:
    choices = f"{', '.join(locations.names(role))} or MODULE:CLASS (default: by the location)"
    flag = flag or locations.FLAGS[role]
    add(flag, dest=f"{role}_format", metavar="NAME", action=Once, help=choices)


def add_text_options(add: Any) -> None:
    add("--header", action=argparse.BooleanOptionalAction, help="whether the first row has names")
    add("--id-type", metavar="TYPE", help="long or string (default: long if every id is one)")
    add("--skip-bad-lines", action="store_true", help="count malformed lines and leave them out")


def add_output(command: Parser) -> None:
    add = command.add_argument_group("output").add_argument
    add("--output", metavar="LOCATION", action=Once, help="(default: print the leading rows)")
    add_format(add, "output")
    by = "put the rows into a directory for each value of these columns"
    add("--partition-by", help=by, **several("COLUMN"))
    add_mode(add)


def add_mode(add: Any) -> None:
    modes = ("error", "overwrite", "append", "ignore")
    add("--mode", choices=modes, help="what to do if the output exists (default: error)")


def add_settings(command: Parser) -> None:
    add = command.add_argument
    add("--scratch", metavar="PATH", help="keep state in this shared directory, not in executors")
    add("--checkpoint", metavar="PATH", help="save state here, so that a killed job can resume")
    add("--task-memory", metavar="SIZE", help="the data to plan for one Python task, such as 512m")
    add_set(command, "any other option of a format, the graph or the algorithm")
    add_debug(command)


def add_set(command: Parser, what: str) -> None:
    repeated: dict[str, Any] = {"action": "append", "default": [], "help": f"{what}; repeatable"}
    command.add_argument("--set", metavar="KEY=VALUE", type=assignment, **repeated)


def add_debug(command: Parser) -> None:
    command.add_argument("--debug", action="store_true", help="show stack traces and Spark's log")
