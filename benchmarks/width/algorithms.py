"""Every public algorithm, with its arguments. A new one is a new row of ``CALLS``."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from pyspark.sql import SparkSession
from pyspark.sql import functions as F

import sparkgraph as sg
from benchmarks.width.inputs import Inputs
from benchmarks.width.work import Run, Work, edges_flags, on_graph


class Call(NamedTuple):
    """An algorithm's arguments: a graph of ``edges``, if it takes one, and then the others.

    ``arguments`` are passed by position, and a path among them as a DataFrame. Their keys and
    those of ``options`` are the command's flags, unless ``flags`` gives others.
    """

    edges: Path | None
    arguments: Mapping[str, Any] = {}
    options: Mapping[str, Any] = {}
    flags: list[Any] | None = None
    directed: bool = True


def _with(**options: Any) -> Callable[[Inputs], Call]:
    return lambda given: Call(given.edges, {}, options)


def _clusters(given: Inputs) -> dict[str, Path]:
    return {"new": given.components(0.99), "old": given.components(0.5)}


_ON_THE_GRAPH_ALONE = """
    bridges clustering_coefficient connected_components core_number degrees fast_rp hits
    label_propagation louvain maximal_independent_set pagerank strongly_connected_components
    triangle_count
"""
CALLS: dict[str, Callable[[Inputs], Call]] = {
    **dict.fromkeys(_ON_THE_GRAPH_ALONE.split(), _with()),
    "aggregate_messages": lambda given: Call(
        given.edges,
        options={"to_dst": "edge.weight", "combine": F.sum},
        flags=["--to-dst", "edge.weight", "--combine", "sum"],
    ),
    "betweenness_centrality": _with(samples=8, weight="weight"),
    "breadth_first_search": lambda given: Call(given.edges, {"source": given.ids[0]}),
    "cluster_changes": lambda given: Call(None, _clusters(given)),
    "cluster_metrics": lambda given: Call(given.edges, {"labels": given.components(0.99)}),
    "components_by_threshold": lambda given: Call(
        given.edges,
        options={"weight": "weight", "thresholds": [0.1, 0.5, 0.9]},
        flags=["--weight", "weight", "--thresholds", 0.1, 0.5, 0.9],
    ),
    "eigenvector_centrality": lambda given: Call(given.edges, directed=False),
    "explode_hierarchy": lambda given: Call(given.hierarchy),
    "find_cycles": _with(max_length=2, limit=10**9),
    "harmonic_centrality": _with(samples=64),
    "katz_centrality": _with(alpha=0.0001),
    "landmark_distances": lambda given: Call(given.edges, {"landmark": given.ids[:4]}),
    "link_records": lambda given: Call(
        None,
        {"records": given.records},
        {"keys": ["src", "dst"], "max_shared": 10**9},
        ["--records", given.records, "--key", "src", "--key", "dst", "--max-shared", 10**9],
    ),
    "minimum_spanning_forest": _with(weight="weight"),
    "modularity": lambda given: Call(given.edges, {"communities": given.components(0.5)}),
    "paths": lambda given: Call(
        given.edges, {"source": given.ids[-5:], "target": given.ids[5:10]}, {"max_length": 3}
    ),
    "personalized_pagerank": lambda given: Call(given.edges, {"source": given.ids}, {"top_k": 10}),
    "random_walks": _with(length=10, q=2),
    "repair_shortest_paths": lambda given: Call(
        given.edges, {"source": given.ids[0], "previous": given.paths}
    ),
    # These two commands start from a graph, so they also find its paths or its components.
    "routes": lambda given: Call(
        None,
        {"paths": given.paths, "target": given.ids},
        flags=edges_flags(given.edges) + _flags({"source": given.ids[0], "target": given.ids}),
    ),
    "stable_ids": lambda given: Call(
        None,
        _clusters(given),
        flags=[*edges_flags(given.edges), "--ids-from", given.components(0.5)],
    ),
    "shortest_paths": lambda given: Call(given.edges, {"source": given.ids[0]}),
    "similarity": _with(top_k=10),
    "topological_levels": lambda given: Call(given.acyclic),
}


def _flags(values: Mapping[str, Any]) -> list[Any]:
    lists = {key: value if isinstance(value, list) else [value] for key, value in values.items()}
    return [f"--{key.replace('_', '-')}={each}" for key in lists for each in lists[key]]


def _prepare(name: str, spark: SparkSession, given: Inputs, folder: Path) -> Run:
    call = CALLS[name](given)

    def compute(*graph: sg.Graph) -> Any:
        arguments = [
            spark.read.parquet(str(each)) if isinstance(each, Path) else each
            for each in call.arguments.values()
        ]
        return getattr(sg, name)(*graph, *arguments, **call.options)

    flags = call.flags or _flags({**call.arguments, **call.options})
    command = [name.replace("_", "-"), *flags]
    return on_graph(spark, call.edges, compute, command, folder, directed=call.directed)


ALGORITHMS = [Work(name, "algorithm", partial(_prepare, name)) for name in sorted(CALLS)]
