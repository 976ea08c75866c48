import functools

import pytest

import sparkgraph as sg
from tests.graphs import LocalGraph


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
