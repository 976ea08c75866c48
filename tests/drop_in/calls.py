"""Calls that the drop-in and real GraphFrames must answer alike.

The jar needs a session of its own, so its side runs as a script and saves its answers.
"""

import importlib
import pickle
import random
import sys
import tempfile
from types import SimpleNamespace

from pyspark import StorageLevel
from pyspark.ml.functions import array_to_vector
from pyspark.sql import Row
from pyspark.sql import functions as F

from tests.sessions import QUICK


def frames(spark, seed, text):
    """Loops, parallel edges, a sink and a lone vertex, with ``id`` and the ends not first."""
    draw, name = random.Random(seed), (lambda n: f"v{n}") if text else (lambda n: 3 * n)
    ends = [(draw.randrange(7), draw.randrange(8)) for _ in range(12)] + [(2, 2), (0, 1), (1, 0)]
    edges = [(draw.randrange(3), name(a), name(b)) for a, b in ends + ends[:2]]
    vertices = [(n, name(n)) for n in range(9)]
    kind = "string" if text else "int"
    return (
        _values(spark, vertices, f"n int, id {kind}"),
        _values(spark, edges, f"w int, src {kind}, dst {kind}"),
    )


def _values(spark, rows, schema):
    names = [field.split()[0] for field in schema.split(", ")]
    return spark.sql(f"VALUES {', '.join(map(repr, rows))}").toDF(*names)


def id_of(graph, n):
    return f"v{n}" if dict(graph.vertices.dtypes)["id"] == "string" else 3 * n


def groups(frame, label):
    """Labels of text ids are made up, so each is replaced by its group's smallest id."""
    smallest = frame.groupBy(label).agg(F.min("id").alias("smallest"))
    if dict(frame.dtypes)["id"] != "string":
        return frame
    return frame.join(smallest, label).withColumn(label, F.col(label) * 0)


def ranks(m, g):
    P = m.Pregel
    return (
        g.pregel.setMaxIter(3)
        .withVertexColumn("x", F.lit(1), F.coalesce(P.msg(), F.lit(0.5)) + F.col("y"))
        .withVertexColumn("y", F.col("n"), F.col("x"))
        .sendMsgToDst(F.when(P.src("n") != P.dst("n"), P.src("x") * P.edge("w")))
        .sendMsgToSrc(P.dst("y"))
        .required_edge_columns("w")
        .aggMsgs(F.sum(P.msg()))
        .run()
    )


def ranks_by_source(m, g):
    """GraphFrames' parallel form loses messages, so there each source has a run of its own."""
    if type(g).__module__.startswith("sparkgraph"):
        return g.parallelPersonalizedPageRank(0.2, [3, 0], 2).vertices
    a, b = (g.pageRank(0.2, id, 2).vertices.toDF("n", "id", f"from{id}") for id in (3, 0))
    both = array_to_vector(F.array("from3", "from0"))
    return a.join(b, ["n", "id"]).select("n", "id", both.alias("pageranks"))


def flood(m, g, message):
    P = m.Pregel
    return (
        g.pregel.setMaxIter(4)
        .withVertexColumn("x", F.lit(0), F.col("x") + F.coalesce(P.msg(), F.lit(0)).cast("int"))
        .sendMsgToDst(message)
        .aggMsgs(F.sum(P.msg()))
        .setInitialActiveVertexExpression(F.col("n") == 0)
        .setUpdateActiveVertexExpression(P.msg().isNotNull() & (F.col("x") == 0))
        .setSkipMessagesFromNonActiveVertices(True)
        .setEarlyStopping(True)
        .setStopIfAllNonActiveVertices(True)
        .run()
    )


def walks(m, g, **conditions):
    A = m.AggregateNeighbors
    return g.aggregate_neighbors(
        F.col("n") < 2,
        ["total", "last"],
        [F.lit(0), F.col("n")],
        [F.col("total") + A.edge_attr("w") + F.col("hop"), A.src_attr("n")],
        edge_filter=F.col("total") < 4,
        **conditions,
    )


def estimates(frame):
    return frame.select("id", *(F.hll_sketch_estimate(n).alias(n) for n in frame.columns[1:]))


