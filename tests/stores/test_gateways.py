"""Faults between a client and a real gateway, and the ways to connect to one."""

import itertools
import pickle
import socket
import ssl
import tracemalloc

import happybase
import pyarrow as pa
import pytest
from thriftpy2.protocol import TBinaryProtocol
from thriftpy2.thrift import TClient
from thriftpy2.transport import TBufferedTransport, TSSLSocket

import sparkgraph as sg
from sparkgraph.adapters.hbase import HBase, Scan
from sparkgraph.adapters.widecolumn import backend, gateways
from sparkgraph.adapters.widecolumn import cells as bulk
from sparkgraph.adapters.widecolumn.staging import MAX_CELL_BYTES
from tests.servers.process import HOST, closed_port
from tests.servers.relay import CUT, LOSE_REPLY, STALL, relaying
from tests.stores.places import SERVERS, Place, Write, numbered, on, put, records

FETCH = {"hbase": b"scannerGetList", "accumulo": b"nextK"}
TEN = [(str(n), f"#{n}") for n in range(10)]
#: Seconds. A stalled call waits them out, and a busy server must answer the others within them.
PATIENCE = 6
PLAIN = {"types": {"n": "string"}, "with_edges": False, "consistent": False}


def reader(relay, table, **options):
    """Reads the table as one split, after the driver's own calls."""
    source = relay.place.vertices(table, **PLAIN | options)
    (split,) = source.get_splits(1)
    return lambda: [
        tuple(r.values()) for t in source.create_vertex_reader(split) for r in t.to_pylist()
    ]


def for_unknown_scanner(request):
    """The server then answers as it does for a scanner that has expired."""
    if b"nextK" in request:
        return request[:-11] + b"00000000" + request[-3:]
    return request[:-12] + b"\x7f\xff\xff\xff" + request[-8:]


@on(*SERVERS)
@pytest.mark.parametrize("fault", [CUT, LOSE_REPLY, STALL, for_unknown_scanner], ids=range(4))
def test_a_scan_goes_on_after_a_fault(place, relay, fault):
    read = reader(relay, place.table(numbered(*range(10))), page=2, timeout=PATIENCE)
    relay.on(FETCH[place.kind], fault, times=[3])
    assert read() == TEN
    assert relay.hits == 1


@on(*SERVERS)
def test_retries_are_bounded_but_progress_renews_them(place, relay):
    read = reader(relay, place.table(numbered(*range(10))), page=3, retries=1)
    relay.on(FETCH[place.kind], CUT, times=[2, 4, 6])
    assert read() == TEN
    assert relay.hits == 3
    relay.hits = 0
    relay.on(FETCH[place.kind], CUT, times=range(2, 100))
    with pytest.raises(sg.StorageError, match=f"Gave up on .*:{relay.port} after 2 tries"):
        read()
    assert relay.hits == 2


@on(*SERVERS)
def test_a_call_that_gets_no_answer_times_out(place, relay):
    read = reader(relay, place.table(numbered(1)), retries=0, timeout=PATIENCE)
    relay.on(FETCH[place.kind], STALL, times=[1])
    with pytest.raises(sg.StorageError, match=f"timed out after {PATIENCE} s; raise timeout="):
        read()


@on(*SERVERS)
def test_a_short_page_is_not_the_end(place, relay):
    read, sizes = reader(relay, place.table(numbered(*range(10))), page=6), iter([2, 5, 3])
    scale = 2 if place.kind == "accumulo" else 1  # Its protocol doubles numbers.
    relay.on(FETCH[place.kind], lambda r: r[:-2] + bytes([next(sizes) * scale, 0]), times=[1, 2, 3])
    assert read() == TEN
    assert relay.hits == 3


@on(*SERVERS)
@pytest.mark.parametrize("cuts", [[], [2]])
def test_a_wide_row_that_comes_in_pieces_is_one_vertex(place, relay, cuts):
    table = place.table({"a": {f"e:{n}": "" for n in range(5)}, "b": {"e:a": ""}})
    pieces = {"piece": 2, "page": 1} if place.kind == "hbase" else {"page": 2}
    read = reader(relay, table, types={}, with_edges=True, **pieces)
    relay.on(FETCH[place.kind], CUT, times=cuts)
    assert read() == [("a", [{"dst": str(n)} for n in range(5)]), ("b", [{"dst": "a"}])]
    assert relay.hits == len(cuts)


@on(*SERVERS)
def test_a_dropped_idle_connection_does_not_fail_the_commit(place, relay):
    table = place.table()
    assert relay.place.rows(table) == {}
    write = Write(relay.place.cell_output(table)).stage(numbered(1, 2))
    relay.drop_connections()
    write.commit()
    assert relay.place.rows(table) == numbered(1, 2)


@on(*SERVERS)
@pytest.mark.parametrize("fault", [CUT, LOSE_REPLY], ids=["request", "reply"])
@pytest.mark.parametrize("call", [0, 1], ids=["conditional", "plain"])
def test_a_commit_outlasts_the_loss_of_every_write_once(place, relay, fault, call):
    words = {"hbase": (b"checkAndPut", b"mutateRows"), "accumulo": (b"Conditionally", b"AndFlush")}
    table = place.table(numbered(7))
    relay.on(words[place.kind][call], fault, times=range(1, 100, 2))
    assert put(numbered(1, 2), relay.place.cell_output(table), mode="overwrite")
    assert relay.hits >= 6
    assert (place.rows(table), place.traces()) == (numbered(1, 2), [])


