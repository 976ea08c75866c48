"""Weakly and strongly connected components, and their ids from run to run."""
