"""Graphs for tests, on Spark or on the engine's blocks in this process."""

import random
from dataclasses import dataclass

import networkx as nx
import pyarrow as pa
from pyspark import SparkContext
from pyspark.sql import Row

from sparkgraph import testing
from sparkgraph.engine.shuffle.exchange import InProcess
from sparkgraph.engine.shuffle.records import Kind
from tests.exchange import ThroughRows


@dataclass
class _Rows:
    rows: list

    def collect(self):
        return self.rows


@dataclass
class LocalGraph:
    """Enough of a Graph for the built-in algorithms, run on the engine's blocks in this process."""

    edges: list
    vertices: tuple = ()
    directed: bool = True
    blocks: int = 2
    hubs: tuple = ()
    #: The bytes that one task may hold. With 0, no algorithm can finish in one task.
    room: int = 1 << 30

    def __post_init__(self):
        self.tiny = testing._Tiny.of(self.edges, self.vertices)
        self.shape = self.tiny.shape(self.directed)
        self.edge_schema, self.id_type = self.shape.edges, self.shape.edges[0].dataType

    def supersteps(self, kernel):
        """Several blocks pass their records through rows, as on a cluster."""
        ends = sorted({end for edge in self.edges for end in edge[:2] if end in self.hubs})
        hubs = pa.array(ends) if ends and kernel.spreads_hubs and self.blocks > 1 else None
        kernel.room, kernel.cores = self.room, 2
        self.exchange = ThroughRows() if self.blocks > 1 else InProcess()
        self.steps = self.tiny.supersteps(kernel, self.blocks, hubs, self.exchange)
        return self.steps

    def iterate(self, kernel, rules):
        return testing._iterate(self.supersteps(kernel), kernel, rules)

    @property
    def adjacencies(self):
        """Of the last run's blocks."""
        return [each.value for each in self.exchange.stored.select(kind=[Kind.EDGES]).entries]

    @property
    def hub_edges(self):
        """How many edges the last run spread as those of hubs."""
        return sum(len(each.hubs.edges.targets) for each in self.adjacencies if each.hubs)

    def run(self, program, supersteps=None):
        rules = program.rules(supersteps=supersteps, max_supersteps=None)
        kernel = program.kernel(self.shape)
        steps, progress = self.iterate(kernel, rules)
        table = steps.finish().table()
        rows = list(map(Row(*table.column_names), *testing._columns(table)))
        self.last = progress.result(_Rows(rows), rules)
        return self.last


def by_id(frame):
    """A result as a dict by id, of the one value or of a tuple of them. No id may repeat."""
    rows = frame.collect()
    found = {hashable(row[0]): row[1] if len(row) == 2 else tuple(row[1:]) for row in rows}
    assert len(found) == len(rows)
    return found


def groups(frame):
    """The sets of ids that share a label, by their smallest."""
    members = {}
    for id, label in by_id(frame).items():
        members.setdefault(label, set()).add(id)
    return sorted(members.values(), key=min)


def hashable(id):
    return bytes(id) if isinstance(id, bytearray) else id


def random_graph(seed, most=30, weights=range(0, 5)):
    """Vertices and weighted edges, with gaps in ids, loops, parallel edges and lone vertices."""
    draw = random.Random(seed)
    vertices = draw.sample(range(-most, 4 * most), draw.randint(2, most))
    count = draw.randint(1, 3 * len(vertices))
    ends = [(draw.choice(vertices), draw.choice(vertices)) for _ in range(count)]
    return vertices, [(src, dst, float(draw.choice(weights))) for src, dst in ends]


def network(vertices, edges, directed=True, kind=None):
    """The same graph in NetworkX: by default a multigraph."""
    graph = (kind or (nx.MultiDiGraph if directed else nx.MultiGraph))()
    graph.add_nodes_from(vertices)
    graph.add_weighted_edges_from(edge if len(edge) == 3 else (*edge, 1) for edge in edges)
    return graph


def stored(spark):
    """The ids of the RDDs that the session's JVM keeps. A Connect server is this process's own."""
    return set(SparkContext._active_spark_context._jsc.getPersistentRDDs())


def jobs_of(work):
    """How many Spark jobs a function takes. A Connect server is this process's own."""
    scheduler = SparkContext._active_spark_context._jsc.sc().dagScheduler()
    before = scheduler.numTotalJobs()
    work()
    return scheduler.numTotalJobs() - before