@on(*SERVERS)
@pytest.mark.parametrize("delivered", [False, True])
def test_a_decision_in_doubt_leaves_one_whole_result(place, relay, delivered):
    table = place.table(numbered(7))
    write = Write(relay.place.cell_output(table, retries=0), mode="overwrite").stage(numbered(1, 2))
    held = []
    relay.on(b'"committed"', lambda r: held.append(r) or (LOSE_REPLY if delivered else CUT), [1])
    with pytest.raises(sg.OutputError, match="interrupted"):
        write.commit()
    with socket.create_connection((HOST, place.port)) as late:
        late.sendall(held[0])
        assert late.recv(1)
    assert place.recover(table).finished == delivered
    assert (place.rows(table), place.traces()) == (numbered(1, 2) if delivered else numbered(7), [])


@on(*SERVERS)
def test_other_gateways_take_over(place):
    table = place.table(numbered(*range(10)))
    with relaying(place.port) as first, relaying(place.port) as second, closed_port() as dead:
        first.on(FETCH[place.kind], CUT, times=range(2, 1000))
        source = place.at(dead, first.port, second.port).vertices(table, page=2, **PLAIN)
        for _ in itertools.takewhile(lambda _: not first.hits, range(200)):
            assert records(source) == TEN
        assert first.hits


@on(*SERVERS)
def test_a_wrong_port_is_named_without_retries(place, monkeypatch):
    monkeypatch.setattr(gateways.Gateways, "back_off", lambda *_: pytest.fail("It was retried."))
    with socket.create_server((HOST, 0)) as silent, closed_port() as dead:
        for port in (dead, silent.getsockname()[1]):
            with pytest.raises(
                sg.StorageError, match=f"No {place.kind} gateway answers at .*:{port} "
            ):
                records(place.at(port).edges("votes", timeout=0.3))


def test_one_stores_client_at_the_others_port_is_told_so(hbase, accumulo):
    with pytest.raises(sg.StorageError, match="port of HBase's Thrift gateway"):
        HBase(f"{HOST}:{accumulo.port}", timeout=1).exists("votes")
    with pytest.raises(sg.StorageError, match="port of Accumulo's proxy"):
        type(accumulo)(hbase.port, "any").store(timeout=1).exists("votes")


def test_a_wrong_transport_or_protocol_is_named(hbase, framed):
    right = {hbase.address: ("buffered", "binary"), framed: ("framed", "compact")}
    for address, *wire in itertools.product(right, ("buffered", "framed"), ("binary", "compact")):
        store = HBase(address, transport=wire[0], protocol=wire[1], timeout=0.5)
        if tuple(wire) != right[address]:
            with pytest.raises(sg.StorageError, match=f"'{wire[0]}' and the protocol '{wire[1]}'"):
                store.exists("votes")


@on("hbase")
def test_the_largest_cells_fit_the_frames_of_a_compact_gateway(place, framed):
    table, wire = place.table(), {"transport": "framed", "protocol": "compact"}
    rows = numbered(*range(10_000)) | {f"5{c}": {"v:n": c * (MAX_CELL_BYTES - 4)} for c in "abc"}
    gateway = Place("hbase", framed)
    put(rows, gateway.cell_output(table, **wire))
    assert place.rows(table) == rows
    assert records(gateway.vertices(table, stop_row="10", **PLAIN, **wire)) == TEN[:2]


def over_tls(host, port, timeout, **_):
    context = ssl.create_default_context(cafile=over_tls.ca_file)
    context.check_hostname = False
    connection = happybase.Connection(host, port, autoconnect=False)
    secured = TSSLSocket(host, port, socket_timeout=timeout, ssl_context=context)
    connection.transport = TBufferedTransport(secured)
    protocol = TBinaryProtocol(connection.transport, decode_response=False)
    connection.client = TClient(happybase.connection.Hbase, protocol)
    return connection


@on("hbase")
def test_a_connection_factory_reaches_a_gateway_behind_tls(place, authority):
    over_tls.ca_file, context = authority.file, authority.server_context()
    table, factory = place.table(), {"connection_factory": f"{__name__}:over_tls"}
    with relaying(place.port, context) as relay:
        secured = place.at(relay.port)
        put(numbered(*range(10)), secured.cell_output(table, **factory))
        assert (
            records(pickle.loads(pickle.dumps(secured.vertices(table, **PLAIN, **factory)))) == TEN
        )
        with pytest.raises(sg.StorageError, match="No hbase gateway answers"):
            records(secured.vertices(table, timeout=1))


def test_a_readers_memory_does_not_grow_with_the_table(place, monkeypatch):
    monkeypatch.setattr(backend, "PAGE_BYTES", 100_000)
    table, value = place.table(), b"x" * 1000
    for start in range(0, 12_000, 4000):
        rows = [b"%05d" % n for n in range(start, start + 4000)]
        place.store.write(
            table, bulk.make(4000, row=rows, family=b"v", qualifier=b"n", value=value)
        )
    source = place.vertices(table, **PLAIN)
    (split,), before = source.get_splits(1), pa.total_allocated_bytes()
    tracemalloc.start()
    sizes = [
        (len(t), pa.total_allocated_bytes() - before) for t in source.create_vertex_reader(split)
    ]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert sum(count for count, _ in sizes) == 12_000
    assert peak + max(size for _, size in sizes) < 4_000_000
    assert len(place.store.glance(table, Scan(page=7))) == 7
