"""Finds what ``module:name`` stands for."""

from __future__ import annotations

import functools
import importlib
import os
import re
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from pyspark import cloudpickle

from sparkgraph import giraph
from sparkgraph.arguments import match_column
from sparkgraph.errors import ArgumentError
from sparkgraph.graph import Graph
from sparkgraph.io.inputs import InputFormat
from sparkgraph.io.output import OutputFormat
from sparkgraph.programs.base import BaseProgram
from sparkgraph.programs.classes.computations.computation import Computation
from sparkgraph.programs.classes.computations.program import VertexCentric

_COMBINERS = [name for name in dir(giraph) if re.fullmatch(r"\w+MessageCombiner", name)]


def load(reference: str) -> Any:
    """An attribute of a module that is installed or lies in the working directory."""
    module_name, _, name = reference.partition(":")
    module_name = module_name.removesuffix(".py")
    if not all(part.isidentifier() for part in [*module_name.split("."), name]):
        raise ArgumentError(f"{reference!r} is not module:name, such as my_jobs.ranking:program.")
    top, known = module_name.partition(".")[0], set(sys.modules)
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
    for each in {top, *(sys.modules.keys() - known)} - {"sparkgraph"}:  # With what it imports.
        if "." not in each and _is_local(sys.modules[each]):
            cloudpickle.register_pickle_by_value(sys.modules[each])  # Executors do not have it.
    return getattr(module, name)


def _is_local(module: Any) -> bool:
    places = getattr(module, "__path__", None) or [getattr(module, "__file__", None) or ""]
    return any(Path(place).parent == Path.cwd() for place in places)


def load_format(reference: str, role: str) -> Any:
    """A format's class, for the role ``"output"`` or any other."""
    found, base = load(reference), OutputFormat if role == "output" else InputFormat
    if not (isinstance(found, type) and issubclass(found, base)):
        raise ArgumentError(f"{reference} is not a subclass of sparkgraph.io.{base.__name__}.")
    return found


def is_computation(found: Any) -> bool:
    """Whether something is a ``Computation``, as a class or an instance."""
    return issubclass(found if isinstance(found, type) else type(found), Computation)


def load_helpers(names: Mapping[str, Any]) -> dict[str, Any]:
    """Load the master, combiner and worker context that arguments of ``VertexCentric`` name."""
    roles = ("master", "combiner", "worker_context")
    return {role: _helper(role, str(names[role])) for role in roles if names.get(role)}


def _helper(role: str, name: str) -> Any:
    if ":" in name:
        return load(name)
    short = name.removeprefix("org.apache.giraph.combiner.")
    if role == "combiner" and short in _COMBINERS:
        return getattr(giraph, short)
    stock = f", or choose from: {', '.join(_COMBINERS)}" * (role == "combiner")
    raise ArgumentError(
        f"The {role.replace('_', ' ')} {name} cannot be run: only Python classes can. Name "
        f"yours as module:Class{stock}."
    )


def load_algorithm(reference: str) -> Callable[..., Any]:
    """A function of a graph: the one named, or one that runs the program named."""
    found = load(reference)
    if is_computation(found):
        return functools.partial(_run_computation, found)
    if isinstance(found, BaseProgram):

        def run(
            graph: Graph, *, iterations: int | None = None, max_supersteps: int | None = None
        ) -> Any:
            return graph.run(found, supersteps=iterations, max_supersteps=max_supersteps)

        return run
    if isinstance(found, type) or not callable(found):
        raise ArgumentError(
            f"{reference} is {found!r}. Name a Computation, a program such as an ArrayProgram, or "
            "a function that takes a graph and returns a DataFrame."
        )
    return found


def _run_computation(
    computation: Any,
    graph: Graph,
    *,
    weight: str = "weight",
    iterations: int | None = None,
    max_supersteps: int | None = None,
    initial: int | float | str | None = None,
    master: Any = None,
    combiner: Any = None,
    worker_context: Any = None,
    conf: dict[str, Any] | None = None,
    create_on_message: bool = True,
    value_type: str | None = None,
) -> Any:
    """Run a computation on the columns ``value`` and ``weight``, or on 0 and no edge values."""
    if initial is None:
        initial = match_column("value", graph.vertex_columns) or 0
    program = VertexCentric(
        computation,
        initial=initial,
        edge_value=match_column(weight, graph.edge_columns) if weight == "weight" else weight,
        conf=conf,
        create_on_message=create_on_message,
        value_type=value_type,
        master=master,
        combiner=combiner,
        worker_context=worker_context,
    )
    return graph.run(program, supersteps=iterations, max_supersteps=max_supersteps)
