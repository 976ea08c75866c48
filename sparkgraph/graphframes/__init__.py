"""GraphFrames' Python API, with no jar. It is written on sparkgraph's public names alone."""

from sparkgraph.graphframes.graphframe import GraphFrame

#: The release of GraphFrames whose API this is.
__version__ = "0.12.3"

__all__ = ["GraphFrame"]
