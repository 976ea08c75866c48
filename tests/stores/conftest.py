"""Each server starts when a test first needs it. None is ever skipped."""

import os
import shlex
import tempfile
import uuid
from contextlib import closing
from pathlib import Path

import pytest

from sparkgraph.io.commit.heartbeat import Heartbeat
from sparkgraph.jobs.main import main
from tests.jobs.helpers import Outcome
from tests.servers import accumulo as accumulo_server
from tests.servers import hbase as hbase_server
from tests.servers import kerberos, secured
from tests.servers.certificates import Authority
from tests.servers.process import free_port
from tests.servers.relay import relaying
from tests.stores.places import KINDS, SPLIT_KEYS, Place

# Tasks get the environment that Spark starts with, so the realm's file is named before it exists.
KRB5_CONFIG = Path(tempfile.gettempdir(), f"sparkgraph-{uuid.uuid4().hex}.conf")
os.environ["KRB5_CONFIG"] = str(KRB5_CONFIG)
for variable in ("KRB5CCNAME", "KRB5_CLIENT_KTNAME"):
    os.environ.pop(variable, None)


@pytest.fixture(scope="session")
def hbase(tmp_path_factory):
    with hbase_server.start(tmp_path_factory.mktemp("hbase")) as server:
        yield server


@pytest.fixture(scope="session")
def split_tables(hbase):
    """The names of pre-split tables that nothing has used."""
    names = ["split_0", "split_1"]
    hbase.create_split(names, SPLIT_KEYS)
    return names


@pytest.fixture(scope="session")
def framed(hbase):
    """A second gateway, framed and compact."""
    with hbase.gateway(free_port(), "--framed", "--compact") as address:
        yield address


@pytest.fixture(scope="session")
def accumulo(tmp_path_factory):
    with accumulo_server.start(tmp_path_factory.mktemp("accumulo")) as server:
        yield server


@pytest.fixture(scope="session")
def realm(tmp_path_factory):
    with kerberos.start(tmp_path_factory.mktemp("realm")) as started:
        KRB5_CONFIG.symlink_to(started.environment["KRB5_CONFIG"])
        yield started
        KRB5_CONFIG.unlink()


@pytest.fixture(scope="session")
def authority(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("authority"))


@pytest.fixture(scope="module")
def gateways(hbase, accumulo, realm, authority, tmp_path_factory):
    """Every secured gateway, and the two plain ones, by name."""
    with (
        secured.hbase_gateways(hbase, realm, authority) as found,
        secured.accumulo_over_tls(accumulo, authority) as over_tls,
        secured.accumulo_with_kerberos(tmp_path_factory.mktemp("sasl"), realm) as with_kerberos,
    ):
        plain = {
            name: secured.Gateway(f"{name}://{kerberos.NAME}:{server.port}", {})
            for name, server in {"hbase": hbase, "accumulo": accumulo}.items()
        }
        yield found | plain | {"accumulo-tls": over_tls, "accumulo-kerberos": with_kerberos}


@pytest.fixture
def command(spark, capsys):
    return lambda line: Outcome(main(shlex.split(line)), *capsys.readouterr())


@pytest.fixture(params=KINDS)
def place(request, tmp_path, monkeypatch):
    """Each store in turn. The decorator ``on`` chooses some."""
    if request.param == "embedded":
        found = Place("embedded", f"embedded://{tmp_path}/store.db")
    else:
        server = request.getfixturevalue(request.param)
        monkeypatch.delenv("ACCUMULO_PROXY_SECRET", raising=False)
        for name, value in getattr(server, "environment", {}).items():
            monkeypatch.setenv(name, value)
        found = Place(request.param, server.address)
    hearts, start = [], Heartbeat.start
    monkeypatch.setattr(
        Heartbeat, "start", lambda heart, *renewals: hearts.append(heart) or start(heart, *renewals)
    )
    with closing(found.store):
        yield found
        for heart in hearts:  # Of the writes that the test left unfinished.
            heart.stop()


@pytest.fixture
def relay(place):
    """A relay to the store. ``relay.place`` is the store as seen through it."""
    with relaying(place.port) as running:
        running.place = place.at(running.port)
        with closing(running.place.store):
            yield running


@pytest.fixture
def split_table(place, request):
    """An empty table of four regions or tablets."""
    if place.kind == "hbase":
        return request.getfixturevalue("split_tables").pop()
    table = place.table()
    place.store.add_splits(table, SPLIT_KEYS)
    return table
