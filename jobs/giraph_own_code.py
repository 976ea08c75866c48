"""A user's computations, programs, functions and formats on Giraph's command line."""

from __future__ import annotations

import functools
import re
from argparse import Namespace
from collections.abc import Callable
from typing import Any, NamedTuple

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F

from sparkgraph.adapters.giraph_keys import Tracked, setting, writable
from sparkgraph.errors import ArgumentError, SparkGraphError
from sparkgraph.graph import Graph
from sparkgraph.jobs.giraph_arguments import HELPERS
from sparkgraph.jobs.giraph_examples.base import Run, Setup, with_loaded
from sparkgraph.jobs.giraph_graph import Default
from sparkgraph.jobs.keywords import Call
from sparkgraph.jobs.messages import say
from sparkgraph.jobs.stores import configure_connection
from sparkgraph.jobs.user_code import (
    is_computation,
    load,
    load_algorithm,
    load_format,
    load_helpers,
)
from sparkgraph.programs.classes.computations.program import VertexCentric
from sparkgraph.session.failures import note

LIMIT_KEY = "giraph.maxNumberOfSupersteps"
CREATE_KEY = "giraph.vertex.resolver.create.on.msgs"

#: How Giraph's and Hadoop's own keys start.
_FRAMEWORK = ("giraph.", "mapred.", "mapreduce.")
#: Those of them that name Java code, or change what Giraph reads or writes.
_CHANGES_RESULTS = re.compile(
    r"giraph\.(\w+(Class|Callback)|inputSplitSamplePercent|InputSplitMax\w+"
    r"|doOutputDuringComputation)"
)
_VALUE_KEY, _EDGE_KEY = "giraph.vertexValueClass", "giraph.edgeValueClass"
_KEYS_FOR_ARGUMENTS = {
    "value_type": f"{_VALUE_KEY}=, as DoubleWritable, Text or array<long>",
    "edge_value": f"{_EDGE_KEY}=, which gives the edge values a type such as DoubleWritable",
    "max_supersteps": f"{LIMIT_KEY}=, at which the run ends without an error",
}
_SPARK_TYPE = re.compile(
    r"long|(big|small|tiny)?int|double|float|boolean|string|binary|date|timestamp"
    r"|decimal\(.+\)|(array|map|struct)<.+>"
)
_SIMPLE_TYPES = {bool: "boolean", int: "long", float: "double", str: "string"}


class Work(NamedTuple):
    """What a job runs, and the ``default`` and ``columns`` with which its graph is loaded."""

    default: Default
    columns: Callable[[DataFrame, DataFrame], DataFrame]
    run: Run


def work(options: Namespace, setup: Setup, conf: Tracked) -> Work:
    """What the ``module:name`` at the head of a command line stands for."""
    found = load(options.command)
    if is_computation(found):
        return _computation(found, options, setup, conf)
    return _program(options, setup, conf, has_superstep_0=isinstance(found, VertexCentric))


def _computation(computation: Any, options: Namespace, setup: Setup, conf: Tracked) -> Work:
    value_type, edge_type = (setting(conf, key, _spark_type) for key in (_VALUE_KEY, _EDGE_KEY))
    if value_type == "null":
        raise ArgumentError(
            f"{_VALUE_KEY}=NullWritable cannot be honoured: every vertex has a value. Leave it "
            "out, and set the value to None, which is written as (null)."
        )
    default = _default(options.vvf, value_type)
    program = functools.partial(
        VertexCentric,
        computation,
        conf=_for_get_conf(conf),
        create_on_message=setup.create_on_message,
        default_value=default.value,
        value_type=value_type,
        initially="loaded",
        **load_helpers({"master": options.mc, "combiner": options.c, "worker_context": options.wc}),
    )
    program()  # It checks the classes, before Spark starts.

    def run(graph: Graph) -> Any:
        edge_value: Column | str | None = "weight" if "weight" in graph.edge_columns else None
        if edge_type not in (None, "null"):
            edge_value = (F.col("weight") if edge_value else F.lit(None)).cast(edge_type)
        try:
            return graph.run(program(edge_value=edge_value), supersteps=setup.limit)
        except SparkGraphError as error:
            for argument, key in _KEYS_FOR_ARGUMENTS.items():
                if argument in str(error):
                    note(error, f"On Giraph's command line, {argument} is set by -ca {key}.")
            raise

    return Work(default, with_loaded, run)


