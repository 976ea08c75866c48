import pytest

from sparkgraph.io import EdgeInputFormat, InputContext, read_edges, read_vertices

EVERYWHERE = [pytest.mark.connect, pytest.mark.oldest]


def rows(frame):
    """A frame's rows as tuples, in a fixed order that keeps repeats."""
    return sorted(map(tuple, frame.collect()), key=repr)


def ordered(*expected):
    return sorted(expected, key=repr)


def load(spark, source, role=None):
    return source.load(InputContext(spark, role or source.roles[0]))


def edges_of(spark, source):
    return rows(read_edges(spark, source))


def records_of(spark, source):
    """Vertex records as tuples, with their edges as lists of tuples."""
    found = rows(read_vertices(spark, source))
    return [tuple(list(map(tuple, v)) if isinstance(v, list) else v for v in row) for row in found]


class Listed(EdgeInputFormat):
    """Splits that carry their own records."""

    def __init__(self, *splits, schema="src long, dst long"):
        self.splits, self.schema = splits, schema

    def get_splits(self, hint):
        return self.splits

    def create_edge_reader(self, split):
        return getattr(split, "value", split)
