"""The wide benchmark covers every format, and keeps its results. Nothing here is timed."""

import json

import pytest

from benchmarks.width import cells, formats, results
from sparkgraph.adapters import locations


def test_it_has_every_format_that_needs_no_server_and_no_jar():
    outside = {"delta", "hbase"}
    assert set(locations.names("output")) - set(formats.WRITERS) == outside
    assert set(locations.names("edges")) - set(formats.READERS) == {*outside, "hadoop"}


def test_a_sample_has_each_work_on_executors_and_through_another_interface():
    chosen = [
        cell
        for interface in cells.INTERFACES
        for size in ("small", "large")
        for cell in cells.cells(["*"], interface, size, None, sample=True)
    ]
    large = {cell.work for cell in chosen if cell[1:3] == ("executors", "large")}
    assert large == {name for name, work in cells.WORKS.items() if "large" not in work.without}
    assert large <= {cell.work for cell in chosen if cell.interface != "executors"}
    assert {cell.graph for cell in chosen} == set(cells.GRAPHS)


def test_the_tenfold_graph_is_of_the_large_one_s_kind():
    large, tenfold = (
        [cell.graph for cell in cells.cells(["*"], "executors", size, None, sample=False)]
        for size in ("large", "tenfold")
    )
    assert large == tenfold


def test_a_later_run_replaces_only_its_own_rows(tmp_path):
    file = tmp_path / "width.json"
    first = results.Row("hits", "algorithm", "local", "small", "grid", 16, 2.0, 3, None, "")
    other, again = first._replace(size="large"), first._replace(seconds=1.0)
    for row in (first, other, again):
        results.record(file, {"cores": 2}, row)
    assert results.read(file) == [other, again]
    assert json.loads(file.read_text())["setting"] == {"cores": 2}
    with pytest.raises(SystemExit, match="was measured with"):
        results.record(file, {"cores": 4}, first)
