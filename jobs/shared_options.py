"""Carries the options that several commands have to the formats and settings that take them."""

from __future__ import annotations

from argparse import Namespace

from sparkgraph.errors import ArgumentError
from sparkgraph.jobs.delivery import Delivery
from sparkgraph.jobs.keywords import Call
from sparkgraph.jobs.place import Place
from sparkgraph.settings import Settings


def settings_call(options: Namespace) -> Call:
    """The pending construction of the graph's ``Settings``, with the flags that set some."""
    flags = {name: getattr(options, name) for name in ("scratch", "checkpoint", "task_memory")}
    return Call("settings", Settings, keywords=flags)


def apply_input_flags(options: Namespace, edges: list[Place], vertices: list[Place]) -> None:
    """Hand flags such as ``--src`` and ``--header`` to the input formats that have them."""
    given = {
        "src": (options.src, edges),
        "dst": (options.dst, edges),
        "id": (getattr(options, "id", None), vertices),
        "header": (options.header, edges + vertices),
        "id_type": (options.id_type, edges + vertices),
        "skip_bad_lines": (options.skip_bad_lines or None, edges + vertices),
    }
    for key, (value, places) in given.items():
        if value is None:
            continue
        if not (takers := [place for place in places if place.takes(key)]):
            names = " or ".join({p.function.__name__: None for p in places or vertices})
            raise ArgumentError(f"--{key.replace('_', '-')} does not apply to {names}.")
        for place in takers:
            place.set(key, str(value))


def output_places(options: Namespace) -> list[Place]:
    """The output, if there is one."""
    if options.output is None:
        return []
    place = Place("output", options.output, options.output_format)
    if options.partition_by:
        if "partition_by" not in place.parameters:
            raise ArgumentError(
                f"--partition-by does not apply to {place.function.__name__}. Write csv, json, "
                "parquet, orc, delta or a table."
            )
        names = (name for each in options.partition_by for name in each.split(","))
        place.keywords["partition_by"] = list(names)
    return [place]


def delivery(
    options: Namespace,
    outputs: list[Place],
    order: str,
    per_vertex: bool,
    columns: str | None = None,
) -> Delivery:
    """Where the result goes, once ``--set`` has reached the ``outputs``."""
    built = [each.build() for each in outputs]
    return Delivery(built, options.output, options.mode or "error", order, per_vertex, columns)
