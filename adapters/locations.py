"""The formats by name, and how a location chooses one. A new one is a new row.

Importing this loads no format, and no part of Spark.
"""

from __future__ import annotations

import inspect
import os
import pkgutil
import re
from typing import Any, NamedTuple

from sparkgraph.adapters.parameter_types import accepted_types
from sparkgraph.arguments import require_choice
from sparkgraph.errors import ArgumentError


class Format(NamedTuple):
    """The class for each role that a format can play, as ``package:Class`` below the adapters.

    ``marks`` are the extensions that choose it, or the schemes: ``name:`` is cut off the
    location, and ``name://`` is left on.
    """

    marks: str = ""
    edges: str | None = None
    vertices: str | None = None
    output: str | None = None


def _tabular(marks: str, stem: str) -> Format:
    return Format(marks, f"tabular:{stem}Input", f"tabular:{stem}Input", f"tabular:{stem}Output")


def _adjacency(stem: str) -> Format:
    return Format("", f"text:{stem}", f"text:{stem}", f"text:{stem}Output")


def _store(marks: str, stem: str) -> Format:
    kinds = ("EdgeInput", "VertexInput", "VertexOutput")
    return Format(marks, *(f"{stem.lower()}:{stem}{kind}Format" for kind in kinds))


FORMATS = {
    "edge-list": Format(".csv", edges="text:EdgeList"),
    "vertex-list": Format(".csv .v", vertices="text:VertexList"),
    "id-with-value": Format(vertices="text:VertexList", output="text:IdWithValue"),
    "csv": _tabular(".csv", "Csv"),
    "json": _tabular(".json .jsonl .ndjson", "Json"),
    "parquet": _tabular(".parquet", "Parquet"),
    "orc": _tabular(".orc", "Orc"),
    "delta": _tabular(".delta delta:", "Delta"),
    "table": _tabular("table:", "Table"),
    "hbase": _store("hbase://", "HBase"),
    "accumulo": _store("accumulo:// embedded://", "Accumulo"),
    "matrix-market": Format(".mtx", edges="text:MatrixMarket"),
    "dimacs": Format(".gr", edges="text:Dimacs"),
    "graphalytics": Format(".e", edges="text:Graphalytics"),
    "metis": Format(".graph .metis", edges="text:Metis"),
    "graphml": Format(".graphml", edges="text:GraphML"),
    "gml": Format(".gml", edges="text:Gml"),
    "gexf": Format(".gexf", edges="text:Gexf"),
    "pajek": Format(".net .paj", edges="text:Pajek"),
    "adjacency-list": _adjacency("AdjacencyList"),
    "json-adjacency": _adjacency("JsonAdjacency"),
    "json-base64": _adjacency("JsonBase64"),
    "graphviz": Format(".dot .gv", output="text:GraphvizOutput"),
    "sequence-file": _tabular(".seq", "SequenceFile"),
    "hadoop": _tabular("hadoop:", "Hadoop"),
    "pseudo-random": Format("pseudo-random:", "generated:PseudoRandomVertices"),
    "watts-strogatz": Format("watts-strogatz:", "generated:WattsStrogatz"),
}
DEFAULTS = {"edges": "edge-list", "vertices": "vertex-list", "output": "id-with-value"}
FLAGS = {"edges": "--edge-format", "vertices": "--vertex-format", "output": "--output-format"}

_EXTENSION = re.compile(r"(\.\w+?)(\.(?:gz|bz2|zst|lz4|snappy|deflate))?/*$")


def names(role: str) -> list[str]:
    """The names of the formats that can be used for the edges, the vertices or the output."""
    return [name for name, row in FORMATS.items() if getattr(row, role)]


def choose(role: str, location: str, name: str | None) -> tuple[str, str]:
    """The format's class as ``module:Class``, and the location as that class wants it."""
    schemes = [(n, mark) for n, row in FORMATS.items() for mark in row.marks.split() if ":" in mark]
    for owner, scheme in schemes:
        if location.startswith(scheme) and not (name and ":" in name):
            if name not in (None, owner):
                raise ArgumentError(f"A {scheme} location takes no {FLAGS[role]} but {owner}.")
            name, location = owner, location.removeprefix(scheme * scheme.endswith(":"))
    if name and ":" in name:
        return name, location
    name = (name or _by_extension(role, location)).lower()
    if name not in names(role):
        raise ArgumentError(
            f"{name!r} is no format for the {role}. Choose from: {', '.join(names(role))}; or name "
            "your own as module:Class."
        )
    return f"sparkgraph.adapters.{getattr(FORMATS[name], role)}", location


def name_of(role: str, location: str) -> str:
    """The name of the format that a location's scheme or extension chooses."""
    reference = choose(role, location, None)[0].removeprefix("sparkgraph.adapters.")
    return next(name for name in names(role) if getattr(FORMATS[name], role) == reference)


def format_for(role: str, location: str | os.PathLike[str], **options: Any) -> Any:
    """The format that a location stands for, as ``sg.read_graph`` and ``sg.write`` choose it.

    Args:
        role: ``"edges"``, ``"vertices"`` or ``"output"``.
        location: A path, a URI, or one of the schemes such as ``table:NAME``.
        options: Go to the format.

    Example:
        ``check_outputs(spark, format_for("output", "ranks.parquet"))``
    """
    require_choice("role", role, tuple(DEFAULTS))
    kind, argument = resolve(role, os.fspath(location))
    return kind(argument, **options)


def resolve(role: str, location: str) -> tuple[Any, str | int]:
    """The class that a location chooses, loaded, and its first argument."""
    reference, location = choose(role, location, None)
    kind = pkgutil.resolve_name(reference)
    return kind, first_argument(kind, location)


def first_argument(kind: Any, location: str) -> str | int:
    """A location as a format's class takes it. That of a generator is its number of vertices."""
    first = next(iter(inspect.signature(kind).parameters.values()), None)
    if first is None or accepted_types(kind, first) != {int}:
        return location
    try:
        return int(location)
    except ValueError:
        raise ArgumentError(f"{first.name} must be a whole number, not {location!r}.") from None


def store_of(location: str | None) -> str | None:
    """``"hbase"`` or ``"accumulo"`` if a location is a table of that store, and else None."""
    scheme = "".join((location or "").partition("://")[:2])
    owners = (name for name, row in FORMATS.items() if scheme in row.marks.split())
    return next(owners, None) if scheme.endswith("://") else None


def _by_extension(role: str, location: str) -> str:
    found = _EXTENSION.search(location.lower())
    marked = [name for name, row in FORMATS.items() if found and found[1] in row.marks.split()]
    # An extension that promises another format is refused, not given the default.
    return next((name for name in marked if name in names(role)), [*marked, DEFAULTS[role]][0])
