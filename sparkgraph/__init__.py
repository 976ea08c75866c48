"""Graph algorithms and scatter/gather programs for PySpark.

Names load when they are first used, so that the command line and Spark's workers start quickly.
"""

import importlib
from typing import TYPE_CHECKING, Any

from sparkgraph import requirements

if TYPE_CHECKING:
    from sparkgraph import gelly as gelly
    from sparkgraph import giraph as giraph
    from sparkgraph import operators as operators
    from sparkgraph import patterns as patterns
    from sparkgraph import testing as testing
    from sparkgraph.adapters.by_location import read_graph as read_graph
    from sparkgraph.adapters.by_location import write as write
    from sparkgraph.algorithms.communities.label_propagation import (
        label_propagation as label_propagation,
    )
    from sparkgraph.algorithms.communities.louvain import louvain as louvain
    from sparkgraph.algorithms.communities.modularity import modularity as modularity
    from sparkgraph.algorithms.components.components_by_threshold import (
        components_by_threshold as components_by_threshold,
    )
    from sparkgraph.algorithms.components.connected_components import (
        connected_components as connected_components,
    )
    from sparkgraph.algorithms.components.strongly_connected_components import (
        strongly_connected_components as strongly_connected_components,
    )
    from sparkgraph.algorithms.features.fast_rp import fast_rp as fast_rp
    from sparkgraph.algorithms.features.personalized_pagerank import (
        personalized_pagerank as personalized_pagerank,
    )
    from sparkgraph.algorithms.features.random_walks import random_walks as random_walks
    from sparkgraph.algorithms.features.similarity import similarity as similarity
    from sparkgraph.algorithms.paths.breadth_first_search import (
        breadth_first_search as breadth_first_search,
    )
    from sparkgraph.algorithms.paths.find_cycles import find_cycles as find_cycles
    from sparkgraph.algorithms.paths.landmark_distances import (
        landmark_distances as landmark_distances,
    )
    from sparkgraph.algorithms.paths.paths import paths as paths
    from sparkgraph.algorithms.paths.repair_shortest_paths import (
        repair_shortest_paths as repair_shortest_paths,
    )
    from sparkgraph.algorithms.paths.routes import routes as routes
    from sparkgraph.algorithms.paths.shortest_paths import shortest_paths as shortest_paths
    from sparkgraph.algorithms.ranking.betweenness_centrality import (
        betweenness_centrality as betweenness_centrality,
    )
    from sparkgraph.algorithms.ranking.degrees import degrees as degrees
    from sparkgraph.algorithms.ranking.eigenvector_centrality import (
        eigenvector_centrality as eigenvector_centrality,
    )
    from sparkgraph.algorithms.ranking.harmonic_centrality import (
        harmonic_centrality as harmonic_centrality,
    )
    from sparkgraph.algorithms.ranking.hits import hits as hits
    from sparkgraph.algorithms.ranking.katz_centrality import katz_centrality as katz_centrality
    from sparkgraph.algorithms.ranking.pagerank import pagerank as pagerank
    from sparkgraph.algorithms.records.cluster_changes import cluster_changes as cluster_changes
    from sparkgraph.algorithms.records.cluster_metrics import cluster_metrics as cluster_metrics
    from sparkgraph.algorithms.records.link_records import link_records as link_records
    from sparkgraph.algorithms.records.stable_ids import stable_ids as stable_ids
    from sparkgraph.algorithms.structure.aggregate_messages import (
        aggregate_messages as aggregate_messages,
    )
    from sparkgraph.algorithms.structure.bridges import bridges as bridges
    from sparkgraph.algorithms.structure.core_number import core_number as core_number
    from sparkgraph.algorithms.structure.explode_hierarchy import (
        explode_hierarchy as explode_hierarchy,
    )
    from sparkgraph.algorithms.structure.maximal_independent_set import (
        maximal_independent_set as maximal_independent_set,
    )
    from sparkgraph.algorithms.structure.minimum_spanning_forest import (
        minimum_spanning_forest as minimum_spanning_forest,
    )
    from sparkgraph.algorithms.structure.topological_levels import (
        topological_levels as topological_levels,
    )
    from sparkgraph.algorithms.structure.triangles import (
        clustering_coefficient as clustering_coefficient,
    )
    from sparkgraph.algorithms.structure.triangles import triangle_count as triangle_count
    from sparkgraph.diagnostics.checks import doctor as doctor
    from sparkgraph.display.convergence import plot_convergence as plot_convergence
    from sparkgraph.display.drawing import draw as draw
    from sparkgraph.errors import ArgumentError as ArgumentError
    from sparkgraph.errors import GraphError as GraphError
    from sparkgraph.errors import InputError as InputError
    from sparkgraph.errors import MissingVertex as MissingVertex
    from sparkgraph.errors import NotConverged as NotConverged
    from sparkgraph.errors import OutputError as OutputError
    from sparkgraph.errors import ProgramError as ProgramError
    from sparkgraph.errors import SparkGraphError as SparkGraphError
    from sparkgraph.errors import StorageError as StorageError
    from sparkgraph.graph import Graph as Graph
    from sparkgraph.programs.aggregators import Aggregator as Aggregator
    from sparkgraph.programs.aggregators import And as And
    from sparkgraph.programs.aggregators import Max as Max
    from sparkgraph.programs.aggregators import Min as Min
    from sparkgraph.programs.aggregators import Or as Or
    from sparkgraph.programs.aggregators import Sum as Sum
    from sparkgraph.programs.arrays.program import ArrayProgram as ArrayProgram
    from sparkgraph.programs.base import Message as Message
    from sparkgraph.programs.classes.computations.computation import Computation as Computation
    from sparkgraph.programs.classes.computations.computation import WorkerContext as WorkerContext
    from sparkgraph.programs.classes.computations.master import MasterCompute as MasterCompute
    from sparkgraph.programs.classes.computations.program import VertexCentric as VertexCentric
    from sparkgraph.programs.classes.computations.reducers import MessageCombiner as MessageCombiner
    from sparkgraph.programs.classes.computations.reducers import ReduceOperation as ReduceOperation
    from sparkgraph.programs.classes.functions import Edge as Edge
    from sparkgraph.programs.classes.functions import GatherFunction as GatherFunction
    from sparkgraph.programs.classes.functions import ScatterFunction as ScatterFunction
    from sparkgraph.programs.classes.functions import Vertex as Vertex
    from sparkgraph.programs.classes.program import ScatterGather as ScatterGather
    from sparkgraph.programs.columns import Program as Program
    from sparkgraph.programs.frame_store import FrameStore as FrameStore
    from sparkgraph.result import Result as Result
    from sparkgraph.result import Superstep as Superstep
    from sparkgraph.settings import Settings as Settings

