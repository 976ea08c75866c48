"""Giraph's model: computations, their master, and changes to the graph."""
