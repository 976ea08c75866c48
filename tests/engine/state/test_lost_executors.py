"""What a killed executor costs."""

import pytest
from pyspark.sql import functions as F

import sparkgraph as sg
from sparkgraph.engine.state import checkpoints
from tests.engine.programs import Once, path, smallest_label, smallest_label_in_columns
from tests.graphs import by_id
from tests.programs.computations.helpers import CountCalls, Grow, assert_grown
from tests.servers.executors import kill_executor


def run_with_loss(spark, folder, program, place):
    """How often the input was read, with a loss after superstep 2 of 4."""
    marks = folder / "marks"
    marks.touch()

    def marked(batches):
        with marks.open("a") as file:
            file.write(".")
        yield from batches

    edges = spark.range(0, 9, 1, 1).mapInArrow(marked, "id long")
    edges = edges.select(F.col("id").alias("src"), (F.col("id") + 1).alias("dst"))
    program.until = Once(lambda: kill_executor() is None, after=2)
    settings = sg.Settings(blocks=2, **({place: folder / place} if place else {}))
    with sg.Graph.from_edges(edges, settings=settings) as graph:
        found = by_id(graph.run(program, supersteps=4).vertices)
    assert found == {id: max(0, id - 4) for id in range(10)}
    assert not list(folder.glob("*/*"))
    return len(marks.read_text())


@pytest.fixture
def supersteps(caplog, monkeypatch):
    """Those that have run. Only the first is saved in a checkpoint."""
    caplog.set_level("INFO", "sparkgraph")
    monkeypatch.setattr(checkpoints, "WORK_PER_SAVE", 1e9)
    return lambda: [
        int(each.split()[1]) for each in caplog.messages if each.startswith("Superstep")
    ]


@pytest.mark.executors
@pytest.mark.parametrize(
    ("program", "place", "reads", "run"),
    [
        (smallest_label, None, 2, [1, 2, 1, 2, 3, 4]),
        (smallest_label, "checkpoint", 1, [1, 2, 2, 3, 4]),
        (smallest_label, "scratch", 1, [1, 2, 3, 4]),
        (smallest_label_in_columns, "checkpoint", 1, [1, 2, 2, 3, 4]),
    ],
)
def test_a_killed_executor(
    spark, real_executors, as_cluster, tmp_path, supersteps, program, place, reads, run
):
    assert run_with_loss(spark, tmp_path, program(), place) == reads
    assert supersteps() == run


@pytest.mark.executors
def test_a_computation_goes_back_to_its_checkpoint(
    spark, real_executors, as_cluster, tmp_path, supersteps
):
    class Kill(CountCalls):
        def compute(self):
            super().compute()
            if self.get_superstep() == 2 and not (tmp_path / "killed").exists():
                (tmp_path / "killed").touch()
                kill_executor()

    with path(spark, 3, blocks=2, checkpoint=tmp_path / "checkpoint") as graph:
        result = graph.run(sg.VertexCentric(Grow, initial=0, master=Kill), supersteps=4)
        assert_grown(result, [(0, 1), (1, 2), (2, 3)])
    assert supersteps() == [1, 2, 2, 3, 4]
