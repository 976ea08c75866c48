"""TLS and Kerberos, against real gateways and a real KDC."""

import os
import socket
import ssl
import threading
import time
import traceback
from contextlib import closing
from pathlib import Path

import pytest

import sparkgraph as sg
from sparkgraph.adapters.hbase import Scan
from sparkgraph.adapters.widecolumn.backend import Backend
from sparkgraph.adapters.widecolumn.staging import MAX_CELL_BYTES
from sparkgraph.adapters.widecolumn.tls import KEY_PASSWORD
from tests.manual import run_page
from tests.servers.kerberos import NAME, REALM
from tests.servers.process import HOST, closed_port
from tests.servers.relay import CUT, LOSE_REPLY, relaying
from tests.servers.secured import IMPERSONATED
from tests.stores.places import Place, new_name, numbered, put, records

HBASE = ("auth", "auth-int", "auth-conf", "http", "https", "spnego", "https-spnego")
KERBEROS = ("auth-conf", "spnego", "accumulo-kerberos")
TEN = [(str(n), f"#{n}") for n in range(10)]
VALUES = {"types": {"n": "string"}, "with_edges": False}


@pytest.fixture
def at(gateways, accumulo, monkeypatch):
    """A place by its gateway's name, with the options that are right for it but for changes."""
    monkeypatch.delenv("ACCUMULO_PROXY_SECRET", raising=False)
    for name, value in accumulo.environment.items():
        monkeypatch.setenv(name, value)

    def place(name, port=None, **changes):
        address, options, _ = gateways[name]
        address = f"{address.rpartition(':')[0]}:{port}" if port else address
        return Place(address.partition(":")[0], address, options | changes)

    return place


@pytest.fixture
def refused(monkeypatch):
    """Asserts that a place gives an error that matches, with no second try."""

    def check(place, pattern):
        with monkeypatch.context() as patch:
            patch.setattr(Backend, "back_off", lambda *_: pytest.fail("It was retried."))
            with pytest.raises(sg.StorageError, match=pattern) as error:
                records(place.vertices("votes"))
        return "".join(traceback.format_exception(error.value))

    return check


@pytest.mark.parametrize("name", [*HBASE, "accumulo-tls", "accumulo-kerberos"])
def test_tasks_read_and_commit(at, spark, name):
    place = at(name)
    table = place.table({"1": {"e:2": "", "e:3": ""}, "2": {"e:3": ""}})
    with sg.read_graph(spark, edges=place.edges(table)) as graph:
        sg.write(
            graph.edges.groupBy("dst").count().toDF("id", "n"), place.output(table), mode="append"
        )
    rows = {"1": {"e:2": "", "e:3": ""}, "2": {"e:3": "", "v:n": "1"}, "3": {"v:n": "2"}}
    assert (place.rows(table), place.traces()) == (rows, [])


def test_the_manuals_page(at, spark, tmp_path):
    place = at("auth-conf")
    friends = place.table({"ann": {"e:bo": "", "e:cy": ""}, "bo": {"e:di": ""}})
    place.store.create_table("settings", ["v"])
    place.store.put("settings", {"least_edges": {"v:n": "2"}})
    places = {
        "/friends": f"/{friends}",
        "secure.example.com:9090": place.address.removeprefix("hbase://"),
        "/etc/security/ann.keytab": place.options["keytab"],
    }
    run_page("docs/secured-stores.md", spark, tmp_path, places)


@pytest.mark.parametrize("name", ["auth-int", "auth-conf", "https-spnego", "accumulo-kerberos"])
def test_large_messages_pass(at, name):
    place = at(name)
    table, rows = place.table(), {c: {"v:n": c * (MAX_CELL_BYTES - 4)} for c in "abc"}
    put(rows, place.cell_output(table))
    assert place.rows(table) == rows


@pytest.mark.parametrize("name", HBASE)
def test_a_gateways_own_configuration_is_enough(at, gateways, realm, name):
    conf = gateways[name].conf | {"hbase.client.keytab.file": realm.keytab()}
    options = {"conf": conf, "ca_file": gateways[name].options.get("ca_file")}
    table = at("hbase").table(numbered(*range(10)))
    assert records(Place("hbase", gateways[name].address, options).vertices(table, **VALUES)) == TEN


