"""The graph, its transforms, and its conversions from and to other libraries."""

from sparkgraph.engine.state.recovery import operation
from sparkgraph.graph.core import Graph

__all__ = ["Graph", "operation"]
