"""What a graph accepts, and what it refuses."""

import contextlib
import uuid

import pytest
from chispa import assert_df_equality
from pyspark.sql import functions as F

import sparkgraph as sg
from tests.graphs import by_id

both_paths = pytest.mark.parametrize("blocks", [1, 2])


def frame(spark, schema, *rows):
    return spark.createDataFrame(list(rows), schema).coalesce(1)


@contextlib.contextmanager
def configured(spark, **settings):
    before = {key: spark.conf.get(key) for key in settings}
    try:
        for key, value in settings.items():
            spark.conf.set(key, value)
        yield
    finally:
        for key, value in before.items():
            spark.conf.set(key, value)


@pytest.mark.parametrize(
    ("adaptive", "partitions", "ansi", "blocks"),
    [(True, 200, True, 2), (False, 7, False, 2), (False, 200, True, 1), (True, 1, False, 1)],
)
def test_unrepeatable_ids_under_any_settings(spark, adaptive, partitions, ansi, blocks):
    fresh = F.udf(lambda: uuid.uuid4().hex, "string").asNondeterministic()
    edges = spark.range(1000).select(fresh().alias("src"), fresh().alias("dst"))
    settings = {
        "spark.sql.adaptive.enabled": adaptive,
        "spark.sql.shuffle.partitions": partitions,
        "spark.sql.ansi.enabled": ansi,
    }
    with configured(spark, **settings):
        before = spark.sql("SET").collect()
        with sg.Graph.from_edges(edges, settings=sg.Settings(blocks=blocks)) as graph:
            found = by_id(sg.connected_components(graph))
            pairs = graph.edges.collect()
        assert spark.sql("SET").collect() == before
    assert len(found) == 2000
    assert found == {end: min(pair) for pair in pairs for end in pair}


@pytest.mark.connect
def test_the_input_is_evaluated_once(spark, tmp_path):
    calls = tmp_path / "calls"

    @F.udf("long")
    def counted(id):
        with open(calls, "a") as file:
            file.write("x")
        return id

    edges = spark.range(3)
    for _ in range(20):
        edges = edges.join(spark.range(3), "id", "inner")
    edges = edges.select(
        counted("id").alias("src"), (F.col("id") + 1).alias("dst"), F.lit(2).alias("w")
    )
    with sg.Graph.from_edges(edges) as graph:
        assert by_id(sg.shortest_paths(graph, 0, weight="w"))[3] == (6, 2)
        assert set(by_id(sg.connected_components(graph)).values()) == {0}
        assert (graph.edges.count(), graph.vertices.count()) == (3, 4)
    assert calls.read_text() == "xxx"


@pytest.mark.parametrize(
    "use",
    [sg.connected_components, lambda graph: graph.vertices],
    ids=["blocks", "rows"],
)
@pytest.mark.parametrize(
    ("vertices", "edges", "message"),
    [
        ([1, 3], [(1, 2), (2, 3)], "ends at 2, .*missing='create'"),
        ([1, 2], [(1, None), (2, None)], "dst is null in 2 of the edges"),
        ([1, None], [], "id is null in 1 of the vertices"),
        ([1, 2, 1], [(1, 2)], "Vertex 1 is listed more than once"),
    ],
)
def test_rows_that_form_no_graph_are_named(spark, use, vertices, edges, message):
    listed = frame(spark, "id long", *zip(vertices))
    graph = sg.Graph(
        listed, frame(spark, "src long, dst long", *edges), settings=sg.Settings(blocks=2)
    )
    with graph, pytest.raises(sg.GraphError, match=message):
        use(graph)


@both_paths
@pytest.mark.parametrize(
    ("missing", "components", "names"),
    [
        ("drop", {1: 1, 3: 3}, [(1, "x"), (3, "z")]),
        ("create", {1: 1, 2: 1, 3: 1}, [(1, "x"), (2, None), (3, "z")]),
    ],
)
def test_missing_ends(spark, blocks, missing, components, names):
    vertices = frame(spark, "ID int, `first.name` string", (1, "x"), (3, "z"))
    edges = frame(spark, "Dst long, Src long", (2, 1), (3, 2))
    with sg.Graph(vertices, edges, missing=missing, settings=sg.Settings(blocks=blocks)) as graph:
        assert by_id(sg.connected_components(graph)) == components
        expected = frame(spark, "id long, `first.name` string", *names).toDF("id", "name")
        assert graph.vertex_columns == ["id", "first.name"]
        assert_df_equality(graph.vertices.toDF("id", "name"), expected, ignore_row_order=True)
        assert graph.edge_count == (0 if missing == "drop" else 2)


