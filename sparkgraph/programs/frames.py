"""What algorithms that are plain DataFrame work need of the engine. Not a public API."""

from sparkgraph.engine.checks import INTEGERS, common_type
from sparkgraph.engine.state.store import Kept, Store

__all__ = ["INTEGERS", "Kept", "Store", "common_type"]
