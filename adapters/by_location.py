"""The package's ``read_graph`` and ``write``."""

from sparkgraph.io.read import read_graph
from sparkgraph.io.write import write

__all__ = ["read_graph", "write"]
