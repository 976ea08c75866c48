"""Filters and Hadoop's keys, against the real server."""

import re
from dataclasses import astuple

import pytest

import sparkgraph as sg
from sparkgraph.adapters.hbase import HBaseVertexInputFormat, quote
from sparkgraph.io import read_edges
from tests.stores.places import numbered, on, records

pytestmark = on("hbase")

KEYS = {"id_type": "binary", "with_edges": False}


def test_any_bytes_in_a_filter_stay_a_value(place):
    odd = [
        b"'",
        b"''",
        b"a'",
        b"'a",
        b"it's",
        b'"',
        b"\\",
        "é漢".encode(),
        b"\0\x27\xff",
        b" a, (b) ",
    ]
    odd.append(b"x') OR PrefixFilter('")
    table = place.table({key: {"v:n": key} for key in odd})
    for key in odd:
        for text in (
            b"RowFilter(=, %s)" % quote(b"binary:" + key),
            b"SingleColumnValueFilter('v', 'n', =, %s) AND KeyOnlyFilter()"
            % quote(b"binary:" + key),
        ):
            assert records(place.vertices(table, filter=text, **KEYS)) == [(key,)]
    assert records(place.vertices(table, filter="PrefixFilter('é')", **KEYS)) == [("é漢".encode(),)]
    for bad in ("PrefixFilter('a'", "NoSuchFilter('a')"):
        with pytest.raises(sg.ArgumentError, match="cannot parse the filter"):
            place.vertices(table, filter=bad).get_splits(1)


def test_a_filter_on_a_vertex_column_chooses_edges(place, spark):
    wide = {f"e:{n}": "" for n in range(300)}
    table = place.table({"1": {"v:city": "York", **wide}, "2": {"v:city": "Hull", "e:1": ""}})
    york = "SingleColumnValueFilter('v', 'city', =, 'binary:York', true, true)"
    assert sorted(read_edges(spark, place.edges(table, filter=york)).collect()) == [
        (1, n) for n in range(300)
    ]


def test_hadoops_keys_choose_rows_columns_and_times(place):
    table = place.table()
    for time, key in enumerate([b"\x01", b"\x02", b"a", b"\xfe"], 1):
        place.store.put(table, {key: {"v:n" if time % 2 else "e:x": ""}}, timestamp=time)

    def read(**keys):
        conf = {f"hbase.mapreduce.scan.{k.replace('_', '.')}": v for k, v in keys.items()}
        conf |= {"hbase.mapreduce.inputtable": table, "mapreduce.job.name": "ignored"}
        return b"".join(
            k for (k,) in records(HBaseVertexInputFormat(place.address, conf=conf, **KEYS))
        )

    assert read(cachedrows="1", batchsize="1", maxversions="1", cacheblocks="false") == b"\1\2a\xfe"
    assert read(row_start="\\x02", row_stop="\\xFE") == b"\2a"
    assert read(columns="v:n v:other") == b"\1a"
    assert read(columns="e:other", column_family="e") == b"\2\xfe"
    assert read(timerange_start="2", timerange_end="4") == b"\2a"
    assert read(timestamp=3) == b"a"


def test_a_scan_leaves_the_block_cache_alone_unless_asked(place, relay):
    table, sent = place.table(numbered(*range(10))), []
    relay.on(b"scannerOpenWithScan", lambda call: sent.append(call) or call, times=range(1000))
    key = "hbase.mapreduce.scan.cacheblocks"
    for options, caches in [
        ({}, False),
        ({"conf": {key: "false"}}, False),
        ({"conf": {key: "true"}}, True),
        ({"cache_blocks": True}, True),
    ]:
        sent.clear()
        assert len(records(relay.place.vertices(table, **KEYS, **options), hint=2)) == 10
        # A boolean, field 10, its value, and the end of the TScan.
        values = [re.search(rb"\x02\0\x0a(.)\0", call)[1] for call in sent]
        assert (b"\1" in values) == caches


def test_a_disabled_table_is_named(place, monkeypatch):
    monkeypatch.setattr("sparkgraph.adapters.hbase.client.GREETING_SECONDS", 4)
    table = place.table(numbered(1))
    place.store._linked().disable_table(table)
    with pytest.raises(sg.StorageError, match=f"{table} is disabled"):
        records(place.vertices(table))


@pytest.mark.parametrize(
    ("odd", "found"),
    [
        ({}, ("long", {}, None)),
        ({"8": {"e:250": "1"}}, ("long", {}, "double")),
        ({"8": {f"e:{2**63 - 1}": "", "v:n": "x"}}, ("long", {"n": "string"}, None)),
        ({"8": {f"e:{2**63}": ""}}, ("string", {}, None)),
        ({"1": {"e:1": "1"}, "8": {"e:7\n": ""}}, ("string", {}, "double")),
        ({"1": {"e:25a": ""}, "8": {"e:7": "1", "v:n": "1"}}, ("string", {"n": "long"}, "double")),
        ({"8x": {"e:1": ""}}, ("string", {}, None)),
    ],
)
def test_the_server_keeps_back_only_cells_that_tell_the_survey_nothing(place, odd, found):
    table = place.table({str(row): {f"e:{n}": "" for n in range(300)} for row in range(10)})
    place.store.put(table, odd)
    source = place.edges(table, page=2)
    findings = source._survey.look(source.source, source.get_splits(1))
    assert astuple(source._survey.contents(findings))[:3] == found
    thinned = place.store.thinned(source.source.scan, b"e", True, True)
    assert len(place.store.cells(table, thinned)) <= 13
