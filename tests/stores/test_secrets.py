"""Secrets reach the tasks that need them, and no pickle that is saved."""

import base64
import os
import pickle
import subprocess
import sys
from pathlib import Path

import pytest
from pyspark import cloudpickle

from sparkgraph.adapters import accumulo, hbase
from sparkgraph.adapters.widecolumn import secret
from sparkgraph.adapters.widecolumn.ranges import map_in_tasks
from sparkgraph.io import read_vertices
from tests.stores.places import numbered, on

PASSWORD = "hunter2-hunter2"

_REVEAL = """
import pickle, sys
for each in pickle.load(sys.stdin.buffer):
    try:
        print(each.reveal().decode())
    except Exception as error:
        print(error)
"""


def holds(data, *secrets):
    """Whether one of the secrets is there, or a key that would unlock one."""
    plain = [each if isinstance(each, bytes) else each.encode() for each in secrets]
    keys = map(str.encode, secret._KEYS.values())
    return any(each in data for each in [*plain, *map(base64.b64encode, plain), *keys])


@pytest.mark.connect
@pytest.mark.oldest
def test_tasks_get_a_password_that_only_the_driver_was_given(spark):
    store = accumulo.AccumuloProxy("localhost", user="ann", password=PASSWORD)
    assert map_in_tasks(spark, lambda _: store._revealed(), [0, 1]) == [PASSWORD.encode()] * 2
    assert not holds(cloudpickle.dumps(store), PASSWORD)


@pytest.mark.classic
@on("accumulo")
def test_a_closure_that_spark_writes_to_disk_holds_no_secret(place, accumulo, spark):
    source = place.vertices(place.table(numbered(1)), with_edges=False)
    source.ballast = os.urandom(2 << 20)
    assert read_vertices(spark, source).collect() == [(1, "#1")]
    files = [each for each in Path(spark.sparkContext._temp_dir).iterdir() if each.is_file()]
    written = [data for each in files if source.ballast in (data := each.read_bytes())]
    assert any(b"AccumuloProxy" in data for data in written)
    assert not holds(b"".join(written), accumulo.password, accumulo.token())


def test_another_program_gets_no_secret_from_a_pickle(authority, tmp_path):
    own, keytab = authority.issue("pickled"), tmp_path / "ann.keytab"
    keytab.write_bytes(os.urandom(64))
    key = own.with_suffix(".key").read_text()
    (tmp_path / "both.pem").write_text(key + Path(authority.file).read_text())
    files = {"ca_file": tmp_path / "both.pem", "cert_file": own, "keytab": keytab}
    stores = [
        accumulo.AccumuloProxy("localhost", user="ann", password=PASSWORD),
        accumulo.AccumuloProxy("localhost", secret=PASSWORD),
        hbase.HBase("localhost", key_password=PASSWORD, **files),
    ]
    shown = [f"{s} {s!r} {vars(s)} {vars(s.security)}".encode() for s in stores]
    saved = b"".join([*shown, pickle.dumps(stores), cloudpickle.dumps(stores)])
    assert not holds(saved, PASSWORD, keytab.read_bytes(), key.splitlines()[1])

    kept = pickle.dumps([stores[0]._secret, stores[1]._secret, stores[2].security.tls.key_password])
    environment = {**os.environ, "ACCUMULO_PASSWORD": "its own"}
    done = subprocess.run(
        [sys.executable, "-c", _REVEAL],
        input=kept,
        env=environment,
        capture_output=True,
        check=True,
    )
    first, second, third = done.stdout.decode().splitlines()
    assert first == "its own"
    assert "keeps no password. Set ACCUMULO_PROXY_SECRET" in second
    assert "keeps no password. Set SPARKGRAPH_KEY_PASSWORD" in third