def _spark_type(text: str) -> str:
    """The type that a Writable stands for. A type of Spark's, such as ``array<long>``, stays."""
    if _SPARK_TYPE.fullmatch(text):
        return text
    try:
        return writable(text)
    except ValueError as error:
        raise ValueError(f"{error}, nor a Spark type. With Text, str() is written") from None


def _default(factory: str | None, value_type: str | None) -> Default:
    """The value of a vertex that the input gives none, or that comes to exist during the run."""
    if factory is None:
        return Default(value_type or "long")
    found = load(factory) if ":" in factory else None
    is_factory = isinstance(found, type) and hasattr(found, "new_instance")
    value = found().new_instance() if found and is_factory else None
    if type(value) not in _SIMPLE_TYPES:
        raise ArgumentError(
            f"-vvf {factory} cannot be honoured: name a module:Class whose new_instance() returns "
            "a number, a truth value or a text. Any other value is for compute to set."
        )
    return Default(value_type or _SIMPLE_TYPES[type(value)], value)


def _for_get_conf(conf: Tracked) -> dict[str, str]:
    """The keys for a computation's ``get_conf()``. It warns of Giraph's own that have no effect."""
    for key in conf.unread():
        if _CHANGES_RESULTS.fullmatch(key):
            continue  # It stays unread, and is refused.
        if key.startswith(_FRAMEWORK):
            say(f"warning: {key} has no effect here, unless your classes read it from get_conf().")
        conf.read.add(key)
    return dict(conf.given)


def _program(options: Namespace, setup: Setup, conf: Tracked, *, has_superstep_0: bool) -> Work:
    """The work of a user's program or function. With ``**keywords`` it gets the unused keys."""
    name = options.command
    unusable = [f"-{flag} {given}" for flag in HELPERS if (given := getattr(options, flag))]
    unusable += [f"{CREATE_KEY}=false"] * (not setup.create_on_message)
    unusable += [f"{LIMIT_KEY}=0"] * (setup.limit == 0)
    if unusable:
        raise ArgumentError(
            f"{unusable[0]} cannot be honoured: it is for a subclass of sparkgraph.Computation, "
            f"and {name} is none. Name such a class, or leave it out."
        )
    call = Call("algorithm", load_algorithm(name), leading=1)
    if setup.limit:
        if "iterations" not in call.parameters:
            raise ArgumentError(f"{LIMIT_KEY} cannot be honoured: {name} takes no iterations=.")
        call.keywords["iterations"] = setup.limit if has_superstep_0 else setup.updates()
    for key in conf.unread() if call.is_open else ():
        if not key.startswith(_FRAMEWORK):
            call.set(key, conf[key])
    _configure(call, name, conf)
    return Work(Default("int"), lambda vertices, _: vertices.drop("listed"), call)


def own_format(name: str, flag: str, path: str | None, conf: Tracked, **extra: str) -> Any:
    """A user's format, with its parameters filled from the keys of their names.

    ``flag`` is the one that gives its ``path``: ``-vip``, ``-eip``, or ``-op`` for an output.
    """
    role, leading = "output" if flag == "-op" else "input", [] if path is None else [path]
    call = Call(role, load_format(name, role), len(leading), extra)
    for key in (call.parameters.keys() & {"path", "location"}) - conf.given.keys():
        if call.parameters[key].default is call.parameters[key].empty:
            raise ArgumentError(
                f"{name} needs a {key}. Give it with {flag}. A store's is that of its Thrift "
                "gateway, as in hbase://HOST:PORT/TABLE."
            )
    if "conf" in call.parameters:
        call.keywords["conf"] = conf
    configure_connection(call, path or conf.given.get("location"), conf)
    _configure(call, name, conf)
    return call(*leading)


def _configure(call: Call, name: str, conf: Tracked) -> None:
    for key in call.parameters.keys() & conf.given.keys():
        call.set(key, conf[key])
    call.require_complete(name)