def test_the_command_joins_two_secured_stores(at, realm, authority, command, tmp_path):
    source, target = at("https-spnego"), at("accumulo-kerberos")
    table, result = source.table({"a": {"e:b": ""}}), new_name()
    keytab, secure = f"--set keytab={realm.keytab()}", f"--set edges.ca-file={authority.file}"
    line = f"connected-components --edges {source.address}/{table} --set transport=http {secure}"
    done = command(f"{line} {keytab} --output {target.address}/{result} --set visibility=")
    assert done.status == 0, done.err
    assert target.rows(result) == {key: {"v:component": "a"} for key in "ab"}
    assert "wants a Kerberos login" in command(line).error
    said = command(f"{line} --set output.key_password=hunter2").error
    assert KEY_PASSWORD in said
    assert "hunter2" not in said

    (tmp_path / "edges.csv").write_text("src,dst\n1,2\n")
    output = f"{at('auth-int').address}/{result}"
    line = f"connected-components --edges {tmp_path}/edges.csv --output {output} {keytab}"
    assert "offers only the protection auth-int" in command(f"{line} --set qop=auth-conf").error
    assert command(line).status == 0
    assert at("hbase").rows(result) == {key: {"v:component": "1"} for key in "12"}
    keys = (
        f"--set hbase.thrift.security.qop=integrity --set hbase.client.keytab.file={realm.keytab()}"
    )
    assert [command(f"recover {output} {each}").status for each in (keytab, keys)] == [0, 0]


def test_executors_use_their_own_ticket_cache(at, realm, spark, monkeypatch, tmp_path):
    place = at("auth-conf", keytab=None)
    monkeypatch.setenv("KRB5CCNAME", realm.kinit(tmp_path / "the-drivers"))
    table, rows = place.table(), spark.range(1, 3)
    with pytest.raises(
        sg.StorageError, match=r"gave the executor on .* no ticket.*Run kinit there"
    ):
        sg.write(rows.where("raise_error('It ran.') IS NULL"), place.output(table), mode="append")
    own = Path(realm.kinit(realm.folder / "default.cache"))
    try:
        sg.write(rows, place.output(table), mode="append")
    finally:
        own.unlink()
    assert list(place.rows(table)) == ["1", "2"]


def test_executors_find_a_keytab_that_spark_has_shipped(at, realm, spark, pytestconfig):
    keytab = realm.add("shipped")
    store = at("auth", keytab="/only/on/the/driver/shipped.keytab").store
    with pytest.raises(sg.StorageError, match=r"unreadable for the executor on .*--files"):
        store.check_executors(spark)
    if pytestconfig.option.connect:
        spark.addArtifacts(keytab, file=True)
    else:
        spark.sparkContext.addFile(keytab)
    store.check_executors(spark)


def test_a_job_outlasts_its_ticket_and_leaves_the_process_alone(at, realm):
    keytab, environment = realm.add("brief", "-maxlife", "6sec"), dict(os.environ)
    table = at("hbase").table(numbered(*range(10)))
    stores = [at(name, keytab=keytab, retries=0).store for name in ("auth-conf", "spnego")]
    scans = [store.scan(table, Scan(page=2)) for store in stores]
    first = [len(next(scan)) for scan in scans]
    before = realm.logins("brief")
    time.sleep(7)
    assert [n + sum(map(len, scan)) for n, scan in zip(first, scans, strict=True)] == [10, 10]
    for store in stores:
        store.close()
        assert store.exists(table)
    assert realm.logins("brief") > before
    assert dict(os.environ) == environment
    assert not (realm.folder / "default.cache").exists()


def test_one_login_serves_many_connections(at, realm):
    keytab = realm.add("once")
    for name in ("auth", "spnego", "auth-conf", "https-spnego"):
        assert not at(name, keytab=keytab).store.exists("votes")
    assert realm.logins("once") == 1


