"""The command's algorithms, from a file to what is printed or written."""

import csv

import networkx as nx
import pytest

from sparkgraph.jobs import arguments
from sparkgraph.jobs.algorithm_job import plan
from sparkgraph.jobs.algorithms import ALGORITHMS
from tests.jobs.helpers import FERRIES, written


@pytest.fixture(scope="module")
def ferries():
    with FERRIES.open() as file:
        rows = list(csv.DictReader(file))
    return nx.DiGraph([(r["from"], r["to"], {"minutes": int(r["minutes"])}) for r in rows])


@pytest.mark.connect
@pytest.mark.oldest
def test_pagerank_is_written_and_the_graph_is_described(command, ferries, tmp_path):
    outcome = command("pagerank --edges {}/ferries.csv --output {}/ranks")
    assert (outcome.status, outcome.out) == (0, "")
    ranks = {id: float(rank) for id, rank in csv.reader(written(tmp_path / "ranks"), "excel-tab")}
    assert ranks == pytest.approx(nx.pagerank(ferries, tol=1e-12, max_iter=500), rel=1e-3)
    assert (tmp_path / "ranks" / "_SUCCESS").exists()
    assert "9 vertices with string ids; 15 directed edges." in outcome.err
    assert "Weights: none. --weight could name: minutes." in outcome.err


def test_pagerank_takes_its_options_and_prints_the_highest_first(command, ferries):
    outcome = command(
        "pagerank --edges ferries.csv --weight minutes --source Harbour --source 'Mill Isle' "
        "--set damping=0.5 --set tolerance=1e-9"
    )
    start = {"Harbour": 1, "Mill Isle": 1}
    expected = nx.pagerank(ferries, 0.5, start, weight="minutes", tol=1e-12)
    assert [id for id, _ in outcome.rows] == sorted(expected, key=expected.get, reverse=True)
    assert {id: float(rank) for id, rank in outcome.rows} == pytest.approx(expected)
    assert "Weights: the column minutes." in outcome.err


def test_iterations(command, tmp_path):
    (tmp_path / "e").write_text("1 2\n")
    rows = command("pagerank --edges e --iterations 1").rows
    assert [(id, float(rank)) for id, rank in rows] == [
        ("2", pytest.approx(0.7125)),
        ("1", pytest.approx(0.2875)),
    ]


def test_shortest_paths_asks_for_the_weight_and_then_uses_it(command, ferries):
    line = "shortest-paths --edges ferries.csv --source Harbour"
    assert "'minutes'" in command(line).error
    rows = command(f"{line} --weight minutes").rows
    expected = nx.single_source_dijkstra_path_length(ferries, "Harbour", weight="minutes")
    assert {id: float(distance) for id, distance, _ in rows[:-2]} == expected
    assert rows[2] == ["Longsand", "30.0", "Gull Rock"]
    assert rows[-2:] == [["East Pier", "", ""], ["Mill Isle", "", ""]]


def test_components_of_several_inputs_with_a_lone_vertex(command, tmp_path):
    for name, text in {"a": "3 2\n", "b": "2 5\n", "v": "2\n3\n4\n"}.items():
        (tmp_path / name).write_text(text)
    line = "connected-components --edges a b --vertices v"
    assert "--set missing=" in command(line).error
    rows = command(f"{line} --set missing=create --scratch {{}}/scratch").rows
    assert rows == [["2", "2"], ["3", "2"], ["5", "2"], ["4", "4"]]
    assert (tmp_path / "scratch").is_dir()


def test_undirected_search_prints_only_the_leading_rows(command, tmp_path):
    (tmp_path / "e").write_text("".join(f"{n + 1} {n}\n" for n in range(-5, 25)))
    outcome = command("breadth-first-search --edges e --undirected --source -5")
    assert outcome.out.startswith("id\tdepth\tpredecessor\n-5\t0\t\n-4\t1\t-5\n")
    assert len(outcome.rows) == 20
    assert "30 undirected edges" in outcome.err
    assert "first 20 rows" in outcome.err


