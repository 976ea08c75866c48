"""What the command line does for the locations of HBase and Accumulo tables."""

from __future__ import annotations

import importlib
from argparse import Namespace
from collections.abc import Mapping

from sparkgraph.adapters.locations import store_of
from sparkgraph.adapters.widecolumn import security
from sparkgraph.adapters.widecolumn.tls import KEY_PASSWORD
from sparkgraph.errors import ArgumentError
from sparkgraph.io.recovery import Recovery
from sparkgraph.jobs.keywords import Call, distribute
from sparkgraph.jobs.place import Place
from sparkgraph.jobs.user_code import load

Assignments = list[tuple[str, str]]

#: What describes a store or a table, and so holds for reading it as much as for writing it.
_SHARED = (
    *("transport", "protocol", "timeout", "retries", "connection_factory", "control_table"),
    *("authorizations", "codec", "vertex_family", "edge_family", "do_as"),
)


def prepare(options: Namespace) -> None:
    """Rewrite an algorithm's options so that they mean for tables what a user would expect."""
    inputs = [*options.edges, *options.vertices]
    if not any(map(store_of, [*inputs, options.output])):
        return
    # A vertex's row holds its edges too, and they must not count twice.
    if options.edges_format == options.vertices_format:
        options.edges = [e for e in options.edges if not (store_of(e) and e in options.vertices)]
    places = {"edges": options.edges, "vertices": options.vertices, "output": [options.output]}
    roles = [role for role, locations in places.items() if any(map(_has_gateway, locations))]
    own, conf = _without_hadoop_keys(_secured(options.set, roles))
    if store_of(options.output) in set(filter(None, map(store_of, inputs))):
        shared = [(key, text) for key, text in own if key.replace("-", "_") in _SHARED]
        own = [*((f"output.{key}", text) for key, text in shared), *own]
    if conf and store_of(options.output):
        conf.append(("output.conf", conf[0][1]))
    own += conf
    options.set = own
    _load_factories(own)


def recover(options: Namespace, **lease: float) -> Recovery:
    """Recover a table. Its cells are copied by this process, with no Spark."""
    _load_factories(options.set)
    place = Place("output", options.location, None)
    own, conf = _without_hadoop_keys(_secured(options.set, ["output"]))
    distribute(own + conf, [[place]])
    module = importlib.import_module(f"sparkgraph.adapters.{store_of(options.location)}")
    recovery: Recovery = module.recover(None, options.location, **lease, **place.keywords)
    return recovery


def configure_connection(call: Call, location: str | None, conf: Mapping[str, str]) -> None:
    """Give a store's format the keys of Giraph's command line that say how to connect.

    The formats take the options for TLS and Kerberos as ``**options``, so no signature names them.
    """
    if not _has_gateway(location):
        return
    _load_factories(list(conf.items()))
    for key in conf:
        if (name := _security_option(key)) and call.takes(name):
            call.set(name, conf[key])


def _security_option(key: str) -> str | None:
    """The option for TLS or Kerberos that a key of a command line names, if it names one."""
    name = key.replace("-", "_")
    if name.rpartition(".")[2] == "key_password":
        raise ArgumentError(f"Other users can see a command line. Set {KEY_PASSWORD} instead.")
    return name if name in security.OPTIONS else None


def _has_gateway(location: str | None) -> bool:
    return bool(store_of(location)) and not str(location).startswith("embedded:")


def _secured(assignments: Assignments, roles: list[str]) -> Assignments:
    """Address each option for TLS or Kerberos to all of these roles, unless one has its own."""
    general, others = [], []
    for key, text in assignments:
        if (name := _security_option(key)) and roles:
            general += [(f"{role}.{name}", text) for role in roles]
        else:
            others.append((key, text))
    return general + others


def _without_hadoop_keys(assignments: Assignments) -> tuple[Assignments, Assignments]:
    """The other assignments, and one to ``conf`` of all Hadoop's keys, if there are any."""
    tables = ("INPUT_TABLE", "OUTPUT_TABLE")
    conf = {key: text for key, text in assignments if key.startswith("hbase.") or key in tables}
    others = [(key, text) for key, text in assignments if key not in conf]
    return others, [("conf", repr(conf))] if conf else []


def _load_factories(assignments: Assignments) -> None:
    """Import each ``connection_factory``, so that one in the working directory reaches tasks."""
    for key, text in assignments:
        if key.replace("-", "_").endswith("connection_factory") and not callable(load(text)):
            raise ArgumentError(f"The connection_factory {text} is no function.")