__version__ = "0.3.0"

_ALGORITHMS = {
    "communities": "label_propagation louvain modularity",
    "components": "components_by_threshold connected_components strongly_connected_components",
    "features": "fast_rp personalized_pagerank random_walks similarity",
    "paths": "breadth_first_search find_cycles landmark_distances paths repair_shortest_paths "
    "routes shortest_paths",
    "ranking": "betweenness_centrality degrees eigenvector_centrality harmonic_centrality hits "
    "katz_centrality pagerank",
    "records": "cluster_changes cluster_metrics link_records stable_ids",
    "structure": "aggregate_messages bridges core_number explode_hierarchy "
    "maximal_independent_set minimum_spanning_forest topological_levels",
}
_EXPORTS = {
    **{
        f"algorithms.{topic}.{name}": name
        for topic, names in _ALGORITHMS.items()
        for name in names.split()
    },
    "adapters.by_location": "read_graph write",
    "algorithms.structure.triangles": "clustering_coefficient triangle_count",
    "diagnostics.checks": "doctor",
    "display.convergence": "plot_convergence",
    "display.drawing": "draw",
    "errors": "ArgumentError GraphError InputError MissingVertex NotConverged OutputError "
    "ProgramError SparkGraphError StorageError",
    "graph": "Graph",
    "programs.aggregators": "Aggregator And Max Min Or Sum",
    "programs.arrays.program": "ArrayProgram",
    "programs.base": "Message",
    "programs.classes.computations.computation": "Computation WorkerContext",
    "programs.classes.computations.master": "MasterCompute",
    "programs.classes.computations.program": "VertexCentric",
    "programs.classes.computations.reducers": "MessageCombiner ReduceOperation",
    "programs.classes.program": "ScatterGather",
    "programs.columns": "Program",
    "programs.classes.functions": "Edge GatherFunction ScatterFunction Vertex",
    "programs.frame_store": "FrameStore",
    "result": "Result Superstep",
    "settings": "Settings",
}
_MODULES = ("gelly", "giraph", "operators", "patterns", "testing")
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names.split()}

__all__ = sorted(_HOMES)

if not requirements.is_command():  # It asks later, so that --help works and no traceback shows.
    requirements.require_pyspark()

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name in _MODULES:
            return importlib.import_module(f"sparkgraph.{name}")
        if name not in _HOMES:
            raise AttributeError(f"module 'sparkgraph' has no attribute {name!r}")
        value = globals()[name] = getattr(
            importlib.import_module(f"sparkgraph.{_HOMES[name]}"), name
        )
        return value

    def __dir__() -> list[str]:
        return [*__all__, *_MODULES]
