"""The commands that rank vertices, or compute features of them."""

from __future__ import annotations

from sparkgraph.jobs.algorithms.options import (
    ITERATIONS,
    SEED,
    SOURCE,
    WEIGHT,
    Algorithm,
    Option,
    Switch,
    required,
)
from sparkgraph.jobs.parser import number_or_name

DAMPING = Option("damping", "the chance to go on (default: 0.85)", "X", float)
TOLERANCE = Option("tolerance", "the error that is allowed", "X", float)
SAMPLES = Option("samples", "estimate from so many random sources", "N", int)
NORMALIZED = Switch("normalized", "scale the scores", negatable=True)
TOP_K = Option("top_k", "how many to keep for each", "N", int, required=True)

COMMANDS = {
    "pagerank": Algorithm(
        "sparkgraph:pagerank",
        "rank the vertices; the ranks sum to 1",
        [WEIGHT, SOURCE, ITERATIONS, TOLERANCE, DAMPING],
        columns="id long, rank double",
        order="-rank",
    ),
    "hits": Algorithm(
        "sparkgraph:hits",
        "score the vertices as hubs and authorities",
        [WEIGHT, ITERATIONS, TOLERANCE],
        columns="id long, hub double, authority double",
        order="-authority",
    ),
    "betweenness-centrality": Algorithm(
        "sparkgraph:betweenness_centrality",
        "score by shortest paths passed",
        [WEIGHT, SAMPLES, SEED, NORMALIZED],
        columns="id long, betweenness double",
        order="-betweenness",
    ),
    "harmonic-centrality": Algorithm(
        "sparkgraph:harmonic_centrality",
        "score by nearness",
        [WEIGHT, SAMPLES, SEED],
        columns="id long, harmonic double",
        order="-harmonic",
    ),
    "eigenvector-centrality": Algorithm(
        "sparkgraph:eigenvector_centrality",
        "score by neighbours",
        [WEIGHT, TOLERANCE],
        columns="id long, eigenvector double",
        order="-eigenvector",
    ),
    "katz-centrality": Algorithm(
        "sparkgraph:katz_centrality",
        "score by the walks that arrive",
        [
            WEIGHT,
            Option("alpha", "what each step counts (default: 0.1)", "X", float),
            Option("beta", "the base score, or its column", "X", number_or_name),
            TOLERANCE,
            NORMALIZED,
        ],
        columns="id long, katz double",
        order="-katz",
    ),
    "personalized-pagerank": Algorithm(
        "sparkgraph.jobs.compositions:personalized_pagerank",
        "rank the vertices from each source in turn",
        [SOURCE, TOP_K, WEIGHT, DAMPING, TOLERANCE],
        columns="source long, id long, rank double",
        order="-rank",
        per_vertex=False,
    ),
    "similarity": Algorithm(
        "sparkgraph:similarity",
        "list each vertex's most similar others",
        [Option("metric", "jaccard, cosine, overlap, common or adamic_adar", "NAME"), TOP_K],
        columns="src long, dst long, similarity double",
        order="-similarity",
        per_vertex=False,
    ),
    "random-walks": Algorithm(
        "sparkgraph:random_walks",
        "walk at random from every vertex",
        [
            required(Option("length", "the steps of a walk", "N", int)),
            Option("walks", "from each vertex (default: 1)", "N", int),
            WEIGHT,
            Option("p", "above 1, walks seldom step back", "X", float),
            Option("q", "above 1, walks stay near; below, they roam", "X", float),
            SEED,
        ],
        columns="id long, walk array<string>",
    ),
    "fast-rp": Algorithm(
        "sparkgraph:fast_rp",
        "embed the vertices as vectors",
        [
            Option("dimensions", "of an embedding (default: 128)", "N", int),
            WEIGHT,
            Option(
                "iteration_weights",
                "of the neighbours 1, 2, ... hops away",
                "X",
                float,
                several=True,
            ),
            Option("self_influence", "of a vertex's own vector", "X", float),
            Option("normalization_strength", "a power of the degrees", "X", float),
            SEED,
        ],
        columns="id long, embedding array<float>",
    ),
    "degrees": Algorithm(
        "sparkgraph:degrees",
        "count each vertex's edges",
        columns="id long, degree long, in_degree long, out_degree long",
        order="-degree",
    ),
}
