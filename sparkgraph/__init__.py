"""Graph algorithms and scatter/gather programs for PySpark.

Names load when they are first used, so that the command line and Spark's workers start quickly.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sparkgraph import gelly as gelly
    from sparkgraph import testing as testing
    from sparkgraph.algorithms.breadth_first_search import (
        breadth_first_search as breadth_first_search,
    )
    from sparkgraph.algorithms.connected_components import (
        connected_components as connected_components,
    )
    from sparkgraph.algorithms.pagerank import pagerank as pagerank
    from sparkgraph.algorithms.shortest_paths import shortest_paths as shortest_paths
    from sparkgraph.errors import ArgumentError as ArgumentError
    from sparkgraph.errors import GraphError as GraphError
    from sparkgraph.errors import InputError as InputError
    from sparkgraph.errors import NotConverged as NotConverged
    from sparkgraph.errors import OutputError as OutputError
    from sparkgraph.errors import ProgramError as ProgramError
    from sparkgraph.errors import SparkGraphError as SparkGraphError
    from sparkgraph.errors import StorageError as StorageError
    from sparkgraph.graph import Graph as Graph
    from sparkgraph.io.read import read_graph as read_graph
    from sparkgraph.io.write import write as write
    from sparkgraph.programs.aggregators import Aggregator as Aggregator
    from sparkgraph.programs.aggregators import And as And
    from sparkgraph.programs.aggregators import Max as Max
    from sparkgraph.programs.aggregators import Min as Min
    from sparkgraph.programs.aggregators import Or as Or
    from sparkgraph.programs.aggregators import Sum as Sum
    from sparkgraph.programs.arrays import ArrayProgram as ArrayProgram
    from sparkgraph.programs.base import Message as Message
    from sparkgraph.programs.classes import ScatterGather as ScatterGather
    from sparkgraph.programs.columns import Program as Program
    from sparkgraph.programs.functions import Edge as Edge
    from sparkgraph.programs.functions import GatherFunction as GatherFunction
    from sparkgraph.programs.functions import ScatterFunction as ScatterFunction
    from sparkgraph.programs.functions import Vertex as Vertex
    from sparkgraph.result import Result as Result
    from sparkgraph.result import Superstep as Superstep
    from sparkgraph.settings import Settings as Settings

_EXPORTS = {
    "algorithms.breadth_first_search": "breadth_first_search",
    "algorithms.connected_components": "connected_components",
    "algorithms.pagerank": "pagerank",
    "algorithms.shortest_paths": "shortest_paths",
    "errors": "ArgumentError GraphError InputError NotConverged OutputError ProgramError "
    "SparkGraphError StorageError",
    "graph": "Graph",
    "io.read": "read_graph",
    "io.write": "write",
    "programs.aggregators": "Aggregator And Max Min Or Sum",
    "programs.arrays": "ArrayProgram",
    "programs.base": "Message",
    "programs.classes": "ScatterGather",
    "programs.columns": "Program",
    "programs.functions": "Edge GatherFunction ScatterFunction Vertex",
    "result": "Result Superstep",
    "settings": "Settings",
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names.split()}

__all__ = sorted(_HOMES)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name in ("gelly", "testing"):
            return importlib.import_module(f"sparkgraph.{name}")
        if name not in _HOMES:
            raise AttributeError(f"module 'sparkgraph' has no attribute {name!r}")
        value = globals()[name] = getattr(
            importlib.import_module(f"sparkgraph.{_HOMES[name]}"), name
        )
        return value

    def __dir__() -> list[str]:
        return [*__all__, "gelly", "testing"]
