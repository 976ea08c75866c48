"""Graph algorithms and scatter/gather programs for PySpark."""

from sparkgraph.algorithms.breadth_first_search import breadth_first_search
from sparkgraph.algorithms.connected_components import connected_components
from sparkgraph.algorithms.pagerank import pagerank
from sparkgraph.algorithms.shortest_paths import shortest_paths
from sparkgraph.errors import (
    ArgumentError,
    GraphError,
    InputError,
    NotConverged,
    OutputError,
    ProgramError,
    SparkGraphError,
    StorageError,
)
from sparkgraph.graph import Graph
from sparkgraph.io.read import read_graph
from sparkgraph.programs.aggregators import Aggregator, And, Max, Min, Or, Sum
from sparkgraph.programs.arrays import ArrayProgram
from sparkgraph.programs.base import Message
from sparkgraph.result import Result, Superstep
from sparkgraph.settings import Settings

__all__ = [
    "Aggregator",
    "And",
    "ArgumentError",
    "ArrayProgram",
    "Graph",
    "GraphError",
    "InputError",
    "Max",
    "Message",
    "Min",
    "NotConverged",
    "Or",
    "OutputError",
    "ProgramError",
    "Result",
    "Settings",
    "SparkGraphError",
    "StorageError",
    "Sum",
    "Superstep",
    "breadth_first_search",
    "connected_components",
    "pagerank",
    "read_graph",
    "shortest_paths",
]