@pytest.mark.oldest
def test_the_source_is_read_in_the_type_of_the_ids(command, tmp_path):
    (tmp_path / "texts").write_text("007 1\n7 2\n")
    (tmp_path / "longs").write_text("7 9007199254740993\n9007199254740992 7\n")
    line = "breadth-first-search --edges {} --source {}"
    assert command(line.format("texts", "007")).rows[:2] == [["007", "0", ""], ["1", "1", "007"]]
    assert command(line.format("longs", 2**53 + 1)).rows[0] == [str(2**53 + 1), "0", ""]
    assert (
        "'007' is not a vertex: the ids are of type long"
        in command(line.format("longs", "007")).error
    )


def test_a_source_of_another_type(command, spark, tmp_path):
    days = spark.sql("SELECT date'2020-02-28' AS src, date'2020-02-29' AS dst")
    days.write.parquet(str(tmp_path / "days.parquet"))
    line = "breadth-first-search --edges days.parquet --source "
    assert command(line + "2020-02-28").rows[1] == ["2020-02-29", "1", "2020-02-28"]
    assert "of type date" in command(line + "o'clock".replace("'", "\\'")).error


def test_an_existing_output_is_refused_before_the_input_is_read(command, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "part-0").write_text("old\n")
    line = "connected-components --output out --edges "
    message = command(line + "absent").error
    assert "--mode" in message
    assert "absent" not in message
    assert command(line + "absent --mode ignore").status == 0
    assert "absent" in command(line + "absent --mode overwrite").error
    assert written(tmp_path / "out") == ["old"]
    (tmp_path / "e").write_text("1 2\n")
    assert command(line + "e --mode overwrite").status == 0
    assert written(tmp_path / "out") == ["1\t1", "2\t1"]


@pytest.mark.connect
def test_a_malformed_line_is_named_or_on_request_skipped(command, tmp_path):
    (tmp_path / "roads.csv").write_text("from,to,km\n1,2,5\n2,3,far\n1,3,7\n")
    line = "shortest-paths --edges {}/roads.csv --source 1 --weight km --output {}/out"
    message = command(line).error
    assert "roads.csv" in message
    assert "2,3,far" in message
    assert sorted(path.name for path in tmp_path.iterdir()) == ["ferries.csv", "roads.csv"]
    assert "Skipped 1 " in command(f"{line} --skip-bad-lines").err
    assert written(tmp_path / "out") == ["1\t0.0\t", "2\t5.0\t1", "3\t7.0\t1"]


def test_the_columns_and_their_spelling_can_be_given(command, tmp_path):
    (tmp_path / "e").write_text("a:b:c\n9:1:2\n")
    outcome = command(
        "connected-components --edges e --header --src c --dst 1 --id-type string "
        "--set separator=: --output out --set delimiter=';'"
    )
    assert "2 vertices with string ids" in outcome.err
    assert written(tmp_path / "out") == ["1;1", "2;1"]


LEADING_ROWS = [
    ("hits --iterations 1", ["3", "0.16666666666666666", "0.5"]),
    ("betweenness-centrality --no-normalized", ["3", "2.0"]),
    ("harmonic-centrality", ["3", "2.0"]),
    ("eigenvector-centrality --undirected", ["3"]),
    ("katz-centrality --alpha 0.5 --beta 2 --no-normalized", ["3", "4.5"]),
    ("personalized-pagerank --top-k 1", ["4", "4", "1.0"]),
    ("similarity --top-k 1 --metric cosine --where 'src > 0'", ["1", "2"]),
    ("random-walks --length 2 --q 2 --where 'dst = src + 1'", ["1", "['1', '2', '3']"]),
    ("fast-rp --dimensions 2 --iteration-weights 0 1 --where 'src > 1'", ["1", "[0.0, 0.0]"]),
    ("components-by-threshold --weight weight --thresholds 2.5", ["1", "2.5", "1"]),
    ("bridges --no-multigraph", ["3", "4", "2.0"]),
    ("minimum-spanning-forest --weight weight --maximum", ["1", "2", "2.0"]),
    ("degrees", ["3", "3", "2", "1"]),
    ("strongly-connected-components", ["1", "1"]),
    ("label-propagation --iterations 1 --weight weight", ["2", "1"]),
    ("louvain --set resolution=0", ["1", "1"]),
    ("triangle-count", ["1", "1"]),
    ("clustering-coefficient", ["1", "0.5"]),
    ("core-number", ["1", "2"]),
    ("routes --source 1 --target 4", ["4", "5.0", "[1, 2, 3, 4]"]),
    ("landmark-distances --landmark 4", ["1", "{4: 2.0}"]),
    ("topological-levels", ["1", "0"]),
    ("explode-hierarchy", ["1", "2", "1", "2.0"]),
    ("find-cycles --max-length 3 --undirected", ["3", "[1, 2, 3]"]),
]


