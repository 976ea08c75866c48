"""Property graphs: groups of vertices and of edges, of which some make a GraphFrame."""

from sparkgraph.graphframes.pg.property_graphframe import PropertyGraphFrame
from sparkgraph.graphframes.pg.property_groups import EdgePropertyGroup, VertexPropertyGroup

__all__ = ["EdgePropertyGroup", "PropertyGraphFrame", "VertexPropertyGroup"]
