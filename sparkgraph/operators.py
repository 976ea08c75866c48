"""Write a graph algorithm as an ordinary loop over NumPy arrays, and run it with ``Graph.run``.

:class:`Algorithm` makes a program of a function. The function gets a :class:`BlockGraph`, whose
operators move values between vertices, edges and other rows, and it computes on each
:class:`LazyArray` with NumPy. What NumPy cannot say row by row goes in a :func:`local` function.
"""

from sparkgraph.programs.operators.public.algorithm import Algorithm
from sparkgraph.programs.operators.public.block_graph import BlockGraph
from sparkgraph.programs.operators.public.functions import local
from sparkgraph.programs.operators.public.lazy_array import LazyArray

__all__ = ["Algorithm", "BlockGraph", "LazyArray", "local"]
