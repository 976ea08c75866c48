"""A real KDC, MIT's, with a realm of its own. Nothing that uses it asks DNS for anything."""

import os
import re
import secrets
import socket
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.servers.process import HOST, free_port, listens, running

REALM = "SPARKGRAPH.TEST"

#: The host in the principals and certificates of all servers.
NAME = "localhost"
SERVICES = ("hbase", "HTTP", "accumulo")
USER = "ann"

_CLIENTS = """
[libdefaults]
default_realm = {realm}
default_ccache_name = FILE:{folder}/default.cache
default_client_keytab_name = FILE:{folder}/none.keytab
dns_lookup_kdc = false
dns_lookup_realm = false
dns_uri_lookup = false
dns_canonicalize_hostname = false
qualify_shortname = ""
rdns = false
udp_preference_limit = 1
[realms]
{realm} = {{
kdc = {host}:{port}
}}
"""
_SERVER = """
[realms]
{realm} = {{
kdc_listen = {host}:{port}
kdc_tcp_listen = {host}:{port}
database_name = {folder}/database
key_stash_file = {folder}/stash
default_principal_flags = +preauth
}}
[logging]
kdc = STDERR
"""


@dataclass(frozen=True)
class Realm:
    folder: Path
    port: int

    @property
    def environment(self):
        return {"KRB5_CONFIG": str(self.folder / "krb5.conf")}

    @property
    def java_flags(self):
        """Java's Kerberos servers look their own host up, so they get a hosts file."""
        return (
            f"-Djava.security.krb5.conf={self.folder}/krb5.conf",
            f"-Djdk.net.hosts.file={self.folder}/hosts",
            "-Dzookeeper.sasl.client=false",
            "--add-exports=java.security.jgss/sun.security.krb5=ALL-UNNAMED",
        )

    def keytab(self, name=USER):
        return str(self.folder / f"{name.partition('/')[0]}.keytab")

    def add(self, name, *options):
        """A new principal's keytab."""
        self.administer("addprinc", "-randkey", *options, name)
        self.administer("ktadd", "-k", self.keytab(name), name)
        return self.keytab(name)

    def administer(self, *command):
        self.run("kadmin.local", *command)

    def kinit(self, cache, *options):
        self.run("kinit", "-k", "-t", self.keytab(), "-c", cache, *options, USER)
        return str(cache)

    def logins(self, name):
        """How often a principal has been given its first ticket."""
        log = (self.folder / "server.log").read_text()
        return len(re.findall(f"AS_REQ.*ISSUE.* {name}@", log))

    def run(self, *command):
        done = subprocess.run(command, env=self.own_environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr

    @property
    def own_environment(self):
        path = os.pathsep.join([os.environ["PATH"], "/usr/sbin"])
        profile = str(self.folder / "kdc.conf")
        return {**os.environ, **self.environment, "KRB5_KDC_PROFILE": profile, "PATH": path}


@contextmanager
def start(folder):
    realm = Realm(folder, free_port())
    for name, text in {"krb5.conf": _CLIENTS, "kdc.conf": _SERVER}.items():
        filled = text.format(realm=REALM, folder=folder, host=HOST, port=realm.port)
        (folder / name).write_text(filled)
    (folder / "hosts").write_text(f"{HOST} {NAME} {socket.gethostname()}\n")
    realm.run("kdb5_util", "create", "-s", "-P", secrets.token_hex(8))
    for name in (USER, *(f"{service}/{NAME}" for service in SERVICES)):
        realm.add(name)
    environment = realm.own_environment
    with running(["krb5kdc", "-n"], folder, lambda: listens(realm.port), environment=environment):
        yield realm
