"""What the command line does for the locations of HBase and Accumulo tables."""

from __future__ import annotations

import importlib
from argparse import Namespace

from sparkgraph.adapters.widecolumn import security
from sparkgraph.adapters.widecolumn.tls import KEY_PASSWORD
from sparkgraph.errors import ArgumentError
from sparkgraph.io.recovery import Recovery
from sparkgraph.jobs.keywords import distribute
from sparkgraph.jobs.place import Place
from sparkgraph.jobs.user_code import load

_ADAPTERS = {"hbase": "hbase", "accumulo": "accumulo", "embedded": "accumulo"}

#: What describes a store or a table, and so holds for reading it as much as for writing it.
_SHARED = (
    *("transport", "protocol", "timeout", "retries", "connection_factory", "control_table"),
    *("authorizations", "codec", "vertex_family", "edge_family", "do_as"),
)


def adapter(location: str | None) -> str | None:
    """The adapter for a location, if it is a table of a store."""
    scheme, mark, _ = (location or "").partition("://")
    return _ADAPTERS.get(scheme) if mark else None


def prepare(options: Namespace) -> None:
    """Rewrite an algorithm's options so that they mean for tables what a user would expect."""
    inputs = [*options.edges, *options.vertices]
    if not any(map(adapter, [*inputs, options.output])):
        return
    # A vertex's row holds its edges too, and they must not count twice.
    if options.edges_format == options.vertices_format:
        options.edges = [e for e in options.edges if not (adapter(e) and e in options.vertices)]
    places = {"edges": options.edges, "vertices": options.vertices, "output": [options.output]}
    roles = [role for role, locations in places.items() if any(map(_has_gateway, locations))]
    own = [(key, text) for key, text in _secured(options.set, roles) if not _is_hadoop(key)]
    if adapter(options.output) in set(filter(None, map(adapter, inputs))):
        shared = [(key, text) for key, text in own if key.replace("-", "_") in _SHARED]
        own = [*((f"output.{key}", text) for key, text in shared), *own]
    if conf := {key: text for key, text in options.set if _is_hadoop(key)}:
        own += [
            ("conf", repr(conf)),
            *[("output.conf", repr(conf))] * bool(adapter(options.output)),
        ]
    options.set = own
    _load_factories(own)


def recover(options: Namespace) -> Recovery:
    """Recover a table. Its cells are copied by this process, with no Spark."""
    _load_factories(options.set)
    place = Place("output", options.location, None)
    own = [(key, text) for key, text in _secured(options.set, ["output"]) if not _is_hadoop(key)]
    if conf := {key: text for key, text in options.set if _is_hadoop(key)}:
        own.append(("conf", repr(conf)))
    distribute(own, [[place]])
    lease = {} if options.lease is None else {"lease": options.lease}
    module = importlib.import_module(f"sparkgraph.adapters.{adapter(options.location)}")
    recovery: Recovery = module.recover(None, options.location, **lease, **place.keywords)
    return recovery


def _has_gateway(location: str | None) -> bool:
    return bool(adapter(location)) and not str(location).startswith("embedded:")


def _secured(assignments: list[tuple[str, str]], roles: list[str]) -> list[tuple[str, str]]:
    """Address each option for TLS or Kerberos to all of these roles, unless one has its own."""
    general, others = [], []
    for key, text in assignments:
        name = key.replace("-", "_")
        if name.rpartition(".")[2] == "key_password":
            raise ArgumentError(f"Other users can see a command line. Set {KEY_PASSWORD} instead.")
        if name in security.OPTIONS and roles:
            general += [(f"{role}.{name}", text) for role in roles]
        else:
            others.append((key, text))
    return general + others


def _is_hadoop(key: str) -> bool:
    return key.startswith("hbase.") or key in ("INPUT_TABLE", "OUTPUT_TABLE")


def _load_factories(assignments: list[tuple[str, str]]) -> None:
    """Loading it here lets a factory in the working directory reach the executors."""
    for key, text in assignments:
        if key.replace("-", "_").endswith("connection_factory") and not callable(load(text)):
            raise ArgumentError(f"The connection_factory {text} is no function.")
