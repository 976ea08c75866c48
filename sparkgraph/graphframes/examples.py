"""The names of GraphFrames' examples, so that a program which imports them can still run."""

from typing import Any, NoReturn


class Graphs:
    def __init__(self, *arguments: Any, **options: Any) -> None:
        raise NotImplementedError(
            "sparkgraph has none of GraphFrames' example graphs. Pass two DataFrames to "
            "GraphFrame, or make a small graph with sparkgraph.testing.graph."
        )


class BeliefPropagation:
    @classmethod
    def runBPwithGraphFrames(cls, *arguments: Any, **options: Any) -> NoReturn:
        raise NotImplementedError(
            "sparkgraph has no belief propagation. Write its rounds with aggregateMessages."
        )