def outline(frame):
    """Each column's name, and whether its values are nested."""
    return [(name, "<" in kind) for name, kind in frame.dtypes]


@pytest.mark.parametrize(("line", "first"), LEADING_ROWS)
def test_the_leading_row_and_the_declared_columns(command, spark, tmp_path, line, first):
    (tmp_path / "e").write_text("1 2 2\n2 3 1\n1 3 5\n3 4 2\n")
    outcome = command(f"{line} --edges e")
    assert outcome.rows[0][: len(first)] == first
    if columns := ALGORITHMS[line.split()[0]].columns:
        names = outcome.out.partition("\n")[0].split("\t")
        nested = [value.startswith(("[", "{")) for value in outcome.rows[0]]
        assert list(zip(names, nested, strict=True)) == outline(spark.createDataFrame([], columns))


def test_the_declared_columns_of_the_other_algorithms(spark, tmp_path):
    (tmp_path / "e").write_text("1 2 1\n")
    (tmp_path / "paths").write_text("1\t0.0\t\n2\t1.0\t1\n")
    (tmp_path / "labels").write_text("1\t1\n2\t1\n")
    flags = {
        "modularity": f"--communities {tmp_path}/labels",
        "cluster-metrics": f"--labels {tmp_path}/labels",
        "shortest-paths": "--source 1",
        "repair-shortest-paths": f"--source 1 --previous {tmp_path}/paths",
        "breadth-first-search": "--source 1",
        "paths": "--source 1 --shortest",
        "stable-ids": f"--previous {tmp_path}/labels",
    }

    def job(name):
        return plan(arguments.parse(f"{name} --edges {tmp_path}/e {flags.get(name, '')}".split()))

    known = {name: each.columns for name, each in ALGORITHMS.items() if each.columns}
    with job("degrees").read(spark) as graph:
        for name in sorted(known.keys() - {line.split()[0] for line, _ in LEADING_ROWS}):
            declared = spark.createDataFrame([], known[name])
            assert outline(job(name).compute(graph)) == outline(declared), name
    chosen_by_the_user = {"find", "aggregate-messages", "bridges", "minimum-spanning-forest"}
    assert ALGORITHMS.keys() - known.keys() == chosen_by_the_user


def test_results_without_ids_are_written_too(command, tmp_path):
    (tmp_path / "e").write_text("from,to,day\na,b,2\nb,a,1\n")
    assert command("find-cycles --edges e --max-length 2 --increasing day --output out").status == 0
    edges = '[{"src":"b","dst":"a","day":1},{"src":"a","dst":"b","day":2}]'
    assert written(tmp_path / "out") == [f'2\t["b","a"]\t{edges}']
    members = command("maximal-independent-set --edges e").rows
    assert [member for _, member in members] == ["True", "False"]


def test_earlier_outputs_are_read_back_with_their_ids_intact(command, tmp_path):
    (tmp_path / "monday").write_text("1.10 x 0.9\n7 8 0.9\n8 9 0.1\n")
    (tmp_path / "tuesday").write_text("7 1 0.9\n")
    line = "connected-components --weight weight --threshold 0.5 --output out --edges "
    assert command(line + "monday --id-type string").status == 0
    again = "tuesday --previous out --mode overwrite"
    assert "--id-type string" in command(line + again).error
    shared = command("modularity --edges monday --id-type string --communities out").rows
    assert float(shared[0][0]) == pytest.approx(1 / 3)
    kept = command("stable-ids --edges tuesday --id-type string --ids-from out").rows
    assert kept == [["1", "7"], ["7", "7"]]
    assert command(f"{line}{again} --id-type string").status == 0
    assert written(tmp_path / "out") == ["1\t1", "1.10\t1.10", "7\t1", "8\t1", "9\t9", "x\t1.10"]
    assert command("shortest-paths --edges tuesday --source 7 --output paths").status == 0
    repair = "repair-shortest-paths --edges monday --id-type string --source 7 --previous paths"
    mended = command(repair).rows
    assert mended[:3] == [["7", "0.0", ""], ["8", "0.9", "7"], ["9", "1.0", "8"]]
