"""The commands that find components and communities, or measure how tightly vertices are linked."""

from __future__ import annotations

from argparse import Namespace

from sparkgraph.jobs.algorithms.options import (
    ITERATIONS,
    PREVIOUS,
    SEED,
    WEIGHT,
    Algorithm,
    EarlierOutput,
    Option,
    Switch,
    required,
)
from sparkgraph.jobs.parser import number

THRESHOLD = Option("threshold", "the least weight that joins vertices", "X", number)
MULTIGRAPH = Switch("multigraph", "count each parallel edge", negatable=True)
RESOLUTION = Option("resolution", "above 1 favours smaller communities", "X", float)


def _lacks_earlier_ids(options: Namespace) -> str | None:
    if options.previous or options.ids_from:
        return None
    return "give --previous if the edges are only the new ones, or --ids-from if they are all"


COMMANDS = {
    "connected-components": Algorithm(
        "sparkgraph:connected_components",
        "label each vertex with the smallest id that it is joined to",
        [WEIGHT, THRESHOLD, PREVIOUS],
        columns="id long, component long",
        order="component",
    ),
    "stable-ids": Algorithm(
        "sparkgraph.jobs.compositions:stable_ids",
        "find the connected components, and keep the labels that they had before",
        [
            PREVIOUS,
            EarlierOutput(
                "ids_from", "an earlier output, to take only the labels from", leaves_out=True
            ),
            WEIGHT,
            THRESHOLD,
        ],
        columns="id long, component long",
        order="component",
        check=_lacks_earlier_ids,
    ),
    "components-by-threshold": Algorithm(
        "sparkgraph:components_by_threshold",
        "find the connected components at each of several thresholds",
        [
            required(WEIGHT),
            required(Option("thresholds", "the least weights", "X", number, several=True)),
        ],
        columns="id long, threshold double, component long",
    ),
    "cluster-metrics": Algorithm(
        "sparkgraph:cluster_metrics",
        "measure each cluster's size, density and bridges",
        [
            required(EarlierOutput("labels", "ids and their clusters, as a command writes them")),
            MULTIGRAPH,
        ],
        columns="component long, size long, edges long, density double, max_degree long, "
        "bridges long",
        order="-size",
        per_vertex=False,
    ),
    "bridges": Algorithm(
        "sparkgraph:bridges",
        "list the edges that hold clusters together",
        [MULTIGRAPH],
        order="src",
        per_vertex=False,
    ),
    "minimum-spanning-forest": Algorithm(
        "sparkgraph:minimum_spanning_forest",
        "list the lightest edges that keep all joined",
        [required(WEIGHT), Switch("maximum", "the heaviest forest, and not the lightest")],
        order="src",
        per_vertex=False,
    ),
    "strongly-connected-components": Algorithm(
        "sparkgraph:strongly_connected_components",
        "group what can reach one another",
        columns="id long, component long",
        order="component",
    ),
    "label-propagation": Algorithm(
        "sparkgraph:label_propagation",
        "find communities by voting",
        [
            WEIGHT,
            ITERATIONS,
            Option("seeds", "a vertex column of labels that stay", "COLUMN"),
            Switch("loops", "count a loop as two votes"),
        ],
        columns="id long, label long",
        order="label",
    ),
    "louvain": Algorithm(
        "sparkgraph:louvain",
        "find communities of high modularity",
        [WEIGHT, RESOLUTION, SEED],
        columns="id long, community long",
        order="community",
    ),
    "modularity": Algorithm(
        "sparkgraph.jobs.compositions:modularity",
        "score a division into communities",
        [
            EarlierOutput(
                "communities",
                "ids and their labels, as louvain writes them",
                columns=("community",),
                required=True,
            ),
            WEIGHT,
            RESOLUTION,
        ],
        columns="modularity double",
        order="modularity",
        per_vertex=False,
    ),
    "triangle-count": Algorithm(
        "sparkgraph:triangle_count",
        "count the triangles at each vertex",
        columns="id long, triangles long",
        order="-triangles",
    ),
    "clustering-coefficient": Algorithm(
        "sparkgraph:clustering_coefficient",
        "say how linked a vertex's neighbours are",
        columns="id long, clustering double",
        order="-clustering",
    ),
    "core-number": Algorithm(
        "sparkgraph:core_number",
        "find the densest core that holds each vertex",
        [MULTIGRAPH],
        columns="id long, core long",
        order="-core",
    ),
    "maximal-independent-set": Algorithm(
        "sparkgraph:maximal_independent_set",
        "choose vertices that are no neighbours",
        [SEED],
        columns="id long, member boolean",
        order="-member",
    ),
}
