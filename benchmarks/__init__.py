"""Benchmarks against GraphFrames, GraphX and SciPy. Run them with ``benchmarks/run.sh``."""
