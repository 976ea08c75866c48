"""The grammar of the command line."""

from __future__ import annotations

import argparse

from sparkgraph import __version__
from sparkgraph.adapters import locations
from sparkgraph.jobs import giraph_arguments
from sparkgraph.jobs.algorithms import ALGORITHMS, algorithm
from sparkgraph.jobs.algorithms.options import Algorithm, EarlierOutput
from sparkgraph.jobs.parser import Once, Parser
from sparkgraph.jobs.record_arguments import RECORD_COMMANDS
from sparkgraph.jobs.shared_arguments import (
    LOCATIONS,
    add_debug,
    add_format,
    add_output,
    add_set,
    add_settings,
    add_text_options,
    several,
)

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
    """The options. ``style`` is ``"algorithm"``, ``"records"``, ``"recover"`` or ``"giraph"``.

    For the first two, ``plan`` names what makes a job of the options, and ``earlier`` lists those
    that hold the location of an earlier output.
    """
    if giraph_arguments.matches(words):
        return giraph_arguments.parse(words)
    top = Parser(prog="sparkgraph", description=_DESCRIPTION, epilog=_EPILOG)
    top.add_argument("--version", action="version", version=f"sparkgraph {__version__}")
    commands = top.add_subparsers(dest="command", metavar="COMMAND", title="commands")

    def add(name: str, summary: str, plan: str | None = None) -> Parser:
        parser = commands.add_parser(name, help=summary, description=summary)
        parser.set_defaults(plan=plan, earlier=[])
        return parser

    own = [word for word in words[:1] if ":" in word]
    for name in [*ALGORITHMS, *own]:
        declared = algorithm(name)
        _add_algorithm(add(name, declared.summary, "sparkgraph.jobs.algorithm_job:plan"), declared)
    for name, command in RECORD_COMMANDS.items():
        command.add_options(add(name, command.summary, command.plan))
    _add_recover(add("recover", "finish or undo the commit of a job that was killed"))
    options, unknown = top.parse_known_args(words or ["--help"])
    chosen = commands.choices.get(options.command, top)
    if unknown or options.command is None:
        chosen.error(f"{chosen.prog} takes no {' '.join(unknown)}")
    if options.style in ("algorithm", "records"):
        _check_locations(chosen, options)
    if options.style == "algorithm" and (mistake := algorithm(options.command).check(options)):
        chosen.error(mistake)
    return options


def _add_algorithm(command: Parser, declared: Algorithm) -> None:
    earlier = [each.name for each in declared.options if isinstance(each, EarlierOutput)]
    command.set_defaults(style="algorithm", earlier=earlier)
    command.usage = "%(prog)s --edges LOCATION [--output LOCATION] [OPTION ...]"
    add = command.add_argument_group("input").add_argument
    add("--edges", help=LOCATIONS, **several("LOCATION"))
    add_format(add, "edges")
    add("--vertices", help="likewise", **several("LOCATION"))
    add_format(add, "vertices")
    add("--src", metavar="COLUMN", help="where an edge starts: a name, or a position from 0")
    add("--dst", metavar="COLUMN", help="where it ends")
    add(
        "--where",
        metavar="SQL",
        action=Once,
        help="use only the edges that meet this condition"
        + "; or, with its names, the matches" * declared.filters_matches,
    )
    add("--undirected", action="store_true", help="follow each edge both ways")
    add_text_options(add)
    add = command.add_argument_group("algorithm").add_argument
    for option in declared.options:
        add(option.flag, help=option.help, required=option.required, **option.for_argparse())
    if earlier:
        add("--result-format", metavar="NAME", help="of that earlier output, as for vertices")
    add_output(command)
    add_settings(command)


def _add_recover(command: Parser) -> None:
    command.set_defaults(style="recover")
    command.add_argument("location", metavar="LOCATION", help="the output of that job")
    why = "how long a job must have been silent before what it staged is removed"
    command.add_argument("--lease", metavar="SECONDS", type=float, help=why)
    add_set(command, "for a table, an option that the job's output had")
    add_debug(command)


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
