"""What works, and what the errors say, where a library is missing or the client is an old one."""

import sys

import pytest

import sparkgraph as sg
from sparkgraph.adapters.tabular import ParquetInput, ParquetOutput
from sparkgraph.adapters.text import EdgeList, JsonAdjacencyOutput
from sparkgraph.engine.state import small_frames
from sparkgraph.session import failures, local_frames
from sparkgraph.session.workers import in_python
from tests import modes
from tests.conftest import ROOT
from tests.engine.programs import path
from tests.graphs import by_id
from tests.jobs.helpers import FERRIES, process, source_modules

#: Without site-packages, this Python has no library at all.
BARE = sys.executable, "-S"
COMMAND = "from sparkgraph.jobs.main import main\nraise SystemExit(main())"


@pytest.fixture(params=["PySpark cannot be imported", "PySpark 3.4.1 is too old"])
def problem(request, tmp_path):
    if "old" in request.param:
        (tmp_path / "pyspark").mkdir()
        (tmp_path / "pyspark" / "__init__.py").write_text("__version__ = '3.4.1'")
        (tmp_path / "pyspark" / "sql.py").write_text("class SparkSession: ...")
    return request.param


@pytest.mark.parametrize("module", ["sparkgraph", "sparkgraph.adapters.text"])
def test_an_import_says_what_to_install(problem, module, tmp_path):
    code = f"try: import {module}\nexcept ImportError as error: print(error)"
    said = process(*BARE, "-c", code, cwd=tmp_path, PYTHONPATH=ROOT).out
    assert said.startswith(problem)
    assert "pip install 'pyspark>=3.5,<4.4'" in said
    assert '"pyspark>=3.5,<4.4"' in (ROOT / "pyproject.toml").read_text()


@pytest.mark.parametrize("start", ["sparkgraph", "sparkgraph_job.py", "-m sparkgraph.jobs"])
def test_the_command_says_so_in_one_line_and_still_has_its_help(problem, start, tmp_path):
    for script in ("sparkgraph", "sparkgraph_job.py"):
        (tmp_path / script).write_text(COMMAND)

    def run(*words):
        return process(*BARE, *start.split(), *words, cwd=tmp_path, PYTHONPATH=ROOT)

    outcome = run("pagerank", "--edges", FERRIES)
    assert outcome.status == 1
    (line,) = outcome.err.splitlines()
    assert line.startswith(f"sparkgraph: error: {problem}")
    assert "pip install" in line
    assert "pagerank" in run("--help").out


def test_only_remote_storage_imports_fsspec_and_nothing_needs_py4j(tmp_path):
    """pyspark-client comes without Py4J. This PySpark needs it, and so is imported first."""
    names = {name.removesuffix(".py").replace("/", ".") for name in source_modules()}
    names = {name.removesuffix(".__init__") for name in names}
    names -= {"sparkgraph.storage.remote", "sparkgraph.storage.webhdfs"}
    lacking = "sys.modules.update(dict.fromkeys(['fsspec', 'py4j', 'py4j.protocol']))"
    code = f"import sys, pyspark.sql; {lacking}; import {', '.join(names)}"
    outcome = process(sys.executable, "-c", code, cwd=tmp_path)
    assert outcome.status == 0, outcome.err


def test_disks_and_volumes_need_no_fsspec(spark, tmp_path, monkeypatch):
    """The test of the standalone cluster, whose Python lacks it, shows the same for HDFS."""
    monkeypatch.setitem(sys.modules, "fsspec", None)
    monkeypatch.setitem(sys.modules, "sparkgraph.storage.remote", None)
    volume = modes.as_volume(monkeypatch, tmp_path / "volume")
    settings = sg.Settings(scratch=volume / "scratch")
    with sg.read_graph(spark, edges=EdgeList(FERRIES), settings=settings) as graph:
        outputs = ParquetOutput(volume / "edges"), ParquetOutput(tmp_path / "edges")
        sg.write(graph.edges, *outputs)
        sg.write(graph, JsonAdjacencyOutput(volume / "lists"))
    with sg.read_graph(spark, edges=ParquetInput([volume / "edges", tmp_path / "edges"])) as twice:
        assert twice.edge_count == 30


@pytest.mark.connect
def test_an_old_client_gets_its_results_on_a_cluster(spark, old_client, as_cluster, monkeypatch):
    """A small result would go through an Arrow table, and a large one be stored twice."""
    assert by_id(sg.connected_components(sg.testing.graph(spark, [(1, 2)]))) == {1: 1, 2: 1}
    monkeypatch.setattr(small_frames, "SMALL_RESULT_ROWS", 0)
    with path(spark, 2, blocks=2) as graph:
        assert by_id(sg.connected_components(graph)) == {0: 0, 1: 0, 2: 0}


@pytest.mark.connect
@pytest.mark.parametrize(
    ("kind", "raised", "text"),
    [(sg.InputError, sg.InputError, "^bad line$"), (OSError, sg.SparkGraphError, "^OSError: bad")],
)
def test_an_old_client_is_told_a_tasks_error(spark, old_client, kind, raised, text):
    def task(batches):
        error = kind("bad line")
        error.detail = "x" * 5000
        raise error

    frame = in_python(spark.range(1, numPartitions=1), failures.carrying(task), "id long")
    with pytest.raises(raised, match=text), failures.surfacing():
        frame.collect()


def test_an_error_whose_class_the_driver_lacks_keeps_its_text(tmp_path, monkeypatch):
    (tmp_path / "theirs.py").write_text("class Odd(Exception): ...")
    with monkeypatch.context() as patch:
        patch.syspath_prepend(tmp_path)
        packed = failures.pack(__import__("theirs").Odd("no luck"))
    del sys.modules["theirs"]
    error = failures.unpack(packed)
    assert (type(error), str(error)) == (sg.SparkGraphError, "theirs.Odd: no luck")


@pytest.mark.classic
@pytest.mark.oldest
def test_asking_what_the_client_takes_starts_no_job(spark, monkeypatch):
    monkeypatch.setattr(local_frames, "_arrow_tables", {})
    jobs = spark._jsc.sc().dagScheduler().numTotalJobs
    before = jobs()
    assert local_frames.has_arrow_tables(spark) == (spark.version >= "4")
    assert jobs() == before