def linked_groups(m, g):
    people = m.pg.VertexPropertyGroup("people", g.vertices)
    things = m.pg.VertexPropertyGroup("things", g.vertices, "id")
    likes = m.pg.EdgePropertyGroup("likes", g.edges, people, things, True, "src", "dst", "w")
    whole = m.pg.PropertyGraphFrame([people, things], [likes])
    return whole.projection_by("people", "things", "likes", lambda a, b: a + b)


LEVEL = StorageLevel.MEMORY_ONLY
#: These run on text ids and on integers.
ON_BOTH = {
    "components": lambda m, g: groups(g.connectedComponents(algorithm="graphx"), "component"),
    "pagerank": lambda m, g: g.pageRank(maxIter=3).vertices,
    "distances": lambda m, g: g.shortestPaths([id_of(g, 1), id_of(g, 8)]),
    "bfs": lambda m, g: g.bfs("n = 0 or n = 3", "n > 4", "w < 2"),
    "all_paths": lambda m, g: g.all_paths("n < 2", "n in (1, 5, 7)", max_path_length=3),
}
#: Where GraphFrames leaks working columns, the call leaves those out.
ON_INTEGERS = {
    "degrees": lambda m, g: g.degrees.join(g.inDegrees, "id", "full").join(
        g.outDegrees, "id", "full"
    ),
    "type_degree": lambda m, g: g.type_degree("w"),
    "type_in_degree": lambda m, g: g.type_in_degree("w", [2, 9]),
    "triplets": lambda m, g: g.triplets,
    "filters": lambda m, g: g.filterVertices("n > 0").filterEdges(g.edges.w > 0).edges,
    "linked": lambda m, g: g.dropIsolatedVertices().vertices,
    "undirected": lambda m, g: g.as_reversed().as_undirected().edges,
    "bfs_nothing": lambda m, g: g.bfs("n = 0", "n = 8", maxPathLength=2),
    "bfs_far": lambda m, g: g.filterEdges("src < dst + 9 and dst < src + 9").bfs("n = 0", "n > 3"),
    "bfs_there": lambda m, g: g.bfs("n < 3", "n > 1"),
    "all_paths_undirected": lambda m, g: g.all_paths(
        "n = 0", "n = 7", "src < dst or w = 0", 3, False
    ),
    "pagerank_tol": lambda m, g: g.pageRank(0.4, tol=0.05).vertices,
    "pagerank_source": lambda m, g: g.pageRank(sourceId=0, maxIter=2).vertices,
    "pagerank_source_tol": lambda m, g: g.pageRank(0.4, sourceId=3, tol=0.05).vertices,
    "pagerank_edges": lambda m, g: g.pageRank(maxIter=1).edges.distinct(),
    "pageranks": ranks_by_source,
    "strong": lambda m, g: g.stronglyConnectedComponents(9),
    "labels": lambda m, g: g.labelPropagation(2),
    "cdlp": lambda m, g: g.neighborhood_aware_cdlp(2, is_directed=False).select("id", "label"),
    "cdlp_directed": lambda m, g: g.neighborhood_aware_cdlp(1, 2.0, True, "n").select(
        "id", "label"
    ),
    "undirected_distances": lambda m, g: g.shortestPaths([6, 999], is_directed=False),
    "triangles": lambda m, g: g.triangleCount(LEVEL).select("n", "id", "count"),
    "cores": lambda m, g: g.k_core().select("id", "kcore"),
    "cycles": lambda m, g: g.filterEdges("src < 12").detectingCycles(),
    "hyper_anf": lambda m, g: estimates(g.hyper_anf(3, edge_filter=F.col("w") > 0)),
    "messages": lambda m, g: g.aggregateMessages(
        ["count(*)", "sum(MSG) AS total"],
        [m.AggregateMessages.dst["n"]],
        [F.when(m.AggregateMessages.edge["w"] > 0, m.AggregateMessages.src["n"])],
    ),
    "struct_messages": lambda m, g: g.aggregateMessages(
        ["max(MSG)"], sendToDst=["src.n", "edge.w"]
    ),
    "pregel": ranks,
    "pregel_skipping": lambda m, g: flood(m, g, m.Pregel.src("n") + 1),
    "pregel_skipping_less": lambda m, g: flood(m, g, m.Pregel.dst("n") + 1),
    "walks": lambda m, g: walks(m, g, target_condition=F.col("dst") == 6, remove_loops=True),
    "walks_stopped": lambda m, g: walks(m, g, stopping_condition=F.col("hop") == 1),
    "projection": lambda m, g: (
        linked_groups(m, g).to_graphframe(["people"], ["projected_likes"]).edges
    ),
    "joined": lambda m, g: linked_groups(m, g).join_vertices(
        linked_groups(m, g).to_graphframe(["people"], ["projected_likes"]).vertices, ["people"]
    ),
}

