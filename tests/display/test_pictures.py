import math
import subprocess
import sys
from decimal import Decimal

import networkx as nx
import numpy as np
import pytest
from matplotlib.colors import to_hex
from matplotlib.text import Text
from pyspark.sql import functions as F

import sparkgraph as sg
from sparkgraph.display import matches, painting, sample

#: Matplotlib would typeset the first, fail on the second, and leave the third out of a legend.
AWKWARD = ["$x$", r"$\nope{$", "_hidden", "<script>"]


def run_with(*aggregates):
    steps = [sg.Superstep(n, 10 - n, totals, 0.1) for n, totals in enumerate(aggregates, 1)]
    return sg.Result({}, len(steps), True, aggregates[-1], tuple(steps))


def plain_texts(figure):
    assert figure._repr_png_().startswith(b"\x89PNG")
    return {text.get_text() for text in figure.findobj(Text) if not text.get_parse_math()}


def fills(figure):
    return [to_hex(color) for color in figure.axes[0].collections[-1].get_facecolors()]


def legend(figure):
    found = figure.axes[0].get_legend()
    pairs = zip(found.get_texts(), found.legend_handles, strict=True)
    return {text.get_text(): to_hex(dot.get_markerfacecolor()) for text, dot in pairs}


def painted(values, categorical, ids=None, name="value"):
    ids = ids or list(range(len(values)))
    part = sample.Sample(ids, values, ids, [(0, 1), (1, 1)])
    return painting.paint(part, "", name, categorical, directed=True, seed=0)


@pytest.mark.oldest
def test_each_numeric_aggregate_gets_a_panel():
    others = {"flag": True, "set": {1}, "none": None}
    figure = sg.plot_convergence(
        run_with(
            {AWKWARD[1]: 1.0, "gaps": None, "to zero": 5000, **others},
            {AWKWARD[1]: 1e-3, "gaps": Decimal(2), "to zero": 3, **others},
            {AWKWARD[1]: 1e-9, "gaps": math.inf, "to zero": 0, **others},
        )
    )
    assert plain_texts(figure) == {"Changed vertices", AWKWARD[1], "gaps", "to zero"}
    assert [panel.get_yscale() for panel in figure.axes] == ["linear", "log", "linear", "symlog"]
    assert figure.axes[0].lines[0].get_xydata().tolist() == [[1, 9], [2, 8], [3, 7]]
    np.testing.assert_equal(figure.axes[2].lines[0].get_ydata(), [np.nan, 2, np.nan])


def test_a_run_of_no_supersteps_is_an_empty_plot():
    assert plain_texts(sg.plot_convergence(sg.Result({}, 0, True, {}, ()))) == {"Changed vertices"}


@pytest.mark.oldest
def test_ids_names_and_values_stay_text():
    figure = painted([*AWKWARD, None], True, ids=[*AWKWARD, "a\nb"], name="_$a$")
    assert plain_texts(figure) == {*AWKWARD, r"a\nb", "_$a$", "(no value)"}
    assert list(legend(figure)) == [*AWKWARD, "(no value)"]
    assert fills(figure) == list(legend(figure).values())
    assert len(set(fills(figure))) == 5


def test_the_rarest_categories_share_a_colour():
    figure = painted([*range(25), 24], True)
    assert next(iter(legend(figure))) == "24"
    assert fills(figure).count(legend(figure)["(7 more)"]) == 7


@pytest.mark.oldest
def test_numbers_get_a_scale():
    figure = painted([1, Decimal(3), None, math.nan, math.inf], False, name=AWKWARD[1])
    assert fills(figure) == ["#440154", "#fde725", "#ffffff", "#ffffff", "#ffffff"]
    assert figure.axes[1].get_ylim() == (1, 3)
    assert {AWKWARD[1], "(no finite value)"} <= plain_texts(figure)
    assert fills(painted([None, None], False)) == ["#ffffff", "#ffffff"]


@pytest.mark.parametrize("library", ["matplotlib", "networkx"])
@pytest.mark.slow
def test_a_missing_library_is_named(library):
    code = f"import sys; sys.modules['{library}'] = None; import sparkgraph as sg; sg.draw(None)"
    error = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    assert "SparkGraphError: Pictures need Matplotlib and NetworkX" in error


