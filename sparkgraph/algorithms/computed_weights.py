"""Lets an algorithm that reads an edge column take a Column expression in place of its name."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

from pyspark.sql import Column

from sparkgraph.graph import Graph
from sparkgraph.programs.frame_arguments import analyzed
from sparkgraph.values.conversion import is_column

#: An edge column's name, or an expression over the edges.
Weight = str | Column | None
Function = TypeVar("Function", bound=Callable[..., Any])


def computed(parameter: str) -> Callable[[Function], Function]:
    """Given an expression, the function runs on a graph whose edges have it as their one column."""

    def decorate(function: Function) -> Function:
        @functools.wraps(function)
        def run(graph: Graph, *arguments: Any, **options: Any) -> Any:
            if not is_column(options.get(parameter)):
                return function(graph, *arguments, **options)
            with _weighted(graph, options[parameter], parameter) as weighted:
                result = function(weighted, *arguments, **options | {parameter: parameter})
            graph._last_run = weighted.last_run
            return result

        return cast(Function, run)

    return decorate


def _weighted(graph: Graph, expression: Column, name: str) -> Graph:
    rule = f"{name} must be an expression over the columns {', '.join(graph.edge_columns)}"
    edges = analyzed(lambda: graph.edges.select("src", "dst", expression.alias(name)), rule)
    return Graph(graph.vertices, edges, directed=graph.directed, settings=graph.settings)
