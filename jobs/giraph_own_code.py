"""A user's computations, programs, functions and formats on Giraph's command line."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Callable
from typing import Any, NamedTuple

from pyspark.sql import DataFrame

from sparkgraph.adapters.giraph_keys import Tracked
from sparkgraph.errors import ArgumentError
from sparkgraph.jobs.giraph_arguments import HELPERS
from sparkgraph.jobs.giraph_examples.base import Run, Setup
from sparkgraph.jobs.giraph_graph import Default
from sparkgraph.jobs.keywords import Call
from sparkgraph.jobs.user_code import load_algorithm, load_format

LIMIT_KEY = "giraph.maxNumberOfSupersteps"
CREATE_KEY = "giraph.vertex.resolver.create.on.msgs"

#: How Giraph's and Hadoop's own keys start.
_FRAMEWORK = ("giraph.", "mapred.", "mapreduce.")


class Work(NamedTuple):
    """What a job runs, and the ``default`` and ``columns`` with which its graph is loaded."""

    default: Default
    columns: Callable[[DataFrame, DataFrame], DataFrame]
    run: Run


def work(options: Namespace, setup: Setup, conf: Tracked) -> Work:
    """What the ``module:name`` at the head of a command line stands for."""
    return _program(options, setup, conf)


def _program(options: Namespace, setup: Setup, conf: Tracked) -> Work:
    """A program or a function. One that takes any keyword gets the keys that are left."""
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
        call.keywords["iterations"] = setup.updates()
    for key in conf.unread() if call.is_open else ():
        if not key.startswith(_FRAMEWORK):
            call.set(key, conf[key])
    _configure(call, name, conf)
    return Work(Default("int"), lambda vertices, _: vertices.drop("listed"), call)


def own_format(name: str, role: str, path: str | None, conf: Tracked, **extra: str) -> Any:
    """A user's format, with its parameters filled from the keys of their names."""
    leading = [] if path is None else [path]
    call = Call(role, load_format(name, role), len(leading), extra)
    if "conf" in call.parameters:
        call.keywords["conf"] = conf
    _configure(call, name, conf)
    return call(*leading)


def _configure(call: Call, name: str, conf: Tracked) -> None:
    for key in call.parameters.keys() & conf.given.keys():
        call.set(key, conf[key])
    call.require_complete(name)
