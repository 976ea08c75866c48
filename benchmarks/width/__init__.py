"""The wide benchmark, which finds cliffs: ``python -m benchmarks.width --help``."""

from benchmarks.width.algorithms import CALLS

__all__ = ["CALLS"]