def test_a_failed_login_is_explained(at, realm, refused, tmp_path):
    expired = realm.kinit(tmp_path / "expired", "-l", "1s")
    valid, deleted, stale = realm.kinit(tmp_path / "valid"), realm.add("gone"), realm.add("stale")
    realm.administer("delprinc", "-force", "gone")
    realm.administer("cpw", "-randkey", "stale")
    time.sleep(2)
    cache = {"keytab": None, "kerberos": True}
    for name in KERBEROS:
        for changes, pattern in [
            (cache, "No Kerberos credentials.*Run kinit"),
            (cache | {"ticket_cache": expired}, "expired.*Run kinit"),
            (cache | {"ticket_cache": valid, "principal": "bob"}, "Run kinit as bob"),
            ({"principal": "bob"}, "as bob, from the keytab .*no such key.*klist -k"),
            ({"keytab": deleted}, "Client 'gone@.*not found.*principal="),
            ({"keytab": stale}, "Preauthentication failed.*current key"),
            (
                {"keytab": tmp_path / "none"},
                "keytab .*none is missing or unreadable for the driver",
            ),
            ({"service": "other"}, f"other/{NAME}@{REALM} not found.*service="),
            (
                {"service": f"stale@{REALM}"},
                f"rejected the Kerberos ticket of ann@{REALM}.*service=",
            ),
        ]:
            refused(at(name, **changes), pattern)
        assert not at(name, **cache, ticket_cache=f"FILE:{valid}").store.exists("votes")


def test_a_kdc_that_is_away_is_waited_for_only_in_a_running_job(
    at, realm, refused, monkeypatch, tmp_path
):
    store = at("auth", keytab=realm.add("patient")).store
    assert not store.exists("votes")
    store.close()
    store.security = at("auth", keytab=realm.add("later")).store.security
    right = Path(os.environ["KRB5_CONFIG"])
    with closed_port() as port:
        (tmp_path / "krb5.conf").write_text(right.read_text().replace(f":{realm.port}", f":{port}"))
        monkeypatch.setenv("KRB5_CONFIG", str(tmp_path / "krb5.conf"))
        refused(at("auth", keytab=realm.keytab("later")), "Cannot contact any KDC.*krb5.conf")
        monkeypatch.setattr(
            store, "back_off", lambda *_: monkeypatch.setenv("KRB5_CONFIG", str(right))
        )
        assert not store.exists("votes")


def test_the_protection_is_the_gateways_and_never_less_than_asked_for(at, refused):
    table = at("hbase").table()
    for name, is_readable in {"auth": True, "auth-int": True, "auth-conf": False}.items():
        with relaying(at(name).port) as relay:
            relay.on(b"in the clear", lambda call: call, times=range(10))
            with closing(at(name, relay.port, qop=None).store) as store:
                store.put(table, {name: {"v:n": "in the clear"}})
            assert relay.hits == is_readable
    for name, asked in [("auth", "auth-int"), ("auth", "privacy"), ("auth-int", "auth-conf")]:
        refused(at(name, qop=asked), f"offers only the protection {name},")


def test_a_server_must_prove_who_it_is(at, realm, refused):
    def say_complete():
        with server.accept()[0] as client:
            client.sendall(b"\5\0\0\0\0")
            while client.recv(4096):
                pass

    with socket.create_server((HOST, 0)) as server:
        threading.Thread(target=say_complete, daemon=True).start()
        refused(at("auth", server.getsockname()[1]), "did not go through a Kerberos login")
    refused(at("http", keytab=realm.keytab()), f"did not prove that it is HTTP/{NAME}")


def test_a_bad_certificate_is_explained(at, refused):
    for name in ("https", "accumulo-tls"):
        refused(at(name, ca_file=None, tls=True), "not trusted: .*ca_file=")
        right = at(name)
        by_address = Place(right.kind, right.address.replace(NAME, HOST), right.options)
        refused(by_address, "mismatch.*a name that the certificate has")
    refused(at("expired"), "certificate has expired. Renew")


