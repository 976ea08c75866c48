"""Graphs for tests, on Spark or on the engine's blocks in this process."""

import random
from dataclasses import dataclass, replace

from pyspark.sql import Row
from pyspark.sql.types import DoubleType, StructType

import sparkgraph as sg


@dataclass
class _Rows:
    rows: list

    def collect(self):
        return self.rows


@dataclass
class LocalGraph:
    """Enough of a Graph for the built-in algorithms, run by ``sparkgraph.testing.run``."""

    edges: list
    vertices: tuple = ()
    directed: bool = True
    blocks: int = 2

    @property
    def edge_schema(self):
        schema = StructType().add("src", "long").add("dst", "long")
        weighted = self.edges and len(self.edges[0]) == 3
        return schema.add("weight", DoubleType()) if weighted else schema

    def run(self, program, **limits):
        options = {"directed": self.directed, "blocks": self.blocks, **limits}
        self.last = sg.testing.run(program, self.edges, self.vertices, **options)
        rows = [Row(id=id, **row.asDict()) for id, row in self.last.vertices.items()]
        return replace(self.last, vertices=_Rows(rows))


def by_id(frame):
    """A result as a dict by id, of the one value or of a tuple of them. No id may repeat."""
    rows = frame.collect()
    found = {hashable(row[0]): row[1] if len(row) == 2 else tuple(row[1:]) for row in rows}
    assert len(found) == len(rows)
    return found


def hashable(id):
    return bytes(id) if isinstance(id, bytearray) else id


def random_graph(seed, most=30, weights=range(0, 5)):
    """Vertices and weighted edges, with gaps in ids, loops, parallel edges and lone vertices."""
    draw = random.Random(seed)
    vertices = draw.sample(range(-most, 4 * most), draw.randint(2, most))
    count = draw.randint(1, 3 * len(vertices))
    ends = [(draw.choice(vertices), draw.choice(vertices)) for _ in range(count)]
    return vertices, [(src, dst, float(draw.choice(weights))) for src, dst in ends]


def stored(spark):
    """The ids of the RDDs that a classic session keeps."""
    return set(spark.sparkContext._jsc.getPersistentRDDs())
