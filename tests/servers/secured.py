"""Secured gateways to the tests' stores, each with the options that a client needs for it."""

from contextlib import contextmanager
from typing import NamedTuple

from tests.servers import accumulo
from tests.servers.kerberos import NAME, REALM, USER
from tests.servers.process import free_port

#: The user whom ``USER`` may have a gateway act as.
IMPERSONATED = "bob"


class Gateway(NamedTuple):
    """``conf`` is what HBase's gateway was started with."""

    address: str
    options: dict
    conf: dict | None = None


@contextmanager
def hbase_gateways(server, realm, authority):
    """By name. They all lead to one HBase, which itself asks for no login."""
    service = f"hbase/_HOST@{REALM}"
    kerberos = {
        "hadoop.security.authentication": "kerberos",
        "hbase.security.authentication": "kerberos",
        "hbase.ipc.client.fallback-to-simple-auth-allowed": "true",
        **{f"hbase.{r}.kerberos.principal": service for r in ("master", "regionserver", "thrift")},
        "hbase.thrift.keytab.file": realm.keytab("hbase"),
        "hbase.thrift.spnego.principal": f"HTTP/_HOST@{REALM}",
        "hbase.thrift.spnego.keytab.file": realm.keytab("HTTP"),
        "hbase.thrift.support.proxyuser": "true",
        f"hadoop.proxyuser.{USER}.users": IMPERSONATED,
        f"hadoop.proxyuser.{USER}.hosts": "*",
    }
    http = {"hbase.regionserver.thrift.http": "true"}

    def https(certificate):
        return http | {
            "hbase.thrift.ssl.enabled": "true",
            "hbase.thrift.ssl.keystore.store": certificate.with_suffix(".p12"),
            "hbase.thrift.ssl.keystore.type": "pkcs12",
            "hbase.thrift.ssl.keystore.password": authority.password,
        }

    login, valid = {"keytab": realm.keytab()}, https(authority.issue("gateway"))
    over_http = {"transport": "http"}
    over_https = over_http | {"ca_file": authority.file}
    idle = ("connection.max-idletime", "connection.cleanup-interval")
    kinds = {
        **{
            qop: (kerberos | {"hbase.thrift.security.qop": qop}, login | {"qop": qop})
            for qop in ("auth", "auth-int", "auth-conf")
        },
        "spnego": (kerberos | http, login | over_http),
        "https-spnego": (kerberos | valid, login | over_https),
        "http": (http, over_http),
        "https": (valid, over_https),
        "expired": (https(authority.issue("expired", days=-1)), over_https),
        "idle": ({f"hbase.thrift.{key}": 1000 for key in idle}, {}),
    }
    ports = {name: free_port() for name in kinds}
    with server.gateways(
        {ports[name]: conf for name, (conf, _) in kinds.items()}, realm.java_flags
    ):
        yield {
            name: Gateway(f"hbase://{NAME}:{ports[name]}", options, conf)
            for name, (conf, options) in kinds.items()
        }


@contextmanager
def accumulo_over_tls(server, authority):
    """A second proxy. It loads its key only with ``clientAuth``, yet asks clients for none."""
    stores = {"keyStore": authority.issue("proxy").with_suffix(".p12")}
    client = {"instance.rpc.ssl.enabled": "true", "instance.rpc.ssl.clientAuth": "true"}
    for kind, path in (stores | {"trustStore": authority.trust_store}).items():
        values = {"": path, "Password": authority.password, "Type": "pkcs12"}
        client |= {f"rpc.javax.net.ssl.{kind}{key}": value for key, value in values.items()}
    with server.second_proxy({"thriftServerType": "ssl"}, client) as port:
        yield Gateway(f"accumulo://{NAME}:{port}", {"ca_file": authority.file})


@contextmanager
def accumulo_with_kerberos(folder, realm):
    """An Accumulo of its own, since a proxy passes a Kerberos user on only to such servers."""
    with accumulo.start(folder, realm=realm) as server:
        yield Gateway(server.address, server.login)