PATTERNS = [
    "",
    "(a)",
    "(a)-[e]->(a)",
    "(a)<-[e]-(b)",
    "(a)<-[e]->(b)",
    "(a)-[e]-(b); (b)-[]-(c)",
    "(a)-[e*3]->(b)",
    "(a)<-[e*2]-(b)",
    "(a)-[*2]->()",
    "(a)-[e*1..2]->(b)",
    "(a)-[e*1..3]-(b)",
    "(a)-[*2]-(b)",
    "(a)<-[*2]->(b)",
    "!(a)-[]->(b)",
    "(a)-[]->(b); !(b)-[]->(a); (b)-[]->()",
    "()-[e]->(a); !(a)-[]->()",
    "(a)-[]->(b); (b)-[e]-(c); (a)-[]->(c)",
    "(a)-[]->(b); (b)-[]->(c); (c)-[]->(a); !(a)-[]->(a); (c)-[]->()",
]


def generated_pattern(seed):
    """Up to three terms. A negation follows the terms that bind its vertices, as it must there."""
    draw, terms, bound = random.Random(seed), [], []
    for edge in "efg"[: draw.randint(2, 3)]:
        if bound and draw.random() < 0.35:
            terms.append(f"!({draw.choice(bound)})-[]->({draw.choice([*bound, ''])})")
            continue
        ends = draw.sample([draw.choice(bound or "a"), draw.choice(["", *"abcd"])], 2)
        link = draw.choice(["-[{}]->", "<-[{}]-"]).format(draw.choice([edge, ""]))
        terms.append(f"({ends[0]}){link}({ends[1]})")
        bound += filter(None, ends)
    return "; ".join(terms)


def _finding(pattern):
    return lambda m, g: g.find(pattern)


#: By name: the call, and whether the ids are text.
CALLS = {
    **{name: (call, False) for name, call in (ON_BOTH | ON_INTEGERS).items()},
    **{f"{name} on text": (call, True) for name, call in ON_BOTH.items()},
    **{f"find {each}": (_finding(each), False) for each in PATTERNS},
    **{f"find {(p := generated_pattern(n))}": (_finding(p), n % 2 == 0) for n in range(6)},
}


def answer(spark, package, name):
    """The columns, their types and the sorted rows. Each call has a graph of its own seed."""
    lib, pg, home = (importlib.import_module(f"{package}.{n}") for n in ("lib", "pg", "graphframe"))
    names = SimpleNamespace(**vars(lib), pg=pg, AggregateNeighbors=home.AggregateNeighbors)
    call, text = CALLS[name]
    frame = call(names, home.GraphFrame(*frames(spark, name, text)))
    return frame.dtypes, sorted(repr(_plain(row)) for row in frame.collect())


def _plain(value):
    if isinstance(value, dict):
        return sorted(value.items())
    if isinstance(value, Row | list) or hasattr(value, "toArray"):
        return [_plain(each) for each in (value.toArray() if hasattr(value, "toArray") else value)]
    return round(float(value), 9) if isinstance(value, float) else value


def save_theirs(class_path, path, *names):
    from pyspark.sql import SparkSession

    settings = {"spark.driver.extraClassPath": class_path, "spark.sql.shuffle.partitions": "1"}
    settings |= {"spark.sql.adaptive.enabled": "false"} | {
        "spark.sql.codegen.wholeStage": "false",
        "spark.sql.codegen.factoryMode": "NO_CODEGEN",
    }
    spark = SparkSession.builder.master("local[1]").config(map=QUICK | settings).getOrCreate()
    answers = {}
    with tempfile.TemporaryDirectory() as folder:
        spark.sparkContext.setCheckpointDir(folder)
        for name in names:
            try:
                answers[name] = answer(spark, "graphframes", name)
            except Exception as error:
                answers[name] = f"GraphFrames failed: {str(error)[:500]}"
    with open(path, "wb") as file:
        pickle.dump(answers, file)


if __name__ == "__main__":
    save_theirs(*sys.argv[1:])
