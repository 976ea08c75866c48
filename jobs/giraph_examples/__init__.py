"""Giraph's example computations, by their Java names, with Giraph's results to the last quirk."""

from __future__ import annotations

from sparkgraph.adapters.giraph_keys import EXAMPLES_PACKAGE
from sparkgraph.jobs.giraph_examples import propagation, ranking, self_tests, structure
from sparkgraph.jobs.giraph_examples.base import Example


def _types(*names: str) -> tuple[str, ...]:
    return tuple(name if name == "Text" else f"{name}Writable" for name in names)


def _combiner(name: str) -> str:
    return f"org.apache.giraph.combiner.{name}MessageCombiner"


def _nested(stem: str, flags: dict[str, str]) -> dict[str, str]:
    """The classes that lie inside an example's own, and start with its name."""
    return {flag: f"{EXAMPLES_PACKAGE}{stem}Computation${stem}{end}" for flag, end in flags.items()}


_LONG_DOUBLE_FLOAT = _types("Long", "Double", "Float")
_LONG_LONG_DOUBLE = _types("Long", "Long", "Double")
_INT_INT_NULL = _types("Int", "Int", "Null")
_WALK = {
    "c": _combiner("DoubleSum"),
    "mc": f"{EXAMPLES_PACKAGE}RandomWalkVertexMasterCompute",
    "wc": f"{EXAMPLES_PACKAGE}RandomWalkWorkerContext",
}

EXAMPLES: dict[str, Example] = {
    "SimpleShortestPathsComputation": propagation.ShortestPaths(
        _LONG_DOUBLE_FLOAT, {"c": _combiner("MinimumDouble")}
    ),
    "ConnectedComponentsComputation": propagation.ConnectedComponents(
        _INT_INT_NULL, {"c": _combiner("MinimumInt")}
    ),
    "MaxComputation": propagation.Max(_INT_INT_NULL, {"c": _combiner("Max")}),
    "SimplePageRankComputation": ranking.SimplePageRank(
        _LONG_DOUBLE_FLOAT,
        {"c": _combiner("DoubleSum")}
        | _nested("SimplePageRank", {"mc": "MasterCompute", "wc": "WorkerContext"}),
    ),
    "PageRankComputation": ranking.PageRank(_types("Long", "Double", "Null"), _WALK),
    "RandomWalkWithRestartComputation": ranking.RandomWalkWithRestart(
        _types("Long", "Double", "Double"), _WALK
    ),
    "SimpleInDegreeCountComputation": structure.InDegreeCount(_LONG_LONG_DOUBLE),
    "SimpleOutDegreeCountComputation": structure.OutDegreeCount(_LONG_LONG_DOUBLE),
    "scc.SccComputation": structure.StrongComponents(
        _types("Long", "Long", "Null"), {"mc": f"{EXAMPLES_PACKAGE}scc.SccPhaseMasterCompute"}
    ),
    "SimpleTriangleClosingComputation": structure.TriangleClosing(_types("Int", "Text", "Null")),
    "IdentityComputation": structure.Identity(),
    "SimpleMasterComputeComputation": self_tests.MasterExample(
        _LONG_DOUBLE_FLOAT, _nested("SimpleMasterCompute", {"mc": "", "wc": "WorkerContext"})
    ),
    "SimpleMutateGraphComputation": self_tests.MutationExample(
        _LONG_DOUBLE_FLOAT, _nested("SimpleMutateGraph", {"wc": "VertexWorkerContext"})
    ),
}
