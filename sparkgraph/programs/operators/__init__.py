"""The operators on which the built-in algorithms are written.

They check nothing, and may change. Users get them through ``public/``, as ``sparkgraph.operators``.
"""

from sparkgraph.engine.blocks.block import Adjacency
from sparkgraph.engine.blocks.chunks import Chunk
from sparkgraph.engine.blocks.view import View
from sparkgraph.programs.operators.alone import Alone, whole_graph
from sparkgraph.programs.operators.lazy import local
from sparkgraph.programs.operators.messages import ByBlock, concatenated
from sparkgraph.programs.operators.operators import Operators
from sparkgraph.programs.operators.program import Columns, OperatorProgram
from sparkgraph.programs.operators.subgraph import EdgeList, Subgraph

__all__ = [
    "Adjacency",
    "Alone",
    "ByBlock",
    "Chunk",
    "Columns",
    "EdgeList",
    "OperatorProgram",
    "Operators",
    "Subgraph",
    "View",
    "concatenated",
    "local",
    "whole_graph",
]
