"""A store's formats on Giraph's command line."""

import pytest

HBASE, TABLE = "sparkgraph.adapters.hbase:HBase", "hbase://127.0.0.1:1/t"
TEXT = "IdentityComputation -vif IntIntNullTextInputFormat -vip graph"
FORMATS = [
    ("IdentityComputation -vif", "VertexInputFormat", "-vip"),
    ("IdentityComputation -eif", "EdgeInputFormat", "-eip"),
    (f"{TEXT} -vof", "VertexOutputFormat", "-op"),
]


@pytest.mark.parametrize(("start", "name", "flag"), FORMATS)
@pytest.mark.parametrize(
    ("keys", "objection"),
    [
        ("keytab=a,ticket-cache=b", "Pass keytab= or ticket_cache=, not both"),
        ("key_file=a", "A key needs its certificate"),
        ("key_password=a", "Other users can see a command line"),
    ],
)
def test_the_keys_for_kerberos_and_tls_reach_the_connection(
    offline, start, name, flag, keys, objection
):
    assert objection in offline(f"{start} {HBASE}{name} {flag} {TABLE} -ca {keys}").error


@pytest.mark.parametrize(("start", "name", "flag"), FORMATS)
def test_a_missing_location_is_told_its_flag(offline, start, name, flag):
    assert f"needs a location. Give it with {flag}." in offline(f"{start} {HBASE}{name}").error
