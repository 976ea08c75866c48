"""Input and output formats for particular files and stores."""

from sparkgraph.adapters.locations import format_for

__all__ = ["format_for"]
