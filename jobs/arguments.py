"""The grammar of the command line."""

from __future__ import annotations

import argparse
from typing import Any

from sparkgraph import __version__
from sparkgraph.adapters import locations
from sparkgraph.jobs import giraph_arguments
from sparkgraph.jobs.algorithms import ALGORITHMS, FLAGS, Algorithm, algorithm
from sparkgraph.jobs.parser import Once, Parser, assignment

_DESCRIPTION = """\
Run a graph algorithm on Spark, and publish its result all at once or not at all.

  sparkgraph pagerank --edges follows.csv --output ranks"""
_EPILOG = """\
also:
  sparkgraph doctor [LOCATION]          try the setup, and say what to set
  sparkgraph MODULE:NAME --edges ...    your own program or function
  sparkgraph CLASS -vif ... -vip ...    Giraph's command line; see sparkgraph -la

sparkgraph COMMAND --help lists a command's options."""


def parse(words: list[str]) -> argparse.Namespace:
    """The options. ``style`` is ``"algorithm"``, ``"recover"`` or ``"giraph"``."""
    if giraph_arguments.matches(words):
        return giraph_arguments.parse(words)
    top = Parser(prog="sparkgraph", description=_DESCRIPTION, epilog=_EPILOG)
    top.add_argument("--version", action="version", version=f"sparkgraph {__version__}")
    commands = top.add_subparsers(dest="command", metavar="COMMAND", title="commands")
    own = [word for word in words[:1] if ":" in word]
    for name in [*ALGORITHMS, *own]:
        row = algorithm(name)
        _add_job(commands.add_parser(name, help=row.summary, description=row.summary), row)
    summary = "finish or undo the commit of a job that was killed"
    _add_recover(commands.add_parser("recover", help=summary, description=summary))
    options, unknown = top.parse_known_args(words or ["--help"])
    chosen = commands.choices.get(options.command, top)
    if unknown or options.command is None:
        chosen.error(f"{chosen.prog} takes no {' '.join(unknown)}")
    if options.style == "algorithm":
        _check_locations(chosen, options)
    if options.command == "stable-ids" and not (options.previous or options.ids_from):
        chosen.error(
            "give --previous if the edges are only the new ones, or --ids-from if they are all"
        )
    return options


def _add_job(command: Parser, row: Algorithm) -> None:
    command.set_defaults(style="algorithm", result_format=None, **dict.fromkeys(FLAGS))
    command.usage = "%(prog)s --edges LOCATION [--output LOCATION] [OPTION ...]"
    add = command.add_argument_group("input").add_argument
    where = "paths, globs, URIs, delta:PATH, table:NAME, or hbase:// or accumulo://HOST:PORT/TABLE"
    several: dict[str, Any] = {
        "metavar": "LOCATION",
        "nargs": "+",
        "action": "extend",
        "default": [],
    }
    add("--edges", help=where, **several)
    _add_format(add, "edges")
    add("--vertices", help="likewise", **several)
    _add_format(add, "vertices")
    add("--src", metavar="COLUMN", help="where an edge starts: a name, or a position from 0")
    add("--dst", metavar="COLUMN", help="where it ends")
    add("--header", action=argparse.BooleanOptionalAction, help="whether the first row has names")
    add("--id-type", metavar="TYPE", help="long or string (default: long if every id is one)")
    add(
        "--where",
        metavar="SQL",
        action=Once,
        help="use only the edges that meet this condition"
        + "; or, with its names, the matches" * ("pattern!" in row.flags),
    )
    add("--undirected", action="store_true", help="follow each edge both ways")
    add("--skip-bad-lines", action="store_true", help="count malformed lines and leave them out")
    add = command.add_argument_group("algorithm").add_argument
    for flag in row.flags:
        name = flag.removesuffix("!")
        add(f"--{name.replace('_', '-')}", required=name != flag, **FLAGS[name])
    if row.reads:
        add("--result-format", metavar="NAME", help="of that earlier output, as for vertices")
    add = command.add_argument_group("output").add_argument
    add("--output", metavar="LOCATION", action=Once, help="(default: print the leading rows)")
    _add_format(add, "output")
    by = "put the rows into a directory for each value of these columns"
    add("--partition-by", help=by, **{**several, "metavar": "COLUMN"})
    modes = ("error", "overwrite", "append", "ignore")
    add("--mode", choices=modes, help="what to do if the output exists (default: error)")
    add = command.add_argument
    add("--scratch", metavar="PATH", help="keep state in this shared directory, not in executors")
    add("--checkpoint", metavar="PATH", help="save state here, so that a killed job can resume")
    add("--task-memory", metavar="SIZE", help="the data to plan for one Python task, such as 512m")
    _add_set(command, "any other option of a format, the graph or the algorithm")
    _add_debug(command)


def _add_format(add: Any, role: str) -> None:
    choices = f"{', '.join(locations.names(role))} or MODULE:CLASS (default: by the location)"
    add(locations.FLAGS[role], dest=f"{role}_format", metavar="NAME", action=Once, help=choices)


def _add_recover(command: Parser) -> None:
    command.set_defaults(style="recover")
    command.add_argument("location", metavar="LOCATION", help="the output of that job")
    why = "how long a job must have been silent before what it staged is removed"
    command.add_argument("--lease", metavar="SECONDS", type=float, help=why)
    _add_set(command, "for a table, an option that the job's output had")
    _add_debug(command)


def _add_set(command: Parser, what: str) -> None:
    repeated: dict[str, Any] = {"action": "append", "default": [], "help": f"{what}; repeatable"}
    command.add_argument("--set", metavar="KEY=VALUE", type=assignment, **repeated)


def _add_debug(command: Parser) -> None:
    command.add_argument("--debug", action="store_true", help="show stack traces and Spark's log")


def _check_locations(command: Parser, options: argparse.Namespace) -> None:
    if not options.edges and not options.vertices:
        command.error("there is no input: give --edges, --vertices or both")
    for role, flag in locations.FLAGS.items():
        if getattr(options, f"{role}_format") and not getattr(options, role):
            command.error(f"{flag} needs --{role}")
    if options.output is not None and not options.output.strip():
        command.error("--output is empty")
    if options.mode and options.output is None:
        command.error("--mode needs --output")
    if options.partition_by and options.output is None:
        command.error("--partition-by needs --output")