@pytest.mark.connect
@pytest.mark.oldest
def test_a_large_graph_is_sampled_in_connected_patches(spark):
    def key(number):
        return F.struct(number.cast("string").cast("binary").alias("key"))

    n = F.col("id")
    edges = spark.range(2000).select(key(n).alias("src"), key((n + 1) % 2000).alias("dst"))
    values = spark.range(2000).select(key(n).alias("id"), n.alias("value"))
    with sg.Graph.from_edges(edges) as ring:
        part = sample.take(ring, values, None, 12, seed=1)
    numbers = [int(id.key) for id in part.ids]
    assert (len(set(numbers)), part.values) == (12, numbers)
    drawn = {(numbers[src], numbers[dst]) for src, dst in part.edges}
    assert drawn == {(a, b) for a in numbers for b in numbers if (a + 1) % 2000 == b}
    assert max(map(len, nx.connected_components(nx.Graph(drawn)))) >= 6


def test_what_a_drawing_is_coloured_by(spark):
    vertices = {1: {"a.b": "x"}, 2: {"a.b": "x"}, 3: {"a.b": "y"}}
    result = spark.sql("VALUES (1, 7, 0.5), (3, 7, 1.5), (9, 8, 9.0)").toDF("ID", "label", "rank")
    with sg.testing.graph(spark, [(1, 2), (1, 2)], vertices) as graph:
        assert list(legend(sg.draw(graph, "a.b"))) == ["x", "y"]
        assert list(legend(sg.draw(graph, result))) == ["7", "(no value)"]
        assert sg.draw(graph, result, column="rank").axes[1].get_ylim() == (0.5, 1.5)
        assert sg.draw(graph, limit=1).axes[0].get_title("left").endswith("a sample of 1")
        for arguments, message in [
            ({"color": "nope"}, "no column 'nope'"),
            ({"color": {1: 2}}, "must be a DataFrame"),
            ({"color": result.union(result)}, "several rows for [13]"),
            ({"color": "a.b", "categorical": False}, "column of numbers"),
            ({"limit": 10**9}, "at most 1,000"),
        ]:
            with pytest.raises(sg.ArgumentError, match=message):
                sg.draw(graph, **arguments)


@pytest.mark.connect
def test_labels_matches_and_paths(spark):
    names = {1: "$Ann$", 2: "Bo", 3: None, 4: "Di"}
    with sg.testing.graph(spark, [(1, 2), (2, 3), (1, 3), (3, 4)], names) as graph:
        assert {"$Ann$", "Bo", "3", "Di"} <= plain_texts(sg.draw(graph, label="value"))
        match = graph.find("(payer)-[]->(mule); (mule)-[e]->()").where("payer.id = 1 AND e.dst = 3")
        figure = sg.draw(graph, match, label="value")
        assert set(legend(figure)) == {"payer", "mule", "end of e"}
        assert {"$Ann$", "Bo", "3", "Di"} - plain_texts(figure) == {"Di"}
        path = sg.paths(graph, 1, 4, max_length=3).where("length = 3").first()
        part = matches.take(graph, path, None, limit=9)
        assert dict(zip(part.ids, part.values, strict=True)) == {
            1: "source",
            2: "between",
            3: "between",
            4: "target",
        }
        assert sorted((part.ids[a], part.ids[b]) for a, b in part.edges) == [(1, 2), (2, 3), (3, 4)]
        assert sg.draw(graph, match.limit(0)).axes[0].get_title("left") == "Shown: 0 of 4 vertices"
        with pytest.raises(sg.ArgumentError, match="more than 2 rows or vertices"):
            sg.draw(graph, path, limit=2)
        with pytest.raises(sg.ArgumentError, match="has no vertex of this graph"):
            sg.draw(graph, graph.edges.first())


def test_what_has_no_history_is_refused(spark):
    with sg.testing.graph(spark, [(1, 2), (2, 3), (3, 4)]) as graph:
        with pytest.raises(sg.ArgumentError, match="Nothing has run"):
            sg.plot_convergence(graph)
        levels = sg.topological_levels(graph)
        with pytest.raises(sg.ArgumentError, match="pass its graph"):
            sg.plot_convergence(levels)
        [panel] = sg.plot_convergence(graph).axes
        assert len(panel.lines[0].get_ydata()) == graph.last_run.supersteps