@pytest.mark.parametrize("name", ["hbase", "accumulo"])
def test_a_client_certificate_is_shown_to_tls_in_front_of_a_gateway(
    at, authority, refused, spark, monkeypatch, name
):
    context, own = authority.server_context(), authority.issue("client")
    context.verify_mode = ssl.CERT_REQUIRED
    context.maximum_version = ssl.TLSVersion.TLSv1_2  # Its refusal cannot be lost in a reset.
    files = {"ca_file": authority.file, "cert_file": own, "key_file": own.with_suffix(".key")}
    with relaying(at(name).port, context) as relay:
        refused(
            at(name, relay.port, ca_file=authority.file), "refused the TLS handshake.*cert_file="
        )
        refused(at(name, relay.port, **files), f"an encrypted key needs {KEY_PASSWORD}")
        said = refused(at(name, relay.port, **files, key_password="hunter2"), "belong together")
        assert "hunter2" not in said
        monkeypatch.setenv(KEY_PASSWORD, authority.password)
        place = at(name, relay.port, **files)
        table = place.table()
        sg.write(spark.range(1, 3), place.output(table), mode="append")
        assert list(place.rows(table)) == ["1", "2"]


def test_a_client_that_is_secured_otherwise_than_its_gateway_is_told_so(
    at, realm, authority, refused, monkeypatch
):
    tls, login = {"ca_file": authority.file}, {"keytab": realm.keytab()}

    def client(name, **options):
        return Place(at(name).kind, at(name).address, options)

    for place, pattern in [
        (client("http"), "speaks HTTP.*transport='http'"),
        (client("spnego", **login), "speaks HTTP"),
        (client("spnego", transport="http"), "401.*kerberos=True"),
        (client("https"), "speaks TLS.*tls=True"),
        (client("https", transport="http"), "speaks TLS"),
        (client("http", transport="http", **tls), "does not speak TLS"),
        (client("hbase", **tls), "If it does not use TLS"),
        (client("accumulo-tls"), "speaks TLS"),
        (client("accumulo-kerberos"), "speaks Kerberos over SASL.*kerberos=True"),
        (client("accumulo", **tls), "If it does not use TLS"),
    ]:
        refused(place, pattern)
    for place, pattern in [  # These servers wait in silence for the rest of a message.
        (client("auth", timeout=0.5), "One with Kerberos needs kerberos=True"),
        (client("hbase", timeout=0.5, **login), "If it does not use Kerberos"),
        (client("accumulo", timeout=0.5, **login), "If it does not use Kerberos"),
    ]:
        refused(place, pattern)


def test_a_gateway_acts_as_another_user_only_where_it_may(at, refused):
    assert not at("spnego", do_as=IMPERSONATED).store.exists("votes")
    refused(at("spnego", do_as="eve"), "To act as eve.*hadoop.proxyuser")


@pytest.mark.parametrize("name", ["auth-int", "spnego"])
@pytest.mark.parametrize("fault", [CUT, LOSE_REPLY], ids=["request", "reply"])
def test_a_secured_scan_skips_nothing_after_a_fault(at, name, fault):
    table = at("hbase").table(numbered(*range(10)))
    with relaying(at(name).port) as relay, closing(at(name, relay.port).store) as store:
        relay.on(b"scannerGetList", fault, times=[3])
        rows = [cell.row.decode() for cell in store.cells(table, Scan(page=2))]
        assert (rows, relay.hits) == (list("0123456789"), 1)


def test_a_scan_needs_no_lasting_http_connection(at):
    table = at("hbase").table(numbered(*range(10)))
    with (
        relaying(at("http").port) as relay,
        closing(at("http", relay.port, retries=0).store) as store,
    ):
        closes = b"\r\nConnection: close\r\nHost:"
        relay.rule = lambda call: call.replace(b"\r\nHost:", closes)
        assert len(store.cells(table, Scan(page=2))) == 10
        assert len(relay.clients) > 5


def test_a_scan_outlives_the_gateways_idle_timeout(at, monkeypatch):
    table, store = at("hbase").table(numbered(*range(10))), at("idle").store
    faults, back_off, rows = [], store.back_off, []
    monkeypatch.setattr(store, "back_off", lambda *fault: faults.append(fault) or back_off(*fault))
    for batch in store.scan(table, Scan(page=2)):
        time.sleep(0 if faults else 3)
        rows += batch["row"].to_pylist()
    assert rows == [b"%d" % n for n in range(10)]
    assert faults
