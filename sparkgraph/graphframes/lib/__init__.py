"""Messages along a GraphFrame's edges: one round of them, or a whole program."""

from sparkgraph.graphframes.lib.aggregate_messages import AggregateMessages
from sparkgraph.graphframes.lib.pregel import Pregel

__all__ = ["AggregateMessages", "Pregel"]
