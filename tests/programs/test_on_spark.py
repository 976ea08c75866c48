"""What only a real session shows of programs: errors, retries, types and broadcast frames."""

import os
import subprocess
import sys
import threading
from dataclasses import dataclass

import numpy as np
import pytest
from pyspark import TaskContext
from pyspark.sql import functions as F

import sparkgraph as sg
from sparkgraph.operators import Algorithm
from tests.graphs import by_id
from tests.programs.test_conformance import G, program, send_id, store_messages


@pytest.fixture(scope="module", params=[1, 2])
def graph(spark, request):
    with sg.testing.graph(spark, G, blocks=request.param) as graph:
        yield graph


def keep(self, vertex, messages):
    self.set_new_vertex_value(vertex.value)


@pytest.mark.connect
def test_an_exception_surfaces_as_itself_with_its_place(graph):
    class Mine(Exception):
        pass

    def send(self, vertex):
        if (vertex.id, self.get_superstep_number()) == (4, 2):
            raise Mine("of my own")
        send_id(self, vertex)

    with pytest.raises(Mine) as raised:
        graph.run(program(send, keep))
    assert str(raised.value) == "of my own"
    assert raised.value.__notes__ == ["Raised at vertex 4.", "Raised in scatter, in superstep 2."]
    assert "in send" in str(raised.value.__cause__)
    # A scatter that ran ahead of the end is not part of the run.
    assert graph.run(program(send, keep, until=lambda totals: True)).supersteps == 1


def test_a_message_to_a_missing_vertex_names_it(graph):
    with pytest.raises(sg.ProgramError, match="sent to 99,"):
        graph.run(program(lambda self, vertex: self.send_message_to(99, 1), keep))


def test_objects_as_messages_columns_as_values_and_frames_as_sets(spark, graph):
    @dataclass
    class Offer:
        sender: int
        price: float

    def send(self, vertex):
        for edge in self.get_edges():
            if edge.target in self.get_broadcast_set("open"):
                self.send_message_to(edge.target, Offer(vertex.value.next, edge.value[0]))

    def update(self, vertex, messages):
        [offer], [rate] = messages, self.get_broadcast_set("rates")
        self.set_new_vertex_value((offer.sender, offer.price * rate.factor))

    offers = program(
        send,
        update,
        initial=F.struct((F.col("id") + 1).alias("next"), F.lit(0.0).alias("price")),
        edge_value=F.array(-F.col("weight")),
        combiner=lambda a, b: min(a, b, key=lambda offer: offer.price),
        broadcast_sets={"open": spark.range(3, 5), "rates": spark.sql("SELECT 'x' name, 2 factor")},
    )
    result = graph.run(offers, supersteps=1).vertices
    assert result.dtypes == [("id", "bigint"), ("value", "struct<next:bigint,price:double>")]
    assert by_id(result) == {1: (2, 0), 2: (3, 0), 3: (3, -46), 4: (4, -68), 5: (6, 0)}


def test_a_retried_task_counts_once(graph, tmp_path):
    def update(self, vertex, messages):
        self.get_iteration_aggregator("seen").aggregate(1)
        if vertex.id == 5 and TaskContext.get().attemptNumber() == 0:
            (tmp_path / "died").touch()
            os._exit(1)

    result = graph.run(program(send_id, update, aggregators={"seen": sg.Sum()}))
    assert (tmp_path / "died").exists()
    assert result.aggregates == {"seen": 5}


def test_a_value_must_fit_the_type_of_initial(spark):
    halves = program(send_id, lambda self, vertex, _: self.set_new_vertex_value(vertex.id / 2))
    with sg.testing.graph(spark, G) as graph:
        with pytest.raises(sg.ProgramError, match=r"Vertex 1 ended with the value 0\.5"):
            graph.run(halves, supersteps=1)
        with pytest.raises(sg.ArgumentError, match=r"no column 'wieght'.*'weight'"):
            graph.run(program(send_id, keep, edge_value="wieght"))


def test_an_unpicklable_function_is_refused_before_any_job(spark):
    lock = threading.Lock()
    never = spark.range(1).select(
        F.raise_error("a job ran").cast("long").alias("src"), F.lit(1).alias("dst")
    )
    arrays = sg.ArrayProgram(
        initial=lambda v: {}, scatter=lambda v: lock, combine=np.add, gather=lambda v, m: {}
    )
    for unpicklable in (program(lambda self, vertex: lock, store_messages), arrays):
        with pytest.raises(sg.ProgramError, match=r"cannot be pickled.*lock"):
            sg.Graph.from_edges(never).run(unpicklable)


def test_a_user_tests_with_the_fixture_and_without_a_jvm(tmp_path):
    (tmp_path / "conftest.py").write_text('pytest_plugins = ["sparkgraph.testing"]')
    (tmp_path / "test_mine.py").write_text(
        """
import pyspark
import sparkgraph as sg

def test_without_a_jvm():
    assert sg.testing.run(sg.gelly.ConnectedComponents(), [(2, 1)]).vertices == {1: 1, 2: 1}
    assert pyspark.SparkContext._gateway is None

def test_with_the_fixture(spark):
    assert spark.sql("SELECT 1").collect() == [(1,)]
"""
    )
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q"], cwd=tmp_path, capture_output=True, text=True
    )
    assert "2 passed" in done.stdout, done.stdout + done.stderr


def test_times_come_back_from_numpy_as_the_kind_that_went_in(spark):
    def programs(*columns):
        yield sg.ArrayProgram(
            initial=lambda v: {"at": v[columns[0]]},
            scatter=lambda v: 1,
            combine=np.add,
            gather=lambda v, message: {"at": v.at},
            vertex_columns=columns,
        )
        yield Algorithm(lambda g: {"at": g.vertex_column(columns[0])}, vertex_columns=columns)

    times = [f"{kind} '2024-03-10 02:30:00' AS {kind}" for kind in ("timestamp", "timestamp_ntz")]
    vertices = spark.range(2).selectExpr("id", *times)
    with sg.Graph(vertices, spark.sql("SELECT 0L AS src, 1L AS dst")) as graph:
        for kind in ("timestamp", "timestamp_ntz"):
            for each in programs(kind):
                result = graph.run(each).vertices
                assert dict(result.dtypes)["at"] == kind
                assert result.first()["at"] == vertices.first()[kind]
        for each in programs("timestamp_ntz", "timestamp"):
            with pytest.raises(sg.ProgramError, match="both timestamp and timestamp_ntz"):
                graph.run(each)