def test_dropping_does_not_hide_a_null_end(spark):
    edges = frame(spark, "src long, dst long", (1, None))
    with pytest.raises(sg.GraphError, match="dst is null"):
        sg.pagerank(sg.Graph(spark.range(2), edges, missing="drop"))


def test_vertices_may_derive_from_the_edges(spark):
    edges = frame(spark, "src long, dst long", (1, 2), (2, 1))
    with sg.Graph(edges.select(edges.src.alias("id")), edges, missing="drop") as graph:
        assert by_id(sg.pagerank(graph)) == pytest.approx({1: 0.5, 2: 0.5})


@pytest.mark.oldest
@both_paths
def test_graphs_with_nothing_in_them(spark, blocks):
    edges, settings = frame(spark, "src long, dst long"), sg.Settings(blocks=blocks)
    with sg.Graph(spark.range(2), edges, settings=settings) as lone:
        assert by_id(sg.pagerank(lone)) == {0: 0.5, 1: 0.5}
        assert by_id(sg.shortest_paths(lone, 1)) == {0: (None, None), 1: (0, None)}
    with sg.Graph.from_edges(edges, settings=settings) as empty:
        for result, second in [
            (sg.pagerank(empty), ("rank", "double")),
            (sg.connected_components(empty), ("component", "bigint")),
        ]:
            assert (result.dtypes, result.count()) == ([("id", "bigint"), second], 0)
        with pytest.raises(sg.ArgumentError, match="source 1 is not"):
            sg.breadth_first_search(empty, 1)


@pytest.mark.connect
def test_columns_that_python_cannot_take_stay_in_the_jvm(spark):
    """PySpark cannot collect a year-month interval, so no step of a graph may try to."""
    edges = spark.sql("SELECT 1 src, 2 dst, INTERVAL 3 MONTH age, NULL nothing, array(1) tags")
    with sg.Graph.from_edges(edges) as graph:
        assert by_id(sg.connected_components(graph)) == {1: 1, 2: 1}
        assert graph.edges.where("age = INTERVAL 3 MONTH AND tags[0] = 1").count() == 1


def test_minus_zero_is_zero_and_nan_is_no_id(spark):
    edges = frame(spark, "src double, dst double", (1.0, 0.0), (-0.0, 2.0))
    assert by_id(sg.breadth_first_search(sg.Graph.from_edges(edges), 1.0))[2.0] == (2, 0.0)
    with pytest.raises(sg.GraphError, match="src is null"):
        sg.pagerank(sg.Graph.from_edges(edges.withColumn("src", F.lit(float("nan")))))


@pytest.mark.parametrize(
    ("edges", "message"),
    [
        ("1 src, 2 `to`", "need a column 'dst', and have: 'src', 'to'"),
        ("'1' src, '2' dst", "src is string, dst is string, id is bigint"),
        ("1 src, 2 dst, 3 DST", "two columns named 'dst'"),
    ],
)
def test_frames_of_the_wrong_shape_are_refused_at_once(spark, edges, message):
    with pytest.raises(sg.GraphError, match=message):
        sg.Graph(spark.range(3), spark.sql(f"SELECT {edges}"))


def test_other_bad_arguments_are_named(spark):
    edges = spark.sql("SELECT 1 src, 2 dst")
    for make, message in [
        (lambda: sg.Graph.from_edges([(1, 2)]), "Spark DataFrame, not list"),
        (lambda: sg.Graph.from_edges(spark.sql("SELECT array(1) src, array(2) dst")), "array<int>"),
        (lambda: sg.Graph(spark.range(3), edges, missing="skip"), "'drop', not 'skip'"),
        (lambda: sg.Graph.from_edges(edges, directed="no"), "not 'no'"),
        (lambda: sg.Graph.from_edges(edges).run(sg.pagerank), "must be a Program"),
        (lambda: sg.Settings(blocks=0), "blocks .* not 0"),
        (lambda: sg.Settings(scratch=""), "scratch .* not ''"),
    ]:
        with pytest.raises(sg.SparkGraphError, match=message):
            make()
