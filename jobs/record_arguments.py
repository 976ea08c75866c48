"""The commands that start from records or clusters, and not from a graph."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from sparkgraph.jobs.parser import Once, Parser
from sparkgraph.jobs.shared_arguments import (
    LOCATIONS,
    add_format,
    add_output,
    add_settings,
    add_text_options,
    several,
)

#: The formats of which ``resolve`` can commit several tables at once, and read them back.
RESOLVE_FORMATS = ("parquet", "orc", "csv", "json")

#: Records are read as a graph's vertices are, and there are no edges.
_DEFAULTS = {"style": "records", "edges": (), "edges_format": None, "src": None, "dst": None}


class RecordCommand(NamedTuple):
    """``plan`` names, as ``module:name``, what takes the parsed options and returns the job."""

    plan: str
    summary: str
    add_options: Callable[[Parser], None]


def _add_records(command: Parser) -> None:
    command.set_defaults(**_DEFAULTS)
    add = command.add_argument_group("input").add_argument
    add("--records", dest="vertices", required=True, help=LOCATIONS, **several("LOCATION"))
    add_format(add, "vertices", "--record-format")
    add("--id", metavar="COLUMN", help="the records' own id (default: id; in text, the first)")
    add_text_options(add)
    add = command.add_argument_group("matching").add_argument
    key = "a column, columns with commas that must all be equal, or SQL; repeatable"
    add("--key", metavar="KEY", action="append", required=True, help=key)
    shared = "a value that more records share links nothing (default: over 1000 is an error)"
    add("--max-shared", metavar="N", type=int, help=shared)


def _add_link(command: Parser) -> None:
    command.usage = "%(prog)s --records LOCATION --key KEY [--output LOCATION] [OPTION ...]"
    _add_records(command)
    add_output(command)
    add_settings(command)


def _add_resolve(command: Parser) -> None:
    command.usage = "%(prog)s --records LOCATION --key KEY --output LOCATION [OPTION ...]"
    command.set_defaults(partition_by=[], earlier=["previous", "ids_from"])
    _add_records(command)
    group = command.add_argument_group("earlier ids")
    add = group.add_mutually_exclusive_group().add_argument
    earlier = "the output of the day before (default: --output, which is then replaced)"
    add("--previous", metavar="LOCATION", action=Once, help=earlier)
    add("--ids-from", metavar="LOCATION", action=Once, help="any table of records and their ids")
    group.add_argument("--result-format", metavar="NAME", help="of that, as for records")
    add = command.add_argument_group("output").add_argument
    add("--output", metavar="LOCATION", action=Once, required=True, help="gets ids/ and changes/")
    add("--output-format", choices=RESOLVE_FORMATS, help="(default: by the location, or parquet)")
    add("--mode", choices=("error", "overwrite"), help="if the output holds another day's result")
    add_settings(command)


def _add_changes(command: Parser) -> None:
    command.usage = "%(prog)s --new LOCATION --old LOCATION [--output LOCATION] [OPTION ...]"
    command.set_defaults(**_DEFAULTS, vertices_format=None, earlier=["old"])
    add = command.add_argument_group("input").add_argument
    add("--new", dest="vertices", metavar="LOCATION", nargs=1, required=True, help="ids and labels")
    add("--old", metavar="LOCATION", action=Once, required=True, help="the same, from before")
    add("--result-format", metavar="NAME", help="of both (default: by the location)")
    add_output(command)
    add_settings(command)


RECORD_COMMANDS = {
    "resolve": RecordCommand(
        "sparkgraph.jobs.resolve_job:Resolve.of",
        "give records customer ids that last, and list what has changed",
        _add_resolve,
    ),
    "link-records": RecordCommand(
        "sparkgraph.jobs.record_jobs:plan_links",
        "list edges that connect the records that share a value",
        _add_link,
    ),
    "cluster-changes": RecordCommand(
        "sparkgraph.jobs.record_jobs:ClusterChanges",
        "say what became of each cluster of an earlier output",
        _add_changes,
    ),
}
