"""Finds what ``module:name`` stands for."""

from __future__ import annotations

import importlib
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from pyspark import cloudpickle

from sparkgraph.errors import ArgumentError
from sparkgraph.graph import Graph
from sparkgraph.io.inputs import InputFormat
from sparkgraph.io.output import OutputFormat
from sparkgraph.programs.base import BaseProgram


def load(reference: str) -> Any:
    """An attribute of a module that is installed or lies in the working directory."""
    module_name, _, name = reference.partition(":")
    module_name = module_name.removesuffix(".py")
    if not all(part.isidentifier() for part in [*module_name.split("."), name]):
        raise ArgumentError(f"{reference!r} is not module:name, such as my_jobs.ranking:program.")
    top = module_name.partition(".")[0]
    if top != "sparkgraph" and os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    try:
        module = importlib.import_module(module_name)
    except ModuleNotFoundError as error:
        if not f"{module_name}.".startswith(f"{error.name}."):
            raise  # The module exists, and lacks something else.
        raise ArgumentError(
            f"There is no module {module_name!r}. Put it in the working directory, install it, or "
            "give it to spark-submit.sh with --py-files."
        ) from None
    if not hasattr(module, name):
        raise ArgumentError(f"The module {module_name} has nothing named {name!r}.")
    if top != "sparkgraph" and _is_local(sys.modules[top]):
        cloudpickle.register_pickle_by_value(sys.modules[top])  # Executors do not have it.
    return getattr(module, name)


def _is_local(module: Any) -> bool:
    places = getattr(module, "__path__", None) or [getattr(module, "__file__", "")]
    return any(Path(place).parent == Path.cwd() for place in places)


def load_format(reference: str, role: str) -> Any:
    """A format's class, for the role ``"output"`` or any other."""
    found, base = load(reference), OutputFormat if role == "output" else InputFormat
    if not (isinstance(found, type) and issubclass(found, base)):
        raise ArgumentError(f"{reference} is not a subclass of sparkgraph.io.{base.__name__}.")
    return found


def load_algorithm(reference: str) -> Callable[..., Any]:
    """A function of a graph: the one named, or one that runs the program named."""
    found = load(reference)
    if isinstance(found, BaseProgram):

        def run(
            graph: Graph, *, iterations: int | None = None, max_supersteps: int | None = None
        ) -> Any:
            return graph.run(found, supersteps=iterations, max_supersteps=max_supersteps)

        return run
    if isinstance(found, type) or not callable(found):
        raise ArgumentError(
            f"{reference} is {found!r}. Name a Program, an ArrayProgram or a ScatterGather, or a "
            "function that takes a graph and returns a DataFrame."
        )
    return found
