import functools

import pytest

import sparkgraph as sg
from tests.graphs import LocalGraph, network, random_graph


@pytest.fixture(params=["spark-1", "spark-3", "local-1", "local-2", "local-7"])
def make_graph(request):
    """Builds a graph from tuples, on Spark or in this process, with one block or several."""
    where, blocks = request.param.split("-")
    if where == "local":
        return functools.partial(LocalGraph, blocks=int(blocks))
    spark = request.getfixturevalue("spark")
    return functools.partial(sg.testing.graph, spark, blocks=int(blocks))


#: For cases of many supersteps, which on Spark cost a job each with several blocks.
without_block_joins = pytest.mark.parametrize(
    "make_graph", ["spark-1", "local-1", "local-2", "local-7"], indirect=True
)


def random_cases(count=30, **options):
    """Seeded graphs in this process, on 1 to 5 blocks, each with its twin in NetworkX.

    In two of every five, some vertices are hubs, for the algorithms that spread a hub's edges.
    One task has room for all, for a part, or for nothing.
    """
    for seed in range(count):
        vertices, edges = random_graph(seed, **options)
        directed = seed % 3 != 0
        hubs = sorted(vertices)[:: 1 + seed % 3] if seed % 2 and seed % 5 else ()
        room = [0, 1 << 30, 0, 600, 0, 200, 1 << 30][seed % 7]
        yield (
            LocalGraph(edges, vertices, directed, 1 + seed % 5, hubs, room),
            network(vertices, edges, directed),
        )
